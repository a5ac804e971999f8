/* The default method: the engine's own fit. */
#include "h2ad/likelihood.h"

#include "decide/verdict.h"

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    h2ad_likelihood_estimate(plan, plan->tables, looks, scratch, plan->options.sources, result);
    return H2AD_SUCCESS;
}

const h2ad_method h2ad_likelihood = {.name = "likelihood",
                                     .kind = H2AD_LINE_ARRAY,
                                     .general = true,
                                     .refusal = h2ad_assess_refusal,
                                     .plan = h2ad_assess_plan,
                                     .estimate = estimate,
                                     .spectrum = h2ad_likelihood_spectrum};
