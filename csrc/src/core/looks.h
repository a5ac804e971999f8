/* What an estimator sees of a block. A look is one covariance of channels that share a phase
 * reference: a group of a hybrid array, or the whole of any other. */
#ifndef H2AD_LOOKS_H
#define H2AD_LOOKS_H

#include "core/matrix.h"
#include "h2ad/estimator.h"

/* What is known of a look's largest eigenpairs, so that a method and the verdict find them once. */
typedef struct h2ad_eigenpairs {
    int values, vectors; /* how many; or 0 */
    int room;            /* for vectors */
    bool dominant;       /* the one pair is that of h2ad_dominant_eigenpair() */
    double value[H2AD_MAX_SOURCES + 1];
    h2ad_split vector; /* rows as long as the look */
} h2ad_eigenpairs;

typedef struct h2ad_looks {
    /* Calibrated, finite, and scaled by a power of two to a trace in [1, 2), or else all zeros. Its
     * `snapshots` are the effective number, at least 1. */
    h2ad_covariance covariance;
    /* Each channel's, where samples gave it, scaled so that m m^H is its part of the covariance. */
    h2ad_split mean;
    bool centred;            /* that part has been taken out */
    double clipped;          /* the share of the samples */
    const h2ad_block *block; /* the samples, if they gave it */
    h2ad_eigenpairs *known;  /* for each look; NULL unless the method takes eigenvectors */
} h2ad_looks;

/* It leaves their memory as it is. */
h2ad_looks h2ad_take_looks(const h2ad_plan *plan, h2ad_arena *arena);

/* Keep that many of a look's values, and as many of its `vectors` as there is room for. */
void h2ad_keep_eigenpairs(int n, const h2ad_eigenpairs *found, h2ad_eigenpairs *kept);

/* Both take the looks from `scratch`. The means are set only if they are `wanted`. */
h2ad_error h2ad_looks_of_block(const h2ad_plan *plan, const h2ad_block *block, bool wanted,
                               h2ad_arena *scratch, h2ad_looks *looks);
h2ad_error h2ad_looks_of_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                    h2ad_arena *scratch, h2ad_looks *looks);

/* Take the means' part out of the covariance, or put it back. */
void h2ad_centre(h2ad_isa isa, bool centred, h2ad_looks *looks);

#endif
