/* The electromagnetic vector sensor: its manifold and its bound. With polar angle theta = 90
 * degrees less the elevation, and azimuth phi,
 *
 *     t = (cos theta cos phi, cos theta sin phi, -sin theta)     f = (-sin phi, cos phi, 0)
 *     e = sin gamma exp(j eta) t + cos gamma f                   h = sin gamma exp(j eta) f - cos
 * gamma t
 *
 * so that e x conj(h) points at the source. A sensor with `physical_h` reports -h. */
#ifndef H2AD_VECTOR_H
#define H2AD_VECTOR_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { H2AD_VECTOR_BOUND_MAX_SNR_DB = 100 };

/* Each channel's response to a unit source. Angles are degrees. The polarization is the
 * one given here, whatever the sensor assumes. */
void h2ad_vector_steering(const h2ad_vector_sensor *sensor, h2ad_direction direction, double gamma,
                          double eta, double *re, double *im);

size_t h2ad_vector_bound_scratch(void);

/* Set each source's `std` to the Cramer-Rao bound for its direction, polarization and `snr_db`:
 * infinity where the data cannot tell. The sources are uncorrelated, the noise power is unknown,
 * and so are the polarizations unless the sensor knows them. `power_spread_db` is as in
 * h2ad_options. */
h2ad_error h2ad_vector_bound(const h2ad_vector_sensor *sensor, int count, h2ad_source *sources,
                             double snapshots, double power_spread_db, void *scratch, size_t bytes);

#ifdef __cplusplus
}
#endif
#endif
