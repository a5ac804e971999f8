/* The matrices inside a covariance. */
#ifndef H2AD_MATRIX_H
#define H2AD_MATRIX_H

#include "base/arena.h"
#include "base/lanes.h"
#include "h2ad/covariance.h"
#include "numerics/products.h"

/* Whether it has storage, and a layout within the limits. */
bool h2ad_covariance_valid(const h2ad_covariance *covariance);

h2ad_covariance h2ad_take_covariance(h2ad_arena *arena, const h2ad_layout *layout);

/* One aperture's matrix. */
h2ad_split h2ad_aperture(const h2ad_covariance *covariance, int aperture);

double h2ad_covariance_trace(const h2ad_covariance *covariance);

/* Complete a Hermitian matrix from its lower triangle. */
void h2ad_mirror_lower(int n, h2ad_split matrix);

/* Scale by a power of two to a trace in [1, 2), unless it is 0. Returns the factor. */
double h2ad_normalise(h2ad_isa isa, h2ad_covariance *covariance);

/* Check a caller's covariance and copy it, normalised. It has the layout of `copy`, or is whole. */
h2ad_error h2ad_import_covariance(h2ad_isa isa, const h2ad_covariance *given,
                                  h2ad_covariance *copy);

H2AD_VARIANTS(void, h2ad_scale, (size_t count, double factor, double *values));

#endif
