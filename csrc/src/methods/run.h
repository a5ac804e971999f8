/* What every method shares, before and after its own part. These are for estimators that run in two
 * calls, as the networks do. */
#ifndef H2AD_RUN_H
#define H2AD_RUN_H

#include "core/method.h"

/* Take from `scratch` the looks that a method sees: without the receiver's DC. */
h2ad_error h2ad_prepare_block(const h2ad_plan *plan, const h2ad_block *block, h2ad_arena *scratch,
                              h2ad_looks *looks);

/* Look for rails of unknown height. True if the looks proved to be clipped. */
bool h2ad_find_clipping(const h2ad_plan *plan, const h2ad_block *block, h2ad_looks *looks);

/* A result with no signal, and room for that many sources. */
void h2ad_start_result(const h2ad_looks *looks, int sources, h2ad_result *result);

/* Sort the sources by ascending angle, and give a status that has no reason its usual one. */
void h2ad_finish_result(const h2ad_looks *looks, h2ad_result *result);

/* Clipping only adds harmonics, so its rails matter only where there is more than one signal. */
static inline bool h2ad_may_be_harmonics(const h2ad_result *result) {
    return result->count > 1 || result->status == H2AD_STATUS_MISMATCH ||
           result->reason == H2AD_REASON_COUNT;
}

/* A constant alone is reported if it fits the array, but never believed. */
static inline void h2ad_mark_constant(const h2ad_options *options, h2ad_result *result) {
    const bool fits = result->status == H2AD_STATUS_OK || result->status == H2AD_STATUS_AMBIGUOUS;
    result->status = fits ? H2AD_STATUS_AMBIGUOUS : H2AD_STATUS_NO_SIGNAL;
    result->reason = H2AD_REASON_CONSTANT;
    result->count = fits || options->sources > 0 ? result->count : 0;
}

#endif
