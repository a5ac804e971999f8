/* Noise whose power differs between E and H, or from channel to channel. */
#ifndef H2AD_UNEVEN_H
#define H2AD_UNEVEN_H

#include "vector/observation.h"

/* If such noise explains the eigenvalues with fewer components than white noise does, set `uneven`
 * to the observation with that noise made white, and return true. */
bool h2ad_find_uneven_noise(const h2ad_observation *white, const h2ad_vector_work *work,
                            h2ad_observation *uneven);

/* As h2ad_observe(), but with such noise made white if that saves two components or more. It is for
 * methods that weigh no rivals. */
h2ad_error h2ad_observe_whitened(const h2ad_plan *plan, const h2ad_covariance *prepared,
                                 const h2ad_vector_work *work, h2ad_observation *observation);

/* In nats, for the observation's kind of noise. */
double h2ad_noise_price(const h2ad_observation *observation);

#endif
