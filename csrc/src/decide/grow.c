/* Adding sources to a fit, and taking them away. */
#include "decide/steps.h"

#include "numerics/scalar.h"

/* A peak with this share of the highest one's energy is as surely a source. */
static const double PEER = 0.6;

void h2ad_start(const h2ad_search *search, h2ad_fit *fit) {
    fit->model = (h2ad_model){.noise = search->trace / search->channels};
    H2AD_DISPATCH(search->isa, h2ad_measure_residual)(search, fit);
}

void h2ad_try_peak(const h2ad_search *search, size_t source, const h2ad_peak *peak,
                   double tolerance, double hopeless, h2ad_model *model) {
    model->wave[source] =
        (h2ad_arrival){.place = peak->place, .power = peak->power, .doubtful = true};
    h2ad_refine(search, model, tolerance, hopeless);
}

/* The peaks before `first` have had their turn, and had none. */
static bool has_look_alike(const h2ad_search *search, const h2ad_peaks *peaks, int first) {
    return H2AD_DISPATCH(search->isa, h2ad_next_look_alike)(search, peaks, first, first,
                                                            H2AD_NO_RATIO) >= 0;
}

/* The highest peak, or the look-alike that refines to a higher one. */
static h2ad_model best_of(const h2ad_search *search, const h2ad_fit *fit, h2ad_peaks *peaks) {
    h2ad_model best = {.ratio = H2AD_NO_RATIO};
    for (int i = 0; i >= 0;) {
        h2ad_peak *peak = &peaks->peak[i];
        h2ad_model trial = fit->model;
        h2ad_try_peak(search, trial.count++, peak, h2ad_tolerance(search, fit), best.ratio, &trial);
        peak->bound = h2ad_min(peak->bound, trial.ratio + trial.slack);
        best = trial.ratio > best.ratio ? trial : best;
        i = H2AD_DISPATCH(search->isa, h2ad_next_look_alike)(search, peaks, 0, i, best.ratio);
    }
    return best;
}

/* Take peaks that nothing competes with. While much is left to explain, a rough fit will do. */
static bool take_peaks(const h2ad_search *search, const h2ad_peak *peak, int count, h2ad_fit *fit) {
    h2ad_model *model = &fit->model;
    const double before = model->ratio;
    const double rough = 0.25 * peak->weight * search->channels;
    for (int i = 0; i < count; i++) {
        model->wave[model->count++] =
            (h2ad_arrival){.place = peak[i].place, .power = peak[i].power};
    }
    h2ad_refine(search, model, model->count <= 2 ? h2ad_tolerance(search, fit) : rough,
                H2AD_NO_RATIO);
    if (model->ratio == H2AD_NO_RATIO) {
        model->count -= count;
        model->ratio = before;
        return false;
    }
    H2AD_DISPATCH(search->isa, h2ad_measure_residual)(search, fit);
    if (fit->model.slack * fit->residual.snapshots > (fit->residual.significant ? 5.0 : 0.2)) {
        h2ad_refit(search, fit);
    }
    return true;
}

/* How many of the next peaks, up to `room`, stand out as the highest did. */
static int count_peers(const h2ad_search *search, const h2ad_peaks *peaks, int room) {
    const int end = h2ad_min_int(peaks->count, peaks->spent + room);
    int next = peaks->spent;
    while (next < end && peaks->peak[next].weight > PEER * peaks->peak[0].weight &&
           !has_look_alike(search, peaks, next)) {
        next++;
    }
    return next - peaks->spent;
}

/* Whether the sources that `trial` has beyond those of `fit` each gave about what the highest peak
 * did, and none of several is the copy or the twin of another. */
static bool proved_peers(const h2ad_peaks *peaks, const h2ad_model *fit, const h2ad_model *trial) {
    const int count = trial->count - fit->count;
    const double least = PEER * (peaks->peak[0].ratio - peaks->base);
    return trial->ratio - fit->ratio > count * least &&
           (count == 1 || (h2ad_count_entangled(trial, 0) == 0 &&
                           trial->wave[h2ad_least_worthy(trial)].worth > 0.5 * least));
}

/* Where many sources stand out at once, one scan serves for them all. So does one fit, while
 * the sources are uncorrelated and have channels and snapshots to spare. */
static bool take_peers(h2ad_search *search, int most, h2ad_fit *fit) {
    h2ad_peaks *peaks = &search->peaks;
    const double plenty = h2ad_min(0.5 * search->channels, 0.25 * search->snapshots);
    const int spare = (int)h2ad_min(most, plenty) - fit->model.count;
    const int room = spare < 1 || h2ad_count_entangled(&fit->model, 0) ? 1 : spare;
    const int count = fit->residual.significant ? count_peers(search, peaks, room) : 0;
    h2ad_fit trial = *fit;
    if (count == 0 || !take_peaks(search, &peaks->peak[peaks->spent], count, &trial) ||
        !proved_peers(peaks, &fit->model, &trial.model)) {
        return false;
    }
    peaks->spent += count;
    *fit = trial;
    return true;
}

bool h2ad_add_source(h2ad_search *search, h2ad_fit *fit, int most, double least) {
    if (fit->model.count > 0 && take_peers(search, most, fit)) {
        return true;
    }
    h2ad_peaks *peaks = fit->model.count ? &search->peaks : &search->first_peaks;
    H2AD_DISPATCH(search->isa, h2ad_find_peaks)(search, &fit->model, peaks);
    search->peaks.spent = peaks->capacity;
    if (peaks->count == 0 || peaks->peak[0].bound - peaks->base < least) {
        return false;
    }
    const double gain = peaks->peak[0].ratio - peaks->base;
    /* Which of the noise's peaks a further source takes is of no consequence. */
    const bool noise =
        fit->model.count > 0 && gain * search->snapshots < 0.6 * h2ad_threshold(search, 1);
    if (noise || !has_look_alike(search, peaks, 0)) {
        peaks->spent = 1;
        return take_peaks(search, peaks->peak, 1, fit);
    }
    const h2ad_model best = best_of(search, fit, peaks);
    if (best.count == 0) {
        return false;
    }
    fit->model = best;
    h2ad_settle(search, fit);
    return true;
}

void h2ad_remove_source(int source, h2ad_model *model) {
    model->count--;
    for (int i = source; i < model->count; i++) {
        model->wave[i] = model->wave[i + 1];
    }
}

void h2ad_refit(const h2ad_search *search, h2ad_fit *fit) {
    h2ad_refine(search, &fit->model, h2ad_tolerance(search, fit), H2AD_NO_RATIO);
    h2ad_settle(search, fit);
}

int h2ad_least_worthy(const h2ad_model *model) {
    int least = 0;
    for (int i = 1; i < model->count; i++) {
        least = model->wave[i].worth < model->wave[least].worth ? i : least;
    }
    return least;
}

void h2ad_drop_least(const h2ad_search *search, h2ad_fit *fit) {
    h2ad_remove_source(h2ad_least_worthy(&fit->model), &fit->model);
    h2ad_refit(search, fit);
}

bool h2ad_drop_needless(const h2ad_search *search, h2ad_fit *fit, bool all) {
    const h2ad_model *model = &fit->model;
    const int before = model->count;
    while (model->count > 1) {
        const double worth = model->wave[h2ad_least_worthy(model)].worth;
        if (worth * fit->residual.snapshots > 0.5 * h2ad_threshold(search, 1) ||
            (!all && worth >= 0.1 * model->wave[model->count - 1].worth)) {
            break;
        }
        h2ad_drop_least(search, fit);
    }
    return model->count < before;
}

/* The covariance of a source that moves is that of two, on either side of its mean position. Only
 * their spread is well determined, so a weaker twin may lie further out. */
static bool twins(const h2ad_search *search, const h2ad_arrival *a, const h2ad_arrival *b) {
    const double balance = 2.0 * sqrt(a->power * b->power) / (a->power + b->power);
    return h2ad_distance(search->manifold, a->place, b->place) * h2ad_max(balance, 0.4) <
           search->manifold->blur;
}

bool h2ad_merge_twins(const h2ad_search *search, h2ad_model *model) {
    const int before = model->count;
    for (int i = model->count - 1; i > 0; i--) {
        for (int j = 0; j < i; j++) {
            h2ad_arrival *kept = &model->wave[j];
            const h2ad_arrival *twin = &model->wave[i];
            if (twins(search, kept, twin)) {
                kept->power += twin->power;
                h2ad_step step =
                    search->manifold->offset(search->manifold, kept->place, twin->place);
                step.along[0] *= twin->power / kept->power;
                step.along[1] *= twin->power / kept->power;
                kept->place = search->manifold->move(search->manifold, kept->place, step);
                h2ad_remove_source(i, model);
                break;
            }
        }
    }
    return model->count < before;
}
