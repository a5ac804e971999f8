/* A file named *_lanes.c is compiled once for each instruction set. Its loops either work element
 * by element or sum in H2AD_LANES fixed partial sums, so every build gives the same bits.
 *
 *     H2AD_VARIANTS(void, h2ad_step, (int n));          in the header
 *     void H2AD_VARIANT(h2ad_step)(int n) { ... }       in step_lanes.c, also to call a sibling
 *     H2AD_DISPATCH(isa, h2ad_step)(n);                 anywhere else
 *
 * NEON is part of the AArch64 baseline, so there the generic build is the vectorised one. */
#ifndef H2AD_LANES_H
#define H2AD_LANES_H

#include "h2ad/common.h"

enum { H2AD_LANES = 8 };

#if defined(__x86_64__) || defined(__aarch64__)
#define H2AD_VECTORISED 1
#else
#define H2AD_VECTORISED 0
#endif

/* A loop over `count` elements, none of which may read what another writes. gcc vectorises it well
 * only if it is not unrolled first. */
#if defined(__GNUC__) && !defined(__clang__) && H2AD_VECTORISED
#define H2AD_EACH(l, count)                                                                        \
    _Pragma("GCC ivdep") _Pragma("GCC unroll 4") for (int l = 0; l < (count); l++)
#else
#define H2AD_EACH(l, count) for (int l = 0; l < (count); l++)
#endif
#define H2AD_EACH_LANE(l) H2AD_EACH(l, H2AD_LANES)

/* The same for a few sums, which without vectors stay in registers only if it is unrolled. */
#if H2AD_VECTORISED
#define H2AD_UNROLLED H2AD_EACH
#else
#define H2AD_UNROLLED(l, count) _Pragma("GCC unroll 8") for (int l = 0; l < (count); l++)
#endif

/* How many elements to take at once, where that changes no result. */
#define H2AD_AT_ONCE(vectorised, scalar) (H2AD_VECTORISED ? (vectorised) : (scalar))

static inline size_t h2ad_padded(size_t count) {
    return (count + H2AD_LANES - 1) / H2AD_LANES * H2AD_LANES;
}

/* Each lane's number. An int in a loop over doubles would halve the width of its vectors. */
static inline double h2ad_lane_number(int lane) {
    static const double NUMBERS[H2AD_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    return NUMBERS[lane];
}

static inline double h2ad_lane_sum(const double lanes[H2AD_LANES]) {
    return ((lanes[0] + lanes[4]) + (lanes[2] + lanes[6])) +
           ((lanes[1] + lanes[5]) + (lanes[3] + lanes[7]));
}

#if defined(H2AD_BUILD_AVX512)
#define H2AD_VARIANT(name) name##_avx512
#elif defined(H2AD_BUILD_AVX2)
#define H2AD_VARIANT(name) name##_avx2
#else
#define H2AD_VARIANT(name) name##_generic
#endif

#ifdef H2AD_HAVE_X86
#define H2AD_VARIANTS(type, name, parameters)                                                      \
    type name##_generic parameters, name##_avx2 parameters, name##_avx512 parameters
#define H2AD_DISPATCH(isa, name)                                                                   \
    ((isa) == H2AD_ISA_AVX2     ? name##_avx2                                                      \
     : (isa) == H2AD_ISA_AVX512 ? name##_avx512                                                    \
                                : name##_generic)
#else
#define H2AD_VARIANTS(type, name, parameters) type name##_generic parameters
#define H2AD_DISPATCH(isa, name) ((void)(isa), name##_generic)
#endif

#endif
