/* Undoing a receiver: its channels' gains, its DC and its rails. */
#ifndef H2AD_GAINS_H
#define H2AD_GAINS_H

#include "core/matrix.h"
#include "h2ad/estimator.h"

static inline h2ad_split h2ad_invert_gains(const h2ad_array *array, int channels,
                                           h2ad_arena *memory) {
    const h2ad_split inverse = h2ad_take_split(memory, channels);
    for (int c = 0; inverse.re && c < channels; c++) {
        const double re = array->calibration_re[c];
        const double im = array->calibration_im[c];
        inverse.re[c] = re / (re * re + im * im);
        inverse.im[c] = -im / (re * re + im * im);
    }
    return inverse;
}

/* R[i][j] c[i] conj(c[j]) */
static inline void h2ad_scale_channels(int n, h2ad_split c, h2ad_split matrix) {
    for (int i = 0; i < n; i++) {
        const h2ad_split row = h2ad_split_at(matrix, (size_t)i * n);
        for (int j = 0; j <= i; j++) {
            const double c_re = c.re[i] * c.re[j] + c.im[i] * c.im[j];
            const double c_im = c.im[i] * c.re[j] - c.re[i] * c.im[j];
            const double re = row.re[j];
            row.re[j] = re * c_re - row.im[j] * c_im;
            row.im[j] = re * c_im + row.im[j] * c_re;
        }
    }
    h2ad_mirror_lower(n, matrix);
}

/* matrix += factor x x^H, for rows that lie `stride` apart. */
static inline void h2ad_add_outer_product(size_t n, size_t stride, double factor, h2ad_split x,
                                          h2ad_split matrix) {
    for (size_t i = 0; i < n; i++) {
        const h2ad_split row = h2ad_split_at(matrix, i * stride);
        for (size_t j = 0; j < n; j++) {
            row.re[j] += factor * (x.re[i] * x.re[j] + x.im[i] * x.im[j]);
            row.im[j] += factor * (x.im[i] * x.re[j] - x.re[i] * x.im[j]);
        }
    }
}

static inline double h2ad_share_at_full_scale(const h2ad_options *options,
                                              const h2ad_block *block) {
    /* The top code of a left-justified 8-bit ADC; those of finer ones lie above it. */
    const double int16_rail = 127 * 256;
    const bool known = options->full_scale > 0.0;
    return known || block->type == H2AD_INT16
               ? h2ad_clipped_share(options->isa, block, known ? options->full_scale : int16_rail)
               : 0.0;
}

#endif
