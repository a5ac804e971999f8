/* What an estimator sees of a block. A look is one covariance of channels that share a phase
 * reference: a group of a hybrid array, or the whole of any other. */
#ifndef H2AD_LOOKS_H
#define H2AD_LOOKS_H

#include "core/matrix.h"

typedef struct h2ad_looks {
    /* Calibrated, finite, and scaled by a power of two to a trace in [1, 2), or else all zeros. Its
     * `snapshots` are the effective number, at least 1. */
    h2ad_covariance covariance;
    double clipped; /* the share of the samples */
} h2ad_looks;

static inline h2ad_looks h2ad_take_looks(h2ad_arena *arena, const h2ad_layout *layout) {
    return (h2ad_looks){.covariance = h2ad_take_covariance(arena, layout)};
}

#endif
