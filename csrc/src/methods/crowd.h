/* A given number of sources that is no less than the channels. They leave no noise subspace, so
 * only their independence tells them apart: each distinct baseline then measures one more Fourier
 * component of the scene (Pal and Vaidyanathan, 2010). */
#ifndef H2AD_CROWD_H
#define H2AD_CROWD_H

#include "core/method.h"
#include "manifold/manifold.h"

/* Take from `scratch`, which only counts, what a verdict on that many sources will. */
void h2ad_size_crowd(const h2ad_manifold *manifold, int sources, h2ad_arena *scratch);

/* For a manifold of one look. */
void h2ad_judge_crowd(const h2ad_plan *plan, const h2ad_manifold *manifold, const h2ad_looks *looks,
                      h2ad_arena scratch, h2ad_result *result);

#endif
