/* The geometry of a general array's view: what a place is, how it moves, and where the grid lies.
 * A flat array's responses are plane waves in the direction cosines along it, right out to the
 * horizon, and so those are its places. Any other view's are the angles themselves. */
#ifndef H2AD_CHART_H
#define H2AD_CHART_H

#include "manifold/ray.h"

typedef struct h2ad_chart h2ad_chart;
struct h2ad_chart {
    h2ad_view view;
    bool cosines;
    h2ad_vector along[H2AD_MOST_AXES]; /* the directions of the cosines */
    h2ad_vector normal;
    double level, height; /* for one angle, the cosine and the sine of its elevation; else 1, 0 */
    /* The step for one radian, or for a cosine's change by 1: less where the beams are wider. */
    double scale[H2AD_MOST_AXES];
    /* The grid's first point, and the change from column to column and from row to row. */
    double origin[H2AD_MOST_AXES], pitch[H2AD_MOST_AXES];

    h2ad_ray (*ray)(const h2ad_chart *chart, h2ad_place place);

    /* In degrees, to first order: infinite where an angle does not move the place. */
    h2ad_direction (*errors)(const h2ad_chart *chart, h2ad_place place, h2ad_spread spread);
};

/* Fill in all of a manifold that does not depend on its responses. Its `tables` must then be made
 * to start with the chart. */
h2ad_chart h2ad_chart_plan(const h2ad_general_array *array, int density, h2ad_manifold *manifold);

/* The rest is for the two kinds of chart. */
void h2ad_chart_cosines(const h2ad_general_array *array, int density, h2ad_chart *chart,
                        h2ad_manifold *manifold);
void h2ad_chart_angles(const h2ad_general_array *array, int density, h2ad_chart *chart,
                       h2ad_manifold *manifold);

static inline const h2ad_chart *h2ad_chart_of(const h2ad_manifold *manifold) {
    return manifold->tables;
}

static inline bool h2ad_all_around(const h2ad_view *view) {
    return view->azimuth[1] - view->azimuth[0] >= 360.0;
}

/* Set the chart's scales and the manifold's beam, from the array's widths along the two axes. */
void h2ad_scale_chart(const double width[H2AD_MOST_AXES], h2ad_chart *chart,
                      h2ad_manifold *manifold);

/* Lay about that many `points` from `least` to `most`, or more, as the columns of the grid.
 * Columns that are not `closed` have one to spare at either end. */
void h2ad_lay_columns(double least, double most, double points, bool closed, h2ad_chart *chart,
                      h2ad_manifold *manifold);

/* The source in a direction, with its azimuth where results have it and its errors finite. */
h2ad_source h2ad_chart_source(const h2ad_chart *chart, h2ad_direction direction,
                              h2ad_direction errors);

#endif
