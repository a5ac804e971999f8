#include "manifold/line.h"

#include "h2ad/elementary.h"
#include "manifold/diffuse.h"
#include "manifold/line_steering.h"
#include "numerics/scalar.h"

enum { LEAST_FOLDED = 6, LONG_LINE = 9 };

static h2ad_line_look outline(const h2ad_line_array *line, size_t first_group, size_t groups) {
    h2ad_line_look look = {.first_group = (int)first_group, .groups = (int)groups};
    for (size_t q = first_group; q < first_group + groups; q++) {
        look.channels += line->subarrays[q];
        look.antennas += line->subarrays[q] * line->subarray_size[q];
        look.longest = h2ad_max_int(look.longest, line->subarray_size[q]);
    }
    look.padded = h2ad_padded(look.channels);
    return look;
}

static size_t gain_count(const h2ad_line_look *look) {
    return h2ad_padded(look->longest) * (look->groups == 1 ? 2 : 1);
}

static void fill_weights(int size, int subarrays, const double *phases_rad, h2ad_split weights) {
    const double scale = 1.0 / sqrt(size);
    for (int n = 0; n < size * subarrays; n++) {
        double re = 1.0;
        double im = 0.0;
        if (phases_rad) {
            h2ad_cis(-phases_rad[n] / H2AD_TWO_PI, &re, &im);
        }
        weights.re[n] = re * scale;
        weights.im[n] = im * scale;
    }
}

/* Add each subarray's autocorrelation. */
static void add_gain_lags(int size, int subarrays, h2ad_split weights, h2ad_split lags) {
    for (int k = 0; k < subarrays; k++, weights = h2ad_split_at(weights, size)) {
        for (int m = 0; m < size; m++) {
            const h2ad_split w = h2ad_split_at(weights, m);
            for (int d = 0; d < size - m; d++) {
                lags.re[d] += w.re[0] * w.re[d] + w.im[0] * w.im[d];
                lags.im[d] += w.re[0] * w.im[d] - w.im[0] * w.re[d];
            }
        }
    }
}

static bool repeats(h2ad_split weights, int count, int period) {
    bool same = true;
    for (int n = period; same && n < count; n++) {
        same = fabs(weights.re[n] - weights.re[n - period]) < 1e-14 &&
               fabs(weights.im[n] - weights.im[n - period]) < 1e-14;
    }
    return same;
}

static void fill_look(h2ad_line_tables *tables, h2ad_line_look *look, const double *phases_rad) {
    const h2ad_line_array *line = tables->line;
    h2ad_clear(gain_count(look), look->gain_lags);
    size_t first = 0;
    for (int q = look->first_group; q < look->first_group + look->groups; q++) {
        const int size = line->subarray_size[q];
        const h2ad_split weights = h2ad_split_at(look->weights, first);
        fill_weights(size, line->subarrays[q], phases_rad ? phases_rad + first : NULL, weights);
        add_gain_lags(size, line->subarrays[q], weights, look->gain_lags);
        tables->uniform[q] = repeats(weights, size * line->subarrays[q], size);
        first += (size_t)size * line->subarrays[q];
    }
    look->uniform = look->groups == 1 && tables->uniform[look->first_group];
    const h2ad_split negative = h2ad_split_at(look->gain_lags, h2ad_padded(look->longest));
    for (int d = 1; look->groups == 1 && d < look->longest; d++) {
        negative.re[look->longest - d] = look->gain_lags.re[d];
        negative.im[look->longest - d] = -look->gain_lags.im[d];
    }
}

/* No direction has a position beyond this. */
static double edge_of(const h2ad_manifold *manifold) {
    return ((const h2ad_line_tables *)manifold->tables)->line->spacing;
}

/* The same direction within half a turn of broadside, or else the nearest one that exists. */
static h2ad_place confine(const h2ad_manifold *manifold, double position) {
    const double edge = edge_of(manifold);
    return (h2ad_place){{h2ad_clamp(position - h2ad_round(position), -edge, edge), 0.0}};
}

static h2ad_span span(const h2ad_manifold *manifold, size_t row, bool distinct) {
    (void)row;
    const h2ad_line_look *look = ((const h2ad_line_tables *)manifold->tables)->look;
    const double columns = (double)manifold->columns;
    /* One uniform group repeats, and the period about broadside stands for all. */
    const bool periodic = distinct && manifold->layout.apertures == 1 && look->uniform;
    const double half = periodic ? 0.5 / look->longest : 0.5;
    if (edge_of(manifold) < half) {
        /* The first point past endfire stands for endfire. */
        const int last = (int)(edge_of(manifold) * columns) + 1;
        return (h2ad_span){-last, last, false};
    }
    const int last = (int)(half * columns + 0.5);
    return (h2ad_span){1 - last, last, true};
}

static h2ad_place grid_place(const h2ad_manifold *manifold, double row, double column) {
    (void)row;
    return confine(manifold, column / (double)manifold->columns);
}

static int unfold(const h2ad_manifold *manifold, int look, double turns, h2ad_place *places) {
    const int size = ((const h2ad_line_tables *)manifold->tables)->look[look].longest;
    for (int copy = 0; copy < size; copy++) {
        places[copy] = confine(manifold, (turns + copy) / size);
    }
    return size;
}

static h2ad_place move(const h2ad_manifold *manifold, h2ad_place place, h2ad_step step) {
    return confine(manifold, place.at[0] + step.along[0]);
}

static h2ad_step offset(const h2ad_manifold *manifold, h2ad_place from, h2ad_place to) {
    (void)manifold;
    const double apart = to.at[0] - from.at[0];
    return (h2ad_step){{apart - h2ad_round(apart), 0.0}};
}

static double room(const h2ad_manifold *manifold, h2ad_place place, int axis, bool forward) {
    (void)axis;
    const double edge = edge_of(manifold);
    return edge < 0.5 ? edge - (forward ? place.at[0] : -place.at[0]) : DBL_MAX;
}

static h2ad_place locate(const h2ad_manifold *manifold, h2ad_direction direction) {
    return (h2ad_place){{edge_of(manifold) * h2ad_sine_of(direction.angle), 0.0}};
}

static h2ad_source describe(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread) {
    const double edge = edge_of(manifold);
    const double u = place.at[0] / edge;
    return h2ad_line_source(H2AD_DEGREES_PER_RADIAN * h2ad_asin(u), u,
                            spread.variance[0] / (edge * edge), 1.0);
}

static void add_copies(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread,
                       h2ad_result *result) {
    const double edge = edge_of(manifold);
    const double variance = h2ad_min(spread.variance[0], 0.01) / (edge * edge);
    for (int turns = 1; turns <= (int)(edge + 0.5) + 1; turns++) {
        h2ad_add_alias((place.at[0] + turns) / edge, variance, result);
        h2ad_add_alias((place.at[0] - turns) / edge, variance, result);
    }
}

static h2ad_manifold outline_manifold(const h2ad_manifold_request *request) {
    const h2ad_line_array *line = &request->array->line;
    h2ad_manifold manifold = {.layout = request->layout,
                              .axes = 1,
                              .blur = line->spacing * h2ad_sine_of(0.25),
                              .in_place = true,
                              .rows = 1,
                              .respond = H2AD_DISPATCH(request->isa, h2ad_line_respond),
                              .sweep = H2AD_DISPATCH(request->isa, h2ad_line_sweep),
                              .span = span,
                              .grid_place = grid_place,
                              .unfold = unfold,
                              .move = move,
                              .offset = offset,
                              .room = room,
                              .locate = locate,
                              .describe = describe,
                              .add_copies = add_copies};
    for (int q = 0; q < line->groups; q++) {
        manifold.blur =
            h2ad_min(manifold.blur, 0.3 / (line->subarray_size[q] * line->subarrays[q]));
    }
    return manifold;
}

/* Whether some grating lobe of the first group lies on one of every other group. */
static bool lobes_meet(const h2ad_line_array *line) {
    const double first_beam = 1.0 / (line->subarray_size[0] * line->subarrays[0]);
    bool meet = false;
    for (int lobe = 1; !meet && lobe < line->subarray_size[0]; lobe++) {
        meet = true;
        for (int q = 1; meet && q < line->groups; q++) {
            const double lobes = (double)lobe * line->subarray_size[q] / line->subarray_size[0];
            const double reach = 1.0 / line->subarrays[q] + first_beam * line->subarray_size[q];
            meet = fabs(lobes - h2ad_round(lobes)) < 0.5 * reach;
        }
    }
    return meet;
}

/* A uniform line's responses are Vandermonde vectors, and so independent. On a short one, ordinary
 * errors could hide that. */
static int distinct_sources(const h2ad_line_array *line, int looks) {
    if (looks < line->groups || !h2ad_groups_uniform(line) || lobes_meet(line)) {
        return 0;
    }
    const int n = line->subarrays[0];
    return line->groups > 1 ? 1 : n >= LONG_LINE ? n - 1 : n / 2;
}

/* Shifters that differ would turn the correlations, which are real. A line's leaks are left to the
 * autoregression along its channels. */
static void plan_field(const h2ad_line_tables *tables, h2ad_manifold *manifold,
                       h2ad_arena *memory) {
    const size_t n = manifold->layout.channels[0];
    h2ad_correlations *field = manifold->lobes == 1 ? h2ad_take_field(manifold, memory) : NULL;
    for (size_t i = 1; field && i < n; i++) {
        const double apart = (double)i * tables->line->spacing;
        field[h2ad_pair_index(i, 0)] = h2ad_correlations_at(apart, apart, 0.0);
        for (size_t j = 1; j < i; j++) {
            field[h2ad_pair_index(i, j)] = field[h2ad_pair_index(i - j, 0)];
        }
    }
    manifold->field = field && tables->look->uniform ? field : NULL;
}

/* Folding pays where the grid is long, and each look's channels make a narrow peak. */
static bool folds(const h2ad_line_array *line, int looks) {
    int copies = 0;
    bool all = looks == line->groups;
    for (int q = 0; all && q < line->groups; q++) {
        copies += line->subarray_size[q];
        all = line->subarrays[q] >= LEAST_FOLDED;
    }
    return all && copies > 2 * looks && copies <= H2AD_MOST_COPIES;
}

h2ad_manifold h2ad_line_manifold(const h2ad_manifold_request *request, h2ad_arena *memory) {
    const h2ad_line_array *line = &request->array->line;
    const int looks = request->layout.apertures;
    const int groups = line->groups / looks;
    h2ad_manifold manifold = outline_manifold(request);
    h2ad_line_tables *stored = h2ad_take(memory, sizeof *stored);
    h2ad_line_tables tables = {.line = line};
    tables.look = h2ad_take(memory, looks * sizeof *tables.look);
    bool uniform = true;
    int antennas = 0; /* the most of one look */
    for (int a = 0, first = 0; a < looks; a++) {
        h2ad_line_look look = outline(line, a * groups, groups);
        look.weights = h2ad_take_split(memory, look.antennas);
        look.gain_lags = h2ad_take_split(memory, gain_count(&look));
        if (stored) {
            fill_look(&tables, &look, line->phases_rad ? line->phases_rad + first : NULL);
            tables.look[a] = look;
            uniform &= look.uniform;
        }
        first += look.antennas;
        manifold.widest = look.padded > manifold.widest ? look.padded : manifold.widest;
        manifold.lobes = h2ad_max_int(manifold.lobes, look.longest);
        antennas = h2ad_max_int(antennas, look.antennas);
    }
    tables.fft = h2ad_fft_plan((size_t)request->density * antennas, memory);
    manifold.columns = tables.fft.points;
    manifold.pitch = 1.0 / (double)tables.fft.points;
    manifold.kinship = manifold.lobes > 1 ? 0.25 / manifold.lobes : 0.0;
    manifold.distinct = distinct_sources(line, looks);
    manifold.beam = 1.0 / antennas;
    manifold.cells = h2ad_max(h2ad_min(2.0 * line->spacing, 1.0) * antennas, 1.0);
    if (folds(line, looks)) {
        tables.folded_fft = h2ad_fft_plan(request->density * manifold.widest, memory);
        manifold.folded_points = uniform ? tables.folded_fft.points : 0;
    }
    tables.lags = h2ad_doubly_padded(antennas) + (groups == 1 ? H2AD_LANES : 0);
    manifold.memo = 2 * (tables.lags + (groups == 1 ? looks * manifold.widest : 0));
    manifold.work = manifold.widest + h2ad_row_length(antennas, manifold.lobes);
    plan_field(&tables, &manifold, memory);
    manifold.tables = stored;
    if (stored) {
        *stored = tables;
    }
    return manifold;
}
