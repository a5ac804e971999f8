/* How many sources there are. Each must be more than noise, and more than an error in the array. */
#include "likelihood/steps.h"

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
    return 6.9 + placements(search, sources);
}

static double noise_of(const h2ad_fit *fit) {
    return fit->residual.energy / fit->residual.dimensions;
}

/* The signal energy that the sources beyond those of `base` explain. */
static double explained(const h2ad_fit *base, const h2ad_fit *fit) {
    return base->residual.energy - base->residual.dimensions * noise_of(fit);
}

bool h2ad_credible(const h2ad_search *search, const h2ad_fit *base, const h2ad_fit *fit) {
    const h2ad_residual *left = &fit->residual;
    const int added = fit->model.count - base->model.count;
    const double threshold = h2ad_threshold(search, added);
    /* Each position takes half a complex degree of freedom from the estimate of the noise. */
    const double freedom = 1.0 - 0.5 * fit->model.count / (left->dimensions * search->snapshots);
    const double gain = (fit->model.ratio - base->model.ratio) * freedom;
    /* Channels' noise differs by some 2 dB, which a few dimensions cannot reveal. That lifts no
     * first source's ratio, since the covariance was equalised. */
    const double unseen = fit->model.count > 1 ? 0.1 / left->dimensions / left->dimensions : 0.0;
    /* A small array has too few channels to show that its errors are random, so explaining nearly
     * all of the signal will do. */
    const bool thorough = left->structured < 0.1 * explained(base, fit);
    const double snapshots = thorough ? search->snapshots : left->snapshots;
    return freedom > 0.0 && gain > threshold * (1.0 / snapshots + unseen);
}

/* The ratio of one dimension that is `strength` times as strong as the noise. */
static double dimension_ratio(double strength) {
    return strength > 1.0 ? strength - 1.0 - h2ad_log(strength) : 0.0;
}

/* Sources that add no eigenvalue only describe the shape of an eigenvector, and enough of them can
 * describe any shape. This is minus the log of the chance that they would fit a random one so
 * well. */
static double shape_evidence(const h2ad_search *search, const h2ad_fit *base, const h2ad_fit *fit) {
    const int apertures = search->manifold->apertures;
    const int added = fit->model.count - base->model.count;
    double evidence = -placements(search, added) - added * apertures;
    for (int a = 0; a < apertures; a++) {
        const int dimensions = search->manifold->aperture[a].channels - fit->model.count;
        if (dimensions > 1) {
            evidence += h2ad_max(dimensions - 0.5 * added / apertures, 0.0) *
                        h2ad_log(base->residual.aperture[a].unevenness /
                                 fit->residual.aperture[a].unevenness);
        }
    }
    return evidence;
}

/* What the newest source has brought. */
typedef struct novelty {
    bool independent; /* an eigenvalue: a waveform of its own */
    bool hollow;      /* no energy: it only mimics a correlation between the others */
    double uneven;    /* how many times less uneven the residual is */
} novelty;

static novelty novelty_of(const h2ad_search *search, const h2ad_fit *before, const h2ad_fit *fit) {
    const double noise = noise_of(fit);
    double fresh = 0.0;
    double own = 0.0;
    double uneven[2] = {0.0, 1e-100};
    for (int a = 0; a < search->manifold->apertures; a++) {
        const double volume =
            fit->residual.aperture[a].volume - before->residual.aperture[a].volume;
        const double energy =
            before->residual.aperture[a].energy - fit->residual.aperture[a].energy;
        fresh += dimension_ratio(energy / noise);
        if (fit->model.count <= search->manifold->aperture[a].channels) {
            own += dimension_ratio(h2ad_min(h2ad_exp(volume), energy) / noise);
        }
        uneven[0] += before->residual.aperture[a].unevenness;
        uneven[1] += fit->residual.aperture[a].unevenness;
    }
    const bool first = fit->model.count == 1;
    return (novelty){first || own * search->snapshots > h2ad_threshold(search, 1),
                     !first && fresh < 0.5 * (fit->model.ratio - before->model.ratio),
                     uneven[0] / uneven[1]};
}

/* I/Q imbalance that the channels share makes a faint copy of each source, at the opposite angle.
 */
static bool is_image(const h2ad_search *search, const h2ad_model *model) {
    const h2ad_wave *newest = &model->wave[model->count - 1];
    for (int i = 0; search->manifold->symmetric && i < model->count - 1; i++) {
        if (newest->power < 0.005 * model->wave[i].power &&
            h2ad_manifold_distance(newest->position, -model->wave[i].position) <
                0.1 * search->manifold->beam) {
            return true;
        }
    }
    return false;
}

/* Whether the newest source could be the array's errors, acting on the others. Errors of 8 degrees
 * or 1.2 dB rms make ghosts as strong as this, but none with a waveform of its own. */
static bool is_ghost(const h2ad_search *search, const h2ad_fit *before, const h2ad_fit *fit,
                     novelty brought) {
    double power = 0.0;
    for (int i = 0; i < before->model.count; i++) {
        power += before->model.wave[i].power * before->model.noise;
    }
    const double found = search->trace - before->residual.energy;
    const double energy = explained(before, fit) - fit->residual.structured;
    if (brought.hollow || is_image(search, &fit->model)) {
        return true;
    }
    if (brought.independent || energy > h2ad_min(0.8 * power, 0.025 * found)) {
        return false;
    }
    /* Errors are no plane wave, so a weak source is real if it leaves little but white noise. */
    return !(brought.uneven > 1.7 && fit->residual.snapshots > 0.5 * search->snapshots &&
             shape_evidence(search, before, fit) > 7.0);
}

/* Whether sources that are not yet credible might become so with one more. */
static bool promising(const h2ad_search *search, double gain, int pending) {
    if (search->snapshots > FEW_SNAPSHOTS) {
        return gain * search->snapshots > h2ad_threshold(search, 1);
    }
    return pending == 1 || gain * search->snapshots > 0.5 * search->log_cells;
}

bool h2ad_count_sources(h2ad_search *search, h2ad_fit *fit) {
    const int known = fit->model.count;
    const double least = search->snapshots > FEW_SNAPSHOTS ? 0.6 * h2ad_threshold(search, 1) : 0.0;
    h2ad_fit trial = *fit;
    int entangled = 0;
    for (int round = 0; round < 2 * search->capacity + 2; round++) {
        /* Single precision leaves structure 70 dB down. */
        if (trial.model.count == search->capacity || trial.residual.energy < 1e-6 * search->trace) {
            break;
        }
        const h2ad_fit before = trial;
        if (!h2ad_add_source(search, &trial, least / search->snapshots)) {
            break;
        }
        if (h2ad_drop_needless(search, &trial, false)) {
            if (trial.model.ratio <= before.model.ratio) {
                break;
            }
            *fit = trial.model.count <= fit->model.count ? trial : *fit;
            continue;
        }
        const novelty brought = novelty_of(search, &before, &trial);
        if (is_ghost(search, &before, &trial, brought)) {
            break;
        }
        entangled += !brought.independent;
        const double caution = h2ad_min(0.25 * trial.residual.dimensions, 6.0);
        if (h2ad_credible(search, fit, &trial) &&
            (!entangled || shape_evidence(search, fit, &trial) > caution)) {
            *fit = trial;
            entangled = 0;
        } else if (entangled == PATIENCE ||
                   !promising(search, trial.model.ratio - before.model.ratio,
                              trial.model.count - fit->model.count)) {
            break;
        }
    }
    return fit->model.count > known;
}
