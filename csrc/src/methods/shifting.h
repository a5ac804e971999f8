/* What the kinds of ESPRIT share. They differ in how they find the operator that shifts the signal
 * subspace one channel along. */
#ifndef H2AD_SHIFTING_H
#define H2AD_SHIFTING_H

#include "methods/one_group.h"

const char *h2ad_shifting_refusal(const h2ad_array *array, const h2ad_options *options);

/* The finder is also called with a `scratch` that only counts. */
const void *h2ad_plan_shifting(const h2ad_plan *plan, h2ad_phase_finder *find, h2ad_arena *memory,
                               h2ad_arena *scratch);

h2ad_error h2ad_estimate_shifting(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                                  h2ad_result *result);

/* Of a `count` by `count` matrix, which is overwritten. Eigenvalues that did not settle are a guess
 * for the verdict to judge. */
void h2ad_eigenvalue_phases(int count, h2ad_split matrix, double *phases);

#endif
