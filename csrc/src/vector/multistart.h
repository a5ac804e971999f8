/* The search of the whole sphere for every good fit of a given number of sources. */
#ifndef H2AD_MULTISTART_H
#define H2AD_MULTISTART_H

#include "vector/observation.h"

enum { H2AD_MOST_MODES = 16, H2AD_MOST_STARTS = 48 };

/* Nats within which another fit is about as good: odds of 150 to 1. */
#define H2AD_VECTOR_RIVAL 5.0
/* Nats that a polish seldom gains. */
#define H2AD_MOST_POLISH 3.0

/* Distinct local optima, by ascending cost. */
typedef struct h2ad_modes {
    int sources, count;
    bool polished;                /* or else they are a little above their optima */
    double cost[H2AD_MOST_MODES]; /* nats: the deviance, and the price of leaving the view */
    h2ad_vector_fit fits[H2AD_MOST_MODES];
} h2ad_modes;

/* `fewer`, unless NULL, is the best fit of one source less. `starts` has H2AD_MOST_STARTS places.
 */
void h2ad_vector_search(const h2ad_observation *observation, int sources,
                        const h2ad_vector_fit *fewer, const h2ad_vector_work *work,
                        h2ad_vector_fit *starts, h2ad_modes *modes);

/* Take the modes to their optima, unless they are there. */
void h2ad_polish_modes(const h2ad_observation *observation, const h2ad_vector_work *work,
                       h2ad_vector_fit *starts, h2ad_modes *modes);

/* The one with the least deviance, wherever the view is. */
const h2ad_vector_fit *h2ad_closest_fit(int count, const h2ad_vector_fit *fits);

/* A mode's cost. */
double h2ad_cost_in_view(const h2ad_observation *observation, int sources,
                         const h2ad_vector_fit *fit);

/* Take each start down to its local optimum, in single precision where that can tell the tolerance.
 */
void h2ad_vector_descend_from(const h2ad_observation *observation, const h2ad_descent *descent,
                              int sources, int count, h2ad_vector_fit *fits,
                              const h2ad_vector_work *work);

#endif
