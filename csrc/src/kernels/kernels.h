/* The covariance's inner loop, which is the only code with intrinsics. generic.c is the definition.
 */
#ifndef H2AD_KERNELS_H
#define H2AD_KERNELS_H

#include "h2ad/common.h"

/* 512 snapshots keep int16 partial sums within 32 bits, and float ones good to about 1e-7. */
enum { H2AD_TILE_SNAPSHOTS = 512 };

/* For channels {a0, a1, b0, b1}, sum a conj(b) over `snapshots`, at most H2AD_TILE_SNAPSHOTS, into
 * sums[4 a + 2 b] and, for the imaginary part, the entry after it. */
typedef void h2ad_tile(const void *const channels[4], size_t snapshots, double sums[8]);

typedef struct h2ad_kernels {
    h2ad_tile *int16;            /* exact */
    h2ad_tile *complex64_single; /* sums in float; NULL where that is no faster */
    h2ad_tile *complex64;
    h2ad_tile *complex128;
} h2ad_kernels;

h2ad_tile h2ad_tile_complex64, h2ad_tile_complex128;

/* How many samples have an I or Q of at least this magnitude, where no vectoriser can help. */
size_t h2ad_count_clipped_arm_dsp(const int16_t *parts, size_t snapshots, double full_scale);

extern const h2ad_kernels h2ad_kernels_generic, h2ad_kernels_avx2, h2ad_kernels_avx512,
    h2ad_kernels_neon, h2ad_kernels_arm_dsp;

/* NULL unless this build holds the instruction set and this processor runs it. */
const h2ad_kernels *h2ad_kernels_for(h2ad_isa isa);

#endif
