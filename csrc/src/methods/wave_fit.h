/* The least-squares fit of plane waves of given phases to a uniform line's covariance. */
#ifndef H2AD_WAVE_FIT_H
#define H2AD_WAVE_FIT_H

#include "base/arena.h"
#include "base/lanes.h"

/* A has the waves as columns, G is A^H A, and P projects onto them. */
typedef struct h2ad_wave_fit {
    double captured;                   /* tr(P R) */
    double power[H2AD_MAX_SOURCES];    /* of each wave in one channel, noise's share included */
    double leverage[H2AD_MAX_SOURCES]; /* that share: the diagonal of G^-1 */
    double
        curvature[H2AD_MAX_SOURCES]; /* d^H (I - P) d, for the wave's derivative d by its phase */
} h2ad_wave_fit;

/* Phases are in degrees. `scratch` may only count. */
H2AD_VARIANTS(void, h2ad_fit_waves,
              (int n, h2ad_split matrix, int count, const double *phases, h2ad_arena *scratch,
               h2ad_wave_fit *fit));

#endif
