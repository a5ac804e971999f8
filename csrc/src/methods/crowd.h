/* A given number of sources that is no less than the channels. They leave no noise subspace, so
 * only their independence tells them apart: each distinct baseline then measures one more Fourier
 * component of the scene (Pal and Vaidyanathan, 2010). */
#ifndef H2AD_CROWD_H
#define H2AD_CROWD_H

#include "core/method.h"
#include "manifold/manifold.h"

/* The part of a method's `plan` that makes the manifold and sizes the verdict's scratch. */
const h2ad_manifold *h2ad_plan_crowd(const h2ad_plan *plan, h2ad_arena *memory,
                                     h2ad_arena *scratch);

/* For a manifold of one look. */
/* `hints` may say where another method puts the sources. */
void h2ad_judge_crowd(const h2ad_plan *plan, const h2ad_manifold *manifold,
                      const h2ad_direction *hints, const h2ad_looks *looks, h2ad_arena scratch,
                      h2ad_result *result);

#endif
