/* Waveforms with memory. Each snapshot still depends only on the seed, the block and its index. */
#include "model.h"

enum { SYMBOL_SNAPSHOTS = 4, HALF_PULSE = 16, KNOT_SNAPSHOTS = 16 };

static h2ad_words words_at(const h2ad_scene *scene, int source, uint64_t index) {
    return h2ad_words_at(scene->seed, scene->block, H2AD_STREAM_SIGNAL, source, index);
}

static void qam16(const h2ad_word_rows *words, size_t count, h2ad_row *row) {
    const float step = 0.316227766F;
    for (size_t t = 0; t < h2ad_padded(count); t++) {
        row->re[t] = step * (float)(2 * (int)(words->a[t] & 3U) - 3);
        row->im[t] = step * (float)(2 * (int)(words->b[t] & 3U) - 3);
    }
}

static void shaped_qpsk(const h2ad_scene *scene, const h2ad_run *run, int source, h2ad_row *row) {
    /* From the middle of a root-raised-cosine pulse of roll-off 0.35, for a mean power of 1. */
    static const float PULSE[HALF_PULSE] = {
        1.095796F, 0.957268F, 0.607864F, 0.206902F,  -0.084703F, -0.188661F, -0.135184F, -0.022076F,
        0.057128F, 0.065354F, 0.025619F, -0.014777F, -0.025457F, -0.009550F, 0.009574F,  0.013322F};
    const int count = (int)h2ad_padded(run->count);
    /* The sources' symbol clocks are out of step. */
    const uint64_t start = run->first + words_at(scene, source, 0).c % SYMBOL_SNAPSHOTS;
    *row = (h2ad_row){{0.0F}, {0.0F}};
    uint64_t symbol = start / SYMBOL_SNAPSHOTS;
    for (int middle = -HALF_PULSE - (int)(start % SYMBOL_SNAPSHOTS); middle < count + HALF_PULSE;
         middle += SYMBOL_SNAPSHOTS) {
        const h2ad_words bits = words_at(scene, source, symbol++);
        const float re = (bits.a & 1U) ? 0.707106781F : -0.707106781F;
        const float im = (bits.b & 1U) ? 0.707106781F : -0.707106781F;
        const int end = h2ad_min_int(middle + HALF_PULSE, count);
        for (int t = h2ad_max_int(middle - HALF_PULSE + 1, 0); t < end; t++) {
            const float tap = PULSE[t < middle ? middle - t : t - middle];
            row->re[t] += re * tap;
            row->im[t] += im * tap;
        }
    }
}

/* The phase is a cubic B-spline of random knots within two turns of 0. */
static void fm(const h2ad_scene *scene, const h2ad_run *run, int source, h2ad_row *row) {
    double knots[4] = {0.0};
    for (size_t t = 0; t < h2ad_padded(run->count); t++) {
        const uint64_t index = run->first + t, within = index % KNOT_SNAPSHOTS;
        for (int k = 0; (t == 0 || within == 0) && k < 4; k++) {
            knots[k] = 2.0 * h2ad_symmetric(words_at(scene, source, index / KNOT_SNAPSHOTS + k).a);
        }
        const double x = (double)within / KNOT_SNAPSHOTS, y = 1.0 - x;
        const h2ad_complex wave =
            h2ad_turned((knots[0] * y * y * y + knots[1] * (4.0 - 3.0 * x * x * (1.0 + y)) +
                         knots[2] * (4.0 - 3.0 * y * y * (1.0 + x)) + knots[3] * x * x * x) /
                        6.0);
        row->re[t] = (float)wave.re;
        row->im[t] = (float)wave.im;
    }
}

void h2ad_modulate(const h2ad_scene *scene, const h2ad_run *run, int source,
                   const h2ad_word_rows *words, h2ad_row *row) {
    const h2ad_waveform waveform = scene->emitters[source].waveform;
    if (waveform == H2AD_QAM16) {
        qam16(words, run->count, row);
    } else if (waveform == H2AD_SHAPED_QPSK) {
        shaped_qpsk(scene, run, source, row);
    } else {
        fm(scene, run, source, row);
    }
}
