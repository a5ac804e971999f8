#ifndef H2AD_STEERING_H
#define H2AD_STEERING_H

#include "h2ad/array.h"

/* Wavelengths from one of a group's subarrays to the next. */
static inline double h2ad_pitch(const h2ad_line_array *line, int group) {
    return line->spacing * line->subarray_size[group];
}

/* The power gain of a group's first subarray at u = sin(theta): from 0 to its size. */
double h2ad_subarray_gain(const h2ad_line_array *line, int group, double u);

/* Whether all of each group's subarrays have one phase code, so that the group is a uniform line.
 */
bool h2ad_groups_uniform(const h2ad_line_array *line);

#endif
