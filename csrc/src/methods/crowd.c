#include "methods/crowd.h"

#include "decide/policy.h"
#include "fit/fit.h"
#include "numerics/cholesky.h"
#include "numerics/tails.h"

enum { MOST_ROUNDS = 8, PEAKS_TRIED = 4 };

/* The baselines span twice the array, and their beams are half as wide. */
enum { POINTS_A_BEAM = 8 };

/* White noise this far below the signal gives any covariance a determinant. */
static const double NOISE_FLOOR = 1e-9;
/* In nats, over all snapshots. */
static const double TOLERANCE = 0.01;
static const double MOST_RATIO = 1e9;
static const double LOST_FLOOR = 1e-6;
/* So few numbers are left to check the fit that, past 2 degrees rms, a wrong one could pass for it.
 */
static const double MOST_UNKNOWN_ERROR = 0.0025;
/* The error of one channel, in radians or nepers, with which their effect is measured. */
static const double PROBE = 0.02;

typedef struct crowd {
    h2ad_problem problem;
    h2ad_peaks peaks;
    h2ad_split matrix, padded, factor;
    double floor;
} crowd;

static crowd take_crowd(const h2ad_manifold *manifold, int sources, h2ad_arena *scratch) {
    const size_t n = manifold->layout.channels[0];
    const int room = h2ad_min_int(sources + 1, H2AD_MAX_SOURCES);
    crowd c = {.problem = {.manifold = manifold, .channels = (int)n}};
    c.peaks = h2ad_take_peaks(manifold, scratch);
    c.padded = h2ad_take_split(scratch, n * h2ad_padded(n));
    c.factor = h2ad_take_split(scratch, n * n);
    c.problem.scan = h2ad_take_scan_space(manifold, room, scratch);
    c.problem.fit = h2ad_take_fit_space(manifold, room, 0, scratch);
    return c;
}

const h2ad_manifold *h2ad_plan_crowd(const h2ad_plan *plan, h2ad_arena *memory,
                                     h2ad_arena *scratch) {
    h2ad_manifold *stored = h2ad_take(memory, sizeof *stored);
    const h2ad_manifold manifold = h2ad_manifold_plan(
        &(h2ad_manifold_request){&plan->array, plan->layout, plan->options.isa, POINTS_A_BEAM},
        memory);
    if (stored) {
        *stored = manifold;
    }
    take_crowd(&manifold, plan->options.sources, scratch);
    return stored;
}

/* Give the problem the covariance with the `floor` added, and with one channel times a `gain`.
 * Returns the ratio of that covariance itself, which no model can pass. */
static double load(crowd *c, size_t channel, h2ad_complex gain) {
    h2ad_problem *problem = &c->problem;
    const size_t n = problem->channels;
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j < n; j++) {
            h2ad_complex entry = {c->matrix.re[i * n + j], c->matrix.im[i * n + j]};
            entry = i == channel ? h2ad_times(entry, gain) : entry;
            entry = j == channel ? h2ad_times(entry, (h2ad_complex){gain.re, -gain.im}) : entry;
            c->factor.re[i * n + j] = entry.re + (i == j ? c->floor : 0.0);
            c->factor.im[i * n + j] = entry.im;
        }
    }
    h2ad_pad_rows((int)n, (int)n, c->factor, c->padded);
    problem->data[0] = (h2ad_hermitian){h2ad_padded(n), (int)n, .matrix = c->padded};
    problem->trace = h2ad_trace((int)n, c->factor.re);
    double ratio = (double)n * h2ad_log(problem->trace / (double)n);
    const bool regular = h2ad_cholesky_complex((int)n, c->factor);
    for (size_t i = 0; regular && i < n; i++) {
        ratio -= 2.0 * h2ad_log(c->factor.re[i * n + i]);
    }
    return regular ? ratio : MOST_RATIO;
}

static double load_as_given(crowd *c) {
    return load(c, 0, (h2ad_complex){1.0, 0.0});
}

/* Strong sources hide the noise, whose estimate may then fall to nothing while their powers over it
 * run away. More noise, of about twice that estimate's error, keeps the fit clear of that. */
static double open_looks(const h2ad_looks *looks, crowd *c) {
    const double n = c->problem.channels;
    c->problem.snapshots = looks->covariance.snapshots;
    c->matrix = h2ad_aperture(&looks->covariance, 0);
    c->floor = NOISE_FLOOR;
    const double geometric_share = h2ad_exp(-load_as_given(c) / n);
    c->floor += 2.0 * geometric_share * c->problem.trace / (n * sqrt(c->problem.snapshots));
    return load_as_given(c);
}

/* A fit that has lost even the floor is wrong, and its ratio is only rounding. */
static void refine(const crowd *c, h2ad_model *model) {
    h2ad_refine(&c->problem, model, TOLERANCE / c->problem.snapshots, H2AD_NO_RATIO);
    if (model->noise < LOST_FLOOR * c->floor) {
        for (int i = 0; i < model->count; i++) {
            model->source[i].power =
                h2ad_max(model->source[i].power * model->noise / c->floor, 1e-9);
        }
        model->noise = c->floor;
        model->ratio = H2AD_NO_RATIO;
    }
}

static h2ad_model with_peak(const crowd *c, h2ad_model model, const h2ad_peak *peak) {
    model.source[model.count++] = (h2ad_arrival){.place = peak->place, .power = peak->power};
    refine(c, &model);
    return model;
}

static h2ad_model without(h2ad_model model, int source) {
    model.source[source] = model.source[--model.count];
    return model;
}

static int find_peaks(crowd *c, const h2ad_model *model) {
    H2AD_DISPATCH(c->problem.isa, h2ad_find_peaks)(&c->problem, model, 0.0, &c->peaks);
    return c->peaks.count;
}

/* With one more source: on the best peak, or where none shows, beside the strongest source. */
static h2ad_model grown(crowd *c, const h2ad_model *model) {
    const h2ad_manifold *manifold = c->problem.manifold;
    h2ad_peak twin = {.place = manifold->grid_place(manifold, 0.0, 0.0), .power = 1e-9};
    for (int i = 0; i < model->count; i++) {
        if (model->source[i].power > 10.0 * twin.power) {
            twin =
                (h2ad_peak){.place = model->source[i].place, .power = 0.1 * model->source[i].power};
        }
    }
    twin.place = manifold->move(manifold, twin.place, (h2ad_step){{0.37 * manifold->beam, 0.0}});
    h2ad_model best = with_peak(c, *model, &twin);
    for (int i = 0, count = h2ad_min_int(find_peaks(c, model), PEAKS_TRIED); i < count; i++) {
        const h2ad_model trial = with_peak(c, *model, &c->peaks.peak[i]);
        best = trial.ratio > best.ratio ? trial : best;
    }
    return best;
}

/* Add a source and drop any one. True if that is likelier. */
static bool exchange(crowd *c, h2ad_model *model) {
    const double least = model->ratio + 10.0 * TOLERANCE / c->problem.snapshots;
    const bool room = model->count < H2AD_MAX_SOURCES;
    const h2ad_model start = room ? grown(c, model) : *model;
    for (int i = 0; i < start.count; i++) {
        h2ad_model trial = without(start, i);
        refine(c, &trial);
        trial = room ? trial : grown(c, &trial);
        *model = trial.ratio > model->ratio ? trial : *model;
    }
    return model->ratio > least;
}

static bool holds(const h2ad_manifold *manifold, const h2ad_model *model, h2ad_place place) {
    bool near = false;
    for (int i = 0; i < model->count; i++) {
        near |= h2ad_distance(manifold, model->source[i].place, place) <
                H2AD_SAME_PEAK * manifold->beam;
    }
    return near;
}

/* List the places that could stand in for a source. Returns whether it fails to earn its price.
 * `nat` is the ratio that counts as one. */
static bool review(crowd *c, const h2ad_model *model, int source, double nat, h2ad_result *result) {
    const h2ad_manifold *manifold = c->problem.manifold;
    h2ad_model others = without(*model, source);
    const int count = find_peaks(c, &others);
    for (int i = 0; i < count && result->alias_count < H2AD_MAX_ALIASES; i++) {
        const h2ad_peak *peak = &c->peaks.peak[i];
        if (holds(manifold, model, peak->place) || peak->bound < 0.5 * c->peaks.peak[0].gain) {
            continue;
        }
        const h2ad_model rival = with_peak(c, others, peak);
        const h2ad_place place = rival.source[others.count].place;
        if (rival.ratio > model->ratio - H2AD_LISTED * nat && !holds(manifold, model, place)) {
            result->aliases[result->alias_count++] =
                manifold->describe(manifold, place, (h2ad_spread){{0.0, 0.0}, 0.0}).direction;
        }
    }
    refine(c, &others);
    const double price = 2.0 * H2AD_SOURCE_PRICE + h2ad_log(manifold->cells);
    return others.ratio > model->ratio - price * nat;
}

/* What errors of the channels' gains would do, for each unit of their variance. */
typedef struct sensitivity {
    double misfit; /* the ratio that the fit would leave */
    h2ad_spread spread[H2AD_MAX_SOURCES];
} sensitivity;

/* By fitting again with each channel's gain and phase a little off, either way. */
static sensitivity probe(crowd *c, const h2ad_model *model, double left) {
    const h2ad_manifold *manifold = c->problem.manifold;
    const double weight = 0.25 / (PROBE * PROBE);
    sensitivity found = {.misfit = 0.0};
    for (int turn = 0; turn < 4 * c->problem.channels; turn++) {
        h2ad_complex gain;
        h2ad_cis(0.25 * turn, &gain.re, &gain.im);
        const double most =
            load(c, turn / 4, (h2ad_complex){1.0 + PROBE * gain.re, PROBE * gain.im});
        h2ad_model moved = *model;
        refine(c, &moved);
        found.misfit += weight * (moved.ratio > H2AD_NO_RATIO ? most - moved.ratio - left : 0.0);
        for (int i = 0; i < model->count; i++) {
            const h2ad_step step =
                manifold->offset(manifold, model->source[i].place, moved.source[i].place);
            found.spread[i].variance[0] += weight * step.along[0] * step.along[0];
            found.spread[i].variance[1] += weight * step.along[1] * step.along[1];
            found.spread[i].covariance += weight * step.along[0] * step.along[1];
        }
    }
    load_as_given(c);
    return found;
}

/* With gains' errors of this variance. True if some bearing's is too wide to mean anything. */
static bool report(const crowd *c, const h2ad_model *model, const sensitivity *to_errors,
                   double error, h2ad_result *result) {
    const h2ad_manifold *manifold = c->problem.manifold;
    const double widest = H2AD_WIDEST_ERROR * manifold->beam;
    const double noise = h2ad_max(1.0 - c->floor / model->noise, c->floor / model->noise * 0.25);
    h2ad_spread spreads[H2AD_MAX_SOURCES];
    h2ad_place_errors(&c->problem, model, 0.0, spreads);
    bool unresolved = false;
    result->count = model->count;
    for (int i = 0; i < model->count; i++) {
        const h2ad_arrival *source = &model->source[i];
        const h2ad_spread *more = &to_errors->spread[i];
        const h2ad_spread spread = {{spreads[i].variance[0] + error * more->variance[0],
                                     spreads[i].variance[1] + error * more->variance[1]},
                                    spreads[i].covariance + error * more->covariance};
        result->sources[i] = h2ad_source_at(manifold, source->place, spread, source->power / noise);
        result->sources[i].systematic = error * more->variance[0] / (spread.variance[0] + DBL_MIN);
        manifold->add_copies(manifold, source->place, spread, result);
        unresolved |= h2ad_max(spread.variance[0], spread.variance[1]) > widest * widest;
    }
    return unresolved;
}

/* Noise alone leaves half a nat for each real number of the covariance that is not fitted. */
static double chance_of(const crowd *c, const h2ad_model *model) {
    const double n = c->problem.channels;
    return h2ad_max(0.5 * (n * n - 1.0 - h2ad_parameters(&c->problem, model)), 0.5);
}

/* From hints whose fit comes within chance of the `most`, or else from nothing. */
static h2ad_model search(crowd *c, int sources, const h2ad_direction *hints, double most) {
    const h2ad_manifold *manifold = c->problem.manifold;
    h2ad_model model = {.count = 0};
    if (hints) {
        for (; model.count < sources; model.count++) {
            model.source[model.count] = (h2ad_arrival){
                .place = manifold->locate(manifold, hints[model.count]), .power = 1.0};
        }
        refine(c, &model);
        const double left = (most - model.ratio) * c->problem.snapshots;
        model.count = left < H2AD_CHANCE_TIMES * chance_of(c, &model) ? sources : 0;
    }
    while (model.count < sources) {
        model = grown(c, &model);
    }
    for (int round = 0; round < MOST_ROUNDS; round++) {
        if (!exchange(c, &model)) {
            break;
        }
    }
    return model;
}

void h2ad_judge_crowd(const h2ad_plan *plan, const h2ad_manifold *manifold,
                      const h2ad_direction *hints, const h2ad_looks *looks, h2ad_arena scratch,
                      h2ad_result *result) {
    crowd c = take_crowd(manifold, plan->options.sources, &scratch);
    c.problem.isa = plan->options.isa;
    const double most = open_looks(looks, &c);
    const h2ad_model model = search(&c, plan->options.sources, hints, most);
    /* What is left beyond chance is the array's errors, or waveforms that are not independent. */
    const double n = c.problem.channels;
    const double snapshots = c.problem.snapshots;
    const double chance = chance_of(&c, &model);
    const double left = h2ad_clamp(most - model.ratio, 0.0, MOST_RATIO);
    const double excess = h2ad_max(left * snapshots / chance, 1.0);
    const sensitivity to_errors = probe(&c, &model, left);
    const double measured = left * (1.0 - 1.0 / excess) / h2ad_max(to_errors.misfit, 1e-9);
    const double error = h2ad_clamp(measured, manifold->error * manifold->error, 1.0);
    const bool silent = most * snapshots < 0.5 * n * n + H2AD_SURE_DEVIATES * n;
    const bool misfit =
        chance * h2ad_gamma_nats(excess) > H2AD_STRAY_PRICE &&
        measured > h2ad_max(MOST_UNKNOWN_ERROR, 4.0 * manifold->error * manifold->error);
    bool needless = false;
    for (int i = 0; !misfit && !silent && i < model.count; i++) {
        needless |= review(&c, &model, i, excess / snapshots, result);
    }
    const bool unresolved = report(&c, &model, &to_errors, error, result);
    const bool doubtful = needless || unresolved || result->alias_count > 0;
    result->reason = needless ? H2AD_REASON_COUNT : H2AD_REASON_NONE;
    result->status = silent     ? H2AD_STATUS_NO_SIGNAL
                     : misfit   ? H2AD_STATUS_MISMATCH
                     : doubtful ? H2AD_STATUS_AMBIGUOUS
                                : H2AD_STATUS_OK;
}
