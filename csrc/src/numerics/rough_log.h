#ifndef H2AD_ROUGH_LOG_H
#define H2AD_ROUGH_LOG_H

#include "numerics/scalar.h"

/* A logarithm that vectorises, for x >= 1e-300. It is good to 1e-7 of itself, which ranks peaks. */
static inline double h2ad_rough_log(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t exponent = (bits + 0x00095F6200000000U) >> 52U; /* rounds at sqrt(2) */
    const uint64_t mantissa_bits = bits - ((exponent - 1023U) << 52U);
    const uint64_t exponent_bits = exponent | 0x4330000000000000U; /* 2^52 + exponent */
    double mantissa;
    double shifted;
    memcpy(&mantissa, &mantissa_bits, sizeof mantissa);
    memcpy(&shifted, &exponent_bits, sizeof shifted);
    const double z = (mantissa - 1.0) / (mantissa + 1.0);
    const double z2 = z * z;
    return (shifted - (0x1p52 + 1023.0)) * 0.69314718055994531 +
           z * (2.0 + z2 * (2.0 / 3.0 + z2 * (2.0 / 5.0 + z2 * (2.0 / 7.0))));
}

#endif
