/* Adding sources to a model, and taking them away. These only propose, and decide nothing. */
#include "decide/search.h"

/* A peak that explains this share of another's energy may be the same source. Of the wide code's
 * false peaks, none does. */
static const double ALIKE = 0.35;
/* A peak with this share of the highest one's energy is as surely a source. */
static const double PEER = 0.6;
/* A new source has displaced one that is left with this share of its worth. */
static const double DISPLACED = 0.1;

void h2ad_refit(const h2ad_inquiry *inquiry, h2ad_model *model) {
    if (model->count == 0) {
        *model = (h2ad_model){.noise = inquiry->problem.trace / inquiry->problem.channels};
        return;
    }
    h2ad_refine(&inquiry->problem, model, h2ad_tolerance(inquiry, model), H2AD_NO_RATIO);
}

void h2ad_try_peak(const h2ad_inquiry *inquiry, int source, const h2ad_peak *peak, double tolerance,
                   double hopeless, h2ad_model *model) {
    model->source[source] =
        (h2ad_arrival){.place = peak->place, .power = peak->power, .doubtful = true};
    h2ad_refine(&inquiry->problem, model, tolerance, hopeless);
}

/* Only a peak that explains much the same energy as peak `first` competes with it: any other is a
 * further source. This is the next such peak beyond `after` that could gain `least`, or -1. */
static int next_look_alike(const h2ad_inquiry *inquiry, const h2ad_peaks *peaks, int first,
                           int after, double least) {
    const h2ad_problem *problem = &inquiry->problem;
    const h2ad_peak *peak = peaks->peak;
    for (int i = after + 1; i < peaks->count; i++) {
        if (peak[i].bound > least && peak[i].share > ALIKE * peak[first].share &&
            H2AD_DISPATCH(problem->isa, h2ad_likeness)(problem, peak[first].place, peak[i].place,
                                                       false) > ALIKE) {
            return i;
        }
    }
    return -1;
}

/* The highest peak, or the look-alike that refines to a higher one. */
static void take_best(const h2ad_inquiry *inquiry, h2ad_peaks *peaks, const h2ad_model *base,
                      h2ad_model *model) {
    model->ratio = H2AD_NO_RATIO;
    for (int i = 0; i >= 0; i = next_look_alike(inquiry, peaks, 0, i, model->ratio - peaks->base)) {
        h2ad_peak *peak = &peaks->peak[i];
        h2ad_model trial = *base;
        trial.count++;
        h2ad_try_peak(inquiry, base->count, peak, h2ad_tolerance(inquiry, base), model->ratio,
                      &trial);
        *model = trial.ratio > model->ratio ? trial : *model;
    }
}

/* How many of the highest peaks, up to `room`, stand out alike and have nothing to compete with. */
static int count_peers(const h2ad_inquiry *inquiry, const h2ad_peaks *peaks, int room) {
    int count = 0;
    while (count < h2ad_min_int(peaks->count, room) &&
           peaks->peak[count].share > PEER * peaks->peak[0].share &&
           next_look_alike(inquiry, peaks, count, count, H2AD_NO_RATIO) < 0) {
        count++;
    }
    return count;
}

bool h2ad_add_sources(h2ad_inquiry *inquiry, int room, double least, h2ad_model *model) {
    const h2ad_problem *problem = &inquiry->problem;
    h2ad_peaks *peaks = model->count ? &inquiry->peaks : &inquiry->first_peaks;
    /* The first peaks are kept, as the first source's rivals. */
    const double wanted = model->count ? least / problem->snapshots : 0.0;
    H2AD_DISPATCH(problem->isa, h2ad_find_peaks)(problem, model, wanted, peaks);
    if (peaks->count == 0 || peaks->peak[0].bound * problem->snapshots < least) {
        return false;
    }
    const int peers = count_peers(inquiry, peaks, room);
    h2ad_model trial = *model;
    for (int i = 0; i < peers; i++) {
        trial.source[trial.count++] =
            (h2ad_arrival){.place = peaks->peak[i].place, .power = peaks->peak[i].power};
    }
    if (peers > 0) {
        h2ad_refit(inquiry, &trial);
    } else {
        take_best(inquiry, peaks, model, &trial);
    }
    *model = trial.ratio > H2AD_NO_RATIO ? trial : *model;
    return trial.ratio > H2AD_NO_RATIO;
}

static double power_near(const h2ad_inquiry *inquiry, const h2ad_model *model, h2ad_place place) {
    const h2ad_manifold *manifold = inquiry->problem.manifold;
    double power = 0.0;
    for (int i = 0; i < model->count; i++) {
        const double apart = h2ad_distance(manifold, model->source[i].place, place);
        power += apart < H2AD_SKIRT * manifold->beam ? model->source[i].power : 0.0;
    }
    return power;
}

/* What the model lacks, be it the array's errors or a source's extent, gathers around the sources
 * that it has. So a peak there counts for half. */
bool h2ad_add_guess(h2ad_inquiry *inquiry, h2ad_model *model) {
    h2ad_peaks *peaks = &inquiry->peaks;
    H2AD_DISPATCH(inquiry->problem.isa, h2ad_find_peaks)(&inquiry->problem, model, 0.0, peaks);
    for (int i = 0; model->count > 0 && i < peaks->count; i++) {
        const h2ad_peak *peak = &peaks->peak[i];
        if (peak->gain > 0.5 * peaks->peak[0].gain &&
            power_near(inquiry, model, peak->place) == 0.0) {
            h2ad_model trial = *model;
            trial.count++;
            h2ad_try_peak(inquiry, model->count, peak, h2ad_tolerance(inquiry, model),
                          H2AD_NO_RATIO, &trial);
            *model = trial.ratio > H2AD_NO_RATIO ? trial : *model;
            return trial.ratio > H2AD_NO_RATIO;
        }
    }
    return h2ad_add_sources(inquiry, 1, -1.0, model);
}

void h2ad_remove_source(int source, h2ad_model *model) {
    model->count--;
    for (int i = source; i < model->count; i++) {
        model->source[i] = model->source[i + 1];
    }
}

int h2ad_least_worthy(const h2ad_model *model) {
    int least = 0;
    for (int i = 1; i < model->count; i++) {
        least = model->source[i].worth < model->source[least].worth ? i : least;
    }
    return least;
}

void h2ad_drop_least(const h2ad_inquiry *inquiry, h2ad_model *model) {
    h2ad_remove_source(h2ad_least_worthy(model), model);
    h2ad_refit(inquiry, model);
}

bool h2ad_drop_needless(const h2ad_inquiry *inquiry, bool all, h2ad_model *model) {
    /* A subspace fit measures its noise by its misfit, so there a real source may be worth little.
     */
    const double least = inquiry->view == H2AD_COVARIANCES ? 0.5 * h2ad_threshold(inquiry) : 1.0;
    const int before = model->count;
    while (model->count > 1) {
        const double worth = model->source[h2ad_least_worthy(model)].worth;
        if (worth * inquiry->problem.snapshots > least ||
            (!all && worth >= DISPLACED * model->source[model->count - 1].worth)) {
            break;
        }
        h2ad_drop_least(inquiry, model);
    }
    return model->count < before;
}

bool h2ad_drop_skirts(const h2ad_inquiry *inquiry, h2ad_model *model) {
    const int before = model->count;
    for (int i = before - 1; inquiry->signals.total == 0 && i >= 0; i--) {
        const h2ad_arrival *source = &model->source[i];
        if (source->power < H2AD_SCATTER * power_near(inquiry, model, source->place)) {
            h2ad_remove_source(i, model);
        }
    }
    if (model->count < before) {
        h2ad_refit(inquiry, model);
    }
    return model->count < before;
}

h2ad_peaks *h2ad_peaks_without(h2ad_inquiry *inquiry, const h2ad_model *model, int source) {
    h2ad_peaks *peaks = model->count == 1 ? &inquiry->first_peaks : &inquiry->peaks;
    if (model->count > 1 || peaks->count == 0) {
        h2ad_model others = *model;
        h2ad_remove_source(source, &others);
        H2AD_DISPATCH(inquiry->problem.isa, h2ad_find_peaks)(&inquiry->problem, &others, 0.0,
                                                             peaks);
    }
    return peaks;
}
