/* Where each look hears many places alike, one false source can explain one true source in one look
 * and another in the next. No single move undoes that, but its strength is wrong in some look. */
#include "decide/search.h"

#include "h2ad/elementary.h"

enum { MOST_REMOVED = 5, MOST_STARTS = 8, LEAST_STARTS = 4, FEW_SOURCES = 4 };

/* Noise alone gives a source this misfit in one look once in 200 blocks. */
static const double SUSPECT = 4.0;
/* Up to this many thresholds, a source can have the wrong strength in a look without showing it. */
static const double FAINT = 10.0;
/* All looks hear the same waveforms, so a true source passes this misfit as seldom. */
static const double SHARED_SUSPECT = 2.4;
/* A source keeps at least this share of its power for a hidden one to show. */
static const double LEAST_KEPT = 0.3;

int h2ad_suspect(const h2ad_inquiry *inquiry, const h2ad_model *model) {
    int worst = -1;
    double most = SUSPECT / inquiry->problem.snapshots;
    for (int i = 0; h2ad_look_count(inquiry) > 1 && i < model->count; i++) {
        if (model->source[i].doubtful && model->source[i].misfit > most) {
            worst = i;
            most = model->source[i].misfit;
        }
    }
    return worst;
}

void h2ad_correct_suspect(h2ad_inquiry *inquiry, h2ad_model *model) {
    const int source = model->count > 2 ? h2ad_suspect(inquiry, model) : -1;
    const h2ad_peaks *peaks = source < 0 ? NULL : h2ad_peaks_without(inquiry, model, source);
    if (peaks && peaks->count > 0 &&
        h2ad_distance(inquiry->problem.manifold, peaks->peak->place, model->source[source].place) >
            H2AD_SAME_PEAK * inquiry->problem.manifold->beam) {
        h2ad_model trial = *model;
        h2ad_try_peak(inquiry, source, peaks->peak, h2ad_tolerance(inquiry, model), model->ratio,
                      &trial);
        if (trial.ratio > model->ratio) {
            *model = trial;
            h2ad_drop_needless(inquiry, true, model);
        }
    }
}

/* From a first source on a peak, add the best further ones for as long as they are worth it. */
static void regrow(h2ad_inquiry *inquiry, const h2ad_peak *first, int most, h2ad_model *model) {
    const double threshold = h2ad_threshold(inquiry);
    h2ad_try_peak(inquiry, model->count++, first, H2AD_COARSE_FIT, H2AD_NO_RATIO, model);
    for (int round = 0; round <= MOST_REMOVED && model->ratio > H2AD_NO_RATIO &&
                        model->count < most && h2ad_add_sources(inquiry, 1, threshold, model);
         round++) {
        h2ad_drop_needless(inquiry, false, model);
    }
    if (model->ratio > H2AD_NO_RATIO) {
        h2ad_refit(inquiry, model);
        h2ad_drop_needless(inquiry, true, model);
    }
}

/* Regrow `base` from each of its best peaks in turn. The first to beat `fit` replaces it. */
static bool try_starts(h2ad_inquiry *inquiry, const h2ad_model *base, int starts, h2ad_fit *fit) {
    const int most = h2ad_min_int(fit->model.count + 2, inquiry->capacity);
    const double hopeless =
        fit->model.ratio - h2ad_reach_of(inquiry, fit) -
        2.0 * h2ad_threshold(inquiry) * (fit->model.count - base->count) / inquiry->snapshots;
    h2ad_peak firsts[MOST_STARTS];
    H2AD_DISPATCH(inquiry->problem.isa, h2ad_find_peaks)(&inquiry->problem, base, 0.0,
                                                         &inquiry->peaks);
    starts = h2ad_min_int(starts, inquiry->peaks.count);
    memcpy(firsts, inquiry->peaks.peak, starts * sizeof firsts[0]);
    for (int i = 0; i < starts; i++) {
        h2ad_fit trial = {.model = *base};
        regrow(inquiry, &firsts[i], most, &trial.model);
        if (trial.model.ratio > hopeless &&
            !h2ad_same_sources(inquiry, &trial.model, &fit->model)) {
            h2ad_consider(inquiry, &trial);
            if (h2ad_improves(inquiry, &trial, fit)) {
                *fit = trial;
                return true;
            }
        }
    }
    return false;
}

/* Two sources can trade their aliases and still fit. Among a few, any two may have. They are
 * taken out of `base` and put back, which spares the stack a whole model. */
static bool try_all_pairs(h2ad_inquiry *inquiry, h2ad_model *base, h2ad_fit *fit) {
    const int count = base->count;
    h2ad_arrival all[FEW_SOURCES];
    memcpy(all, base->source, sizeof all);
    for (int i = 1; count > 2 && count <= FEW_SOURCES && i < count; i++) {
        for (int j = 0; j < i; j++) {
            h2ad_remove_source(i, base);
            h2ad_remove_source(j, base);
            if (try_starts(inquiry, base, MOST_STARTS, fit)) {
                return true;
            }
            base->count = count;
            memcpy(base->source, all, sizeof all);
        }
    }
    return false;
}

/* A suspect first, and then the faintest of the doubtful. -1 if there is neither. */
static int least_convincing(const h2ad_inquiry *inquiry, const h2ad_model *model) {
    int least = h2ad_suspect(inquiry, model);
    const bool suspect = least >= 0;
    for (int i = 0; !suspect && i < model->count; i++) {
        if (model->source[i].doubtful &&
            (least < 0 || model->source[i].worth < model->source[least].worth)) {
            least = i;
        }
    }
    return least;
}

/* Whether some doubtful source's strength is off, in some look, by half its groups' tolerance. */
static bool strengths_differ(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    h2ad_fit plain = *fit;
    if (fit->view == H2AD_SUBSPACES) {
        h2ad_view_covariances(inquiry, &plain);
        h2ad_refit(inquiry, &plain.model);
        h2ad_return_to(inquiry, fit);
    }
    const double most =
        h2ad_max(SHARED_SUSPECT / inquiry->snapshots, H2AD_MOST_GROUP_GAIN * H2AD_MOST_GROUP_GAIN);
    bool differ = false;
    for (int i = 0; i < plain.model.count; i++) {
        differ |= plain.model.source[i].doubtful && plain.model.source[i].misfit > most;
    }
    return differ;
}

/* Where the looks see a source in different places, any alias can stand in for one of them. */
static bool beside_parallax(const h2ad_inquiry *inquiry, const h2ad_model *model) {
    int places = 0;
    for (int i = 0; i < model->count; i++) {
        places += h2ad_twin_of(inquiry, model, i) >= i;
    }
    return places < model->count && places > inquiry->signals.most;
}

bool h2ad_tangled(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    const h2ad_model *model = &fit->model;
    const h2ad_evidence *evidence = &fit->evidence;
    if (h2ad_look_count(inquiry) == 1 || model->count < 2 || least_convincing(inquiry, model) < 0) {
        return false;
    }
    const bool hidden = !evidence->witnessed && inquiry->signals.most < model->count;
    /* An array that shows next to no errors has no excuse for strays, or for wrong strengths. */
    const bool flawless = evidence->error < H2AD_SLIGHT_ERROR;
    const bool independent = !evidence->correlated && inquiry->signals.total > 0;
    const double chance = H2AD_DISPARITY_NATS + h2ad_log(model->count);
    return hidden || (evidence->correlated && beside_parallax(inquiry, model)) ||
           evidence->strain > H2AD_SURE_DEVIATES ||
           (independent && h2ad_disparity(inquiry, fit) > chance) ||
           (flawless && (evidence->strays || (independent && strengths_differ(inquiry, fit))));
}

/* How many sources at once are worth taking out. */
static int depth_of(const h2ad_inquiry *inquiry, const h2ad_finding *finding) {
    const h2ad_model *model = &finding->fit.model;
    const h2ad_evidence *evidence = &finding->fit.evidence;
    const int least = least_convincing(inquiry, model);
    if (least < 0) {
        return 0;
    }
    const bool suspect = h2ad_suspect(inquiry, model) >= 0;
    /* A real array's groups differ in gain, which makes suspects of strong sources. */
    const double gains = H2AD_GROUP_GAIN_VARIANCE + evidence->error;
    const bool guilty = suspect && model->source[least].misfit >
                                       2.0 * SUSPECT * (1.0 / inquiry->snapshots + 0.25 * gains);
    if (evidence->fault || evidence->strays || guilty ||
        (model->count > 1 && (finding->rivals.doubt > H2AD_MOST_DOUBT || evidence->caution > 0.0 ||
                              evidence->strain > H2AD_SUSPECT_DEVIATES))) {
        return MOST_REMOVED;
    }
    if (model->count > 1 && h2ad_thresholds_of(inquiry, model, least) < FAINT) {
        return 2;
    }
    return suspect && evidence->ideal && model->count > 1;
}

/* An echo in phase with its source makes one peak between the two. The best second peak then lies
 * far off, and a lesser one beside it leads to the pair. */
static bool try_echoes(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    if (inquiry->signals.total != 1 || !fit->evidence.fault || fit->model.count == 0) {
        return false;
    }
    h2ad_model base = fit->model;
    while (base.count > 1) {
        h2ad_drop_least(inquiry, &base);
    }
    return try_starts(inquiry, &base, LEAST_STARTS, fit);
}

bool h2ad_rebuild(h2ad_inquiry *inquiry, h2ad_finding *finding) {
    if (inquiry->view == H2AD_SUBSPACES || inquiry->capacity == 1) {
        return false;
    }
    if (h2ad_look_count(inquiry) == 1) {
        return try_echoes(inquiry, &finding->fit);
    }
    const int depth = depth_of(inquiry, finding);
    h2ad_model base = finding->fit.model;
    /* A source behind another's alias adds to that one's strength, and shows once that is undone.
     */
    for (int i = 0; depth > 0 && i < base.count; i++) {
        base.source[i].power *= h2ad_clamp(base.source[i].least, LEAST_KEPT, 1.0);
    }
    if (depth > 0 && base.count < inquiry->capacity && h2ad_suspect(inquiry, &base) >= 0 &&
        try_starts(inquiry, &base, LEAST_STARTS, &finding->fit)) {
        return true;
    }
    if (depth == MOST_REMOVED && try_all_pairs(inquiry, &base, &finding->fit)) {
        return true;
    }
    for (int removed = 1; removed <= depth; removed++) {
        const int source = least_convincing(inquiry, &base);
        const bool suspect = source >= 0 && source == h2ad_suspect(inquiry, &base);
        if (source < 0) {
            return false;
        }
        h2ad_remove_source(source, &base);
        /* The review has tried one source in the place of another. */
        if ((removed > 1 || suspect || depth == MOST_REMOVED) &&
            try_starts(inquiry, &base, removed <= 2 ? MOST_STARTS : LEAST_STARTS, &finding->fit)) {
            return true;
        }
    }
    return false;
}
