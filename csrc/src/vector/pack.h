/* A pack holds one number from each of several independent fits, which then descend side by side.
 * Every operation is element by element, so no result depends on the width. Without the compiler's
 * vector types a pack is one double. */
#ifndef H2AD_PACK_H
#define H2AD_PACK_H

#include <math.h>
#include <stdint.h>

#if defined(H2AD_BUILD_AVX512)
#define PACK_WIDTH 8
#elif defined(H2AD_BUILD_AVX2)
#define PACK_WIDTH 4
#elif defined(__GNUC__) && (defined(__SSE2__) || defined(__aarch64__))
#define PACK_WIDTH 2
#else
#define PACK_WIDTH 1
#endif

#if PACK_WIDTH > 1
typedef double pack __attribute__((vector_size(8 * PACK_WIDTH)));
typedef int64_t pack_mask __attribute__((vector_size(8 * PACK_WIDTH)));
#define LANE(value, lane) (value)[lane]

static inline pack pack_choose(pack_mask mask, pack yes, pack no) {
    return (pack)(((pack_mask)yes & mask) | ((pack_mask)no & ~mask));
}
#else
typedef double pack;
typedef int pack_mask;
#define LANE(value, lane) (&(value))[lane]

static inline pack pack_choose(pack_mask mask, pack yes, pack no) {
    return mask ? yes : no;
}
#endif

static inline pack pack_of(double value) {
    return value - (pack){0.0};
}

static inline pack_mask pack_below(pack value, pack limit) {
    return (pack_mask)(value < limit);
}

/* NaN gives `least`. */
static inline pack pack_at_least(pack value, pack least) {
    return pack_choose(pack_below(least, value), value, least);
}

static inline pack pack_clamp(pack value, double least, double most) {
    return -pack_at_least(-pack_at_least(value, pack_of(least)), pack_of(-most));
}

static inline pack pack_map(double (*function)(double), pack value) {
    for (int lane = 0; lane < PACK_WIDTH; lane++) {
        LANE(value, lane) = function(LANE(value, lane));
    }
    return value;
}

static inline pack pack_sqrt(pack value) {
    for (int lane = 0; lane < PACK_WIDTH; lane++) {
        LANE(value, lane) = sqrt(LANE(value, lane));
    }
    return value;
}

typedef struct pack_complex {
    pack re, im;
} pack_complex;

static inline pack_complex pack_complex_of(double re, double im) {
    return (pack_complex){pack_of(re), pack_of(im)};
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
