/* All that the engine knows of an array. A manifold turns a source's place into each look's
 * response and its slopes, moves places and measures between them, and evaluates quadratic forms in
 * the response over a grid of places at once. A kind of array supplies one function that plans it.
 */
#ifndef H2AD_MANIFOLD_H
#define H2AD_MANIFOLD_H

#include "h2ad/estimator.h"
#include "numerics/form.h"

enum { H2AD_MOST_AXES = 2, H2AD_GRID_STRETCH = 32, H2AD_FIELD_SHAPES = 3, H2AD_MOST_COPIES = 64 };

/* Where a source is, in numbers that only its manifold reads. */
typedef struct h2ad_place {
    double at[H2AD_MOST_AXES];
} h2ad_place;

/* A small move, along the axes that the manifold has at the place. An unused axis is 0. */
typedef struct h2ad_step {
    double along[H2AD_MOST_AXES];
} h2ad_step;

/* The covariance of a place's error, along those axes. */
typedef struct h2ad_spread {
    double variance[H2AD_MOST_AXES], covariance;
} h2ad_spread;

/* The columns of a grid's row that are in view. A negative one counts from the row's end. */
typedef struct h2ad_span {
    int first, last;
    bool closed; /* the last is the neighbour of the first */
} h2ad_span;

/* Where forms are wanted: at `count` places, at most the grid's points, or with none on the grid.
 */
typedef struct h2ad_sweep {
    const h2ad_place *places;
    size_t count;
    h2ad_split memo, work;
    /* `memo` is as an earlier sweep of this look's forms left it. Only whether each is the identity
     * is read of them. The second must be, unless the manifold folds. */
    bool repeated;
    bool rough;  /* errors of 1e-5 of a form's mean will do */
    bool folded; /* on the look's folded grid, and with some factor that both forms share */
} h2ad_sweep;

typedef struct h2ad_correlations {
    float shape[H2AD_FIELD_SHAPES];
} h2ad_correlations;

static inline size_t h2ad_pair_index(size_t later, size_t earlier) {
    return later * (later - 1) / 2 + earlier;
}

typedef struct h2ad_manifold h2ad_manifold;
struct h2ad_manifold {
    h2ad_layout layout; /* a look for each aperture */
    int axes;           /* numbers a place */
    size_t widest;      /* the most entries of one look's response, which is padded with zeros */
    double beam;    /* the step from the narrowest beam's peak to its first null, on either axis */
    double blur;    /* sources closer than this are taken for one that moves during the block */
    double cells;   /* how many beams fill the view */
    double error;   /* the rms relative error that the responses are known to have; 0 for unknown */
    int lobes;      /* the most places that one look hears alike */
    int distinct;   /* up to this many sources, no other places span the same in every look */
    double kinship; /* a channel's error is alike for places this close; 0 for everywhere */
    size_t rows, columns; /* of the grid; the columns are a multiple of H2AD_GRID_STRETCH */
    double pitch;         /* the longest step between its neighbouring points */
    /* Where a look's responses differ only by a factor, one point of a short, closed grid stands
     * for them all. This many points, a power of two; or 0. The looks then share one memo. */
    size_t folded_points;
    size_t memo, work; /* entries of those parts of a sweep */
    bool in_place;     /* a sweep is done with its forms and work before it writes any value */
    /* For each pair of channels, row by row below the diagonal, their correlation in noise from the
     * whole sphere, from the whole horizon, and from a leak between the nearest antennas. It is
     * null unless they are bare antennas, and `diffuse` says that there is room for it. */
    bool diffuse;
    const h2ad_correlations *field;
    const void *tables; /* the kind's own */

    /* A look's response to a unit source, and unless `slopes` is null its derivative along each
     * axis in turn. Their common phase is arbitrary. */
    void (*respond)(const h2ad_manifold *manifold, int look, h2ad_place place, h2ad_split response,
                    h2ad_split slopes);

    /* a^H H a for one look and two forms H: the first into values.re, and the second into
     * values.im. `values` has the grid's points, row by row. */
    void (*sweep)(const h2ad_manifold *manifold, int look, const h2ad_form forms[2],
                  const h2ad_sweep *sweep, h2ad_split values);

    /* With `distinct`, without columns whose responses only repeat others' in every look. */
    h2ad_span (*span)(const h2ad_manifold *manifold, size_t row, bool distinct);

    /* The place in view that is nearest to a point of the grid, or between its points. */
    h2ad_place (*grid_place)(const h2ad_manifold *manifold, double row, double column);

    /* The places in view that lie so many turns around a look's folded grid. Returns their number,
     * which for all the looks is at most H2AD_MOST_COPIES. */
    int (*unfold)(const h2ad_manifold *manifold, int look, double turns, h2ad_place *places);

    /* It stops at the edge of the view. */
    h2ad_place (*move)(const h2ad_manifold *manifold, h2ad_place place, h2ad_step step);

    /* The shortest step from one place to another. */
    h2ad_step (*offset)(const h2ad_manifold *manifold, h2ad_place from, h2ad_place to);

    /* How far a place can move along an axis, one way, before the edge of the view. */
    double (*room)(const h2ad_manifold *manifold, h2ad_place place, int axis, bool forward);

    h2ad_place (*locate)(const h2ad_manifold *manifold, h2ad_direction direction);

    /* A source with only its direction and standard error set. */
    h2ad_source (*describe)(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread);

    /* Add to the result's aliases the other directions that one place stands for, within its
     * error. */
    void (*add_copies)(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread,
                       h2ad_result *result);
};

/* The grid has at least `density` points a beam; 0 is for a manifold that is never swept. */
typedef struct h2ad_manifold_request {
    const h2ad_array *array; /* it must stay in place */
    h2ad_layout layout;
    h2ad_isa isa;
    int density;
} h2ad_manifold_request;

/* While the arena only counts, only the sizes are set. */
h2ad_manifold h2ad_manifold_plan(const h2ad_manifold_request *request, h2ad_arena *memory);

static inline size_t h2ad_grid_points(const h2ad_manifold *manifold) {
    return manifold->rows * manifold->columns;
}

static inline size_t h2ad_look_entries(const h2ad_manifold *manifold, int look) {
    return h2ad_padded(manifold->layout.channels[look]);
}

static inline h2ad_sweep h2ad_take_sweep(const h2ad_manifold *manifold, h2ad_arena *scratch) {
    h2ad_sweep sweep = {.memo = h2ad_take_split(scratch, manifold->memo)};
    sweep.work = h2ad_take_split(scratch, manifold->work);
    return sweep;
}

double h2ad_distance(const h2ad_manifold *manifold, h2ad_place a, h2ad_place b);

/* The source at a place; `snr` is a power ratio. */
h2ad_source h2ad_source_at(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread,
                           double snr);

#endif
