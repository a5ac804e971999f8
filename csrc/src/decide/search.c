#include "decide/search.h"

enum {
    MOST_ROUNDS = 10,
    FEW_CHANNELS = 8,
    CROWD = 5,
    PATIENCE = 5 /* sources that are tried together before any of them is believed */
};

/* Up to this many snapshots, several sources can hide each other from a search for one. */
static const double FEW_SNAPSHOTS = 8.0;
/* Such a source is followed if it gains this share of the log of the beams in view. */
static const double PROMISING = 0.8;
/* A peak is refined if the scan gives it this share of what it must gain. */
static const double WORTH_REFINING = 0.6;
/* A source that is worth this many thresholds is not tried for dropping. */
static const double SAFE = 3.0;
/* In beams between placeholders, so that none falls on another or on its alias. */
static const double PLACEHOLDER_STEP = 0.37;

static double error_of(const h2ad_fit *fit) {
    return fit->evidence.flawed > 0.5 ? fit->evidence.error : 0.0;
}

void h2ad_consider(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    h2ad_weigh(inquiry, fit);
    if (fit->model.count == 1 && fit->evidence.fault == H2AD_REASON_GAINS) {
        inquiry->wrong_gains = h2ad_max(inquiry->wrong_gains, fit->evidence.total);
    }
    h2ad_fit *record = inquiry->record;
    int at = 0;
    while (at < inquiry->recorded && !h2ad_same_sources(inquiry, &record[at].model, &fit->model)) {
        at++;
    }
    at = h2ad_min_int(at, H2AD_RECORDED - 1);
    if (at < inquiry->recorded && h2ad_lead(&fit->evidence, &record[at].evidence) <= 0.0) {
        return;
    }
    inquiry->recorded = h2ad_max_int(inquiry->recorded, at + 1);
    for (; at > 0 && h2ad_lead(&fit->evidence, &record[at - 1].evidence) > 0.0; at--) {
        record[at] = record[at - 1];
    }
    record[at] = *fit;
}

void h2ad_settle(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    h2ad_consider(inquiry, fit);
    double before = H2AD_NO_RATIO;
    for (int pass = 0; inquiry->view == H2AD_SUBSPACES && fit->model.count > 0 && pass < 3 &&
                       fit->evidence.total > before + 1.0;
         pass++) {
        before = fit->evidence.total;
        h2ad_view_subspaces(inquiry, fit, error_of(fit), fit->evidence.fault);
        h2ad_refit(inquiry, &fit->model);
        h2ad_consider(inquiry, fit);
    }
}

void h2ad_return_to(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    const h2ad_evidence evidence = fit->evidence;
    if (fit->view == H2AD_COVARIANCES) {
        h2ad_view_covariances(inquiry, fit);
    } else {
        inquiry->view = H2AD_SUBSPACES;
        h2ad_weigh(inquiry, fit);
        h2ad_view_subspaces(inquiry, fit, error_of(fit), fit->evidence.fault);
    }
    h2ad_refit(inquiry, &fit->model);
    fit->evidence = evidence;
}

/* While neither fit explains the signal, the evidence is flat, and only the ratio leads on. */
bool h2ad_improves(const h2ad_inquiry *inquiry, const h2ad_fit *trial, const h2ad_fit *fit) {
    if (!fit->evidence.fault || !trial->evidence.fault || fit->view == H2AD_SUBSPACES) {
        return h2ad_lead(&trial->evidence, &fit->evidence) > 0.0;
    }
    const int added = trial->model.count - fit->model.count;
    return (trial->model.ratio - fit->model.ratio) * inquiry->problem.snapshots >
           added * h2ad_threshold(inquiry) + 1.0;
}

static int most_sources(const h2ad_inquiry *inquiry) {
    const h2ad_signals *signals = &inquiry->signals;
    /* Wax and Ziskind: k sources of rank r can be told apart if 2 k < channels + r. */
    const double channels = h2ad_most_separable(&inquiry->problem.manifold->layout) + 1.0;
    const double widest =
        channels > H2AD_MAX_SOURCES ? (double)inquiry->problem.manifold->widest : channels;
    const int most = inquiry->given ? inquiry->capacity
                                    : (int)h2ad_min(inquiry->capacity,
                                                    0.5 * (widest + inquiry->snapshots) - 1e-9);
    return inquiry->view == H2AD_SUBSPACES ? h2ad_min_int(most, signals->total + PATIENCE) : most;
}

/* The array's errors would now only bring ghosts, which the subspaces' view is proof against. */
static bool beyond_covariances(const h2ad_inquiry *inquiry, const h2ad_fit *fit) {
    return fit->model.count >= inquiry->given && fit->view == H2AD_COVARIANCES &&
           !fit->evidence.fault && !fit->evidence.ideal && !fit->evidence.strays;
}

/* Add sources for as long as they might lead to a better fit. */
static void grow(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    const h2ad_problem *problem = &inquiry->problem;
    const int most = most_sources(inquiry);
    const bool few = inquiry->view == H2AD_SUBSPACES || problem->snapshots <= FEW_SNAPSHOTS;
    const double promising = few ? PROMISING * inquiry->log_cells + 1.0 : h2ad_threshold(inquiry);
    h2ad_fit trial = *fit;
    h2ad_model *model = &trial.model;
    bool reweighted = false;
    for (int round = 0, pending = 0; round < 2 * most + 2 && model->count < most; round++) {
        if (inquiry->view == H2AD_SUBSPACES && (trial.evidence.strays || model->count == 0)) {
            h2ad_weigh(inquiry, &trial);
            h2ad_view_subspaces(inquiry, &trial, error_of(&trial), true);
            h2ad_refit(inquiry, model);
            reweighted = true;
        } else if (inquiry->view == H2AD_COVARIANCES) {
            const bool futile =
                trial.evidence.fault && model->count >= inquiry->signals.total + PATIENCE;
            if (futile || beyond_covariances(inquiry, fit) ||
                model->noise * problem->channels < H2AD_DYNAMIC_RANGE * problem->trace) {
                break;
            }
            if (trial.evidence.fault) {
                h2ad_correct_suspect(inquiry, model);
            }
        }
        const double before = model->ratio;
        const int room = h2ad_min_int(inquiry->signals.most, most) - model->count;
        if (!h2ad_add_sources(inquiry, h2ad_max_int(room, 1),
                              few ? 0.0 : WORTH_REFINING * promising, model)) {
            break;
        }
        h2ad_drop_needless(inquiry, false, model);
        const double gain = (model->ratio - before) * problem->snapshots;
        h2ad_consider(inquiry, &trial);
        const bool close = trial.evidence.total > fit->evidence.total - H2AD_IN_REACH;
        if (inquiry->view == H2AD_SUBSPACES && (close || gain > promising)) {
            h2ad_settle(inquiry, &trial);
            reweighted = true;
        }
        if (h2ad_improves(inquiry, &trial, fit)) {
            *fit = trial;
            pending = 0;
            reweighted = false;
        } else if (pending >= PATIENCE ||
                   (gain < promising && !(few && pending == 0 && fit->view == H2AD_COVARIANCES))) {
            break;
        } else {
            pending++;
        }
    }
    if (reweighted) {
        h2ad_return_to(inquiry, fit);
    }
}

/* Drop the sources that the evidence is better without. */
static bool prune(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    const int before = fit->model.count;
    while (fit->model.count > 1) {
        const double worth = fit->model.source[h2ad_least_worthy(&fit->model)].worth;
        if (fit->evidence.ideal &&
            worth * inquiry->problem.snapshots > SAFE * h2ad_threshold(inquiry)) {
            break;
        }
        h2ad_fit trial = *fit;
        h2ad_drop_least(inquiry, &trial.model);
        h2ad_consider(inquiry, &trial);
        if (!h2ad_improves(inquiry, &trial, fit)) {
            break;
        }
        *fit = trial;
        h2ad_settle(inquiry, fit);
    }
    return fit->model.count < before;
}

bool h2ad_miswired(const h2ad_inquiry *inquiry, const h2ad_fit *fit) {
    /* Coherent sources, or large errors, give equal levels in all channels only by chance. */
    return (fit->model.count > 1 || fit->evidence.fault == H2AD_REASON_WAVEFRONT ||
            fit->evidence.phase_error > H2AD_LARGE_PHASE_ERROR) &&
           h2ad_wiring_evidence(inquiry) > fit->evidence.total - H2AD_FURTHER_PRICE;
}

/* Enough sources fit any phases, and looking for them would take a hundred times as long. On a
 * few channels the search is short, and a source with its echo can look miswired until it ends. */
static bool hopeless(const h2ad_inquiry *inquiry, const h2ad_fit *fit) {
    return fit->evidence.fault && inquiry->problem.channels > FEW_CHANNELS &&
           h2ad_miswired(inquiry, fit);
}

/* From the finding's fit to the best that the present view leads to. */
static void explore(h2ad_inquiry *inquiry, h2ad_finding *finding) {
    h2ad_fit *fit = &finding->fit;
    finding->rivals = (h2ad_rivals){.count = 0};
    for (int round = 1; round <= MOST_ROUNDS; round++) {
        grow(inquiry, fit);
        prune(inquiry, fit);
        if ((fit->model.count == 1 && beyond_covariances(inquiry, fit)) || hopeless(inquiry, fit)) {
            break;
        }
        const bool moved = h2ad_review(inquiry, finding);
        if (moved && inquiry->view == H2AD_SUBSPACES) {
            h2ad_settle(inquiry, fit);
        }
        const bool changed = moved && !(fit->model.count == 1 && fit->evidence.ideal);
        if (round == MOST_ROUNDS || !(changed || h2ad_rebuild(inquiry, finding))) {
            break;
        }
        h2ad_settle(inquiry, fit);
    }
}

/* The way to the best fit may have passed it by. */
static void recall(h2ad_inquiry *inquiry, h2ad_finding *finding) {
    if (h2ad_lead(&inquiry->record->evidence, &finding->fit.evidence) > 0.0 &&
        !h2ad_same_sources(inquiry, &inquiry->record->model, &finding->fit.model)) {
        finding->fit = *inquiry->record;
        h2ad_return_to(inquiry, &finding->fit);
        h2ad_review(inquiry, finding);
    }
}

/* Whether every look shows each given source so plainly that no other places could fit as well. */
static bool beyond_rivals(const h2ad_inquiry *inquiry) {
    bool beyond = inquiry->given <= inquiry->problem.manifold->distinct && !inquiry->problem.dead;
    for (int look = 0; beyond && look < h2ad_look_count(inquiry); look++) {
        const h2ad_signal_space *space = &inquiry->signals.look[look];
        beyond = space->rank == inquiry->given &&
                 space->component[space->rank - 1].gain >
                     2.0 * (h2ad_look_size(inquiry, look) + H2AD_IN_REACH);
    }
    return beyond;
}

/* Fit the hints, and return whether the ideal model then leaves nothing. */
static bool follow_hints(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    const h2ad_manifold *manifold = inquiry->problem.manifold;
    double energy = 0.0;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        energy += inquiry->signals.look[look].component[inquiry->given / 2].energy;
    }
    fit->model.count = inquiry->given;
    for (int i = 0; i < inquiry->given; i++) {
        fit->model.source[i] =
            (h2ad_arrival){.place = manifold->locate(manifold, inquiry->hints[i])};
        fit->snr[i] = energy;
    }
    h2ad_view_covariances(inquiry, fit);
    double heard = 1e-100;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const h2ad_split a = inquiry->problem.fit.product;
        h2ad_respond(&inquiry->problem, look, fit->model.source[0].place, a, H2AD_NO_SPLIT);
        heard += h2ad_dot(h2ad_look_entries(manifold, look), a, a).re;
    }
    for (int i = 0; i < inquiry->given; i++) {
        fit->model.source[i].power = h2ad_clamp(energy / heard, 1e-15, 1e20);
    }
    h2ad_refit(inquiry, &fit->model);
    if (fit->model.ratio == H2AD_NO_RATIO) {
        return false;
    }
    h2ad_consider(inquiry, fit);
    return fit->evidence.ideal;
}

/* Take a later finding if it passes the `first` one's evidence. The same places are better from the
 * subspaces, whatever else the covariances hear. */
static void prefer(const h2ad_inquiry *inquiry, const h2ad_finding *later, double first,
                   h2ad_finding *finding) {
    if (later->fit.evidence.total > first ||
        h2ad_same_sources(inquiry, &later->fit.model, &finding->fit.model)) {
        *finding = *later;
    }
}

/* Independence misplaces correlated sources, so a fuller fit that was passed over may yet explain
 * what the `best` does not. */
static void enter_subspaces(h2ad_inquiry *inquiry, const h2ad_fit *best, h2ad_fit *fit) {
    const h2ad_fit *fullest = best;
    for (int i = 0; best->evidence.fault && i < inquiry->recorded; i++) {
        fullest =
            inquiry->record[i].model.ratio > fullest->model.ratio ? &inquiry->record[i] : fullest;
    }
    inquiry->view = H2AD_SUBSPACES;
    *fit = *fullest;
    h2ad_settle(inquiry, fit);
    if (fullest != best && h2ad_lead(&fit->evidence, &best->evidence) < 0.0) {
        *fit = *best;
        h2ad_settle(inquiry, fit);
    }
}

void h2ad_search(h2ad_inquiry *inquiry, h2ad_finding *finding) {
    h2ad_fit *fit = &finding->fit;
    const bool subspaces = inquiry->signals.total > 0;
    /* The harmonics of clipping, and rough noise, mislead a fit of the whole covariances. */
    const bool impure = inquiry->looks->clipped > 0.0 || inquiry->roughness > 1.0;
    const bool subspaces_alone = subspaces && impure;
    inquiry->recorded = 0;
    inquiry->wrong_gains = H2AD_NO_RATIO;
    const bool sure = inquiry->hints && !impure && beyond_rivals(inquiry);
    /* A crowd is slow to gather, so even doubtful hints are the better start. */
    const bool crowd = inquiry->hints && !impure && inquiry->given >= CROWD &&
                       inquiry->signals.most > inquiry->given / 2 && h2ad_look_count(inquiry) == 1;
    const bool followed = (sure || crowd) && follow_hints(inquiry, fit);
    if (followed && sure) {
        finding->rivals.count = 0;
        finding->rivals.doubt = 0.0;
        return;
    }
    if (!followed) {
        fit->model.count = 0;
        h2ad_view_covariances(inquiry, fit);
        h2ad_refit(inquiry, &fit->model);
        h2ad_consider(inquiry, fit);
    }
    if (!subspaces_alone) {
        explore(inquiry, finding);
        recall(inquiry, finding);
    }
    if (!subspaces || (fit->evidence.ideal && !subspaces_alone)) {
        return;
    }
    h2ad_finding other;
    enter_subspaces(inquiry, fit, &other.fit);
    explore(inquiry, &other);
    const double first = fit->evidence.total;
    prefer(inquiry, &other, first, finding);
    if (other.fit.evidence.ideal && !subspaces_alone) {
        h2ad_view_covariances(inquiry, &other.fit);
        h2ad_refit(inquiry, &other.fit.model);
        h2ad_consider(inquiry, &other.fit);
        explore(inquiry, &other);
        if (other.fit.evidence.ideal) {
            prefer(inquiry, &other, first, finding);
        }
    }
    if (fit->view != inquiry->view || fit->view == H2AD_SUBSPACES) {
        h2ad_return_to(inquiry, fit);
    }
    recall(inquiry, finding);
}

/* A source where none shows, so that a given count is always met. */
static void add_placeholder(const h2ad_manifold *manifold, h2ad_model *model) {
    const h2ad_step step = {{PLACEHOLDER_STEP * model->count * manifold->beam, 0.0}};
    const h2ad_place middle = manifold->grid_place(manifold, 0.0, 0.0);
    model->source[model->count++] =
        (h2ad_arrival){.place = manifold->move(manifold, middle, step), .power = 1e-15};
}

void h2ad_force_count(h2ad_inquiry *inquiry, int count, h2ad_finding *finding) {
    h2ad_fit *fit = &finding->fit;
    h2ad_model *model = &fit->model;
    if (fit->evidence.fault || model->count < count) {
        h2ad_view_covariances(inquiry, fit);
        h2ad_refit(inquiry, model);
    }
    while (model->count > count) {
        h2ad_drop_least(inquiry, model);
    }
    while (model->count < count) {
        if (!(fit->evidence.fault ? h2ad_add_guess(inquiry, model)
                                  : h2ad_add_sources(inquiry, 1, -1.0, model))) {
            add_placeholder(inquiry->problem.manifold, model);
        }
    }
    h2ad_weigh(inquiry, fit);
}
