#include "manifold/general_manifold.h"

#include "core/kind.h"
#include "core/method.h"
#include "manifold/diffuse.h"
#include "manifold/general.h"
#include "manifold/whitener.h"
#include "numerics/scalar.h"

/* 8 MB. A larger grid's responses are made as they are needed, which costs about as much again as
 * the forms do. */
enum { MOST_KEPT_RESPONSES = 1 << 19 };

/* In wavelengths. */
static const double SAME_SHAPE = 1e-12;

/* Antennas within this many times the least distance are nearest neighbours. */
static const double AS_NEAR = 1.2;

/* The most antennas of any feed in a block of them. */
static int depth_of(const h2ad_general_array *array, int block) {
    int counts[H2AD_LANES] = {0};
    int most = 1;
    for (int n = 0; array->feed && n < array->antennas; n++) {
        if (array->feed[n] / H2AD_LANES == block) {
            most = h2ad_max_int(most, ++counts[array->feed[n] % H2AD_LANES]);
        }
    }
    return most;
}

static void fill_block(const h2ad_general_array *array, h2ad_vector middle, const double *scale,
                       int block, h2ad_antenna_lanes *lanes) {
    int counts[H2AD_LANES] = {0};
    const int first = array->feed ? 0 : block * H2AD_LANES;
    const int end =
        array->feed ? array->antennas : h2ad_min_int(first + H2AD_LANES, array->antennas);
    for (int n = first; n < end; n++) {
        const int feed = h2ad_feed_of(array, n);
        if (feed / H2AD_LANES == block) {
            const int l = feed % H2AD_LANES;
            const h2ad_vector position = h2ad_plus(h2ad_position(array, n), -1.0, middle);
            const h2ad_complex weight = h2ad_shifted_weight(array, n);
            h2ad_antenna_lanes *to = &lanes[counts[l]++];
            to->x[l] = position.x;
            to->y[l] = position.y;
            to->z[l] = position.z;
            to->re[l] = weight.re * (scale ? scale[feed] : 1.0);
            to->im[l] = weight.im * (scale ? scale[feed] : 1.0);
        }
    }
}

/* Each feed's weights are times its `scale`, if there are any. */
static void lay_antennas(const h2ad_general_array *array, const double *scale, h2ad_arena *memory,
                         h2ad_general_tables *tables) {
    const int blocks = (int)h2ad_padded(array->feeds) / H2AD_LANES;
    tables->first = h2ad_take(memory, (blocks + 1U) * sizeof(int));
    int count = 0;
    for (int block = 0; block <= blocks; block++) {
        if (tables->first) {
            tables->first[block] = count;
        }
        count += block < blocks ? depth_of(array, block) : 0;
    }
    tables->antennas = h2ad_take(memory, count * sizeof *tables->antennas);
    if (tables->antennas) {
        const h2ad_vector middle = h2ad_middle(array);
        memset(tables->antennas, 0, count * sizeof *tables->antennas);
        for (int block = 0; block < blocks; block++) {
            fill_block(array, middle, scale, block, tables->antennas + tables->first[block]);
        }
    }
}

static h2ad_vector step_from_first(const h2ad_antenna_lanes *feeds, int depth, int l) {
    return (h2ad_vector){feeds[depth].x[l] - feeds->x[l], feeds[depth].y[l] - feeds->y[l],
                         feeds[depth].z[l] - feeds->z[l]};
}

static bool has_shape(const h2ad_general_tables *tables, int feed) {
    const int *first = tables->first + feed / H2AD_LANES;
    bool same = first[1] - first[0] == tables->first[1];
    for (int depth = 0; same && depth < tables->first[1]; depth++) {
        const h2ad_vector apart =
            h2ad_plus(step_from_first(tables->antennas + first[0], depth, feed % H2AD_LANES), -1.0,
                      step_from_first(tables->antennas, depth, 0));
        same = h2ad_inner(apart, apart) < SAME_SHAPE * SAME_SHAPE;
    }
    return same;
}

static void lay_shape(int depths, h2ad_arena *memory, h2ad_general_tables *tables) {
    const size_t bytes = h2ad_padded(depths) / H2AD_LANES * sizeof *tables->shape;
    h2ad_antenna_lanes *shape = h2ad_take(memory, bytes);
    for (int feed = 0; shape && feed < tables->feeds; feed++) {
        shape = has_shape(tables, feed) ? shape : NULL;
    }
    tables->shape = shape ? memset(shape, 0, bytes) : NULL;
    for (int depth = 0; shape && depth < depths; depth++) {
        const h2ad_vector step = step_from_first(tables->antennas, depth, 0);
        h2ad_antenna_lanes *to = &shape[depth / H2AD_LANES];
        to->x[depth % H2AD_LANES] = step.x;
        to->y[depth % H2AD_LANES] = step.y;
        to->z[depth % H2AD_LANES] = step.z;
    }
}

static h2ad_split take_zeros(h2ad_arena *memory, size_t padded) {
    const h2ad_split zeros = h2ad_take_split(memory, padded);
    if (zeros.re) {
        h2ad_clear(padded, zeros);
    }
    return zeros;
}

static h2ad_split lay_mix(const h2ad_general_array *array, const h2ad_whitener *whitener,
                          h2ad_split work, h2ad_arena *memory) {
    const size_t stride = h2ad_padded(array->channels);
    const h2ad_split mix = take_zeros(memory, array->feeds * stride);
    for (int feed = 0; mix.re && feed < array->feeds; feed++) {
        h2ad_pass_feed(array, feed, work, h2ad_split_at(mix, feed * stride));
        h2ad_whiten_vector(whitener, h2ad_split_at(mix, feed * stride));
    }
    return mix;
}

static h2ad_split lay_pattern(const h2ad_general_array *array, const h2ad_whitener *whitener,
                              h2ad_arena *memory) {
    const size_t stride = h2ad_padded(array->channels);
    const size_t terms = h2ad_pattern_terms(array->view.angles, array->pattern_order);
    const h2ad_split pattern = take_zeros(memory, terms * stride);
    for (size_t term = 0; pattern.re && term < terms; term++) {
        const h2ad_split row = h2ad_split_at(pattern, term * stride);
        for (size_t c = 0; c < (size_t)array->channels; c++) {
            row.re[c] = array->pattern_re[c * terms + term];
            row.im[c] = array->pattern_im[c * terms + term];
        }
        h2ad_whiten_vector(whitener, row);
    }
    return pattern;
}

static void keep_grid(const h2ad_manifold *manifold, h2ad_isa isa, h2ad_split work,
                      h2ad_arena *memory, h2ad_general_tables *tables) {
    const size_t points = h2ad_grid_points(manifold);
    const size_t channels = manifold->layout.channels[0];
    if (points > MOST_KEPT_RESPONSES / channels) {
        return;
    }
    tables->grid = h2ad_take_split(memory, points * channels);
    for (size_t first = 0; tables->grid.re && first < points; first += H2AD_GRID_STRETCH) {
        H2AD_DISPATCH(isa, h2ad_respond_in_lanes)(manifold, &(h2ad_sweep){0}, first, work,
                                                  h2ad_split_at(tables->grid, first * channels));
    }
}

/* The errors of the antennas behind a channel add up differently within a quarter of its beam. */
static double kinship_of(const h2ad_general_array *array, const h2ad_manifold *manifold) {
    if (array->antennas <= array->channels) {
        return 0.0;
    }
    const double tiles = array->combiner_re ? 1.0 : array->channels;
    return 0.25 * manifold->beam * (manifold->axes == 2 ? sqrt(tiles) : tiles);
}

static h2ad_vector baseline(const h2ad_general_array *array, int i, int j) {
    return h2ad_plus(h2ad_position(array, i), -1.0, h2ad_position(array, j));
}

static double apart(const h2ad_general_array *array, int i, int j) {
    return sqrt(h2ad_inner(baseline(array, i, j), baseline(array, i, j)));
}

static void plan_field(const h2ad_general_array *array, h2ad_manifold *manifold,
                       h2ad_arena *memory) {
    const bool bare = array->antennas == array->channels && !array->feed && !array->combiner_re &&
                      !array->weights_re && !array->phases_rad;
    h2ad_correlations *field = bare ? h2ad_take_field(manifold, memory) : NULL;
    const int n = field ? array->antennas : 0;
    double nearest = DBL_MAX;
    for (int i = 1; i < n; i++) {
        for (int j = 0; j < i; j++) {
            nearest = h2ad_min(nearest, AS_NEAR * apart(array, i, j));
        }
    }
    int neighbours = 1;
    for (int i = 0; i < n; i++) {
        int count = 0;
        for (int j = 0; j < n; j++) {
            count += j != i && apart(array, i, j) < nearest;
        }
        neighbours = h2ad_max_int(neighbours, count);
    }
    for (int i = 1; i < n; i++) {
        for (int j = 0; j < i; j++) {
            const h2ad_vector step = baseline(array, i, j);
            field[h2ad_pair_index(i, j)] =
                h2ad_correlations_at(apart(array, i, j), sqrt(step.x * step.x + step.y * step.y),
                                     apart(array, i, j) < nearest ? 1.0 / neighbours : 0.0);
        }
    }
}

static h2ad_manifold plan_manifold(const h2ad_manifold_request *request, h2ad_arena *memory) {
    const h2ad_general_array *array = request->array->general;
    h2ad_general_tables counted;
    h2ad_general_tables *stored = h2ad_take(memory, sizeof *stored);
    h2ad_general_tables *tables = stored ? stored : &counted;
    h2ad_manifold manifold;
    *tables = (h2ad_general_tables){.chart = h2ad_chart_plan(array, request->density, &manifold),
                                    .feeds = array->feeds,
                                    .order = array->pattern_order};
    manifold.tables = stored;
    manifold.kinship = kinship_of(array, &manifold);
    manifold.respond = H2AD_DISPATCH(request->isa, h2ad_general_respond);
    manifold.sweep = H2AD_DISPATCH(request->isa, h2ad_general_sweep);
    manifold.memo = array->channels * manifold.widest;
    manifold.work = (1 + H2AD_GRID_STRETCH) * manifold.widest + manifold.memo;

    const h2ad_whitener whitener = h2ad_whitener_plan(array, memory);
    const h2ad_split work = h2ad_take_split(memory, manifold.widest);
    const bool mixed = array->combiner_re || array->coupling_re;
    lay_antennas(array, mixed ? NULL : whitener.scale, memory, tables);
    if (depth_of(array, 0) > 2) {
        lay_shape(depth_of(array, 0), memory, tables);
    }
    if (mixed) {
        tables->mix = lay_mix(array, &whitener, work, memory);
    }
    if (!H2AD_RINGS_ONLY && array->pattern_re) {
        tables->pattern = lay_pattern(array, &whitener, memory);
    }
    plan_field(array, &manifold, memory);
    bool lattice = false;
    if (!H2AD_RINGS_ONLY && request->density > 0 && !mixed && !array->pattern_re) {
        tables->lattice =
            h2ad_lattice_plan(array, &tables->chart, whitener.scale, &manifold, memory, &lattice);
    }
    if (request->density > 0 && !lattice) {
        keep_grid(&manifold, request->isa, work, memory, tables);
    }
    return manifold;
}

/* What the copy points to is read only while planning. */
static void adopt(h2ad_plan *plan, h2ad_arena *memory) {
    h2ad_general_array *copy = h2ad_take(memory, sizeof *copy);
    if (copy) {
        *copy = *plan->array.general;
        plan->array.general = copy;
    }
    if (h2ad_colours_noise(plan->array.general)) {
        h2ad_whitener *stored = h2ad_take(memory, sizeof *stored);
        const h2ad_whitener whitener = h2ad_whitener_plan(plan->array.general, memory);
        if (stored) {
            *stored = whitener;
        }
        plan->whitener = stored;
    }
}

h2ad_array h2ad_array_of(const h2ad_general_array *general) {
    static const h2ad_kind_functions FUNCTIONS = {h2ad_general_refusal, adopt, h2ad_whiten,
                                                  plan_manifold};
    return (h2ad_array){.kind = H2AD_GENERAL_ARRAY, .general = general, .functions = &FUNCTIONS};
}
