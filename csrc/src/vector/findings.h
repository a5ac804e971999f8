/* What fitted paths say of each source. */
#ifndef H2AD_FINDINGS_H
#define H2AD_FINDINGS_H

#include "vector/paths.h"

/* Whether each source has power, and each that is partly polarized has it in both polarizations. */
bool h2ad_paths_are_heard(const h2ad_observation *observation, const h2ad_paths *paths);

/* Each source's direction, polarization and SNR. */
void h2ad_describe_paths(const h2ad_observation *observation, const h2ad_paths *paths,
                         h2ad_result *result);

/* Set each source's `std`. Its variance is this many times the Fisher information's. */
h2ad_precision h2ad_paths_precision(const h2ad_observation *observation, const h2ad_paths *paths,
                                    double times, h2ad_source *sources);

/* Whether the paths' misfit is likelier that of errors in the channels than of chance. Then set the
 * precision and each `std` to what the paths have on such a sensor. */
bool h2ad_precision_with_errors(const h2ad_observation *observation, const h2ad_paths *paths,
                                h2ad_precision *precision, h2ad_source *sources);

#endif
