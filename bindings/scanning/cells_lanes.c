#include "cells.h"

#include <math.h>
#include <stdint.h>
#include <string.h>

enum {
    LANES = H2AD_BIN_LANES,
    FRAMES = H2AD_SLICE_FRAMES,
    STEPS = H2AD_SLICE_STEPS,
    PAIR = 2 * LANES
};

/* A spare cache line keeps one bin's frames out of each other's cache sets. */
static ptrdiff_t row_floats(ptrdiff_t bins) {
    return 2 * bins + LANES;
}

#if defined(__GNUC__) && !defined(__clang__)
#define EACH(i, count) _Pragma("GCC ivdep") for (ptrdiff_t i = 0; i < (count); i++)
#define EACH_LANE(l) _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int l = 0; l < LANES; l++)
#else
#define EACH(i, count) for (ptrdiff_t i = 0; (i) < (count); (i)++)
#define EACH_LANE(l) EACH(l, LANES)
#endif

/* No receiver's image is within 20 dB of its source. */
#define MOST_IMAGE 0.01F
/* A mirror bin 15 dB stronger gives the image in a bin better than the whole band does. */
#define LOCAL_CONTRAST 30.0F
/* Chance gives a bin of noise an image of 24 dB down, and never one of 14 dB down. */
#define MOST_CHANCE_IMAGE 0.04F

/* LANES snapshots, or a multiple of that, as two rows. */
static void gather(const h2ad_slice *slice, const char *from, ptrdiff_t count, float *restrict re,
                   float *restrict im) {
    const ptrdiff_t stride = slice->snapshot_bytes;
    if (slice->integer) {
        /* Each pair is copied whole, to be split by vectors. I is its low half. */
        for (ptrdiff_t n = 0; n < count; n += LANES) {
            for (ptrdiff_t l = 0; l < LANES; l++) {
                memcpy(&im[n + l], from + (n + l) * stride, sizeof(int32_t));
            }
        }
        EACH(n, count) {
            int32_t word;
            memcpy(&word, &im[n], sizeof word);
            re[n] = (float)(int16_t)word;
            im[n] = (float)(word >> 16);
        }
        return;
    }
    for (ptrdiff_t n = 0; n < count; n += LANES) {
        float pairs[2 * LANES];
        for (ptrdiff_t l = 0; l < LANES; l++) {
            memcpy(&pairs[2 * l], from + (n + l) * stride, 2 * sizeof(float));
        }
        EACH_LANE(l) {
            re[n + l] = pairs[2 * l];
            im[n + l] = pairs[2 * l + 1];
        }
    }
}

/* Copy a channel to `re` and `im`, and return how many of their values are clipped. `mean` is under
 * a parabolic taper: a plain one would hold what leaks from strong signals. */
static int read_channel(const h2ad_filter_bank *bank, const h2ad_slice *slice, int channel,
                        float *re, float *im, float mean[2]) {
    const ptrdiff_t hop = bank->bins / 2;
    const int hops = slice->frames + 1;
    const float rail = slice->rail;
    float totals[2][LANES] = {{0}}, weights = 0;
    int clipped[LANES] = {0}, count = 0;
    for (int h = 0; h < hops; h++, re += hop, im += hop) {
        const char *from = slice->samples + channel * slice->channel_bytes;
        const float weight = ((float)h + 0.5F) * ((float)(hops - h) - 0.5F);
        float sums[2][LANES] = {{0}};
        gather(slice, from + h * hop * slice->snapshot_bytes, hop, re, im);
        for (ptrdiff_t n = 0; n < hop; n += LANES) {
            EACH_LANE(l) {
                sums[0][l] += re[n + l];
                sums[1][l] += im[n + l];
                clipped[l] += (fabsf(re[n + l]) >= rail) + (fabsf(im[n + l]) >= rail);
            }
        }
        EACH_LANE(l) {
            totals[0][l] += weight * sums[0][l];
            totals[1][l] += weight * sums[1][l];
        }
        weights += weight * (float)hop;
    }
    mean[0] = mean[1] = 0;
    for (int l = 0; l < LANES; l++) {
        mean[0] += bank->keep_dc ? 0 : totals[0][l] / weights;
        mean[1] += bank->keep_dc ? 0 : totals[1][l] / weights;
        count += clipped[l];
    }
    return count;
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

/* Write LANES bins of each frame, less their images, to `out`. Add their power to `steps`, and its
 * share of each bin's to `levels`, which is [FRAMES][LANES]. */
static void cancel_images(ptrdiff_t bins, int frames, ptrdiff_t first,
                          const float *restrict spectra, const float *restrict image,
                          float *restrict out, float *restrict steps, float *restrict levels) {
    float inverse[LANES];
    EACH_LANE(l) {
        inverse[l] = 1 / (image[2 * bins + first + l] + 1e-30F);
    }
    const ptrdiff_t mirror = bins - 1 - first;
    for (int s = 0, f = 0; s < STEPS; s++, steps += LANES) {
        float power[LANES] = {0};
        for (; f * STEPS < (s + 1) * frames; f++, spectra += row_floats(bins), out += PAIR) {
            EACH_LANE(l) {
                const float mr = spectra[mirror - l], mi = spectra[bins + mirror - l];
                const float br = image[first + l], bi = image[bins + first + l];
                const float re = spectra[first + l] - (br * mr + bi * mi);
                const float im = spectra[bins + first + l] - (bi * mr - br * mi);
                out[l] = re;
                out[LANES + l] = im;
                power[l] += re * re + im * im;
                levels[f * LANES + l] += (re * re + im * im) * inverse[l];
            }
        }
        EACH_LANE(l) {
            steps[l] += power[l];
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
            for (int f = 0; f < frames; f++, x += PAIR, y += PAIR) {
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

static double steadiness(int frames, const float *levels) {
    double sum = 0, squares = 0;
    for (int f = 0; f < frames; f++, levels += LANES) {
        double level = 0;
        for (int l = 0; l < LANES; l++) {
            level += levels[l];
        }
        sum += level;
        squares += level * level;
    }
    return squares > 0 ? sum * sum / (frames * squares) : 1;
}

h2ad_slice_facts H2AD_VARIANT(h2ad_cells)(const h2ad_filter_bank *bank, const h2ad_slice *slice,
                                          float *scratch, float *cells, float *steps) {
    const ptrdiff_t bins = bank->bins, hop = bins / 2, channels = bank->channels;
    const ptrdiff_t stride = channels * FRAMES * PAIR;
    const int frames = slice->frames;
    float *re = scratch, *im = re + (FRAMES + 1) * hop, *rows = im + (FRAMES + 1) * hop;
    float *sums = rows + 4 * bins, *powers = sums + 3 * bins, *spectra = powers + STEPS * bins;
    float *blocks = spectra + row_floats(bins) * FRAMES;
    const float *wr = bank->window, *wi = wr + bins;
    float levels[FRAMES * LANES] = {0};
    double clipped = 0;

    memset(powers, 0, STEPS * (size_t)bins * sizeof(float));
    for (int c = 0; c < channels; c++) {
        float dc[2];
        clipped += read_channel(bank, slice, c, re, im, dc);
        memset(sums, 0, 3 * (size_t)bins * sizeof(float));
        for (int f = 0; f < frames; f++) {
            EACH(n, bins) {
                const float xr = re[f * hop + n] - dc[0], xi = im[f * hop + n] - dc[1];
                rows[n] = xr * wr[n] - xi * wi[n];
                rows[bins + n] = xr * wi[n] + xi * wr[n];
            }
            transform(bank, rows, spectra + row_floats(bins) * f);
            correlate_mirror(bins, spectra + row_floats(bins) * f, sums);
        }
        measure_images(bins, sums);
        for (ptrdiff_t k = 0; k < bins; k += LANES) {
            float *out = blocks + k / LANES * stride + (ptrdiff_t)c * FRAMES * PAIR;
            cancel_images(bins, frames, k, spectra, sums, out, powers + k * STEPS, levels);
        }
    }
    for (ptrdiff_t k = 0; k < bins; k += LANES) {
        covariances(channels, frames, blocks + k / LANES * stride, bank->order + k, cells);
        for (ptrdiff_t l = 0; l < LANES; l++) {
            for (ptrdiff_t s = 0; s < STEPS; s++) {
                steps[(ptrdiff_t)bank->order[k + l] * STEPS + s] =
                    powers[k * STEPS + s * LANES + l];
            }
        }
    }
    return (h2ad_slice_facts){clipped / (double)(channels * (frames + 1) * bins),
                              steadiness(frames, levels)};
}
