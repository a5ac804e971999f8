#include "methods/spectrum.h"

#include "h2ad/elementary.h"
#include "manifold/grid.h"
#include "methods/group.h"
#include "numerics/inverse.h"
#include "numerics/scalar.h"

enum { MOST_CANDIDATES = 40, ZOOMS = 4 };

static void pad(int rows, size_t columns, h2ad_split from, h2ad_split to) {
    const size_t stride = h2ad_padded(columns);
    h2ad_clear(rows * stride, to);
    for (size_t row = 0; row < (size_t)rows; row++) {
        memcpy(to.re + row * stride, from.re + row * columns, columns * sizeof(double));
        memcpy(to.im + row * stride, from.im + row * columns, columns * sizeof(double));
    }
}

/* With the least diagonal loading that gives an inverse: few snapshots give none without. */
static void invert(size_t n, h2ad_split matrix, h2ad_split factor, h2ad_split inverse) {
    double loading = 1e-10 * (h2ad_trace((int)n, matrix.re) + 1e-20) / (double)n;
    for (int attempt = 0; attempt < 9; attempt++, loading *= 100.0) {
        memcpy(factor.re, matrix.re, n * n * sizeof(double));
        memcpy(factor.im, matrix.im, n * n * sizeof(double));
        for (size_t i = 0; i < n; i++) {
            factor.re[i * n + i] += loading;
        }
        if (h2ad_inverse_factor(n, factor)) {
            break;
        }
    }
    h2ad_inverse_columns(n, factor, inverse);
    for (size_t i = 0; i < n * n; i++) {
        inverse.im[i] = -inverse.im[i];
    }
}

/* One aperture's H, which is taken from `scratch`; what makes it is taken from `work`. */
static h2ad_error make_form(const h2ad_group *group, int a, h2ad_arena *scratch, h2ad_arena *work,
                            h2ad_classical *spectrum) {
    const size_t n = h2ad_window(group);
    const bool music = spectrum->kind == H2AD_MUSIC;
    const int rows = music ? group->sources : (int)n;
    const h2ad_split storage = h2ad_take_split(scratch, rows * h2ad_padded(n));
    *work = *scratch;
    h2ad_subspace subspace = {.matrix = group->matrix};
    const h2ad_error error =
        music || group->smoothing ? h2ad_signal_subspace(group, work, &subspace) : H2AD_SUCCESS;
    h2ad_split source = music ? subspace.vectors : subspace.matrix;
    if (spectrum->kind == H2AD_CAPON) {
        const h2ad_split factor = h2ad_take_split(work, n * n);
        source = h2ad_take_split(work, n * n);
        if (!error && storage.re) {
            invert(n, subspace.matrix, factor, source);
        }
    }
    if (!error && storage.re) {
        pad(rows, n, source, storage);
        h2ad_form *form = &spectrum->form[a];
        *form = (h2ad_form){.base = {.stride = h2ad_padded(n), .size = (int)n}};
        form->rank = music ? rows : 0;
        *(music ? &form->u : &form->base.matrix) = storage;
        spectrum->neutral[a] =
            (music ? (double)(n - rows) : h2ad_trace((int)n, source.re)) / (double)n;
    }
    return error;
}

h2ad_error h2ad_spectrum_prepare(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                 int sources, h2ad_arena *scratch, h2ad_classical *spectrum) {
    const size_t points = h2ad_grid_points(spectrum->manifold);
    spectrum->sweep = h2ad_take_sweep(spectrum->manifold, scratch);
    spectrum->values = h2ad_take_split(scratch, points);
    spectrum->places = h2ad_take(scratch, points * sizeof(h2ad_place));
    spectrum->sums = h2ad_take_doubles(scratch, points);
    h2ad_arena most = *scratch;
    h2ad_error error = H2AD_SUCCESS;
    for (int a = 0; !error && a < plan->layout.apertures; a++) {
        h2ad_group group = h2ad_group_of(plan, covariance, a, sources);
        group.sources = h2ad_min_int(sources, h2ad_window(&group) - 1);
        h2ad_arena work;
        spectrum->memo[a] =
            a == 0 ? spectrum->sweep.memo : h2ad_take_split(scratch, spectrum->manifold->memo);
        error = make_form(&group, a, scratch, &work, spectrum);
        h2ad_cover(&most, &work);
    }
    h2ad_cover(scratch, &most);
    return error;
}

/* Fill the sums at the first `count` places, or with 0 on the grid. They peak at a source.
 * `repeated` says that this is not the first time. */
static void evaluate(const h2ad_classical *spectrum, size_t count, bool repeated) {
    const double blind = 1e-9;
    const double sign = spectrum->kind == H2AD_BARTLETT ? 1.0 : -1.0;
    h2ad_sweep sweep = spectrum->sweep;
    sweep.repeated = repeated;
    sweep.places = count ? spectrum->places : NULL;
    sweep.count = count ? count : h2ad_grid_points(spectrum->manifold);
    memset(spectrum->sums, 0, sweep.count * sizeof(double));
    for (int a = 0; a < spectrum->manifold->layout.apertures; a++) {
        const h2ad_form forms[2] = {spectrum->form[a], {.rank = 0}};
        sweep.memo = spectrum->memo[a];
        spectrum->manifold->sweep(spectrum->manifold, a, forms, &sweep, spectrum->values);
        for (size_t i = 0; i < sweep.count; i++) {
            const double gain = spectrum->values.im[i];
            spectrum->sums[i] +=
                sign * (gain > blind ? spectrum->values.re[i] / gain : spectrum->neutral[a]);
        }
    }
}

typedef struct candidate {
    h2ad_place place;
    double level;
} candidate;

/* Keep the highest `room`, in order, and return their number. */
static int insert(candidate *list, int count, int room, candidate found) {
    int at = count;
    for (; at > 0 && list[at - 1].level < found.level; at--) {
        list[at] = list[at - 1];
    }
    list[at] = found;
    return h2ad_min_int(count + 1, room);
}

static int grid_peaks(const h2ad_classical *spectrum, int room, candidate *list) {
    const double *sums = spectrum->sums;
    h2ad_summits summit = {
        .manifold = spectrum->manifold, .levels = sums, .floor = -DBL_MAX, .distinct = true};
    int count = 0;
    evaluate(spectrum, 0, false);
    while (h2ad_next_summit(&summit)) {
        h2ad_step shares = {{0.0, 0.0}};
        double level = sums[summit.at];
        for (int axis = 0; axis < spectrum->manifold->axes; axis++) {
            const h2ad_vertex top =
                h2ad_vertex_of(sums[summit.beside[axis][0]] - sums[summit.at],
                               sums[summit.beside[axis][1]] - sums[summit.at], 1.0);
            shares.along[axis] = top.offset;
            level += top.rise;
        }
        count = insert(list, count, room, (candidate){h2ad_summit_place(&summit, shares), level});
    }
    return count;
}

static h2ad_place shifted(const h2ad_manifold *manifold, h2ad_place place, int axis, double by) {
    h2ad_step step = {{0.0, 0.0}};
    step.along[axis] = by;
    return manifold->move(manifold, place, step);
}

/* Fit a parabola through each candidate and the places a `step` to either side, and sort again. */
static void zoom(const h2ad_classical *spectrum, int axis, double step, int count,
                 candidate *list) {
    const h2ad_manifold *manifold = spectrum->manifold;
    for (int i = 0; i < count; i++) {
        /* At the edge of the view, from just within it. */
        const double ahead = h2ad_min(manifold->room(manifold, list[i].place, axis, true), step);
        const double behind = h2ad_min(manifold->room(manifold, list[i].place, axis, false), step);
        for (int side = 0; side < 3; side++) {
            spectrum->places[3 * i + side] =
                shifted(manifold, list[i].place, axis, (ahead - behind) + (side - 1) * step);
        }
    }
    evaluate(spectrum, 3 * (size_t)count, true);
    for (size_t i = 0; i < (size_t)count; i++) {
        const double *sums = spectrum->sums + 3 * i;
        const h2ad_vertex top = h2ad_vertex_of(sums[0] - sums[1], sums[2] - sums[1], 1.0);
        const h2ad_place place =
            shifted(manifold, spectrum->places[3 * i + 1], axis, top.offset * step);
        insert(list, (int)i, count, (candidate){place, sums[1] + top.rise});
    }
}

void h2ad_spectrum_peaks(const h2ad_classical *spectrum, int count, h2ad_direction *peaks) {
    const h2ad_manifold *manifold = spectrum->manifold;
    const int spare = h2ad_min_int(MOST_CANDIDATES, (int)h2ad_grid_points(manifold) / 3);
    candidate list[MOST_CANDIDATES + 1] = {{manifold->grid_place(manifold, 0.0, 0.0), 0.0}};
    const int found = grid_peaks(spectrum, h2ad_min_int(count + manifold->lobes + 1, spare), list);
    double step = 0.5 * manifold->pitch;
    for (int round = 0; found > 0 && round < ZOOMS; round++, step *= 0.125) {
        for (int axis = 0; axis < manifold->axes; axis++) {
            zoom(spectrum, axis, step, found, list);
        }
    }
    for (int i = 0; i < count; i++) {
        const h2ad_spread exact = {{0.0, 0.0}, 0.0};
        peaks[i] = manifold->describe(manifold, list[i < found ? i : 0].place, exact).direction;
    }
}

void h2ad_spectrum_levels(const h2ad_classical *spectrum, const h2ad_direction *directions,
                          size_t count, double *level_db) {
    const size_t points = h2ad_grid_points(spectrum->manifold);
    const double sign = spectrum->kind == H2AD_BARTLETT ? 1.0 : -1.0;
    /* The polynomial's rounding hides anything deeper. */
    const double floor = 1e-14 * spectrum->neutral[0];
    for (size_t first = 0; first < count; first += points) {
        const size_t some = count - first < points ? count - first : points;
        for (size_t i = 0; i < some; i++) {
            spectrum->places[i] =
                spectrum->manifold->locate(spectrum->manifold, directions[first + i]);
        }
        evaluate(spectrum, some, first > 0);
        for (size_t i = 0; i < some; i++) {
            level_db[first + i] =
                sign * H2AD_DB_PER_NEPER * h2ad_log(h2ad_max(sign * spectrum->sums[i], floor));
        }
    }
}
