/* Fisher scoring of all the positions and powers at once. */
#include "fit/fit.h"

#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/scalar.h"

enum { MOST_STEPS = 40, MOST_RETREATS = 4 };

/* One step moves a source by at most this share of a beam, and takes at most this of its power. */
static const double LONGEST_MOVE = 0.4;
static const double DEEPEST_CUT = 0.9;

/* Marquardt's damping: each retreat stiffens the steps that follow, and a whole step eases them. */
static const double FIRST_DAMPING = 0.01;
static const double STIFFENING = 4.0;
static const double RELIEF = 0.5;

typedef struct step {
    double change[H2AD_MOST_PARAMETERS];
    h2ad_place place[H2AD_MAX_SOURCES]; /* where it starts */
    double power[H2AD_MAX_SOURCES];
    double noise; /* its relative change */
    double gain;  /* expected */
    bool restrained;
} step;

/* Factor the information, with as little added to its diagonal as makes it positive. */
static bool factor(const h2ad_fit_space *space, size_t n) {
    static const double DAMPING[] = {1e-12, 1e-6, 1e-3, 0.1, 1.0, 30.0};
    for (size_t attempt = 0; attempt < sizeof DAMPING / sizeof DAMPING[0]; attempt++) {
        memcpy(space->factor, space->information, n * n * sizeof(double));
        for (size_t i = 0; i < n; i++) {
            double *diagonal = &space->factor[i * n + i];
            *diagonal = fabs(*diagonal) * (1.0 + DAMPING[attempt]) + 1e-200;
        }
        if (h2ad_cholesky((int)n, space->factor)) {
            return true;
        }
    }
    return false;
}

/* Stiffen each parameter that would go too far alone, or out of the view. True if any would. */
static bool restrain(const h2ad_problem *problem, const h2ad_model *model, double damping) {
    const h2ad_fit_space *space = &problem->fit;
    const h2ad_manifold *manifold = problem->manifold;
    const size_t n = h2ad_parameters(problem, model);
    size_t at = 0;
    bool any = false;
    for (int i = 0; i < model->count; i++) {
        for (int axis = 0; axis < manifold->axes; axis++, at++) {
            const double pull = space->gradient[at];
            const double room = manifold->room(manifold, model->source[i].place, axis, pull > 0.0);
            const double reach = h2ad_min(LONGEST_MOVE * manifold->beam, room + 1e-15);
            double *by_place = &space->information[at * (n + 1)];
            any |= fabs(pull) > *by_place * reach;
            *by_place = h2ad_max(*by_place, fabs(pull) / reach) * (1.0 + damping);
        }
    }
    for (; at < n; at++) {
        double *by_power = &space->information[at * (n + 1)];
        any |= -space->gradient[at] > *by_power * DEEPEST_CUT;
        *by_power = h2ad_max(*by_power, -space->gradient[at] / DEEPEST_CUT) * (1.0 + damping);
    }
    return any;
}

static bool propose(const h2ad_problem *problem, const h2ad_model *model, const double *noise_share,
                    double damping, step *next) {
    const h2ad_fit_space *space = &problem->fit;
    const size_t n = h2ad_parameters(problem, model);
    const size_t m = n - model->count;
    next->restrained = restrain(problem, model, damping);
    if (!factor(space, n)) {
        return false;
    }
    memcpy(next->change, space->gradient, n * sizeof(double));
    h2ad_cholesky_solve((int)n, space->factor, next->change);
    for (int i = 0; i < model->count; i++) {
        next->place[i] = model->source[i].place;
        next->power[i] = model->source[i].power;
    }
    double excess = 1.0;
    for (size_t i = 0; i < n; i++) {
        excess = h2ad_max(excess,
                          i < m ? fabs(next->change[i]) / (LONGEST_MOVE * problem->manifold->beam)
                                : -next->change[i] / DEEPEST_CUT);
    }
    const double scale = 1.0 / excess;
    next->gain = next->noise = 0.0;
    for (size_t i = 0; i < n; i++) {
        next->change[i] *= scale;
        next->gain += (1.0 - 0.5 * scale) * space->gradient[i] * next->change[i];
        next->noise -= i < m ? 0.0 : noise_share[i] * next->change[i] / problem->channels;
    }
    return h2ad_finite(next->gain);
}

/* The covariance is linear in the absolute powers and the noise, so the step is taken in those. */
static void move(const h2ad_problem *problem, const step *next, double share, h2ad_model *model) {
    const h2ad_manifold *manifold = problem->manifold;
    const double noise = h2ad_max(1.0 + share * next->noise, 1e-4);
    const double *by_place = next->change;
    const double *by_power = next->change + (size_t)manifold->axes * model->count;
    for (int i = 0; i < model->count; i++) {
        const double growth = h2ad_max(1.0 + share * by_power[i] / noise, 0.01);
        h2ad_step part = {{0.0, 0.0}};
        for (int axis = 0; axis < manifold->axes; axis++) {
            part.along[axis] = share * *by_place++;
        }
        model->source[i].power = h2ad_clamp(next->power[i] * growth, 1e-15, 1e20);
        model->source[i].place = manifold->move(manifold, next->place[i], part);
    }
}

/* The ratio is -C log of the energy left, and it is that energy whose dip is a parabola. */
double h2ad_gain_bound(const h2ad_problem *problem, double gain) {
    return gain / h2ad_max(1.0 - gain / problem->channels, 1e-3);
}

/* Take as much of the step as gains anything, or else none. */
static bool advance(const h2ad_problem *problem, h2ad_model *model, const step *next,
                    double *noise_share, double *damping) {
    const double before = model->ratio;
    double share = 1.0;
    for (int retreat = 0; retreat < MOST_RETREATS; retreat++, share *= 0.35) {
        move(problem, next, share, model);
        if (H2AD_DISPATCH(problem->isa, h2ad_evaluate)(problem, model, noise_share) &&
            model->ratio > before) {
            *damping *= retreat ? 1.0 : RELIEF;
            return true;
        }
        *damping = h2ad_max(*damping * STIFFENING, FIRST_DAMPING);
    }
    move(problem, next, 0.0, model);
    H2AD_DISPATCH(problem->isa, h2ad_evaluate)(problem, model, noise_share);
    return false;
}

/* The last step's information is as good as a further evaluation's, unless it was stiffened. */
static void keep_variance(const h2ad_problem *problem, bool unbiased, h2ad_model *model) {
    const h2ad_manifold *manifold = problem->manifold;
    if (unbiased && h2ad_parameters(problem, model) == 2) {
        const double variance =
            h2ad_spread_of(manifold, 2, problem->fit.factor, 0, 1.0).variance[0];
        const bool useful = variance > FLT_MIN && variance < manifold->beam * manifold->beam;
        model->source[0].variance = useful ? (float)variance : 0.0F;
    }
}

void h2ad_refine(const h2ad_problem *problem, h2ad_model *model, double tolerance,
                 double hopeless) {
    double noise_share[H2AD_MOST_PARAMETERS];
    if (!H2AD_DISPATCH(problem->isa, h2ad_evaluate)(problem, model, noise_share)) {
        model->ratio = H2AD_NO_RATIO;
        return;
    }
    /* Below this the ratio's own rounding would decide. */
    tolerance = h2ad_max(tolerance, 1e-15 * problem->trace / model->noise);
    double damping = 0.0;
    for (int count = 0; count < MOST_STEPS; count++) {
        step next;
        if (!propose(problem, model, noise_share, damping, &next)) {
            return;
        }
        if (model->ratio + h2ad_gain_bound(problem, 2.0 * next.gain) < hopeless) {
            model->ratio += next.gain;
            return;
        }
        if (next.gain < tolerance) {
            move(problem, &next, 1.0, model);
            model->ratio += next.gain;
            keep_variance(problem, damping == 0.0 && !next.restrained, model);
            return;
        }
        if (!advance(problem, model, &next, noise_share, &damping)) {
            return;
        }
    }
}

h2ad_spread h2ad_spread_of(const h2ad_manifold *manifold, int size, const double *factor,
                           int source, double scale) {
    h2ad_spread spread = {{0.0, 0.0}, 0.0};
    const int first = source * manifold->axes;
    for (int axis = 0; axis < manifold->axes; axis++) {
        double column[H2AD_MOST_PARAMETERS];
        memset(column, 0, size * sizeof(double));
        column[first + axis] = 1.0;
        h2ad_cholesky_solve(size, factor, column);
        spread.variance[axis] = fabs(column[first + axis]) * scale;
        spread.covariance = axis ? column[first] * scale : 0.0;
    }
    return spread;
}

void h2ad_place_errors(const h2ad_problem *problem, const h2ad_model *model, double scale,
                       h2ad_spread *errors) {
    const h2ad_manifold *manifold = problem->manifold;
    const h2ad_fit_space *space = &problem->fit;
    const size_t places = (size_t)manifold->axes * model->count;
    const size_t n = scale > 0.0 ? places : places + model->count;
    const double unit = scale > 0.0 ? scale : 1.0 / problem->snapshots;
    const double view = manifold->beam * manifold->cells;
    if (scale == 0.0 && n == 2 && model->source[0].variance > 0.0F) {
        errors[0] = (h2ad_spread){{model->source[0].variance * unit, 0.0}, 0.0};
        return;
    }
    double column[H2AD_MOST_PARAMETERS];
    h2ad_model at = *model;
    bool known = H2AD_DISPATCH(problem->isa, h2ad_evaluate)(problem, &at, column);
    if (scale > 0.0) {
        memcpy(space->information, space->curvature, n * n * sizeof(double));
    }
    for (size_t i = 0; i < places; i++) {
        space->information[i * (n + 1)] += 1e-4 * unit / (view * view);
    }
    known = known && factor(space, n);
    for (int i = 0; i < model->count; i++) {
        errors[i] = known ? h2ad_spread_of(manifold, (int)n, space->factor, i, unit)
                          : (h2ad_spread){{view * view, view * view}, 0.0};
    }
}
