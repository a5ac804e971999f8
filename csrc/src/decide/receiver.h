/* What the samples say of the receiver itself: its DC and its rails. */
#ifndef H2AD_RECEIVER_H
#define H2AD_RECEIVER_H

#include "core/looks.h"
#include "decide/policy.h"
#include "numerics/scalar.h"

/* Whether the means are more than chance, by Hotelling's test. It takes H2AD_MEAN_WORK vectors of
 * the widest look from `scratch`. */
H2AD_VARIANTS(bool, h2ad_mean_stands_out, (const h2ad_looks *looks, h2ad_arena scratch));

/* The share of the samples that lie on a rail of unknown height: an extreme value that repeats. */
double h2ad_share_on_rails(h2ad_isa isa, const h2ad_block *block);

/* The most of the power that clipping this share of the samples puts into harmonics. */
static inline double h2ad_harmonics_of(double clipped) {
    return h2ad_min(H2AD_HARMONICS * clipped + H2AD_FEW_HARMONICS * sqrt(clipped),
                    H2AD_MOST_HARMONICS);
}

#endif
