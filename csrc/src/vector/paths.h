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

/* Two for the direction, and two for a polarization that neither the sensor nor P holds. */
int h2ad_moves_of(const h2ad_observation *observation, const h2ad_paths *paths, int source);
int h2ad_first_column(const h2ad_paths *paths, int source);
int h2ad_paths_columns(const h2ad_paths *paths);
/* How many real numbers of the covariance the fit leaves free. */
int h2ad_paths_freedom(const h2ad_observation *observation, const h2ad_paths *paths);

/* Set P by least squares, in white noise. */
void h2ad_measure_powers(const h2ad_observation *observation, h2ad_paths *paths);

/* Take the paths from their waves down to a local optimum of the likelihood. */
void h2ad_fit_paths(const h2ad_observation *observation, h2ad_paths *paths);

enum {
    H2AD_CHANNEL_ERRORS = 2 * H2AD_FIELDS,
    /* With more, nothing would be left to judge the paths by. */
    H2AD_PATH_PARAMETERS = H2AD_FIELD_PAIRS + H2AD_CHANNEL_ERRORS
};

/* One snapshot's Fisher information and minus its gradient. The parameters are each source's moves,
 * the entries of P, the noise's levels, and then any of the channels' gains and phases. */
typedef struct h2ad_equations {
    int count;
    double information[H2AD_PATH_PARAMETERS * H2AD_PATH_PARAMETERS], descent[H2AD_PATH_PARAMETERS];
} h2ad_equations;

/* False where the paths give no covariance. */
bool h2ad_paths_equations(const h2ad_observation *observation, const h2ad_paths *paths,
                          bool with_errors, h2ad_equations *out);

/* Cholesky's factor, with `damping` times the diagonal and `floor` added. */
bool h2ad_factor_equations(const h2ad_equations *equations, double damping, double floor,
                           double *factor);

#endif
