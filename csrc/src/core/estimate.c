/* Running a plan: what every method shares, before and after its own part. */
#include "core/block.h"
#include "core/kind.h"
#include "core/matrix.h"
#include "core/method.h"
#include "numerics/scalar.h"

/* The top code of a left-justified 8-bit ADC; those of finer ones lie above it. */
static const double INT16_RAIL = 127 * 256;

/* R[i][j] c[i] conj(c[j]) */
static void calibrate(int n, h2ad_split c, h2ad_split matrix) {
    for (int i = 0; i < n; i++) {
        const h2ad_split row = h2ad_split_at(matrix, (size_t)i * n);
        for (int j = 0; j <= i; j++) {
            const double c_re = c.re[i] * c.re[j] + c.im[i] * c.im[j];
            const double c_im = c.im[i] * c.re[j] - c.re[i] * c.im[j];
            const double re = row.re[j];
            row.re[j] = re * c_re - row.im[j] * c_im;
            row.im[j] = re * c_im + row.im[j] * c_re;
        }
    }
    h2ad_mirror_lower(n, matrix);
}

static void finish_preparing(const h2ad_plan *plan, h2ad_covariance *prepared) {
    if (plan->correction.re) {
        const h2ad_layout *layout = &plan->layout;
        for (int a = 0, first = 0; a < layout->apertures; first += layout->channels[a++]) {
            calibrate(layout->channels[a], h2ad_split_at(plan->correction, first),
                      h2ad_aperture(prepared, a));
        }
        h2ad_normalise(plan->options.isa, prepared);
    }
    if (plan->whitener) {
        plan->array.functions->whiten(plan->whitener, h2ad_aperture(prepared, 0), H2AD_NO_SPLIT);
        h2ad_normalise(plan->options.isa, prepared);
    }
    prepared->snapshots = h2ad_max(prepared->snapshots * plan->options.noise_bandwidth, 1.0);
}

h2ad_error h2ad_prepare_block(const h2ad_plan *plan, const h2ad_block *block, h2ad_arena *scratch,
                              h2ad_looks *looks) {
    const h2ad_options *options = &plan->options;
    h2ad_covariance *prepared = &looks->covariance;
    *looks = h2ad_take_looks(scratch, &plan->layout);
    const h2ad_error error = h2ad_covariance_any_scale(options->isa, block, prepared);
    if (error) {
        return error;
    }
    h2ad_normalise(options->isa, prepared);
    finish_preparing(plan, prepared);
    const bool rail_known = options->full_scale > 0.0;
    looks->clipped =
        rail_known || block->type == H2AD_INT16
            ? h2ad_clipped_share(options->isa, block, rail_known ? options->full_scale : INT16_RAIL)
            : 0.0;
    return H2AD_SUCCESS;
}

h2ad_error h2ad_prepare_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                   h2ad_arena *scratch, h2ad_looks *looks) {
    h2ad_covariance *prepared = &looks->covariance;
    *looks = h2ad_take_looks(scratch, &plan->layout);
    const h2ad_error error = h2ad_import_covariance(plan->options.isa, covariance, prepared);
    if (!error) {
        finish_preparing(plan, prepared);
    }
    return error;
}

void h2ad_start_result(const h2ad_looks *looks, int sources, h2ad_result *result) {
    result->status = H2AD_STATUS_NO_SIGNAL;
    result->reason = H2AD_REASON_NONE;
    result->count = sources;
    result->alias_count = 0;
    result->clipped = looks->clipped;
    memset(result->sources, 0, sizeof result->sources);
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

void h2ad_finish_result(h2ad_result *result) {
    result->reason = result->reason ? result->reason : usual_reason(result);
    for (int i = 1; i < result->count; i++) {
        const h2ad_source source = result->sources[i];
        int place = i;
        for (; place > 0 && result->sources[place - 1].direction.angle > source.direction.angle;
             place--) {
            result->sources[place] = result->sources[place - 1];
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
    h2ad_finish_result(result);
    return error;
}

h2ad_error h2ad_estimate(const h2ad_plan *plan, const h2ad_block *block, void *scratch,
                         size_t bytes, h2ad_result *result) {
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_looks looks;
    h2ad_error error = check(plan, scratch, bytes, result);
    error = error ? error : h2ad_prepare_block(plan, block, &arena, &looks);
    return error ? error : run(plan, &looks, arena, result);
}

h2ad_error h2ad_estimate_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                    void *scratch, size_t bytes, h2ad_result *result) {
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_looks looks;
    h2ad_error error = check(plan, scratch, bytes, result);
    error = error ? error : h2ad_prepare_covariance(plan, covariance, &arena, &looks);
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
