#include "decide/rough.h"

#include "decide/leftover.h"

/* Two uneven dimensions are as well a further source. */
enum { FEWEST_DIMENSIONS = 3 };

/* Real degrees of freedom of the shape of a covariance of this size. */
static double freedom_of(int dimensions) {
    return h2ad_max(dimensions * dimensions - 1.0, 0.0);
}

/* What a leftover of this gain and freedom costs, if its own unevenness is its prior's. */
static double cost_of(double gain, double freedom) {
    return gain - h2ad_evidence_of_spread(2.0 * gain, freedom + 1e-9);
}

/* Noise is seldom very rough. */
static double price_of(double times) {
    return H2AD_ROUGH_PRICE + h2ad_log(times);
}

/* A look's components, shared between signals and rough noise. */
typedef struct division {
    int signals;
    double gain, freedom; /* of the leftover */
} division;

/* By the eigenvalues alone, so each signal pays for a vector that could point anywhere. */
static division divide(const h2ad_inquiry *inquiry, int look, double rest) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    const int n = h2ad_look_size(inquiry, look);
    const int sure = h2ad_sure_factors(inquiry, look);
    division best = {0};
    double least = DBL_MAX;
    double signals = 0.0;
    for (int j = sure; j <= space->rank; j++) {
        h2ad_leftover r;
        h2ad_set_leftover(inquiry, look, j, &r);
        const division trial = {j, rest + h2ad_loss_of(inquiry, look, &r), freedom_of(n - j)};
        if (j > sure) {
            const double room = 1.0 + 1.0 / (n * space->component[j - 1].variance);
            signals += H2AD_SOURCE_PRICE + (n - j) * (1.0 + h2ad_log(room));
        }
        const double cost = signals + cost_of(trial.gain, trial.freedom);
        best = cost < least ? trial : best;
        least = h2ad_min(least, cost);
    }
    return best;
}

h2ad_rough h2ad_measure_roughness(const h2ad_inquiry *inquiry) {
    h2ad_rough rough = {1.0, inquiry->signals.evidence, H2AD_NO_RATIO};
    /* The harmonics of clipping are left in the noise on purpose. */
    if (inquiry->signals.plain || inquiry->looks->clipped > 0.0) {
        return rough;
    }
    double gain = 0.0;
    double freedom = 1e-9;
    double dimensions = 0.0;
    int signals = 0;
    int widest = 0;
    int left = 0;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const int n = h2ad_look_size(inquiry, look);
        const int rank = inquiry->signals.look[look].rank;
        if (rank == n) {
            return rough;
        }
        h2ad_leftover r;
        h2ad_set_leftover(inquiry, look, rank, &r);
        const double rest = h2ad_unevenness(inquiry, look, &r);
        const division best = divide(inquiry, look, rest);
        rough.whole += rest;
        gain += best.gain;
        freedom += best.freedom;
        dimensions += best.signals * (n - best.signals);
        signals = h2ad_max_int(signals, best.signals);
        widest = h2ad_max_int(widest, n);
        left = h2ad_max_int(left, n - best.signals);
    }
    const double times = 2.0 * gain / freedom;
    if (left >= FEWEST_DIMENSIONS &&
        gain - cost_of(gain, freedom) > price_of(h2ad_max(times, 1.0)) &&
        inquiry->snapshots > times * widest * H2AD_LEAST_ROUGH_SNAPSHOTS) {
        rough.times = times;
        rough.hoped = rough.whole - cost_of(gain, freedom) - price_of(times) -
                      signals * h2ad_threshold(inquiry) - 0.5 * dimensions;
    }
    return rough;
}

double h2ad_adopt_roughness(h2ad_inquiry *inquiry, const h2ad_rough *rough) {
    h2ad_set_roughness(inquiry, rough->times);
    h2ad_find_signals(inquiry);
    const double gain = rough->whole - inquiry->signals.evidence;
    double cost = price_of(rough->times) + gain / rough->times;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const h2ad_signal_space *space = &inquiry->signals.look[look];
        const int others = h2ad_look_size(inquiry, look) - space->rank;
        cost += 0.5 * freedom_of(others) * h2ad_log(rough->times);
        for (int j = 0; j < space->rank; j++) {
            /* Such noise turns an eigenvector this much more. */
            const double energy = space->component[j].energy;
            cost += others * h2ad_log((rough->times + energy) / (1.0 + energy));
        }
    }
    return gain - cost;
}
