/* The Root-MUSIC polynomial: a(z)^H (I - V V^H) a(z) on the unit circle, for a[i] = z^i. */
#ifndef H2AD_POLYNOMIAL_H
#define H2AD_POLYNOMIAL_H

#include "base/lanes.h"
#include "methods/subspace.h"

/* Its coefficients of z^0 to z^(window - 1), taken from `scratch`. */
H2AD_VARIANTS(h2ad_split, h2ad_music_lags, (const h2ad_subspace *subspace, h2ad_arena *scratch));

/* Its value at a point of the unit circle: positive, and least toward a source. */
double h2ad_music_null(int window, h2ad_split lags, double re, double im);

/* Take from `memory`, and fill, the table of first guesses for this window's roots. */
h2ad_split h2ad_plan_guesses(int window, h2ad_arena *memory);

/* Its roots inside the circle, taken from `scratch`, as h2ad_mirrored_roots() orders them. */
h2ad_error h2ad_music_roots(h2ad_isa isa, const h2ad_subspace *subspace, h2ad_split guesses,
                            int wanted, h2ad_arena *scratch, h2ad_split *roots);

#endif
