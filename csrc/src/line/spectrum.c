#include "line/spectrum.h"

#include "h2ad/elementary.h"
#include "line/group.h"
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
                            h2ad_line_spectrum *spectrum) {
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
        spectrum->form[a] = music
                                ? (h2ad_form){.stride = h2ad_padded(n), .rank = rows, .u = storage}
                                : (h2ad_form){.stride = h2ad_padded(n), .matrix = storage};
        spectrum->neutral[a] =
            (music ? (double)(n - rows) : h2ad_trace((int)n, source.re)) / (double)n;
    }
    return error;
}

h2ad_error h2ad_spectrum_prepare(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                 int sources, h2ad_arena *scratch, h2ad_line_spectrum *spectrum) {
    const size_t points = spectrum->manifold->fft.points;
    spectrum->isa = plan->options.isa;
    spectrum->sweep = h2ad_take_sweep(spectrum->manifold, scratch);
    spectrum->values = h2ad_take_split(scratch, points);
    spectrum->positions = h2ad_take_doubles(scratch, points);
    spectrum->sums = h2ad_take_doubles(scratch, points);
    h2ad_arena most = *scratch;
    h2ad_error error = H2AD_SUCCESS;
    for (int a = 0; !error && a < plan->layout.apertures; a++) {
        h2ad_group group = h2ad_group_of(plan, covariance, a, sources);
        group.sources = h2ad_min_int(sources, h2ad_window(&group) - 1);
        h2ad_arena work;
        spectrum->lags[a] =
            a == 0 ? spectrum->sweep.lags
                   : h2ad_take_split(scratch, h2ad_padded(spectrum->manifold->antennas));
        error = make_form(&group, a, scratch, &work, spectrum);
        h2ad_cover(&most, &work);
    }
    h2ad_cover(scratch, &most);
    return error;
}

/* Fill the sums at the first `count` positions, or with 0 on the grid. They dip at a source.
 * `repeated` says that this is not the first time. */
static void evaluate(const h2ad_line_spectrum *spectrum, size_t count, bool repeated) {
    const double blind = 1e-9;
    const double sign = spectrum->kind == H2AD_BARTLETT ? -1.0 : 1.0;
    h2ad_sweep sweep = spectrum->sweep;
    sweep.repeated = repeated;
    sweep.positions = count ? spectrum->positions : NULL;
    sweep.count = count ? count : spectrum->manifold->fft.points;
    memset(spectrum->sums, 0, sweep.count * sizeof(double));
    for (int a = 0; a < spectrum->manifold->apertures; a++) {
        const h2ad_form forms[2] = {spectrum->form[a], {0}};
        sweep.lags = spectrum->lags[a];
        H2AD_DISPATCH(spectrum->isa, h2ad_manifold_sweep)(spectrum->manifold, a, forms, &sweep,
                                                          spectrum->values);
        for (size_t i = 0; i < sweep.count; i++) {
            const double gain = spectrum->values.im[i];
            spectrum->sums[i] +=
                sign * (gain > blind ? spectrum->values.re[i] / gain : spectrum->neutral[a]);
        }
    }
}

typedef struct dip {
    double position, depth;
} dip;

/* The lowest point of the parabola through three values `step` apart, within a step of the middle.
 */
static dip vertex(double position, double step, double before, double middle, double after) {
    const double bend = h2ad_max(before + after - 2.0 * middle, 1e-200);
    const double offset = h2ad_clamp(0.5 * (before - after) / bend, -1.0, 1.0);
    return (dip){position + offset * step,
                 middle + 0.5 * offset * (after - before + bend * offset)};
}

/* Keep the deepest `room`, in order, and return their number. */
static int insert(dip *dips, int count, int room, dip found) {
    int place = count;
    for (; place > 0 && dips[place - 1].depth > found.depth; place--) {
        dips[place] = dips[place - 1];
    }
    dips[place] = found;
    return h2ad_min_int(count + 1, room);
}

static int grid_dips(const h2ad_line_spectrum *spectrum, int room, dip *dips) {
    const h2ad_manifold *manifold = spectrum->manifold;
    const int points = (int)manifold->fft.points;
    /* One uniform group's spectrum repeats, and the period about broadside stands for all. */
    const bool repeats = manifold->apertures == 1 && manifold->aperture->uniform;
    const double half = repeats ? 0.5 / manifold->longest : 0.5;
    const bool edges = manifold->edge < half;
    const int last = edges ? (int)(manifold->edge * points) + 1 : (int)(half * points + 0.5);
    const double *sums = spectrum->sums;
    int count = 0;
    evaluate(spectrum, 0, false);
    for (int i = edges ? -last : 1 - last; i <= last; i++) {
        const double before = sums[(i - 1 + points) % points];
        const double middle = sums[(i + points) % points];
        const double after = sums[(i + 1 + points) % points];
        if ((middle < before || (edges && i == -last)) &&
            (middle <= after || (edges && i == last))) {
            const double position = h2ad_manifold_confine(manifold, i / (double)points);
            count =
                insert(dips, count, room, vertex(position, 1.0 / points, before, middle, after));
        }
    }
    return count;
}

/* Fit parabolas over ever shorter steps, and sort again. */
static void zoom(const h2ad_line_spectrum *spectrum, int count, dip *dips) {
    double step = 0.5 / (double)spectrum->manifold->fft.points;
    for (int round = 0; round < ZOOMS; round++, step *= 0.125) {
        for (int i = 0; i < count; i++) {
            const double middle = h2ad_manifold_confine(spectrum->manifold, dips[i].position);
            for (int side = 0; side < 3; side++) {
                spectrum->positions[3 * i + side] = middle + (side - 1) * step;
            }
        }
        evaluate(spectrum, 3 * (size_t)count, true);
        for (size_t i = 0; i < (size_t)count; i++) {
            const double *sums = spectrum->sums + 3 * i;
            insert(dips, (int)i, count,
                   vertex(spectrum->positions[3 * i + 1], step, sums[0], sums[1], sums[2]));
        }
    }
}

void h2ad_spectrum_peaks(const h2ad_line_spectrum *spectrum, int count, double *angles) {
    const h2ad_manifold *manifold = spectrum->manifold;
    const int spare = h2ad_min_int(MOST_CANDIDATES, (int)manifold->fft.points / 3);
    dip dips[MOST_CANDIDATES + 1] = {{0.0, 0.0}};
    const int found = grid_dips(spectrum, h2ad_min_int(count + manifold->longest + 1, spare), dips);
    if (found > 0) {
        zoom(spectrum, found, dips);
    }
    for (int i = 0; i < count; i++) {
        const double position = h2ad_manifold_confine(manifold, dips[i < found ? i : 0].position);
        angles[i] = h2ad_manifold_source(manifold, position, 0.0, 1.0).direction.angle;
    }
}

void h2ad_spectrum_levels(const h2ad_line_spectrum *spectrum, const h2ad_direction *directions,
                          size_t count, double *level_db) {
    const size_t points = spectrum->manifold->fft.points;
    const double sign = spectrum->kind == H2AD_BARTLETT ? 1.0 : -1.0;
    /* The polynomial's rounding hides anything deeper. */
    const double floor = 1e-14 * spectrum->neutral[0];
    for (size_t first = 0; first < count; first += points) {
        const size_t some = count - first < points ? count - first : points;
        for (size_t i = 0; i < some; i++) {
            spectrum->positions[i] =
                h2ad_manifold_position(spectrum->manifold, directions[first + i].angle);
        }
        evaluate(spectrum, some, first > 0);
        for (size_t i = 0; i < some; i++) {
            level_db[first + i] =
                sign * H2AD_DB_PER_NEPER * h2ad_log(h2ad_max(-sign * spectrum->sums[i], floor));
        }
    }
}
