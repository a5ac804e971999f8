#include "methods/run.h"

#include "decide/policy.h"
#include "decide/receiver.h"
#include "numerics/scalar.h"

h2ad_error h2ad_prepare_block(const h2ad_plan *plan, const h2ad_block *block, h2ad_arena *scratch,
                              h2ad_looks *looks) {
    const h2ad_isa isa = plan->options.isa;
    const bool judged = block && block->snapshots >= H2AD_LEAST_CENTRED && !plan->options.keep_dc;
    const h2ad_error error = h2ad_looks_of_block(plan, block, judged, scratch, looks);
    if (!error && judged && H2AD_DISPATCH(isa, h2ad_mean_stands_out)(looks, *scratch)) {
        h2ad_centre(isa, true, looks);
    }
    return error;
}

bool h2ad_find_clipping(const h2ad_plan *plan, const h2ad_block *block, h2ad_looks *looks) {
    if (looks->clipped > 0.0) {
        return false;
    }
    looks->clipped = h2ad_share_on_rails(plan->options.isa, block);
    return looks->clipped > 0.0;
}

void h2ad_start_result(const h2ad_looks *looks, int sources, h2ad_result *result) {
    result->status = H2AD_STATUS_NO_SIGNAL;
    result->reason = H2AD_REASON_NONE;
    result->count = sources;
    result->alias_count = 0;
    result->dead_count = 0;
    result->clipped = looks->clipped;
    memset(result->sources, 0, sizeof result->sources);
    memset(result->unpolarized, 0, sizeof result->unpolarized);
}

static h2ad_reason usual_reason(const h2ad_result *result) {
    switch (result->status) {
    case H2AD_STATUS_AMBIGUOUS:
        return result->alias_count > 0 ? H2AD_REASON_ALIAS : H2AD_REASON_UNRESOLVED;
    case H2AD_STATUS_MISMATCH:
        return H2AD_REASON_WAVEFRONT;
    case H2AD_STATUS_NO_SIGNAL:
        return H2AD_REASON_NOISE;
    default:
        return H2AD_REASON_NONE;
    }
}

void h2ad_finish_result(const h2ad_looks *looks, h2ad_result *result) {
    if (looks->centred && result->status == H2AD_STATUS_NO_SIGNAL) {
        result->reason = H2AD_REASON_CONSTANT;
    }
    result->reason = result->reason ? result->reason : usual_reason(result);
    for (int i = 1; i < result->count; i++) {
        const h2ad_source source = result->sources[i];
        int place = i;
        for (; place > 0 && result->sources[place - 1].direction.angle > source.direction.angle;
             place--) {
            result->sources[place] = result->sources[place - 1];
            if (place < H2AD_VECTOR_MAX_SOURCES) {
                const float share = result->unpolarized[place];
                result->unpolarized[place] = result->unpolarized[place - 1];
                result->unpolarized[place - 1] = share;
            }
        }
        result->sources[place] = source;
    }
}

static h2ad_error check(const h2ad_plan *plan, const void *scratch, size_t bytes,
                        const void *output) {
    if (!plan || !scratch || !output) {
        return H2AD_ERROR_ARGUMENT;
    }
    return bytes < plan->scratch_bytes ? H2AD_ERROR_MEMORY : H2AD_SUCCESS;
}

static h2ad_error run(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                      h2ad_result *result) {
    h2ad_start_result(looks, 0, result);
    const h2ad_error error = plan->options.method->estimate(plan, looks, scratch, result);
    h2ad_finish_result(looks, result);
    return error;
}

static h2ad_error report_constant(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                                  h2ad_result *result) {
    h2ad_centre(plan->options.isa, false, looks);
    const h2ad_error error = run(plan, looks, scratch, result);
    h2ad_mark_constant(&plan->options, result);
    return error;
}

h2ad_error h2ad_estimate(const h2ad_plan *plan, const h2ad_block *block, void *scratch,
                         size_t bytes, h2ad_result *result) {
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_looks looks;
    h2ad_error error = check(plan, scratch, bytes, result);
    error = error ? error : h2ad_prepare_block(plan, block, &arena, &looks);
    error = error ? error : run(plan, &looks, arena, result);
    if (!error && h2ad_may_be_harmonics(result) && h2ad_find_clipping(plan, block, &looks)) {
        error = run(plan, &looks, arena, result);
    }
    const bool constant = !error && result->reason == H2AD_REASON_CONSTANT;
    return constant ? report_constant(plan, &looks, arena, result) : error;
}

h2ad_error h2ad_estimate_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                    void *scratch, size_t bytes, h2ad_result *result) {
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_looks looks;
    h2ad_error error = check(plan, scratch, bytes, result);
    error = error ? error : h2ad_looks_of_covariance(plan, covariance, &arena, &looks);
    return error ? error : run(plan, &looks, arena, result);
}

h2ad_error h2ad_spectrum(const h2ad_plan *plan, const h2ad_block *block,
                         const h2ad_direction *directions, size_t count, void *scratch,
                         size_t bytes, double *level_db) {
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_looks looks;
    h2ad_error error =
        directions || count == 0 ? check(plan, scratch, bytes, level_db) : H2AD_ERROR_ARGUMENT;
    if (!error && !plan->options.method->spectrum) {
        return H2AD_ERROR_UNSUPPORTED;
    }
    error = error ? error : h2ad_prepare_block(plan, block, &arena, &looks);
    return error ? error
                 : plan->options.method->spectrum(plan, &looks, arena, directions, count, level_db);
}
