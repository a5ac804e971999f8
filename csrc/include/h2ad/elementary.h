/* Elementary functions from IEEE add, multiply, divide and square root alone, so that every target
 * gives the same bits. C libraries each round theirs differently. All are good to a few ulp. */
#ifndef H2AD_ELEMENTARY_H
#define H2AD_ELEMENTARY_H

#ifdef __cplusplus
extern "C" {
#endif

#define H2AD_PI 3.14159265358979323846
#define H2AD_TWO_PI (2.0 * H2AD_PI)
#define H2AD_DEGREES_PER_RADIAN (180.0 / H2AD_PI)
#define H2AD_DB_PER_NEPER 4.34294481903251827651 /* of power: 10 / ln 10 */

/* Cosine and sine of 2 pi `turns`, for |turns| < 2^49. Turns make the range reduction exact. */
void h2ad_cis(double turns, double *cosine, double *sine);
/* Radians; h2ad_atan2(0, 0) is 0, and h2ad_asin() clamps its argument to [-1, 1]. */
double h2ad_atan2(double y, double x);
double h2ad_asin(double x);
/* An argument below the least normal double, zero included, is taken as that number. */
double h2ad_log(double x);
/* The argument is clamped to [-708, 708], so the result is positive and finite. */
double h2ad_exp(double x);

#ifdef __cplusplus
}
#endif
#endif
