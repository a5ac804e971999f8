#ifndef H2AD_STEERING_H
#define H2AD_STEERING_H

#include "h2ad/array.h"

/* The power gain of a group's first subarray at u = sin(theta): from 0 to its size. */
double h2ad_subarray_gain(const h2ad_line_array *line, int group, double u);

/* Whether all of each group's subarrays have one phase code, so that the group is a uniform line.
 */
bool h2ad_groups_uniform(const h2ad_line_array *line);

#endif
