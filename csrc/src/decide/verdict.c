#include "decide/verdict.h"

#include "decide/dead.h"
#include "decide/errors.h"
#include "decide/noise.h"
#include "decide/rough.h"
#include "decide/rules.h"
#include "decide/search.h"
#include "h2ad/elementary.h"

enum { POINTS_A_BEAM = 4, LEVELS_AT_ONCE = 128 };

/* One kind of noise is not tried if it leaves this many more components than another explains. */
enum { MOST_SURPLUS = 2 };

/* Fits that the search passed on its way may be rivals too. True if one has another count. */
static bool add_recorded_rivals(const h2ad_inquiry *inquiry, h2ad_finding *finding) {
    const h2ad_fit *fit = &finding->fit;
    h2ad_rivals *rivals = &finding->rivals;
    bool recount = false;
    for (int i = 0; i < inquiry->recorded; i++) {
        const h2ad_fit *other = &inquiry->record[i];
        const int novel = h2ad_newcomer(inquiry, &other->model, &fit->model);
        const int lost = h2ad_newcomer(inquiry, &fit->model, &other->model);
        const double behind = other->model.count == fit->model.count
                                  ? h2ad_margin(&fit->evidence, &other->evidence)
                                  : h2ad_lead(&fit->evidence, &other->evidence);
        if (novel >= 0 && lost >= 0) {
            const double odds = h2ad_odds_of(behind);
            const double doubt = odds / (1.0 + odds);
            if (doubt > H2AD_MOST_DOUBT && rivals->count == 0) {
                rivals->place[rivals->count++] = other->model.source[novel].place;
            }
            rivals->doubt = h2ad_max(rivals->doubt, doubt);
        } else if (other->model.count != fit->model.count && other->model.count > 0) {
            /* A source behind others' aliases may pass the test of noise, and not earn its price.
             */
            const bool hidden = fit->evidence.ideal && other->view == fit->view &&
                                fit->view == H2AD_COVARIANCES &&
                                other->model.count == fit->model.count + 1 &&
                                (other->model.ratio - fit->model.ratio) * inquiry->snapshots >
                                    h2ad_threshold(inquiry) + H2AD_FURTHER_PRICE;
            recount |= hidden || behind < H2AD_FURTHER_PRICE;
        }
    }
    return recount && !inquiry->given;
}

/* The eigenvalues of correlated noise fall by small steps, and those of sources seldom do. */
static bool fades_into_noise(const h2ad_inquiry *inquiry) {
    bool fades = false;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const h2ad_signal_space *space = &inquiry->signals.look[look];
        fades |= space->rank == 0 || space->component[space->rank - 1].value < H2AD_NOISE_STEP;
    }
    return fades;
}

/* Where signals fill all dimensions but one, that one may be a source too, and not the noise. */
static bool may_be_fuller(const h2ad_inquiry *inquiry, const h2ad_fit *fit) {
    const int filled = h2ad_max_int(inquiry->signals.most, fit->model.count);
    return !inquiry->given && fit->model.count > 2 && filled + 1 >= inquiry->problem.channels &&
           (fit->evidence.flawed > 0.5 || fit->evidence.strays || fades_into_noise(inquiry));
}

/* A crowd whose last eigenvalue is all but lost in the noise can shift as a whole. Its fit then
 * spreads the sources evenly, and so looks far more precise than it is. */
static bool may_have_shifted(const h2ad_inquiry *inquiry, const h2ad_fit *fit) {
    const h2ad_signal_space *space = inquiry->signals.look;
    const int count = fit->model.count;
    const int channels = inquiry->problem.channels;
    if (H2AD_MAX_SOURCES < H2AD_LEAST_SHIFTING || inquiry->given < H2AD_LEAST_SHIFTING ||
        2 * count <= channels || h2ad_look_count(inquiry) > 1 || space->rank <= count / 2) {
        return false;
    }
    const h2ad_component hidden = {.energy = sqrt(channels / inquiry->snapshots)};
    const h2ad_component *last = space->rank < count ? &hidden : &space->component[count - 1];
    return last->gain < H2AD_CROWD_NATS &&
           last->energy < H2AD_CROWD_SHARE * space->component[count / 2].energy;
}

/* What is wrong with the best fit of any count. */
static h2ad_reason judge(h2ad_inquiry *inquiry, h2ad_finding *finding) {
    const h2ad_evidence *evidence = &finding->fit.evidence;
    const int count = finding->fit.model.count;
    if (h2ad_miswired(inquiry, &finding->fit)) {
        return H2AD_REASON_WIRING;
    }
    if (evidence->fault || count == 0) {
        return evidence->fault ? evidence->fault : H2AD_REASON_NOISE;
    }
    const bool recount =
        add_recorded_rivals(inquiry, finding) || may_be_fuller(inquiry, &finding->fit);
    const bool aliased =
        finding->rivals.doubt > H2AD_MOST_DOUBT || h2ad_tangled(inquiry, &finding->fit);
    /* Sources on each other's aliases can make up any levels. */
    const double lead =
        aliased || recount || !evidence->witnessed ? -0.5 * H2AD_NO_RATIO : H2AD_IN_REACH;
    if (count > 1 && inquiry->wrong_gains > evidence->total - lead) {
        return H2AD_REASON_GAINS;
    }
    return aliased                                    ? H2AD_REASON_ALIAS
           : recount || count < inquiry->given        ? H2AD_REASON_COUNT
           : may_have_shifted(inquiry, &finding->fit) ? H2AD_REASON_UNRESOLVED
                                                      : H2AD_REASON_NONE;
}

H2AD_OWN_FRAME static void report(h2ad_inquiry *inquiry, const h2ad_finding *finding,
                                  h2ad_reason reason, h2ad_result *result) {
    const h2ad_manifold *manifold = inquiry->problem.manifold;
    const h2ad_spread exact = {{0.0, 0.0}, 0.0};
    const bool explained =
        reason == H2AD_REASON_NONE || h2ad_status_of(reason) == H2AD_STATUS_AMBIGUOUS;
    h2ad_bearing bearings[H2AD_MAX_SOURCES];
    int count = finding->fit.model.count;
    if (count > 0) {
        h2ad_measure_bearings(inquiry, &finding->fit, bearings);
    }
    count = inquiry->given ? count : h2ad_merge_bearings(inquiry, &finding->fit, bearings);
    result->count = count;
    result->alias_count = 0;
    for (int i = 0; reason == H2AD_REASON_ALIAS && i < finding->rivals.count; i++) {
        const h2ad_place place = finding->rivals.place[i];
        if (result->alias_count < H2AD_MAX_ALIASES) {
            result->aliases[result->alias_count++] =
                manifold->describe(manifold, place, exact).direction;
        }
        manifold->add_copies(manifold, place, exact, result);
    }
    for (int i = 0; i < count; i++) {
        const h2ad_bearing *bearing = &bearings[i];
        result->sources[i] =
            h2ad_source_at(manifold, bearing->place, bearing->spread, bearing->snr);
        result->sources[i].systematic = bearing->systematic;
        if (explained) {
            manifold->add_copies(manifold, bearing->place, bearing->spread, result);
        }
        if (!reason && !h2ad_resolved(manifold->axes, manifold->beam, bearing->spread,
                                      result->sources[i].std)) {
            reason = H2AD_REASON_UNRESOLVED;
        }
    }
    result->reason = !reason && result->alias_count > 0 ? H2AD_REASON_ALIAS : reason;
    result->status = h2ad_status_of(result->reason);
}

/* The best fit in one kind of noise, before its count is met. */
typedef struct conclusion {
    double evidence;
    int count;
    h2ad_reason reason;
} conclusion;

/* Search, judge and meet the count, in the present noise. */
static conclusion conclude(h2ad_inquiry *inquiry, h2ad_finding *finding) {
    h2ad_search(inquiry, finding);
    const bool skirted = !inquiry->given && h2ad_drop_skirts(inquiry, &finding->fit.model);
    const int found = finding->fit.model.count;
    if (skirted || (inquiry->given && found > inquiry->given)) {
        h2ad_force_count(inquiry, skirted ? found : inquiry->given, finding);
        inquiry->recorded = 0;
        h2ad_review(inquiry, finding);
    }
    const conclusion best = {finding->fit.evidence.total, finding->fit.model.count,
                             judge(inquiry, finding)};
    /* Of a signal that nothing explains, only the best guess is worth giving. */
    const bool guess = h2ad_status_of(best.reason) == H2AD_STATUS_MISMATCH &&
                       (best.reason != H2AD_REASON_CROWDED || found == 0);
    const int wanted = inquiry->given ? inquiry->given : guess ? 1 : found;
    if (wanted != finding->fit.model.count) {
        finding->fit.model.count = guess && wanted == 1 ? 0 : finding->fit.model.count;
        h2ad_force_count(inquiry, wanted, finding);
    }
    return best;
}

/* The hardware that a result was reached with. */
typedef struct hardware {
    h2ad_noise_kind noise;
    bool rough;
    h2ad_dead dead;
    double evidence;
    bool ideal;
} hardware;

/* The kinds of noise, as far as they have been tried. */
typedef struct trials {
    h2ad_suspicion due[H2AD_NOISE_KINDS];
    bool suspected;                 /* whether `due` has been worked out */
    int white_rank, explained_rank; /* in white noise, and in the best that explains them */
    int count, winner;
    conclusion of[2 * H2AD_NOISE_KINDS];
    hardware best;
} trials;

static void suspect_noises(const h2ad_inquiry *inquiry, trials *t) {
    for (int kind = H2AD_UNEQUAL; !t->suspected && kind < H2AD_NOISE_KINDS; kind++) {
        t->due[kind] = h2ad_suspect_noise(inquiry, (h2ad_noise_kind)kind);
    }
    t->suspected = true;
}

/* Signals that are unexplained or faint may be the noise's. */
static void reconsider_noises(const h2ad_inquiry *inquiry, const h2ad_fit *fit, bool mismatch,
                              trials *t) {
    h2ad_suspicion *due = t->due;
    int faint = 0;
    for (int k = 0; k < fit->model.count; k++) {
        faint += fit->snr[k] * inquiry->problem.channels < H2AD_NOISE_RANGE;
    }
    /* Enough sources with one waveform can make up any component. */
    const bool unexplained =
        mismatch || fit->evidence.strays ||
        (faint > 0 && inquiry->signals.most > 0 && fit->model.count > inquiry->signals.total);
    if (faint > 0 && t->best.noise == H2AD_WHITE) {
        suspect_noises(inquiry, t);
    }
    if (unexplained || (faint > 0 && due[H2AD_UNEQUAL])) {
        due[H2AD_UNEQUAL] = H2AD_LIKELY;
    }
    /* Unequal powers hide a leak from its test. */
    const bool hidden = t->best.noise == H2AD_UNEQUAL && inquiry->signals.total > 0;
    if (unexplained || (faint > 0 && (due[H2AD_CORRELATED] || hidden)) ||
        (faint > 1 && fades_into_noise(inquiry))) {
        due[H2AD_CORRELATED] = H2AD_LIKELY;
    }
    if (due[H2AD_DIFFUSE] && (unexplained || faint > 1)) {
        due[H2AD_DIFFUSE] = H2AD_LIKELY;
    }
}

/* Conclude in the present noise, which has this `evidence` of its own, and keep the best result. */
static void try_noise(h2ad_inquiry *inquiry, h2ad_noise_kind kind, double evidence, trials *t,
                      h2ad_result *result) {
    h2ad_finding finding;
    conclusion *found = &t->of[t->count++];
    *found = conclude(inquiry, &finding);
    found->evidence += evidence;
    /* A source that was promised is seldom too faint to show, and more seldom still in noise that
     * could be made of it. */
    const bool rough = inquiry->roughness > 1.0;
    const int missing =
        h2ad_max_int(inquiry->given - found->count, 0) * (kind > H2AD_UNEQUAL || rough ? 2 : 1);
    evidence = found->evidence - missing * (h2ad_threshold(inquiry) + H2AD_STRAY_PRICE);
    if (evidence > t->best.evidence) {
        const bool mismatch = h2ad_status_of(found->reason) == H2AD_STATUS_MISMATCH;
        t->winner = t->count - 1;
        t->best = (hardware){.noise = kind,
                             .rough = rough,
                             .evidence = evidence,
                             .ideal = kind == H2AD_WHITE && !rough && finding.fit.evidence.ideal};
        if (!rough) {
            t->explained_rank = mismatch ? t->white_rank : inquiry->signals.total;
            reconsider_noises(inquiry, &finding.fit, mismatch, t);
        }
        report(inquiry, &finding, found->reason, result);
    }
}

/* Try one kind smooth and rough, each where it could be the best. */
static void try_kind(h2ad_inquiry *inquiry, h2ad_noise_kind kind, trials *t, h2ad_result *result) {
    const double evidence = h2ad_adopt_noise(inquiry, kind);
    if (kind != H2AD_WHITE && (!inquiry->problem.whiteners || inquiry->signals.overflowed)) {
        return;
    }
    const h2ad_rough rough = h2ad_measure_roughness(inquiry);
    if (kind == H2AD_WHITE ||
        (inquiry->signals.total <= t->explained_rank + MOST_SURPLUS &&
         evidence + inquiry->signals.evidence + h2ad_threshold(inquiry) > t->best.evidence)) {
        try_noise(inquiry, kind, evidence, t, result);
    }
    if (rough.times > 1.0 && evidence + rough.hoped > t->best.evidence - H2AD_FURTHER_PRICE) {
        try_noise(inquiry, kind, evidence + h2ad_adopt_roughness(inquiry, &rough), t, result);
    }
}

/* Give the result of the kind of noise with the most evidence, and leave the looks white. */
static hardware try_noises(h2ad_inquiry *inquiry, h2ad_result *result) {
    static const h2ad_noise_kind ORDER[] = {H2AD_DIFFUSE, H2AD_UNEQUAL, H2AD_CORRELATED, H2AD_WHITE,
                                            H2AD_DIFFUSE, H2AD_UNEQUAL, H2AD_CORRELATED};
    const bool estimable = inquiry->snapshots >= H2AD_LEAST_CENTRED;
    const double white = inquiry->signals.evidence;
    const double source = h2ad_component_price(inquiry, 0);
    bool tried[H2AD_NOISE_KINDS] = {false};
    trials t = {.due[H2AD_WHITE] = H2AD_LIKELY,
                .suspected = !estimable,
                .white_rank = inquiry->signals.total,
                .explained_rank = inquiry->signals.total,
                .best.evidence = -DBL_MAX};
    if (!inquiry->signals.plain) {
        suspect_noises(inquiry, &t);
    }
    for (size_t i = 0; i < sizeof ORDER / sizeof ORDER[0]; i++) {
        const h2ad_noise_kind kind = ORDER[i];
        const int surplus = t.white_rank - t.explained_rank;
        const bool worth = kind != H2AD_WHITE ? estimable
                                              : surplus <= MOST_SURPLUS ||
                                                    white - surplus * source > t.best.evidence;
        if (worth && t.due[kind] == H2AD_LIKELY && !tried[kind]) {
            tried[kind] = true;
            try_kind(inquiry, kind, &t, result);
        }
    }
    const conclusion *best = &t.of[t.winner];
    for (int i = 0; i < t.count; i++) {
        if (result->status == H2AD_STATUS_OK && t.of[i].count != best->count &&
            t.of[i].evidence > best->evidence - H2AD_FURTHER_PRICE) {
            result->status = H2AD_STATUS_AMBIGUOUS;
            result->reason = H2AD_REASON_COUNT;
        }
    }
    h2ad_restore_noise(inquiry);
    return t.best;
}

/* A dead channel is a fault, and could be any channel. */
static bool better_without(const h2ad_inquiry *inquiry, const hardware *rest, h2ad_reason reason,
                           const hardware *whole, h2ad_reason whole_reason) {
    const double price =
        rest->dead.count * (H2AD_FAULT_PRICE + h2ad_log(inquiry->problem.channels));
    return h2ad_status_of(whole_reason) == H2AD_STATUS_MISMATCH
               ? h2ad_status_of(reason) != H2AD_STATUS_MISMATCH
               : rest->evidence - price > whole->evidence;
}

/* The same, without any channels that are likelier dead than not. */
static hardware decide(h2ad_inquiry *inquiry, h2ad_result *result) {
    const h2ad_dead silent =
        inquiry->signals.most > 1 ? h2ad_leave_out_dead(inquiry, NULL) : (h2ad_dead){0};
    hardware best = try_noises(inquiry, result);
    best.dead = silent;
    const bool settled = best.ideal || silent.count > 0 || result->reason == H2AD_REASON_WIRING;
    const h2ad_dead dead = settled ? (h2ad_dead){0} : h2ad_leave_out_dead(inquiry, result);
    if (dead.count > 0) {
        const h2ad_result first = *result;
        hardware rest = try_noises(inquiry, result);
        rest.dead = dead;
        if (dead.silent || better_without(inquiry, &rest, result->reason, &best, first.reason)) {
            best = rest;
        } else {
            h2ad_restore_dead(inquiry, &dead);
            *result = first;
        }
    }
    result->dead_count = best.dead.count;
    for (int i = 0; i < best.dead.count; i++) {
        result->dead[i] = (uint16_t)best.dead.channel[i];
    }
    return best;
}

void h2ad_give_verdict(const h2ad_plan *plan, const h2ad_manifold *manifold, int sources,
                       const h2ad_direction *hints, h2ad_looks *looks, h2ad_arena scratch,
                       h2ad_result *result) {
    h2ad_inquiry inquiry;
    h2ad_inquiry_take(plan, manifold, sources, &scratch, &inquiry);
    h2ad_inquiry_open(&inquiry, looks);
    inquiry.hints = hints;
    const hardware found = decide(&inquiry, result);
    h2ad_restore_dead(&inquiry, &found.dead);
}

int h2ad_subspace_rank(const h2ad_plan *plan, const h2ad_manifold *manifold, h2ad_looks *looks,
                       h2ad_arena scratch) {
    h2ad_result counted = {.count = plan->options.sources};
    if (counted.count == 0) {
        h2ad_give_verdict(plan, manifold, 0, NULL, looks, scratch, &counted);
    }
    return h2ad_max_int(counted.count, 1);
}

const char *h2ad_verdict_refusal(const h2ad_array *array, const h2ad_options *options) {
    const h2ad_layout layout = h2ad_method_layout(array, options->method);
    const int capacity = h2ad_most_separable(&layout);
    if (capacity == 0) {
        return "a direction needs 2 channels that share a phase reference: give a group 2 "
               "subarrays, or make the array coherent";
    }
    return options->sources <= capacity ? NULL
                                        : "too many sources: the limit is one fewer than the "
                                          "channels of the largest group, or of a coherent array";
}

const h2ad_manifold *h2ad_plan_verdict(const h2ad_plan *plan, int sources, h2ad_arena *memory,
                                       h2ad_arena *scratch) {
    h2ad_manifold *stored = h2ad_take(memory, sizeof *stored);
    const h2ad_manifold manifold = h2ad_manifold_plan(
        &(h2ad_manifold_request){&plan->array, plan->layout, plan->options.isa, POINTS_A_BEAM},
        memory);
    if (stored) {
        *stored = manifold;
    }
    h2ad_inquiry inquiry;
    h2ad_inquiry_take(plan, &manifold, sources, scratch, &inquiry);
    return stored;
}

/* Raise the levels to what one source gains beside the `others`, times `scale`. */
static void raise_levels(const h2ad_problem *problem, const h2ad_model *others, double scale,
                         const h2ad_direction *directions, size_t count, double *level_db) {
    const h2ad_manifold *manifold = problem->manifold;
    const size_t points = h2ad_grid_points(manifold);
    const size_t most = points < LEVELS_AT_ONCE ? points : LEVELS_AT_ONCE;
    for (size_t first = 0; first < count; first += most) {
        h2ad_place places[LEVELS_AT_ONCE];
        double gains[LEVELS_AT_ONCE];
        const size_t some = count - first < most ? count - first : most;
        for (size_t i = 0; i < some; i++) {
            places[i] = manifold->locate(manifold, directions[first + i]);
        }
        H2AD_DISPATCH(problem->isa, h2ad_gains_at)(problem, others, places, some, gains);
        for (size_t i = 0; i < some; i++) {
            level_db[first + i] =
                h2ad_max(level_db[first + i], H2AD_DB_PER_NEPER * scale * gains[i]);
        }
    }
}

/* Each source has a curve of its own, without the others. Their heights would differ as their
 * powers do, so each is scaled to the logarithm of its worth, beside the highest. */
void h2ad_likelihood_levels(const h2ad_plan *plan, const h2ad_manifold *manifold, h2ad_looks *looks,
                            h2ad_arena scratch, const h2ad_direction *directions, size_t count,
                            double *level_db) {
    h2ad_inquiry inquiry;
    h2ad_result result;
    h2ad_finding finding;
    h2ad_inquiry_take(plan, manifold, plan->options.sources, &scratch, &inquiry);
    h2ad_inquiry_open(&inquiry, looks);
    const hardware found = decide(&inquiry, &result);
    h2ad_find_signals(&inquiry);
    h2ad_adopt_noise(&inquiry, found.noise);
    if (found.rough) {
        const h2ad_rough rough = h2ad_measure_roughness(&inquiry);
        h2ad_adopt_roughness(&inquiry, &rough);
    }
    conclude(&inquiry, &finding);
    h2ad_model *model = &finding.fit.model;
    if (model->count < 2) {
        h2ad_view_covariances(&inquiry, &finding.fit);
    }
    double worths[H2AD_MAX_SOURCES] = {1.0};
    double most = model->count < 2 ? 1.0 : 0.0;
    for (int i = 0; model->count > 1 && i < model->count; i++) {
        h2ad_model others = *model;
        h2ad_remove_source(i, &others);
        H2AD_DISPATCH(plan->options.isa, h2ad_gains_at)(&inquiry.problem, &others,
                                                        &model->source[i].place, 1, &worths[i]);
        worths[i] += 1.0 / inquiry.problem.snapshots;
        most = h2ad_max(most, worths[i]);
    }
    memset(level_db, 0, count * sizeof *level_db);
    for (int i = 0; i < h2ad_max_int(model->count, 1); i++) {
        const double snapshots = inquiry.problem.snapshots;
        const double height =
            h2ad_log(1.0 + worths[i] * snapshots) / h2ad_log(1.0 + most * snapshots);
        h2ad_model others = *model;
        others.count = h2ad_max_int(others.count, 1);
        h2ad_remove_source(i, &others);
        raise_levels(&inquiry.problem, &others, height * most / worths[i], directions, count,
                     level_db);
    }
    h2ad_restore_noise(&inquiry);
    h2ad_restore_dead(&inquiry, &found.dead);
}
