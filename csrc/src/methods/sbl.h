/* The iteration of sparse Bayesian learning: a power for each point of a grid, and one for the
 * noise, that make a covariance likeliest. */
#ifndef H2AD_SBL_H
#define H2AD_SBL_H

#include "core/matrix.h"
#include "manifold/manifold.h"

typedef struct h2ad_dictionary {
    h2ad_manifold manifold;
    /* Look after look, a padded row for each point. */
    h2ad_split responses;
    double *gains; /* each point's squared length, over all the looks; 0 if it is not used */
    bool toeplitz; /* so is every sum of a look's outer products */
} h2ad_dictionary;

/* Fill in the power that each point delivers to the channels. With a `scratch` that only counts,
 * there is neither a covariance nor `powers`. */
H2AD_VARIANTS(void, h2ad_learn_powers,
              (const h2ad_dictionary *dictionary, const h2ad_covariance *covariance,
               h2ad_arena *scratch, double *powers));

#endif
