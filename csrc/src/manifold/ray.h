/* Directions as unit vectors. */
#ifndef H2AD_RAY_H
#define H2AD_RAY_H

#include "h2ad/elementary.h"
#include "manifold/manifold.h"

typedef struct h2ad_vector {
    double x, y, z;
} h2ad_vector;

/* A direction, and its derivative along each of a manifold's axes. */
typedef struct h2ad_ray {
    h2ad_vector unit, rate[H2AD_MOST_AXES];
} h2ad_ray;

static inline h2ad_vector h2ad_vector_at(const double *xyz) {
    return (h2ad_vector){xyz[0], xyz[1], xyz[2]};
}

static inline double h2ad_inner(h2ad_vector a, h2ad_vector b) {
    return a.x * b.x + a.y * b.y + a.z * b.z;
}

static inline h2ad_vector h2ad_scaled(double factor, h2ad_vector a) {
    return (h2ad_vector){factor * a.x, factor * a.y, factor * a.z};
}

/* a + factor b */
static inline h2ad_vector h2ad_plus(h2ad_vector a, double factor, h2ad_vector b) {
    return (h2ad_vector){a.x + factor * b.x, a.y + factor * b.y, a.z + factor * b.z};
}

/* Its rates are the unit vectors of rising azimuth and of rising elevation. */
h2ad_ray h2ad_ray_toward(h2ad_direction direction);

/* For a vector of any length. The azimuth is from -180 to 180. */
h2ad_direction h2ad_angles_of(h2ad_vector vector);

#endif
