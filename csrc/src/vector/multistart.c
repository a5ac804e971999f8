/* Many starts descend through stages of falling diagonal loading. Loading widens the likelihood's
 * narrow valleys, and between stages the starts that have met, or have no hope, drop out. Nearly
 * any start finds the best fit. Its twins are found from that, with one wave scattered afresh. */
#include "vector/multistart.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "vector/cumulants.h"
#include "vector/starts.h"

enum { MOST = H2AD_MOST_WAVES, MOST_ROUNDS = 6, ALIAS_STARTS = 32, TWIN_STARTS = 16 };
_Static_assert(ALIAS_STARTS + TWIN_STARTS <= H2AD_MOST_STARTS, "a round's starts need room");

/* Nats behind the best at which a fit no longer matters. */
#define HOPELESS 15.0
#define FIRST_LOADING 0.02    /* of the trace */
#define MOST_COARSE_RANGE 1e4 /* of the trace over the least eigenvalue */

/* Whether each wave of the one has its own within `chord` in the other. */
static bool have_met(int sources, const h2ad_vector_fit *first, const h2ad_vector_fit *second,
                     double chord) {
    double here[3], there[MOST][3];
    for (int j = 0; j < sources; j++) {
        h2ad_wave_pointing(&second->waves[j], there[j]);
    }
    for (int left = sources; left > 0; left--) {
        double closest = 1.0 - 0.5 * chord * chord;
        int partner = -1;
        h2ad_wave_pointing(&first->waves[left - 1], here);
        for (int j = 0; j < left; j++) {
            const double cosine =
                here[0] * there[j][0] + here[1] * there[j][1] + here[2] * there[j][2];
            partner = cosine > closest ? j : partner;
            closest = h2ad_max(cosine, closest);
        }
        if (partner < 0) {
            return false;
        }
        memmove(there[partner], there[left - 1], sizeof here);
    }
    return true;
}

const h2ad_vector_fit *h2ad_closest_fit(int count, const h2ad_vector_fit *fits) {
    const h2ad_vector_fit *closest = fits;
    for (int i = 1; i < count; i++) {
        closest = fits[i].deviance < closest->deviance ? &fits[i] : closest;
    }
    return closest;
}

/* Keep one of each group of starts that have met, if it has hope. Return how many are left. */
static int thin(const h2ad_observation *stage, int sources, int count, h2ad_vector_fit *fits) {
    const double best = h2ad_closest_fit(count, fits)->deviance;
    /* Less loading only raises a deviance. */
    const double hope = 2.0 * best + 2.0 * HOPELESS / stage->snapshots;
    int kept = 0;
    for (int i = 0; i < count; i++) {
        if (fits[i].deviance > h2ad_max(hope, best)) {
            continue;
        }
        int twin = 0;
        while (twin < kept && !have_met(sources, &fits[i], &fits[twin], 0.05)) {
            twin++;
        }
        if (twin == kept || fits[i].deviance < fits[twin].deviance) {
            fits[twin] = fits[i];
        }
        kept += twin == kept;
    }
    return kept;
}

/* Whether rounding to single precision moves a good fit's deviance by less than `tolerance`. */
static bool may_be_coarse(const h2ad_observation *observation, double tolerance) {
    const double range =
        observation->trace / observation->eigenvalues[observation->model.channels - 1];
    const double residual = sqrt(10.0 / observation->snapshots);
    return range < MOST_COARSE_RANGE && FLT_EPSILON * (4.0 + range * residual) < tolerance;
}

void h2ad_vector_descend_from(const h2ad_observation *observation, const h2ad_descent *descent,
                              int sources, int count, h2ad_vector_fit *fits,
                              const h2ad_vector_work *work) {
    const h2ad_isa isa = observation->options->isa;
    if (may_be_coarse(observation, descent->tolerance)) {
        H2AD_DISPATCH(isa, h2ad_coarse_descend)(&observation->model, descent, sources, count, fits,
                                                work->descent);
    } else {
        H2AD_DISPATCH(isa, h2ad_vector_descend)(&observation->model, descent, sources, count, fits,
                                                work->descent);
    }
}

/* From starts that are already close. Of many sources, a fit that takes longer is adrift. */
static void polish(const h2ad_observation *observation, int sources, int count,
                   h2ad_vector_fit *fits, const h2ad_vector_work *work) {
    static const double NATS[MOST] = {1e-6, 1e-8, 1e-8, 1e-4, 1e-4, 1e-4};
    static const int ITERATIONS[MOST] = {40, 12, 12, 12, 8, 8};
    const double nats = observation->model.cumulants ? 1e-3 : NATS[sources - 1];
    const h2ad_descent descent = {.tolerance = nats / observation->snapshots,
                                  .damping = 1e-4,
                                  .iterations = ITERATIONS[sources - 1]};
    h2ad_vector_descend_from(observation, &descent, sources, count, fits, work);
}

/* Keep each wave's power as the loading changes under it. */
static void shift_levels(int sources, double added, double least_noise, h2ad_vector_fit *fit) {
    const double noise = h2ad_max(fit->noise + added, h2ad_max(least_noise, 0.03 * fit->noise));
    const double shift = 0.5 * h2ad_log(fit->noise / noise);
    for (int k = 0; k < sources; k++) {
        fit->waves[k].level = h2ad_min(fit->waves[k].level + shift, H2AD_LEVEL_LIMIT);
    }
    fit->noise = noise;
}

double h2ad_cost_in_view(const h2ad_observation *observation, int sources,
                         const h2ad_vector_fit *fit) {
    /* The view is a preference: its edge is soft, and a clear source beyond it is still found. */
    double cost = observation->snapshots * fit->deviance;
    for (int k = 0; observation->options->view_known && k < sources; k++) {
        const double outside =
            h2ad_outside_view(observation->options, h2ad_wave_direction(&fit->waves[k])) / 2.0;
        cost += h2ad_min(0.5 * outside * outside, 8.0);
    }
    return cost;
}

static void drop_beyond(double nats, h2ad_modes *modes) {
    while (modes->count > 1 && modes->cost[modes->count - 1] > modes->cost[0] + nats) {
        modes->count--;
    }
}

static void admit(const h2ad_observation *observation, const h2ad_vector_fit *fit,
                  h2ad_modes *modes) {
    const double cost = h2ad_cost_in_view(observation, modes->sources, fit);
    int place = 0;
    while (place < modes->count && !have_met(modes->sources, fit, &modes->fits[place], 0.03)) {
        place++;
    }
    if (place == modes->count && place < H2AD_MOST_MODES) {
        modes->count++;
    } else {
        /* It replaces the mode that it has met, or else the worst, if it is better. */
        place = h2ad_min_int(place, H2AD_MOST_MODES - 1);
        if (cost >= modes->cost[place]) {
            return;
        }
    }
    for (; place > 0 && modes->cost[place - 1] > cost; place--) {
        modes->cost[place] = modes->cost[place - 1];
        modes->fits[place] = modes->fits[place - 1];
    }
    modes->cost[place] = cost;
    modes->fits[place] = *fit;
    drop_beyond(HOPELESS, modes);
}

/* One clear source needs one start. */
static bool settle_single(const h2ad_observation *observation, const h2ad_vector_work *work,
                          h2ad_vector_fit *start, h2ad_modes *modes) {
    const h2ad_direction direction = h2ad_poynting_direction(observation);
    h2ad_start_toward(observation, 1, &direction, start);
    polish(observation, 1, 1, start, work);
    admit(observation, start, modes);
    const double deviance = observation->snapshots * start->deviance;
    return deviance <= h2ad_deviance_limit(observation, 1) &&
           h2ad_rank_deviance(observation, 0) - deviance > 4.0 * HOPELESS;
}

/* One search, and the stage of loading that it has reached. */
typedef struct search {
    const h2ad_observation *observation;
    const h2ad_vector_work *work;
    int sources;
    int made; /* starts, so far */
    double loading;
    h2ad_observation stage;
    int count;
    h2ad_vector_fit *fits;
} search;

static void load_stage(double loading, search *state) {
    state->loading = loading;
    state->stage = *state->observation;
    h2ad_load_diagonal(&state->stage, loading);
    h2ad_follow_loading(&state->stage.model, state->work->staged);
}

/* Take the fits from `first` on down at this stage, and thin them all. */
static void descend_stage(int first, double damping, search *state) {
    const h2ad_descent descent = {.tolerance = 1.0 / state->stage.snapshots,
                                  .slack = 0.01,
                                  .damping = damping,
                                  .iterations = first ? 12 : 14};
    h2ad_vector_descend_from(&state->stage, &descent, state->sources, state->count - first,
                             state->fits + first, state->work);
    state->count = thin(&state->stage, state->sources, state->count, state->fits);
}

/* A start may keep all but one wave of `parent`, a fit of `inherited` sources at this stage. Every
 * start does if that has as many, and every other one if it has one less. */
static void add_starts(int count, h2ad_vector_fit parent, int inherited, search *state) {
    const int sources = state->sources, first = state->count;
    const h2ad_scattering over = h2ad_scattering_for(&state->stage, sources);
    for (int i = 0; i < count; i++, state->made++) {
        h2ad_vector_fit *start = &state->fits[state->count++];
        const int kept = inherited == sources || (inherited && i % 2 == 1) ? sources - 1 : 0;
        *start = parent;
        if (sources > 1 && inherited == sources) {
            start->waves[state->made % sources] = parent.waves[kept];
        }
        h2ad_start_scattered(&over, state->made, kept, start);
    }
    descend_stage(first, 2.0, state);
}

/* Take the fits from their stage down to no loading. */
static void anneal(search *state) {
    const h2ad_observation *observation = state->observation;
    const double noise = observation->eigenvalues[observation->model.channels - 1];
    for (;;) {
        const double next = 0.1 * state->loading > noise ? 0.1 * state->loading : 0.0;
        for (int i = 0; i < state->count; i++) {
            shift_levels(state->sources, next - state->loading, noise + next, &state->fits[i]);
        }
        if (next == 0.0) {
            break;
        }
        load_stage(next, state);
        descend_stage(0, 0.01, state);
    }
    /* Cumulants leave no long valleys. */
    const h2ad_descent descent = {.tolerance = 0.03 / observation->snapshots,
                                  .slack = 0.002,
                                  .damping = 0.01,
                                  .iterations = observation->model.cumulants ? 6 : 10};
    h2ad_vector_descend_from(observation, &descent, state->sources, state->count, state->fits,
                             state->work);
}

/* `parent` is a fit of `inherited` sources without loading. `twins` more starts come from the best
 * of the first `count`. */
static void run_round(int count, int twins, const h2ad_vector_fit *parent, int inherited,
                      search *state, h2ad_modes *modes) {
    h2ad_vector_fit heir = {0};
    load_stage(FIRST_LOADING * state->observation->trace, state);
    if (inherited) {
        heir = *parent;
        shift_levels(inherited, state->loading, state->loading, &heir);
    }
    state->count = 0;
    add_starts(count, heir, inherited, state);
    if (twins) {
        add_starts(twins, *h2ad_closest_fit(state->count, state->fits), state->sources, state);
    }
    anneal(state);
    for (int i = 0; i < state->count; i++) {
        admit(state->observation, &state->fits[i], modes);
    }
}

void h2ad_vector_search(const h2ad_observation *observation, int sources,
                        const h2ad_vector_fit *fewer, const h2ad_vector_work *work,
                        h2ad_vector_fit *starts, h2ad_modes *modes) {
    /* Whole packs. Eight times as many starts find no better fit in 999 scenes of 1,000. */
    static const int STARTS[MOST] = {8, 8, 16, 16, 16, 16};
    modes->sources = sources;
    modes->count = 0;
    const bool whole = observation->model.channels == H2AD_FIELDS;
    modes->polished = sources == 1 && whole && !observation->model.cumulants &&
                      settle_single(observation, work, starts, modes);
    if (modes->polished) {
        return;
    }
    const double limit = h2ad_deviance_limit(observation, sources);
    const bool possible =
        sources < observation->model.channels && h2ad_rank_deviance(observation, sources) <= limit;
    /* With fewer channels even one source has aliases, which are all to be found. */
    const int size = whole ? STARTS[sources - 1] : ALIAS_STARTS;
    const int twins =
        possible && sources >= 4 && sources <= H2AD_VECTOR_MAX_SOURCES ? TWIN_STARTS : 0;
    search state = {.observation = observation, .work = work, .sources = sources, .fits = starts};
    run_round(size, twins, fewer, fewer ? sources - 1 : 0, &state, modes);
    /* A poor fit earns more rounds while they help, unless the eigenvalues allow no better. */
    double before = 0.0;
    for (int round = 1; possible && round < MOST_ROUNDS; round++) {
        const bool helping = modes->cost[0] < 0.9 * before || state.made < 2 * size;
        if (modes->cost[0] <= 0.7 * limit || !helping) {
            break;
        }
        before = modes->cost[0];
        run_round(size, 0, &modes->fits[0], sources, &state, modes);
    }
    drop_beyond(H2AD_VECTOR_RIVAL + H2AD_MOST_POLISH, modes);
}

void h2ad_polish_modes(const h2ad_observation *observation, const h2ad_vector_work *work,
                       h2ad_vector_fit *starts, h2ad_modes *modes) {
    const int count = modes->count, sources = modes->sources;
    if (modes->polished) {
        return;
    }
    modes->polished = true;
    memcpy(starts, modes->fits, count * sizeof *starts);
    polish(observation, sources, count, starts, work);
    modes->count = 0;
    for (int i = 0; i < count; i++) {
        admit(observation, &starts[i], modes);
    }
}
