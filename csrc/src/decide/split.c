/* With equal subarrays each group sees many directions alike, so one false source can explain one
 * true source in one group and another in the next. No single move undoes that, but its strength is
 * wrong in some group, and that gives it away. */
#include "decide/steps.h"

#include "numerics/scalar.h"

enum { MOST_TRIES = 10, MOST_EXCHANGES = 6 };

/* Up to this many thresholds, a source can have the wrong strength in a group and not show it. */
static const double FAINT = 10.0;

int h2ad_suspect(const h2ad_fit *fit) {
    int worst = -1;
    double most = H2AD_SUSPECT / fit->residual.snapshots;
    for (int i = 0; i < fit->model.count; i++) {
        if (fit->model.wave[i].doubtful && fit->model.wave[i].misfit > most) {
            worst = i;
            most = fit->model.wave[i].misfit;
        }
    }
    return worst;
}

/* Put the peak in the source's place, add the best further source, and drop what is needless. */
static bool try_pair(h2ad_search *search, int source, const h2ad_peak *peak, h2ad_fit *trial) {
    h2ad_try_peak(search, source, peak, 0.1, H2AD_NO_RATIO, &trial->model);
    search->peaks.spent = search->peaks.capacity;
    trial->residual.snapshots = 1.0;
    if (trial->model.ratio == H2AD_NO_RATIO ||
        !h2ad_add_source(search, trial, search->capacity, 0.0)) {
        return false;
    }
    h2ad_drop_needless(search, trial, true);
    return true;
}

/* Try pairs in the place of a source of `base`. The first to beat `fit` replaces it. */
static bool try_pairs(h2ad_search *search, const h2ad_fit *base, int source, int most,
                      bool counting, h2ad_fit *fit) {
    const h2ad_peaks *peaks = h2ad_peaks_without(search, base, source);
    const int tries = h2ad_min_int(peaks->count, most);
    h2ad_peak firsts[MOST_TRIES];
    memcpy(firsts, peaks->peak, tries * sizeof firsts[0]);
    for (int i = 0; i < tries; i++) {
        h2ad_fit trial = *base;
        if (!try_pair(search, source, &firsts[i], &trial)) {
            continue;
        }
        if (trial.model.count > fit->model.count &&
            !(counting && h2ad_believable(search, fit, &trial))) {
            h2ad_drop_least(search, &trial);
        }
        if ((counting || trial.model.count == fit->model.count) &&
            (trial.model.ratio - fit->model.ratio) * trial.residual.snapshots > 2.0) {
            *fit = trial;
            return true;
        }
    }
    return false;
}

/* Two faint sources can trade their aliases and still fit, so try other pairs in their place.
 * In a crowd that costs much and seldom helps. */
static bool exchange_faintest(h2ad_search *search, bool counting, h2ad_fit *fit) {
    const int faintest = h2ad_least_worthy(&fit->model);
    if (!search->manifold->aliased || fit->model.count < 2 || h2ad_crowded(search, fit) ||
        fit->model.wave[faintest].worth * fit->residual.snapshots >
            FAINT * h2ad_threshold(search, 1)) {
        return false;
    }
    h2ad_fit base = *fit;
    h2ad_remove_source(faintest, &base.model);
    return try_pairs(search, &base, h2ad_least_worthy(&base.model), MOST_EXCHANGES, counting, fit);
}

bool h2ad_split_source(h2ad_search *search, h2ad_fit *fit, bool counting) {
    /* Clipping changes a group's strength too, and so do array errors where the group is blind. A
     * lone source that leaves a residual far from white has those to blame. */
    const bool flawed =
        search->distortion > 0.0 ||
        (fit->model.count == 1 && fit->residual.snapshots < 0.1 * search->snapshots);
    if (search->manifold->layout.apertures == 1 || flawed || fit->model.count == search->capacity) {
        return false;
    }
    const int source = h2ad_suspect(fit);
    return (source >= 0 && try_pairs(search, fit, source, MOST_TRIES, counting, fit)) ||
           exchange_faintest(search, counting, fit);
}
