/* The last fit of the places, and their whole errors. */
#ifndef H2AD_ERRORS_H
#define H2AD_ERRORS_H

#include "decide/inquiry.h"

typedef struct h2ad_bearing {
    h2ad_place place;
    double snr;
    h2ad_spread spread;
    double systematic; /* the array's share of it */
} h2ad_bearing;

/* A bearing for each of the fit's sources. The inquiry must be in its view, and is left in any. */
void h2ad_measure_bearings(h2ad_inquiry *inquiry, const h2ad_fit *fit, h2ad_bearing *bearings);

/* Make one of any bearings that are as close as the ends of a moving source's path, and leave out
 * the images of I/Q imbalance. Returns how many are left. */
int h2ad_merge_bearings(const h2ad_inquiry *inquiry, const h2ad_fit *fit, h2ad_bearing *bearings);

static inline double h2ad_total_variance(h2ad_spread spread) {
    return spread.variance[0] + spread.variance[1];
}

#endif
