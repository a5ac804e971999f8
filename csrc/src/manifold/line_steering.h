/* A line array in terms of u = sin(theta), for the methods that are only for lines. */
#ifndef H2AD_LINE_STEERING_H
#define H2AD_LINE_STEERING_H

#include "h2ad/estimator.h"

/* Wavelengths from one of a group's subarrays to the next. */
static inline double h2ad_pitch(const h2ad_line_array *line, int group) {
    return line->spacing * line->subarray_size[group];
}

/* The power gain of a group's first subarray at u = sin(theta): from 0 to its size. */
double h2ad_subarray_gain(const h2ad_line_array *line, int group, double u);

/* Whether all of each group's subarrays have one phase code, so that the group is a uniform line.
 */
bool h2ad_groups_uniform(const h2ad_line_array *line);

double h2ad_sine_of(double degrees);

/* The source at u = sin(theta), whose variance is in u, and whose `snr` is a power ratio. */
h2ad_source h2ad_line_source(double angle, double u, double variance, double snr);

/* Add the direction at u = sin(theta), if it is within its errors of the view and there is room. */
void h2ad_add_alias(double u, double variance, h2ad_result *result);

/* Whether u lies in the view, give or take its errors. */
bool h2ad_visible(double u, double variance);

#endif
