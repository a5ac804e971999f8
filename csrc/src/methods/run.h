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

#endif
