/* A search's memory, and the covariance as it sees it. */
#include "fit/fit.h"

#include "core/matrix.h"
#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* White noise this far below the signal keeps a noise-free block clear of rounding. */
static const double NOISE_FLOOR = 1e-9;

int h2ad_search_capacity(const h2ad_layout *layout) {
    int channels = 0;
    for (int a = 0; a < layout->apertures; a++) {
        channels = h2ad_max_int(channels, layout->channels[a]);
    }
    return h2ad_min_int(channels - 1, H2AD_MAX_SOURCES);
}

static h2ad_peaks take_peaks(const h2ad_manifold *manifold, h2ad_arena *scratch) {
    /* A group that outshines the rest has a near-equal peak for each antenna of a subarray. */
    const int capacity = h2ad_min_int(20 + manifold->lobes, 512);
    return (h2ad_peaks){0, capacity, capacity, 0.0,
                        h2ad_take(scratch, (capacity + 1U) * sizeof(h2ad_peak))};
}

static h2ad_scan_space take_scan_space(const h2ad_manifold *manifold, size_t sources,
                                       h2ad_arena *scratch) {
    h2ad_scan_space space;
    space.u = h2ad_take_split(scratch, sources * manifold->widest);
    space.y = h2ad_take_split(scratch, sources * manifold->widest);
    space.grid = h2ad_take_split(scratch, manifold->layout.apertures * h2ad_grid_points(manifold));
    space.sweep = h2ad_take_sweep(manifold, scratch);
    return space;
}

h2ad_fit_space h2ad_take_fit_space(const h2ad_manifold *manifold, size_t sources,
                                   h2ad_arena *scratch) {
    const size_t slopes = manifold->axes * sources;
    const size_t parameters = slopes + sources;
    h2ad_fit_space space;
    space.responses = h2ad_take_split(
        scratch, h2ad_max_int((int)sources, manifold->layout.apertures) * manifold->widest);
    space.slopes = h2ad_take_split(scratch, slopes * manifold->widest);
    space.weights = h2ad_take_split(scratch, sources * manifold->widest);
    space.product = h2ad_take_split(scratch, manifold->widest);
    space.error = h2ad_take_split(scratch, manifold->widest);
    space.inverse = h2ad_take_split(scratch, sources * sources);
    space.cross = h2ad_take_split(scratch, slopes * sources);
    space.curvature = h2ad_take_doubles(scratch, slopes * slopes);
    space.gradient = h2ad_take_doubles(scratch, parameters);
    space.own = h2ad_take_doubles(scratch, manifold->layout.apertures * sources);
    space.information = h2ad_take_doubles(scratch, parameters * parameters);
    space.factor = h2ad_take_doubles(scratch, parameters * parameters);
    return space;
}

void h2ad_search_take(const h2ad_plan *plan, const h2ad_manifold *manifold, int capacity,
                      h2ad_arena *scratch, h2ad_search *search) {
    search->manifold = manifold;
    search->isa = plan->options.isa;
    search->channels = plan->channels;
    search->capacity = capacity;
    search->known_noise = 0.0;
    search->rows = 0;
    for (int a = 0; a < plan->layout.apertures; a++) {
        const size_t n = plan->layout.channels[a];
        search->rows = h2ad_max_int(search->rows, (int)n);
        search->data[a] = (h2ad_hermitian){.stride = h2ad_padded(n), .size = (int)n};
        if (n % H2AD_LANES) {
            search->data[a].matrix = h2ad_take_split(scratch, n * h2ad_padded(n));
        }
    }
    search->first_peaks = take_peaks(manifold, scratch);
    search->peaks = take_peaks(manifold, scratch);
    h2ad_arena shared = *scratch;
    search->scan = take_scan_space(manifold, capacity - 1, scratch);
    search->fit = h2ad_take_fit_space(manifold, capacity, &shared);
    h2ad_cover(scratch, &shared);
}

/* What the channels' powers and correlation coefficients say, without a model of the array. */
typedef struct survey {
    double pairs, correlation; /* the sum of all squared coefficients */
    double strongest;          /* the highest of one channel with eight others, less chance */
    double squares;            /* of the powers */
} survey;

static void survey_aperture(int n, h2ad_split matrix, double chance, double *inverse, survey *s) {
    for (size_t k = 0; k < (size_t)n; k++) {
        const double power = matrix.re[k * n + k];
        s->squares += power * power;
        inverse[k] = 1.0 / (power + 1e-30);
    }
    for (size_t k = 0; k < (size_t)n; k++) {
        const h2ad_split row = h2ad_split_at(matrix, k * n);
        double sums[2] = {0.0, 0.0};
        for (size_t l = 0; l < (size_t)n; l++) {
            sums[l % 2] += (row.re[l] * row.re[l] + row.im[l] * row.im[l]) * inverse[l];
        }
        const double others = (sums[0] + sums[1] - row.re[k] * row.re[k] * inverse[k]) * inverse[k];
        s->correlation += 0.5 * others;
        s->strongest = h2ad_max(s->strongest,
                                n > 1 ? (others - (n - 1) * chance) / h2ad_min_int(n - 1, 8) : 1.0);
    }
    s->pairs += 0.5 * n * (n - 1);
}

/* Give every channel the mean power. */
static void equalise(int n, h2ad_split matrix, double mean, double *scale) {
    for (size_t k = 0; k < (size_t)n; k++) {
        scale[k] = sqrt(mean / h2ad_max(matrix.re[k * n + k], 1e-6 * mean));
    }
    for (size_t k = 0; k < (size_t)n; k++) {
        for (size_t l = 0; l < (size_t)n; l++) {
            matrix.re[k * n + l] *= scale[k] * scale[l];
            matrix.im[k * n + l] *= scale[k] * scale[l];
        }
    }
}

/* In noise, a squared coefficient has the distribution Beta(1, T - 1). */
static bool beyond_chance(const survey *s, double snapshots) {
    const double spread = sqrt(s->pairs * (snapshots - 1.0) / (snapshots + 1.0)) / snapshots;
    const double excess = s->correlation - s->pairs * (1.0 / snapshots + 1e-6);
    return excess > spread * (4.0 + 5.0 / sqrt(s->pairs));
}

/* Whether the powers differ by more than chance or any signal could make them, so that it is the
 * channels' noise or gains that differ. */
static bool unequal_noise(const h2ad_search *search, const survey *s, double mean) {
    const double variance = s->squares / (search->channels * mean * mean) - 1.0;
    const double chance = (1.0 + 4.0 * sqrt(2.0 / search->channels)) / search->snapshots;
    return s->strongest < 0.1 && variance > s->strongest + chance;
}

void h2ad_search_load(h2ad_search *search, h2ad_covariance *covariance, double clipped) {
    const h2ad_layout *layout = &covariance->layout;
    double *work = search->fit.product.re;
    const double trace = h2ad_covariance_trace(covariance);
    const double mean = (trace > 0.0 ? trace : 1.0) / search->channels;
    search->snapshots = covariance->snapshots;
    search->log_cells = h2ad_log(search->manifold->cells);
    /* A Gaussian signal loses about an eighth of its clipped share, and the strongest group may
     * have all of the clipping. A few clipped samples can do more harm than their share. */
    search->distortion = h2ad_min(0.4 * clipped + 0.05 * sqrt(clipped), 0.2);
    survey s = {0.0, 0.0, 0.0, 0.0};
    for (int a = 0; a < layout->apertures; a++) {
        survey_aperture(layout->channels[a], h2ad_aperture(covariance, a), 1.0 / search->snapshots,
                        work, &s);
    }
    search->correlated = beyond_chance(&s, search->snapshots);
    const bool unequal = unequal_noise(search, &s, mean);
    search->trace = 0.0;
    for (int a = 0; a < layout->apertures; a++) {
        const int n = layout->channels[a];
        const h2ad_split matrix = h2ad_aperture(covariance, a);
        if (unequal) {
            equalise(n, matrix, mean, work);
        }
        for (size_t k = 0; k < (size_t)n; k++) {
            matrix.re[k * n + k] += NOISE_FLOOR * mean;
        }
        search->trace += h2ad_trace(n, matrix.re);
        if (n % H2AD_LANES) {
            h2ad_pad_rows(n, matrix.re, search->data[a].matrix.re);
            h2ad_pad_rows(n, matrix.im, search->data[a].matrix.im);
        } else {
            search->data[a].matrix = matrix;
        }
    }
}
