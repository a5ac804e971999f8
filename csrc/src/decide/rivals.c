/* Whether other places could stand in for a fit's sources. */
#include "decide/search.h"

#include "decide/rules.h"

/* Up to this many thresholds, a source can have rivals in the noise, whatever the sidelobes. */
static const double WEAK = 4.0;
/* Under this many, it does not earn its price. */
static const double NEEDLESS = 0.7;

typedef enum outcome { HELD, MOVED, DROP } outcome;

static bool near(const h2ad_inquiry *inquiry, h2ad_place a, h2ad_place b) {
    const h2ad_manifold *manifold = inquiry->problem.manifold;
    return h2ad_distance(manifold, a, b) < H2AD_SAME_PEAK * manifold->beam;
}

int h2ad_newcomer(const h2ad_inquiry *inquiry, const h2ad_model *trial, const h2ad_model *model) {
    for (int i = 0; i < trial->count; i++) {
        bool known = false;
        for (int j = 0; j < model->count && !known; j++) {
            known = near(inquiry, trial->source[i].place, model->source[j].place);
        }
        if (!known) {
            return i;
        }
    }
    return -1;
}

bool h2ad_same_sources(const h2ad_inquiry *inquiry, const h2ad_model *a, const h2ad_model *b) {
    return a->count == b->count && h2ad_newcomer(inquiry, a, b) < 0 &&
           h2ad_newcomer(inquiry, b, a) < 0;
}

double h2ad_margin(const h2ad_evidence *fit, const h2ad_evidence *rival) {
    const double margin = h2ad_lead(fit, rival);
    return fit->caution > 1.0 && !fit->strays ? h2ad_min(margin, fit->cautious - rival->cautious)
                                              : margin;
}

/* How far below a fit's ratio a rival can lie and still matter. A rival may put its misfit down to
 * the array's errors, which costs it only the logarithm, for each degree of freedom. */
double h2ad_reach_of(const h2ad_inquiry *inquiry, const h2ad_fit *fit) {
    const h2ad_evidence *evidence = &fit->evidence;
    if (evidence->fault) {
        return 0.0;
    }
    const double freedom = evidence->freedom + H2AD_ORDINARY_FREEDOM;
    const double growth = h2ad_exp(H2AD_IN_REACH / freedom) - 1.0;
    double nats = inquiry->signals.total > 0 ? freedom * growth : H2AD_IN_REACH;
    if (fit->view == H2AD_SUBSPACES) {
        /* There the misfit is the noise, which all dimensions share. */
        nats *= inquiry->problem.channels * inquiry->problem.snapshots / freedom;
    }
    const double error =
        fit->view == H2AD_SUBSPACES && evidence->flawed > 0.5 ? evidence->error : 0.0;
    const double caution =
        error > 0.0 ? h2ad_min(evidence->caution, H2AD_ORDINARY_ERROR / error) : evidence->caution;
    return nats * (1.0 + caution) / inquiry->problem.snapshots;
}

typedef struct contest {
    int count;
    h2ad_place place[H2AD_MAX_ALIASES + 1];
    double total[H2AD_MAX_ALIASES + 1], exact[H2AD_MAX_ALIASES + 1], cautious[H2AD_MAX_ALIASES + 1];
} contest;

static void enter(contest *c, h2ad_place place, const h2ad_evidence *evidence) {
    c->place[c->count] = place;
    c->total[c->count] = evidence->total;
    c->exact[c->count] = evidence->exact;
    c->cautious[c->count] = evidence->cautious;
    c->count = h2ad_min_int(c->count + 1, H2AD_MAX_ALIASES);
}

static bool entered(const h2ad_inquiry *inquiry, const contest *c, h2ad_place place) {
    bool found = false;
    for (int i = 0; i < c->count && !found; i++) {
        found = near(inquiry, c->place[i], place);
    }
    return found;
}

static void tally(const contest *c, const h2ad_evidence *holder, h2ad_rivals *rivals) {
    double others = 0.0;
    for (int i = 0; i < c->count; i++) {
        const double behind = h2ad_margin(holder, &(h2ad_evidence){.total = c->total[i],
                                                                   .exact = c->exact[i],
                                                                   .cautious = c->cautious[i]});
        others += h2ad_odds_of(behind);
        if (behind < H2AD_LISTED && rivals->count < H2AD_MAX_ALIASES) {
            rivals->place[rivals->count++] = c->place[i];
        }
    }
    rivals->doubt += others / (1.0 + others);
}

/* Refine each peak in the source's place, and leave the fit with the likeliest. */
static outcome hold_contest(h2ad_inquiry *inquiry, int source, h2ad_finding *finding) {
    h2ad_fit *fit = &finding->fit;
    const h2ad_peaks *peaks = h2ad_peaks_without(inquiry, &fit->model, source);
    const h2ad_place start = fit->model.source[source].place;
    h2ad_place holder = start;
    double hopeless = fit->model.ratio - h2ad_reach_of(inquiry, fit);
    bool moved = false;
    contest c;
    c.count = 0;
    for (int i = 0; i < peaks->count; i++) {
        const h2ad_peak *peak = &peaks->peak[i];
        if (peaks->base + peak->bound < hopeless || near(inquiry, peak->place, start)) {
            continue;
        }
        h2ad_fit trial = *fit;
        h2ad_try_peak(inquiry, source, peak, H2AD_COARSE_FIT / inquiry->problem.snapshots, hopeless,
                      &trial.model);
        const int novel =
            trial.model.ratio > hopeless ? h2ad_newcomer(inquiry, &trial.model, &fit->model) : -1;
        if (novel < 0 || entered(inquiry, &c, trial.model.source[novel].place)) {
            continue;
        }
        h2ad_consider(inquiry, &trial);
        if (h2ad_improves(inquiry, &trial, fit)) {
            enter(&c, holder, &fit->evidence);
            *fit = trial;
            holder = fit->model.source[novel].place;
            hopeless = fit->model.ratio - h2ad_reach_of(inquiry, fit);
            moved = true;
            /* Any peak of the noise would stand in for a source that is now needless. */
            if (fit->model.count > 1 &&
                h2ad_thresholds_of(inquiry, &fit->model, h2ad_least_worthy(&fit->model)) <
                    NEEDLESS &&
                fit->evidence.ideal) {
                finding->rivals.doubt = 1.0;
                return DROP;
            }
        } else {
            enter(&c, trial.model.source[novel].place, &trial.evidence);
        }
    }
    tally(&c, &fit->evidence, &finding->rivals);
    return moved ? MOVED : HELD;
}

bool h2ad_review(h2ad_inquiry *inquiry, h2ad_finding *finding) {
    const h2ad_model *model = &finding->fit.model;
    bool moved = false;
    finding->rivals.doubt = 0.0;
    finding->rivals.count = 0;
    for (int source = 0; source < model->count; source++) {
        if (model->source[source].doubtful || model->count == 1 ||
            h2ad_thresholds_of(inquiry, model, source) < WEAK) {
            const outcome end = hold_contest(inquiry, source, finding);
            if (end == DROP) {
                return true;
            }
            moved |= end == MOVED;
        }
    }
    return moved;
}
