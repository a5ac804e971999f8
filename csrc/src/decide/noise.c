/* Lawley's iteration: take the strongest eigenpairs out of the whitened covariance, and fit the
 * noise's model to what is left. It needs no response, so the array's errors do not disturb it. */
#include "decide/noise.h"

#include "decide/evidence.h"
#include "numerics/tails.h"

enum { ORDERS = H2AD_MOST_NOISE_ORDER + 1, MOST_ROUNDS = 24 };

/* A look's covariance, less the signal in its first `rank` eigenpairs. */
typedef struct leftover {
    int n, rank;
    size_t stride;
    h2ad_split matrix, vectors;
    double level; /* the mean of the other eigenvalues */
    double signal[H2AD_MAX_SOURCES];
} leftover;

static void set_leftover(const h2ad_inquiry *inquiry, int look, int rank, leftover *r) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    r->n = h2ad_look_size(inquiry, look);
    r->rank = rank;
    r->stride = h2ad_padded(r->n);
    r->matrix = h2ad_aperture(&inquiry->looks->covariance, look);
    r->vectors = space->vectors;
    const double trace = h2ad_trace(r->n, r->matrix.re);
    double rest = trace;
    for (int j = 0; j < rank; j++) {
        r->signal[j] = space->component[j].value * inquiry->signals.noise;
        rest -= r->signal[j];
    }
    r->level = h2ad_max(rest, 1e-12 * trace) / (r->n - rank);
    for (int j = 0; j < rank; j++) {
        r->signal[j] -= r->level;
    }
}

static h2ad_complex entry_of(const leftover *r, size_t row, size_t column) {
    double re = r->matrix.re[row * r->n + column];
    double im = r->matrix.im[row * r->n + column];
    for (int j = 0; j < r->rank; j++) {
        const h2ad_split v = h2ad_split_at(r->vectors, j * r->stride);
        re -= r->signal[j] * (v.re[row] * v.re[column] + v.im[row] * v.im[column]);
        im -= r->signal[j] * (v.im[row] * v.re[column] - v.re[row] * v.im[column]);
    }
    return (h2ad_complex){re, im};
}

static double power_of(const leftover *r, int channel) {
    return h2ad_max(entry_of(r, channel, channel).re, 1e-3 * r->level);
}

/* Ledermann's bound: more factors than this could mimic any powers of the noise. */
static int most_factors(int channels) {
    int factors = 0;
    while ((channels - factors - 1) * (channels - factors - 1) >= channels) {
        factors++;
    }
    return factors;
}

/* A component that lies mostly in one channel is likelier that channel's noise than a source. */
static bool in_one_channel(const h2ad_inquiry *inquiry, int look, int component) {
    const int n = h2ad_look_size(inquiry, look);
    const h2ad_split v =
        h2ad_split_at(inquiry->signals.look[look].vectors, component * h2ad_padded(n));
    double most = 0.0;
    for (int c = 0; c < n; c++) {
        most = h2ad_max(most, v.re[c] * v.re[c] + v.im[c] * v.im[c]);
    }
    return most > 0.5 + 1.0 / n;
}

/* The leading components that no noise could give. */
static int sure_factors(const h2ad_inquiry *inquiry, int look) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    int count = 0;
    while (count < space->rank && space->component[count].value > H2AD_NOISE_RANGE &&
           !in_one_channel(inquiry, look, count)) {
        count++;
    }
    return count;
}

/* Whether the signals leave so little of a look that its noise cannot be told. */
static bool filled(const h2ad_inquiry *inquiry, int look) {
    const int sure = sure_factors(inquiry, look);
    return (inquiry->signals.overflowed && sure == H2AD_MAX_SOURCES) ||
           sure > most_factors(h2ad_look_size(inquiry, look));
}

/* An autoregression, and its evidence against white noise. */
typedef struct regression {
    int order;
    double evidence, price;
    h2ad_complex reflection[ORDERS];
} regression;

/* Levinson's step to order m: `taps` predict a channel from those before it. */
static void extend(int m, h2ad_complex reflection, h2ad_complex *taps) {
    h2ad_complex before[ORDERS];
    memcpy(before, taps, sizeof before);
    for (int i = 1; i < m; i++) {
        const h2ad_complex back = before[m - i];
        taps[i].re -= reflection.re * back.re + reflection.im * back.im;
        taps[i].im -= reflection.im * back.re - reflection.re * back.im;
    }
    taps[m] = reflection;
}

/* The mean correlation of channels m apart. With `powers` they may differ, else all have `level`.
 */
static h2ad_complex lag_of(const leftover *r, const double *powers, double level, int m) {
    h2ad_complex sum = {0.0, 0.0};
    for (int c = m; c < r->n; c++) {
        const h2ad_complex entry = entry_of(r, c, c - m);
        const double scale = powers ? 1.0 / sqrt(powers[c] * powers[c - m]) : 1.0;
        sum = (h2ad_complex){sum.re + entry.re * scale, sum.im + entry.im * scale};
    }
    return (h2ad_complex){sum.re / ((r->n - m) * level), sum.im / ((r->n - m) * level)};
}

/* Keep one part of a reflection coefficient only if it earns its price. */
static double keep_part(double part, double pairs, double surcharge, double *price) {
    if (pairs * part * part < 1.0) {
        return 0.0;
    }
    const double own = 0.5 * h2ad_log(1.0 + 2.0 * pairs * H2AD_CORRELATION) +
                       0.5 * part * part / H2AD_CORRELATION + surcharge;
    *price += pairs * part * part > own ? own : 0.0;
    return pairs * part * part > own ? part : 0.0;
}

static regression regress(const leftover *r, const double *powers, double level, double snapshots) {
    regression best = {0};
    regression trial = {.price = H2AD_FAULT_PRICE};
    h2ad_complex lags[ORDERS];
    h2ad_complex taps[ORDERS] = {{0.0, 0.0}};
    double left = 1.0;
    double gain = 0.0;
    for (int m = 1; m <= h2ad_most_noise_order(r->n); m++) {
        h2ad_complex k = lags[m] = lag_of(r, powers, level, m);
        for (int i = 1; i < m; i++) {
            k.re -= taps[i].re * lags[m - i].re - taps[i].im * lags[m - i].im;
            k.im -= taps[i].re * lags[m - i].im + taps[i].im * lags[m - i].re;
        }
        const double pairs = snapshots * (r->n - m);
        const double most = m == 1 ? H2AD_MOST_LEAK : H2AD_MOST_FURTHER_LEAK;
        const double scale = 1.0 / h2ad_max(left, sqrt(k.re * k.re + k.im * k.im) / most);
        k.re = keep_part(k.re * scale, pairs, 0.0, &trial.price);
        /* Leaks go both ways, and noise fields lie on both sides, so most correlations are real. */
        k.im = keep_part(k.im * scale, pairs, H2AD_FAULT_PRICE, &trial.price);
        const double kept = 1.0 - (k.re * k.re + k.im * k.im);
        if (kept == 1.0 && m > 1) {
            break;
        }
        extend(m, k, taps);
        left *= kept;
        gain -= kept < 1.0 ? pairs * h2ad_log(kept) : 0.0;
        trial.order = m;
        trial.reflection[m] = k;
        trial.evidence = gain - trial.price;
        best = trial.evidence > best.evidence ? trial : best;
    }
    return best;
}

/* The evidence that values differ, if their squared deviations sum to `chi_square` times what
 * chance gives each. Their own spread is taken for the prior's, as in empirical Bayes. */
static double evidence_of_spread(double chi_square, double freedom) {
    return chi_square > freedom ? 0.5 * freedom * h2ad_gamma_nats(chi_square / freedom) : 0.0;
}

/* What the leftover gains if each channel has a power of its own. */
static double gain_of_powers(const leftover *r, double snapshots) {
    h2ad_logs logs = H2AD_NO_LOGS;
    const double scale = 1.0 / r->level;
    for (int c = 0; c < r->n; c++) {
        h2ad_add_log(&logs, power_of(r, c) * scale);
    }
    return -snapshots * h2ad_sum_of_logs(logs);
}

/* What it loses by taking the look's other components for white noise. */
static double loss_of(const h2ad_inquiry *inquiry, int look, const leftover *r) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    const int others = r->n - space->rank;
    h2ad_logs logs = H2AD_NO_LOGS;
    double rest = r->n - r->rank;
    for (int j = r->rank; j < space->rank; j++) {
        const double value = space->component[j].value * inquiry->signals.noise / r->level;
        h2ad_add_log(&logs, value);
        rest -= value;
    }
    const double level = others > 0 && r->rank < space->rank ? h2ad_log(rest / others) : 0.0;
    return -inquiry->snapshots * (h2ad_sum_of_logs(logs) + others * level);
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
    /* A source pays its price, and does not get what its eigenvector fitted of the noise. */
    const double source = h2ad_threshold(inquiry) + n;
    division best = {.factors = sure_factors(inquiry, look), .hoped = -DBL_MAX};
    for (int j = best.factors; j <= h2ad_min_int(rank, most_factors(n)); j++) {
        leftover r;
        set_leftover(inquiry, look, j, &r);
        const double chi_square = kind == H2AD_UNEQUAL ? 2.0 * gain_of_powers(&r, snapshots) : 0.0;
        const double own = kind == H2AD_UNEQUAL
                               ? evidence_of_spread(chi_square, n - 1) - H2AD_FLAW_PRICE
                               : regress(&r, NULL, r.level, snapshots).evidence;
        const double loss = loss_of(inquiry, look, &r);
        const double evidence = own > 0.0 ? own - loss + (rank - j) * source : -loss;
        /* Powers explain nothing of a source, so they are worth a try even if they leave one. */
        const double hoped = evidence + loss * (kind == H2AD_UNEQUAL ? 0.7
                                                : rank - j > 1       ? 0.2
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
    const double spread = evidence_of_spread(levels, h2ad_look_count(inquiry) - 1.0 + 1e-9) +
                          evidence_of_spread(within, freedom);
    return spread > H2AD_FLAW_PRICE || (possible && evidence > 0.0) ? H2AD_LIKELY
           : possible                                               ? H2AD_POSSIBLE
                                                                    : H2AD_UNLIKELY;
}

void h2ad_restore_noise(h2ad_inquiry *inquiry) {
    for (int look = 0; inquiry->problem.whiteners && look < h2ad_look_count(inquiry); look++) {
        h2ad_band_transform(&inquiry->whitener[look],
                            h2ad_aperture(&inquiry->looks->covariance, look), true);
        inquiry->noise_gain[look] = 1.0;
    }
    inquiry->problem.whiteners = NULL;
}

/* Row c predicts its channel from as many before it as there are. Returns log det (L L^H). */
static double fill_whitener(const regression *ar, const double *powers, h2ad_band *band) {
    const size_t n = band->size;
    h2ad_complex taps[ORDERS] = {{0.0, 0.0}};
    h2ad_logs determinant = H2AD_NO_LOGS;
    double left = 1.0;
    band->order = ar->order;
    for (int c = 0; c < band->size; c++) {
        if (c > 0 && c <= ar->order) {
            const h2ad_complex k = ar->reflection[c];
            extend(c, k, taps);
            left *= 1.0 - (k.re * k.re + k.im * k.im);
        }
        for (int m = 0; m <= ar->order; m++) {
            const double scale = m <= c ? 1.0 / sqrt(left * powers[c - m]) : 0.0;
            band->diagonals.re[m * n + c] = m ? -taps[m].re * scale : scale;
            band->diagonals.im[m * n + c] = m ? -taps[m].im * scale : 0.0;
        }
        h2ad_add_log(&determinant, 1.0 / (left * powers[c]));
    }
    return h2ad_sum_of_logs(determinant);
}

typedef struct analysis {
    h2ad_noise_kind kind;
    int factors[H2AD_MAX_GROUPS];
    bool filled[H2AD_MAX_GROUPS]; /* such a look has the others' mean noise */
    bool settling;                /* the factors are those of the round before */
    h2ad_complex leak[H2AD_MAX_GROUPS];
    /* Of the last round. */
    double price, log_det;
    double change, widest_change; /* in nats, and as a share of one channel's power */
    bool correlated;
} analysis;

/* The share of deviations to keep, for the prior of evidence_of_spread(), which it charges for. */
static double shrinkage(double chi_square, double freedom, double *price) {
    if (evidence_of_spread(chi_square, freedom) <= 1.0) {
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
static double update_powers(h2ad_inquiry *inquiry, const leftover *leftovers, analysis *a) {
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
        const double pace = a->settling ? h2ad_min(n / (double)(n - a->factors[look]), 1.5) : 1.0;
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

static void whiten_look(h2ad_inquiry *inquiry, int look, const leftover *r, const double *powers,
                        double level, analysis *a) {
    const regression ar = a->kind == H2AD_CORRELATED && !a->filled[look]
                              ? regress(r, powers, level, inquiry->snapshots)
                              : (regression){0};
    const double change =
        fabs(ar.reflection[1].re - a->leak[look].re) + fabs(ar.reflection[1].im - a->leak[look].im);
    a->leak[look] = ar.reflection[1];
    a->change += inquiry->snapshots * r->n * change * change;
    a->widest_change = h2ad_max(a->widest_change, 2.0 * change);
    a->price += ar.price;
    a->correlated |= ar.order > 0;
    h2ad_band *band = &inquiry->whitener[look];
    a->log_det += fill_whitener(&ar, powers, band);
    h2ad_band_transform(band, r->matrix, false);
    double squares = 0.0;
    for (int i = 0; i < (ar.order + 1) * r->n; i++) {
        squares += band->diagonals.re[i] * band->diagonals.re[i] +
                   band->diagonals.im[i] * band->diagonals.im[i];
    }
    inquiry->noise_gain[look] = squares / r->n;
}

static void update_noise(h2ad_inquiry *inquiry, analysis *a) {
    const int looks = h2ad_look_count(inquiry);
    leftover leftovers[H2AD_MAX_GROUPS];
    for (int look = 0; look < looks; look++) {
        leftover *r = &leftovers[look];
        set_leftover(inquiry, look, a->factors[look], r);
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

/* A component becomes a factor once the noise's last change could not have made it. Until the noise
 * has settled, one a round. Returns whether all is done. */
static bool update_factors(const h2ad_inquiry *inquiry, analysis *a) {
    const bool settled = a->change < 0.5;
    a->settling = true;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const h2ad_signal_space *space = &inquiry->signals.look[look];
        const int n = h2ad_look_size(inquiry, look);
        const int most = a->filled[look] ? 0 : h2ad_min_int(space->rank, most_factors(n));
        const double sure = h2ad_noise_edge(n, inquiry->snapshots) * (1.0 + 4.0 * a->widest_change);
        const int before = a->factors[look];
        int factors = h2ad_min_int(before + settled, most);
        for (leftover r; factors < most && !in_one_channel(inquiry, look, factors); factors++) {
            set_leftover(inquiry, look, factors + 1, &r);
            if (factors > 0 && r.signal[factors] < (sure - 1.0) * r.level) {
                break;
            }
        }
        a->factors[look] = factors;
        a->settling = a->settling && factors == before;
    }
    return settled && a->settling;
}

double h2ad_adopt_noise(h2ad_inquiry *inquiry, h2ad_noise_kind kind) {
    if (inquiry->problem.whiteners) {
        h2ad_restore_noise(inquiry);
        h2ad_find_signals(inquiry);
    }
    if (kind == H2AD_WHITE) {
        return 0.0;
    }
    const double trace = h2ad_covariance_trace(&inquiry->looks->covariance);
    analysis a = {.kind = kind};
    bool possible = false;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        a.filled[look] = filled(inquiry, look);
        a.factors[look] = a.filled[look]         ? 0
                          : kind == H2AD_UNEQUAL ? sure_factors(inquiry, look)
                                                 : divide(inquiry, look, kind).factors;
        possible |= !a.filled[look];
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
    if (kind == H2AD_CORRELATED ? !a.correlated : a.price == 0.0) {
        h2ad_restore_noise(inquiry);
        h2ad_find_signals(inquiry);
        return 0.0;
    }
    const double left = h2ad_covariance_trace(&inquiry->looks->covariance);
    return inquiry->snapshots * (inquiry->problem.channels * h2ad_log(trace / left) + a.log_det) -
           a.price;
}
