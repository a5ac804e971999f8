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

/* ESPRIT by least squares and by total least squares, for one uniform group. */
extern const h2ad_method h2ad_esprit, h2ad_tls_esprit;

/* Root-MUSIC on the difference coarray of a line of single antennas, which may be sparse. */
extern const h2ad_method h2ad_coarray_music;

/* Sparse Bayesian learning on a grid. */
extern const h2ad_method h2ad_sbl;

/* MUSIC, with the sources counted by the minimum description length or by Akaike's criterion. */
extern const h2ad_method h2ad_mdl, h2ad_aic, h2ad_vector_mdl, h2ad_vector_aic;

#ifdef __cplusplus
}
#endif
#endif
