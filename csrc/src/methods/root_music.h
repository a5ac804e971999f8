/* Root-MUSIC on each group of an array: the first step of every method that resolves candidates. */
#ifndef H2AD_ROOT_MUSIC_H
#define H2AD_ROOT_MUSIC_H

#include "decide/verdict.h"
#include "methods/group_fit.h"
#include "methods/one_group.h"

/* Why the groups cannot be rooted, or NULL. */
const char *h2ad_rooting_refusal(const h2ad_array *array, const h2ad_options *options);

typedef struct h2ad_rooting_tables {
    const h2ad_manifold *manifold;
    h2ad_split guesses[]; /* for each group */
} h2ad_rooting_tables;

static inline h2ad_rooting_tables *h2ad_take_rooting_tables(h2ad_arena *memory, size_t groups) {
    return h2ad_take(memory, sizeof(h2ad_rooting_tables) + groups * sizeof(h2ad_split));
}

/* A method's tables, and the scratch for rooting that many `sources` and for a verdict on that many
 * `judged`. */
const h2ad_rooting_tables *h2ad_plan_rooting(const h2ad_plan *plan, int sources, int judged,
                                             h2ad_arena *memory, h2ad_arena *scratch);

/* Fill one fit a group, for one source: its phase, and if the `whole` is wanted the rest. */
h2ad_error h2ad_root_groups(const h2ad_plan *plan, const h2ad_looks *looks, bool whole,
                            h2ad_arena scratch, h2ad_group_fit *fits);

/* For a plan of one group, whose tables are those. */
h2ad_phase_finder h2ad_root_phases;

/* The verdict on the one angle that a method found from those. */
void h2ad_judge_one(const h2ad_plan *plan, double angle, h2ad_looks *looks, h2ad_arena scratch,
                    h2ad_result *result);

/* The inverse of the groups' summed MUSIC nulls. */
h2ad_error h2ad_rooting_spectrum(const h2ad_plan *plan, const h2ad_looks *looks, int sources,
                                 h2ad_arena scratch, const h2ad_direction *directions, size_t count,
                                 double *level_db);

#endif
