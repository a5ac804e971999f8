/* Sparse Bayesian learning for many snapshots (Wipf and Rao, 2007; Gerstoft and others, 2016). Most
 * of a grid's powers fall to zero, and each source is the middle of a cluster of the rest. */
#include "h2ad/spectral.h"

#include "decide/verdict.h"
#include "manifold/grid.h"
#include "manifold/line_steering.h"
#include "methods/sbl.h"
#include "numerics/scalar.h"

/* The grid has at least this many points a beam, for one angle and for two. */
static const int DENSITY[H2AD_MOST_AXES + 1] = {0, 16, 6};
static const double BLIND = 1e-9;

typedef struct tables {
    const h2ad_manifold *likelihood;
    h2ad_dictionary dictionary;
} tables;

static size_t point_at(const h2ad_manifold *manifold, int row, int column) {
    const int columns = (int)manifold->columns;
    return (size_t)row * columns + (column % columns + columns) % columns;
}

/* A point beyond the view has its place on the edge, but a sweep may not give that place's forms.
 */
static bool on_edge(const h2ad_manifold *manifold, h2ad_place place) {
    bool edge = false;
    for (int way = 0; way < 2 * manifold->axes; way++) {
        edge |= manifold->room(manifold, place, way / 2, way % 2) < 1e-6 * manifold->pitch;
    }
    return edge;
}

/* `response` has room for the widest. */
static void fill_point(const h2ad_dictionary *dictionary, int row, int column,
                       h2ad_split response) {
    const h2ad_manifold *manifold = &dictionary->manifold;
    const h2ad_place place = manifold->grid_place(manifold, row, column);
    const size_t point = point_at(manifold, row, column);
    h2ad_split rows = dictionary->responses;
    double gain = 0.0;
    for (int look = 0; look < manifold->layout.apertures; look++) {
        const size_t stride = h2ad_look_entries(manifold, look);
        manifold->respond(manifold, look, place, response, H2AD_NO_SPLIT);
        h2ad_copy(stride, response, h2ad_split_at(rows, point * stride));
        gain += h2ad_dot(stride, response, response).re;
        rows = h2ad_split_at(rows, h2ad_grid_points(manifold) * stride);
    }
    dictionary->gains[point] = gain > BLIND && !on_edge(manifold, place) ? gain : 0.0;
}

static h2ad_dictionary plan_dictionary(const h2ad_plan *plan, h2ad_arena *memory) {
    const h2ad_array *array = &plan->array;
    const bool line = array->kind == H2AD_LINE_ARRAY;
    const int density = DENSITY[line ? 1 : array->general->view.angles];
    h2ad_dictionary d = {
        .manifold = h2ad_manifold_plan(
            &(h2ad_manifold_request){array, plan->layout, plan->options.isa, density}, memory),
        .toeplitz = line && array->line.groups == plan->layout.apertures &&
                    h2ad_groups_uniform(&array->line)};
    const size_t points = h2ad_grid_points(&d.manifold);
    size_t entries = 0;
    for (int look = 0; look < plan->layout.apertures; look++) {
        entries += points * h2ad_look_entries(&d.manifold, look);
    }
    const h2ad_split response = h2ad_take_split(memory, d.manifold.widest);
    d.responses = h2ad_take_split(memory, entries);
    d.gains = h2ad_take_doubles(memory, points);
    if (d.gains) {
        h2ad_clear(entries, d.responses);
        memset(d.gains, 0, points * sizeof *d.gains);
    }
    for (size_t row = 0; d.gains && row < d.manifold.rows; row++) {
        const h2ad_span span = d.manifold.span(&d.manifold, row, true);
        for (int column = span.first; column <= span.last; column++) {
            fill_point(&d, (int)row, column, response);
        }
    }
    return d;
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    tables *stored = h2ad_take(memory, sizeof *stored);
    h2ad_arena learning = *scratch;
    tables t = {.likelihood = h2ad_plan_verdict(plan, plan->options.sources, memory, scratch)};
    t.dictionary = plan_dictionary(plan, memory);
    h2ad_take_doubles(&learning, h2ad_grid_points(&t.dictionary.manifold));
    h2ad_learn_powers_generic(&t.dictionary, NULL, &learning, NULL);
    h2ad_cover(scratch, &learning);
    if (stored) {
        *stored = t;
    }
    return stored;
}

/* How many points the powers go on falling for, from a summit, to at most a quarter of a beam. */
static int slope_length(const h2ad_summits *summit, int down, int across) {
    const h2ad_manifold *manifold = summit->manifold;
    double level = summit->levels[summit->at];
    int length = 0;
    for (int row = summit->row + down, column = summit->column + across;
         row >= 0 && row < (int)manifold->rows && length < DENSITY[manifold->axes] / 4;
         row += down, column += across, length++) {
        const double next = summit->levels[point_at(manifold, row, column)];
        if (next >= level) {
            break;
        }
        level = next;
    }
    return length;
}

typedef struct cluster {
    h2ad_place middle;
    double power;
} cluster;

/* A source between points shares its power among them. */
static cluster cluster_at(const h2ad_summits *summit) {
    const int left = slope_length(summit, 0, -1), right = slope_length(summit, 0, 1);
    const int last = slope_length(summit, 1, 0);
    h2ad_step moment = {{0.0, 0.0}};
    double total = 0.0;
    for (int down = -slope_length(summit, -1, 0); down <= last; down++) {
        for (int across = -left; across <= right; across++) {
            const double power = summit->levels[point_at(summit->manifold, summit->row + down,
                                                         summit->column + across)];
            moment.along[0] += across * power;
            moment.along[1] += down * power;
            total += power;
        }
    }
    const h2ad_step shares = {{moment.along[0] / total, moment.along[1] / total}};
    return (cluster){h2ad_summit_place(summit, shares), total};
}

/* If there are fewer clusters, the strongest is repeated. */
static void strongest_clusters(const h2ad_manifold *manifold, const double *powers, int count,
                               h2ad_direction *directions) {
    cluster best[H2AD_MAX_SOURCES + 1] = {{manifold->grid_place(manifold, 0.0, 0.0), 0.0}};
    h2ad_summits summit = {.manifold = manifold, .levels = powers, .distinct = true};
    while (h2ad_next_summit(&summit)) {
        const cluster found = cluster_at(&summit);
        int at = count;
        for (; at > 0 && best[at - 1].power < found.power; at--) {
            best[at] = best[at - 1];
        }
        best[at] = found;
    }
    for (int i = 0; i < count; i++) {
        const h2ad_place place = best[best[i].power > 0.0 ? i : 0].middle;
        directions[i] =
            manifold->describe(manifold, place, (h2ad_spread){{0.0, 0.0}, 0.0}).direction;
    }
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const tables *t = plan->tables;
    h2ad_give_verdict(plan, t->likelihood, plan->options.sources, NULL, looks, scratch, result);
    if (result->count > 0) {
        h2ad_direction directions[H2AD_MAX_SOURCES];
        double *powers = h2ad_take_doubles(&scratch, h2ad_grid_points(&t->dictionary.manifold));
        H2AD_DISPATCH(plan->options.isa, h2ad_learn_powers)(&t->dictionary, &looks->covariance,
                                                            &scratch, powers);
        strongest_clusters(&t->dictionary.manifold, powers, result->count, directions);
        h2ad_adopt_directions(t->likelihood, result->count, directions, result);
    }
    return H2AD_SUCCESS;
}

const h2ad_method h2ad_sbl = {.name = "sbl",
                              .kind = H2AD_LINE_ARRAY,
                              .general = true,
                              .refusal = h2ad_verdict_refusal,
                              .plan = make_plan,
                              .estimate = estimate};
