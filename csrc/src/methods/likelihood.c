/* The default method: the engine's own fit. */
#include "h2ad/likelihood.h"

#include "decide/verdict.h"

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    return h2ad_plan_verdict(plan, plan->options.sources, memory, scratch);
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    h2ad_give_verdict(plan, plan->tables, plan->options.sources, NULL, looks, scratch, result);
    return H2AD_SUCCESS;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    h2ad_likelihood_levels(plan, plan->tables, looks, scratch, directions, count, level_db);
    return H2AD_SUCCESS;
}

const h2ad_method h2ad_likelihood = {.name = "likelihood",
                                     .kind = H2AD_LINE_ARRAY,
                                     .general = true,
                                     .refusal = h2ad_verdict_refusal,
                                     .plan = make_plan,
                                     .estimate = estimate,
                                     .spectrum = H2AD_RINGS_ONLY ? NULL : spectrum};
