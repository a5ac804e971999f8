/* The evidence for a fit to a series: its likelihood, with each term of the deviance as wide as the
 * likeliest flaws make it, less the prices of the sources and of those flaws. */
#include "h2ad/elementary.h"
#include "numerics/rough_log.h"
#include "numerics/tails.h"
#include "series/survey.h"

enum { SCORING_STEPS = 8, MANY_TERMS = 20 };

/* Each flaw's prior falls by a nat over this much variance. */
static const double USUAL[H2AD_FLAWS] = {H2AD_MOST_ERROR, 0.05, 4.0};
/* Few looks cannot tell errors of phase from those of gain, so the limit lies between theirs. */
static const double MOST_ERROR = 0.5 * (H2AD_MOST_ERROR + H2AD_MOST_PHASE_ERROR);
/* Where the sources fill the looks, their levels are all that places them, and must hold within
 * this variance: 0.75 dB rms. */
static const double MOST_UNSTEADY = 0.03;
/* The information about a place that halves its room in a beam, in Laplace's method. */
static const double BEAM_INFORMATION = 6.6;

typedef struct weighing {
    const h2ad_term *terms;
    size_t count;
    double spare; /* the share of the terms in the span, and across it, that the fit leaves free */
} weighing;

typedef struct hypothesis {
    unsigned flaws; /* a bit for each */
    double variance[H2AD_FLAWS];
    double cost;
} hypothesis;

static double width_of(const h2ad_term *term, const double *variance) {
    return 1.0 + variance[0] * term->exposure[0] + variance[1] * term->exposure[1] +
           variance[2] * term->exposure[2];
}

static double freedom_of(const weighing *w, const h2ad_term *term) {
    return term->weight > 0.0 ? w->spare * term->freedom : term->freedom;
}

static double cost_of(const weighing *w, const double *variance) {
    double cost = 0.0;
    for (const h2ad_term *term = w->terms; term < w->terms + w->count; term++) {
        const double width = width_of(term, variance);
        cost += term->misfit / width + freedom_of(w, term) * h2ad_rough_log(width);
    }
    return cost;
}

/* One step of Fisher scoring; or with `first`, a start from the terms that misfit. True if that
 * changed the variance by little. */
static bool score(const weighing *w, int flaw, bool first, double *variance) {
    double pull = first ? 0.0 : -1.0 / USUAL[flaw];
    double information = 1e-100;
    for (const h2ad_term *term = w->terms; term < w->terms + w->count; term++) {
        const double narrowing = 1.0 / width_of(term, variance);
        const double slope = term->exposure[flaw] * narrowing;
        const double freedom = freedom_of(w, term);
        const double excess = term->misfit * narrowing - freedom;
        pull += first ? (slope > 0.0 ? h2ad_max(excess, 0.0) : 0.0) : slope * excess;
        information += freedom * slope * (first ? 1.0 : slope);
    }
    const double before = variance[flaw];
    variance[flaw] = h2ad_clamp(before + pull / information, 0.1 * before, 100.0 * USUAL[flaw]);
    return fabs(variance[flaw] - before) <= 0.1 * before;
}

static hypothesis with_flaw(const weighing *w, hypothesis h, int flaw) {
    h.flaws |= 1U << flaw;
    score(w, flaw, true, h.variance);
    bool settled = false;
    for (int step = 0; step < SCORING_STEPS && !settled; step++) {
        settled = true;
        for (int i = 0; i < H2AD_FLAWS; i++) {
            settled &= !(h.flaws >> i & 1U) || score(w, i, false, h.variance);
        }
    }
    h.cost = cost_of(w, h.variance);
    for (int i = 0; i < H2AD_FLAWS; i++) {
        h.cost += h.flaws >> i & 1U ? H2AD_FLAW_PRICE + h.variance[i] / USUAL[i] : 0.0;
    }
    return h;
}

/* About the most that further flaws could save: what each term would at a width of its own. */
static double most_saved(const weighing *w, const double *variance) {
    double saved = 0.0;
    for (const h2ad_term *term = w->terms; term < w->terms + w->count; term++) {
        const double misfit = term->misfit / width_of(term, variance);
        const double excess = h2ad_max(misfit - freedom_of(w, term), 0.0);
        saved += excess * excess / (misfit + freedom_of(w, term) + 1e-100);
    }
    return saved;
}

/* About what a flaw would save if it were slight, by the score test. */
static double first_saved(const weighing *w, int flaw) {
    double pull = 0.0;
    double information = 1e-100;
    for (const h2ad_term *term = w->terms; term < w->terms + w->count; term++) {
        pull += term->exposure[flaw] * (term->misfit - freedom_of(w, term));
        information += freedom_of(w, term) * term->exposure[flaw] * term->exposure[flaw];
    }
    return pull > 0.0 ? 0.5 * pull * pull / information : 0.0;
}

/* Add flaws while they earn their price. `best` gets the likeliest hypothesis without errors of the
 * antennas, and that with them. */
static void find_flaws(const weighing *w, bool sources, hypothesis best[2]) {
    hypothesis held = best[0];
    double freedom = 0.0;
    for (const h2ad_term *term = w->terms; term < w->terms + w->count; term++) {
        freedom += freedom_of(w, term);
    }
    const bool slight = held.cost < freedom + H2AD_SUSPECT_DEVIATES * sqrt(freedom);
    for (int round = 0; round < H2AD_FLAWS && most_saved(w, held.variance) > H2AD_FLAW_PRICE;
         round++) {
        const hypothesis from = held;
        for (int flaw = 0; flaw < H2AD_FLAWS; flaw++) {
            if (!(from.flaws >> flaw & 1U) && (sources || flaw == H2AD_NOISES) &&
                (!slight || round > 0 || first_saved(w, flaw) > 0.5 * H2AD_FLAW_PRICE)) {
                const hypothesis trial = with_flaw(w, from, flaw);
                hypothesis *rival = &best[trial.flaws >> H2AD_ANTENNAS & 1U];
                *rival = trial.cost < rival->cost ? trial : *rival;
                held = trial.cost < held.cost ? trial : held;
            }
        }
        if (held.flaws == from.flaws) {
            return;
        }
    }
}

/* Laplace's method for each place and power. `fitted` gets how many numbers the looks determine. */
static double price_of_sources(const h2ad_survey *survey, const h2ad_scene_fit *fit,
                               double *fitted) {
    const h2ad_series_plan *plan = survey->plan;
    const size_t n = h2ad_shared_count(plan, fit->count);
    const size_t places = (size_t)plan->slots * fit->count;
    h2ad_logs volume = H2AD_NO_LOGS;
    *fitted = 0.0;
    for (size_t i = 0; i + 1 < n; i++) {
        const double unit = i < places ? plan->beam * plan->beam / BEAM_INFORMATION : 1.0;
        const double certainty = 1.0 + fabs(survey->system[i * (n + 2)]) * survey->snapshots * unit;
        h2ad_add_log(&volume, certainty);
        *fitted += fit->varying && i >= places ? 0.0 : 1.0 - 1.0 / certainty;
    }
    for (int i = 0; i < fit->count; i++) {
        const double cells = plan->cells * (1.0 + H2AD_RING_STEP * (plan->rings - 1)) / (i + 1.0);
        h2ad_add_log(&volume, h2ad_max(cells * cells, 1.0));
        for (int at = i; fit->varying && at < survey->epochs * H2AD_SPOTS; at += H2AD_SPOTS) {
            h2ad_add_log(&volume, survey->certainty[at]);
            *fitted += 1.0 - 1.0 / survey->certainty[at];
        }
    }
    const int further = plan->options.sources ? 0 : h2ad_max_int(fit->count - 1, 0);
    return fit->count * H2AD_SOURCE_PRICE + further * H2AD_FURTHER_PRICE +
           (fit->varying ? H2AD_FLAW_PRICE : 0.0) + 0.5 * h2ad_sum_of_logs(volume);
}

/* How many looks meet the same error: the bins that hear the sources, and the codes beyond those
 * that the antennas' errors could differ in. */
static double repeats_of(const h2ad_survey *survey, const h2ad_scene_fit *fit) {
    const h2ad_series_plan *plan = survey->plan;
    double sum = 0.0;
    double squares = 1e-100;
    for (int bin = 0; survey->bins > 1 && bin < survey->bins; bin++) {
        double power = 0.0;
        for (int i = 0; i < fit->count; i++) {
            power += h2ad_powers_in(fit, bin)[i];
        }
        sum += power;
        squares += power * power;
    }
    const double different =
        h2ad_min(plan->distinct_codes, (double)plan->antennas / plan->channels);
    return h2ad_max(sum * sum / squares, 1.0) * plan->codes / h2ad_max(different, 1.0);
}

/* What the flaws add to the variance of a place. Only the errors' phases turn it, and they may be
 * all of them. */
static void measure_widening(const h2ad_survey *survey, const weighing *w, double error,
                             double alike, h2ad_merit *merit) {
    double exposure[H2AD_FLAWS] = {0.0};
    double weight = 1e-100;
    double squares = 1e-300;
    for (const h2ad_term *term = w->terms; term < w->terms + w->count; term++) {
        for (int i = 0; i < H2AD_FLAWS; i++) {
            exposure[i] += term->weight * term->exposure[i];
        }
        weight += term->weight;
        squares += term->weight * term->weight;
    }
    /* Student's factor, for a variance that only the phases may have measured. */
    const double student = 1.0 / h2ad_max(1.0 - 1.5 / merit->freedom, 1.0 / 3.0);
    merit->scatter = (merit->flaw[H2AD_NOISES] * exposure[H2AD_NOISES] +
                      merit->flaw[H2AD_WAVEFORMS] * exposure[H2AD_WAVEFORMS]) /
                     weight;
    /* Some may be the channels', which are the same in every look that counts. */
    const h2ad_series_plan *plan = survey->plan;
    const double counted =
        h2ad_min(weight * weight / squares / plan->layout.apertures, plan->codes);
    const double repeats = h2ad_max(alike, plan->widest > 1 ? sqrt(alike * counted) : 0.0);
    merit->systematic =
        h2ad_max(2.0 * error * student, plan->error) * exposure[H2AD_ANTENNAS] / weight * repeats;
    merit->shared =
        (1.0 + merit->systematic / repeats * alike) / (1.0 + merit->systematic / repeats);
}

static h2ad_reason fault_of(const h2ad_series_plan *plan, const h2ad_scene_fit *fit,
                            const h2ad_terms *terms) {
    const double *flaw = fit->merit.flaw;
    /* One channel's noise is the same in every look, so levels that differ are a signal. */
    const double most_noise = plan->widest == 1 && fit->count == 0
                                  ? H2AD_NOISE_SLACK * H2AD_NOISE_SLACK
                              : fit->count >= plan->widest ? H2AD_NOISE_SLACK
                                                           : DBL_MAX;
    /* Wax and Ziskind: coherent sources can be told apart in twice as many channels. Of a few
     * channels that are far off, they can make up any flaw. */
    const bool strained = fit->count > 1 && 4 * fit->count > plan->widest &&
                          flaw[H2AD_ANTENNAS] > H2AD_ORDINARY_ERROR + plan->error;
    if ((2 * fit->count > plan->widest || strained) && flaw[H2AD_WAVEFORMS] > MOST_UNSTEADY) {
        return fit->count == 1 ? H2AD_REASON_GAINS : H2AD_REASON_WAVEFRONT;
    }
    if (terms->excess - H2AD_SURE_DEVIATES * sqrt(terms->excess_freedom) >
        terms->allowed + H2AD_STRAY_PRICE) {
        return fit->count > 0 ? H2AD_REASON_CROWDED : H2AD_REASON_WAVEFRONT;
    }
    return flaw[H2AD_ANTENNAS] > MOST_ERROR + plan->error || flaw[H2AD_NOISES] > most_noise
               ? H2AD_REASON_WAVEFRONT
               : H2AD_REASON_NONE;
}

void h2ad_weigh_series(h2ad_survey *survey, h2ad_scene_fit *fit) {
    const h2ad_series_plan *plan = survey->plan;
    h2ad_merit *merit = &fit->merit;
    double fitted;
    const double price = price_of_sources(survey, fit, &fitted);
    const h2ad_terms terms = H2AD_DISPATCH(plan->options.isa, h2ad_split_deviance)(survey, fit);
    weighing w = {survey->terms, terms.count, 0.0};
    double signal_freedom = 1e-100;
    merit->deviance = 0.0;
    for (const h2ad_term *term = w.terms; term < w.terms + w.count; term++) {
        merit->deviance += term->misfit;
        signal_freedom += term->weight > 0.0 ? term->freedom : 0.0;
    }
    w.spare = h2ad_max(1.0 - 0.5 * fitted / signal_freedom, 0.0);
    hypothesis best[2] = {{.cost = merit->deviance}, {.cost = DBL_MAX}};
    find_flaws(&w, fit->count > 0, best);
    const hypothesis *held = &best[best[1].cost < best[0].cost];
    memcpy(merit->flaw, held->variance, sizeof merit->flaw);
    merit->total =
        h2ad_max(merit->deviance - terms.surprise - held->cost - fit->prior - price, H2AD_NO_RATIO);
    merit->deviance = terms.partial ? DBL_MAX : merit->deviance;
    merit->quieter = terms.quieter;
    /* Among many terms, chance alone lets a flaw just earn its price in one block of twenty. */
    merit->ideal = held->flaws == 0 ||
                   (signal_freedom > MANY_TERMS && merit->deviance - held->cost < H2AD_FAULT_PRICE);
    merit->fault = fault_of(plan, fit, &terms);
    merit->freedom = h2ad_max(w.spare * signal_freedom * plan->distinct_codes / survey->parts, 0.5);
    const double flawed = 1.0 / (1.0 + h2ad_exp(best[1].cost - best[0].cost));
    measure_widening(survey, &w, flawed * best[1].variance[H2AD_ANTENNAS], repeats_of(survey, fit),
                     merit);

    merit->cautious = merit->total;
    if (merit->freedom >= H2AD_ENOUGH_FREEDOM) {
        return;
    }
    hypothesis ordinary = *held;
    const double usual = plan->error > 0.0 ? plan->error : H2AD_ORDINARY_ERROR;
    ordinary.variance[H2AD_ANTENNAS] =
        (merit->freedom * merit->flaw[H2AD_ANTENNAS] + H2AD_ORDINARY_FREEDOM * usual) /
        (merit->freedom + H2AD_ORDINARY_FREEDOM);
    merit->cautious += cost_of(&w, held->variance) - cost_of(&w, ordinary.variance) +
                       (held->flaws >> H2AD_ANTENNAS & 1U ? H2AD_FLAW_PRICE : 0.0);
}
