/* The default estimator for a line array or a general one. */
#ifndef H2AD_LIKELIHOOD_H
#define H2AD_LIKELIHOOD_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Maximum likelihood for any phases, spacing and group sizes, from one snapshot up. */
extern const h2ad_method h2ad_likelihood;

/* The same for a general array alone, where it also takes a given number of sources that is no less
 * than the channels, if they are independent and the array has enough distinct baselines. */
extern const h2ad_method h2ad_general_likelihood;

#ifdef __cplusplus
}
#endif
#endif
