#include "methods/spectrum.h"

#include "h2ad/elementary.h"
#include "manifold/grid.h"
#include "methods/group.h"
#include "numerics/inverse.h"
#include "numerics/scalar.h"

enum { MOST_CANDIDATES = 40, ZOOMS = 4 };

/* The most steps along one axis that a ridge is followed for each along the other. */
static const double LONGEST_DRIFT = 4.0;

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
        h2ad_pad_rows(rows, (int)n, source, storage);
        h2ad_form *form = &spectrum->form[a];
        *form = (h2ad_form){.base = {.stride = h2ad_padded(n), .size = (int)n}};
        form->rank = music ? rows : 0;
        *(music ? &form->u : &form->base.matrix) = storage;
        spectrum->neutral[a] =
            (music ? (double)(n - rows) : h2ad_trace((int)n, source.re)) / (double)n;
    }
    return error;
}

h2ad_error h2ad_spectrum_prepare(const h2ad_plan *plan, const h2ad_looks *looks, int sources,
                                 h2ad_arena *scratch, h2ad_classical *spectrum) {
    const size_t points = h2ad_grid_points(spectrum->manifold);
    spectrum->sweep = h2ad_take_sweep(spectrum->manifold, scratch);
    spectrum->values = h2ad_take_split(scratch, points);
    spectrum->places = h2ad_take(scratch, points * sizeof(h2ad_place));
    spectrum->sums = h2ad_take_doubles(scratch, points);
    h2ad_arena most = *scratch;
    h2ad_error error = H2AD_SUCCESS;
    for (int a = 0; !error && a < plan->layout.apertures; a++) {
        h2ad_group group = h2ad_group_of(plan, looks, a, sources);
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

/* The places about a candidate, in steps. One axis takes the first three. */
static const h2ad_step STENCIL[] = {{{-1.0, 0.0}}, {{0.0, 0.0}}, {{1.0, 0.0}},  {{0.0, -1.0}},
                                    {{0.0, 1.0}},  {{1.0, 1.0}}, {{-1.0, -1.0}}};

static size_t stencil_size(const h2ad_manifold *manifold) {
    return manifold->axes == 1 ? 3 : sizeof STENCIL / sizeof STENCIL[0];
}

static void lay_stencil(const h2ad_manifold *manifold, h2ad_place place, double step,
                        h2ad_place *places) {
    /* At the edge of the view, from just within it. */
    h2ad_step inward = {{0.0, 0.0}};
    for (int axis = 0; axis < manifold->axes; axis++) {
        inward.along[axis] = h2ad_min(manifold->room(manifold, place, axis, true), step) -
                             h2ad_min(manifold->room(manifold, place, axis, false), step);
    }
    /* The axes turn from place to place, so all steps start from the middle one. */
    if (manifold->axes == 2) {
        place = manifold->move(manifold, place, inward);
        inward = STENCIL[1];
    }
    for (size_t i = 0; i < stencil_size(manifold); i++) {
        places[i] = manifold->move(manifold, place,
                                   (h2ad_step){{inward.along[0] + STENCIL[i].along[0] * step,
                                                inward.along[1] + STENCIL[i].along[1] * step}});
    }
}

/* The top of the quadratic through a stencil's sums, in steps, and how far it rises. With two axes
 * the square is completed: the second is followed along the ridge of the first. */
static double climb(int axes, const double *sums, h2ad_step *top) {
    const double centre = sums[1];
    const h2ad_vertex along = h2ad_vertex_of(sums[0] - centre, sums[2] - centre, 1.0);
    *top = (h2ad_step){{along.offset, 0.0}};
    if (axes == 1) {
        return along.rise;
    }
    const double bend = h2ad_max(2.0 * centre - sums[0] - sums[2], 1e-200);
    const double twist = 0.5 * (sums[5] + sums[6] - sums[3] - sums[4] - sums[0] - sums[2]) + centre;
    const double drift = h2ad_clamp(twist / bend, -LONGEST_DRIFT, LONGEST_DRIFT);
    const double slope = twist * along.offset;
    const double relief = 0.5 * twist * drift;
    const h2ad_vertex across =
        h2ad_vertex_of(sums[3] - centre - slope + relief, sums[4] - centre + slope + relief, 1.0);
    *top = (h2ad_step){{along.offset + drift * across.offset, across.offset}};
    return along.rise + across.rise;
}

/* Move each candidate to the top of the places a `step` about it, and sort again. */
static void zoom(const h2ad_classical *spectrum, double step, int count, candidate *list) {
    const h2ad_manifold *manifold = spectrum->manifold;
    const size_t size = stencil_size(manifold);
    for (size_t i = 0; i < (size_t)count; i++) {
        lay_stencil(manifold, list[i].place, step, spectrum->places + size * i);
    }
    evaluate(spectrum, size * count, true);
    for (size_t i = 0; i < (size_t)count; i++) {
        const double *sums = spectrum->sums + size * i;
        h2ad_step top;
        const double level = sums[1] + climb(manifold->axes, sums, &top);
        const h2ad_place place =
            manifold->move(manifold, spectrum->places[size * i + 1],
                           (h2ad_step){{top.along[0] * step, top.along[1] * step}});
        insert(list, (int)i, count, (candidate){place, level});
    }
}

void h2ad_spectrum_peaks(const h2ad_classical *spectrum, int count, h2ad_direction *peaks) {
    const h2ad_manifold *manifold = spectrum->manifold;
    const int spare =
        h2ad_min_int(MOST_CANDIDATES, (int)(h2ad_grid_points(manifold) / stencil_size(manifold)));
    candidate list[MOST_CANDIDATES + 1] = {{manifold->grid_place(manifold, 0.0, 0.0), 0.0}};
    int found = grid_peaks(spectrum, h2ad_min_int(count + manifold->lobes + 1, spare), list);
    double step = 0.5 * manifold->pitch;
    if (found > 0 && manifold->axes == 2) {
        /* A grid's summit can lie a few points along a ridge from its peak. One zoom is enough to
         * rank peaks, and each takes more responses than the whole grid's transform. */
        zoom(spectrum, manifold->pitch, found, list);
        found = h2ad_min_int(found, count + 1);
        zoom(spectrum, manifold->pitch, found, list);
    }
    for (int round = 0; found > 0 && round < ZOOMS; round++, step *= 0.125) {
        zoom(spectrum, step, found, list);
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
