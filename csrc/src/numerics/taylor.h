/* Taylor series, and the one elementary function that inner loops need. */
#ifndef H2AD_TAYLOR_H
#define H2AD_TAYLOR_H

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

#define H2AD_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

/* Highest power first. */
static inline double h2ad_horner(const double *coefficients, int count, double x) {
    double sum = coefficients[0];
    for (int i = 1; i < count; i++) {
        sum = sum * x + coefficients[i];
    }
    return sum;
}

/* h2ad_cis(), with no branch and no table, so that a loop over it vectorises. */
static inline void h2ad_inline_cis(double turns, double *cosine, double *sine) {
    static const double SINE[] = {
        -1.0 / 1307674368000.0, 1.0 / 6227020800.0, -1.0 / 39916800.0, 1.0 / 362880.0,
        -1.0 / 5040.0,          1.0 / 120.0,        -1.0 / 6.0};
    static const double COSINE[] = {
        1.0 / 20922789888000.0, -1.0 / 87178291200.0, 1.0 / 479001600.0, -1.0 / 3628800.0,
        1.0 / 40320.0,          -1.0 / 720.0,         1.0 / 24.0,        -1.0 / 2.0};
    const double fraction = turns - h2ad_round(turns);
    const double quarters = h2ad_round(4.0 * fraction);
    const double x = (fraction - 0.25 * quarters) * H2AD_TWO_PI;
    const double square = x * x;
    const double s = x + x * square * h2ad_horner(SINE, H2AD_COUNT(SINE), square);
    const double c = 1.0 + square * h2ad_horner(COSINE, H2AD_COUNT(COSINE), square);
    const bool odd = fabs(quarters) == 1.0;
    const double sign = odd ? quarters : 1.0 - fabs(quarters);
    *cosine = sign * (odd ? -s : c);
    *sine = sign * (odd ? c : s);
}

#endif
