/* Lawley's iteration: take the strongest eigenpairs out of the whitened covariance, and fit the
 * noise's model to what is left. It needs no response, so the array's errors do not disturb it. */
#include "decide/noise.h"

#include "decide/field.h"
#include "decide/leak.h"

enum { MOST_ROUNDS = 24 };

/* The shares of a leftover's loss that fitted powers, or a fitted leak, may yet win back. */
static const double POWERS_HOPE = 0.7;
static const double LEAK_HOPE = 0.2;
/* The most that a step of the powers is lengthened. */
static const double MOST_PACE = 1.5;
/* The rounds have settled once one changes the noise by fewer nats. */
static const double SETTLED = 0.5;

static double power_of(const h2ad_leftover *r, int channel) {
    return h2ad_max(h2ad_leftover_entry(r, channel, channel).re, 1e-3 * r->level);
}

/* Whether the signals leave so little of a look that its noise cannot be told. */
static bool filled(const h2ad_inquiry *inquiry, int look) {
    const int sure = h2ad_sure_factors(inquiry, look);
    return (inquiry->signals.overflowed && sure == H2AD_MAX_SOURCES) ||
           sure > h2ad_most_factors(h2ad_look_size(inquiry, look));
}

/* What the leftover gains if each channel has a power of its own. */
static double gain_of_powers(const h2ad_leftover *r, double snapshots) {
    h2ad_logs logs = H2AD_NO_LOGS;
    const double scale = 1.0 / r->level;
    for (int c = 0; c < r->n; c++) {
        h2ad_add_log(&logs, power_of(r, c) * scale);
    }
    return -snapshots * h2ad_sum_of_logs(logs);
}

/* How a look's components are best shared between factors and noise of some kind. */
typedef struct division {
    int factors;
    double evidence;   /* for that, against white noise and all components as sources... */
    double hoped;      /* ...and what it may rise to, once the noise is fitted */
    double chi_square; /* of the channels' powers, with all components taken out */
    double level;      /* of the noise then */
} division;

static division divide(const h2ad_inquiry *inquiry, int look, h2ad_noise_kind kind) {
    const double snapshots = inquiry->snapshots;
    const int n = h2ad_look_size(inquiry, look);
    const int rank = inquiry->signals.look[look].rank;
    const double source = h2ad_component_price(inquiry, look);
    division best = {.factors = h2ad_sure_factors(inquiry, look), .hoped = -DBL_MAX};
    for (int j = best.factors; j <= h2ad_min_int(rank, h2ad_most_factors(n)); j++) {
        h2ad_leftover r;
        h2ad_set_leftover(inquiry, look, j, &r);
        const double chi_square = kind == H2AD_UNEQUAL ? 2.0 * gain_of_powers(&r, snapshots) : 0.0;
        const double own = kind == H2AD_UNEQUAL
                               ? h2ad_evidence_of_spread(chi_square, n - 1) - H2AD_FLAW_PRICE
                               : h2ad_fit_leak(&r, NULL, r.level, snapshots).evidence;
        const double loss = h2ad_loss_of(inquiry, look, &r);
        const double evidence = own > 0.0 ? own - loss + (rank - j) * source : -loss;
        /* Powers explain nothing of a source, so they are worth a try even if they leave one. */
        const double hoped = evidence + loss * (kind == H2AD_UNEQUAL ? POWERS_HOPE
                                                : rank - j > 1       ? LEAK_HOPE
                                                                     : 0.0);
        if (hoped > best.hoped) {
            best.evidence = evidence;
            best.hoped = hoped;
            best.factors = j;
        }
        best.chi_square = j == rank ? chi_square : 0.0;
        best.level = j == rank ? r.level * snapshots / h2ad_max(snapshots - rank, 1.0) : 0.0;
    }
    return best;
}

h2ad_suspicion h2ad_suspect_noise(const h2ad_inquiry *inquiry, h2ad_noise_kind kind) {
    if (kind == H2AD_DIFFUSE) {
        return h2ad_suspect_field(inquiry).suspicion;
    }
    double levels = 0.0; /* the chi-square of the looks' noise levels */
    double within = 0.0;
    double freedom = 1e-9;
    double evidence = 0.0;
    bool possible = false;
    bool everywhere = true;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const int n = h2ad_look_size(inquiry, look);
        const int rank = inquiry->signals.look[look].rank;
        if (filled(inquiry, look)) {
            continue;
        }
        const division best = divide(inquiry, look, kind);
        possible |= best.hoped > 0.0 || (rank == n && kind == H2AD_UNEQUAL);
        everywhere &= best.hoped > 0.0;
        evidence += best.evidence;
        if (best.level > 0.0) {
            const double excess = best.level / inquiry->signals.noise - 1.0;
            levels += (inquiry->snapshots - rank) * (n - rank) * excess * excess;
            within += best.chi_square;
            freedom += n - 1;
        }
    }
    if (kind == H2AD_CORRELATED) {
        return !possible                      ? H2AD_UNLIKELY
               : everywhere && evidence > 0.0 ? H2AD_LIKELY
                                              : H2AD_POSSIBLE;
    }
    const double spread = h2ad_evidence_of_spread(levels, h2ad_look_count(inquiry) - 1.0 + 1e-9) +
                          h2ad_evidence_of_spread(within, freedom);
    /* Powers with far less evidence than a source needs could neither make one nor hide one. */
    return spread > 0.5 * h2ad_threshold(inquiry) || (possible && evidence > 0.0) ? H2AD_LIKELY
           : possible                                                             ? H2AD_POSSIBLE
                                                                                  : H2AD_UNLIKELY;
}

void h2ad_restore_noise(h2ad_inquiry *inquiry) {
    for (int look = 0; inquiry->problem.whiteners && look < h2ad_look_count(inquiry); look++) {
        h2ad_band_transform(&inquiry->whitener[look],
                            h2ad_aperture(&inquiry->looks->covariance, look), true);
        inquiry->noise_gain[look] = 1.0;
    }
    inquiry->problem.whiteners = NULL;
    h2ad_set_roughness(inquiry, 1.0);
}

typedef struct analysis {
    h2ad_noise_kind kind;
    int factors[H2AD_MAX_GROUPS];
    bool filled[H2AD_MAX_GROUPS]; /* such a look has the others' mean noise */
    bool settling;                /* the factors are those of the round before */
    h2ad_complex leak[H2AD_MAX_GROUPS];
    h2ad_field field;
    /* Of the last round. */
    double price, log_det;
    double change, widest_change; /* in nats, and as a share of one channel's power */
    bool correlated;
} analysis;

/* The share of deviations to keep, for the prior of h2ad_evidence_of_spread(), which it charges
 * for. */
static double shrinkage(double chi_square, double freedom, double *price) {
    if (h2ad_evidence_of_spread(chi_square, freedom) <= 1.0) {
        return 0.0;
    }
    const double kept = 1.0 - freedom / chi_square;
    *price += 0.5 * freedom * (kept - h2ad_log(1.0 - kept));
    return kept;
}

/* Shrink the logs of the powers toward their look's mean, and those toward the mean of all. */
static void shrink(const h2ad_inquiry *inquiry, double *logs, analysis *a) {
    const int looks = h2ad_look_count(inquiry);
    const int channels = inquiry->problem.channels;
    double means[H2AD_MAX_GROUPS];
    double mean = 0.0;
    double within = 0.0;
    double between = 0.0;
    for (int look = 0, first = 0; look < looks; first += h2ad_look_size(inquiry, look++)) {
        const int n = h2ad_look_size(inquiry, look);
        double sum = 0.0;
        double squares = 0.0;
        for (int c = first; c < first + n; c++) {
            sum += logs[c];
            squares += logs[c] * logs[c];
        }
        const double outside = 1.0 - (double)a->factors[look] / n;
        means[look] = sum / n;
        mean += sum / channels;
        within += (squares - sum * means[look]) * outside * outside;
    }
    for (int look = 0; look < looks; look++) {
        between += (h2ad_look_size(inquiry, look) - a->factors[look]) * (means[look] - mean) *
                   (means[look] - mean);
    }
    a->price = 0.0;
    const double own = shrinkage(within * inquiry->snapshots, channels - looks + 1e-9, &a->price);
    const double shared = shrinkage(between * inquiry->snapshots, looks - 1 + 1e-9, &a->price);
    a->price += a->price > 0.0 ? H2AD_FLAW_PRICE : 0.0;
    for (int look = 0, c = 0; look < looks; look++) {
        for (int i = 0; i < h2ad_look_size(inquiry, look); i++, c++) {
            logs[c] = own * (logs[c] - means[look]) + shared * (means[look] - mean);
        }
    }
}

/* Set the channels' powers from the leftovers. Returns the leftovers' mean power. */
static double update_powers(h2ad_inquiry *inquiry, const h2ad_leftover *leftovers, analysis *a) {
    const int channels = inquiry->problem.channels;
    double *powers = inquiry->eigen_work;
    double level = 0.0;
    int known = 0;
    for (int look = 0, c = 0; look < h2ad_look_count(inquiry); look++) {
        for (int i = 0; i < leftovers[look].n; i++, c++) {
            powers[c] = power_of(&leftovers[look], i);
            level += a->filled[look] ? 0.0 : powers[c];
            known += !a->filled[look];
        }
    }
    level /= known;
    for (int look = 0, c = 0; look < h2ad_look_count(inquiry); look++) {
        /* The factors keep their share of the old powers, so a longer step converges sooner. */
        const int n = leftovers[look].n;
        const double pace =
            a->settling ? h2ad_min(n / (double)(n - a->factors[look]), MOST_PACE) : 1.0;
        for (int i = 0; i < n; i++, c++) {
            const double old = inquiry->noise_power[c];
            const double plain = a->filled[look] ? 1.0 : powers[c] / level;
            powers[c] = h2ad_log(h2ad_max(h2ad_max(old + pace * (plain - old), 0.5 * plain), 1e-6));
        }
    }
    shrink(inquiry, powers, a);
    double mean = 0.0;
    for (int c = 0; c < channels; c++) {
        powers[c] = h2ad_exp(powers[c]);
        mean += powers[c] / channels;
    }
    a->change = a->widest_change = 0.0;
    for (int c = 0; c < channels; c++) {
        const double change = fabs(powers[c] / (mean * inquiry->noise_power[c]) - 1.0);
        a->change += 0.5 * inquiry->snapshots * change * change;
        a->widest_change = h2ad_max(a->widest_change, change);
        inquiry->noise_power[c] = powers[c] / mean;
    }
    return level;
}

static void fit_leak(h2ad_inquiry *inquiry, int look, const h2ad_leftover *r, const double *powers,
                     double level, analysis *a) {
    const h2ad_leak ar = a->kind == H2AD_CORRELATED && !a->filled[look]
                             ? h2ad_fit_leak(r, powers, level, inquiry->snapshots)
                             : (h2ad_leak){0};
    const double change =
        fabs(ar.reflection[1].re - a->leak[look].re) + fabs(ar.reflection[1].im - a->leak[look].im);
    a->leak[look] = ar.reflection[1];
    a->change += inquiry->snapshots * r->n * change * change;
    a->widest_change = h2ad_max(a->widest_change, 2.0 * change);
    a->price += ar.price;
    a->correlated |= ar.order > 0;
    a->log_det += h2ad_leak_whitener(&ar, powers, &inquiry->whitener[look]);
}

static void fit_field(h2ad_inquiry *inquiry, const h2ad_leftover *r, const double *powers,
                      analysis *a) {
    const double squares = h2ad_improve_field(inquiry, r, powers, &a->field);
    a->change += 0.5 * inquiry->snapshots * squares;
    a->widest_change = h2ad_max(a->widest_change, 2.0 * sqrt(squares / r->n));
    a->price += a->field.price;
    a->correlated = a->field.price > 0.0;
    a->log_det += h2ad_field_whitener(inquiry, &a->field, powers, inquiry->whitener);
}

static void whiten_look(h2ad_inquiry *inquiry, int look, const h2ad_leftover *r,
                        const double *powers, double level, analysis *a) {
    if (a->kind == H2AD_DIFFUSE) {
        fit_field(inquiry, r, powers, a);
    } else {
        fit_leak(inquiry, look, r, powers, level, a);
    }
    const h2ad_band *band = &inquiry->whitener[look];
    h2ad_band_transform(band, r->matrix, false);
    double squares = 0.0;
    for (int i = 0; i < (band->order + 1) * r->n; i++) {
        squares += band->diagonals.re[i] * band->diagonals.re[i] +
                   band->diagonals.im[i] * band->diagonals.im[i];
    }
    inquiry->noise_gain[look] = squares / r->n;
}

static void update_noise(h2ad_inquiry *inquiry, analysis *a) {
    const int looks = h2ad_look_count(inquiry);
    h2ad_leftover leftovers[H2AD_MAX_GROUPS] = {{0}};
    for (int look = 0; look < looks; look++) {
        h2ad_leftover *r = &leftovers[look];
        h2ad_set_leftover(inquiry, look, a->factors[look], r);
        for (int j = 0; inquiry->problem.whiteners && j < r->rank; j++) {
            h2ad_band_solve(&inquiry->whitener[look], h2ad_split_at(r->vectors, j * r->stride), 1);
        }
    }
    h2ad_restore_noise(inquiry);
    const double level = update_powers(inquiry, leftovers, a);
    a->log_det = 0.0;
    a->correlated = false;
    for (int look = 0, first = 0; look < looks; first += leftovers[look++].n) {
        whiten_look(inquiry, look, &leftovers[look], inquiry->noise_power + first, level, a);
    }
    inquiry->problem.whiteners = inquiry->whitener;
    h2ad_find_signals(inquiry);
}

/* Each time that the noise has settled, one more component becomes a factor. Powers alone mimic no
 * source, so with them it does once their last change could not have made it. Returns whether all
 * is done. */
static bool update_factors(const h2ad_inquiry *inquiry, analysis *a) {
    const bool settled = a->change < SETTLED;
    a->settling = true;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const h2ad_signal_space *space = &inquiry->signals.look[look];
        const int n = h2ad_look_size(inquiry, look);
        const int most = a->filled[look] ? 0 : h2ad_min_int(space->rank, h2ad_most_factors(n));
        const double sure =
            h2ad_noise_edge(n, inquiry->snapshots) * (1.0 + H2AD_CHANCE_TIMES * a->widest_change);
        const int before = a->factors[look];
        int factors = h2ad_min_int(before + settled, most);
        for (h2ad_leftover r; a->kind == H2AD_UNEQUAL && factors < most &&
                              !h2ad_in_one_channel(inquiry, look, factors);
             factors++) {
            h2ad_set_leftover(inquiry, look, factors + 1, &r);
            if (factors > 0 && r.signal[factors] < (sure - 1.0) * r.level) {
                break;
            }
        }
        a->factors[look] = factors;
        a->settling = a->settling && factors == before;
    }
    return settled && (a->settling || inquiry->signals.overflowed);
}

/* Too many factors would leave shared noise nothing to be fitted to, and with none it would take a
 * source for its own. */
static int first_factors(const h2ad_inquiry *inquiry, int look, h2ad_noise_kind kind) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    const int most = h2ad_min_int(space->rank, h2ad_most_factors(h2ad_look_size(inquiry, look)));
    int sure = h2ad_sure_factors(inquiry, look);
    for (int j = sure + 1; kind == H2AD_CORRELATED && j <= most && j < space->rank; j++) {
        sure =
            space->component[j - 1].value > H2AD_NOISE_STEP * space->component[j].value ? j : sure;
    }
    if (kind == H2AD_DIFFUSE) {
        return h2ad_suspect_field(inquiry).factors;
    }
    if (kind == H2AD_UNEQUAL || sure > 0 || most == 0) {
        return sure;
    }
    double evidence[2];
    for (int j = 0; j < 2; j++) {
        h2ad_leftover r;
        h2ad_set_leftover(inquiry, look, j, &r);
        double *powers = inquiry->eigen_work;
        for (int c = 0; c < r.n; c++) {
            powers[c] = power_of(&r, c) / r.level;
        }
        evidence[j] = gain_of_powers(&r, inquiry->snapshots) +
                      h2ad_fit_leak(&r, powers, r.level, inquiry->snapshots).evidence -
                      h2ad_loss_of(inquiry, look, &r) - j * h2ad_component_price(inquiry, look);
    }
    return evidence[1] > evidence[0];
}

double h2ad_adopt_noise(h2ad_inquiry *inquiry, h2ad_noise_kind kind) {
    if (inquiry->problem.whiteners || inquiry->roughness > 1.0) {
        h2ad_restore_noise(inquiry);
        h2ad_find_signals(inquiry);
    }
    if (kind == H2AD_WHITE) {
        return 0.0;
    }
    const double trace = h2ad_covariance_trace(&inquiry->looks->covariance);
    analysis a = {.kind = kind};
    bool heard = false;
    bool possible = false;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        /* A field may be any number of times as strong as the receiver's noise. */
        a.filled[look] = kind != H2AD_DIFFUSE && filled(inquiry, look);
        a.factors[look] = a.filled[look] ? 0 : first_factors(inquiry, look, kind);
        possible |= !a.filled[look];
        heard |= kind == H2AD_CORRELATED && a.factors[look] > 0;
    }
    /* A source that one look hears may be in the others too, where it is faint. */
    for (int look = 0; heard && look < h2ad_look_count(inquiry); look++) {
        const bool room = !a.filled[look] && inquiry->signals.look[look].rank > 0 &&
                          h2ad_most_factors(h2ad_look_size(inquiry, look)) > 0;
        a.factors[look] = h2ad_max_int(a.factors[look], room);
    }
    if (!possible) {
        return 0.0;
    }
    for (int c = 0; c < inquiry->problem.channels; c++) {
        inquiry->noise_power[c] = 1.0;
    }
    bool done = false;
    for (int round = 0; round < MOST_ROUNDS && !done; round++) {
        update_noise(inquiry, &a);
        done = update_factors(inquiry, &a);
    }
    if (kind == H2AD_UNEQUAL ? a.price == 0.0 : !a.correlated) {
        h2ad_restore_noise(inquiry);
        h2ad_find_signals(inquiry);
        return 0.0;
    }
    const double left = h2ad_covariance_trace(&inquiry->looks->covariance);
    return inquiry->snapshots * (inquiry->problem.channels * h2ad_log(trace / left) + a.log_det) -
           a.price;
}
