/* A place is a direction's cosine along a line of antennas, or its two cosines in their plane. */
#include "manifold/chart.h"

#include "manifold/general.h"
#include "numerics/scalar.h"

/* Only a pattern, or antennas out of the plane, feel the rate across it. That is infinite at the
 * horizon, and is held to what it is this many radians above. */
static const double LEAST_RISE = 1e-3;

/* Rows and columns follow the array's principal axes where its two coordinates correlate by more.
 */
static const double SKEWED = 0.1;

static double squared_radius(h2ad_place place) {
    return place.at[0] * place.at[0] + place.at[1] * place.at[1];
}

static h2ad_place confine(h2ad_place place) {
    const double radius = squared_radius(place) > 1.0 ? sqrt(squared_radius(place)) : 1.0;
    return (h2ad_place){{place.at[0] / radius, place.at[1] / radius}};
}

/* The change of the cosines for a unit step along each axis. With two, the first axis leads
 * straight toward the horizon and the second along it, so that a fit can slide there. */
typedef struct frame {
    h2ad_place axis[H2AD_MOST_AXES];
} frame;

static frame frame_at(const h2ad_chart *chart, h2ad_place place) {
    const double *scale = chart->scale;
    const h2ad_place outward = {{place.at[0] / scale[0], place.at[1] / scale[1]}};
    const double length = sqrt(squared_radius(outward));
    const bool turned = chart->view.angles == 2 && length > 1e-9;
    const double cosine = turned ? outward.at[0] / length : 1.0;
    const double sine = turned ? outward.at[1] / length : 0.0;
    return (frame){
        {{{cosine / scale[0], sine / scale[1]}}, {{-sine / scale[0], cosine / scale[1]}}}};
}

static h2ad_vector in_space(const h2ad_chart *chart, h2ad_place cosines, double across) {
    const h2ad_vector flat =
        h2ad_plus(h2ad_scaled(cosines.at[0], chart->along[0]), cosines.at[1], chart->along[1]);
    return h2ad_scaled(chart->level, h2ad_plus(flat, across, chart->normal));
}

static double rise_of(h2ad_place place) {
    return sqrt(h2ad_max(1.0 - squared_radius(place), 0.0));
}

static h2ad_vector unit_at(const h2ad_chart *chart, h2ad_place place) {
    h2ad_vector unit = in_space(chart, place, rise_of(place));
    unit.z += chart->height;
    return unit;
}

static double inner(h2ad_place a, h2ad_place b) {
    return a.at[0] * b.at[0] + a.at[1] * b.at[1];
}

/* With the rates that it would have at this `rise` above the plane. */
static h2ad_ray ray_at_rise(const h2ad_chart *chart, h2ad_place place, double rise) {
    const frame axes = frame_at(chart, place);
    h2ad_ray ray = {.unit = unit_at(chart, place)};
    ray.rate[0] = in_space(chart, axes.axis[0], -inner(place, axes.axis[0]) / rise);
    ray.rate[1] = in_space(chart, axes.axis[1], 0.0);
    return ray;
}

static h2ad_ray ray_at(const h2ad_chart *chart, h2ad_place place) {
    return ray_at_rise(chart, place, h2ad_max(rise_of(place), LEAST_RISE));
}

static double error_along(const h2ad_chart *chart, const h2ad_ray *ray, h2ad_spread spread,
                          h2ad_vector tangent) {
    const double first = h2ad_inner(ray->rate[0], tangent);
    const double second = h2ad_inner(ray->rate[1], tangent);
    double variance = first * first * spread.variance[0];
    if (chart->view.angles == 2) {
        variance += second * (second * spread.variance[1] + 2.0 * first * spread.covariance);
    }
    return h2ad_finite(variance) ? H2AD_DEGREES_PER_RADIAN * sqrt(fabs(variance)) : INFINITY;
}

static h2ad_direction errors_at_rise(const h2ad_chart *chart, h2ad_place place, h2ad_spread spread,
                                     double rise) {
    const h2ad_ray ray = ray_at_rise(chart, place, rise);
    const h2ad_ray compass = h2ad_ray_toward(h2ad_angles_of(ray.unit));
    const double level = compass.rate[1].z;
    return (h2ad_direction){level > 0.0 ? error_along(chart, &ray, spread, compass.rate[0]) / level
                                        : INFINITY,
                            error_along(chart, &ray, spread, compass.rate[1])};
}

/* Within rounding of the horizon, the variance across the plane is made to overflow. */
static h2ad_direction errors(const h2ad_chart *chart, h2ad_place place, h2ad_spread spread) {
    return errors_at_rise(chart, place, spread, rise_of(place) > 1e-7 ? rise_of(place) : 1e-200);
}

/* At the horizon an angle's error grows as the square root of a cosine's, and stays finite. */
static h2ad_source describe(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    const double outward = fabs(inner(place, frame_at(chart, place).axis[0]));
    const double rise = rise_of(place);
    const double soft = sqrt(rise * rise + outward * sqrt(spread.variance[0]) + 1e-30);
    return h2ad_chart_source(chart, h2ad_angles_of(unit_at(chart, place)),
                             errors_at_rise(chart, place, spread, soft));
}

static h2ad_place locate(const h2ad_manifold *manifold, h2ad_direction direction) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    direction.elevation = manifold->axes == 2 ? direction.elevation : 0.0;
    const h2ad_vector unit = h2ad_ray_toward(direction).unit;
    return confine(
        (h2ad_place){{h2ad_inner(unit, chart->along[0]), h2ad_inner(unit, chart->along[1])}});
}

static h2ad_span span(const h2ad_manifold *manifold, size_t row, bool distinct) {
    (void)distinct;
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    const double off = fabs(chart->origin[1] + (double)row * chart->pitch[1]);
    const double nearest = h2ad_max(off - 0.5 * chart->pitch[1], 0.0);
    const double half_chord = rise_of((h2ad_place){{0.0, nearest}});
    const int first = (int)h2ad_round((-half_chord - chart->origin[0]) / chart->pitch[0]);
    return (h2ad_span){first, (int)manifold->columns - 1 - first, false};
}

static h2ad_place grid_place(const h2ad_manifold *manifold, double row, double column) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    return confine((h2ad_place){
        {chart->origin[0] + column * chart->pitch[0], chart->origin[1] + row * chart->pitch[1]}});
}

static h2ad_place move(const h2ad_manifold *manifold, h2ad_place place, h2ad_step step) {
    const frame axes = frame_at(h2ad_chart_of(manifold), place);
    for (int axis = 0; axis < manifold->axes; axis++) {
        place.at[0] += step.along[axis] * axes.axis[axis].at[0];
        place.at[1] += step.along[axis] * axes.axis[axis].at[1];
    }
    return confine(place);
}

static h2ad_step offset(const h2ad_manifold *manifold, h2ad_place from, h2ad_place to) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    const frame axes = frame_at(chart, from);
    h2ad_place apart;
    for (int i = 0; i < H2AD_MOST_AXES; i++) {
        apart.at[i] = (to.at[i] - from.at[i]) * chart->scale[i] * chart->scale[i];
    }
    return (h2ad_step){{inner(apart, axes.axis[0]), inner(apart, axes.axis[1])}};
}

/* The positive root of |place + t way| = 1. */
static double room(const h2ad_manifold *manifold, h2ad_place place, int axis, bool forward) {
    if (axis == 1) {
        return DBL_MAX;
    }
    const h2ad_place way = frame_at(h2ad_chart_of(manifold), place).axis[0];
    const double outward = forward ? inner(place, way) : -inner(place, way);
    const double inside = h2ad_max(1.0 - squared_radius(place), 0.0);
    return h2ad_max(sqrt(outward * outward + inside * squared_radius(way)) - outward, 0.0) /
           squared_radius(way);
}

static h2ad_vector cross(h2ad_vector a, h2ad_vector b) {
    return (h2ad_vector){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

/* As near to the coordinate axes as the plane allows, since a grid's antennas lie along those. */
static void choose_axes(const h2ad_general_array *array, h2ad_chart *chart) {
    const h2ad_vector normal = chart->normal;
    if (chart->view.angles == 1) {
        chart->along[0] = (h2ad_vector){-normal.y, normal.x, 0.0};
        return;
    }
    const h2ad_vector axis =
        fabs(normal.y) < 0.8 ? (h2ad_vector){0.0, 1.0, 0.0} : (h2ad_vector){1.0, 0.0, 0.0};
    const h2ad_vector flat = h2ad_plus(axis, -h2ad_inner(axis, normal), normal);
    h2ad_vector first = h2ad_scaled(1.0 / sqrt(h2ad_inner(flat, flat)), flat);
    const h2ad_vector second = cross(first, normal);
    const double variances[] = {h2ad_moment(array, first, first),
                                h2ad_moment(array, second, second)};
    const double covariance = h2ad_moment(array, first, second);
    if (covariance * covariance > SKEWED * SKEWED * variances[0] * variances[1]) {
        double cosine;
        double sine;
        h2ad_cis(h2ad_atan2(2.0 * covariance, variances[0] - variances[1]) / (2.0 * H2AD_TWO_PI),
                 &cosine, &sine);
        first = h2ad_plus(h2ad_scaled(cosine, first), sine, second);
    }
    chart->along[0] = first;
    chart->along[1] = cross(first, normal);
}

void h2ad_chart_cosines(const h2ad_general_array *array, int density, h2ad_chart *chart,
                        h2ad_manifold *manifold) {
    choose_axes(array, chart);
    const double width[] = {chart->level * h2ad_width(array, chart->along[0]),
                            h2ad_width(array, chart->along[1])};
    h2ad_scale_chart(width, chart, manifold);
    manifold->cells = 2.0 * chart->scale[0] / manifold->beam;
    h2ad_lay_columns(-1.0, 1.0, density * manifold->cells, false, chart, manifold);
    if (manifold->axes == 2) {
        const double beams = 2.0 * chart->scale[1] / manifold->beam;
        manifold->cells *= 0.25 * H2AD_PI * beams;
        manifold->rows = (size_t)h2ad_max(density * beams, 16.0);
        chart->pitch[1] = 2.0 / (double)(manifold->rows - 1);
        chart->origin[1] = -1.0;
    }
    manifold->pitch =
        h2ad_max(chart->pitch[0] * chart->scale[0], chart->pitch[1] * chart->scale[1]);
    chart->ray = ray_at;
    chart->errors = errors;
    manifold->span = span;
    manifold->grid_place = grid_place;
    manifold->move = move;
    manifold->offset = offset;
    manifold->room = room;
    manifold->locate = locate;
    manifold->describe = describe;
}
