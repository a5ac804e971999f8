/* Fisher scoring over a series. The engine evaluates each part. An epoch's own numbers, which are
 * its noise and its powers where those vary, are then eliminated, so that the time is linear in the
 * looks. */
#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/tails.h"
#include "series/survey.h"

enum { MOST_STEPS = 30, MOST_RETREATS = 4 };

/* One step moves a source by at most this share of a beam, and takes at most this of a power. */
static const double LONGEST_MOVE = 0.4;
static const double DEEPEST_CUT = 0.9;
/* A climb ends within these nats of its peak, or this share of what it is behind another fit. */
static const double TOLERANCE = 0.02;
static const double FUTILE = 0.01;
/* Within this, one steady source's peak is a parabola, and the step to it needs no check. */
static const double LAST_STEP = 1.0;
/* The variance of a log power: from 0.6 dB rms, to 7 dB in time and 30 dB in frequency. */
static const double LEAST_SPREAD = 0.02;
static const double MOST_FADING = 2.5;
static const double MOST_COLOUR = 50.0;

/* An epoch's sums over its parts. Those that hold the data wait for the noise level. */
typedef struct record {
    double *fixed, *curvature; /* n by n, in the lower triangle */
    double *pull, *share;      /* of the gradient, and of the information with the noise */
    double *left;              /* energy */
} record;

static record record_of(const h2ad_survey *survey, int epoch, size_t sources) {
    const size_t n = h2ad_shared_count(survey->plan, sources);
    double *start = survey->records + epoch * h2ad_record_size(survey->plan, sources);
    return (record){start, start + n * n, start + 2 * n * n, start + 2 * n * n + n,
                    start + 2 * n * n + 2 * n};
}

/* The engine has maximised out the part's own noise, which this undoes. Returns its ratio, or NaN,
 * and adds the log of the share of the energy that it leaves to `shares`. */
static double add_part(h2ad_survey *survey, const h2ad_scene_fit *fit, int part,
                       h2ad_logs *shares) {
    const h2ad_problem *problem = &survey->problem;
    const record sums = record_of(survey, h2ad_epoch_of(survey, part), fit->count);
    const size_t n = h2ad_shared_count(survey->plan, fit->count);
    const size_t places = n - 1 - fit->count;
    double share[H2AD_MOST_SHARED];
    sums.share[n - 1] += problem->channels;
    if (fit->count == 0) {
        *sums.left += survey->trace[part];
        return 0.0;
    }
    h2ad_load_part(survey, fit, part, true);
    if (!H2AD_DISPATCH(problem->isa, h2ad_evaluate)(problem, &survey->model, share)) {
        return NAN;
    }
    const double noise = survey->model.noise;
    const double precision = 1.0 / noise;
    const double channel = 1.0 / problem->channels;
    for (size_t i = 0; i < n - 1; i++) {
        sums.pull[i] += (problem->fit.gradient[i] + share[i]) * noise;
        sums.share[i] += share[i];
        for (size_t j = 0; j <= i; j++) {
            const double curvature = i < places ? problem->fit.curvature[i * places + j] : 0.0;
            sums.curvature[i * n + j] += curvature;
            sums.fixed[i * n + j] += problem->fit.information[i * (n - 1) + j] -
                                     curvature * precision + share[i] * channel * share[j];
        }
    }
    *sums.left += noise * problem->channels;
    h2ad_add_log(shares, noise * problem->channels / problem->trace);
    return survey->model.ratio;
}

/* An epoch's system has its own numbers first: the noise, then the powers. */
typedef struct order {
    size_t shared, own, size; /* the size is that of all, and a row has the gradient after them */
    size_t at[H2AD_MOST_SHARED];
    size_t first_power; /* among the shared */
} order;

static void set_order(const h2ad_survey *survey, const h2ad_scene_fit *fit, order *o) {
    const size_t noises = survey->bins > 1;
    o->shared = h2ad_shared_count(survey->plan, fit->count);
    o->own = noises + (fit->varying ? fit->count : 0);
    o->size = o->own + o->shared;
    o->first_power = o->shared - 1 - fit->count;
    memset(o->at, 0, sizeof o->at);
    for (size_t i = 0; i < o->shared; i++) {
        o->at[i] = fit->varying && i >= o->first_power ? noises + i - o->first_power : o->own + i;
    }
    o->at[o->shared - 1] = noises ? 0 : o->size - 1;
}

static double *system_of(const h2ad_survey *survey, const order *o, int epoch) {
    return survey->systems + epoch * o->size * (o->size + 1);
}

/* Add an epoch's information and gradient to a system, in its upper triangle. */
static void add_record(const record *sums, const order *o, double noise, double *system) {
    const size_t stride = o->size + 1;
    const size_t last = o->shared - 1;
    const double precision = 1.0 / noise;
    for (size_t i = 0; i <= last; i++) {
        system[o->at[i] * stride + o->size] +=
            (i < last ? sums->pull[i] : *sums->left) * precision - sums->share[i];
        for (size_t j = 0; j <= i; j++) {
            const size_t entry = i * o->shared + j;
            system[o->at[i] < o->at[j] ? o->at[i] * stride + o->at[j]
                                       : o->at[j] * stride + o->at[i]] +=
                i < last ? sums->fixed[entry] + sums->curvature[entry] * precision : sums->share[j];
        }
    }
}

static void eliminate(const order *o, double *system, double *shared) {
    const size_t stride = o->size + 1;
    for (size_t k = 0; k < o->own; k++) {
        double *pivot = system + k * stride;
        pivot[k] = h2ad_max(pivot[k], 1e-100);
        for (size_t i = k + 1; i < o->size; i++) {
            const double factor = pivot[i] / pivot[k];
            for (size_t j = i; j < stride; j++) {
                system[i * stride + j] -= factor * pivot[j];
            }
        }
    }
    for (size_t i = 0; i < o->shared; i++) {
        for (size_t j = i; j <= o->shared; j++) {
            shared[i * (o->shared + 1) + j] += system[(o->own + i) * stride + o->own + j];
        }
    }
}

/* Put each log power, less its mean over the epochs, in `deviations`. */
static void centre_logs(const h2ad_survey *survey, const h2ad_scene_fit *fit, double *deviations) {
    for (int i = 0; i < fit->count; i++) {
        double mean = 0.0;
        for (int epoch = 0; epoch < survey->epochs; epoch++) {
            mean += deviations[epoch * H2AD_SPOTS + i] = h2ad_log(h2ad_powers_in(fit, epoch)[i]);
        }
        for (int epoch = 0; epoch < survey->epochs; epoch++) {
            deviations[epoch * H2AD_SPOTS + i] -= mean / survey->epochs;
        }
    }
}

/* Returns what the powers' prior costs. */
static double assemble(h2ad_survey *survey, const h2ad_scene_fit *fit) {
    order o;
    set_order(survey, fit, &o);
    const size_t stride = o.size + 1;
    double cost = 0.0;
    memset(survey->system, 0, o.shared * (o.shared + 1) * sizeof(double));
    if (fit->varying) {
        centre_logs(survey, fit, survey->certainty);
    }
    for (int epoch = 0; epoch < survey->epochs; epoch++) {
        const record sums = record_of(survey, epoch, fit->count);
        if (o.own == 0) {
            add_record(&sums, &o, survey->noise[epoch], survey->system);
            continue;
        }
        double *system = memset(system_of(survey, &o, epoch), 0, o.size * stride * sizeof(double));
        double *certainty = survey->certainty + (size_t)epoch * H2AD_SPOTS;
        add_record(&sums, &o, survey->noise[epoch], system);
        for (int i = 0; fit->varying && i < fit->count; i++) {
            const size_t own = o.at[o.first_power + i];
            const size_t mean = o.own + o.first_power + i;
            const double prior = 1.0 / (fit->spread[i] * survey->snapshots);
            system[own * stride + own] += prior;
            system[own * stride + mean] -= prior;
            system[mean * stride + mean] += prior;
            system[own * stride + o.size] -= prior * certainty[i];
            system[mean * stride + o.size] += prior * certainty[i];
            cost += 0.5 * certainty[i] * certainty[i] / fit->spread[i];
        }
        eliminate(&o, system, survey->system);
        for (int i = 0; fit->varying && i < fit->count; i++) {
            const double pivot = system[o.at[o.first_power + i] * (stride + 1)];
            certainty[i] = h2ad_max(pivot * fit->spread[i] * survey->snapshots, 1.0);
        }
    }
    return cost;
}

bool h2ad_evaluate_series(h2ad_survey *survey, h2ad_scene_fit *fit) {
    const int codes = survey->plan->codes;
    const int sharing = survey->epochs / survey->bins; /* epochs to a noise */
    const double channels = (double)codes * survey->plan->channels;
    double ratio = 0.0;
    h2ad_logs shares = H2AD_NO_LOGS;
    survey->evaluated = NAN;
    memset(survey->records, 0,
           survey->epochs * h2ad_record_size(survey->plan, fit->count) * sizeof(double));
    for (int bin = 0; bin < survey->bins; bin++) {
        double trace = 0.0;
        double left = 0.0;
        for (int part = bin * codes; part < (bin + 1) * codes; part++) {
            ratio += add_part(survey, fit, part, &shares);
            trace += survey->trace[part];
        }
        for (int epoch = bin * sharing; epoch < (bin + 1) * sharing; epoch++) {
            left += *record_of(survey, epoch, fit->count).left;
        }
        for (int epoch = bin * sharing; epoch < (bin + 1) * sharing; epoch++) {
            survey->noise[epoch] = left / channels;
        }
        ratio += channels * h2ad_log(trace / left);
    }
    ratio += survey->plan->channels * h2ad_sum_of_logs(shares);
    if (!h2ad_finite(ratio)) {
        return false;
    }
    fit->prior = assemble(survey, fit);
    fit->ratio = survey->evaluated = survey->snapshots * ratio - fit->prior;
    return true;
}

/* The least that each shared number's information must be, for it not to go too far alone. */
static double least_stiffness(const h2ad_series_plan *plan, const h2ad_scene_fit *fit, size_t at,
                              double pull) {
    if (at >= (size_t)plan->slots * fit->count) {
        return -pull / DEEPEST_CUT;
    }
    const h2ad_spot spot = fit->spot[at / plan->slots];
    const int axis = (int)(at % plan->slots);
    const double outward[] = {h2ad_min(plan->deepest, 0.5 * plan->beam) + spot.depth,
                              plan->deepest - spot.depth};
    const double room = axis < plan->chart.axes
                            ? plan->chart.room(&plan->chart, spot.place, axis, pull > 0.0)
                            : outward[pull > 0.0];
    return fabs(pull) / h2ad_min(LONGEST_MOVE * plan->beam, room + 1e-15);
}

/* Factor the shared information, with at least `least` on its diagonal and as little more as makes
 * it positive; or with `exact`, nothing more. A number that nothing depends on gets 1. */
static double *factor_of(const h2ad_survey *survey, size_t n, const double *least, bool exact) {
    static const double DAMPING[] = {1e-12, 1e-6, 1e-3, 0.1, 1.0, 30.0};
    double *factor = survey->system + n * (n + 1);
    for (size_t attempt = 0; attempt < (exact ? 1 : sizeof DAMPING / sizeof *DAMPING); attempt++) {
        for (size_t i = 0; i < n; i++) {
            for (size_t j = 0; j < i; j++) {
                factor[i * n + j] = survey->system[j * (n + 1) + i];
            }
            const double diagonal = h2ad_max(fabs(survey->system[i * (n + 2)]), least[i]);
            factor[i * n + i] = diagonal * (1.0 + (exact ? 0.0 : DAMPING[attempt])) + 1e-200;
        }
        if (h2ad_cholesky((int)n, factor)) {
            return factor;
        }
    }
    return NULL;
}

typedef struct step {
    double change[H2AD_MOST_SHARED];
    double scale; /* of the whole Newton step, which it already has */
    double gain;  /* expected, in nats */
    h2ad_spot start[H2AD_SPOTS];
} step;

/* Substitute back, for the relative change of each power in each epoch. */
static void spread_step(h2ad_survey *survey, const h2ad_scene_fit *fit, step *next) {
    order o;
    set_order(survey, fit, &o);
    double all[H2AD_SPOTS + 1 + H2AD_MOST_SHARED];
    memcpy(all + o.own, next->change, o.shared * sizeof(double));
    for (int epoch = 0; epoch < survey->epochs; epoch++) {
        for (size_t k = o.own; k-- > 0;) {
            const double *row = system_of(survey, &o, epoch) + k * (o.size + 1);
            double sum = next->scale * row[o.size];
            next->gain += 0.5 * survey->snapshots * sum * row[o.size] / row[k];
            for (size_t j = k + 1; j < o.size; j++) {
                sum -= row[j] * all[j];
            }
            all[k] = sum / row[k];
        }
        /* The covariance is linear in the absolute powers and the noise. */
        const double noise = h2ad_max(1.0 + all[o.at[o.shared - 1]], 1e-4);
        for (int i = 0; i < fit->count; i++) {
            survey->saved[epoch * H2AD_SPOTS + i] = h2ad_powers_in(fit, epoch)[i];
            survey->changes[epoch * H2AD_SPOTS + i] =
                all[o.at[o.first_power + i]] / (fit->varying || o.own == 0 ? noise : 1.0);
        }
    }
}

static bool propose(h2ad_survey *survey, const h2ad_scene_fit *fit, step *next) {
    const h2ad_series_plan *plan = survey->plan;
    const size_t n = h2ad_shared_count(plan, fit->count);
    const size_t places = (size_t)plan->slots * fit->count;
    double least[H2AD_MOST_SHARED];
    for (size_t i = 0; i < n; i++) {
        next->change[i] = survey->system[i * (n + 1) + n];
        least[i] = i + 1 < n ? least_stiffness(plan, fit, i, next->change[i]) : 0.0;
    }
    const double *factor = factor_of(survey, n, least, false);
    if (!factor) {
        return false;
    }
    h2ad_cholesky_solve((int)n, factor, next->change);
    double excess = 1.0;
    for (size_t i = 0; i + 1 < n; i++) {
        excess = h2ad_max(excess, i < places ? fabs(next->change[i]) / (LONGEST_MOVE * plan->beam)
                                             : -next->change[i] / DEEPEST_CUT);
    }
    next->scale = 1.0 / excess;
    next->gain = 0.0;
    for (size_t i = 0; i < n; i++) {
        next->change[i] *= next->scale;
        next->gain += survey->snapshots * (1.0 - 0.5 * next->scale) *
                      survey->system[i * (n + 1) + n] * next->change[i];
    }
    memcpy(next->start, fit->spot, sizeof next->start);
    spread_step(survey, fit, next);
    return h2ad_finite(next->gain);
}

static void move(const h2ad_survey *survey, const step *next, double share, h2ad_scene_fit *fit) {
    const h2ad_series_plan *plan = survey->plan;
    for (int i = 0; i < fit->count; i++) {
        double along[H2AD_MOST_SLOTS];
        for (int slot = 0; slot < plan->slots; slot++) {
            along[slot] = share * next->change[i * plan->slots + slot];
        }
        fit->spot[i] = h2ad_move_spot(plan, next->start[i], along);
        for (int at = i; at < survey->epochs * H2AD_SPOTS; at += H2AD_SPOTS) {
            const double growth = h2ad_max(1.0 + share * survey->changes[at], 0.05);
            fit->power[at] = h2ad_clamp(survey->saved[at] * growth, 1e-15, 1e20);
        }
    }
}

/* Take as much of the step as gains anything, or else none. */
static bool advance(h2ad_survey *survey, const step *next, h2ad_scene_fit *fit) {
    const double before = fit->ratio;
    double share = 1.0;
    for (int retreat = 0; retreat < MOST_RETREATS; retreat++, share *= 0.35) {
        move(survey, next, share, fit);
        if (h2ad_evaluate_series(survey, fit) && fit->ratio > before) {
            return true;
        }
    }
    move(survey, next, 0.0, fit);
    h2ad_evaluate_series(survey, fit);
    return false;
}

bool h2ad_climb(h2ad_survey *survey, h2ad_scene_fit *fit, double ahead) {
    if (!h2ad_evaluate_series(survey, fit)) {
        return false;
    }
    step next;
    for (int count = 0; fit->count > 0 && count < MOST_STEPS && propose(survey, fit, &next);
         count++) {
        const double before = fit->ratio;
        const double enough = TOLERANCE + FUTILE * h2ad_max(ahead - fit->ratio, 0.0);
        if (next.gain < LAST_STEP && next.scale == 1.0 && !fit->varying && fit->count == 1 &&
            survey->plan->widest > 1) {
            move(survey, &next, 1.0, fit);
            fit->ratio = survey->evaluated = fit->ratio + next.gain;
            break;
        }
        if (next.gain < enough || !advance(survey, &next, fit) ||
            fit->ratio - before < 0.25 * enough) {
            break;
        }
    }
    return true;
}

/* MacKay's update: the squared deviations, over the number that the looks determine. */
static void measure_spreads(h2ad_survey *survey, bool first, h2ad_scene_fit *fit) {
    centre_logs(survey, fit, survey->saved);
    for (int i = 0; i < fit->count; i++) {
        double squares = 0.0;
        double determined = -1.0;
        for (int at = i; at < survey->epochs * H2AD_SPOTS; at += H2AD_SPOTS) {
            squares += survey->saved[at] * survey->saved[at];
            determined += first ? 1.0 : 1.0 - 1.0 / survey->certainty[at];
        }
        fit->spread[i] = h2ad_clamp(squares / h2ad_max(determined, 0.5), LEAST_SPREAD,
                                    survey->bins > 1 ? MOST_COLOUR : MOST_FADING);
    }
}

/* Each power starts at its epoch's own linear estimate, or at a third of that one's error. */
static void seed_powers(h2ad_survey *survey, h2ad_scene_fit *fit) {
    const size_t n = h2ad_shared_count(survey->plan, fit->count);
    for (int epoch = 0; epoch < survey->epochs; epoch++) {
        const record sums = record_of(survey, epoch, fit->count);
        for (int i = 0; i < fit->count; i++) {
            const size_t at = n - 1 - fit->count + i;
            const double information = sums.fixed[at * (n + 1)] + 1.0 / survey->snapshots;
            const double pull = sums.pull[at] / survey->noise[epoch] - sums.share[at];
            const double least = 0.3 / sqrt(information * survey->snapshots);
            h2ad_powers_in(fit, epoch)[i] *= h2ad_max(1.0 + pull / information, least);
        }
    }
}

bool h2ad_climb_varying(h2ad_survey *survey, h2ad_scene_fit *fit, double ahead) {
    fit->varying = false;
    if (!h2ad_evaluate_series(survey, fit)) {
        return false;
    }
    seed_powers(survey, fit);
    fit->varying = true;
    measure_spreads(survey, true, fit);
    for (int i = 0; i < fit->count; i++) {
        fit->spread[i] = h2ad_max(fit->spread[i], 1.0);
    }
    if (!h2ad_climb(survey, fit, h2ad_max(ahead, fit->ratio + 100.0))) {
        return false;
    }
    measure_spreads(survey, false, fit);
    return h2ad_climb(survey, fit, ahead);
}

bool h2ad_series_errors(h2ad_survey *survey, int sources, bool bounded, h2ad_spread *spreads,
                        double *depths) {
    const h2ad_series_plan *plan = survey->plan;
    const size_t n = h2ad_shared_count(plan, sources);
    const double view = plan->beam * plan->cells;
    double column[H2AD_MOST_SHARED];
    for (size_t i = 0; i < n; i++) {
        const bool place = i < (size_t)plan->slots * sources;
        column[i] = bounded && place ? 1e-4 / (survey->snapshots * view * view) : 0.0;
    }
    const double *factor = factor_of(survey, n, column, !bounded);
    for (int i = 0; i < sources; i++) {
        const size_t first = (size_t)i * plan->slots;
        double variance[H2AD_MOST_SLOTS] = {0.0};
        spreads[i].covariance = 0.0;
        for (int axis = 0; axis < plan->axes; axis++) {
            variance[axis] = bounded ? view * view : INFINITY;
            if (factor) {
                memset(column, 0, n * sizeof(double));
                column[first + axis] = 1.0 / survey->snapshots;
                h2ad_cholesky_solve((int)n, factor, column);
                variance[axis] = fabs(column[first + axis]);
                spreads[i].covariance += axis == 1 && plan->chart.axes == 2 ? column[first] : 0.0;
            }
        }
        spreads[i].variance[0] = variance[0];
        spreads[i].variance[1] = plan->chart.axes == 2 ? variance[1] : 0.0;
        depths[i] = variance[plan->chart.axes];
    }
    return factor != NULL;
}
