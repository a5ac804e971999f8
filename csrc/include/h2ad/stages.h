/* The hybrid array paper's estimators, and their steps one at a time. A group's phase is the step
 * from one channel to the next, 360 spacing M sin(theta) degrees, which is known only modulo 360.
 */
#ifndef H2AD_STAGES_H
#define H2AD_STAGES_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

extern const h2ad_method h2ad_crlb_ratio, h2ad_crlb_weighted, h2ad_root_music;

size_t h2ad_group_roots_scratch(int channels);

/* Root-MUSIC on `group`, a covariance of one aperture; `smoothing` is a window, or 0. `re` and `im`
 * get the `wanted` roots inside the unit circle that lie nearest to it, nearest first: `sources` of
 * them are the signal's, and there is one fewer in all than channels in the window. */
h2ad_error h2ad_group_roots(h2ad_isa isa, const h2ad_covariance *group, int sources, int smoothing,
                            int wanted, void *scratch, size_t bytes, double *re, double *im);

/* A root's phase, in degrees. */
double h2ad_root_phase(double re, double im);

/* Room enough for a group's candidates; `pitch` is spacing times M, in wavelengths. */
int h2ad_most_candidates(double pitch);

/* The visible angles that give this phase, ascending, and their number. Where none is visible, the
 * nearer end of the view is the one candidate. */
int h2ad_candidates(double pitch, double phase, double *angles);

typedef struct h2ad_candidate_set {
    const double *angles; /* ascending */
    int count;            /* at least 1 */
} h2ad_candidate_set;

/* Choose one candidate from each of up to H2AD_MAX_GROUPS sets, with the least sum of squared
 * pairwise distances. The cost is groups times the total of the counts. */
void h2ad_select(int groups, const h2ad_candidate_set *sets, double *chosen);

/* The weighted mean. The weights must have a positive sum. */
double h2ad_fuse(int groups, const double *angles, const double *weights);

/* M^2 K (K^2 - 1): to leading order, a group's 1 / CRLB while its subarrays have full gain. */
double h2ad_ratio_weight(const h2ad_line_array *line, int group);

#ifdef __cplusplus
}
#endif
#endif
