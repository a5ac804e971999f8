/* Whitened samples and their products, as 16-bit blocks for the covariance's kernels. */
#include "core/block.h"
#include "numerics/scalar.h"
#include "vector/cumulants.h"

enum { N = H2AD_FIELDS, RUN = 64 };

/* An impulse is cut to this in I and in Q, so that no product passes 16 bits. Whitened Gaussian
 * noise has 0.7 rms. */
#define LOUDEST 7.9

#define WIDEN(type)                                                                                \
    for (size_t t = 0; t < count; t++) {                                                           \
        re[t] = ((const type *)samples)[2 * t];                                                    \
        im[t] = ((const type *)samples)[2 * t + 1];                                                \
    }

static void widen(h2ad_sample_type type, const void *samples, size_t count, double *restrict re,
                  double *restrict im) {
    if (type == H2AD_INT16) {
        WIDEN(int16_t)
    } else if (type == H2AD_COMPLEX64) {
        WIDEN(float)
    } else {
        WIDEN(double)
    }
}

static inline uint32_t rounded(float value) {
    const float shifted = value + 0x1.8p23F; /* whose last bits are then the whole number's */
    uint32_t bits;
    memcpy(&bits, &shifted, sizeof bits);
    return bits & 0xFFFFU;
}

static void narrow(const float *re, const float *im, float steps, int16_t *restrict out) {
    for (size_t t = 0; t < RUN; t++) {
        out[2 * t] = (int16_t)rounded(re[t] * steps);
        out[2 * t + 1] = (int16_t)rounded(im[t] * steps);
    }
}

void H2AD_VARIANT(h2ad_fill_piece)(const h2ad_block *block, size_t first, size_t count,
                                   const h2ad_whitening *whitening, h2ad_piece *piece) {
    double x_re[N][RUN] = {{0.0}}, x_im[N][RUN] = {{0.0}};
    float re[N][RUN], im[N][RUN], product_re[RUN], product_im[RUN];
    for (size_t done = 0; done < count; done += RUN) {
        for (int c = 0; c < block->channels; c++) {
            widen(block->type, h2ad_sample_at(block, c, first + done),
                  count - done < RUN ? count - done : RUN, x_re[c], x_im[c]);
        }
        for (size_t i = 0, at = 0; i < N; i++) {
            const double *w_re = whitening->matrix.re + i * N, *w_im = whitening->matrix.im + i * N;
            for (int t = 0; t < RUN; t++) {
                double z_re = whitening->offset.re[i], z_im = whitening->offset.im[i];
                for (int c = 0; c < N; c++) {
                    z_re += w_re[c] * x_re[c][t] - w_im[c] * x_im[c][t];
                    z_im += w_re[c] * x_im[c][t] + w_im[c] * x_re[c][t];
                }
                re[i][t] = (float)h2ad_clamp(z_re, -LOUDEST, LOUDEST);
                im[i][t] = (float)h2ad_clamp(z_im, -LOUDEST, LOUDEST);
            }
            narrow(re[i], im[i], (float)H2AD_SAMPLE_STEPS, piece->samples[i] + 2 * done);
            for (size_t j = 0; j <= i; j++) {
                for (int t = 0; t < RUN; t++) {
                    product_re[t] = re[i][t] * re[j][t] - im[i][t] * im[j][t];
                    product_im[t] = re[i][t] * im[j][t] + im[i][t] * re[j][t];
                }
                narrow(product_re, product_im, (float)H2AD_PRODUCT_STEPS,
                       piece->products[at++] + 2 * done);
            }
        }
    }
}

void H2AD_VARIANT(h2ad_sum_beam)(const h2ad_piece *piece, size_t count,
                                 const h2ad_field_vector *unit, h2ad_beam_sums *sums) {
    const float step = (float)(1.0 / (H2AD_SAMPLE_STEPS * H2AD_SAMPLE_STEPS));
    float lanes[3][RUN] = {{0.0F}};
    for (size_t done = 0; done < count; done += RUN) {
        float re[RUN] = {0.0F}, im[RUN] = {0.0F}, all[RUN] = {0.0F};
        for (int i = 0; i < N; i++) {
            const int16_t *z = piece->samples[i] + 2 * done;
            const float f_re = (float)unit->re[i], f_im = (float)unit->im[i];
            for (size_t t = 0; t < RUN; t++) {
                const float z_re = z[2 * t], z_im = z[2 * t + 1];
                re[t] += f_re * z_re + f_im * z_im;
                im[t] += f_re * z_im - f_im * z_re;
                all[t] += z_re * z_re + z_im * z_im;
            }
        }
        for (size_t t = 0; t < RUN && t < count - done; t++) {
            const float power = step * (re[t] * re[t] + im[t] * im[t]);
            const float first = (step * all[t] - power) * power;
            lanes[0][t] += first;
            lanes[1][t] += first * power;
            lanes[2][t] += first * power * power;
        }
    }
    for (int n = 0; n < 3; n++) {
        for (int t = 0; t < RUN; t++) {
            sums->across[n] += lanes[n][t];
        }
    }
}
