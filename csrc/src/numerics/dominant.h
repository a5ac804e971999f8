/* The largest eigenpair of a Hermitian matrix, several times as fast as eigen.h, where it provably
 * stands clear of the others. */
#ifndef H2AD_DOMINANT_H
#define H2AD_DOMINANT_H

#include "base/arena.h"
#include "base/lanes.h"

/* False, with nothing written, without that proof. The vector is good to 1e-5 of what the noise
 * turns it by. The other arguments are as for h2ad_eigen(). */
H2AD_VARIANTS(bool, h2ad_dominant_eigenpair,
              (int n, h2ad_split matrix, double *value, h2ad_split vector, double *work));

#endif
