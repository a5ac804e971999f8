#include "decide/errors.h"

#include "decide/rules.h"
#include "decide/search.h"

/* Sources this alike, or within this many beams, are placed differently if they are correlated. */
static const double ENTANGLING_LIKENESS = 0.05;
static const double ENTANGLING_BEAMS = 2.0;
/* The subspaces place a source if they widen its variance by at most this factor. */
static const double MOST_WIDENING = 16.0;
/* Errors that add less than this share to a variance are not worth a second fit. */
static const double NEGLIGIBLE = 0.02;

static h2ad_spread scaled(h2ad_spread spread, double factor) {
    return (h2ad_spread){{spread.variance[0] * factor, spread.variance[1] * factor},
                         spread.covariance * factor};
}

/* The mean of a variance that was measured on this many complex degrees of freedom, over its
 * measure. With too few it has none. */
static double student(double freedom) {
    return freedom / h2ad_max(freedom - 1.0, freedom / 3.0 + 1e-9);
}

/* The variance of circular errors that would turn the bearings as the array's do. */
static double turning_error(const h2ad_inquiry *inquiry, const h2ad_evidence *evidence) {
    const double known = inquiry->problem.manifold->error;
    double error = 2.0 * evidence->phase_error * evidence->flawed;
    if (evidence->flawed > 0.5) {
        /* Two channels show that they have errors, but not how large their phases' are. */
        const double unmeasured =
            evidence->freedom <= 1.0 && known == 0.0 ? H2AD_ORDINARY_ERROR : 0.0;
        error = h2ad_max(error * student(evidence->freedom), unmeasured);
    }
    return h2ad_max(error, known * known);
}

static bool entangled(const h2ad_inquiry *inquiry, const h2ad_model *model) {
    const h2ad_problem *problem = &inquiry->problem;
    for (int i = 0; i < model->count; i++) {
        for (int j = 0; j < i; j++) {
            const h2ad_place a = model->source[i].place;
            const h2ad_place b = model->source[j].place;
            if (h2ad_distance(problem->manifold, a, b) <
                    ENTANGLING_BEAMS * problem->manifold->beam ||
                (h2ad_look_count(inquiry) == 1 &&
                 H2AD_DISPATCH(problem->isa, h2ad_likeness)(problem, a, b, false) >
                     ENTANGLING_LIKENESS)) {
                return true;
            }
        }
    }
    return false;
}

/* The errors of a subspace fit, which assumes nothing of the waveforms. */
static void subspace_errors(h2ad_inquiry *inquiry, h2ad_fit *fit, double error, bool refit,
                            h2ad_spread *spreads) {
    h2ad_view_subspaces(inquiry, fit, error, fit->evidence.fault);
    if (refit) {
        h2ad_refine(&inquiry->problem, &fit->model,
                    0.5 * H2AD_FINE_FIT / inquiry->problem.snapshots, H2AD_NO_RATIO);
    }
    h2ad_place_errors(&inquiry->problem, &fit->model, H2AD_WEIGHT_SCALE, spreads);
}

/* Whether the subspaces alone place every source, near enough to where independence does. */
static bool placed(const h2ad_inquiry *inquiry, const h2ad_model *free, const h2ad_spread *spreads,
                   const h2ad_bearing *bearings) {
    bool all = free->ratio > H2AD_NO_RATIO;
    for (int i = 0; all && i < free->count; i++) {
        const double variance = h2ad_total_variance(spreads[i]);
        const double moved =
            h2ad_distance(inquiry->problem.manifold, free->source[i].place, bearings[i].place);
        all = variance < MOST_WIDENING * h2ad_total_variance(bearings[i].spread) &&
              moved * moved < H2AD_AGREEMENT * H2AD_AGREEMENT * variance;
    }
    return all;
}

static void measure(h2ad_inquiry *inquiry, const h2ad_fit *fit, h2ad_bearing *bearings) {
    const int count = fit->model.count;
    const bool independent = fit->view == H2AD_COVARIANCES;
    const double dimensions = inquiry->problem.channels - (double)count * h2ad_look_count(inquiry);
    const double doubt = student(h2ad_max(dimensions, 1.0) * inquiry->snapshots);
    h2ad_spread spreads[H2AD_MAX_SOURCES] = {{{0.0, 0.0}, 0.0}};
    if (independent) {
        h2ad_place_errors(&inquiry->problem, &fit->model, 0.0, spreads);
    }
    for (int i = 0; i < count; i++) {
        bearings[i] =
            (h2ad_bearing){fit->model.source[i].place, fit->snr[i], scaled(spreads[i], doubt), 0.0};
    }
    const double error = turning_error(inquiry, &fit->evidence);
    const bool flawed =
        error * fit->evidence.sensitivity > NEGLIGIBLE || inquiry->problem.manifold->error > 0.0;
    const bool refit = independent && count > 1 && inquiry->signals.most >= count &&
                       entangled(inquiry, &fit->model);
    if (inquiry->signals.total == 0 || (independent && !refit && !flawed)) {
        return;
    }
    h2ad_fit free = *fit;
    h2ad_weigh(inquiry, &free);
    subspace_errors(inquiry, &free, 0.0, refit, spreads);
    const bool adopted = !independent || (refit && placed(inquiry, &free.model, spreads, bearings));
    for (int i = 0; i < count; i++) {
        bearings[i].place = adopted ? free.model.source[i].place : bearings[i].place;
        bearings[i].spread = adopted ? scaled(spreads[i], doubt) : bearings[i].spread;
    }
    if (flawed) {
        h2ad_spread whole[H2AD_MAX_SOURCES];
        subspace_errors(inquiry, &free, error, false, whole);
        for (int i = 0; i < count; i++) {
            const double times =
                h2ad_max(h2ad_total_variance(whole[i]) / h2ad_total_variance(spreads[i]), 1.0);
            bearings[i].spread = scaled(bearings[i].spread, times);
            bearings[i].systematic = 1.0 - 1.0 / times;
        }
    }
}

/* Within a beam, a pair's variances go as 1 / d^2 of their distance d, which is itself measured.
 * The mean of that is 1 + 3 var(d) / d^2 times its value, and var(d) is about 3 times a source's.
 */
void h2ad_measure_bearings(h2ad_inquiry *inquiry, const h2ad_fit *fit, h2ad_bearing *bearings) {
    const h2ad_manifold *manifold = inquiry->problem.manifold;
    measure(inquiry, fit, bearings);
    for (int i = 0; i < fit->model.count; i++) {
        double apart = DBL_MAX;
        for (int j = 0; j < fit->model.count; j++) {
            if (j != i) {
                apart =
                    h2ad_min(apart, h2ad_distance(manifold, bearings[i].place, bearings[j].place));
            }
        }
        if (apart < manifold->beam) {
            const double variance = h2ad_total_variance(bearings[i].spread) / manifold->axes;
            const double excess = 9.0 * variance / (apart * apart + 1e-100);
            bearings[i].spread = scaled(bearings[i].spread, 1.0 + h2ad_min(excess, 1.0));
        }
    }
}

static bool twins(const h2ad_manifold *manifold, double parallax, const h2ad_bearing *a,
                  const h2ad_bearing *b) {
    const double distance = h2ad_distance(manifold, a->place, b->place);
    return h2ad_blurred(manifold, distance, a->snr, b->snr) || distance < parallax;
}

/* At their mean, with an error that covers both. */
static void merge(const h2ad_manifold *manifold, const h2ad_bearing *twin, h2ad_bearing *kept) {
    const double share = twin->snr / (kept->snr + twin->snr);
    const double further = h2ad_max(share, 1.0 - share) / H2AD_COVERED_DEVIATES;
    h2ad_step step = manifold->offset(manifold, kept->place, twin->place);
    *kept = (h2ad_bearing){kept->place, kept->snr + twin->snr, (share > 0.5 ? twin : kept)->spread,
                           (share > 0.5 ? twin : kept)->systematic};
    for (int axis = 0; axis < manifold->axes; axis++) {
        kept->spread.variance[axis] += further * further * step.along[axis] * step.along[axis];
        step.along[axis] *= share;
    }
    kept->place = manifold->move(manifold, kept->place, step);
}

/* I/Q imbalance that the channels share adds a faint copy of each source, conjugated. */
static bool is_image(const h2ad_problem *problem, const h2ad_bearing *faint,
                     const h2ad_bearing *of) {
    return H2AD_DISPATCH(problem->isa, h2ad_likeness)(problem, of->place, faint->place, true) >
           1.0 - H2AD_MOST_ERROR;
}

int h2ad_merge_bearings(const h2ad_inquiry *inquiry, const h2ad_fit *fit, h2ad_bearing *bearings) {
    const h2ad_problem *problem = &inquiry->problem;
    const bool shared = h2ad_look_count(inquiry) > 1 && inquiry->signals.most > 0 &&
                        inquiry->signals.most < fit->model.count;
    const double parallax = shared ? H2AD_PARALLAX * problem->manifold->beam : 0.0;
    int count = fit->model.count;
    for (int i = count - 1; i >= 0; i--) {
        for (int j = 0; j < count; j++) {
            const bool twin =
                j < i && twins(problem->manifold, parallax, &bearings[j], &bearings[i]);
            if (twin) {
                merge(problem->manifold, &bearings[i], &bearings[j]);
            }
            if (twin || (bearings[i].snr < H2AD_IMAGE * bearings[j].snr &&
                         ((shared && fit->evidence.correlated) ||
                          is_image(problem, &bearings[i], &bearings[j])))) {
                bearings[i] = bearings[--count];
                break;
            }
        }
    }
    return count;
}
