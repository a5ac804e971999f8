/* The tile kernels for any width of vector. The including file first defines, for vectors of
 * `floats`, `doubles` and `ints` (int16 samples, or their int32 sums):
 *
 *     load_*(samples, count)  the first `count` samples, at most a vector's worth, then zeros
 *     load_widened            the same, from complex64 into doubles
 *     swap_*(x)               Q, I for each I, Q
 *     multiply_add_*(a, b, s) s + a b; for ints, each lane gains two products
 *     total_*(s, totals)      for four vectors, the sum of each one's lanes. In the second and the
 *                             fourth vector of floats or doubles, the odd lanes are subtracted.
 *     high_bytes, low_bytes   of each I and Q
 *     rotate_ints             Q, -I for each I, Q
 */
#ifndef H2AD_SIMD_TILES_H
#define H2AD_SIMD_TILES_H

#include "kernels/kernels.h"

static inline void step_floats(const void *const channels[4], size_t t, size_t count, floats s[8]) {
    const floats b0 = load_floats((const float *)channels[2] + 2 * t, count);
    const floats b1 = load_floats((const float *)channels[3] + 2 * t, count);
#pragma GCC unroll 2
    for (size_t row = 0; row < 2; row++, s += 4) {
        const floats a = load_floats((const float *)channels[row] + 2 * t, count);
        const floats swapped = swap_floats(a);
        s[0] = multiply_add_floats(a, b0, s[0]);
        s[1] = multiply_add_floats(swapped, b0, s[1]);
        s[2] = multiply_add_floats(a, b1, s[2]);
        s[3] = multiply_add_floats(swapped, b1, s[3]);
    }
}

static void tile_complex64_single(const void *const channels[4], size_t snapshots, double sums[8]) {
    const size_t width = sizeof(floats) / (2 * sizeof(float));
    const floats zero = {0};
    floats s[8] = {zero, zero, zero, zero, zero, zero, zero, zero};
    size_t t = 0;
    for (; t + width <= snapshots; t += width) {
        step_floats(channels, t, width, s);
    }
    if (t < snapshots) {
        step_floats(channels, t, snapshots - t, s);
    }
    total_floats(s, sums);
    total_floats(s + 4, sums + 4);
}

static inline doubles load_either(const void *channel, size_t t, size_t count, bool single) {
    return single ? load_widened((const float *)channel + 2 * t, count)
                  : load_doubles((const double *)channel + 2 * t, count);
}

static inline void step_doubles(const void *const channels[4], size_t t, size_t count, bool single,
                                doubles s[8]) {
    const doubles b0 = load_either(channels[2], t, count, single);
    const doubles b1 = load_either(channels[3], t, count, single);
#pragma GCC unroll 2
    for (size_t row = 0; row < 2; row++, s += 4) {
        const doubles a = load_either(channels[row], t, count, single);
        const doubles swapped = swap_doubles(a);
        s[0] = multiply_add_doubles(a, b0, s[0]);
        s[1] = multiply_add_doubles(swapped, b0, s[1]);
        s[2] = multiply_add_doubles(a, b1, s[2]);
        s[3] = multiply_add_doubles(swapped, b1, s[3]);
    }
}

__attribute__((always_inline)) static inline void
tile_doubles(const void *const channels[4], size_t snapshots, bool single, double sums[8]) {
    const size_t width = sizeof(doubles) / (2 * sizeof(double));
    const doubles zero = {0};
    doubles s[8] = {zero, zero, zero, zero, zero, zero, zero, zero};
    size_t t = 0;
    for (; t + width <= snapshots; t += width) {
        step_doubles(channels, t, width, single, s);
    }
    if (t < snapshots) {
        step_doubles(channels, t, snapshots - t, single, s);
    }
    total_doubles(s, sums);
    total_doubles(s + 4, sums + 4);
}

static void tile_complex64(const void *const channels[4], size_t snapshots, double sums[8]) {
    tile_doubles(channels, snapshots, true, sums);
}

static void tile_complex128(const void *const channels[4], size_t snapshots, double sums[8]) {
    tile_doubles(channels, snapshots, false, sums);
}

/* Two products of -32768 overflow 32 bits, so `a` is split into its high and low bytes. Each step
 * then adds less than 2^24 to a lane, and the narrowest vectors take 128 steps a tile. */
static inline void step_ints(const void *const channels[4], size_t row, size_t t, size_t count,
                             ints s[8]) {
    const ints a = load_ints((const int16_t *)channels[row] + 2 * t, count);
    const ints b0 = load_ints((const int16_t *)channels[2] + 2 * t, count);
    const ints b1 = load_ints((const int16_t *)channels[3] + 2 * t, count);
#pragma GCC unroll 2
    for (size_t half = 0; half < 2; half++, s += 4) {
        const ints bytes = half == 0 ? high_bytes(a) : low_bytes(a);
        const ints rotated = rotate_ints(bytes);
        s[0] = multiply_add_ints(bytes, b0, s[0]);
        s[1] = multiply_add_ints(rotated, b0, s[1]);
        s[2] = multiply_add_ints(bytes, b1, s[2]);
        s[3] = multiply_add_ints(rotated, b1, s[3]);
    }
}

static void tile_int16(const void *const channels[4], size_t snapshots, double sums[8]) {
    const size_t width = sizeof(ints) / (2 * sizeof(int16_t));
    const ints zero = {0};
    for (size_t row = 0; row < 2; row++) {
        ints s[8] = {zero, zero, zero, zero, zero, zero, zero, zero};
        size_t t = 0;
        for (; t + width <= snapshots; t += width) {
            step_ints(channels, row, t, width, s);
        }
        if (t < snapshots) {
            step_ints(channels, row, t, snapshots - t, s);
        }
        double high[4];
        double low[4];
        total_ints(s, high);
        total_ints(s + 4, low);
        for (size_t i = 0; i < 4; i++) {
            sums[4 * row + i] = 256.0 * high[i] + low[i];
        }
    }
}

#define H2AD_SIMD_KERNELS {tile_int16, tile_complex64_single, tile_complex64, tile_complex128}

#endif
