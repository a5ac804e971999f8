/* What the phases that a subspace method found in one uniform group are worth. */
#ifndef H2AD_GROUP_FIT_H
#define H2AD_GROUP_FIT_H

#include "h2ad/estimator.h"
#include "methods/subspace.h"

typedef struct h2ad_group_fit {
    int count;
    double phase[H2AD_MAX_SOURCES];    /* degrees */
    double variance[H2AD_MAX_SOURCES]; /* of each phase from noise alone, in square turns */
    double power[H2AD_MAX_SOURCES];    /* in one channel, on the covariance's scale */
    double noise;                      /* the same */
    double misfit;   /* the phase variance that the eigenvectors' flaws suggest, in square turns */
    double evidence; /* the log-likelihood ratio of the waves against noise */
    double eigen_share, wave_share; /* of the trace: in the signal subspace, and in the waves */
    /* Ambiguous if only some of the waves are more than noise. Aliases are not considered. */
    h2ad_status status;
} h2ad_group_fit;

/* Fill in the rest of `fit` from its count and phases. `scratch` may only count. */
void h2ad_judge_phases(const h2ad_group *group, const h2ad_subspace *subspace, h2ad_arena *scratch,
                       h2ad_group_fit *fit);

/* Noise alone passes this evidence about once in 3,000 blocks, when the best of `cells` is taken.
 */
double h2ad_evidence_threshold(int cells);

/* A result from the fit of an array's only group: each phase's likeliest direction, and the others
 * as aliases. With no signal it has no sources, unless `keep`. */
void h2ad_report_group(const h2ad_line_array *line, const h2ad_group_fit *fit, bool keep,
                       h2ad_result *result);

#endif
