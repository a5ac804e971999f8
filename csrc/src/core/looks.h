/* What an estimator sees of a block. A look is one covariance of channels that share a phase
 * reference: a group of a hybrid array, or the whole of any other. */
#ifndef H2AD_LOOKS_H
#define H2AD_LOOKS_H

#include "core/matrix.h"
#include "h2ad/estimator.h"

typedef struct h2ad_looks {
    /* Calibrated, finite, and scaled by a power of two to a trace in [1, 2), or else all zeros. Its
     * `snapshots` are the effective number, at least 1. */
    h2ad_covariance covariance;
    /* Each channel's, where samples gave it, scaled so that m m^H is its part of the covariance. */
    h2ad_split mean;
    bool centred;            /* that part has been taken out */
    double clipped;          /* the share of the samples */
    const h2ad_block *block; /* the samples, if they gave it */
} h2ad_looks;

static inline h2ad_looks h2ad_take_looks(h2ad_arena *arena, const h2ad_layout *layout) {
    h2ad_looks looks = {.covariance = h2ad_take_covariance(arena, layout)};
    looks.mean = h2ad_take_split(arena, h2ad_layout_channels(layout));
    return looks;
}

/* Both take the looks from `scratch`. The means are set only if they are `wanted`. */
h2ad_error h2ad_looks_of_block(const h2ad_plan *plan, const h2ad_block *block, bool wanted,
                               h2ad_arena *scratch, h2ad_looks *looks);
h2ad_error h2ad_looks_of_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                    h2ad_arena *scratch, h2ad_looks *looks);

/* Take the means' part out of the covariance, or put it back. */
void h2ad_centre(h2ad_isa isa, bool centred, h2ad_looks *looks);

#endif
