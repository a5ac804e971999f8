#include "methods/root_music.h"

#include "h2ad/elementary.h"
#include "h2ad/stages.h"
#include "manifold/line_steering.h"
#include "methods/group.h"
#include "methods/one_group.h"
#include "methods/polynomial.h"
#include "numerics/scalar.h"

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

/* The phases of the roots nearest the unit circle. Roots that did not settle are still a guess,
 * which the verdict will judge. */
static h2ad_error root_group(const h2ad_group *group, h2ad_split guesses, h2ad_arena *scratch,
                             h2ad_subspace *subspace, double *phases) {
    h2ad_split roots;
    const h2ad_error error = h2ad_signal_subspace(group, scratch, subspace);
    if (!error) {
        h2ad_music_roots(group->isa, subspace, guesses, subspace->count, scratch, &roots);
    }
    for (int k = 0; !error && scratch->base && k < subspace->count; k++) {
        phases[k] = h2ad_root_phase(roots.re[k], roots.im[k]);
    }
    return error;
}

const h2ad_rooting_tables *h2ad_plan_rooting(const h2ad_plan *plan, int sources, int judged,
                                             h2ad_arena *memory, h2ad_arena *scratch) {
    h2ad_rooting_tables *tables = h2ad_take_rooting_tables(memory, plan->layout.apertures);
    const h2ad_arena before = *scratch;
    const h2ad_manifold *manifold = h2ad_plan_verdict(plan, judged, memory, scratch);
    for (int q = 0; q < plan->layout.apertures; q++) {
        const h2ad_group group = h2ad_group_of(plan, NULL, q, sources);
        const h2ad_split guesses = h2ad_plan_guesses(h2ad_window(&group), memory);
        if (tables) {
            tables->manifold = manifold;
            tables->guesses[q] = guesses;
        }
        h2ad_arena needed = before;
        h2ad_subspace subspace;
        root_group(&group, guesses, &needed, &subspace, NULL);
        h2ad_fit_wave(&group, &subspace, &needed, NULL);
        h2ad_cover(scratch, &needed);
    }
    return tables;
}

h2ad_error h2ad_root_groups(const h2ad_plan *plan, const h2ad_looks *looks, bool whole,
                            h2ad_arena scratch, h2ad_group_fit *fits) {
    const h2ad_rooting_tables *tables = plan->tables;
    h2ad_error error = H2AD_SUCCESS;
    for (int q = 0; !error && q < plan->layout.apertures; q++) {
        const h2ad_group group = h2ad_group_of(plan, looks, q, 1);
        h2ad_arena own = scratch;
        h2ad_subspace subspace;
        error = root_group(&group, tables->guesses[q], &own, &subspace, &fits[q].phase);
        if (!error && whole) {
            h2ad_fit_wave(&group, &subspace, &own, &fits[q]);
        }
    }
    return error;
}

void h2ad_judge_one(const h2ad_plan *plan, double angle, h2ad_looks *looks, h2ad_arena scratch,
                    h2ad_result *result) {
    const h2ad_rooting_tables *tables = plan->tables;
    const h2ad_direction direction = {angle, 0.0};
    const int given = plan->options.sources;
    h2ad_give_verdict(plan, tables->manifold, given, given ? &direction : NULL, looks, scratch,
                      result);
    if (result->count > 0) {
        h2ad_adopt_directions(tables->manifold, 1, &direction, result);
    }
}

h2ad_error h2ad_rooting_spectrum(const h2ad_plan *plan, const h2ad_looks *looks, int sources,
                                 h2ad_arena scratch, const h2ad_direction *directions, size_t count,
                                 double *level_db) {
    const h2ad_line_array *line = &plan->array.line;
    for (int q = 0; q < line->groups; q++) {
        const h2ad_group group = h2ad_group_of(plan, looks, q, sources);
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
    return h2ad_plan_rooting(plan, h2ad_most_phases(plan), plan->options.sources, memory, scratch);
}

h2ad_error h2ad_root_phases(const h2ad_plan *plan, const h2ad_group *group, h2ad_arena *scratch,
                            double *phases) {
    const h2ad_rooting_tables *tables = plan->tables;
    h2ad_subspace subspace;
    return root_group(group, tables->guesses[0], scratch, &subspace, phases);
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const h2ad_rooting_tables *tables = plan->tables;
    return h2ad_estimate_by_phases(plan, tables->manifold, h2ad_root_phases, looks, scratch,
                                   result);
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    const h2ad_rooting_tables *tables = plan->tables;
    const int sources = h2ad_subspace_rank(plan, tables->manifold, looks, scratch);
    return h2ad_rooting_spectrum(plan, looks, h2ad_min_int(sources, h2ad_most_phases(plan)),
                                 scratch, directions, count, level_db);
}

const h2ad_method h2ad_root_music = {.name = "root-music",
                                     .kind = H2AD_LINE_ARRAY,
                                     .groupwise = true,
                                     .vectors = H2AD_MAX_SOURCES,
                                     .smooths = true,
                                     .refusal = refusal,
                                     .plan = make_plan,
                                     .estimate = estimate,
                                     .spectrum = spectrum};
