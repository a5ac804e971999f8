/* The best places for one more source, from a scan of the whole view. */
#include "fit/score.h"

#include "h2ad/elementary.h"
#include "manifold/grid.h"
#include "numerics/rough_log.h"

/* Below this, a gain is near enough to its quadratic term. */
static const double SMALL_GAIN = 0.15;

/* The grid has at least this share of a small gain. */
static const double ON_GRID = 0.85;

enum { STRETCH = H2AD_GRID_STRETCH, LONG_GRID = 16 * STRETCH };

/* Whether no point of a stretch can gain `least`, which is at most a fifth of the channels. With a
 * power free in each look, it would gain at most (x - 1)^2 / 2 there, for x = q / (s noise).
 * Fitting the noise makes that C / (C - L) times as much, and the rest is a margin of 2. */
static bool barren(const h2ad_problem *problem, double energy, size_t first, double least) {
    const size_t apertures = problem->manifold->layout.apertures;
    const double precision = problem->channels / energy;
    double sum[STRETCH] = {0};
    for (size_t a = 0; a < apertures; a++) {
        const h2ad_split at =
            h2ad_split_at(problem->scan.grid, first + a * h2ad_grid_points(problem->manifold));
        for (int i = 0; i < STRETCH; i++) {
            const double excess =
                h2ad_max(at.re[i] * precision / h2ad_max(at.im[i], H2AD_LEAST_HEARD) - 1.0, 0.0);
            sum[i] += excess * excess;
        }
    }
    const double most = least * (1.0 - (double)apertures / problem->channels);
    int fertile = 0;
    for (int i = 0; i < STRETCH; i++) {
        fertile += sum[i] >= most;
    }
    return fertile == 0;
}

static void score_nothing(const h2ad_problem *problem, size_t first) {
    const h2ad_outcome nothing = {1.0F, 1e-20F};
    for (size_t i = first; i < first + STRETCH; i++) {
        problem->scan.grid.re[i] = 0.0;
        memcpy(problem->scan.grid.im + i, &nothing, sizeof nothing);
    }
}

/* The point whose beams hold the most energy, or one nearly as good. */
static size_t loudest_point(const h2ad_problem *problem) {
    enum { EVERY = 2 };
    const size_t points = h2ad_grid_points(problem->manifold);
    const size_t all = points * problem->manifold->layout.apertures;
    size_t loudest = 0;
    double most = 0.0;
    for (size_t point = 0; point < points; point += EVERY) {
        double sum = 0.0;
        for (size_t at = point; at < all; at += points) {
            sum += problem->scan.grid.re[at];
        }
        if (sum > most) {
            loudest = point;
            most = sum;
        }
    }
    return loudest;
}

/* Score each stretch that could gain `least`. In a long grid without that, one loud point shows
 * what a peak needs to be listed. */
static void score_grid(const h2ad_problem *problem, double energy, double least) {
    const size_t points = h2ad_grid_points(problem->manifold);
    size_t done = points;
    if (!H2AD_RINGS_ONLY && !(least > 0.0) && points >= LONG_GRID) {
        const size_t loudest = loudest_point(problem);
        done = loudest / STRETCH * STRETCH;
        H2AD_VARIANT(h2ad_score)(problem, energy, done);
        if (h2ad_in_view(problem->manifold, loudest)) {
            least = h2ad_least_listed(problem, problem->scan.grid.re[loudest]);
        }
    }
    for (size_t first = 0; first < points; first += STRETCH) {
        if (first != done && least > 0.0 && barren(problem, energy, first, least)) {
            score_nothing(problem, first);
        } else if (first != done) {
            H2AD_VARIANT(h2ad_score)(problem, energy, first);
        }
    }
}

/* A neighbour's gain less the centre's, with the noise level held at the centre's. That makes the
 * peak a parabola at any SNR. */
static inline double drop(const h2ad_problem *problem, size_t centre, size_t neighbour) {
    const double *gain = problem->scan.grid.re;
    const double left =
        (double)h2ad_outcome_at(problem, neighbour).left / h2ad_outcome_at(problem, centre).left;
    return gain[neighbour] - gain[centre] + problem->channels * (1.0 - left + h2ad_rough_log(left));
}

static h2ad_peak interpolate(const h2ad_problem *problem, const h2ad_summits *summit) {
    const h2ad_outcome centre = h2ad_outcome_at(problem, summit->at);
    const double gain = problem->scan.grid.re[summit->at];
    h2ad_step shares = {{0.0, 0.0}};
    double rise = 0.0;
    double margin = 0.0;
    for (int axis = 0; axis < problem->manifold->axes; axis++) {
        const h2ad_vertex top =
            h2ad_vertex_of(drop(problem, summit->at, summit->beside[axis][0]),
                           drop(problem, summit->at, summit->beside[axis][1]), 0.5);
        shares.along[axis] = top.offset;
        rise += h2ad_max(top.rise, 0.0);
        margin += h2ad_hidden_gain(problem, centre);
    }
    const double left = h2ad_max(1.0 - rise / problem->channels, 0.05);
    return (h2ad_peak){.place = h2ad_summit_place(summit, shares),
                       .power = (float)h2ad_clamp(centre.power / left, 1e-15, 1e20),
                       .gain = gain - problem->channels * h2ad_rough_log(left),
                       .bound = gain + h2ad_gain_bound(problem, rise + margin),
                       .share = 1.0F - centre.left};
}

/* Fill the grid with q and s. Returns the energy that the model leaves, and gives its ratio. */
static double sweep_looks(const h2ad_problem *problem, const h2ad_model *model,
                          const h2ad_sweep *sweep, h2ad_form forms[2], double *ratio) {
    const h2ad_manifold *manifold = problem->manifold;
    double energy = problem->trace;
    *ratio = 0.0;
    for (int a = 0; a < manifold->layout.apertures; a++) {
        const h2ad_deflation taken = H2AD_VARIANT(h2ad_deflate)(problem, model, a, forms);
        manifold->sweep(manifold, a, forms, sweep, h2ad_look_grid(problem, a));
        energy -= taken.explained;
        *ratio -= h2ad_log(taken.determinant);
    }
    energy = h2ad_max(energy, 1e-10 * problem->trace);
    *ratio += problem->channels * h2ad_log(problem->trace / energy);
    return energy;
}

void H2AD_VARIANT(h2ad_find_peaks)(const h2ad_problem *problem, const h2ad_model *model,
                                   double least, h2ad_peaks *peaks) {
    const h2ad_manifold *manifold = problem->manifold;
    h2ad_sweep sweep = problem->scan.sweep;
    h2ad_form forms[2];
    sweep.rough = true;
    sweep.folded = manifold->folded_points > 0;
    const double energy = sweep_looks(problem, model, &sweep, forms, &peaks->base);
    peaks->count = 0;
    if (!H2AD_RINGS_ONLY && sweep.folded) {
        if (H2AD_VARIANT(h2ad_shortlist)(problem, forms, energy, least, peaks)) {
            return;
        }
        sweep.folded = false;
        sweep.repeated = true;
        for (int look = 0; look < manifold->layout.apertures; look++) {
            manifold->sweep(manifold, look, forms, &sweep, h2ad_look_grid(problem, look));
        }
    }
    score_grid(problem, energy, least < SMALL_GAIN ? least : 0.0);
    h2ad_summits summits = {.manifold = problem->manifold,
                            .levels = problem->scan.grid.re,
                            .floor = least < SMALL_GAIN ? 0.5 * h2ad_max(least, 0.0) : 0.0};
    while (h2ad_next_summit(&summits)) {
        h2ad_insert_peak(peaks, interpolate(problem, &summits));
        summits.floor =
            h2ad_max(summits.floor, h2ad_least_listed(problem, summits.levels[summits.at]));
        if (peaks->count == peaks->capacity && peaks->peak->gain < SMALL_GAIN) {
            summits.floor = h2ad_max(summits.floor, ON_GRID * peaks->peak[peaks->count - 1].gain);
        }
    }
}

void H2AD_VARIANT(h2ad_gains_at)(const h2ad_problem *problem, const h2ad_model *model,
                                 const h2ad_place *places, size_t count, double *gains) {
    const h2ad_manifold *manifold = problem->manifold;
    h2ad_sweep sweep = problem->scan.sweep;
    sweep.places = places;
    sweep.count = count;
    h2ad_clear(manifold->layout.apertures * h2ad_grid_points(manifold), problem->scan.grid);
    double base;
    h2ad_form forms[2];
    const double energy = sweep_looks(problem, model, &sweep, forms, &base);
    for (size_t first = 0; first < count; first += STRETCH) {
        H2AD_VARIANT(h2ad_score)(problem, energy, first);
        for (size_t i = 0; i < STRETCH && first + i < count; i++) {
            gains[first + i] = h2ad_max(problem->scan.grid.re[first + i], 0.0);
        }
    }
}
