/* The likelihood's verdict, for directions that another method found. */
#ifndef H2AD_VERDICT_H
#define H2AD_VERDICT_H

#include "core/method.h"

/* The part of a method's `plan` that makes the tables and sizes the scratch of the functions below,
 * for as many sources as the options give or allow. */
const void *h2ad_assess_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch);

/* Why the likelihood cannot serve this array with these options, or NULL. */
const char *h2ad_assess_refusal(const h2ad_array *array, const h2ad_options *options);

/* The likelihood's own result, for that many `sources` or, with 0, as many as there are. It reads
 * the result's `clipped`. It adds a trace of noise to the covariance, and equalises it if the
 * channels' noise clearly differs. */
void h2ad_likelihood_estimate(const h2ad_plan *plan, const void *tables, h2ad_looks *looks,
                              h2ad_arena scratch, int sources, h2ad_result *result);

/* Put other angles, one for each source, in the place of the likelihood's own. Where they disagree,
 * the result is ambiguous, and the likelihood's angle becomes an alias. */
void h2ad_adopt_angles(const void *tables, const double *angles, h2ad_result *result);

/* Both of those: given the result's count and angles, which stay as they are, fill in the rest. */
void h2ad_assess(const h2ad_plan *plan, const void *tables, h2ad_looks *looks, h2ad_arena scratch,
                 h2ad_result *result);

h2ad_error h2ad_likelihood_spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                                    const h2ad_direction *directions, size_t count,
                                    double *level_db);

#endif
