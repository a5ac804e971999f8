/* Root-MUSIC on each group of an array: the first step of every method that resolves candidates. */
#ifndef H2AD_ROOT_MUSIC_H
#define H2AD_ROOT_MUSIC_H

#include "core/method.h"
#include "methods/group_fit.h"

/* Why the groups cannot be rooted, or NULL. */
const char *h2ad_rooting_refusal(const h2ad_array *array, const h2ad_options *options);

/* The part of a method's `plan` that makes the tables and sizes the scratch of the two below. */
const h2ad_split *h2ad_plan_rooting(const h2ad_plan *plan, int sources, h2ad_arena *memory,
                                    h2ad_arena *scratch);

/* Fill one fit a group, for that many `sources` or, with 0, as many as it has. */
h2ad_error h2ad_root_groups(const h2ad_plan *plan, const h2ad_split *tables,
                            const h2ad_covariance *covariance, int sources, h2ad_arena scratch,
                            h2ad_group_fit *fits);

/* The inverse of the groups' summed MUSIC nulls. */
h2ad_error h2ad_rooting_spectrum(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                 int sources, h2ad_arena scratch, const h2ad_direction *directions,
                                 size_t count, double *level_db);

#endif
