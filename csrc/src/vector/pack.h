/* A pack holds one number from each of several independent fits, which then descend side by side.
 * Every operation is element by element, so no result depends on the width. Without the compiler's
 * vector types a pack is one number. A file that defines PACK_SINGLE has them in single precision.
 */
#ifndef H2AD_PACK_H
#define H2AD_PACK_H

#include "numerics/rough_log.h"

#ifdef PACK_SINGLE
typedef float real;
typedef int32_t real_bits;
#define REAL_SQRT sqrtf
#define REAL_MIN FLT_MIN
#define REAL_MAX FLT_MAX
#else
typedef double real;
typedef int64_t real_bits;
#define REAL_SQRT sqrt
#define REAL_MIN 1e-300
#define REAL_MAX 1e300
#endif

#if defined(H2AD_BUILD_AVX512)
#define PACK_BYTES 64
#elif defined(H2AD_BUILD_AVX2)
#define PACK_BYTES 32
#elif defined(__GNUC__) && (defined(__SSE2__) || defined(__aarch64__))
#define PACK_BYTES 16
#endif

#ifdef PACK_BYTES
typedef real pack __attribute__((vector_size(PACK_BYTES)));
typedef real_bits pack_mask __attribute__((vector_size(PACK_BYTES)));
#define LANE(value, lane) (value)[lane]

static inline pack pack_choose(pack_mask mask, pack yes, pack no) {
    return (pack)(((pack_mask)yes & mask) | ((pack_mask)no & ~mask));
}
#else
typedef real pack;
typedef real_bits pack_mask;
#define LANE(value, lane) (&(value))[lane]

static inline pack pack_choose(pack_mask mask, pack yes, pack no) {
    return mask ? yes : no;
}
#endif

enum { PACK_WIDTH = sizeof(pack) / sizeof(real) };

/* For a function whose sizes are constants at each call, so that its loops unroll. */
#ifdef __GNUC__
#define PACK_INLINE static inline __attribute__((always_inline))
#define PACK_UNROLLED _Pragma("GCC unroll 6")
#define PACK_ROLLED _Pragma("GCC unroll 1")
#else
#define PACK_INLINE static inline
#define PACK_UNROLLED
#define PACK_ROLLED
#endif

static inline pack pack_of(double value) {
    return (real)value - (pack){0};
}

static inline pack_mask pack_below(pack value, pack limit) {
    return (pack_mask)(value < limit);
}

/* NaN gives `least`. */
static inline pack pack_at_least(pack value, pack least) {
    return pack_choose(pack_below(least, value), value, least);
}

/* NaN gives `most`. */
static inline pack pack_at_most(pack value, pack most) {
    return pack_choose(pack_below(value, most), value, most);
}

static inline pack pack_clamp(pack value, double least, double most) {
    return pack_at_least(pack_at_most(value, pack_of(most)), pack_of(least));
}

/* Good to 1e-7 of itself. NaN counts as the largest number. */
static inline pack pack_log(pack value) {
    value = pack_clamp(value, REAL_MIN, REAL_MAX);
    for (int lane = 0; lane < PACK_WIDTH; lane++) {
        LANE(value, lane) = (real)h2ad_rough_log(LANE(value, lane));
    }
    return value;
}

/* The 64th power of a Pade approximant: good to 1e-10 of itself from -12 to 12. */
static inline pack pack_exp(pack value) {
    const pack x = value * (real)(1.0 / 64.0), square = x * x;
    const pack even = 1680 + square * (180 + square), odd = x * (840 + 20 * square);
    pack power = (even + odd) / (even - odd);
    for (int i = 0; i < 6; i++) {
        power *= power;
    }
    return power;
}

static inline pack pack_sqrt(pack value) {
    for (int lane = 0; lane < PACK_WIDTH; lane++) {
        LANE(value, lane) = REAL_SQRT(LANE(value, lane));
    }
    return value;
}

typedef struct pack_complex {
    pack re, im;
} pack_complex;

static inline pack_complex pack_complex_of(double re, double im) {
    return (pack_complex){pack_of(re), pack_of(im)};
}

static inline pack_complex pack_zero(void) {
    return pack_complex_of(0.0, 0.0);
}

static inline pack_complex pack_conjugate(pack_complex value) {
    return (pack_complex){value.re, -value.im};
}

static inline pack pack_squared(pack_complex value) {
    return value.re * value.re + value.im * value.im;
}

static inline pack_complex pack_times(pack_complex first, pack_complex second) {
    return (pack_complex){first.re * second.re - first.im * second.im,
                          first.re * second.im + first.im * second.re};
}

/* sum + first * second */
static inline pack_complex pack_add_product(pack_complex sum, pack_complex first,
                                            pack_complex second) {
    return (pack_complex){sum.re + (first.re * second.re - first.im * second.im),
                          sum.im + (first.re * second.im + first.im * second.re)};
}

/* conj(first) * second */
static inline pack_complex pack_inner(pack_complex first, pack_complex second) {
    return (pack_complex){first.re * second.re + first.im * second.im,
                          first.re * second.im - first.im * second.re};
}

static inline pack_complex pack_add_inner(pack_complex sum, pack_complex first,
                                          pack_complex second) {
    const pack_complex term = pack_inner(first, second);
    return (pack_complex){sum.re + term.re, sum.im + term.im};
}

static inline pack_complex pack_scale(pack_complex value, pack factor) {
    return (pack_complex){value.re * factor, value.im * factor};
}

#endif
