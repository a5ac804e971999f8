/* A place is an azimuth and an elevation, in degrees. With two angles it moves on great circles, so
 * that the poles are ordinary places. */
#include "manifold/chart.h"

#include "manifold/general.h"
#include "numerics/scalar.h"

enum { WIDTH_AZIMUTHS = 8, WIDTH_ELEVATIONS = 4 };

static h2ad_ray compass_at(h2ad_place place) {
    return h2ad_ray_toward((h2ad_direction){place.at[0], place.at[1]});
}

/* The shorter way round. */
static double turn(double from, double to) {
    return to - from - 360.0 * h2ad_round((to - from) / 360.0);
}

/* Into the 360 degrees about the view's middle. */
static double unwrapped(const h2ad_view *view, double azimuth) {
    const double middle = 0.5 * (view->azimuth[0] + view->azimuth[1]);
    return h2ad_azimuth_from(middle - 180.0, azimuth);
}

static h2ad_place confine(const h2ad_view *view, h2ad_direction direction) {
    return (h2ad_place){
        {h2ad_clamp(unwrapped(view, direction.angle), view->azimuth[0], view->azimuth[1]),
         view->angles == 1
             ? view->elevation[0]
             : h2ad_clamp(direction.elevation, view->elevation[0], view->elevation[1])}};
}

static h2ad_ray ray_at(const h2ad_chart *chart, h2ad_place place) {
    h2ad_ray ray = compass_at(place);
    ray.rate[0] = h2ad_scaled(chart->level / chart->scale[0], ray.rate[0]);
    ray.rate[1] = h2ad_scaled(1.0 / chart->scale[1], ray.rate[1]);
    return ray;
}

/* The step for a degree of azimuth, or of elevation. */
static double step_a_degree(const h2ad_chart *chart, h2ad_place place, int axis) {
    const double level = axis == 0 && chart->view.angles == 2 ? compass_at(place).rate[1].z : 1.0;
    return level * chart->scale[axis] / H2AD_DEGREES_PER_RADIAN;
}

static h2ad_direction errors(const h2ad_chart *chart, h2ad_place place, h2ad_spread spread) {
    const double east = step_a_degree(chart, place, 0);
    return (h2ad_direction){east > 0.0 ? sqrt(spread.variance[0]) / east : INFINITY,
                            sqrt(spread.variance[1]) / step_a_degree(chart, place, 1)};
}

static h2ad_source describe(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    return h2ad_chart_source(chart, (h2ad_direction){place.at[0], place.at[1]},
                             errors(chart, place, spread));
}

static h2ad_place locate(const h2ad_manifold *manifold, h2ad_direction direction) {
    const h2ad_view *view = &h2ad_chart_of(manifold)->view;
    return (h2ad_place){{unwrapped(view, direction.angle),
                         view->angles == 1 ? view->elevation[0] : direction.elevation}};
}

static h2ad_span span(const h2ad_manifold *manifold, size_t row, bool distinct) {
    (void)row;
    (void)distinct;
    const bool closed = h2ad_all_around(&h2ad_chart_of(manifold)->view);
    const int spare = closed ? 0 : 1;
    return (h2ad_span){spare, (int)manifold->columns - 1 - spare, closed};
}

static h2ad_place grid_place(const h2ad_manifold *manifold, double row, double column) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    return confine(&chart->view, (h2ad_direction){chart->origin[0] + column * chart->pitch[0],
                                                  chart->origin[1] + row * chart->pitch[1]});
}

static h2ad_place move(const h2ad_manifold *manifold, h2ad_place place, h2ad_step step) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    if (manifold->axes == 1) {
        const double azimuth = place.at[0] + step.along[0] / step_a_degree(chart, place, 0);
        return confine(&chart->view, (h2ad_direction){azimuth, 0.0});
    }
    if (step.along[0] == 0.0 && step.along[1] == 0.0) {
        return place;
    }
    const h2ad_ray ray = ray_at(chart, place);
    const h2ad_vector tangent =
        h2ad_plus(h2ad_scaled(step.along[0], ray.rate[0]), step.along[1], ray.rate[1]);
    const double length = sqrt(h2ad_inner(tangent, tangent)) + DBL_MIN;
    double cosine;
    double sine;
    h2ad_cis(length / H2AD_TWO_PI, &cosine, &sine);
    return confine(&chart->view, h2ad_angles_of(h2ad_plus(h2ad_scaled(cosine, ray.unit),
                                                          sine / length, tangent)));
}

static h2ad_step offset(const h2ad_manifold *manifold, h2ad_place from, h2ad_place to) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    if (manifold->axes == 1) {
        const double degrees =
            h2ad_all_around(&chart->view) ? turn(from.at[0], to.at[0]) : to.at[0] - from.at[0];
        return (h2ad_step){{degrees * step_a_degree(chart, from, 0), 0.0}};
    }
    const h2ad_ray start = compass_at(from);
    const h2ad_vector end = compass_at(to).unit;
    /* Any way leads to the opposite point. */
    const double east = h2ad_inner(end, start.rate[0]) + 1e-100;
    const double north = h2ad_inner(end, start.rate[1]);
    const double sine = sqrt(east * east + north * north) + DBL_MIN;
    const double stretch = h2ad_atan2(sine, h2ad_inner(end, start.unit)) / sine;
    return (h2ad_step){{east * stretch * chart->scale[0], north * stretch * chart->scale[1]}};
}

static double room(const h2ad_manifold *manifold, h2ad_place place, int axis, bool forward) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    const double edge = (axis == 0 ? chart->view.azimuth : chart->view.elevation)[forward];
    if (h2ad_all_around(&chart->view) && (axis == 0 || fabs(edge) == 90.0)) {
        return DBL_MAX;
    }
    const double degrees = forward ? edge - place.at[axis] : place.at[axis] - edge;
    return h2ad_max(degrees, 0.0) * step_a_degree(chart, place, axis);
}

/* The most that the array spans along any horizontal, and along any line at all. */
static void measure_widths(const h2ad_general_array *array, double width[H2AD_MOST_AXES]) {
    width[0] = array->pattern_aperture[0];
    width[1] = array->pattern_aperture[1];
    for (int e = 0; e < (array->view.angles == 2 ? WIDTH_ELEVATIONS : 1); e++) {
        for (int a = 0; a < WIDTH_AZIMUTHS; a++) {
            const h2ad_direction way = {180.0 * a / WIDTH_AZIMUTHS, 180.0 * e / WIDTH_ELEVATIONS};
            const double spanned = h2ad_width(array, h2ad_ray_toward(way).unit);
            width[0] = e == 0 ? h2ad_max(width[0], spanned) : width[0];
            width[1] = h2ad_max(width[1], spanned);
        }
    }
}

void h2ad_chart_angles(const h2ad_general_array *array, int density, h2ad_chart *chart,
                       h2ad_manifold *manifold) {
    const h2ad_view *view = &chart->view;
    double width[H2AD_MOST_AXES];
    measure_widths(array, width);
    width[0] *= chart->level;
    h2ad_scale_chart(width, chart, manifold);
    /* Columns are furthest apart at the elevation that is nearest to the horizon. */
    const h2ad_place widest = confine(view, (h2ad_direction){0.0, 0.0});
    const double across = step_a_degree(chart, widest, 0);
    manifold->cells = (view->azimuth[1] - view->azimuth[0]) * across / manifold->beam;
    h2ad_lay_columns(view->azimuth[0], view->azimuth[1], density * manifold->cells,
                     h2ad_all_around(view), chart, manifold);
    manifold->pitch = chart->pitch[0] * across;
    if (manifold->axes == 2) {
        const double degrees = view->elevation[1] - view->elevation[0];
        const double up = step_a_degree(chart, widest, 1);
        const double height = compass_at((h2ad_place){{0.0, view->elevation[1]}}).unit.z -
                              compass_at((h2ad_place){{0.0, view->elevation[0]}}).unit.z;
        manifold->cells *=
            height * chart->scale[1] / (manifold->beam * compass_at(widest).rate[1].z);
        manifold->rows = 4 + (size_t)(density * degrees * up / manifold->beam);
        /* Half a step within the edges: a row at a pole would be one point. */
        chart->pitch[1] = degrees / (double)manifold->rows;
        chart->origin[1] = view->elevation[0] + 0.5 * chart->pitch[1];
        manifold->pitch = h2ad_max(manifold->pitch, chart->pitch[1] * up);
    }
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
