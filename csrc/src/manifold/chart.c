/* What the two kinds of chart share. */
#include "manifold/chart.h"

#include "numerics/scalar.h"

/* A grid may fall this far short of its density, where that saves a whole stretch of columns. */
static const double LEAST_DENSITY = 0.94;
/* A source that moves during a block is taken to move less than this, in degrees or in beams. */
static const double BLUR_DEGREES = 0.25;
static const double BLUR_BEAMS = 0.3;
enum { MOST_LOBES = 256 };

void h2ad_scale_chart(const double width[H2AD_MOST_AXES], h2ad_chart *chart,
                      h2ad_manifold *manifold) {
    /* However small the array, no beam counts as wider than a radian. */
    const double widths[] = {h2ad_max(width[0], 1.0),
                             manifold->axes == 2 ? h2ad_max(width[1], 1.0) : 1.0};
    manifold->beam = 1.0 / h2ad_max(widths[0], widths[1]);
    for (int axis = 0; axis < H2AD_MOST_AXES; axis++) {
        chart->scale[axis] = widths[axis] * manifold->beam;
    }
}

void h2ad_lay_columns(double least, double most, double points, bool closed, h2ad_chart *chart,
                      h2ad_manifold *manifold) {
    const size_t spare = closed ? 0 : 3;
    const size_t needed = (size_t)(LEAST_DENSITY * points) + spare;
    manifold->columns = (needed / H2AD_GRID_STRETCH + 1) * H2AD_GRID_STRETCH;
    chart->pitch[0] = (most - least) / (double)(manifold->columns - spare);
    chart->origin[0] = closed ? least : least - chart->pitch[0];
}

h2ad_source h2ad_chart_source(const h2ad_chart *chart, h2ad_direction direction,
                              h2ad_direction errors) {
    const h2ad_view *view = &chart->view;
    return (h2ad_source){
        .direction = {h2ad_azimuth_from(view->first_azimuth, direction.angle),
                      view->angles == 2 ? direction.elevation : view->elevation[0]},
        .std = {h2ad_min(errors.angle, 180.0),
                view->angles == 2 ? h2ad_min(errors.elevation, 90.0) : 0.0}};
}

static bool in_ranges(const h2ad_view *view, h2ad_direction direction) {
    return h2ad_azimuth_from(view->azimuth[0], direction.angle) <= view->azimuth[1] &&
           (view->angles == 1 || (direction.elevation >= view->elevation[0] &&
                                  direction.elevation <= view->elevation[1]));
}

static bool within(h2ad_vector a, h2ad_vector b, double radians) {
    const h2ad_vector apart = h2ad_plus(a, -1.0, b);
    return h2ad_inner(apart, apart) <= radians * radians;
}

/* The mirror image in the array's plane. The search finds every other alias as a rival, and this
 * one too where the chart holds it a beam or more away. */
static void add_copies(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread,
                       h2ad_result *result) {
    const h2ad_chart *chart = h2ad_chart_of(manifold);
    if (chart->view.one_side || (!chart->cosines && spread.variance[0] == 0.0)) {
        return;
    }
    const h2ad_vector unit = chart->ray(chart, place).unit;
    const h2ad_vector image =
        h2ad_plus(unit, -2.0 * h2ad_inner(unit, chart->normal), chart->normal);
    const h2ad_direction direction = h2ad_angles_of(image);
    bool known = within(image, unit, 1e-6) || !in_ranges(&chart->view, direction);
    for (int i = 0; !known && i < result->alias_count; i++) {
        known = within(image, h2ad_ray_toward(result->aliases[i]).unit, 0.1 * manifold->beam);
    }
    if (!known && result->alias_count < H2AD_MAX_ALIASES) {
        result->aliases[result->alias_count++] =
            h2ad_chart_source(chart, direction, (h2ad_direction){0.0, 0.0}).direction;
    }
}

static bool sees_everywhere(const h2ad_view *view) {
    return h2ad_all_around(view) &&
           (view->angles == 1 || view->elevation[1] - view->elevation[0] >= 180.0);
}

h2ad_chart h2ad_chart_plan(const h2ad_general_array *array, int density, h2ad_manifold *manifold) {
    h2ad_chart chart = {.view = array->view, .normal = h2ad_vector_at(array->view.normal)};
    const h2ad_view *view = &chart.view;
    chart.level = 1.0;
    if (view->angles == 1) {
        h2ad_cis(view->elevation[0] / 360.0, &chart.level, &chart.height);
    }
    chart.cosines =
        h2ad_inner(chart.normal, chart.normal) > 0.0 && (view->one_side || sees_everywhere(view));
    *manifold = (h2ad_manifold){.layout = {1, {array->channels}},
                                .axes = view->angles,
                                .widest = h2ad_padded(array->channels),
                                .rows = 1,
                                .add_copies = add_copies};
    (!H2AD_RINGS_ONLY && chart.cosines ? h2ad_chart_cosines : h2ad_chart_angles)(array, density,
                                                                                 &chart, manifold);
    manifold->cells = h2ad_max(manifold->cells, 1.0);
    manifold->blur = h2ad_min(BLUR_DEGREES / H2AD_DEGREES_PER_RADIAN, BLUR_BEAMS * manifold->beam);
    /* The channels tell only about as many beams apart as they number. */
    manifold->lobes = 1 + (int)h2ad_min(manifold->cells / array->channels, MOST_LOBES);
    return chart;
}
