/* Samples to covariance: unnormalised sums of x x^H, as doubles. */
#ifndef H2AD_COVARIANCE_H
#define H2AD_COVARIANCE_H

#include "h2ad/common.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A sample is I then Q. */
typedef enum h2ad_sample_type { H2AD_INT16 = 0, H2AD_COMPLEX64, H2AD_COMPLEX128 } h2ad_sample_type;

/* One block of samples, channel after channel. */
typedef struct h2ad_block {
    const void *samples;
    h2ad_sample_type type;
    int channels;
    size_t snapshots;
    size_t stride; /* samples from one channel's start to the next one's; 0 for `snapshots` */
} h2ad_block;

/* Only channels that share a phase reference are worth correlating. Each such run of channels is an
 * aperture, and a covariance holds one square matrix for each. */
typedef struct h2ad_layout {
    int apertures;
    int channels[H2AD_MAX_GROUPS];
} h2ad_layout;

typedef struct h2ad_covariance {
    h2ad_layout layout;
    double *re, *im;  /* the apertures' whole Hermitian matrices, row by row, one after another */
    double snapshots; /* how many were summed */
} h2ad_covariance;

/* Doubles in each of a covariance's `re` and `im`. */
size_t h2ad_layout_entries(const h2ad_layout *layout);
int h2ad_layout_channels(const h2ad_layout *layout);

/* Fill `covariance`, whose layout and storage the caller has set. Exact for int16, up to
 * H2AD_MAX_EXACT_SNAPSHOTS. complex64 is redone in double where its range or its noise floor needs
 * that. Fails with H2AD_ERROR_NOT_FINITE for NaN, infinity, or sums beyond a double's range. */
h2ad_error h2ad_covariance_compute(h2ad_isa isa, const h2ad_block *block,
                                   h2ad_covariance *covariance);

/* The share of samples whose I or Q reaches `full_scale` in magnitude. */
double h2ad_clipped_share(h2ad_isa isa, const h2ad_block *block, double full_scale);

#ifdef __cplusplus
}
#endif
#endif
