/* A block, run by run: waveforms, then for each channel its noise, its mixture and its ADC. */
#include "model.h"

/* A moving source holds still for this many snapshots at a time. */
enum { MOVING_RUN = 16 };

typedef struct workspace {
    h2ad_word_rows *words;
    h2ad_row *channel, *waveforms;
    h2ad_sample *responses;
    void *effects; /* the rest of the scratch */
} workspace;

static workspace lay_out(h2ad_arena *arena, int channels, int sources) {
    workspace work;
    work.words = h2ad_take(arena, sizeof(h2ad_word_rows));
    work.channel = h2ad_take(arena, sizeof(h2ad_row));
    work.waveforms = h2ad_take(arena, (size_t)sources * sizeof(h2ad_row));
    work.responses = h2ad_take(arena, (size_t)sources * (size_t)channels * sizeof(h2ad_sample));
    work.effects = h2ad_take(arena, 0);
    return work;
}

size_t h2ad_frontend_scratch_bytes(const h2ad_array *array, int sources) {
    h2ad_arena arena = h2ad_arena_over(NULL);
    lay_out(&arena, h2ad_array_channels(array), sources);
    return h2ad_arena_bytes(&arena);
}

size_t h2ad_effects_scratch_bytes(const h2ad_frontend *frontend) {
    return frontend->effects ? frontend->effects->scratch_bytes : 0;
}

static bool is_angle(double degrees) {
    return h2ad_within(degrees, -1e12, 1e12);
}

static bool valid_emitter(const h2ad_emitter *emitter) {
    const double re = emitter->correlation_re, im = emitter->correlation_im;
    return is_angle(emitter->direction.angle) && is_angle(emitter->direction.elevation) &&
           is_angle(emitter->travel.angle) && is_angle(emitter->travel.elevation) &&
           is_angle(emitter->gamma) && is_angle(emitter->eta) && emitter->snr_db <= 300.0 &&
           h2ad_within(emitter->waveform, H2AD_GAUSSIAN, H2AD_LAST_WAVEFORM) &&
           h2ad_within(emitter->frequency, -0.5, 0.5) && re * re + im * im <= 1.0 + 1e-6;
}

static h2ad_error check(const h2ad_frontend *frontend, const h2ad_scene *scene, uint64_t snapshots,
                        const void *scratch, size_t bytes, const void *samples) {
    if (frontend == NULL || scene == NULL || scratch == NULL || samples == NULL ||
        !h2ad_within(scene->sources, 0, scene->emitters == NULL ? 0 : H2AD_MAX_SOURCES) ||
        !h2ad_within(scene->gain_db, -200.0, 200.0) || scene->block >> 48 != 0) {
        return H2AD_ERROR_ARGUMENT;
    }
    for (int k = 0; k < scene->sources; k++) {
        if (!valid_emitter(&scene->emitters[k])) {
            return H2AD_ERROR_ARGUMENT;
        }
    }
    if (snapshots == 0 || snapshots >> 48 != 0) {
        return H2AD_ERROR_SHAPE;
    }
    if (frontend->array.kind == H2AD_GENERAL_ARRAY && !frontend->effects) {
        return H2AD_ERROR_UNSUPPORTED;
    }
    const size_t needed = h2ad_frontend_scratch_bytes(&frontend->array, scene->sources) +
                          h2ad_effects_scratch_bytes(frontend);
    return bytes < needed ? H2AD_ERROR_MEMORY : H2AD_SUCCESS;
}

static bool moves(const h2ad_scene *scene) {
    bool any = false;
    for (int k = 0; k < scene->sources; k++) {
        any |= scene->emitters[k].travel.angle != 0.0 || scene->emitters[k].travel.elevation != 0.0;
    }
    return any;
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* From -0.5 at the block's start to 0.5 at its end. */
static double progress(size_t first, size_t count, size_t snapshots) {
    return ((double)first + 0.5 * (double)count) / (double)snapshots - 0.5;
}

static bool coloured(const h2ad_frontend *frontend) {
    return frontend->effects && frontend->effects->colour;
}

/* The sources' amplitudes are added, which bounds their power however they correlate. */
static double strongest_power(const h2ad_frontend *frontend, const h2ad_scene *scene,
                              const h2ad_sample *responses) {
    double strongest = 0.0;
    for (int c = 0; c < frontend->channels; c++) {
        double sum = 0.0;
        for (int k = 0; k < scene->sources; k++, responses++) {
            const double re = responses->re, im = responses->im;
            sum += sqrt(re * re + im * im);
        }
        const h2ad_receiver *receiver = &frontend->receivers[c];
        const double noise =
            (receiver->gain_re * receiver->gain_re + receiver->gain_im * receiver->gain_im) *
            (coloured(frontend) ? frontend->effects->noise_power[c] : 1.0);
        const double power = sum * sum + (scene->noise_free ? 0.0 : noise);
        strongest = h2ad_max(power, strongest);
    }
    return strongest;
}

/* 12 dB of headroom puts full scale at 5.6 standard deviations of I or Q. */
static double automatic_gain(const h2ad_frontend *frontend, const h2ad_scene *scene,
                             size_t snapshots, const workspace *work) {
    const size_t length = moves(scene) ? MOVING_RUN : snapshots;
    double strongest = 0.0;
    for (size_t first = 0; first < snapshots; first += length) {
        const double at = progress(first, least(length, snapshots - first), snapshots);
        h2ad_scene_responses(frontend, scene, at, 1.0, work->effects, work->responses);
        const double power = strongest_power(frontend, scene, work->responses);
        strongest = h2ad_max(power, strongest);
    }
    return strongest > 1e-60 ? 0.25 / sqrt(strongest) : 1.0;
}

static void receive(const h2ad_frontend *frontend, const h2ad_scene *scene, const h2ad_run *run,
                    const workspace *work, double gain, int channel) {
    h2ad_sample noise_gain = {1.0F, 0.0F};
    if (scene->noise_free) {
        *work->channel = (h2ad_row){{0.0F}, {0.0F}};
    } else {
        const h2ad_receiver *receiver = &frontend->receivers[channel];
        noise_gain.re = (float)(gain * receiver->gain_re);
        noise_gain.im = (float)(gain * receiver->gain_im);
        h2ad_channel_noise(frontend->isa, scene, run, channel, work->words, work->channel);
        if (coloured(frontend)) {
            frontend->effects->colour(frontend, channel, run->count, work->effects, work->channel);
        }
    }
    /* NOLINTNEXTLINE(clang-analyzer-core.NullPointerArithm): check() refused null scratch. */
    const h2ad_sample *responses = work->responses + (size_t)channel * (size_t)scene->sources;
    H2AD_DISPATCH(frontend->isa, h2ad_mix_rows)(noise_gain, scene->sources, responses,
                                                work->waveforms, run->count, work->channel);
}

static void render(const h2ad_frontend *frontend, const h2ad_scene *scene, h2ad_run run,
                   size_t columns, void *scratch, void *samples) {
    h2ad_arena arena = h2ad_arena_over(scratch);
    const workspace work = lay_out(&arena, frontend->channels, scene->sources);
    const double gain = scene->automatic_gain ? automatic_gain(frontend, scene, columns, &work)
                                              : h2ad_amplitude(scene->gain_db);
    const bool moving = moves(scene);
    const size_t length = moving ? MOVING_RUN : H2AD_RUN;
    const int bits = frontend->flaws.adc_bits;
    for (size_t first = 0; first < columns; first += length) {
        run.first = first;
        run.count = least(length, columns - first);
        if (moving || first == 0) {
            h2ad_scene_responses(frontend, scene, progress(first, run.count, columns), gain,
                                 work.effects, work.responses);
        }
        h2ad_scene_waveforms(frontend->isa, scene, &run, work.words, work.waveforms);
        for (int c = 0; c < frontend->channels; c++) {
            receive(frontend, scene, &run, &work, gain, c);
            const size_t at = 2 * ((size_t)c * columns + first);
            if (bits != 0) {
                H2AD_DISPATCH(frontend->isa, h2ad_convert_row)(work.channel, run.count,
                                                               &frontend->receivers[c], bits,
                                                               (int16_t *)samples + at);
            } else {
                H2AD_DISPATCH(frontend->isa, h2ad_store_row)(work.channel, run.count,
                                                             (float *)samples + at);
            }
        }
    }
}

h2ad_error h2ad_frontend_capture(const h2ad_frontend *frontend, const h2ad_scene *scene,
                                 size_t snapshots, void *scratch, size_t bytes, void *samples) {
    const h2ad_error error = check(frontend, scene, snapshots, scratch, bytes, samples);
    if (error == H2AD_SUCCESS) {
        render(frontend, scene, (h2ad_run){.snapshots = snapshots}, snapshots, scratch, samples);
    }
    return error;
}

size_t h2ad_wishart_columns(const h2ad_frontend *frontend, int sources, uint64_t snapshots) {
    const size_t rows = (size_t)frontend->channels + (size_t)sources;
    return snapshots < rows ? (size_t)snapshots : rows;
}

h2ad_error h2ad_frontend_wishart(const h2ad_frontend *frontend, const h2ad_scene *scene,
                                 uint64_t snapshots, void *scratch, size_t bytes, float *factor) {
    const h2ad_error error = check(frontend, scene, snapshots, scratch, bytes, factor);
    if (error != H2AD_SUCCESS) {
        return error;
    }
    bool gaussian = frontend->flaws.adc_bits == 0 && !moves(scene);
    for (int k = 0; k < scene->sources; k++) {
        gaussian &= scene->emitters[k].waveform == H2AD_GAUSSIAN;
    }
    if (!gaussian) {
        return H2AD_ERROR_UNSUPPORTED;
    }
    render(frontend, scene, (h2ad_run){.snapshots = snapshots, .bartlett = true},
           h2ad_wishart_columns(frontend, scene->sources, snapshots), scratch, factor);
    return H2AD_SUCCESS;
}
