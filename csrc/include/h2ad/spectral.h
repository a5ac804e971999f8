/* The classical estimators for a line array or a general one. */
#ifndef H2AD_SPECTRAL_H
#define H2AD_SPECTRAL_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The highest peaks of a spectrum, for any of those. The count, the status and the standard
 * errors are the likelihood's, and a peak that it disagrees with is ambiguous. */
extern const h2ad_method h2ad_music, h2ad_capon, h2ad_bartlett;

/* Least-squares ESPRIT, for one uniform group. */
extern const h2ad_method h2ad_esprit;

#ifdef __cplusplus
}
#endif
#endif
