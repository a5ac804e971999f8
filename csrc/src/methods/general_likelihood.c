/* The default method of a general array: the likelihood, for more sources than channels too. */
#include "h2ad/likelihood.h"

#include "manifold/general.h"
#include "methods/crowd.h"

static bool crowded(const h2ad_general_array *array, const h2ad_options *options) {
    return options->sources >= array->channels;
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    const h2ad_general_array *general = array->general;
    if (!crowded(general, options)) {
        return h2ad_likelihood.refusal(array, options);
    }
    /* Each baseline gives two real numbers, and each source takes its angles and its power. */
    return options->sources * (general->view.angles + 1) <= 2 * h2ad_distinct_baselines(general)
               ? NULL
               : "too many sources: the limit is one fewer than the channels, or else the number "
                 "of distinct baselines, and two thirds of that for two angles";
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    return crowded(plan->array.general, &plan->options)
               ? h2ad_plan_crowd(plan, memory, scratch)
               : h2ad_likelihood.plan(plan, memory, scratch);
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    if (!crowded(plan->array.general, &plan->options)) {
        return h2ad_likelihood.estimate(plan, looks, scratch, result);
    }
    h2ad_judge_crowd(plan, plan->tables, NULL, looks, scratch, result);
    return H2AD_SUCCESS;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    return crowded(plan->array.general, &plan->options)
               ? H2AD_ERROR_UNSUPPORTED
               : h2ad_likelihood.spectrum(plan, looks, scratch, directions, count, level_db);
}

const h2ad_method h2ad_general_likelihood = {.name = "likelihood",
                                             .kind = H2AD_GENERAL_ARRAY,
                                             .general = true,
                                             .refusal = refusal,
                                             .plan = make_plan,
                                             .estimate = estimate,
                                             .spectrum = spectrum};
