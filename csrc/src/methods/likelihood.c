/* The default method: the engine's own fit. */
#include "h2ad/likelihood.h"

#include "methods/root_music.h"

/* Fewer sources are found as soon one by one. */
enum { LEAST_ROOTED = 5 };

/* Sources that crowd a uniform line pull each other's peaks away, and a search can end with a whole
 * row of them between their places. Roots find them all at once. */
static bool starts_from_roots(const h2ad_plan *plan) {
    const h2ad_line_array *line = &plan->array.line;
    const int given = plan->options.sources;
    return !H2AD_RINGS_ONLY && plan->array.kind == H2AD_LINE_ARRAY && line->groups == 1 &&
           line->subarray_size[0] == 1 && !line->phases_rad && given >= LEAST_ROOTED &&
           2 * given > plan->channels;
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    const int given = plan->options.sources;
    if (starts_from_roots(plan)) {
        return h2ad_plan_rooting(plan, given, given, memory, scratch);
    }
    h2ad_rooting_tables *tables = h2ad_take_rooting_tables(memory, 1);
    const h2ad_manifold *manifold = h2ad_plan_verdict(plan, given, memory, scratch);
    if (tables) {
        tables->manifold = manifold;
        tables->guesses[0] = H2AD_NO_SPLIT;
    }
    return tables;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const h2ad_rooting_tables *tables = plan->tables;
    const int given = plan->options.sources;
    h2ad_direction roots[H2AD_MAX_SOURCES];
    const bool rooted = !H2AD_RINGS_ONLY && tables->guesses[0].re &&
                        !h2ad_find_directions(plan, h2ad_root_phases, looks, scratch, given, roots);
    h2ad_give_verdict(plan, tables->manifold, given, rooted ? roots : NULL, looks, scratch, result);
    return H2AD_SUCCESS;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    const h2ad_rooting_tables *tables = plan->tables;
    h2ad_likelihood_levels(plan, tables->manifold, looks, scratch, directions, count, level_db);
    return H2AD_SUCCESS;
}

const h2ad_method h2ad_likelihood = {.name = "likelihood",
                                     .kind = H2AD_LINE_ARRAY,
                                     .general = true,
                                     .refusal = h2ad_verdict_refusal,
                                     .plan = make_plan,
                                     .estimate = estimate,
                                     .spectrum = H2AD_RINGS_ONLY ? NULL : spectrum};
