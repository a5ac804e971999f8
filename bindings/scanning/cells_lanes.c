#include "cells.h"

#include <stdint.h>
#include <string.h>

enum { LANES = H2AD_BIN_LANES, FRAMES = H2AD_SLICE_FRAMES, STEPS = H2AD_SLICE_STEPS };

#if defined(__GNUC__) && !defined(__clang__)
#define EACH(i, count) _Pragma("GCC ivdep") for (ptrdiff_t i = 0; i < (count); i++)
#define EACH_LANE(l) _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int l = 0; l < LANES; l++)
#else
#define EACH(i, count) for (ptrdiff_t i = 0; i < (count); i++)
#define EACH_LANE(l) for (int l = 0; l < LANES; l++)
#endif

/* No receiver's image is within 20 dB of its source. */
#define MOST_IMAGE 0.01F
/* A mirror bin 15 dB stronger gives the image in a bin better than the whole band does. */
#define LOCAL_CONTRAST 30.0F
/* Chance gives a bin of noise an image of 24 dB down, and never one of 14 dB down. */
#define MOST_CHANCE_IMAGE 0.04F

static void gather(const h2ad_slice *slice, int channel, ptrdiff_t count, float *restrict re,
                   float *restrict im) {
    const char *from = slice->samples + channel * slice->channel_bytes;
    const ptrdiff_t stride = slice->snapshot_bytes;
    if (!slice->integer) {
        EACH(n, count) {
            memcpy(&re[n], from + n * stride, sizeof(float));
            memcpy(&im[n], from + n * stride + sizeof(float), sizeof(float));
        }
        return;
    }
    for (ptrdiff_t n = 0; n < count; n += LANES / 2) {
        int16_t pairs[LANES];
        for (ptrdiff_t l = 0; l < LANES / 2; l++) {
            memcpy(&pairs[2 * l], from + (n + l) * stride, 2 * sizeof(int16_t));
        }
        EACH(l, LANES / 2) {
            re[n + l] = pairs[2 * l];
            im[n + l] = pairs[2 * l + 1];
        }
    }
}

/* The mean under a parabolic taper: a plain one would hold what leaks from strong signals. */
static float constant(const float *x, int hops, ptrdiff_t hop) {
    double total = 0, weights = 0;
    for (int h = 0; h < hops; h++) {
        float sums[LANES / 2] = {0};
        for (ptrdiff_t n = 0; n < hop; n += LANES / 2) {
            EACH(l, LANES / 2) {
                sums[l] += x[h * hop + n + l];
            }
        }
        const double weight = (h + 0.5) * (hops - h - 0.5);
        for (int l = 0; l < LANES / 2; l++) {
            total += weight * sums[l];
        }
        weights += weight * (double)hop;
    }
    return (float)(total / weights);
}

/* One pass of Pease's FFT, in which every pass reads and writes alike. A row is [2][4 * quarter].
 */
static inline void radix4(ptrdiff_t quarter, const float *restrict x, const float *restrict w,
                          float *restrict y) {
    const float *xi = x + 4 * quarter;
    float *yi = y + 4 * quarter;
    EACH(j, quarter) {
        const float ar = x[j] + x[j + 2 * quarter], ai = xi[j] + xi[j + 2 * quarter];
        const float br = x[j] - x[j + 2 * quarter], bi = xi[j] - xi[j + 2 * quarter];
        const float cr = x[j + quarter] + x[j + 3 * quarter];
        const float ci = xi[j + quarter] + xi[j + 3 * quarter];
        const float dr = x[j + quarter] - x[j + 3 * quarter];
        const float di = xi[j + quarter] - xi[j + 3 * quarter];
        const float re[3] = {br + di, ar - cr, br - di}, im[3] = {bi - dr, ai - ci, bi + dr};
        y[4 * j] = ar + cr;
        yi[4 * j] = ai + ci;
        for (ptrdiff_t m = 0; m < 3; m++) {
            const float wr = w[2 * m * quarter + j], wi = w[(2 * m + 1) * quarter + j];
            y[4 * j + m + 1] = re[m] * wr - im[m] * wi;
            yi[4 * j + m + 1] = re[m] * wi + im[m] * wr;
        }
    }
}

static void radix2(ptrdiff_t half, const float *restrict x, float *restrict y) {
    EACH(j, half) {
        y[2 * j] = x[j] + x[j + half];
        y[2 * j + 1] = x[j] - x[j + half];
    }
}

/* `rows` has two, of which the first holds the input. */
static void transform(const h2ad_filter_bank *bank, float *rows, float *spectrum) {
    const ptrdiff_t bins = bank->bins;
    const float *twiddles = bank->twiddles;
    float *from = rows, *to = rows + 2 * bins;
    ptrdiff_t left = bins;
    for (; left >= 4; left /= 4, twiddles += 6 * bins / 4) {
        radix4(bins / 4, from, twiddles, left == 4 ? spectrum : to);
        float *const done = from;
        from = to;
        to = done;
    }
    if (left == 2) {
        radix2(bins / 2, from, spectrum);
        radix2(bins / 2, from + bins, spectrum + bins);
    }
}

/* Add X(f) X(-f) and |X(f)|^2 to the three rows of `sums`. */
static void correlate_mirror(ptrdiff_t bins, const float *restrict re, float *restrict sums) {
    const float *im = re + bins;
    EACH(k, bins) {
        const float mr = re[bins - 1 - k], mi = im[bins - 1 - k];
        sums[k] += re[k] * mr - im[k] * mi;
        sums[bins + k] += re[k] * mi + im[k] * mr;
        sums[2 * bins + k] += re[k] * re[k] + im[k] * im[k];
    }
}

/* I/Q imbalance adds b conj(X(-f)) to X(f), so that E X(f) X(-f) = b (P(f) + P(-f)). Each bin gives
 * b with the variance P(f) P(-f) / (P(f) + P(-f))^2. It replaces the first two rows of `sums`. */
static void measure_images(ptrdiff_t bins, float *sums) {
    float *re = sums, *im = sums + bins;
    const float *power = sums + 2 * bins;
    float totals[3][LANES] = {{0}};
    for (ptrdiff_t k = 0; k < bins; k += LANES) {
        EACH_LANE(l) {
            const float here = power[k + l], mirror = power[bins - 1 - k - l];
            const float inverse = 1 / (here + mirror + 1e-30F);
            const float br = re[k + l] *= inverse, bi = im[k + l] *= inverse;
            const float variance = here * inverse * mirror * inverse + 1e-9F;
            const float weight = br * br + bi * bi < MOST_CHANCE_IMAGE ? 1 / variance : 0;
            totals[0][l] += weight * br;
            totals[1][l] += weight * bi;
            totals[2][l] += weight;
        }
    }
    float band[3] = {0, 0, 1 / MOST_IMAGE};
    for (int l = 0; l < LANES; l++) {
        for (int part = 0; part < 3; part++) {
            band[part] += totals[part][l];
        }
    }
    EACH(k, bins) {
        const bool local = (power[bins - 1 - k] > LOCAL_CONTRAST * power[k]) &
                           (re[k] * re[k] + im[k] * im[k] < MOST_IMAGE);
        re[k] = local ? re[k] : band[0] / band[2];
        im[k] = local ? im[k] : band[1] / band[2];
    }
}

/* Write a frame less its image, LANES bins every `stride` floats, and add its power to `step`. */
static void cancel_images(ptrdiff_t bins, const float *restrict re, const float *restrict image,
                          float *restrict out, ptrdiff_t stride, float *restrict step) {
    const float *im = re + bins;
    for (ptrdiff_t k = 0; k < bins; k += LANES, out += stride) {
        EACH_LANE(l) {
            const float mr = re[bins - 1 - k - l], mi = im[bins - 1 - k - l];
            const float br = image[k + l], bi = image[bins + k + l];
            const float xr = re[k + l] - (br * mr + bi * mi), xi = im[k + l] - (bi * mr - br * mi);
            out[l] = xr;
            out[LANES + l] = xi;
            step[k + l] += xr * xr + xi * xi;
        }
    }
}

/* `block` is [channels][FRAMES][2][LANES], for the bins `order`. */
static void covariances(ptrdiff_t channels, int frames, const float *block, const int *order,
                        float *cells) {
    for (ptrdiff_t i = 0; i < channels; i++) {
        for (ptrdiff_t j = 0; j <= i; j++) {
            const float *x = block + i * FRAMES * 2 * LANES, *y = block + j * FRAMES * 2 * LANES;
            float re[LANES] = {0}, im[LANES] = {0};
            for (int f = 0; f < frames; f++, x += (ptrdiff_t)2 * LANES, y += (ptrdiff_t)2 * LANES) {
                EACH_LANE(l) {
                    re[l] += x[l] * y[l] + x[LANES + l] * y[LANES + l];
                    im[l] += x[LANES + l] * y[l] - x[l] * y[LANES + l];
                }
            }
            for (int l = 0; l < LANES; l++) {
                float *cell = cells + 2 * channels * channels * order[l];
                cell[2 * (i * channels + j)] = cell[2 * (j * channels + i)] = re[l];
                cell[2 * (j * channels + i) + 1] = -im[l];
                cell[2 * (i * channels + j) + 1] = im[l];
            }
        }
    }
}

void H2AD_VARIANT(h2ad_cells)(const h2ad_filter_bank *bank, const h2ad_slice *slice, float *scratch,
                              float *cells, float *steps) {
    const ptrdiff_t bins = bank->bins, hop = bins / 2, channels = bank->channels;
    const ptrdiff_t stride = channels * FRAMES * 2 * LANES;
    const int frames = slice->frames;
    float *re = scratch, *im = re + (FRAMES + 2) * hop, *rows = im + (FRAMES + 2) * hop;
    float *sums = rows + 4 * bins, *powers = sums + 3 * bins, *spectra = powers + STEPS * bins;
    float *blocks = spectra + 2 * bins * FRAMES;
    const float *wr = bank->window, *wi = wr + bins;

    memset(powers, 0, STEPS * (size_t)bins * sizeof(float));
    for (int c = 0; c < channels; c++) {
        gather(slice, c, (frames + 1) * hop, re, im);
        const float dc_re = bank->keep_dc ? 0 : constant(re, frames + 1, hop);
        const float dc_im = bank->keep_dc ? 0 : constant(im, frames + 1, hop);
        memset(sums, 0, 3 * (size_t)bins * sizeof(float));
        for (int f = 0; f < frames; f++) {
            EACH(n, bins) {
                const float xr = re[f * hop + n] - dc_re, xi = im[f * hop + n] - dc_im;
                rows[n] = xr * wr[n] - xi * wi[n];
                rows[bins + n] = xr * wi[n] + xi * wr[n];
            }
            transform(bank, rows, spectra + 2 * bins * f);
            correlate_mirror(bins, spectra + 2 * bins * f, sums);
        }
        measure_images(bins, sums);
        for (int f = 0; f < frames; f++) {
            cancel_images(bins, spectra + 2 * bins * f, sums,
                          blocks + ((ptrdiff_t)c * FRAMES + f) * 2 * LANES, stride,
                          powers + f * STEPS / frames * bins);
        }
    }
    for (ptrdiff_t k = 0; k < bins; k += LANES) {
        covariances(channels, frames, blocks + k / LANES * stride, bank->order + k, cells);
    }
    for (ptrdiff_t k = 0; k < bins; k++) {
        for (ptrdiff_t s = 0; s < STEPS; s++) {
            steps[(ptrdiff_t)bank->order[k] * STEPS + s] = powers[s * bins + k];
        }
    }
}
