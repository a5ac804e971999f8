/* The Cramer-Rao bound, from the Fisher information of a Gaussian model
 * (Slepian-Bangs): uncorrelated sources of unknown power in white noise of unknown power. */
#ifndef H2AD_BOUND_H
#define H2AD_BOUND_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

size_t h2ad_line_bound_scratch(const h2ad_line_array *line, int sources);

/* Each source's least standard deviation in degrees; infinity where the data cannot tell. Unless
 * the array is coherent, the groups' information adds. `snr` is a power ratio at one antenna. */
h2ad_error h2ad_line_bound(const h2ad_line_array *line, int sources, const double *angles,
                           const double *snr, double snapshots, void *scratch, size_t bytes,
                           double *std);

size_t h2ad_general_bound_scratch(const h2ad_general_array *general, int sources);

/* The same for a valid general array. With one angle, the elevations are not read and their errors
 * are 0. */
h2ad_error h2ad_general_bound(const h2ad_general_array *general, int sources,
                              const h2ad_direction *directions, const double *snr, double snapshots,
                              void *scratch, size_t bytes, h2ad_direction *std);

#ifdef __cplusplus
}
#endif
#endif
