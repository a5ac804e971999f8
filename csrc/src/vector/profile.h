/* The likelihood's spectrum. */
#ifndef H2AD_VECTOR_PROFILE_H
#define H2AD_VECTOR_PROFILE_H

#include "vector/observation.h"

/* With Q the model of the other sources, moving one source to a direction gains x - 1 - log x a
 * snapshot, where x = a^H Q^-1 S Q^-1 a / a^H Q^-1 a. The level is the greatest x over the fit's
 * sources, if any. */
void h2ad_vector_profile(const h2ad_observation *observation, int sources,
                         const h2ad_vector_fit *fit, const h2ad_direction *directions, size_t count,
                         double *level_db);

#endif
