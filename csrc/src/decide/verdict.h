/* The one verdict: the likeliest sources, their errors, and whether to believe them. Every method
 * that has a manifold takes its count, status, reason, errors and SNRs from here. */
#ifndef H2AD_VERDICT_H
#define H2AD_VERDICT_H

#include "core/method.h"
#include "manifold/manifold.h"

/* Why no verdict can be given for this array with these options, or NULL. */
const char *h2ad_verdict_refusal(const h2ad_array *array, const h2ad_options *options);

/* The part of a method's `plan` that makes the manifold and sizes the scratch of the functions
 * below, for that many `sources` or, with 0, as many as there are. */
const h2ad_manifold *h2ad_plan_verdict(const h2ad_plan *plan, int sources, h2ad_arena *memory,
                                       h2ad_arena *scratch);

/* With a given count, `hints` may say where another method puts the sources. That only saves time.
 */
void h2ad_give_verdict(const h2ad_plan *plan, const h2ad_manifold *manifold, int sources,
                       const h2ad_direction *hints, h2ad_looks *looks, h2ad_arena scratch,
                       h2ad_result *result);

/* The sources for a subspace method's spectrum: as the options give or as counted, and at least 1.
 */
int h2ad_subspace_rank(const h2ad_plan *plan, const h2ad_manifold *manifold, h2ad_looks *looks,
                       h2ad_arena scratch);

/* Put another method's `count` directions in the place of the likeliest ones. Their distance from
 * those joins their errors. Where it is too far, the result is ambiguous, and the likeliest
 * direction becomes an alias. The result must have a source. */
void h2ad_adopt_directions(const h2ad_manifold *manifold, int count,
                           const h2ad_direction *directions, h2ad_result *result);

/* What a source in each direction adds to the likelihood of one snapshot, in dB, beside the others
 * that were found. */
void h2ad_likelihood_levels(const h2ad_plan *plan, const h2ad_manifold *manifold, h2ad_looks *looks,
                            h2ad_arena scratch, const h2ad_direction *directions, size_t count,
                            double *level_db);

#endif
