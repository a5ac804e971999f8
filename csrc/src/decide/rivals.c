/* Whether other peaks could stand in for a fit's sources. */
#include "decide/steps.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* A peak this far below the best, in the log of its posterior, is not worth refining. */
static const double OUT_OF_REACH = 8.0;
/* One this close is listed as an alias. */
static const double LISTED = 6.5;
/* Positions within this share of a beam are on one peak. */
static const double SAME_PEAK = 0.35;

static bool near(const h2ad_search *search, h2ad_place a, h2ad_place b) {
    return h2ad_distance(search->manifold, a, b) < SAME_PEAK * search->manifold->beam;
}

/* The source of `trial` that `model` does not have, or -1. Refining can reorder them. */
static int newcomer(const h2ad_search *search, const h2ad_model *trial, const h2ad_model *model) {
    for (int i = 0; i < trial->count; i++) {
        bool known = false;
        for (int j = 0; j < model->count && !known; j++) {
            known = near(search, trial->wave[i].place, model->wave[j].place);
        }
        if (!known) {
            return i;
        }
    }
    return -1;
}

/* By Laplace's method a peak's posterior mass is its height over the root of its sharpness. Of two
 * exact aliases, the prior prefers the one that needs the weaker source. */
static h2ad_peak rival_of(const h2ad_model *model, int source) {
    const h2ad_arrival *wave = &model->wave[source];
    return (h2ad_peak){.place = wave->place,
                       .ratio = model->ratio,
                       .weight = -0.5 * h2ad_log(wave->sharpness) - 0.1 * h2ad_log(wave->power)};
}

static double mass(const h2ad_peak *rival, const h2ad_fit *fit) {
    return rival->ratio * fit->residual.snapshots + rival->weight;
}

static bool listed(const h2ad_search *search, const h2ad_peak *rivals, int count,
                   h2ad_place position) {
    for (int i = 0; i < count; i++) {
        if (near(search, rivals[i].place, position)) {
            return true;
        }
    }
    return false;
}

/* Refine each peak in the source's place, and leave the fit with the likeliest. The others take the
 * peaks' places in the list; return their number. */
static int contest(const h2ad_search *search, h2ad_fit *fit, int source, h2ad_peaks *peaks,
                   bool *moved) {
    int rivals = 0;
    h2ad_peak holder = rival_of(&fit->model, source);
    const h2ad_place start = holder.place;
    for (int i = 0; i < peaks->count; i++) {
        const h2ad_peak peak = peaks->peak[i];
        const double hopeless = fit->model.ratio - OUT_OF_REACH / fit->residual.snapshots;
        if (peak.bound < hopeless || near(search, peak.place, start)) {
            continue;
        }
        h2ad_model trial = fit->model;
        h2ad_try_peak(search, source, &peak, 0.1 / fit->residual.snapshots, hopeless, &trial);
        const int novel = trial.ratio > hopeless ? newcomer(search, &trial, &fit->model) : -1;
        if (novel < 0 || listed(search, peaks->peak, rivals, trial.wave[novel].place)) {
            continue;
        }
        h2ad_peak rival = rival_of(&trial, novel);
        if (mass(&rival, fit) > mass(&holder, fit)) {
            fit->model = trial;
            fit->model.wave[source].doubtful = *moved = true;
            h2ad_settle(search, fit);
            rival = holder;
            holder = rival_of(&fit->model, novel);
        }
        peaks->peak[rivals++] = rival;
    }
    peaks->peak[rivals] = holder;
    return rivals;
}

static void tally(const h2ad_fit *fit, const h2ad_peak *list, int count, h2ad_rivals *rivals) {
    const double best = mass(&list[count], fit);
    double others = 0.0;
    for (int i = 0; i < count; i++) {
        const double behind = best - mass(&list[i], fit);
        others += h2ad_exp(h2ad_min(-behind, 50.0));
        if (behind < LISTED && rivals->count < H2AD_MAX_ALIASES) {
            rivals->place[rivals->count++] = list[i].place;
        }
    }
    rivals->doubt += others / (1.0 + others);
}

h2ad_peaks *h2ad_peaks_without(h2ad_search *search, const h2ad_fit *fit, int source) {
    h2ad_peaks *peaks = &search->peaks;
    peaks->spent = peaks->capacity;
    if (fit->model.count == 1) { /* these were found when it was added */
        peaks->count = search->first_peaks.count;
        memcpy(peaks->peak, search->first_peaks.peak, peaks->count * sizeof(h2ad_peak));
        return peaks;
    }
    h2ad_model others = fit->model;
    h2ad_remove_source(source, &others);
    H2AD_DISPATCH(search->isa, h2ad_find_peaks)(search, &others, peaks);
    return peaks;
}

bool h2ad_correct_suspect(h2ad_search *search, h2ad_fit *fit) {
    const int source = search->manifold->aliased && fit->model.count > 2 ? h2ad_suspect(fit) : -1;
    bool moved = false;
    if (source >= 0) {
        h2ad_peaks *peaks = h2ad_peaks_without(search, fit, source);
        peaks->count = h2ad_min_int(peaks->count, 1);
        contest(search, fit, source, peaks, &moved);
    }
    if (moved) {
        h2ad_drop_needless(search, fit, true);
    }
    return moved;
}

static bool needs_review(const h2ad_search *search, const h2ad_fit *fit, int source,
                         int witnesses) {
    const h2ad_arrival *wave = &fit->model.wave[source];
    /* No alias could satisfy two apertures. */
    const bool pinned = search->manifold->vernier && witnesses >= 2 &&
                        wave->misfit * fit->residual.snapshots < H2AD_SUSPECT;
    return (wave->doubtful && !pinned) || h2ad_weak(search, fit, source) || fit->model.count == 1;
}

bool h2ad_review(h2ad_search *search, h2ad_fit *fit, h2ad_rivals *rivals) {
    bool moved = false;
    int witnesses[H2AD_MAX_SOURCES] = {0};
    rivals->doubt = 0.0;
    rivals->count = 0;
    rivals->status = h2ad_hear_witnesses(search, fit, witnesses);
    for (int source = 0; source < fit->model.count; source++) {
        if (needs_review(search, fit, source, witnesses[source])) {
            h2ad_peaks *peaks = h2ad_peaks_without(search, fit, source);
            const int count = contest(search, fit, source, peaks, &moved);
            tally(fit, peaks->peak, count, rivals);
        }
    }
    return moved;
}
