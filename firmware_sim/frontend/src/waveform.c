/* The sources' waveforms and the channels' noise. */
#include "model.h"

static void draw_words(h2ad_isa isa, const h2ad_scene *scene, const h2ad_run *run,
                       h2ad_stream stream, int row, h2ad_word_rows *words) {
    H2AD_DISPATCH(isa, h2ad_draw_words)(h2ad_key(scene->seed, scene->block),
                                        h2ad_counter(stream, row, run->first), run->count, words);
}

/* Bartlett: T snapshots of independent Gaussian rows have the same Gram matrix, in distribution, as
 * a lower triangle whose row r is Gaussian left of a real diagonal of square Gamma(T - r). */
static void triangulate(const h2ad_scene *scene, const h2ad_run *run, h2ad_stream stream, int index,
                        uint64_t diagonal, h2ad_row *row) {
    const uint64_t end = run->first + run->count;
    for (uint64_t t = diagonal > run->first ? diagonal : run->first; t < end; t++) {
        row->re[t - run->first] = row->im[t - run->first] = 0.0F;
    }
    if (diagonal >= run->first && diagonal < end) {
        const double square = h2ad_gamma(scene->seed, scene->block, stream, index,
                                         (double)(run->snapshots - diagonal));
        row->re[diagonal - run->first] = (float)sqrt(square);
    }
}

static double fraction(double turns) {
    return turns - h2ad_round(turns);
}

/* The phase runs on from block to block, as a real oscillator's does. */
static void tone(const h2ad_scene *scene, const h2ad_run *run, int source, h2ad_row *row) {
    const double frequency = scene->emitters[source].frequency;
    const h2ad_words words = h2ad_words_at(scene->seed, 0, H2AD_STREAM_TONE_PHASE, source, 0);
    const double earlier = fraction(frequency * (double)run->snapshots) * (double)scene->block;
    const h2ad_complex step = h2ad_turned(frequency);
    h2ad_complex wave = h2ad_turned(h2ad_uniform(words.a) + fraction(earlier) +
                                    fraction(frequency * (double)run->first));
    for (size_t t = 0; t < h2ad_padded(run->count); t++) {
        row->re[t] = (float)wave.re;
        row->im[t] = (float)wave.im;
        wave = h2ad_times(wave, step);
    }
}

static void qpsk(const h2ad_word_rows *words, size_t count, h2ad_row *row) {
    const float level = 0.707106781F;
    for (size_t t = 0; t < h2ad_padded(count); t++) {
        row->re[t] = (words->a[t] & 1U) ? level : -level;
        row->im[t] = (words->b[t] & 1U) ? level : -level;
    }
}

static void correlate(h2ad_isa isa, const h2ad_emitter *emitter, const h2ad_row *first,
                      size_t count, h2ad_row *row) {
    const double re = emitter->correlation_re, im = emitter->correlation_im;
    if (re == 0.0 && im == 0.0) {
        return;
    }
    const double own_power = 1.0 - (re * re + im * im);
    const h2ad_sample own = {own_power > 0.0 ? (float)sqrt(own_power) : 0.0F, 0.0F};
    const h2ad_sample shared = {(float)re, (float)im};
    H2AD_DISPATCH(isa, h2ad_mix_rows)(own, 1, &shared, first, count, row);
}

void h2ad_scene_waveforms(h2ad_isa isa, const h2ad_scene *scene, const h2ad_run *run,
                          h2ad_word_rows *words, h2ad_row *waveforms) {
    for (int k = 0; k < scene->sources; k++) {
        const h2ad_emitter *emitter = &scene->emitters[k];
        h2ad_row *row = &waveforms[k];
        if (emitter->waveform == H2AD_TONE) {
            tone(scene, run, k, row);
        } else {
            draw_words(isa, scene, run, H2AD_STREAM_SIGNAL, k, words);
            if (emitter->waveform == H2AD_QPSK) {
                qpsk(words, run->count, row);
            } else if (H2AD_LAST_WAVEFORM > H2AD_QPSK && emitter->waveform > H2AD_QPSK) {
                h2ad_modulate(scene, run, k, words, row);
            } else {
                H2AD_DISPATCH(isa, h2ad_gaussian_row)(words->a, words->b, run->count, row);
            }
        }
        if (run->bartlett) {
            triangulate(scene, run, H2AD_STREAM_SIGNAL_DIAGONAL, k, (uint64_t)k, row);
        }
        if (k > 0) {
            correlate(isa, emitter, waveforms, run->count, row);
        }
    }
}

void h2ad_channel_noise(h2ad_isa isa, const h2ad_scene *scene, const h2ad_run *run, int channel,
                        h2ad_word_rows *words, h2ad_row *noise) {
    if (channel % 2 == 0) {
        draw_words(isa, scene, run, H2AD_STREAM_NOISE, channel / 2, words);
        H2AD_DISPATCH(isa, h2ad_gaussian_row)(words->a, words->b, run->count, noise);
    } else {
        H2AD_DISPATCH(isa, h2ad_gaussian_row)(words->c, words->d, run->count, noise);
    }
    if (run->bartlett) {
        triangulate(scene, run, H2AD_STREAM_NOISE_DIAGONAL, channel,
                    (uint64_t)scene->sources + (uint64_t)channel, noise);
    }
}
