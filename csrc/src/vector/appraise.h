/* The verdict on directions that came from somewhere else than the likelihood's search. */
#ifndef H2AD_APPRAISE_H
#define H2AD_APPRAISE_H

#include "vector/observation.h"

/* Complete `result`, whose count and directions the caller has set; those stay as they are.
 *
 * The likelihood is fitted from those directions, locally. That fit gives the powers, polarizations
 * and status, and each `std` is the fit's own together with how far the fit has moved the source.
 */
void h2ad_assess_directions(const h2ad_observation *observation, const h2ad_vector_work *work,
                            h2ad_result *result);

/* What all these methods refuse. */
const char *h2ad_assess_refusal(const h2ad_array *array, const h2ad_options *options);

/* The same from a prepared covariance. Of the plan it reads only the sensor and the options. */
void h2ad_take_assess_scratch(h2ad_isa isa, h2ad_arena *scratch);
h2ad_error h2ad_vector_assess(const h2ad_plan *plan, const h2ad_covariance *prepared,
                              h2ad_arena scratch, h2ad_result *result);

#endif
