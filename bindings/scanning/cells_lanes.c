#include "cells.h"

#include <math.h>

#include "spectra.h"

enum { FRAMES = H2AD_SLICE_FRAMES, STEPS = H2AD_SLICE_STEPS, PAIR = 2 * LANES, CACHED_FRAMES = 4 };

/* A spare cache line keeps one bin's frames out of each other's cache sets. */
static ptrdiff_t row_floats(ptrdiff_t bins) {
    return 2 * bins + LANES;
}

/* No receiver's image is within 20 dB of its source. */
#define MOST_IMAGE 0.01F
/* A mirror bin 15 dB stronger gives the image in a bin better than the whole band does. */
#define LOCAL_CONTRAST 30.0F
/* Chance gives a bin of noise an image of 24 dB down, and never one of 14 dB down. */
#define MOST_CHANCE_IMAGE 0.04F

/* Copy a channel to `re` and `im`, and return how many of their values are clipped. `mean` is under
 * a parabolic taper: a plain one would hold what leaks from strong signals. */
static int read_channel(const h2ad_filter_bank *bank, const h2ad_slice *slice, int channel,
                        float *re, float *im, float mean[2]) {
    const ptrdiff_t hop = bank->fft.points / 2;
    const int hops = slice->frames + 1;
    const float rail = slice->rail;
    float totals[2][LANES] = {{0}}, weights = 0;
    int clipped[LANES] = {0}, count = 0;
    for (int h = 0; h < hops; h++, re += hop, im += hop) {
        const float weight = ((float)h + 0.5F) * ((float)(hops - h) - 0.5F);
        float sums[2][LANES] = {{0}};
        gather(&slice->stream, channel, h * hop, hop, re, im);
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

/* Add the frames' X(f) X(-f) to the lower halves of the first two rows of `sums`, and |X(f)|^2 to
 * the third. */
static void correlate_mirror(ptrdiff_t bins, int frames, const float *restrict spectra,
                             float *restrict sums) {
    for (ptrdiff_t k = 0; k < bins / 2; k += LANES) {
        const ptrdiff_t mirror = bins - LANES - k;
        float parts[4][LANES] = {{0}};
        for (int f = 0; f < frames; f++) {
            const float *re = spectra + row_floats(bins) * f, *im = re + bins;
            EACH_LANE(l) {
                const float mr = re[mirror + LANES - 1 - l], mi = im[mirror + LANES - 1 - l];
                parts[0][l] += re[k + l] * mr - im[k + l] * mi;
                parts[1][l] += re[k + l] * mi + im[k + l] * mr;
                parts[2][l] += re[k + l] * re[k + l] + im[k + l] * im[k + l];
                parts[3][l] += mr * mr + mi * mi;
            }
        }
        EACH_LANE(l) {
            sums[k + l] += parts[0][l];
            sums[bins + k + l] += parts[1][l];
            sums[2 * bins + k + l] += parts[2][l];
            sums[2 * bins + mirror + LANES - 1 - l] += parts[3][l];
        }
    }
}

/* I/Q imbalance adds b conj(X(-f)) to X(f), so that E X(f) X(-f) = b (P(f) + P(-f)). Each bin gives
 * b with the variance P(f) P(-f) / (P(f) + P(-f))^2. It replaces the first two rows of `sums`. */
static void measure_images(ptrdiff_t bins, float *sums) {
    float *re = sums, *im = sums + bins;
    const float *power = sums + 2 * bins;
    float totals[3][LANES] = {{0}};
    EACH(k, bins / 2) {
        re[bins - 1 - k] = re[k];
        im[bins - 1 - k] = im[k];
    }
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
                const float re = spectra[first + l] - br * mr - bi * mi;
                const float im = spectra[bins + first + l] - bi * mr + br * mi;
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

/* The sums of x y^* over the frames, in two parts each, so that none waits for its last addition.
 * If x is y, the imaginary ones stay zero. */
ALWAYS_INLINE void correlate(int frames, const float *x, const float *y, bool same,
                             float sums[4][LANES]) {
    for (int f = 0; f < frames; f++, x += PAIR, y += PAIR) {
        EACH_LANE(l) {
            sums[0][l] += x[l] * y[l];
            sums[1][l] += x[LANES + l] * y[LANES + l];
            if (!same) {
                sums[2][l] += x[LANES + l] * y[l];
                sums[3][l] += x[l] * y[LANES + l];
            }
        }
    }
}

/* `block` is [channels][FRAMES][2][LANES], for the bins of the first LANES `cells`. */
static void covariances(ptrdiff_t channels, int frames, const float *block, float *cells) {
    for (ptrdiff_t i = 0; i < channels; i++) {
        for (ptrdiff_t j = 0; j <= i; j++) {
            const float *x = block + i * FRAMES * PAIR, *y = block + j * FRAMES * PAIR;
            float sums[4][LANES] = {{0}}, lower[PAIR], upper[PAIR];
            if (i == j) {
                correlate(frames, x, x, true, sums);
            } else {
                correlate(frames, x, y, false, sums);
            }
            EACH_LANE(l) {
                lower[2 * l] = upper[2 * l] = sums[0][l] + sums[1][l];
                lower[2 * l + 1] = sums[2][l] - sums[3][l];
                upper[2 * l + 1] = sums[3][l] - sums[2][l];
            }
            for (ptrdiff_t l = 0; l < LANES; l++) {
                float *cell = cells + 2 * channels * channels * l;
                memcpy(&cell[2 * (j * channels + i)], &upper[2 * l], 2 * sizeof(float));
                memcpy(&cell[2 * (i * channels + j)], &lower[2 * l], 2 * sizeof(float));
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
    const ptrdiff_t bins = bank->fft.points, hop = bins / 2, channels = bank->channels;
    const ptrdiff_t stride = FRAMES * row_floats(bins) + 3 * bins + LANES;
    const int frames = slice->frames;
    float *re = scratch, *im = re + (FRAMES + 1) * hop, *rows = im + (FRAMES + 1) * hop;
    float *block = rows + 4 * bins, *held = block + channels * FRAMES * PAIR;
    const float *wr = bank->window, *wi = wr + bins;
    float levels[FRAMES * LANES] = {0};
    double clipped = 0;

    for (int c = 0; c < channels; c++) {
        float dc[2], *sums = held + c * stride, *spectra = sums + 3 * bins;
        clipped += read_channel(bank, slice, c, re, im, dc);
        memset(sums, 0, 3 * (size_t)bins * sizeof(float));
        for (int f = 0; f < frames; f++) {
            EACH(n, bins) {
                const float xr = re[f * hop + n] - dc[0], xi = im[f * hop + n] - dc[1];
                rows[n] = xr * wr[n] - xi * wi[n];
                rows[bins + n] = xr * wi[n] + xi * wr[n];
            }
            transform(&bank->fft, rows, spectra + row_floats(bins) * f);
            if (f % CACHED_FRAMES == CACHED_FRAMES - 1 || f == frames - 1) {
                const int first = f - f % CACHED_FRAMES;
                correlate_mirror(bins, f + 1 - first, spectra + row_floats(bins) * first, sums);
            }
        }
        measure_images(bins, sums);
    }
    /* A block of bins is followed by its mirror, which is then still in the cache. */
    for (ptrdiff_t turn = 0; turn < bins / LANES; turn++) {
        const ptrdiff_t k = turn % 2 ? bins - (turn + 1) / 2 * LANES : turn / 2 * LANES;
        float powers[STEPS * LANES] = {0};
        for (ptrdiff_t c = 0; c < channels; c++) {
            const float *sums = held + c * stride;
            cancel_images(bins, frames, k, sums + 3 * bins, sums, block + c * FRAMES * PAIR, powers,
                          levels);
        }
        covariances(channels, frames, block, cells + 2 * channels * channels * k);
        for (ptrdiff_t l = 0; l < LANES; l++) {
            for (ptrdiff_t s = 0; s < STEPS; s++) {
                steps[(k + l) * STEPS + s] = powers[s * LANES + l];
            }
        }
    }
    return (h2ad_slice_facts){clipped / (double)(channels * (frames + 1) * bins),
                              steadiness(frames, levels)};
}
