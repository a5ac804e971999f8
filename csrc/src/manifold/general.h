/* What follows from a general array's description, with no plan. */
#ifndef H2AD_GENERAL_H
#define H2AD_GENERAL_H

#include "manifold/ray.h"

const char *h2ad_general_refusal(const h2ad_array *array);

static inline h2ad_vector h2ad_position(const h2ad_general_array *array, int antenna) {
    return h2ad_vector_at(array->positions + 3 * (size_t)antenna);
}

static inline int h2ad_feed_of(const h2ad_general_array *array, int antenna) {
    return array->feed ? array->feed[antenna] : antenna;
}

/* An antenna's weight in its feed, without its shifter and with it. */
h2ad_complex h2ad_fixed_weight(const h2ad_general_array *array, int antenna);
h2ad_complex h2ad_shifted_weight(const h2ad_general_array *array, int antenna);

/* The mean of the positions. */
h2ad_vector h2ad_middle(const h2ad_general_array *array);

/* The covariance of the positions' components along `a` and along `b`. */
double h2ad_moment(const h2ad_general_array *array, h2ad_vector a, h2ad_vector b);

/* The length of a filled aperture with beams as narrow as the antennas', along a unit vector. */
double h2ad_width(const h2ad_general_array *array, h2ad_vector along);

/* How many of the pairs of channels differ in the step between their antennas. Behind a combiner,
 * and in a table, all count. The time grows as the channels' fourth power. */
int h2ad_distinct_baselines(const h2ad_general_array *array);

/* out = matrix x. With no matrix it is `x`, or zeros if that has no entries. */
void h2ad_multiply(int rows, int columns, const double *re, const double *im, h2ad_split x,
                   h2ad_split out);

/* What each antenna sees of a unit source. */
void h2ad_antenna_signals(const h2ad_general_array *array, h2ad_vector unit, h2ad_split signals);

/* The channels, from `signals` that have passed the shifters. `work` has an entry for each feed and
 * each channel. */
void h2ad_combine(const h2ad_general_array *array, h2ad_vector unit, h2ad_split signals,
                  h2ad_split work, h2ad_split channels);

/* The channels, from one feed that carries 1 and with no pattern. `work` is as above. */
void h2ad_pass_feed(const h2ad_general_array *array, int feed, h2ad_split work,
                    h2ad_split channels);

#endif
