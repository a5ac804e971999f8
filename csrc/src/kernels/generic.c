#include "kernels/kernels.h"

static void correlate_int16(const void *first, const void *second, size_t snapshots,
                            double sum[2]) {
    const int16_t *a = first;
    const int16_t *b = second;
    int64_t re = 0;
    int64_t im = 0;
    for (size_t t = 0; t < 2 * snapshots; t += 2) {
        re += (int64_t)a[t] * b[t] + (int64_t)a[t + 1] * b[t + 1];
        im += (int64_t)a[t + 1] * b[t] - (int64_t)a[t] * b[t + 1];
    }
    sum[0] = (double)re;
    sum[1] = (double)im;
}

static inline double part(const void *channel, size_t index, bool single) {
    return single ? ((const float *)channel)[index] : ((const double *)channel)[index];
}

static inline void correlate_floating(const void *a, const void *b, size_t snapshots, bool single,
                                      double sum[2]) {
    double re = 0.0;
    double im = 0.0;
    for (size_t t = 0; t < 2 * snapshots; t += 2) {
        re += part(a, t, single) * part(b, t, single) +
              part(a, t + 1, single) * part(b, t + 1, single);
        im += part(a, t + 1, single) * part(b, t, single) -
              part(a, t, single) * part(b, t + 1, single);
    }
    sum[0] = re;
    sum[1] = im;
}

static void correlate_complex64(const void *a, const void *b, size_t snapshots, double sum[2]) {
    correlate_floating(a, b, snapshots, true, sum);
}

static void correlate_complex128(const void *a, const void *b, size_t snapshots, double sum[2]) {
    correlate_floating(a, b, snapshots, false, sum);
}

static void add_int16(const h2ad_run *run, h2ad_split sums) {
    h2ad_add_pairs(correlate_int16, run, sums);
}

void h2ad_add_complex64(const h2ad_run *run, h2ad_split sums) {
    h2ad_add_pairs(correlate_complex64, run, sums);
}

void h2ad_add_complex128(const h2ad_run *run, h2ad_split sums) {
    h2ad_add_pairs(correlate_complex128, run, sums);
}

const h2ad_kernels h2ad_kernels_generic = {add_int16, NULL, h2ad_add_complex64,
                                           h2ad_add_complex128};
