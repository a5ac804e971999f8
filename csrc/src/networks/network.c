/* Running a network's plan in two calls. */
#include "networks/network.h"

#include "core/matrix.h"
#include "h2ad/vector.h"
#include "methods/run.h"
#include "numerics/scalar.h"

const h2ad_method *const h2ad_network_methods[] = {&h2ad_mbdnn.method, &h2ad_mbdnn_paper.method,
                                                   &h2ad_dnn.method, &h2ad_dnn_paper.method, NULL};

h2ad_error h2ad_needs_network(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                              h2ad_result *result) {
    (void)plan, (void)looks, (void)scratch, (void)result;
    return H2AD_ERROR_UNSUPPORTED;
}

static const h2ad_network *network_of(const h2ad_plan *plan) {
    const bool neural = plan && plan->options.method->estimate == h2ad_needs_network;
    return neural ? (const h2ad_network *)plan->options.method : NULL;
}

h2ad_network_shape h2ad_network_shape_of(const h2ad_plan *plan) {
    const h2ad_network *network = network_of(plan);
    return network ? network->shape(plan) : (h2ad_network_shape){0, 0};
}

static h2ad_error check(const h2ad_plan *plan, const void *scratch, size_t bytes,
                        const void *output) {
    if (!network_of(plan) || !scratch || !output) {
        return H2AD_ERROR_ARGUMENT;
    }
    return bytes < plan->scratch_bytes ? H2AD_ERROR_MEMORY : H2AD_SUCCESS;
}

/* From `block`, or else from `covariance`. */
static h2ad_error begin(const h2ad_plan *plan, const h2ad_block *block,
                        const h2ad_covariance *covariance, void *scratch, size_t bytes,
                        float *features) {
    h2ad_error error =
        block || covariance ? check(plan, scratch, bytes, features) : H2AD_ERROR_ARGUMENT;
    if (error) {
        return error;
    }
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_looks *looks = &h2ad_take_pending(&arena)->looks;
    error = block ? h2ad_prepare_block(plan, block, &arena, looks)
                  : h2ad_looks_of_covariance(plan, covariance, &arena, looks);
    /* The samples will be gone by the time that the verdict could ask for their rails. */
    if (!error && block && plan->array.kind == H2AD_LINE_ARRAY) {
        h2ad_find_clipping(plan, block, looks);
    }
    return error ? error : network_of(plan)->features(plan, looks, arena, features);
}

h2ad_error h2ad_network_features(const h2ad_plan *plan, const h2ad_block *block, void *scratch,
                                 size_t bytes, float *features) {
    return begin(plan, block, NULL, scratch, bytes, features);
}

h2ad_error h2ad_network_features_covariance(const h2ad_plan *plan,
                                            const h2ad_covariance *covariance, void *scratch,
                                            size_t bytes, float *features) {
    return begin(plan, NULL, covariance, scratch, bytes, features);
}

static h2ad_error check_outputs(const h2ad_plan *plan, const float *outputs, int sources) {
    const int most = plan->array.kind == H2AD_LINE_ARRAY ? 1 : H2AD_VECTOR_MAX_SOURCES;
    const int planned = plan->options.sources;
    if (!outputs || sources < 1 || sources > most || (planned != 0 && sources != planned)) {
        return H2AD_ERROR_ARGUMENT;
    }
    const int count = sources * h2ad_network_shape_of(plan).outputs;
    for (int i = 0; i < count; i++) {
        if (!h2ad_finite(outputs[i])) {
            return H2AD_ERROR_NOT_FINITE;
        }
    }
    return H2AD_SUCCESS;
}

h2ad_error h2ad_network_finish(const h2ad_plan *plan, const float *outputs, int sources,
                               void *scratch, size_t bytes, h2ad_result *result) {
    h2ad_error error = check(plan, scratch, bytes, result);
    error = error ? error : check_outputs(plan, outputs, sources);
    if (error) {
        return error;
    }
    h2ad_arena arena = h2ad_arena_over(scratch);
    const h2ad_pending *pending = h2ad_take_pending(&arena);
    h2ad_looks looks = h2ad_take_looks(plan, &arena);
    looks.covariance.snapshots = pending->looks.covariance.snapshots;
    looks.clipped = pending->looks.clipped;
    looks.centred = pending->looks.centred;
    h2ad_start_result(&looks, sources, result);
    error = network_of(plan)->finish(plan, &looks, arena, outputs, result);
    if (plan->options.sources == 0 && result->status == H2AD_STATUS_NO_SIGNAL) {
        result->count = result->alias_count = 0;
    }
    h2ad_finish_result(&looks, result);
    return error;
}
