/* Cortex-M4 and M7: one instruction adds both of a sample's products to a 64-bit sum. */
#include "kernels/kernels.h"

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>
#include <string.h>

static inline int16x2_t load(const int16_t *sample) {
    int16x2_t pair;
    memcpy(&pair, sample, sizeof pair);
    return pair;
}

/* One row at a time: four 64-bit sums already take eight registers. */
static void tile_int16(const void *const channels[4], size_t snapshots, double sums[8]) {
    for (size_t row = 0; row < 2; row++, sums += 4) {
        const int16_t *a = channels[row];
        const int16_t *b0 = channels[2];
        const int16_t *b1 = channels[3];
        int64_t re0 = 0, im0 = 0, re1 = 0, im1 = 0;
#pragma GCC unroll 8
        for (const int16_t *end = a + 2 * snapshots; a != end; a += 2, b0 += 2, b1 += 2) {
            re0 = __smlald(load(b0), load(a), re0);
            im0 = __smlsldx(load(b0), load(a), im0);
            re1 = __smlald(load(b1), load(a), re1);
            im1 = __smlsldx(load(b1), load(a), im1);
        }
        sums[0] = (double)re0;
        sums[1] = (double)im0;
        sums[2] = (double)re1;
        sums[3] = (double)im1;
    }
}

const h2ad_kernels h2ad_kernels_arm_dsp = {tile_int16, NULL, h2ad_tile_complex64,
                                           h2ad_tile_complex128};
#endif
