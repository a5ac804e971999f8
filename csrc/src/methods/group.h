/* One aperture of a plan, as the subspace functions take it. */
#ifndef H2AD_GROUP_H
#define H2AD_GROUP_H

#include "core/matrix.h"
#include "core/method.h"
#include "methods/subspace.h"

/* Without looks it serves to size the scratch. */
static inline h2ad_group h2ad_group_of(const h2ad_plan *plan, const h2ad_looks *looks, int aperture,
                                       int sources) {
    return (h2ad_group){.isa = plan->options.isa,
                        .channels = plan->layout.channels[aperture],
                        .matrix =
                            looks ? h2ad_aperture(&looks->covariance, aperture) : (h2ad_split){0},
                        .snapshots = looks ? looks->covariance.snapshots : 1.0,
                        .smoothing = plan->options.smoothing,
                        .sources = sources,
                        .known = looks && looks->known ? &looks->known[aperture] : NULL};
}

#endif
