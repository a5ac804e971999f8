/* The model is S = noise I + the sum of power a a^H. Each round multiplies each power by
 * a^H S^-1 R S^-1 a / a^H S^-1 a, which is 1 where the likelihood is level, and the noise likewise
 * by the ratio of those matrices' traces. */
#include "methods/sbl.h"

#include "numerics/inverse.h"
#include "numerics/scalar.h"

enum { MOST_ROUNDS = 100 };

/* The responses of this many points stay in the cache while the model is built. */
enum { CHUNK = 32 };

/* It has converged once a round moves less than this share of the power. */
static const double TOLERANCE = 1e-3;
/* Shares of the channels' mean power. Below the second, rounding would swamp S^-1 R S^-1. */
static const double FIRST_NOISE = 0.1, LEAST_NOISE = 1e-5;
/* A point that delivers less than this share of the noise's power is dropped. */
static const double NEGLIGIBLE = 1e-6;

typedef struct learner {
    const h2ad_dictionary *dictionary;
    const h2ad_covariance *covariance;
    h2ad_sweep sweep;
    h2ad_split values, sums; /* of the two forms at each point: one look's, and all looks' */
    h2ad_split padded, inverse, sandwich, row, chunk;
    double *powers;
    double noise;
} learner;

static learner take_learner(const h2ad_dictionary *dictionary, h2ad_arena *scratch) {
    const h2ad_manifold *manifold = &dictionary->manifold;
    const size_t points = h2ad_grid_points(manifold);
    size_t widest = 0;
    for (int look = 0; look < manifold->layout.apertures; look++) {
        const size_t entries = h2ad_look_entries(manifold, look);
        widest = entries > widest ? entries : widest;
    }
    learner l = {.dictionary = dictionary};
    l.sweep = h2ad_take_sweep(manifold, scratch);
    l.sweep.count = points;
    l.values = h2ad_take_split(scratch, points);
    l.sums = h2ad_take_split(scratch, points);
    l.chunk = h2ad_take_split(scratch, CHUNK * widest);
    l.padded = h2ad_take_split(scratch, widest * widest);
    l.inverse = h2ad_take_split(scratch, widest * widest);
    l.sandwich = h2ad_take_split(scratch, widest * widest);
    l.row = h2ad_take_split(scratch, widest);
    return l;
}

/* Add the outer products of some points' responses to the first `rows` rows of the model: to row 0
 * whole, and to the others as far as the diagonal. */
static void add_products(const learner *l, size_t rows, size_t stride, int points,
                         const double *powers, h2ad_split model) {
    double re[CHUNK];
    double im[CHUNK];
    for (size_t i = 0; i < rows; i++) {
        for (int p = 0; p < points; p++) {
            re[p] = powers[p] * l->chunk.re[p * stride + i];
            im[p] = powers[p] * l->chunk.im[p * stride + i];
        }
        h2ad_product(i ? h2ad_padded(i + 1) : stride, points, stride, l->chunk,
                     (h2ad_split){re, im}, h2ad_split_at(model, i * stride), true, true);
    }
}

static void build_model(const learner *l, size_t n, h2ad_split responses, h2ad_split model) {
    const size_t stride = h2ad_padded(n);
    const bool toeplitz = l->dictionary->toeplitz;
    double powers[CHUNK];
    h2ad_clear(n * stride, model);
    for (size_t p = 0; p < l->sweep.count;) {
        int live = 0;
        for (; live < CHUNK && p < l->sweep.count; p++) {
            if (l->powers[p] > 0.0) {
                h2ad_copy(stride, h2ad_split_at(responses, p * stride),
                          h2ad_split_at(l->chunk, live * stride));
                powers[live++] = l->powers[p];
            }
        }
        add_products(l, toeplitz ? 1 : n, stride, live, powers, model);
    }
    model.re[0] += l->noise;
    model.im[0] = 0.0;
    for (size_t i = 1; i < n; i++) {
        const h2ad_split row = h2ad_split_at(model, i * stride);
        for (size_t j = 0; j < i; j++) {
            row.re[j] = model.re[j * stride + i] = toeplitz ? model.re[i - j] : row.re[j];
            row.im[j] = toeplitz ? -model.im[i - j] : row.im[j];
            model.im[j * stride + i] = -row.im[j];
        }
        row.re[i] = toeplitz ? model.re[0] : row.re[i] + l->noise;
        row.im[i] = 0.0;
    }
}

/* Add a look's two forms to the sums. */
static void add_forms(const learner *l, int look, h2ad_split first, h2ad_split second) {
    const h2ad_manifold *manifold = &l->dictionary->manifold;
    const int n = manifold->layout.channels[look];
    const h2ad_form forms[2] = {{.base = {h2ad_padded(n), n, .matrix = first}},
                                {.base = {h2ad_padded(n), n, .matrix = second}}};
    manifold->sweep(manifold, look, forms, &l->sweep, look ? l->values : l->sums);
    for (size_t p = 0; look > 0 && p < l->sweep.count; p++) {
        l->sums.re[p] += l->values.re[p];
        l->sums.im[p] += l->values.im[p];
    }
}

static h2ad_split data_of(const learner *l, int look) {
    return h2ad_padded_matrix(l->covariance->layout.channels[look],
                              h2ad_aperture(l->covariance, look), l->padded);
}

/* Bartlett's spectrum, scaled to deliver the `trace`. */
static void start(learner *l, double trace) {
    const double *gains = l->dictionary->gains;
    double total = DBL_MIN;
    for (int look = 0; look < l->covariance->layout.apertures; look++) {
        add_forms(l, look, data_of(l, look), H2AD_NO_SPLIT);
    }
    for (size_t p = 0; p < l->sweep.count; p++) {
        l->powers[p] = gains[p] > 0.0 ? h2ad_max(l->sums.re[p], 0.0) / (gains[p] * gains[p]) : 0.0;
        total += l->powers[p] * gains[p];
    }
    for (size_t p = 0; p < l->sweep.count; p++) {
        l->powers[p] = l->powers[p] / total * trace;
    }
}

/* Fill the sums for the present model, and return the ratio of the two forms' traces. */
static double weigh(const learner *l) {
    h2ad_split responses = l->dictionary->responses;
    double heard = 0.0;
    double expected = 0.0;
    for (int look = 0; look < l->covariance->layout.apertures; look++) {
        const size_t n = l->covariance->layout.channels[look];
        const size_t stride = h2ad_padded(n);
        const h2ad_split data = data_of(l, look);
        build_model(l, n, responses, l->inverse);
        h2ad_invert(n, stride, l->inverse, NULL);
        for (size_t i = 0; i < n; i++) {
            const h2ad_split own = h2ad_split_at(l->inverse, i * stride);
            const h2ad_split out = h2ad_split_at(l->sandwich, i * stride);
            h2ad_product(stride, (int)n, stride, data, own, l->row, false, false);
            h2ad_product(stride, (int)n, stride, l->inverse, l->row, out, false, false);
            heard += out.re[i];
            expected += own.re[i];
        }
        add_forms(l, look, l->sandwich, l->inverse);
        responses = h2ad_split_at(responses, l->sweep.count * stride);
    }
    return heard / expected;
}

/* Whether the powers have settled. None may deliver more than the channels hold many times over,
 * whatever rounding has done to its ratio. */
static bool update(const learner *l) {
    const double *gains = l->dictionary->gains;
    const double least = NEGLIGIBLE * l->noise;
    double moved[H2AD_LANES] = {0};
    double total[H2AD_LANES] = {0};
    for (size_t first = 0; first < l->sweep.count; first += H2AD_LANES) {
        H2AD_EACH_LANE(lane) {
            const size_t p = first + lane;
            const double old = l->powers[p];
            const double next = old * l->sums.re[p] / h2ad_max(l->sums.im[p], 1e-100);
            const double kept =
                next * gains[p] > least ? (next * gains[p] < 1e3 ? next : old) : 0.0;
            moved[lane] += fabs(kept - old) * gains[p];
            total[lane] += old * gains[p];
            l->powers[p] = kept;
        }
    }
    return h2ad_lane_sum(moved) <= TOLERANCE * h2ad_lane_sum(total);
}

void H2AD_VARIANT(h2ad_learn_powers)(const h2ad_dictionary *dictionary,
                                     const h2ad_covariance *covariance, h2ad_arena *scratch,
                                     double *powers) {
    learner l = take_learner(dictionary, scratch);
    if (!powers || !l.padded.re) {
        return;
    }
    l.powers = powers;
    const double trace = h2ad_covariance_trace(covariance);
    const double mean = h2ad_max(trace, 1e-20) / h2ad_layout_channels(&covariance->layout);
    l.covariance = covariance;
    l.noise = FIRST_NOISE * mean;
    start(&l, trace);
    bool settled = false;
    for (int round = 0; !settled && round < MOST_ROUNDS; round++) {
        const double ratio = weigh(&l);
        settled = update(&l);
        l.noise = h2ad_clamp(l.noise * ratio, LEAST_NOISE * mean, 1e3);
    }
    for (size_t p = 0; p < l.sweep.count; p++) {
        l.powers[p] *= dictionary->gains[p];
    }
}
