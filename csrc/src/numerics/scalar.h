/* Small scalar helpers. */
#ifndef H2AD_SCALAR_H
#define H2AD_SCALAR_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline double h2ad_min(double a, double b) {
    return a < b ? a : b;
}
static inline double h2ad_max(double a, double b) {
    return a > b ? a : b;
}
static inline int h2ad_min_int(int a, int b) {
    return a < b ? a : b;
}
static inline int h2ad_max_int(int a, int b) {
    return a > b ? a : b;
}

static inline double h2ad_clamp(double x, double least, double most) {
    return h2ad_min(h2ad_max(x, least), most);
}

static inline bool h2ad_finite(double x) {
    return fabs(x) <= DBL_MAX;
}

/* To the nearest whole number, for |x| < 2^51: the sum has no bits left for a fraction. */
static inline double h2ad_round(double x) {
    return (x + 0x1.8p52) - 0x1.8p52;
}

/* The same azimuth in the 360 degrees from `first` on. */
static inline double h2ad_azimuth_from(double first, double azimuth) {
    const double turned = azimuth - 360.0 * h2ad_round((azimuth - first) / 360.0);
    const double ahead = turned < first ? turned + 360.0 : turned;
    return ahead < first + 360.0 ? ahead : first;
}

/* floor(log2(|x|)); -1023 for zero and subnormal numbers. */
static inline int h2ad_exponent(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return (int)((bits >> 52) & 0x7FF) - 1023;
}

/* For exponents from -1022 to 1023. */
static inline double h2ad_power_of_two(int exponent) {
    const uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* The power of two that takes a normal `x` below 2^1023 into [1, 2), and any other close to it. */
static inline double h2ad_normaliser(double x) {
    return h2ad_power_of_two(h2ad_max_int(-h2ad_exponent(x), -1022));
}

#endif
