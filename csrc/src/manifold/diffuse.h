/* How noise that arrives from all directions is correlated between bare antennas. */
#ifndef H2AD_DIFFUSE_H
#define H2AD_DIFFUSE_H

#include "manifold/manifold.h"

/* Room for a manifold's `field`, where it may have one: two antennas could not tell it from a
 * source. It is null otherwise, and while the arena only counts. */
double *h2ad_take_field(h2ad_manifold *manifold, h2ad_arena *memory);

/* For two antennas this many wavelengths apart, in space and in the x-y plane. */
void h2ad_set_field(double *field, size_t antennas, size_t later, size_t earlier, double apart,
                    double level);

#endif
