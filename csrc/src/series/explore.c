/* The search for the fits with the most evidence. Each count grows from the best few of the count
 * before, since a source alone may settle on the alias of a pair. */
#include "h2ad/elementary.h"
#include "series/survey.h"

enum { BASES = 3, REVIEWS = 3, PATIENCE = 2, FEW_CHANNELS = 8, TANGLED = 4 };

/* A peak is refined if it has this share of the highest one's gain, or is within reach of it. */
static const double PEER = 0.6;
/* Where no fit is ideal the scan's own model is wrong, and ranks the peaks less well. */
static const double FLAWED_PEER = 0.35;

/* No flaw of the noise comes near an ideal fit that gains this many thresholds. */
static const double BEYOND_NOISE = 10.0;

static bool near(const h2ad_series_plan *plan, h2ad_spot a, h2ad_spot b) {
    return h2ad_spot_distance(plan, a, b) < H2AD_SAME_PEAK * plan->beam;
}

int h2ad_new_spot(const h2ad_series_plan *plan, const h2ad_scene_fit *trial,
                  const h2ad_scene_fit *fit) {
    for (int i = 0; i < trial->count; i++) {
        int j = 0;
        while (j < fit->count && !near(plan, trial->spot[i], fit->spot[j])) {
            j++;
        }
        if (j == fit->count) {
            return i;
        }
    }
    return -1;
}

static bool same_spots(const h2ad_series_plan *plan, const h2ad_scene_fit *a,
                       const h2ad_scene_fit *b) {
    return h2ad_new_spot(plan, a, b) < 0 && h2ad_new_spot(plan, b, a) < 0;
}

static const h2ad_scene_fit *best_fit(const h2ad_survey *survey) {
    const h2ad_scene_fit *best = survey->ranking->fit;
    for (int count = 1; count <= survey->plan->capacity; count++) {
        const h2ad_ranking *ranking = &survey->ranking[count];
        best =
            ranking->count && ranking->fit->merit.total > best->merit.total ? ranking->fit : best;
    }
    return best;
}

/* While neither fit explains the signal, the evidence is flat, and only the ratio leads on. */
static bool ahead_of(const h2ad_scene_fit *a, const h2ad_scene_fit *b) {
    return a->merit.fault && b->merit.fault &&
                   (a->merit.fault == H2AD_REASON_NOISE) == (b->merit.fault == H2AD_REASON_NOISE)
               ? a->ratio > b->ratio
               : a->merit.total > b->merit.total;
}

/* Weigh the fit last evaluated, and rank it. */
static void enter(h2ad_survey *survey, h2ad_scene_fit *fit) {
    h2ad_ranking *ranking = &survey->ranking[fit->count];
    h2ad_weigh_series(survey, fit);
    if (!survey->plan->options.sources && !h2ad_credible(survey, fit)) {
        /* It may still lead to a fit of more sources. */
        fit->merit.total = fit->merit.cautious = H2AD_NO_RATIO;
        fit->merit.fault = H2AD_REASON_NOISE;
    }
    int at = 0;
    while (at < ranking->count && !same_spots(survey->plan, &ranking->fit[at], fit)) {
        at++;
    }
    at = h2ad_min_int(at, H2AD_RANKS - 1);
    if (at < ranking->count && !ahead_of(fit, &ranking->fit[at])) {
        return;
    }
    ranking->count = h2ad_max_int(ranking->count, at + 1);
    h2ad_copy_fit(survey, fit, &ranking->fit[at]);
    for (; at > 0 && ahead_of(fit, &ranking->fit[at - 1]); at--) {
        const h2ad_scene_fit lower = ranking->fit[at - 1];
        ranking->fit[at - 1] = ranking->fit[at];
        ranking->fit[at] = lower;
    }
}

static void make_steady(const h2ad_survey *survey, h2ad_scene_fit *fit) {
    for (int i = 0; fit->varying && i < fit->count; i++) {
        double mean = 0.0;
        for (int epoch = 0; epoch < survey->epochs; epoch++) {
            mean += h2ad_powers_in(fit, epoch)[i] / survey->epochs;
        }
        for (int epoch = 0; epoch < survey->epochs; epoch++) {
            h2ad_powers_in(fit, epoch)[i] = mean;
        }
    }
    fit->varying = false;
}

/* Refine the trial with steady powers; and with varying ones, unless another fit needs no such
 * excuse. A spectrum may have any shape, so in a band the `first` always tries both. */
static void try_fit(h2ad_survey *survey, bool first) {
    h2ad_scene_fit *trial = &survey->trial;
    const h2ad_ranking *ranking = &survey->ranking[trial->count];
    const double ahead =
        h2ad_max(best_fit(survey)->ratio, ranking->count ? ranking->fit->ratio : 0);
    const bool coloured = trial->varying && survey->bins > 1;
    if (!coloured) {
        make_steady(survey, trial);
        if (!h2ad_climb(survey, trial, ahead)) {
            return;
        }
        enter(survey, trial);
    }
    const h2ad_scene_fit *best = best_fit(survey);
    /* In time, one channel would fit any direction with varying powers. */
    const bool settled = (best->merit.ideal && !best->varying && best->count > 0) ||
                         (survey->plan->widest == 1 && survey->bins == 1);
    const h2ad_merit *merit = &trial->merit;
    const bool unsteady =
        !merit->ideal && (merit->flaw[H2AD_WAVEFORMS] > 0.0 || best->varying || merit->fault ||
                          (survey->bins == 1 && merit->flaw[H2AD_NOISES] > 0.0));
    if (survey->epochs > 1 && (coloured || (first && survey->bins > 1) || (unsteady && !settled)) &&
        h2ad_climb_varying(survey, trial, ahead)) {
        enter(survey, trial);
    }
}

static double threshold_of(const h2ad_series_plan *plan) {
    return 2.0 * H2AD_SOURCE_PRICE + h2ad_log(plan->cells);
}

/* Try a source on each peak that the survey's base leaves, but for one on `known`. */
static void extend(h2ad_survey *survey, const h2ad_spot *known, int most) {
    const h2ad_series_plan *plan = survey->plan;
    const h2ad_scene_fit *base = &survey->base;
    h2ad_scene_fit *trial = &survey->trial;
    const h2ad_lead_peak *peaks = survey->peaks;
    /* The grid ranks grating lobes by how near each is to a point, so any may be the true one. */
    const int count = H2AD_DISPATCH(plan->options.isa, h2ad_scan_series)(
        survey, base, h2ad_max_int(most, plan->lobes));
    /* Noise gains each bin a quarter of a nat. */
    const double chance = 0.25 * (survey->bins - 1);
    const double least = base->count < plan->options.sources ? 0.0 : 0.6 * threshold_of(plan);
    for (int i = 0; i < count; i++) {
        const h2ad_scene_fit *best = best_fit(survey);
        const double share = best->merit.ideal && !best->varying ? PEER : FLAWED_PEER;
        const double gain = peaks[i].gain - chance;
        const double highest = peaks->gain - chance;
        const bool rival = i > 0 && best->count > base->count;
        /* Beside a null, the scan may promise far more than any fit then gains. */
        const double ahead = known ? highest : h2ad_min(highest, best->ratio - base->ratio);
        if (rival ? gain < share * ahead && gain < ahead - H2AD_IN_REACH
                  : (i > 0 && gain < PEER * highest) || (gain < least && least > 0.0)) {
            return;
        }
        if (known && near(plan, peaks[i].spot, *known)) {
            continue;
        }
        h2ad_copy_fit(survey, base, trial);
        trial->spot[trial->count] = peaks[i].spot;
        for (int epoch = 0; epoch < survey->epochs; epoch++) {
            h2ad_powers_in(trial, epoch)[trial->count] = peaks[i].power;
        }
        trial->count++;
        try_fit(survey, i == 0);
        /* More sources than the looks ask for need no rivals. */
        const h2ad_ranking *grown = &survey->ranking[trial->count];
        if (base->count >= plan->options.sources && !best_fit(survey)->merit.fault &&
            survey->plan->widest > trial->count && !known &&
            (!grown->count || grown->fit->merit.total < base->merit.total - H2AD_IN_REACH)) {
            return;
        }
    }
}

static void remove_spot(const h2ad_survey *survey, int source, h2ad_scene_fit *fit) {
    const int last = --fit->count;
    fit->spot[source] = fit->spot[last];
    fit->spread[source] = fit->spread[last];
    for (int epoch = 0; epoch < survey->epochs; epoch++) {
        h2ad_powers_in(fit, epoch)[source] = h2ad_powers_in(fit, epoch)[last];
    }
}

/* Try the best fit of a count without each source, and with that one's rivals. */
static void review(h2ad_survey *survey, int count) {
    const h2ad_scene_fit *best = survey->ranking[count].fit;
    h2ad_scene_fit *kept = &survey->kept;
    for (int round = 0; round < REVIEWS && (round == 0 || !same_spots(survey->plan, kept, best));
         round++) {
        h2ad_copy_fit(survey, best, kept);
        for (int source = 0; source < count; source++) {
            h2ad_copy_fit(survey, kept, &survey->base);
            remove_spot(survey, source, &survey->base);
            extend(survey, &kept->spot[source], H2AD_RANKS / 2);
            if (count > 2) {
                h2ad_copy_fit(survey, &survey->base, &survey->trial);
                try_fit(survey, false);
            }
        }
    }
}

/* Where one more source would fill the looks, a fit's own have taken much of its power. */
static void make_room(const h2ad_survey *survey, h2ad_scene_fit *fit) {
    if (fit->count + 1 >= survey->plan->widest && survey->bins == 1 && !fit->merit.ideal) {
        make_steady(survey, fit);
        for (int i = 0; i < fit->count * survey->epochs; i++) {
            h2ad_powers_in(fit, i / fit->count)[i % fit->count] *= fit->count / (fit->count + 1.0);
        }
    }
}

const h2ad_scene_fit *h2ad_explore(h2ad_survey *survey) {
    const h2ad_series_plan *plan = survey->plan;
    for (int count = 0; count <= plan->capacity; count++) {
        survey->ranking[count].count = 0;
    }
    h2ad_scene_fit *none = survey->ranking->fit;
    *none = (h2ad_scene_fit){.power = none->power, .merit.deviance = DBL_MAX};
    survey->ranking->count = 1;
    for (int count = 0; count < plan->capacity && survey->ranking[count].count > 0; count++) {
        const h2ad_scene_fit *best = best_fit(survey);
        const bool due = count < plan->options.sources;
        /* Few channels have many aliases, and a fit of too few sources may be all of those. */
        const bool tangled = best->merit.fault && plan->widest <= FEW_CHANNELS && count < TANGLED;
        const int patience = (best->merit.fault ? PATIENCE : 1) + (best->count == 0);
        if (!due && !tangled &&
            (count - best->count >= patience || best->merit.deviance < threshold_of(plan))) {
            break;
        }
        const h2ad_ranking *bases = &survey->ranking[count];
        for (int i = 0; i < h2ad_min_int(bases->count,
                                         plan->widest == 1 && count == 1 ? H2AD_RANKS / 2 : BASES);
             i++) {
            best = best_fit(survey);
            if (i > 0 && !best->merit.fault && (best->merit.ideal || plan->widest > count + 1)) {
                break;
            }
            h2ad_copy_fit(survey, &bases->fit[i], &survey->base);
            make_room(survey, &survey->base);
            extend(survey, NULL, count ? H2AD_RANKS / 3 : H2AD_RANKS);
        }
        best = best_fit(survey);
        if (count == 0 && !(best->merit.ideal && best->ratio > BEYOND_NOISE * threshold_of(plan))) {
            h2ad_evaluate_series(survey, none);
            h2ad_weigh_series(survey, none);
        }
        if (count > 0 && survey->ranking[count + 1].count > 0 &&
            (due || best->count == count + 1 || (tangled && best->merit.fault))) {
            review(survey, count + 1);
        }
    }
    return best_fit(survey);
}
