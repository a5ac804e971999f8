/* Many starts descend through stages of falling diagonal loading. Loading widens the likelihood's
 * narrow valleys, and between stages the starts that have met, or have no hope, drop out. Nearly
 * any start finds the best fit. Its twins are found from that, with one wave scattered afresh. */
#include "vector/multistart.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "vector/cumulants.h"
#include "vector/starts.h"

enum { MOST = H2AD_MOST_WAVES, MOST_ROUNDS = 6 };

/* Nats behind the best at which a fit no longer matters. */
#define HOPELESS 15.0
#define FIRST_LOADING 0.01    /* of the trace */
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

/* Keep one of each group of starts that have met, if it has hope. Return how many are left. */
static int thin(const h2ad_observation *stage, int sources, int count, h2ad_vector_fit *fits) {
    double best = DBL_MAX;
    for (int i = 0; i < count; i++) {
        best = h2ad_min(best, fits[i].deviance);
    }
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
    const h2ad_descent descent = {.tolerance = NATS[sources - 1] / observation->snapshots,
                                  .damping = 1e-4,
                                  .iterations = sources <= 2 ? 40 : 12};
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

static h2ad_observation loaded_by(const h2ad_observation *observation, double loading,
                                  const h2ad_vector_work *work) {
    h2ad_observation stage = *observation;
    h2ad_load_diagonal(&stage, loading);
    h2ad_follow_loading(&stage.model, work->staged);
    return stage;
}

/* Take starts from the first stage, which has this loading, down to none. Return how many are left.
 */
static int anneal(const h2ad_observation *observation, h2ad_observation stage, double loading,
                  int sources, int count, h2ad_vector_fit *fits, const h2ad_vector_work *work) {
    const double noise = observation->eigenvalues[observation->model.channels - 1];
    h2ad_descent descent = {
        .tolerance = 1.0 / observation->snapshots, .slack = 0.01, .damping = 2.0, .iterations = 14};
    while (loading > 0.0) {
        h2ad_vector_descend_from(&stage, &descent, sources, count, fits, work);
        count = thin(&stage, sources, count, fits);
        const double next = 0.1 * loading > noise ? 0.1 * loading : 0.0;
        for (int i = 0; i < count; i++) {
            shift_levels(sources, next - loading, noise + next, &fits[i]);
        }
        if (next > 0.0) {
            stage = loaded_by(observation, next, work);
        }
        loading = next;
        descent.damping = 0.01;
    }
    descent.tolerance = 0.03 / observation->snapshots;
    descent.slack = 0.002;
    descent.iterations = 10;
    h2ad_vector_descend_from(observation, &descent, sources, count, fits, work);
    return count;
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
    while (modes->count > 1 && modes->cost[modes->count - 1] > modes->cost[0] + HOPELESS) {
        modes->count--;
    }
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

/* A start may keep all but one wave of `parent`, a fit of `inherited` sources. Every start does if
 * that has as many, and every other one if it has one less. */
static void make_starts(const h2ad_observation *stage, double loading, int sources, int first,
                        int count, const h2ad_vector_fit *parent, int inherited,
                        h2ad_vector_fit *starts) {
    const h2ad_scattering over = h2ad_scattering_for(stage, sources);
    h2ad_vector_fit heir = {0};
    if (parent) {
        heir = *parent;
        shift_levels(inherited, loading, loading, &heir);
    }
    for (int i = 0; i < count; i++) {
        const int kept = parent && (inherited == sources || i % 2 == 1) ? sources - 1 : 0;
        starts[i] = heir;
        if (inherited == sources) {
            starts[i].waves[(first + i) % sources] = heir.waves[kept];
        }
        h2ad_start_scattered(&over, first + i, kept, &starts[i]);
    }
}

void h2ad_vector_search(const h2ad_observation *observation, int sources,
                        const h2ad_vector_fit *fewer, const h2ad_vector_work *work,
                        h2ad_vector_fit *starts, h2ad_modes *modes) {
    /* Whole packs. Four times as many rounds lower no mean error by as much as 2%. */
    static const int STARTS[MOST] = {8, 8, 16, 16, 16, 16};
    static const int ROUNDS[MOST] = {1, 1, 1, 2, 2, 1};
    modes->sources = sources;
    modes->count = 0;
    const bool whole = observation->model.channels == H2AD_FIELDS;
    if (sources == 1 && whole && !observation->model.cumulants &&
        settle_single(observation, work, starts, modes)) {
        return;
    }
    const double limit = h2ad_deviance_limit(observation, sources);
    const bool possible =
        sources < observation->model.channels && h2ad_rank_deviance(observation, sources) <= limit;
    /* With fewer channels even one source has aliases, which are all to be found. */
    const int size = whole ? STARTS[sources - 1] : H2AD_MOST_STARTS,
              least = possible ? ROUNDS[sources - 1] : 1;
    const double loading = FIRST_LOADING * observation->trace;
    double before = DBL_MAX;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const h2ad_vector_fit *parent = round ? &modes->fits[0] : fewer;
        const h2ad_observation stage = loaded_by(observation, loading, work);
        make_starts(&stage, loading, sources, round * size, size, parent, sources - !round, starts);
        const int left = anneal(observation, stage, loading, sources, size, starts, work);
        for (int i = 0; i < left; i++) {
            admit(observation, &starts[i], modes);
        }
        /* A poor fit earns more rounds while they help, unless the eigenvalues allow no better. */
        const bool hopeful = possible && modes->cost[0] > 0.7 * limit &&
                             (modes->cost[0] < 0.9 * before || round < 2);
        if (round + 1 >= least && !hopeful) {
            break;
        }
        before = modes->cost[0];
    }
    h2ad_polish_modes(observation, work, starts, modes);
}

void h2ad_polish_modes(const h2ad_observation *observation, const h2ad_vector_work *work,
                       h2ad_vector_fit *starts, h2ad_modes *modes) {
    const int count = modes->count, sources = modes->sources;
    memcpy(starts, modes->fits, count * sizeof *starts);
    polish(observation, sources, count, starts, work);
    modes->count = 0;
    for (int i = 0; i < count; i++) {
        admit(observation, &starts[i], modes);
    }
}
