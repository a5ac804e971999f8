/* What one more source would gain, from a sweep's q and s in each look. */
#ifndef H2AD_SCORE_H
#define H2AD_SCORE_H

#include "fit/fit.h"

/* Less than this of a source, in a look, is rounding. */
#define H2AD_LEAST_HEARD 1e-9

/* A parabola through four points a beam falls short of the peak by at most 0.9% of its energy. */
#define H2AD_INTERPOLATION_ERROR 0.015

/* What takes the place of s in the first look's grid, while the ratio's gain takes that of q. */
typedef struct h2ad_outcome {
    float left; /* the share of the energy */
    float power;
} h2ad_outcome;

static inline h2ad_outcome h2ad_outcome_at(const h2ad_problem *problem, size_t point) {
    h2ad_outcome found;
    memcpy(&found, problem->scan.grid.im + point, sizeof found);
    return found;
}

static inline h2ad_split h2ad_look_grid(const h2ad_problem *problem, int look) {
    return h2ad_split_at(problem->scan.grid, look * h2ad_grid_points(problem->manifold));
}

/* What the error of a place that a parabola gave may hide of its gain, along one axis. */
static inline double h2ad_hidden_gain(const h2ad_problem *problem, h2ad_outcome outcome) {
    return H2AD_INTERPOLATION_ERROR * problem->channels * (1.0 - outcome.left) / outcome.left;
}

/* A peak that gains less than this, beside one that gains `best`, may be left out. */
static inline double h2ad_least_listed(const h2ad_problem *problem, double best) {
    return 0.2 * h2ad_min(best, problem->channels);
}

/* Score the stretch of points from `first` on, where the model leaves this `energy`. */
H2AD_VARIANTS(void, h2ad_score, (const h2ad_problem *problem, double energy, size_t first));

/* From a folded sweep of these forms, fill in the peaks and return true, unless only the whole grid
 * can tell where they are. */
H2AD_VARIANTS(bool, h2ad_shortlist,
              (const h2ad_problem *problem, const h2ad_form forms[2], double energy, double least,
               h2ad_peaks *peaks));

#endif
