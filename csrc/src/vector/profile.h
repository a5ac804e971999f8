/* The likelihood's spectrum. */
#ifndef H2AD_VECTOR_PROFILE_H
#define H2AD_VECTOR_PROFILE_H

#include "vector/observation.h"

/* With Q the model of the other sources, a source gains x - 1 - log x nats a snapshot in a
 * direction where x = a^H Q^-1 S Q^-1 a / a^H Q^-1 a. The level is -10 log10(1 + loss), for the
 * least loss in nats at which one of the fit's sources could move there. With no sources it is x
 * itself, in dB. */
void h2ad_vector_profile(const h2ad_observation *observation, int sources,
                         const h2ad_vector_fit *fit, const h2ad_direction *directions, size_t count,
                         double *level_db);

#endif
