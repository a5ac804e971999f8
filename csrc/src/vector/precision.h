/* How well the data pin down a fit. */
#ifndef H2AD_PRECISION_H
#define H2AD_PRECISION_H

#include "vector/multistart.h"

/* Before any data, a parameter is known to about two radians or nepers. */
#define H2AD_VAGUE_PRIOR 0.25

typedef struct h2ad_precision {
    /* Each source's root-mean-square error along a great circle, in radians. */
    double spread[H2AD_VECTOR_MAX_SOURCES];
} h2ad_precision;

/* Describe each of the fit's sources, with a standard error of at most 180 degrees. */
h2ad_precision h2ad_describe_fit(const h2ad_observation *observation, int count,
                                 const h2ad_vector_fit *fit, const h2ad_vector_work *work,
                                 h2ad_source *sources);

/* For each of at most H2AD_MOST_MODES fits, the log of the volume of parameters that fit as well
 * (Laplace's approximation). */
void h2ad_find_volumes(const h2ad_observation *observation, int sources, int count,
                       const h2ad_vector_fit *fits, const h2ad_vector_work *work,
                       double *log_volumes);

/* Whether a source is so loosely held that its standard error no longer describes where it may be.
 */
bool h2ad_is_loose(const h2ad_observation *observation, const h2ad_precision *precision, int count);

/* The chord beyond which another direction is not this source's, given its spread. */
double h2ad_reach(double spread);

#endif
