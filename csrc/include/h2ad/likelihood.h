/* The default estimator for a line array or a general one. */
#ifndef H2AD_LIKELIHOOD_H
#define H2AD_LIKELIHOOD_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Maximum likelihood for any phases, spacing and group sizes, from one snapshot up. */
extern const h2ad_method h2ad_likelihood;

#ifdef __cplusplus
}
#endif
#endif
