/* One aperture of a plan, as the subspace functions take it. */
#ifndef H2AD_GROUP_H
#define H2AD_GROUP_H

#include "core/matrix.h"
#include "core/method.h"
#include "methods/subspace.h"

/* Without a covariance it serves to size the scratch. */
static inline h2ad_group h2ad_group_of(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                       int aperture, int sources) {
    return (h2ad_group){.isa = plan->options.isa,
                        .channels = plan->layout.channels[aperture],
                        .matrix =
                            covariance ? h2ad_aperture(covariance, aperture) : (h2ad_split){0},
                        .snapshots = covariance ? covariance->snapshots : 1.0,
                        .smoothing = plan->options.smoothing,
                        .sources = sources};
}

#endif
