/* The likelihood of one more source, everywhere. With q = a^H J R J a and s = a^H J a in each
 * look, a source of power p explains the energy p q / (1 + p s), and multiplies the
 * covariance's determinant by 1 + p s. */
#include "fit/fit.h"

#include "h2ad/elementary.h"
#include "manifold/grid.h"
#include "numerics/rough_log.h"

/* A parabola through four points a beam falls short of the peak by at most 0.9% of its energy. */
static const double INTERPOLATION_ERROR = 0.015;

/* Below this, a gain is near enough to its quadratic term. */
static const double SMALL_GAIN = 0.15;

enum { STRETCH = H2AD_GRID_STRETCH };

/* What takes the place of s in the first look's grid, while the ratio's gain takes that of q. */
typedef struct outcome {
    float left; /* the share of the energy */
    float power;
} outcome;

static outcome outcome_at(const h2ad_problem *problem, size_t point) {
    outcome found;
    memcpy(&found, problem->scan.grid.im + point, sizeof found);
    return found;
}

/* The noise level of a projection, then two steps of weighted least squares for the power. */
static void score(const h2ad_problem *problem, double energy, size_t first) {
    const size_t apertures = problem->manifold->layout.apertures;
    const size_t points = h2ad_grid_points(problem->manifold);
    const h2ad_split grid = h2ad_split_at(problem->scan.grid, first);
    const double dimensions = h2ad_max(problem->channels - (double)apertures, 1.0);
    double power[STRETCH];
    double projected[STRETCH] = {0};
    double sum_q[STRETCH] = {0};
    double sum_s[STRETCH] = {0};
    double squares[STRETCH] = {0};
    for (size_t a = 0; a < apertures; a++) {
        double *restrict q = grid.re + a * points;
        double *restrict s = grid.im + a * points;
        for (int i = 0; i < STRETCH; i++) {
            q[i] = h2ad_max(q[i], 0.0);
            s[i] = h2ad_max(s[i], 1e-9);
            projected[i] += q[i] / s[i];
            sum_q[i] += q[i];
            sum_s[i] += s[i];
            squares[i] += s[i] * s[i];
        }
    }
    double precision[STRETCH];
    double top[STRETCH];
    for (int i = 0; i < STRETCH; i++) {
        precision[i] = dimensions / h2ad_max(energy - projected[i], 1e-6 * energy);
        power[i] = h2ad_max((sum_q[i] * precision[i] - sum_s[i]) / squares[i], 0.0);
        top[i] = squares[i] = 0.0;
    }
    for (size_t a = 0; apertures > 1 && a < apertures; a++) {
        const h2ad_split at = h2ad_split_at(grid, a * points);
        for (int i = 0; i < STRETCH; i++) {
            const double growth = 1.0 + power[i] * at.im[i];
            const double weight = 1.0 / (growth * growth);
            top[i] += weight * (at.re[i] * precision[i] - at.im[i]);
            squares[i] += weight * (at.im[i] * at.im[i]);
        }
    }
    double explained[STRETCH] = {0};
    double determinant[STRETCH];
    for (int i = 0; i < STRETCH; i++) {
        power[i] = apertures > 1 ? h2ad_max(top[i] / squares[i], 0.0) : power[i];
        determinant[i] = 1.0;
    }
    for (size_t a = 0; a < apertures; a++) {
        const h2ad_split at = h2ad_split_at(grid, a * points);
        for (int i = 0; i < STRETCH; i++) {
            const double growth = 1.0 + power[i] * at.im[i];
            explained[i] += power[i] * at.re[i] / growth;
            determinant[i] = h2ad_min(determinant[i] * growth, 1e250);
        }
    }
    const double channels = problem->channels;
    const double scale = 1.0 / energy;
    outcome outcomes[STRETCH];
    for (int i = 0; i < STRETCH; i++) {
        const double left = 1.0 - h2ad_min(explained[i] * scale, 1.0 - 1e-9);
        outcomes[i] = (outcome){(float)left, (float)h2ad_clamp(power[i], 1e-20, 1e20)};
        grid.re[i] = -channels * h2ad_rough_log(left) - h2ad_rough_log(determinant[i]);
    }
    memcpy(grid.im, outcomes, sizeof outcomes);
}

/* Whether no point of a stretch can gain `least`, which is small. With a power free in each look,
 * it would gain at most (x - 1)^2 / 2 there, for x = q / (s noise). Fitting the noise makes that C
 * / (C - L) times as much, and the rest is a margin of 2. */
static bool barren(const h2ad_problem *problem, double energy, size_t first, double least) {
    const size_t apertures = problem->manifold->layout.apertures;
    const double precision = problem->channels / energy;
    double sum[STRETCH] = {0};
    for (size_t a = 0; a < apertures; a++) {
        const h2ad_split at =
            h2ad_split_at(problem->scan.grid, first + a * h2ad_grid_points(problem->manifold));
        for (int i = 0; i < STRETCH; i++) {
            const double excess =
                h2ad_max(at.re[i] * precision / h2ad_max(at.im[i], 1e-9) - 1.0, 0.0);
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
    const outcome nothing = {1.0F, 1e-20F};
    for (size_t i = first; i < first + STRETCH; i++) {
        problem->scan.grid.re[i] = 0.0;
        memcpy(problem->scan.grid.im + i, &nothing, sizeof nothing);
    }
}

/* A neighbour's gain less the centre's, with the noise level held at the centre's. That makes the
 * peak a parabola at any SNR. */
static double drop(const h2ad_problem *problem, size_t centre, size_t neighbour) {
    const double *gain = problem->scan.grid.re;
    const double left =
        (double)outcome_at(problem, neighbour).left / outcome_at(problem, centre).left;
    return gain[neighbour] - gain[centre] + problem->channels * (1.0 - left + h2ad_rough_log(left));
}

static h2ad_peak interpolate(const h2ad_problem *problem, const h2ad_summits *summit) {
    const outcome centre = outcome_at(problem, summit->at);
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
        margin += INTERPOLATION_ERROR * problem->channels * (1.0 - centre.left) / centre.left;
    }
    const double left = h2ad_max(1.0 - rise / problem->channels, 0.05);
    return (h2ad_peak){.place = h2ad_summit_place(summit, shares),
                       .power = (float)h2ad_clamp(centre.power / left, 1e-15, 1e20),
                       .gain = gain - problem->channels * h2ad_rough_log(left),
                       .bound = gain + h2ad_gain_bound(problem, rise + margin),
                       .share = 1.0F - centre.left};
}

static void insert(h2ad_peaks *peaks, h2ad_peak peak) {
    int place = peaks->count;
    for (; place > 0 && peaks->peak[place - 1].gain < peak.gain; place--) {
        peaks->peak[place] = peaks->peak[place - 1];
    }
    peaks->peak[place] = peak;
    peaks->count = h2ad_min_int(peaks->count + 1, peaks->capacity);
}

/* Fill the grid with q and s. Returns the energy that the model leaves, and gives its ratio. */
static double sweep_looks(const h2ad_problem *problem, const h2ad_model *model,
                          const h2ad_sweep *sweep, double *ratio) {
    const h2ad_manifold *manifold = problem->manifold;
    double energy = problem->trace;
    *ratio = 0.0;
    for (int a = 0; a < manifold->layout.apertures; a++) {
        h2ad_form forms[2];
        const h2ad_deflation taken = H2AD_VARIANT(h2ad_deflate)(problem, model, a, forms);
        manifold->sweep(manifold, a, forms, sweep,
                        h2ad_split_at(problem->scan.grid, a * h2ad_grid_points(manifold)));
        energy -= taken.explained;
        *ratio -= h2ad_log(taken.determinant);
    }
    energy = h2ad_max(energy, 1e-10 * problem->trace);
    *ratio += problem->channels * h2ad_log(problem->trace / energy);
    return energy;
}

void H2AD_VARIANT(h2ad_find_peaks)(const h2ad_problem *problem, const h2ad_model *model,
                                   double least, h2ad_peaks *peaks) {
    const size_t points = h2ad_grid_points(problem->manifold);
    const double energy = sweep_looks(problem, model, &problem->scan.sweep, &peaks->base);
    for (size_t first = 0; first < points; first += STRETCH) {
        if (least > 0.0 && least < SMALL_GAIN && barren(problem, energy, first, least)) {
            score_nothing(problem, first);
        } else {
            score(problem, energy, first);
        }
    }
    h2ad_summits summits = {.manifold = problem->manifold,
                            .levels = problem->scan.grid.re,
                            .floor = least < SMALL_GAIN ? 0.5 * h2ad_max(least, 0.0) : 0.0};
    peaks->count = 0;
    while (h2ad_next_summit(&summits)) {
        insert(peaks, interpolate(problem, &summits));
        summits.floor =
            h2ad_max(summits.floor, 0.2 * h2ad_min(summits.levels[summits.at], problem->channels));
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
    const double energy = sweep_looks(problem, model, &sweep, &base);
    for (size_t first = 0; first < count; first += STRETCH) {
        score(problem, energy, first);
        for (size_t i = 0; i < STRETCH && first + i < count; i++) {
            gains[first + i] = h2ad_max(problem->scan.grid.re[first + i], 0.0);
        }
    }
}
