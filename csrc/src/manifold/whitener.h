/* The noise of a general array's channels, and the matrix T that makes it white and of power 1. */
#ifndef H2AD_WHITENER_H
#define H2AD_WHITENER_H

#include "base/arena.h"
#include "h2ad/array.h"

/* With neither part it is the identity. */
typedef struct h2ad_whitener {
    int channels;
    double *scale;     /* the diagonal, where channels share no noise */
    h2ad_split matrix; /* or else the lower triangle */
} h2ad_whitener;

static inline bool h2ad_shares_noise(const h2ad_general_array *array) {
    return array->combiner_re && !array->channel_noise;
}

/* Whether the noise is other than white and of power 1, as far as the description alone shows. */
static inline bool h2ad_colours_noise(const h2ad_general_array *array) {
    return !array->channel_noise && (array->combiner_re || array->weights_re || array->feed);
}

/* Fill the lower triangle of the channels' noise covariance. `powers` gets an entry a feed. */
void h2ad_noise_covariance(const h2ad_general_array *array, double *powers, h2ad_split matrix);

h2ad_whitener h2ad_whitener_plan(const h2ad_general_array *array, h2ad_arena *memory);

/* x = T x */
void h2ad_whiten_vector(const h2ad_whitener *whitener, h2ad_split x);

/* matrix = T matrix T^H, and unless it is null, mean = T mean. */
void h2ad_whiten(const h2ad_whitener *whitener, h2ad_split matrix, h2ad_split mean);

#endif
