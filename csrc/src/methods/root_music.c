#include "methods/root_music.h"

#include "h2ad/elementary.h"
#include "h2ad/stages.h"
#include "manifold/line_steering.h"
#include "methods/group.h"
#include "methods/polynomial.h"

const char *h2ad_rooting_refusal(const h2ad_array *array, const h2ad_options *options) {
    for (int q = 0; q < array->line.groups; q++) {
        const char *refusal =
            h2ad_group_refusal(array->line.subarrays[q], options->smoothing, options->sources);
        if (refusal) {
            return refusal;
        }
    }
    return h2ad_groups_uniform(&array->line)
               ? NULL
               : "this method needs the same phase code on all of a group's subarrays, or else the "
                 "group is not a uniform line and has no polynomial to root: use likelihood";
}

static h2ad_error root_group(const h2ad_group *group, h2ad_split guesses, h2ad_arena *scratch,
                             h2ad_group_fit *fit) {
    h2ad_subspace subspace;
    h2ad_split roots;
    const h2ad_error error = h2ad_signal_subspace(group, scratch, &subspace);
    if (error) {
        return error;
    }
    const bool settled =
        !h2ad_music_roots(group->isa, &subspace, guesses, subspace.count, scratch, &roots);
    fit->count = subspace.count;
    fit->status = H2AD_STATUS_NO_SIGNAL;
    for (int k = 0; scratch->base && k < fit->count; k++) {
        fit->phase[k] = h2ad_root_phase(roots.re[k], roots.im[k]);
    }
    h2ad_judge_phases(group, &subspace, scratch, fit);
    if (!settled && fit->status == H2AD_STATUS_OK) {
        fit->status = H2AD_STATUS_AMBIGUOUS;
    }
    return H2AD_SUCCESS;
}

const h2ad_split *h2ad_plan_rooting(const h2ad_plan *plan, int sources, h2ad_arena *memory,
                                    h2ad_arena *scratch) {
    h2ad_split *tables = h2ad_take(memory, plan->layout.apertures * sizeof *tables);
    const h2ad_arena before = *scratch;
    for (int q = 0; q < plan->layout.apertures; q++) {
        const h2ad_group group = h2ad_group_of(plan, NULL, q, sources);
        const h2ad_split guesses = h2ad_plan_guesses(h2ad_window(&group), memory);
        if (tables) {
            tables[q] = guesses;
        }
        h2ad_arena needed = before;
        h2ad_group_fit fit;
        root_group(&group, guesses, &needed, &fit);
        h2ad_cover(scratch, &needed);
    }
    return tables;
}

h2ad_error h2ad_root_groups(const h2ad_plan *plan, const h2ad_split *tables,
                            const h2ad_covariance *covariance, int sources, h2ad_arena scratch,
                            h2ad_group_fit *fits) {
    h2ad_error error = H2AD_SUCCESS;
    for (int q = 0; !error && q < plan->layout.apertures; q++) {
        const h2ad_group group = h2ad_group_of(plan, covariance, q, sources);
        h2ad_arena own = scratch;
        error = root_group(&group, tables[q], &own, &fits[q]);
    }
    return error;
}

h2ad_error h2ad_rooting_spectrum(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                 int sources, h2ad_arena scratch, const h2ad_direction *directions,
                                 size_t count, double *level_db) {
    const h2ad_line_array *line = &plan->array.line;
    for (int q = 0; q < line->groups; q++) {
        const h2ad_group group = h2ad_group_of(plan, covariance, q, sources);
        h2ad_arena own = scratch;
        h2ad_subspace subspace;
        const h2ad_error error = h2ad_signal_subspace(&group, &own, &subspace);
        if (error) {
            return error;
        }
        const h2ad_split lags = H2AD_DISPATCH(group.isa, h2ad_music_lags)(&subspace, &own);
        for (size_t i = 0; i < count; i++) {
            double re, im;
            h2ad_cis(directions[i].angle / 360.0, &re, &im);
            h2ad_cis(h2ad_pitch(line, q) * im, &re, &im);
            level_db[i] = (q ? level_db[i] : 0.0) + h2ad_music_null(subspace.window, lags, re, im);
        }
    }
    for (size_t i = 0; i < count; i++) {
        level_db[i] = -H2AD_DB_PER_NEPER * h2ad_log(level_db[i]);
    }
    return H2AD_SUCCESS;
}

/* The method for an array of one group. */

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    return array->line.groups == 1 ? h2ad_rooting_refusal(array, options)
                                   : "root-music is for one uniform group, such as a ULA: for "
                                     "several groups use likelihood or crlb-ratio";
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    return h2ad_plan_rooting(plan, plan->options.sources, memory, scratch);
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const int sources = plan->options.sources;
    h2ad_group_fit fit = {0};
    const h2ad_error error =
        h2ad_root_groups(plan, plan->tables, &looks->covariance, sources, scratch, &fit);
    if (!error) {
        h2ad_report_group(&plan->array.line, &fit, sources > 0, result);
    }
    return error;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    return h2ad_rooting_spectrum(plan, &looks->covariance, plan->options.sources, scratch,
                                 directions, count, level_db);
}

const h2ad_method h2ad_root_music = {.name = "root-music",
                                     .kind = H2AD_LINE_ARRAY,
                                     .groupwise = true,
                                     .smooths = true,
                                     .refusal = refusal,
                                     .plan = make_plan,
                                     .estimate = estimate,
                                     .spectrum = spectrum};
