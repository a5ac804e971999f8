/* The model R = A P A^H + Q of waves as they come in the field. A partly polarized source has two
 * columns of A, the sources may be correlated, and the diagonal Q may have several levels. */
#ifndef H2AD_PATHS_H
#define H2AD_PATHS_H

#include "vector/precision.h"

typedef struct h2ad_paths {
    int sources;
    h2ad_vector_fit fit;                   /* the waves, on the standard axes, and the deviance */
    bool partial[H2AD_VECTOR_MAX_SOURCES]; /* it has the orthogonal polarization too */
    bool correlated;
    h2ad_fields power;         /* P, over the columns in order */
    double noise[H2AD_FIELDS]; /* Q */
} h2ad_paths;

/* From a fit of independent, wholly polarized sources. */
h2ad_paths h2ad_paths_of(int sources, const h2ad_vector_fit *fit);

int h2ad_paths_columns(const h2ad_paths *paths);
/* How many real numbers of the covariance the fit leaves free. */
int h2ad_paths_freedom(const h2ad_observation *observation, const h2ad_paths *paths);

/* Set P by least squares, in white noise. */
void h2ad_measure_powers(const h2ad_observation *observation, h2ad_paths *paths);

/* Take the paths from their waves down to a local optimum of the likelihood. */
void h2ad_fit_paths(const h2ad_observation *observation, h2ad_paths *paths);

/* Whether each source has power, and each that is partly polarized has it in both polarizations. */
bool h2ad_paths_are_heard(const h2ad_observation *observation, const h2ad_paths *paths);

/* Each source's direction, polarization and SNR. */
void h2ad_describe_paths(const h2ad_observation *observation, const h2ad_paths *paths,
                         h2ad_result *result);

/* Set each source's `std`. Its variance is this many times the Fisher information's. */
h2ad_precision h2ad_paths_precision(const h2ad_observation *observation, const h2ad_paths *paths,
                                    double times, h2ad_source *sources);

#endif
