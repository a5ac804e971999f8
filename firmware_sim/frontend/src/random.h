/* Counter-based random numbers: Threefry-4x32 with 13 rounds (Salmon, Moraes, Dror and Shaw, 2011).
 * It needs only 32-bit adds, shifts and exclusive ors, so plain C vectorises on every target. */
#ifndef H2AD_FRONTEND_RANDOM_H
#define H2AD_FRONTEND_RANDOM_H

#include <math.h>
#include <stdint.h>

/* What a number is drawn for: a counter's last word. */
typedef enum h2ad_stream {
    H2AD_STREAM_NOISE,
    H2AD_STREAM_SIGNAL,
    H2AD_STREAM_TONE_PHASE,
    H2AD_STREAM_NOISE_DIAGONAL,
    H2AD_STREAM_SIGNAL_DIAGONAL,
    H2AD_STREAM_SCENE,
    H2AD_STREAM_POLARIZATION,
    H2AD_STREAM_ANTENNA,
    H2AD_STREAM_SHIFTER,
    H2AD_STREAM_GROUP,
    H2AD_STREAM_CHANNEL,
    H2AD_STREAM_ADC,
    H2AD_STREAM_COUPLING,
    H2AD_STREAM_PATTERN,
    H2AD_STREAM_NOISE_LEVEL
} h2ad_stream;

typedef struct h2ad_words {
    uint32_t a, b, c, d;
} h2ad_words;

static inline h2ad_words h2ad_key(uint64_t seed, uint64_t block) {
    return (h2ad_words){(uint32_t)seed, (uint32_t)(seed >> 32), (uint32_t)block,
                        (uint32_t)(block >> 32)};
}

static inline h2ad_words h2ad_counter(h2ad_stream stream, int row, uint64_t index) {
    return (h2ad_words){(uint32_t)index, (uint32_t)(index >> 32), (uint32_t)row, stream};
}

/* Exchanging b and d after each round pairs the words as the cipher's permutation does. */
static inline h2ad_words h2ad_threefry_round(h2ad_words x, int left, int right) {
    const uint32_t a = x.a + x.b, c = x.c + x.d;
    return (h2ad_words){a, (x.d << right | x.d >> (32 - right)) ^ c, c,
                        (x.b << left | x.b >> (32 - left)) ^ a};
}

static inline h2ad_words h2ad_inject(h2ad_words x, uint32_t a, uint32_t b, uint32_t c, uint32_t d) {
    return (h2ad_words){x.a + a, x.b + b, x.c + c, x.d + d};
}

/* Unless it is inlined, no loop over it vectorises, and clang finds it too long to. */
__attribute__((always_inline)) static inline h2ad_words h2ad_threefry(h2ad_words key,
                                                                      h2ad_words counter) {
    const uint32_t parity = 0x1BD11BDAU ^ key.a ^ key.b ^ key.c ^ key.d;
    h2ad_words x = h2ad_inject(counter, key.a, key.b, key.c, key.d);
    x = h2ad_threefry_round(
        h2ad_threefry_round(h2ad_threefry_round(h2ad_threefry_round(x, 10, 26), 11, 21), 13, 27),
        23, 5);
    x = h2ad_inject(x, key.b, key.c, key.d, parity + 1);
    x = h2ad_threefry_round(
        h2ad_threefry_round(h2ad_threefry_round(h2ad_threefry_round(x, 6, 20), 17, 11), 25, 10), 18,
        20);
    x = h2ad_inject(x, key.c, key.d, parity, key.a + 2);
    x = h2ad_threefry_round(
        h2ad_threefry_round(h2ad_threefry_round(h2ad_threefry_round(x, 10, 26), 11, 21), 13, 27),
        23, 5);
    x = h2ad_inject(x, key.d, parity, key.a, key.b + 3);
    x = h2ad_threefry_round(x, 6, 20);
    return (h2ad_words){x.a, x.d, x.c, x.b};
}

/* The words of one counter, for all but the loops over samples. */
h2ad_words h2ad_words_at(uint64_t seed, uint64_t block, h2ad_stream stream, int row,
                         uint64_t index);

/* In (0, 1), and in (-1, 1). */
static inline double h2ad_uniform(uint32_t word) {
    return (word + 0.5) * 0x1p-32;
}

static inline double h2ad_symmetric(uint32_t word) {
    return 2.0 * h2ad_uniform(word) - 1.0;
}

typedef union h2ad_float_bits {
    uint32_t bits;
    float value;
} h2ad_float_bits;

/* -ln u, for u uniform on 2^30 points of (0, 1]: exponential, up to 21.5. With u = m 2^e and m
 * within a factor of sqrt(2) of 1, ln m = 2 atanh((m - 1) / (m + 1)). */
static inline float h2ad_exponential(uint32_t word) {
    const uint32_t root_half = 0x3F3504F3U;
    const h2ad_float_bits u = {.value = (float)(int32_t)(word >> 1 | 1U)};
    const uint32_t shifted = u.bits - root_half;
    const h2ad_float_bits m = {.bits = (shifted & 0x007FFFFFU) + root_half};
    const float s = (m.value - 1.0F) / (m.value + 1.0F), z = s * s;
    const float log_m = s * (2.0F + z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7))));
    return (float)(31 - (int32_t)(shifted >> 23)) * 0.693147181F - log_m;
}

/* A circular Gaussian of power 1 from an exponential, by Box and Muller. The angle is drawn within
 * 45 degrees of the real axis, where short series suffice, and two spare bits pick the quadrant. */
static inline void h2ad_gaussian(float exponential, uint32_t angle_word, float *re, float *im) {
    h2ad_float_bits radius = {.value = sqrtf(exponential)};
    radius.bits ^= angle_word << 31;
    const float x = (float)((int32_t)(angle_word >> 2) - (1 << 29)) * (0.785398163F * 0x1p-29F);
    const float z = x * x;
    const float sine = x + x * z * (-1.0F / 6 + z * (1.0F / 120 + z * (-1.0F / 5040)));
    const float cosine =
        1.0F + z * (-0.5F + z * (1.0F / 24 + z * (-1.0F / 720 + z * (1.0F / 40320))));
    const float along = radius.value * cosine, across = radius.value * sine;
    *re = (angle_word & 2U) ? across : along;
    *im = (angle_word & 2U) ? along : across;
}

/* A Gamma variate of scale 1 and `shape` >= 1: the power of that many such Gaussians. */
double h2ad_gamma(uint64_t seed, uint64_t block, h2ad_stream stream, int row, double shape);

#endif
