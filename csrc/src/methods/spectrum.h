/* The spectra of MUSIC, Capon and Bartlett. Each is a sum over the apertures of a^H H a / a^H a,
 * for a matrix H of its own: the projection off the signal subspace, the inverse covariance, or the
 * covariance itself. */
#ifndef H2AD_SPECTRUM_H
#define H2AD_SPECTRUM_H

#include "core/method.h"
#include "manifold/manifold.h"

typedef enum h2ad_spectrum_kind { H2AD_MUSIC, H2AD_CAPON, H2AD_BARTLETT } h2ad_spectrum_kind;

typedef struct h2ad_classical {
    h2ad_spectrum_kind kind;
    const h2ad_manifold *manifold; /* of the smoothing window, if there is one */
    h2ad_form form[H2AD_MAX_GROUPS];
    double
        neutral[H2AD_MAX_GROUPS]; /* the mean eigenvalue of H: the value where a group is blind */
    h2ad_split memo[H2AD_MAX_GROUPS]; /* of each form, kept between sweeps */
    h2ad_sweep sweep;
    h2ad_split values;
    h2ad_place *places; /* one for each point of the grid */
    double *sums;
} h2ad_classical;

/* Fill in a spectrum whose kind and manifold are set. MUSIC takes that many `sources`. With a
 * `scratch` that only counts there is no covariance. */
h2ad_error h2ad_spectrum_prepare(const h2ad_plan *plan, const h2ad_looks *looks, int sources,
                                 h2ad_arena *scratch, h2ad_classical *spectrum);

/* The directions of the `count` highest peaks. If there are fewer, the highest is repeated. */
void h2ad_spectrum_peaks(const h2ad_classical *spectrum, int count, h2ad_direction *peaks);

void h2ad_spectrum_levels(const h2ad_classical *spectrum, const h2ad_direction *directions,
                          size_t count, double *level_db);

#endif
