/* Real trigonometric polynomials on a uniform grid, by FFT. Point 8 i + r of the grid is point i of
 * a transform an eighth as long whose input is turned by r steps, so each lane does one of those:
 * every butterfly is a whole vector, and the output comes in natural order. */
#ifndef H2AD_FFT_H
#define H2AD_FFT_H

#include "base/arena.h"
#include "base/lanes.h"

typedef struct h2ad_fft {
    size_t points;      /* a power of two from 32 to 2^19 */
    h2ad_split twiddle; /* the first half turn, in steps of H2AD_LANES / points */
    h2ad_split lane;    /* lane r holds a turn of r / points */
    uint16_t *reversed; /* each row's number with its bits reversed */
} h2ad_fft;

/* For the shortest grid of at least `points`. */
h2ad_fft h2ad_fft_plan(size_t points, h2ad_arena *memory);

/* One transform evaluates two polynomials, into the grid's real and imaginary parts. */
typedef enum h2ad_part { H2AD_REAL = 0, H2AD_IMAGINARY } h2ad_part;

/* Make `grid` the input that stands, in each part, for the sum of c[d] z^d over |d| < count, where
 * c[-d] = conj(c[d]). */
H2AD_VARIANTS(void, h2ad_fft_load,
              (const h2ad_fft *fft, const int counts[2], const h2ad_split c[2], h2ad_split grid));

/* Replace the input by its values at z = exp(2 pi j n / points). */
H2AD_VARIANTS(void, h2ad_fft_run, (const h2ad_fft *fft, h2ad_split grid));

#endif
