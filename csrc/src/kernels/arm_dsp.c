/* 32-bit Arm with DSP: one instruction adds both of a sample's products to a 64-bit sum. */
#include "kernels/kernels.h"

#ifdef __ARM_FEATURE_SIMD32
#include <arm_acle.h>
#include <string.h>

/* I and Q in one word. */
typedef int16x2_t sample __attribute__((may_alias));

enum { UNROLLED = 20 };

/* Exact below 2^53, in two FPU conversions, where the cast would call the library. */
static inline double to_double(int64_t sum) {
    return (double)(int32_t)(sum >> 32) * 4294967296.0 + (double)(uint32_t)sum;
}

static inline void load_two(const sample *at, sample *first, sample *second) {
#ifdef __thumb2__
    /* Written out, because gcc pairs plain loads only when the registers happen to suit it. "Uv"
     * is an address that a VLDR takes, and so one that Thumb's LDRD does. */
    __asm__ volatile("ldrd %0, %1, %2" : "=r"(*first), "=r"(*second) : "Uv"(at[0]), "m"(at[1]));
#else
    /* In ARM mode LDRD takes only an even register and the next, which no constraint asks for. */
    *first = at[0];
    *second = at[1];
#endif
}

/* One pair of channels at a time. That leaves the registers to load two snapshots of each with one
 * LDRD, so a snapshot takes three instructions; more pairs, or inlining, make gcc spill. */
__attribute__((noinline)) static void correlate(const void *first, const void *second,
                                                size_t snapshots, double sums[2]) {
    const sample *a = first;
    const sample *b = second;
    int64_t re = 0, im = 0;
    for (; snapshots >= UNROLLED; snapshots -= UNROLLED, a += UNROLLED, b += UNROLLED) {
#pragma GCC unroll 10
        for (int t = 0; t < UNROLLED; t += 2) {
            sample a0, a1, b0, b1;
            load_two(a + t, &a0, &a1);
            load_two(b + t, &b0, &b1);
            re = __smlald(b1, a1, __smlald(b0, a0, re));
            im = __smlsldx(b1, a1, __smlsldx(b0, a0, im));
        }
    }
    for (size_t t = 0; t < snapshots; t++) {
        re = __smlald(b[t], a[t], re);
        im = __smlsldx(b[t], a[t], im);
    }
    sums[0] = to_double(re);
    sums[1] = to_double(im);
}

static void add_int16(const h2ad_run *run, h2ad_split sums) {
    /* LDRD faults off a word's boundary, and every channel lies as the first does. */
    if ((uintptr_t)run->start % sizeof(sample) != 0) {
        h2ad_kernels_generic.int16(run, sums);
    } else {
        h2ad_add_pairs(correlate, run, sums);
    }
}

/* With m the largest magnitude short of full scale, a part is clipped if part + m, unsigned, passes
 * 2 m. Both halves of a sample are tested at once. */
size_t h2ad_count_clipped_arm_dsp(const int16_t *parts, size_t snapshots, double full_scale) {
    if (!(full_scale > 0.0 && full_scale <= 32768.0)) {
        return full_scale <= 0.0 ? snapshots : 0;
    }
    const uint32_t whole = (uint32_t)full_scale;
    const uint32_t most = (whole == full_scale ? whole - 1 : whole) * 0x10001U;
    size_t count = 0;
#pragma GCC unroll 8
    for (size_t t = 0; t < snapshots; t++) {
        uint32_t both;
        memcpy(&both, parts + 2 * t, sizeof both);
        count += __uqsub16(__uadd16(both, most), 2 * most) != 0;
    }
    return count;
}

const h2ad_kernels h2ad_kernels_arm_dsp = {add_int16, NULL, h2ad_add_complex64,
                                           h2ad_add_complex128};
#endif
