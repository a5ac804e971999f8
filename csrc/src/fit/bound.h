/* The Cramer-Rao bound on any manifold: uncorrelated sources of unknown power, in white noise of
 * unknown power. */
#ifndef H2AD_FIT_BOUND_H
#define H2AD_FIT_BOUND_H

#include "manifold/manifold.h"

/* Each source's least spread; infinite where the data cannot tell. `scratch` may only count. */
void h2ad_bound(const h2ad_manifold *manifold, int sources, const h2ad_place *places,
                const double *snr, double snapshots, h2ad_arena *scratch, h2ad_spread *spreads);

#endif
