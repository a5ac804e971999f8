/* How many sources there are. Each must be more than noise, and more than an error in the array. */
#include "decide/steps.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* How many sources that add no eigenvalue are tried together, before any of them is believed. */
enum { PATIENCE = 5 };

/* Up to this many snapshots, several sources can hide each other from a search for one. */
static const double FEW_SNAPSHOTS = 8.0;

/* The log of the number of ways to place the sources. */
static double placements(const h2ad_search *search, int sources) {
    double orders = 1.0;
    for (int i = 2; i <= sources; i++) {
        orders *= i;
    }
    return h2ad_max(sources * search->log_cells - h2ad_log(orders), search->log_cells);
}

double h2ad_threshold(const h2ad_search *search, int sources) {
    return 6.4 + placements(search, sources);
}

static double noise_of(const h2ad_fit *fit) {
    return fit->residual.energy / fit->residual.dimensions;
}

/* The signal energy that the sources beyond those of `base` explain. */
static double explained(const h2ad_fit *base, const h2ad_fit *fit) {
    return base->residual.energy - base->residual.dimensions * noise_of(fit);
}

/* Whether the sources beyond those of `base` stand out from what they leave. */
static bool credible(const h2ad_search *search, const h2ad_fit *base, const h2ad_fit *fit) {
    const h2ad_residual *left = &fit->residual;
    const int added = fit->model.count - base->model.count;
    /* A false further source spoils a good result, so it must be rarer still. */
    const double threshold = h2ad_threshold(search, added) + (base->model.count ? 2.0 : 0.0);
    /* Each position takes half a complex degree of freedom from the estimate of the noise. */
    const double freedom = 1.0 - 0.5 * fit->model.count / (left->dimensions * search->snapshots);
    const double gain = (fit->model.ratio - base->model.ratio) * freedom;
    /* Channels' noise differs by some 2 dB, which a few dimensions cannot reveal. That lifts no
     * first source's ratio, since the covariance was equalised. */
    const double unseen = fit->model.count > 1 ? 0.1 / left->dimensions / left->dimensions : 0.0;
    /* A small array has too few channels to show that its errors are random, so explaining nearly
     * all of the signal will do. */
    const bool thorough = left->dimensions < 16 && left->structured < 0.1 * explained(base, fit);
    const double snapshots = thorough ? search->snapshots : left->snapshots;
    return freedom > 0.0 && gain > threshold * (1.0 / snapshots + unseen);
}

bool h2ad_detected(const h2ad_search *search, const h2ad_fit *fit) {
    const h2ad_fit nothing = {
        .residual = {.dimensions = search->channels, .energy = search->trace}};
    return credible(search, &nothing, fit);
}

double h2ad_dimension_ratio(double strength) {
    return strength > 1.0 ? strength - 1.0 - h2ad_log(strength) : 0.0;
}

/* Sources that add no eigenvalue only describe the shape of an eigenvector, and enough of them can
 * describe any shape. This is minus the log of the chance that they would fit a random one so
 * well. */
static double shape_evidence(const h2ad_search *search, const h2ad_fit *base, const h2ad_fit *fit) {
    const int apertures = search->manifold->layout.apertures;
    const int added = fit->model.count - base->model.count;
    const double positions = 0.5 * added / apertures;
    double evidence = -placements(search, added);
    for (int a = 0; a < apertures; a++) {
        const int dimensions = search->manifold->layout.channels[a] - fit->model.count;
        const double spare = dimensions - positions;
        if (dimensions < 2 || spare <= 0.0) {
            continue;
        }
        /* Chernoff's bound on the tail of a beta distribution. */
        const double used = added + positions;
        const double usual = spare / (spare + used);
        const double left =
            fit->residual.aperture[a].unevenness / base->residual.aperture[a].unevenness;
        if (left < usual) {
            evidence +=
                spare * h2ad_log(usual / left) + used * h2ad_log((1.0 - usual) / (1.0 - left));
        }
    }
    return evidence;
}

bool h2ad_believable(const h2ad_search *search, const h2ad_fit *base, const h2ad_fit *fit) {
    const double caution = h2ad_min(0.5 * (fit->residual.dimensions - 1), 7.0);
    return credible(search, base, fit) &&
           (h2ad_count_entangled(&fit->model, base->model.count) == 0 ||
            shape_evidence(search, base, fit) > caution);
}

/* Whether the newest source explains no energy, and only mimics a correlation between others, or
 * unequal gains in the groups. */
static bool is_hollow(const h2ad_search *search, const h2ad_fit *before, const h2ad_fit *fit) {
    const double snapshots = h2ad_useful_snapshots(search, &before->model);
    const double gain = fit->model.ratio - before->model.ratio;
    /* Among several sources it may be real, and behind another's alias in each group. */
    if (search->manifold->aliased && before->model.count > 1 && snapshots == search->snapshots &&
        gain > H2AD_GAIN_ERROR) {
        return false;
    }
    double ratio = 0.0;
    for (int a = 0; a < search->manifold->layout.apertures; a++) {
        const double energy =
            before->residual.aperture[a].energy - fit->residual.aperture[a].energy;
        ratio += h2ad_dimension_ratio(energy / noise_of(fit));
    }
    return ratio * snapshots < h2ad_threshold(search, 1) && ratio < 0.5 * gain;
}

static double unevenness_of(const h2ad_search *search, const h2ad_fit *fit) {
    double sum = 0.0;
    for (int a = 0; a < search->manifold->layout.apertures; a++) {
        sum += fit->residual.aperture[a].unevenness;
    }
    return sum;
}

/* I/Q imbalance that the channels share makes a faint copy of each source, at the opposite angle.
 */
static bool is_image(const h2ad_search *search, const h2ad_model *model) {
    const h2ad_arrival *newest = &model->wave[model->count - 1];
    for (int i = 0; search->manifold->symmetric && i < model->count - 1; i++) {
        if (newest->power < 0.005 * model->wave[i].power &&
            h2ad_distance(
                search->manifold, newest->place,
                (h2ad_place){{-model->wave[i].place.at[0], -model->wave[i].place.at[1]}}) <
                0.1 * search->manifold->beam) {
            return true;
        }
    }
    return false;
}

/* Whether the newest source could be clipping or the array's errors, acting on the others. Errors
 * of 8 degrees or 1.2 dB rms make ghosts as strong as this, but none with a waveform of its own. */
static bool is_ghost(const h2ad_search *search, const h2ad_fit *before, const h2ad_fit *fit) {
    double power = 0.0;
    double strongest = 0.0;
    for (int i = 0; i < before->model.count; i++) {
        power += before->model.wave[i].power * before->model.noise;
        strongest = h2ad_max(strongest, fit->model.wave[i].power);
    }
    const double found = search->trace - before->residual.energy;
    const double energy = explained(before, fit);
    const bool faint = fit->model.wave[before->model.count].power < 0.25 * strongest;
    if (is_hollow(search, before, fit) || is_image(search, &fit->model) ||
        (search->distortion > 0.0 &&
         energy < h2ad_min(search->distortion, 0.2 / before->model.count) * found)) {
        return true;
    }
    if (!faint || !h2ad_count_entangled(&fit->model, before->model.count) ||
        energy > h2ad_min(0.8 * power, 0.025 * found)) {
        return false;
    }
    /* Errors are no plane wave, so a weak source is real if it leaves little but white noise. */
    return !(unevenness_of(search, before) > 1.7 * unevenness_of(search, fit) &&
             !fit->residual.significant && shape_evidence(search, before, fit) > 7.0);
}

/* Whether sources that are not yet credible might become so with one more. */
static bool promising(const h2ad_search *search, double gain, int pending) {
    if (search->snapshots > FEW_SNAPSHOTS) {
        return gain * search->snapshots > h2ad_threshold(search, 1);
    }
    return pending == 1 || gain * search->snapshots > 0.8 * search->log_cells;
}

void h2ad_count_sources(h2ad_search *search, h2ad_fit *fit) {
    const double least = search->snapshots > FEW_SNAPSHOTS ? 0.6 * h2ad_threshold(search, 1) : 0.0;
    /* Wax and Ziskind: k sources of rank r can be told apart if 2 k < channels + r. */
    const int most =
        (int)h2ad_min(search->capacity, 0.5 * (search->rows + search->snapshots) - 1e-9);
    h2ad_fit trial = *fit;
    search->peaks.spent = search->peaks.capacity;
    for (int round = 0; round < 2 * search->capacity + 2; round++) {
        /* Single precision leaves structure 70 dB down. */
        if (trial.model.count >= most || trial.residual.energy < 1e-6 * search->trace) {
            break;
        }
        if (trial.model.count == fit->model.count && h2ad_correct_suspect(search, &trial)) {
            *fit = trial;
        }
        const h2ad_fit before = trial;
        if (!h2ad_add_source(search, &trial, most, least / search->snapshots)) {
            break;
        }
        if (h2ad_drop_needless(search, &trial, false)) {
            if (trial.model.ratio <= before.model.ratio) {
                break;
            }
            *fit = trial.model.count <= fit->model.count ? trial : *fit;
            continue;
        }
        if (before.model.count > 0 && is_ghost(search, &before, &trial)) {
            break;
        }
        if (credible(search, &before, &trial) && h2ad_believable(search, fit, &trial)) {
            *fit = trial;
        } else if (h2ad_count_entangled(&trial.model, fit->model.count) > PATIENCE ||
                   !promising(search, trial.model.ratio - before.model.ratio,
                              trial.model.count - fit->model.count)) {
            break;
        }
    }
}
