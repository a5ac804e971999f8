/* The components have an evidence of their own, which a fit earns less what its misfits cost. Each
 * eigenvector lies in the span of the responses but for noise and the array's errors, as in
 * weighted subspace fitting (Viberg and Swindlehurst, 1994), or else it is a stray. */
#include "decide/evidence.h"

#include "numerics/tails.h"

/* Errors are screened at this many times the most that hardware may have. */
static const double SCREEN_MARGIN = 3.0;
/* The errors' variance is found to this share of itself. */
static const double ERROR_TOLERANCE = 0.05;
/* Errors in the antennas and in the channels act alike within this share. */
static const double ALIKE = 0.3;
/* Noise takes at most this much of a misfit from the phases' share. */
static const double MOST_NOISE = 0.9;

/* A fit, and what has been measured of it so far. */
typedef struct weighing {
    const h2ad_inquiry *inquiry;
    int sources;
    const double *snr;
    double total_power;
    double spare; /* the share of the misfits' degrees of freedom that the places leave */
    bool by_channel;
} weighing;

/* Goes through the components of all looks. It starts as all zeros. */
typedef struct cursor {
    int look, next;
    int n;             /* the look's channels */
    double dimensions; /* outside the span of the responses */
    h2ad_component *component;
} cursor;

static bool advance(const weighing *w, cursor *at) {
    const h2ad_signals *signals = &w->inquiry->signals;
    while (at->look < h2ad_look_count(w->inquiry) && at->next == signals->look[at->look].rank) {
        at->look++;
        at->next = 0;
    }
    if (at->look == h2ad_look_count(w->inquiry)) {
        return false;
    }
    at->n = h2ad_look_size(w->inquiry, at->look);
    at->dimensions = h2ad_max_int(at->n - w->sources, 0);
    at->component = &signals->look[at->look].component[at->next++];
    return true;
}

static double variance_at(const weighing *w, const cursor *at, double error) {
    return h2ad_variance_of(at->component, at->n, w->by_channel, error);
}

static double cost_as_wavefront(const weighing *w, const cursor *at, double error) {
    const double variance = variance_at(w, at, error);
    const double room = error > 0.0 ? h2ad_log(variance / at->component->variance) : 0.0;
    return w->spare * at->dimensions * room + at->component->misfit / variance;
}

/* Whether the component is no more than what the sources' distortion, or the errors of antennas
 * behind a null, or slight flaws in the noise's model could give. */
static bool tolerated(const weighing *w, const cursor *at, double explained, double error) {
    const double hidden = H2AD_CHANCE_TIMES * error * at->n * w->total_power;
    return at->component->energy * at->component->misfit <
           H2AD_DISTORTION * explained / h2ad_look_count(w->inquiry) + hidden + H2AD_NOISE_SLACK;
}

/* As a vector that could point anywhere, or as noise. */
static double cost_as_stray(const weighing *w, const cursor *at, bool is_tolerated) {
    const h2ad_component *component = at->component;
    const double dimensions = h2ad_max_int(at->n - at->next, 1);
    const double anywhere =
        dimensions * (1.0 + h2ad_log(1.0 + 1.0 / (at->n * component->variance)));
    const double price = 0.5 * h2ad_log(1.0 + h2ad_min(w->inquiry->snapshots, component->gain)) +
                         (is_tolerated ? H2AD_FLAW_PRICE : H2AD_SOURCE_PRICE + H2AD_STRAY_PRICE);
    return h2ad_min(anywhere + price, component->gain);
}

/* Take for strays, to begin with, the components that no errors within reason could explain.
 * Returns the signal energy that the others hold. */
static double screen(weighing *w, h2ad_evidence *evidence) {
    double dimensions = 0.0;
    double explained = 0.0;
    for (cursor at = {0}; advance(w, &at);) {
        h2ad_component *component = at.component;
        component->exposure =
            h2ad_min(component->exposure,
                     2.0 * w->total_power / component->energy * w->inquiry->noise_gain[at.look]);
        const double most =
            h2ad_max(component->exposure, 1.0 / at.n) * SCREEN_MARGIN * H2AD_MOST_ERROR;
        component->stray =
            component->misfit >
            h2ad_min(at.dimensions * (H2AD_CHANCE_TIMES * component->variance + most),
                     H2AD_MOST_MISFIT) +
                1e-6;
        dimensions += component->stray ? 0.0 : at.dimensions;
        explained += component->stray ? 0.0 : component->energy * (1.0 - component->misfit);
    }
    const double places = 0.5 * w->inquiry->problem.manifold->axes * w->sources;
    evidence->freedom = h2ad_max(dimensions - places, 0.0);
    w->spare = dimensions > 0.0 ? evidence->freedom / dimensions : 0.0;
    return explained;
}

/* The likeliest variance of the errors, by Fisher scoring. */
static double measure_error(const weighing *w) {
    double error = 0.0;
    for (int step = 0; step < 4; step++) {
        double pull = 0.0;
        double information = 1e-100;
        for (cursor at = {0}; advance(w, &at);) {
            const double variance = variance_at(w, &at, error);
            const double slope = (variance_at(w, &at, 1.0) - at.component->variance) / variance;
            const double freedom = w->spare * at.dimensions;
            if (!at.component->stray && freedom > 0.0) {
                pull += slope * (at.component->misfit / variance - freedom);
                information += freedom * slope * slope;
            }
        }
        const double change = pull / information;
        error = h2ad_clamp(error + change, 0.0, 1.0);
        if (error == 0.0 || fabs(change) < ERROR_TOLERANCE * error) {
            break;
        }
    }
    return error;
}

static double cost_of_wavefronts(const weighing *w, double error) {
    double cost = 0.0;
    for (cursor at = {0}; advance(w, &at);) {
        cost += at.component->stray ? 0.0 : cost_as_wavefront(w, &at, error);
    }
    return cost;
}

/* The prior of the errors' variance falls away past ordinary hardware, and sooner for the
 * channels'. */
static double price_of_error(double error, bool by_channel) {
    return H2AD_FLAW_PRICE + error / (by_channel ? 2.0 * H2AD_ORDINARY_ERROR : H2AD_MOST_ERROR);
}

/* Whether the two kinds of error would act differently. */
static bool kinds_differ(const weighing *w) {
    bool differ = false;
    for (cursor at = {0}; !differ && advance(w, &at);) {
        differ = !at.component->stray && fabs(at.component->exposure * at.n - 1.0) > ALIKE;
    }
    return differ;
}

/* Fill in the size and the kind of the errors. Returns what the wavefronts cost at that size. */
static double fit_errors(weighing *w, h2ad_evidence *evidence) {
    const double flawless = cost_of_wavefronts(w, 0.0);
    double least = DBL_MAX;
    const int kinds = flawless > evidence->freedom && kinds_differ(w) ? 2 : 1;
    for (int kind = 0; kind < kinds; kind++) {
        w->by_channel = kind;
        const double error = measure_error(w);
        const double cost =
            (error > 0.0 ? cost_of_wavefronts(w, error) : flawless) + price_of_error(error, kind);
        if (cost < least) {
            least = cost;
            evidence->error = error;
            evidence->by_channel = kind;
        }
    }
    w->by_channel = evidence->by_channel;
    evidence->flawed = evidence->error > 0.0 ? 1.0 / (1.0 + h2ad_exp(least - flawless)) : 0.0;
    return h2ad_min(least, flawless);
}

/* The variance of the errors' phases, which alone turn a bearing. A place takes its degrees of
 * freedom from those, and the errors as a whole count for `trust` more. */
static double phase_error_of(const weighing *w, const h2ad_evidence *evidence, double trust) {
    double phases = 0.0;
    double whole = 1e-100;
    double noise = 0.0;
    for (cursor at = {0}; advance(w, &at);) {
        const double weight =
            at.component->stray ? 0.0 : 1.0 / variance_at(w, &at, evidence->error);
        phases += weight * at.component->phase_misfit;
        whole += weight * at.component->misfit;
        noise += weight * at.component->variance * w->spare * at.dimensions;
    }
    const double freedom = h2ad_max(evidence->freedom * (1.0 - 0.5 / h2ad_max(w->spare, 0.5)), 0.0);
    const double usual = freedom / (evidence->freedom + 1e-100);
    const double measured =
        h2ad_max(phases - usual * noise, 0.0) / (whole - h2ad_min(noise, MOST_NOISE * whole));
    const double share = (measured * evidence->freedom + trust) / (freedom + trust + 1e-100);
    return 0.5 * evidence->error * h2ad_clamp(share, H2AD_LEAST_PHASE_SHARE, H2AD_MOST_PHASE_SHARE);
}

/* Sources that outnumber a look's components add dimensions in which those could point anywhere,
 * and the components' waveforms may have any correlation. */
static double price_of_correlation(const weighing *w, double error) {
    const h2ad_inquiry *inquiry = w->inquiry;
    const double e = 2.718281828459045; /* a fitted dimension's own misfit is a nat */
    h2ad_logs room = H2AD_NO_LOGS;
    for (cursor at = {0}; advance(w, &at);) {
        const h2ad_signal_space *space = &inquiry->signals.look[at.look];
        const double *pivot = h2ad_projection_of(inquiry, at.look, w->sources).pivot;
        const double energy = at.component->energy;
        const double scale = e / (energy * at.component->variance);
        const double blurred = energy * variance_at(w, &at, error);
        double volume = 1.0;
        double offered = 0.0;
        double heard = 0.0;
        for (int i = 0; i < h2ad_min_int(w->sources, at.n); i++) {
            volume *= (blurred + h2ad_min(pivot[i] * w->snr[i], energy)) * scale;
            offered += pivot[i] * w->snr[i];
        }
        for (int j = 0; j < space->rank; j++) {
            const h2ad_component *other = &space->component[j];
            volume /= other->stray ? 1.0 : (blurred + h2ad_min(other->energy, energy)) * scale;
            heard += other->value;
            if (j + 1 < at.next && !other->stray && !at.component->stray) {
                const double seen = other->energy * energy / (other->value * at.component->value);
                h2ad_add_log(&room, e + inquiry->snapshots * H2AD_CORRELATION * seen);
            }
        }
        /* Strong sources cancel each other only by chance. */
        volume = h2ad_max(volume, 1.0) * h2ad_max(offered / heard, 1.0);
        h2ad_add_log(&room, at.component->stray ? 1.0 : h2ad_min(volume, 1e100));
    }
    return H2AD_FLAW_PRICE + h2ad_sum_of_logs(room);
}

/* Laplace's method, for each source's place and power, beside the sources before it. A faint source
 * says less of those if it must be heard `alone`, without a waveform that an eigenvector gives. */
static double price_of_sources(const h2ad_inquiry *inquiry, const h2ad_model *model,
                               const double *snr, bool alone) {
    const int looks = h2ad_look_count(inquiry);
    const int sources = model->count;
    int places = 0;
    const double further = inquiry->given ? 0.0 : H2AD_FURTHER_PRICE;
    h2ad_logs volume = H2AD_NO_LOGS;
    h2ad_logs powers = H2AD_NO_LOGS;
    for (int i = 0; i < sources; i++) {
        double information = 0.0;
        places += alone || h2ad_twin_of(inquiry, model, i) >= i;
        for (int look = 0; look < looks; look++) {
            const double energy = h2ad_projection_of(inquiry, look, sources).pivot[i] * snr[i];
            information += inquiry->snapshots * energy * (alone ? energy / (1.0 + energy) : 1.0);
        }
        for (int axis = 0; axis < inquiry->problem.manifold->axes; axis++) {
            h2ad_add_log(&volume, 1.0 + information);
        }
        h2ad_add_log(&volume, (1.0 + h2ad_min(information, inquiry->snapshots * looks)) /
                                  ((i + 1.0) * (i + 1.0)));
        /* The prior is flat up to the power at which one channel hears a source at all. */
        h2ad_add_log(&powers, 1.0 + snr[i] * inquiry->snapshots);
    }
    return sources * H2AD_SOURCE_PRICE + places * inquiry->log_cells +
           h2ad_max_int(sources - 1, 0) * further + 0.5 * h2ad_sum_of_logs(volume) +
           H2AD_POWER_SLOPE * h2ad_sum_of_logs(powers);
}

/* Decide which components are strays, and whether the fit explains the signal. Returns what the
 * strays add to the cost of the wavefronts. */
static double settle_strays(const weighing *w, double explained, h2ad_evidence *evidence) {
    const double error = evidence->flawed > 0.5 ? evidence->error : 0.0;
    double cost = 0.0;
    double left = 0.0;
    bool unexplained = false;
    for (cursor at = {0}; advance(w, &at);) {
        h2ad_component *component = at.component;
        const double counted = component->stray ? 0.0 : cost_as_wavefront(w, &at, error);
        if (component->stray || counted > at.dimensions + H2AD_FLAW_PRICE) {
            const bool is_tolerated = tolerated(w, &at, explained, error);
            const double stray = cost_as_stray(w, &at, is_tolerated);
            component->stray = component->stray || stray < counted;
            cost += component->stray ? stray - counted : 0.0;
            evidence->strays |= component->stray;
            unexplained |= component->stray && !is_tolerated;
        }
        left += component->energy * (component->misfit - 2.0 * at.dimensions * component->variance);
    }
    const h2ad_signals *signals = &w->inquiry->signals;
    if (unexplained || signals->overflowed) {
        const bool crowded = explained > 0.0 && (signals->most > w->sources || signals->overflowed);
        evidence->fault = crowded ? H2AD_REASON_CROWDED : H2AD_REASON_WAVEFRONT;
    } else if (error > H2AD_MOST_ERROR || left > H2AD_MOST_LEFT * explained + H2AD_NOISE_SLACK ||
               (error > 0.0 && phase_error_of(w, evidence, 0.0) > H2AD_MOST_PHASE_ERROR)) {
        evidence->fault = H2AD_REASON_WAVEFRONT;
    }
    return cost;
}

/* With few degrees of freedom, a close fit may be luck. Ordinary hardware is then the prior: an
 * inverse gamma distribution of the errors' variance, which gives the misfit this cost. */
static double cautious_cost(const weighing *w, h2ad_evidence *evidence) {
    const double known = w->inquiry->problem.manifold->error;
    const double usual = known > 0.0 ? known * known : H2AD_ORDINARY_ERROR;
    const double freedom = H2AD_ORDINARY_FREEDOM + evidence->freedom;
    for (cursor at = {0}; advance(w, &at);) {
        const double times = variance_at(w, &at, usual) / at.component->variance;
        evidence->sensitivity = h2ad_max(evidence->sensitivity, (times - 1.0) / usual);
    }
    evidence->caution = evidence->freedom < H2AD_ENOUGH_FREEDOM
                            ? evidence->sensitivity * usual * H2AD_ORDINARY_FREEDOM / freedom
                            : 0.0;
    const double misfit = evidence->freedom * evidence->error / (H2AD_ORDINARY_FREEDOM * usual);
    return evidence->caution > 0.0 ? freedom * h2ad_log(1.0 + misfit) : 0.0;
}

/* The evidence of the components as this fit explains them, before the sources' own price. */
static double weigh_subspaces(const h2ad_inquiry *inquiry, h2ad_fit *fit, double *snr) {
    h2ad_evidence *evidence = &fit->evidence;
    weighing w = {.inquiry = inquiry, .sources = fit->model.count, .snr = snr};
    h2ad_first_powers(inquiry, w.sources, snr);
    for (int i = 0; i < w.sources; i++) {
        w.total_power += snr[i];
    }
    const double explained = screen(&w, evidence);
    const double wavefronts = fit_errors(&w, evidence);
    const double error = evidence->flawed > 0.5 ? evidence->error : 0.0;
    evidence->phase_error = evidence->error > 0.0 ? phase_error_of(&w, evidence, 1.0) : 0.0;
    const double caution = cautious_cost(&w, evidence);
    const double strays = settle_strays(&w, explained, evidence);
    const h2ad_waveforms waves = h2ad_weigh_waveforms(inquiry, &fit->model, error, snr);
    const double correlated = w.sources > 1 ? price_of_correlation(&w, error) : DBL_MAX;
    if (waves.wrong_gains && !evidence->fault) {
        evidence->fault = H2AD_REASON_GAINS;
    }
    /* A source as faint as the harmonics of clipping is likelier one of those. */
    int harmonics = 0;
    for (int i = 0; i < w.sources; i++) {
        harmonics += snr[i] < inquiry->signals.harmonics * w.total_power;
    }
    const double levels = 0.5 * w.sources * (h2ad_look_count(inquiry) - 1); /* by chance */
    evidence->ideal = error == 0.0 && !evidence->strays && !evidence->fault &&
                      waves.independent < correlated &&
                      waves.levels < 2.0 * levels + H2AD_STRAY_PRICE;
    evidence->correlated = w.sources > 1 && (!waves.all_heard || correlated < waves.independent);
    const double pairs =
        evidence->correlated ? 0.0 : 0.5 * w.sources * (w.sources - 1) * h2ad_look_count(inquiry);
    evidence->strain =
        (waves.level_misfit + (evidence->correlated ? 0.0 : waves.pair_misfit) - levels - pairs) /
        sqrt(levels + pairs * h2ad_look_count(inquiry) + 1e-9);
    evidence->witnessed = waves.all_witnessed;
    evidence->cautious = evidence->strays ? H2AD_NO_RATIO : -caution - waves.levels;
    return inquiry->signals.evidence - wavefronts - strays - waves.levels -
           (waves.wrong_gains + harmonics) * H2AD_STRAY_PRICE -
           (evidence->correlated ? correlated : waves.independent);
}

void h2ad_weigh(const h2ad_inquiry *inquiry, h2ad_fit *fit) {
    const h2ad_model *model = &fit->model;
    const int k = model->count;
    h2ad_evidence *evidence = &fit->evidence;
    *evidence = (h2ad_evidence){
        .total = H2AD_NO_RATIO, .exact = H2AD_NO_RATIO, .ideal = true, .witnessed = true};
    fit->view = inquiry->view;
    H2AD_DISPATCH(inquiry->problem.isa, h2ad_project)(inquiry, model);
    if (inquiry->signals.total > 0) {
        evidence->total = weigh_subspaces(inquiry, fit, fit->snr) -
                          price_of_sources(inquiry, model, fit->snr, false);
    }
    if (fit->view == H2AD_COVARIANCES) {
        /* Where the ideal model holds, its exact likelihood also hears what no eigenvalue shows. */
        double snr[H2AD_MAX_SOURCES] = {0};
        for (int i = 0; i < k; i++) {
            snr[i] = model->source[i].power;
        }
        /* Each number fitted takes half a complex degree of freedom from the noise's estimate. */
        const double dimensions =
            h2ad_max(inquiry->problem.channels - (double)k * h2ad_look_count(inquiry), 1.0);
        const double kept = h2ad_max(1.0 - 0.5 * k * inquiry->problem.manifold->axes /
                                               (dimensions * inquiry->snapshots),
                                     0.0);
        const double exact =
            inquiry->snapshots * model->ratio * (inquiry->signals.total ? 1.0 : kept) -
            price_of_sources(inquiry, model, snr, true);
        evidence->exact = evidence->ideal ? exact : H2AD_NO_RATIO;
        if (evidence->ideal || exact > evidence->total) {
            evidence->total = h2ad_max(exact, evidence->total);
            evidence->correlated = false;
            memcpy(fit->snr, snr, k * sizeof *snr);
        }
    }
}

double h2ad_wiring_evidence(const h2ad_inquiry *inquiry) {
    if (inquiry->signals.most != 1) {
        return H2AD_NO_RATIO;
    }
    const weighing w = {.inquiry = inquiry};
    double cost = H2AD_FAULT_PRICE + H2AD_SOURCE_PRICE + 0.5 * h2ad_log(inquiry->snapshots);
    for (cursor at = {0}; advance(&w, &at);) {
        const h2ad_split v = inquiry->signals.look[at.look].vectors;
        const bool *dead = h2ad_dead_in(&inquiry->problem, at.look);
        double sum = 0.0;
        int live = 0;
        for (int c = 0; c < at.n; c++) {
            live += !(dead && dead[c]);
            sum += sqrt(v.re[c] * v.re[c] + v.im[c] * v.im[c]);
        }
        /* The magnitudes are half of the degrees of freedom, and the phases the other half. */
        const double half = 0.5 * (live - 1);
        const double noise = at.component->variance;
        const double misfit = h2ad_max(1.0 - sum * sum / live, 0.0);
        const double variance =
            h2ad_clamp(misfit / (half + 1e-9), noise, noise + 2.0 * H2AD_MOST_ERROR / at.n);
        cost += half * h2ad_log(variance / noise * (1.0 + 2.0 * H2AD_TWO_PI / (at.n * noise))) +
                misfit / variance + half * (variance - noise) / H2AD_CHANNEL_GAIN_VARIANCE;
    }
    return inquiry->signals.evidence - cost;
}
