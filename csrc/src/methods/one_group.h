/* What the methods for one uniform group share. They find phases, and the verdict does the rest. */
#ifndef H2AD_ONE_GROUP_H
#define H2AD_ONE_GROUP_H

#include "decide/verdict.h"
#include "methods/subspace.h"

/* The step from one channel to the next, in degrees, for each of the group's sources. */
typedef h2ad_error h2ad_phase_finder(const h2ad_plan *plan, const h2ad_group *group,
                                     h2ad_arena *scratch, double *phases);

/* The most sources that a call may ask the finder for. */
int h2ad_most_phases(const h2ad_plan *plan);

h2ad_error h2ad_find_directions(const h2ad_plan *plan, h2ad_phase_finder *find,
                                const h2ad_looks *looks, h2ad_arena scratch, int count,
                                h2ad_direction *directions);

h2ad_error h2ad_estimate_by_phases(const h2ad_plan *plan, const h2ad_manifold *manifold,
                                   h2ad_phase_finder *find, h2ad_looks *looks, h2ad_arena scratch,
                                   h2ad_result *result);

#endif
