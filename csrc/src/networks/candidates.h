/* The MBDNN's input: a row for each candidate direction, on what every group makes of it. The
 * columns are listed in docs/models.md. None depends on the data's scale. */
#ifndef H2AD_CANDIDATES_H
#define H2AD_CANDIDATES_H

#include "manifold/line_steering.h"
#include "manifold/manifold.h"
#include "methods/group_fit.h"
#include "numerics/scalar.h"

enum { H2AD_BRANCH_COLUMNS = 11, H2AD_SHARED_COLUMNS = 5 };

typedef struct h2ad_candidate_table {
    const h2ad_group_fit *fits;
    const double *angles; /* h2ad_group_rows() for each group in turn */
    const int *counts;    /* of those, how many are candidates */
} h2ad_candidate_table;

/* The most candidates that the group can have. */
static inline int h2ad_group_rows(const h2ad_line_array *line, int group) {
    return (int)(2.0 * h2ad_pitch(line, group)) + 1;
}

static inline int h2ad_candidate_columns(const h2ad_line_array *line) {
    return line->groups * H2AD_BRANCH_COLUMNS + H2AD_SHARED_COLUMNS;
}

int h2ad_candidate_rows(const h2ad_line_array *line);

/* From u = sin(theta) to the group's nearest candidate, in turns of its phase. */
static inline double h2ad_turns_to_nearest(const h2ad_group_fit *fit, double pitch, double u) {
    const double turns = fit->phase / 360.0 - pitch * u;
    return turns - h2ad_round(turns);
}

/* Rows without a candidate are zeros. With a `scratch` that only counts, it reads only `line` and
 * the manifold's sizes. */
void h2ad_describe_candidates(const h2ad_line_array *line, const h2ad_manifold *manifold,
                              const h2ad_covariance *covariance, const h2ad_candidate_table *table,
                              h2ad_arena *scratch, float *features);

#endif
