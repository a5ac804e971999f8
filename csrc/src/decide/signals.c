/* The eigenpairs of each look that are more than noise. They give the least number of sources,
 * whatever the array's errors. */
#include "decide/inquiry.h"

#include "decide/receiver.h"
#include "numerics/dominant.h"
#include "numerics/eigen.h"
#include "numerics/tails.h"

/* Chance has lifted a component's energy from no less than this share of it. */
static const double LEAST_LIFTED = 0.7;

/* Energy that is taken for noise, and the dimensions that it fills on average. */
typedef struct noise {
    double energy, dimensions;
} noise;

typedef struct look {
    h2ad_isa isa;
    int n;
    h2ad_split matrix;
    double trace, snapshots;
    double least;          /* no smaller eigenvalue is a signal */
    h2ad_eigenpairs pairs; /* as far as they have been found */
} look;

/* Marchenko and Pastur's edge, and Tracy and Widom's widths beyond it. */
double h2ad_noise_edge(double dimensions, double snapshots) {
    const double both = sqrt(dimensions) + sqrt(snapshots);
    const double width = h2ad_exp(h2ad_log(both / sqrt(dimensions * snapshots)) / 3.0);
    return both * (both + H2AD_EIGENVALUE_WIDTHS * width) / snapshots;
}

/* Each eigenpair takes a dimension and a snapshot from the noise. */
static noise noise_beyond(const look *l, int rank) {
    double energy = l->trace;
    for (int j = 0; j < rank; j++) {
        energy -= l->pairs.value[j];
    }
    return (noise){h2ad_max(energy, 1e-12 * l->trace),
                   (l->n - rank) * h2ad_max(l->snapshots - rank, 0.0) / l->snapshots};
}

/* Whether eigenvalue j is more than this noise, which is itself an estimate. */
static bool significant(const look *l, int j, noise rest) {
    const double snapshots = l->snapshots - j;
    const double times =
        l->pairs.value[j] * rest.dimensions / rest.energy * l->snapshots / snapshots;
    const double bulk = 1.0 + sqrt((l->n - j) / snapshots);
    if (l->pairs.value[j] < l->least || snapshots < 1.0 || !(times > bulk * bulk)) {
        return false;
    }
    return h2ad_fisher_nats(snapshots, rest.dimensions * l->snapshots, times) >
           snapshots * h2ad_gamma_nats(h2ad_noise_edge(l->n - j, snapshots));
}

/* John's test of the eigenvalues after the first `rank`, from the sum of all their squares. In
 * white noise of d dimensions, the purity tr(R^2) / tr(R)^2 has the mean (d + T) / (d T + 1). */
static bool spherical(const look *l, int rank, double squares) {
    const double energy = noise_beyond(l, rank).energy;
    const double d = l->n - rank;
    const double t = l->snapshots - rank;
    if (d < 2.0 || t < 2.0 || energy < l->least) {
        return true;
    }
    const double purity =
        (squares - (rank ? l->pairs.value[0] * l->pairs.value[0] : 0.0)) / (energy * energy);
    const double measured = (d * purity - 1.0) / (d - h2ad_min(purity, 1.0)); /* 1 / T */
    return measured * t < 1.0 + H2AD_SUSPECT_DEVIATES * sqrt(2.0 / (d * d - 1.0));
}

static bool louder(const look *l, noise own, noise others) {
    return others.dimensions > 0.0 &&
           own.energy * others.dimensions >
               h2ad_noise_edge(l->n, l->snapshots) * others.energy * own.dimensions;
}

static double sum_of_squares(const look *l) {
    const size_t entries = (size_t)l->n * l->n;
    const size_t whole = entries / H2AD_LANES * H2AD_LANES;
    double squares = h2ad_dot(whole, l->matrix, l->matrix).re;
    for (size_t i = whole; i < entries; i++) {
        squares += l->matrix.re[i] * l->matrix.re[i] + l->matrix.im[i] * l->matrix.im[i];
    }
    return squares;
}

/* Whether the largest eigenvalue leaves only white noise. */
static bool stands_alone(const look *l, double squares, noise others) {
    return spherical(l, 1, squares) && !louder(l, noise_beyond(l, 1), others);
}

/* The rank, if it is plainly 0 or 1, with that eigenpair; or else -1. */
static int plain_rank(look *l, noise others, h2ad_signal_space *space, double *work) {
    const double squares = space->squares;
    if (spherical(l, 0, squares)) {
        return louder(l, noise_beyond(l, 0), others) ? -1 : 0;
    }
    if (l->pairs.values == 0) {
        l->pairs.dominant = H2AD_DISPATCH(l->isa, h2ad_dominant_eigenpair)(
            l->n, l->matrix, l->pairs.value, space->vectors, work);
        l->pairs.values = l->pairs.vectors = l->pairs.dominant;
    }
    const bool one = l->pairs.dominant && stands_alone(l, squares, others);
    return one ? significant(l, 0, noise_beyond(l, 1)) : -1;
}

/* Up to the last eigenvalue that is more than noise. Sources may fill a small look, and then the
 * noise of the `others` must tell. */
static int full_rank(const look *l, noise others) {
    int rank = h2ad_min_int(l->pairs.values, l->n - 1);
    while (rank > 0 && !significant(l, rank - 1, noise_beyond(l, rank))) {
        rank--;
    }
    if (louder(l, noise_beyond(l, rank), others)) {
        while (rank < l->pairs.values && significant(l, rank, others)) {
            rank++;
        }
    }
    return rank;
}

/* Spread rows of n entries to their padded length, from the last. */
static void pad_in_place(int rows, size_t n, double *part) {
    const size_t stride = h2ad_padded(n);
    for (size_t row = rows; stride > n && row-- > 0;) {
        memmove(part + row * stride, part + row * n, n * sizeof(double));
        memset(part + row * stride + n, 0, (stride - n) * sizeof(double));
    }
}

/* With fewer channels, all the eigenvalues take hardly longer than one. */
static bool is_large(const look *l) {
    enum { LEAST_CHANNELS = 10 };
    return !H2AD_RINGS_ONLY && l->n >= LEAST_CHANNELS;
}

/* The rank by the values that are known, or -1 if that takes more of them. */
static int known_rank(const look *l, double squares, noise others) {
    if (l->pairs.values == h2ad_min_int(l->n, H2AD_MAX_SOURCES + 1)) {
        return full_rank(l, others);
    }
    const bool one = l->pairs.values == 1 && is_large(l) && stands_alone(l, squares, others);
    return one && significant(l, 0, noise_beyond(l, 1)) ? 1 : -1;
}

/* The rank of any look, with that many vectors. The largest value alone takes a tenth as long as
 * all, and is enough for a lone faint source. */
static int counted_rank(look *l, double squares, noise others, double *work) {
    h2ad_eigenpairs *pairs = &l->pairs;
    int rank = known_rank(l, squares, others);
    if (rank >= 0 && rank <= pairs->vectors) {
        return rank;
    }
    const int all = h2ad_min_int(l->n, H2AD_MAX_SOURCES + 1);
    pairs->values = pairs->values == 0 && is_large(l) ? 1 : all;
    pairs->dominant = false;
    h2ad_error error = H2AD_DISPATCH(l->isa, h2ad_eigen)(l->n, l->matrix, pairs->values,
                                                         pairs->value, 0, H2AD_NO_SPLIT, work);
    rank = error ? 0 : known_rank(l, squares, others);
    if (rank < 0) {
        pairs->values = all;
        error = H2AD_DISPATCH(l->isa, h2ad_eigenvalues)(l->n, all, pairs->value, work);
        rank = error ? 0 : full_rank(l, others);
    }
    pairs->values = error ? 0 : pairs->values;
    pairs->vectors = h2ad_min_int(rank, H2AD_MAX_SOURCES);
    H2AD_DISPATCH(l->isa, h2ad_eigenvectors)(l->n, pairs->vectors, pairs->vector, work);
    return rank;
}

/* With the white noise that the verdict adds to a look, or without it. */
static void lift(double floor, h2ad_eigenpairs *pairs) {
    for (int j = 0; j < pairs->values; j++) {
        pairs->value[j] += floor;
    }
}

/* Fill in the look's rank, vectors and unscaled values, and return the noise that they leave. */
static noise decompose(h2ad_inquiry *inquiry, int index, double least, noise others, double floor) {
    h2ad_signal_space *space = &inquiry->signals.look[index];
    look l = {.isa = inquiry->problem.isa,
              .n = h2ad_look_size(inquiry, index),
              .matrix = h2ad_aperture(&inquiry->looks->covariance, index),
              .snapshots = inquiry->snapshots,
              .least = least,
              .pairs = {.room = H2AD_MAX_SOURCES, .vector = space->vectors}};
    h2ad_eigenpairs *shared = !H2AD_RINGS_ONLY && floor > 0.0 && inquiry->looks->known
                                  ? &inquiry->looks->known[index]
                                  : NULL;
    if (shared) {
        h2ad_keep_eigenpairs(l.n, shared, &l.pairs);
        lift(floor, &l.pairs);
    }
    l.trace = h2ad_trace(l.n, l.matrix.re);
    space->squares = sum_of_squares(&l);
    int rank = l.snapshots < 2.0 ? 0 : plain_rank(&l, others, space, inquiry->eigen_work);
    if (rank < 0) {
        inquiry->signals.plain = false;
        rank = counted_rank(&l, space->squares, others, inquiry->eigen_work);
        /* Once the room is full, noise that was fitted may be made of further sources. */
        inquiry->signals.overflowed |=
            inquiry->problem.whiteners || inquiry->roughness > 1.0
                ? rank >= H2AD_MAX_SOURCES
                : rank > H2AD_MAX_SOURCES &&
                      l.pairs.value[H2AD_MAX_SOURCES] > H2AD_DISTORTION * l.pairs.value[0];
        rank = h2ad_min_int(rank, H2AD_MAX_SOURCES);
    }
    if (shared && shared->vectors == 0) {
        h2ad_keep_eigenpairs(l.n, &l.pairs, shared);
        lift(-floor, shared);
    }
    space->rank = rank;
    pad_in_place(rank, l.n, space->vectors.re);
    pad_in_place(rank, l.n, space->vectors.im);
    for (int j = 0; j < rank; j++) {
        space->component[j] = (h2ad_component){.value = l.pairs.value[j]};
    }
    return noise_beyond(&l, rank);
}

/* In a spiked covariance, a signal's eigenvalue 1 + e is measured as (1 + e)(1 + g / e), where g is
 * dimensions over snapshots, and its eigenvector keeps the share (1 - g / e^2) / (1 + g / e). */
static void describe(h2ad_component *component, int channels, int rank,
                     const h2ad_inquiry *inquiry) {
    const double snapshots = inquiry->snapshots;
    const double g = (channels - rank) / snapshots;
    const double excess = component->value - 1.0 - g;
    const double e = h2ad_max(0.5 * (excess + sqrt(h2ad_max(excess * excess - 4.0 * g, 0.0))),
                              1.0 / sqrt(snapshots));
    component->energy = e;
    /* An eigenvalue that only just shows has been lifted by chance, more often than not. */
    const double low = h2ad_max(e - 1.0 / sqrt(snapshots), LEAST_LIFTED * e);
    /* Roughness is the noise's own, and leaves its products with the signal as they are. Rounding
     * leaves no eigenvector, and no fit to it, more precise than the last term. */
    component->variance =
        (1.0 + low / inquiry->roughness) / (snapshots * low * (low + g)) + 1e-9 / channels;
    component->gain = snapshots * h2ad_gamma_nats(component->value);
}

void h2ad_share_signals(h2ad_inquiry *inquiry, double floor) {
    h2ad_signals *signals = &inquiry->signals;
    const double snapshots = inquiry->snapshots * inquiry->roughness;
    const double trace = h2ad_covariance_trace(&inquiry->looks->covariance);
    const double harmonics = signals->harmonics = h2ad_harmonics_of(inquiry->looks->clipped);
    int largest = 0;
    for (int l = 0; l < h2ad_look_count(inquiry); l++) {
        largest = h2ad_max_int(largest, h2ad_look_size(inquiry, l));
    }
    signals->overflowed = false;
    signals->plain = true;
    noise all = {0.0, 0.0};
    for (int pass = 0; pass < 2; pass++) {
        const noise others = all;
        for (int l = 0; l < h2ad_look_count(inquiry); l++) {
            const int n = h2ad_look_size(inquiry, l);
            if ((n == largest) == (pass == 0)) {
                const double own = h2ad_trace(n, h2ad_aperture(&inquiry->looks->covariance, l).re);
                const noise rest =
                    decompose(inquiry, l, h2ad_max(H2AD_DYNAMIC_RANGE * trace, harmonics * own),
                              others, floor);
                all = (noise){all.energy + rest.energy, all.dimensions + rest.dimensions};
            }
        }
    }
    signals->noise = all.energy / all.dimensions;
    signals->total = signals->most = 0;
    h2ad_logs values = H2AD_NO_LOGS;
    for (int l = 0; l < h2ad_look_count(inquiry); l++) {
        const h2ad_signal_space *space = &signals->look[l];
        for (int j = 0; j < space->rank; j++) {
            space->component[j].value /= signals->noise;
            h2ad_add_log(&values, space->component[j].value);
            describe(&space->component[j], h2ad_look_size(inquiry, l), space->rank, inquiry);
        }
        signals->total += space->rank;
        signals->most = h2ad_max_int(signals->most, space->rank);
    }
    /* The log-likelihood ratio, at this noise level. */
    const double channels = inquiry->problem.channels;
    signals->evidence =
        signals->total == 0
            ? 0.0
            : snapshots * (channels * h2ad_log(trace / (channels * signals->noise)) -
                           h2ad_sum_of_logs(values) + (channels - signals->total - all.dimensions));
}

void h2ad_find_signals(h2ad_inquiry *inquiry) {
    h2ad_share_signals(inquiry, 0.0);
}
