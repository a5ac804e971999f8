#include "kernels/kernels.h"

static void tile_int16(const void *const channels[4], size_t snapshots, double sums[8]) {
    for (size_t pair = 0; pair < 4; pair++) {
        const int16_t *a = channels[pair / 2];
        const int16_t *b = channels[2 + pair % 2];
        int64_t re = 0;
        int64_t im = 0;
        for (size_t t = 0; t < 2 * snapshots; t += 2) {
            re += (int64_t)a[t] * b[t] + (int64_t)a[t + 1] * b[t + 1];
            im += (int64_t)a[t + 1] * b[t] - (int64_t)a[t] * b[t + 1];
        }
        sums[2 * pair] = (double)re;
        sums[2 * pair + 1] = (double)im;
    }
}

static inline double part(const void *channel, size_t index, bool single) {
    return single ? ((const float *)channel)[index] : ((const double *)channel)[index];
}

static inline void tile_floating(const void *const channels[4], size_t snapshots, bool single,
                                 double sums[8]) {
    double re[4] = {0};
    double im[4] = {0};
    for (size_t t = 0; t < 2 * snapshots; t += 2) {
        for (size_t pair = 0; pair < 4; pair++) {
            const void *a = channels[pair / 2];
            const void *b = channels[2 + pair % 2];
            re[pair] += part(a, t, single) * part(b, t, single) +
                        part(a, t + 1, single) * part(b, t + 1, single);
            im[pair] += part(a, t + 1, single) * part(b, t, single) -
                        part(a, t, single) * part(b, t + 1, single);
        }
    }
    for (size_t pair = 0; pair < 4; pair++) {
        sums[2 * pair] = re[pair];
        sums[2 * pair + 1] = im[pair];
    }
}

void h2ad_tile_complex64(const void *const channels[4], size_t snapshots, double sums[8]) {
    tile_floating(channels, snapshots, true, sums);
}

void h2ad_tile_complex128(const void *const channels[4], size_t snapshots, double sums[8]) {
    tile_floating(channels, snapshots, false, sums);
}

const h2ad_kernels h2ad_kernels_generic = {tile_int16, NULL, h2ad_tile_complex64,
                                           h2ad_tile_complex128};
