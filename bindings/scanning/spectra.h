/* The host's single-precision FFT, and the samples that feed it. It is for *_lanes.c files. A row
 * is [2][points]: the real parts, and then the imaginary ones. */
#ifndef H2AD_SCAN_SPECTRA_H
#define H2AD_SCAN_SPECTRA_H

#include <stdint.h>
#include <string.h>

#include "streams.h"

enum { LANES = H2AD_BIN_LANES };

#if defined(__GNUC__) && !defined(__clang__)
#define EACH(i, count) _Pragma("GCC ivdep") for (ptrdiff_t i = 0; i < (count); i++)
#define EACH_LANE(l) _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int l = 0; l < LANES; l++)
#else
#define EACH(i, count) for (ptrdiff_t i = 0; (i) < (count); (i)++)
#define EACH_LANE(l) EACH(l, LANES)
#endif
#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Some of a channel's snapshots. */
static inline void gather(const h2ad_stream *stream, int channel, ptrdiff_t first, ptrdiff_t count,
                          float *restrict re, float *restrict im) {
    const ptrdiff_t stride = stream->snapshot_bytes;
    const char *from = stream->samples + channel * stream->channel_bytes + first * stride;
    if (stream->integer) {
        /* Each pair is read whole, to be split by vectors. I is its low half. */
        EACH(n, count) {
            int32_t word;
            memcpy(&word, from + n * stride, sizeof word);
            re[n] = (float)(int16_t)word;
            im[n] = (float)(word >> 16);
        }
        return;
    }
    EACH(n, count) {
        uint64_t word;
        memcpy(&word, from + n * stride, sizeof word);
        const uint32_t halves[2] = {(uint32_t)word, (uint32_t)(word >> 32)};
        memcpy(&re[n], &halves[0], sizeof(float));
        memcpy(&im[n], &halves[1], sizeof(float));
    }
}

/* Butterfly j of a radix-4 pass, whose outputs lie `run` apart from `at` on. Its twiddles lie a
 * quarter apart from `w` on, if it is `turned`. */
ALWAYS_INLINE void butterfly(ptrdiff_t quarter, const float *restrict x, const float *restrict w,
                             float *restrict y, ptrdiff_t j, ptrdiff_t at, ptrdiff_t run,
                             bool turned) {
    const float *xi = x + 4 * quarter;
    float *yi = y + 4 * quarter;
    const float ar = x[j] + x[j + 2 * quarter], ai = xi[j] + xi[j + 2 * quarter];
    const float br = x[j] - x[j + 2 * quarter], bi = xi[j] - xi[j + 2 * quarter];
    const float cr = x[j + quarter] + x[j + 3 * quarter];
    const float ci = xi[j + quarter] + xi[j + 3 * quarter];
    const float dr = x[j + quarter] - x[j + 3 * quarter];
    const float di = xi[j + quarter] - xi[j + 3 * quarter];
    const float re[3] = {br + di, ar - cr, br - di}, im[3] = {bi - dr, ai - ci, bi + dr};
    y[at] = ar + cr;
    yi[at] = ai + ci;
    for (ptrdiff_t m = 0; m < 3; m++) {
        const float wr = w[2 * m * quarter], wi = w[(2 * m + 1) * quarter];
        y[at + (m + 1) * run] = turned ? re[m] * wr - im[m] * wi : re[m];
        yi[at + (m + 1) * run] = turned ? re[m] * wi + im[m] * wr : im[m];
    }
}

/* Stockham's FFT, whose output is in order. Only its first two passes move data between lanes. */
ALWAYS_INLINE void stockham(ptrdiff_t points, const float *w, float *rows, float *spectrum) {
    const ptrdiff_t quarter = points / 4;
    float *from = rows, *to = rows + 2 * points;
    EACH(j, quarter) {
        butterfly(quarter, from, w + j, to, j, 4 * j, 1, true);
    }
    w += 6 * quarter;
    EACH(j, quarter / 4) {
        _Pragma("GCC unroll 4") for (ptrdiff_t q = 0; q < 4; q++) {
            butterfly(quarter, to, w + 4 * j + q, from, 4 * j + q, 16 * j + q, 4, true);
        }
    }
    ptrdiff_t run = LANES;
#pragma GCC unroll 4
    for (; run < quarter; run *= 4) {
        w += 6 * quarter;
        for (ptrdiff_t first = 0; first < quarter; first += run) {
            EACH(j, run) {
                butterfly(quarter, from + first, w + first, to + 4 * first, j, j, run, true);
            }
        }
        float *const done = from;
        from = to;
        to = done;
    }
    if (run == quarter) {
        EACH(j, quarter) {
            butterfly(quarter, from, w, spectrum, j, j, quarter, false);
        }
        return;
    }
    for (ptrdiff_t part = 0; part < 2 * points; part += points) {
        EACH(j, run) {
            spectrum[part + j] = from[part + j] + from[part + j + run];
            spectrum[part + j + run] = from[part + j] - from[part + j + run];
        }
    }
}

/* `rows` has two, of which the first holds the input. Both are overwritten. The usual lengths have
 * code of their own: otherwise a butterfly's 22 addresses cost as much as its arithmetic. */
static void transform(const h2ad_transform *fft, float *rows, float *spectrum) {
    switch (fft->points) {
    case 512:
        stockham(512, fft->twiddles, rows, spectrum);
        break;
    case 1024:
        stockham(1024, fft->twiddles, rows, spectrum);
        break;
    case 2048:
        stockham(2048, fft->twiddles, rows, spectrum);
        break;
    default:
        stockham(fft->points, fft->twiddles, rows, spectrum);
    }
}

#endif
