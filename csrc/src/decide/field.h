/* Noise that antennas share by where they stand. Its covariance is the receiver's noise, plus a
 * share for each shape of the manifold's field. Such an array has one look. */
#ifndef H2AD_FIELD_H
#define H2AD_FIELD_H

#include "decide/leftover.h"
#include "decide/noise.h"

typedef struct h2ad_field {
    double share[H2AD_FIELD_SHAPES]; /* of a channel's noise */
    double price;
} h2ad_field;

/* Doubles of the inquiry's `eigen_work` that these need. */
static inline size_t h2ad_field_work(size_t channels) {
    return ((1 + H2AD_FIELD_SHAPES) * channels + 1) * channels;
}

typedef struct h2ad_field_sign {
    h2ad_suspicion suspicion;
    int factors; /* the fewest beside which it shows */
} h2ad_field_sign;

/* Whether a field might explain the look, by its signals in white noise. */
h2ad_field_sign h2ad_suspect_field(const h2ad_inquiry *inquiry);

/* One step of Fisher scoring, for channels of these relative `powers`. Returns the
 * squared Frobenius norm of the change, whitened. */
double h2ad_improve_field(const h2ad_inquiry *inquiry, const h2ad_leftover *r, const double *powers,
                          h2ad_field *field);

/* Returns log det (L L^H). */
double h2ad_field_whitener(const h2ad_inquiry *inquiry, const h2ad_field *field,
                           const double *powers, h2ad_band *band);

#endif
