/* One source's direction from the mean Poynting vector (Nehorai and Paldi), for any polarization.
 */
#include "vector/appraise.h"
#include "vector/methods.h"
#include "vector/starts.h"
#include "vector/uneven.h"

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    return options->sources > 1 ? "cross-product finds one source: use likelihood for more"
                                : h2ad_assess_refusal(array, options);
}

static const void *plan_cross_product(const h2ad_plan *plan, h2ad_arena *memory,
                                      h2ad_arena *scratch) {
    (void)memory;
    h2ad_take_vector_work(plan->options.isa, scratch);
    return NULL;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const h2ad_vector_work work = h2ad_take_vector_work(plan->options.isa, &scratch);
    h2ad_observation observation;
    const h2ad_error error = h2ad_observe_whitened(plan, &looks->covariance, &work, &observation);
    if (!error) {
        result->count = 1;
        result->sources[0].direction = h2ad_poynting_direction(&observation);
        h2ad_assess_directions(&observation, &work, result);
    }
    return error;
}

const h2ad_method h2ad_vector_cross_product = {.name = "cross-product",
                                               .kind = H2AD_VECTOR_SENSOR,
                                               .refusal = refusal,
                                               .plan = plan_cross_product,
                                               .estimate = estimate};
