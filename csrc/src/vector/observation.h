/* One covariance as the vector sensor's methods see it, and the tests on its fits. */
#ifndef H2AD_OBSERVATION_H
#define H2AD_OBSERVATION_H

#include "core/method.h"
#include "vector/model.h"

/* Normal deviates that chance passes once in 20,000 blocks. */
#define H2AD_MISFIT_DEVIATES 3.9

typedef struct h2ad_observation {
    h2ad_vector_model model;
    double eigenvalues[H2AD_FIELDS]; /* of the model's covariance, descending */
    int least;                       /* the fewest sources that they do not rule out */
    double trace;
    double snapshots;
    int noise_levels; /* that were fitted: 1, 2 for E and H, or one a channel */
    const h2ad_vector_sensor *sensor;
    const h2ad_options *options;
} h2ad_observation;

/* What any method needs for observing, descending and finding standard errors. */
typedef struct h2ad_vector_work {
    double *eigen;
    void *descent;
    h2ad_cumulants *staged; /* for a search with cumulants */
} h2ad_vector_work;

h2ad_vector_work h2ad_take_vector_work(h2ad_isa isa, h2ad_arena *scratch);

/* The refusal that the methods share. */
const char *h2ad_vector_refusal(const h2ad_array *array, const h2ad_options *options);

/* A snapshot's share of the prior that `power_spread_db` stands for. */
double h2ad_power_stiffness(double power_spread_db, double snapshots);

/* Set the model's channels and gains, for white noise. */
void h2ad_choose_fields(const h2ad_vector_sensor *sensor, h2ad_vector_model *model);

h2ad_error h2ad_observe(const h2ad_plan *plan, const h2ad_covariance *prepared,
                        const h2ad_vector_work *work, h2ad_observation *observation);

/* After a change of the covariance: find its eigenvalues, and in the rows of `vectors` the
 * eigenvectors of the first `count`. */
h2ad_error h2ad_decompose(h2ad_observation *observation, const h2ad_vector_work *work, int count,
                          h2ad_fields *vectors);

void h2ad_set_snapshots(h2ad_observation *observation, double snapshots);

/* The mean of the eigenvalues that this many sources leave, or else the least. */
double h2ad_noise_power(const h2ad_observation *observation, int sources);

/* Which of the noise's levels a field has. */
static inline int h2ad_noise_level_of(int levels, int field) {
    return levels > 2 ? field : field * levels / H2AD_FIELDS;
}

/* Add white noise of this power. */
void h2ad_load_diagonal(h2ad_observation *observation, double loading);

/* Add the noise that hides a good sensor's own errors, up to about 0.2 dB or 1.5 degrees a channel.
 */
void h2ad_allow_for_errors(h2ad_observation *observation);

/* The rest are nats over all snapshots. No fit of `rank` sources has a deviance below this one. */
double h2ad_rank_deviance(const h2ad_observation *observation, int rank);
/* What chance leaves of a true model with this many real degrees of freedom, at these normal
 * deviates. */
double h2ad_chance_deviance(const h2ad_observation *observation, int freedom, double deviates);
/* Those that independent sources leave of the covariance. */
int h2ad_freedom_left(const h2ad_observation *observation, int sources);
/* What a true model of that many sources exceeds about once in 20,000 blocks. */
double h2ad_deviance_limit(const h2ad_observation *observation, int sources);
/* Whether neither the covariance nor any cumulants are further from the fit than that. */
bool h2ad_fit_explains(const h2ad_observation *observation, int sources,
                       const h2ad_vector_fit *fit);
/* What one more source must gain, and noise alone gains less than once in 1,000 blocks. */
double h2ad_source_penalty(const h2ad_observation *observation);

/* The most that may be counted: two sources fit any one snapshot exactly. */
int h2ad_most_sources(const h2ad_observation *observation);
/* The count by minimum description length (Wax and Kailath), for methods without a fit. */
int h2ad_eigenvalue_count(const h2ad_observation *observation);
/* Whether noise alone explains the covariance as well as a fit of this deviance does. */
bool h2ad_is_noise(const h2ad_observation *observation, int sources, double deviance);

#endif
