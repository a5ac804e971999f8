/* What the bound of every kind of array checks alike. */
#ifndef H2AD_BOUND_ARGUMENTS_H
#define H2AD_BOUND_ARGUMENTS_H

#include "h2ad/common.h"

static inline bool h2ad_bound_takes(int sources, const double *snr, double snapshots) {
    bool valid = snr && sources >= 1 && sources <= H2AD_MAX_SOURCES && snapshots > 0.0;
    for (int k = 0; valid && k < sources; k++) {
        valid = snr[k] >= 0.0 && snr[k] <= 1e100;
    }
    return valid;
}

#endif
