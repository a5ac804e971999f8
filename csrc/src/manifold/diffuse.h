/* How noise that arrives from all directions is correlated between bare antennas. */
#ifndef H2AD_DIFFUSE_H
#define H2AD_DIFFUSE_H

#include "manifold/manifold.h"

/* Room for a manifold's `field`, where it may have one: two antennas could not tell it from a
 * source. It is null otherwise, and while the arena only counts. */
h2ad_correlations *h2ad_take_field(h2ad_manifold *manifold, h2ad_arena *memory);

/* For two antennas this many wavelengths apart, in space and in the x-y plane. A `leak` is at most
 * 1 over the number of an antenna's nearest neighbours, which keeps the correlations possible. */
h2ad_correlations h2ad_correlations_at(double apart, double level, double leak);

#endif
