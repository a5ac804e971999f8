/* One plane wave of a given phase, fitted to one uniform group. */
#ifndef H2AD_GROUP_FIT_H
#define H2AD_GROUP_FIT_H

#include "h2ad/estimator.h"
#include "methods/subspace.h"

typedef struct h2ad_group_fit {
    double phase;                   /* degrees */
    double variance;                /* of that from noise alone, in square turns */
    double power;                   /* in one channel, on the covariance's scale */
    double noise;                   /* the same */
    double eigen_share, wave_share; /* of the trace: in the first eigenvector, and in the wave */
} h2ad_group_fit;

/* Fill in the rest of `fit` from its phase. `scratch` may only count. */
void h2ad_fit_wave(const h2ad_group *group, const h2ad_subspace *subspace, h2ad_arena *scratch,
                   h2ad_group_fit *fit);

/* The SNR at one antenna, as a power ratio, of a source at u = sin(theta). `gains` gets each
 * group's subarray gain there. */
double h2ad_pooled_snr(const h2ad_line_array *line, const h2ad_group_fit *fits, double u,
                       double *gains);

#endif
