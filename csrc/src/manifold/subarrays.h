/* The response of a run of equal subarrays along a line. Every use of a line's response comes here.
 */
#ifndef H2AD_SUBARRAYS_H
#define H2AD_SUBARRAYS_H

#include "numerics/products.h"

typedef struct h2ad_subarrays {
    int count, size;
    int first;     /* the antennas from the phase reference to the run */
    double middle; /* the slope holds the phase still at this antenna */
    bool alike;    /* all have the weights of the first */
    /* Each antenna's complex weight; or if that is null, its shifter's phase; or else 1. */
    h2ad_split weights;
    const double *phases_rad;
} h2ad_subarrays;

/* Each subarray's sum of weight[n] z^n, and unless `slope` is null its derivative by z's turns. */
H2AD_VARIANTS(void, h2ad_subarrays_respond,
              (const h2ad_subarrays *run, h2ad_complex z, h2ad_split response, h2ad_split slope));

#endif
