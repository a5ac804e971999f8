#include "manifold/ray.h"

#include "numerics/scalar.h"

h2ad_ray h2ad_ray_toward(h2ad_direction direction) {
    double cosine;
    double sine;
    double level = 1.0;
    double height = 0.0;
    h2ad_cis(direction.angle / 360.0, &cosine, &sine);
    if (direction.elevation != 0.0) {
        h2ad_cis(direction.elevation / 360.0, &level, &height);
    }
    return (h2ad_ray){{level * cosine, level * sine, height},
                      {{-sine, cosine, 0.0}, {-height * cosine, -height * sine, level}}};
}

h2ad_direction h2ad_angles_of(h2ad_vector vector) {
    const double level = sqrt(vector.x * vector.x + vector.y * vector.y);
    return (h2ad_direction){H2AD_DEGREES_PER_RADIAN * h2ad_atan2(vector.y, vector.x),
                            H2AD_DEGREES_PER_RADIAN * h2ad_atan2(vector.z, level)};
}
