#include "manifold/lattice.h"

#include "manifold/general.h"
#include "numerics/scalar.h"

/* An antenna within this many wavelengths of a site is on it. */
static const double ON_SITE = 1e-7;
enum { MOST_SITES_A_SIDE = 4096, MOST_KEPT_ENTRIES = 1 << 19, EUCLID_STEPS = 32 };

/* The sites along one axis. */
typedef struct ruler {
    h2ad_vector along;
    double start, pitch;
    int size; /* 0 if the antennas have no common pitch */
} ruler;

static double common_measure(double a, double b) {
    for (int step = 0; step < EUCLID_STEPS && b > ON_SITE; step++) {
        const double rest = fabs(a - b * h2ad_round(a / b));
        a = b;
        b = rest;
    }
    return a;
}

static double coordinate(const h2ad_general_array *array, const ruler *axis, int antenna) {
    return h2ad_inner(h2ad_position(array, antenna), axis->along) - axis->start;
}

static int site_of(const h2ad_general_array *array, const ruler *axis, int antenna) {
    return (int)h2ad_round(coordinate(array, axis, antenna) / axis->pitch);
}

static ruler measure(const h2ad_general_array *array, h2ad_vector along) {
    ruler axis = {.along = along};
    double least = DBL_MAX;
    double most = -DBL_MAX;
    for (int n = 0; n < array->antennas; n++) {
        least = h2ad_min(least, coordinate(array, &axis, n));
        most = h2ad_max(most, coordinate(array, &axis, n));
    }
    const double extent = most - least;
    axis.start = least;
    axis.pitch = extent > ON_SITE ? extent : 1.0;
    for (int n = 0; n < array->antennas && axis.pitch * MOST_SITES_A_SIDE > extent; n++) {
        const double offset = coordinate(array, &axis, n);
        const double pitch = common_measure(axis.pitch, offset);
        /* From the extent again, so that rounding does not build up. */
        axis.pitch = pitch < axis.pitch ? extent / h2ad_round(extent / pitch) : axis.pitch;
    }
    bool regular = axis.pitch * MOST_SITES_A_SIDE > extent;
    for (int n = 0; regular && n < array->antennas; n++) {
        regular =
            fabs(coordinate(array, &axis, n) - site_of(array, &axis, n) * axis.pitch) <= ON_SITE;
    }
    axis.size = regular ? 1 + (int)h2ad_round(extent / axis.pitch) : 0;
    return axis;
}

typedef struct box {
    int least[H2AD_MOST_AXES], most[H2AD_MOST_AXES];
} box;

static box box_of(const h2ad_general_array *array, const ruler *axes, int channel) {
    box b = {{MOST_SITES_A_SIDE, MOST_SITES_A_SIDE}, {0, 0}};
    for (int n = array->feed ? 0 : channel; n < (array->feed ? array->antennas : channel + 1);
         n++) {
        for (int i = 0; h2ad_feed_of(array, n) == channel && i < H2AD_MOST_AXES; i++) {
            b.least[i] = h2ad_min_int(b.least[i], site_of(array, &axes[i], n));
            b.most[i] = h2ad_max_int(b.most[i], site_of(array, &axes[i], n));
        }
    }
    for (int i = 0; i < H2AD_MOST_AXES; i++) {
        b.least[i] = h2ad_min_int(b.least[i], b.most[i]);
    }
    return b;
}

static h2ad_lattice outline(const h2ad_general_array *array, const ruler *axes) {
    h2ad_lattice lattice = {.channels = array->channels, .size = {axes[0].size, axes[1].size}};
    for (int c = 0; c < array->channels; c++) {
        const box b = box_of(array, axes, c);
        for (int i = 0; i < H2AD_MOST_AXES; i++) {
            lattice.tile[i] = h2ad_max_int(lattice.tile[i], b.most[i] - b.least[i] + 1);
        }
    }
    lattice.stride = h2ad_padded(2 * (size_t)lattice.size[0] + 1) + h2ad_pair_stride(&lattice);
    return lattice;
}

static double pair_entries(const h2ad_lattice *lattice) {
    return 0.5 * lattice->channels * (lattice->channels + 1.0) * (2.0 * lattice->tile[1] - 1.0) *
           (double)h2ad_pair_stride(lattice);
}

/* In products of whole lanes, each of which takes about as long as one of two numbers. */
static double scatter_cost(const h2ad_general_array *array) {
    return 0.5 * array->antennas * array->antennas;
}

static bool keeps_pairs(const h2ad_general_array *array, const h2ad_lattice *lattice) {
    return pair_entries(lattice) <= MOST_KEPT_ENTRIES &&
           pair_entries(lattice) < scatter_cost(array);
}

static bool is_faster(const h2ad_general_array *array, const h2ad_lattice *lattice,
                      const h2ad_manifold *manifold) {
    const double lags =
        keeps_pairs(array, lattice) ? pair_entries(lattice) / H2AD_LANES : scatter_cost(array);
    const double blocks = (double)manifold->columns / H2AD_LANES;
    const double sums =
        lattice->size[1] * blocks * (lattice->size[0] + 0.25 * (double)manifold->rows);
    const double direct =
        blocks * (double)manifold->rows * 0.5 * array->channels * (array->channels + 3.0);
    return lags + sums < direct && lattice->size[0] * manifold->columns <= MOST_KEPT_ENTRIES &&
           h2ad_lag_entries(lattice) <= MOST_KEPT_ENTRIES;
}

static void fill_sites(const h2ad_general_array *array, const h2ad_chart *chart, const ruler *axes,
                       const double *scale, const h2ad_lattice *lattice) {
    const int stride = (int)lattice->stride;
    int count = 0;
    for (int c = 0; c < array->channels; c++) {
        const box b = box_of(array, axes, c);
        lattice->first[c] = count;
        lattice->corner[c] = b.least[1] * stride + b.least[0];
        for (int n = 0; n < array->antennas; n++) {
            if (h2ad_feed_of(array, n) == c) {
                /* With one angle, an antenna's height only turns its phase. */
                h2ad_complex turn;
                h2ad_cis(chart->height * h2ad_position(array, n).z, &turn.re, &turn.im);
                const double gain = scale ? scale[c] : 1.0;
                lattice->sites[count++] =
                    (h2ad_site){h2ad_times(h2ad_shifted_weight(array, n),
                                           (h2ad_complex){gain * turn.re, gain * turn.im}),
                                site_of(array, &axes[1], n) * stride + site_of(array, &axes[0], n)};
            }
        }
    }
    lattice->first[array->channels] = count;
}

/* `lags` is work space, with as many rows as a pair's. */
static void fill_pairs(const h2ad_lattice *lattice, h2ad_split lags) {
    const size_t rows = 2 * (size_t)lattice->tile[1] - 1;
    const size_t width = h2ad_pair_stride(lattice);
    const ptrdiff_t middle = h2ad_pair_middle(lattice);
    h2ad_split pair = lattice->pairs;
    for (int k = 0; k < lattice->channels; k++) {
        for (int i = k; i < lattice->channels; i++) {
            h2ad_clear(rows * lattice->stride, lags);
            h2ad_add_pair(lattice, k, i, (h2ad_complex){1.0, 0.0},
                          middle - (lattice->corner[i] - lattice->corner[k]), lags);
            for (size_t row = 0; row < rows; row++, pair = h2ad_split_at(pair, width)) {
                h2ad_copy(width, h2ad_split_at(lags, row * lattice->stride), pair);
            }
        }
    }
}

static void fill_waves(const h2ad_chart *chart, const ruler *axes, const h2ad_manifold *manifold,
                       const h2ad_lattice *lattice) {
    const size_t points[] = {manifold->columns, (manifold->rows + 1) / 2};
    for (int i = 0; i < H2AD_MOST_AXES; i++) {
        const size_t lags = lattice->size[i];
        for (size_t point = 0; point < points[i]; point++) {
            const double turns =
                (chart->origin[i] + (double)point * chart->pitch[i]) * chart->level * axes[i].pitch;
            for (size_t lag = 0; lag < lags; lag++) {
                const size_t at = i == 0 ? lag * points[0] + point : point * lags + lag;
                h2ad_cis((double)lag * turns, &lattice->waves[i].re[at], &lattice->waves[i].im[at]);
            }
        }
    }
}

const h2ad_lattice *h2ad_lattice_plan(const h2ad_general_array *array, const h2ad_chart *chart,
                                      const double *scale, h2ad_manifold *manifold,
                                      h2ad_arena *memory, bool *suits) {
    const ruler axes[] = {measure(array, chart->along[0]), measure(array, chart->along[1])};
    *suits = chart->cosines && axes[0].size > 0 && axes[1].size > 0 &&
             measure(array, chart->normal).size == 1;
    if (!*suits) {
        return NULL;
    }
    h2ad_lattice lattice = outline(array, axes);
    *suits = is_faster(array, &lattice, manifold);
    if (!*suits) {
        return NULL;
    }
    h2ad_lattice *stored = h2ad_take(memory, sizeof *stored);
    lattice.sites = h2ad_take(memory, array->antennas * sizeof(h2ad_site));
    lattice.first = h2ad_take(memory, (array->channels + 1U) * sizeof(int));
    lattice.corner = h2ad_take(memory, array->channels * sizeof(int));
    if (keeps_pairs(array, &lattice)) {
        lattice.pairs = h2ad_take_split(memory, (size_t)pair_entries(&lattice));
    }
    lattice.waves[0] = h2ad_take_split(memory, lattice.size[0] * manifold->columns);
    lattice.waves[1] = h2ad_take_split(memory, lattice.size[1] * ((manifold->rows + 1) / 2));
    double *gain = h2ad_take_doubles(memory, h2ad_grid_points(manifold));
    const h2ad_split work = h2ad_take_split(memory, h2ad_lattice_work(&lattice, manifold));
    manifold->work += h2ad_lattice_work(&lattice, manifold);
    if (stored) {
        fill_sites(array, chart, axes, scale, &lattice);
        if (lattice.pairs.re) {
            fill_pairs(&lattice, work);
        }
        fill_waves(chart, axes, manifold, &lattice);
        h2ad_lattice_sweep_generic(&lattice, manifold, H2AD_NO_SPLIT, work, gain);
        lattice.gain = gain;
        *stored = lattice;
    }
    return stored;
}
