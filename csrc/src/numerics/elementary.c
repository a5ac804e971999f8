/* Each function reduces its argument until a Taylor series reaches full precision. */
#include "h2ad/elementary.h"

#include "numerics/taylor.h"

/* ln 2 in two parts, of which the first has an exact product with any exponent. */
static const double LN2_HIGH = 0x1.62e42ffp-1;
static const double LN2_LOW = -0x1.718432a1b0e26p-35;

void h2ad_cis(double turns, double *cosine, double *sine) {
    h2ad_inline_cis(turns, cosine, sine);
}

double h2ad_atan2(double y, double x) {
    static const double SERIES[] = {1.0 / 17.0, -1.0 / 15.0, 1.0 / 13.0, -1.0 / 11.0,
                                    1.0 / 9.0,  -1.0 / 7.0,  1.0 / 5.0,  -1.0 / 3.0};
    /* atan(k / 4) */
    static const double KNOTS[] = {0.0, 0.24497866312686414, 0.4636476090008061, 0.6435011087932844,
                                   0.7853981633974483};
    const double larger = h2ad_max(fabs(x), fabs(y));
    const double ratio = h2ad_min(fabs(x), fabs(y)) / larger;
    if (!(ratio <= 1.0)) {
        return 0.0;
    }
    const int k = (int)(4.0 * ratio + 0.5);
    const double knot = 0.25 * k;
    const double t = (ratio - knot) / (1.0 + ratio * knot);
    const double square = t * t;
    double angle = KNOTS[k] + (t + t * square * h2ad_horner(SERIES, H2AD_COUNT(SERIES), square));
    angle = fabs(y) > fabs(x) ? 0.5 * H2AD_PI - angle : angle;
    angle = x < 0.0 ? H2AD_PI - angle : angle;
    return y < 0.0 ? -angle : angle;
}

double h2ad_asin(double x) {
    const double sine = h2ad_clamp(x, -1.0, 1.0);
    return h2ad_atan2(sine, sqrt((1.0 - sine) * (1.0 + sine)));
}

/* A normal x > 0 is this times 2^exponent, from just above 1 / sqrt(2) to sqrt(2). */
static double near_one(double x, int *exponent) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t biased = (bits + 0x00095F619980C432U) >> 52U;
    *exponent = (int)biased - 1023;
    bits -= (biased - 1023U) << 52U;
    memcpy(&x, &bits, sizeof x);
    return x;
}

double h2ad_log(double x) {
    /* Its odd terms and its even ones, which need not wait for each other. */
    static const double ODD[] = {1.0 / 21.0, 1.0 / 17.0, 1.0 / 13.0, 1.0 / 9.0, 1.0 / 5.0};
    static const double EVEN[] = {1.0 / 19.0, 1.0 / 15.0, 1.0 / 11.0, 1.0 / 7.0, 1.0 / 3.0};
    int exponent;
    const double mantissa = near_one(h2ad_clamp(x, DBL_MIN, DBL_MAX), &exponent);
    /* log m = 2 atanh((m - 1) / (m + 1)) */
    const double s = (mantissa - 1.0) / (mantissa + 1.0);
    const double square = s * s;
    const double fourth = square * square;
    const double half = s + s * square *
                                (h2ad_horner(EVEN, H2AD_COUNT(EVEN), fourth) +
                                 square * h2ad_horner(ODD, H2AD_COUNT(ODD), fourth));
    return exponent * LN2_HIGH + (2.0 * half + exponent * LN2_LOW);
}

double h2ad_exp(double x) {
    static const double SERIES[] = {1.0 / 6227020800.0,
                                    1.0 / 479001600.0,
                                    1.0 / 39916800.0,
                                    1.0 / 3628800.0,
                                    1.0 / 362880.0,
                                    1.0 / 40320.0,
                                    1.0 / 5040.0,
                                    1.0 / 720.0,
                                    1.0 / 120.0,
                                    1.0 / 24.0,
                                    1.0 / 6.0,
                                    1.0 / 2.0,
                                    1.0,
                                    1.0};
    const double bounded = h2ad_clamp(x, -708.0, 708.0);
    const double exponent = h2ad_round(bounded * 1.4426950408889634);
    const double rest = (bounded - exponent * LN2_HIGH) - exponent * LN2_LOW;
    return h2ad_horner(SERIES, H2AD_COUNT(SERIES), rest) * h2ad_power_of_two((int)exponent);
}
