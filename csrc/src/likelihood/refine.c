/* Fisher scoring of all the positions and powers at once. */
#include "likelihood/search.h"

#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/scalar.h"

enum { MOST_STEPS = 40, MOST_RETREATS = 4, MOST_PARAMETERS = 2 * H2AD_MAX_SOURCES };

/* One step moves a source by at most this share of a beam, and takes at most this of its power. */
static const double LONGEST_MOVE = 0.4;
static const double DEEPEST_CUT = 0.9;

typedef struct step {
    double change[MOST_PARAMETERS];
    double position[H2AD_MAX_SOURCES], power[H2AD_MAX_SOURCES]; /* where it starts */
    double noise;                                               /* its relative change */
    double gain;                                                /* expected */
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

/* Stiffen each parameter that would go too far alone, or past endfire. */
static void restrain(const h2ad_search *search, const h2ad_model *model) {
    const h2ad_fit_space *space = &search->fit;
    const h2ad_manifold *manifold = search->manifold;
    const size_t k = model->count;
    for (size_t i = 0; i < k; i++) {
        const double pull = space->gradient[i];
        double reach = LONGEST_MOVE * manifold->beam;
        if (manifold->edge < 0.5) {
            const double position = model->wave[i].position;
            reach = h2ad_min(reach, manifold->edge - (pull > 0.0 ? position : -position) + 1e-15);
        }
        double *by_position = &space->information[i * (2 * k + 1)];
        double *by_power = &space->information[(k + i) * (2 * k + 1)];
        *by_position = h2ad_max(*by_position, fabs(pull) / reach);
        *by_power = h2ad_max(*by_power, -space->gradient[k + i] / DEEPEST_CUT);
    }
}

static bool propose(const h2ad_search *search, const h2ad_model *model, const double *noise_share,
                    step *next) {
    const h2ad_fit_space *space = &search->fit;
    const size_t k = model->count;
    restrain(search, model);
    if (!factor(space, 2 * k)) {
        return false;
    }
    memcpy(next->change, space->gradient, 2 * k * sizeof(double));
    h2ad_cholesky_solve((int)(2 * k), space->factor, next->change);
    double excess = 1.0;
    for (size_t i = 0; i < k; i++) {
        next->position[i] = model->wave[i].position;
        next->power[i] = model->wave[i].power;
        excess = h2ad_max(excess, fabs(next->change[i]) / (LONGEST_MOVE * search->manifold->beam));
        excess = h2ad_max(excess, -next->change[k + i] / DEEPEST_CUT);
    }
    const double scale = 1.0 / excess;
    next->gain = next->noise = 0.0;
    for (size_t i = 0; i < 2 * k; i++) {
        next->change[i] *= scale;
        next->gain += (1.0 - 0.5 * scale) * space->gradient[i] * next->change[i];
        next->noise -= i < k ? 0.0 : noise_share[i] * next->change[i] / search->channels;
    }
    return h2ad_finite(next->gain);
}

/* The covariance is linear in the absolute powers and the noise, so the step is taken in those. */
static void move(const h2ad_search *search, const step *next, double share, h2ad_model *model) {
    const double noise = h2ad_max(1.0 + share * next->noise, 1e-4);
    for (int i = 0; i < model->count; i++) {
        const double growth = h2ad_max(1.0 + share * next->change[model->count + i] / noise, 0.01);
        model->wave[i].power = h2ad_clamp(next->power[i] * growth, 1e-15, 1e20);
        model->wave[i].position =
            h2ad_manifold_confine(search->manifold, next->position[i] + share * next->change[i]);
    }
}

/* No peak counts as wider than a beam, or than a factor of e in power. */
static void note_sharpness(const h2ad_search *search, h2ad_model *model) {
    const size_t k = model->count;
    const double beam = search->manifold->beam;
    for (size_t i = 0; i < k; i++) {
        const double by_position = fabs(search->fit.information[i * (2 * k + 1)]) * beam * beam;
        const double by_power = fabs(search->fit.information[(k + i) * (2 * k + 1)]);
        model->wave[i].sharpness =
            (1.0 + by_position * search->snapshots) * (1.0 + by_power * search->snapshots);
    }
}

/* The ratio is -C log of the energy left, and it is that energy whose dip is a parabola. */
double h2ad_gain_bound(const h2ad_search *search, double gain) {
    return gain / h2ad_max(1.0 - gain / search->channels, 1e-3);
}

/* Take as much of the step as gains anything, or else none. */
static bool advance(const h2ad_search *search, h2ad_model *model, const step *next,
                    double *noise_share) {
    const double before = model->ratio;
    double share = 1.0;
    for (int retreat = 0; retreat < MOST_RETREATS; retreat++, share *= 0.35) {
        move(search, next, share, model);
        if (H2AD_DISPATCH(search->isa, h2ad_evaluate)(search, model, noise_share) &&
            model->ratio > before) {
            return true;
        }
    }
    move(search, next, 0.0, model);
    H2AD_DISPATCH(search->isa, h2ad_evaluate)(search, model, noise_share);
    return false;
}

void h2ad_refine(const h2ad_search *search, h2ad_model *model, double tolerance, double hopeless) {
    double noise_share[MOST_PARAMETERS];
    model->slack = 0.0;
    if (!H2AD_DISPATCH(search->isa, h2ad_evaluate)(search, model, noise_share)) {
        model->ratio = H2AD_NO_RATIO;
        return;
    }
    /* Below this the ratio's own rounding would decide. */
    tolerance = h2ad_max(tolerance, 1e-15 * search->trace / model->noise);
    for (int count = 0; count < MOST_STEPS; count++) {
        step next;
        note_sharpness(search, model);
        if (!propose(search, model, noise_share, &next)) {
            return;
        }
        if (model->ratio + h2ad_gain_bound(search, 2.0 * next.gain) < hopeless) {
            model->ratio += next.gain;
            return;
        }
        if (next.gain < tolerance) {
            move(search, &next, 1.0, model);
            model->ratio += next.gain;
            model->slack = next.gain;
            return;
        }
        if (!advance(search, model, &next, noise_share)) {
            return;
        }
    }
}

void h2ad_settle(const h2ad_search *search, h2ad_fit *fit) {
    H2AD_DISPATCH(search->isa, h2ad_measure_residual)(search, fit);
    for (int pass = 0; pass < 3 && fit->model.slack * fit->residual.snapshots > 0.2; pass++) {
        h2ad_refine(search, &fit->model, h2ad_tolerance(search, fit), H2AD_NO_RATIO);
        H2AD_DISPATCH(search->isa, h2ad_measure_residual)(search, fit);
    }
}

void h2ad_position_errors(const h2ad_search *search, const h2ad_model *model, double *errors) {
    const size_t n = 2 * (size_t)model->count;
    double column[MOST_PARAMETERS];
    h2ad_model at = *model;
    const bool known =
        H2AD_DISPATCH(search->isa, h2ad_evaluate)(search, &at, column) && factor(&search->fit, n);
    const int apertures = search->manifold->apertures;
    for (int i = 0; i < model->count; i++) {
        errors[i] = 1.0;
        if (!known) {
            continue;
        }
        memset(column, 0, n * sizeof(double));
        column[i] = 1.0;
        h2ad_cholesky_solve((int)n, search->fit.factor, column);
        double variance = column[i] / search->snapshots;
        if (model->deterministic) {
            /* A projection takes noise away with the sources, and leaves some in each waveform. */
            const double kept = h2ad_max(1.0 - model->count * apertures / (double)search->channels,
                                         1.0 / search->channels);
            const double signal =
                h2ad_max(1.0 - apertures / (at.wave[i].worth * kept + 1e-30), 0.1);
            variance /= kept * signal * signal;
        }
        errors[i] = h2ad_min(sqrt(fabs(variance)), 1.0);
    }
}
