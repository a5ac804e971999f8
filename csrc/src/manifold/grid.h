/* The local maxima of a function on a manifold's grid. */
#ifndef H2AD_GRID_H
#define H2AD_GRID_H

#include "manifold/manifold.h"

/* Set the first four fields and leave the rest zero, to start before the first point. */
typedef struct h2ad_summits {
    const h2ad_manifold *manifold;
    const double *levels; /* one a point */
    double floor;         /* only higher ones count */
    bool distinct;        /* as for the manifold's span */
    size_t next, row_end;
    int row, column;
    h2ad_span span, beside_spans[2]; /* of its row, and of those before and after; empty for none */
    size_t at;                       /* the summit's index in `levels` */
    size_t beside[H2AD_MOST_AXES][2]; /* its neighbours' along the row, and across it */
} h2ad_summits;

/* Go on to the next point in view that is higher than its neighbours in view. False at the end. */
bool h2ad_next_summit(h2ad_summits *summits);

bool h2ad_in_view(const h2ad_manifold *manifold, size_t point);

/* The place that lies these shares of a grid step from the summit, along its row and across it. */
static inline h2ad_place h2ad_summit_place(const h2ad_summits *summits, h2ad_step shares) {
    return summits->manifold->grid_place(summits->manifold, summits->row + shares.along[1],
                                         summits->column + shares.along[0]);
}

/* The top of a parabola through a point and its two neighbours. */
typedef struct h2ad_vertex {
    double offset; /* in steps */
    double rise;
} h2ad_vertex;

/* From the neighbours' levels less the middle one's. The offset is at most `reach`. */
h2ad_vertex h2ad_vertex_of(double before, double after, double reach);

#endif
