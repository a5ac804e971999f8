/* Noise that is white, or has been whitened, only roughly: its covariance is as uneven as that of
 * fewer snapshots would be. Impulses, a narrow filter and any flaw of the noise's model do that. */
#ifndef H2AD_ROUGH_H
#define H2AD_ROUGH_H

#include "decide/inquiry.h"

typedef struct h2ad_rough {
    double times; /* as uneven as it should be, as a variance; 1 where it is not */
    double whole; /* the evidence for the covariances, if they could be anything */
    double hoped; /* about the most that a fit could then have */
} h2ad_rough;

/* By the signals in smooth noise. */
h2ad_rough h2ad_measure_roughness(const h2ad_inquiry *inquiry);

/* Find the signals again, in such noise. Returns the evidence for it alone. */
double h2ad_adopt_roughness(h2ad_inquiry *inquiry, const h2ad_rough *rough);

#endif
