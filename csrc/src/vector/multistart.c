/* Many starts descend through stages of falling diagonal loading. Loading widens the likelihood's
 * narrow valleys, and between stages the starts that have met, or have no hope, drop out. */
#include "vector/multistart.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "vector/cumulants.h"
#include "vector/starts.h"

enum { MOST = H2AD_MOST_WAVES, MOST_ROUNDS = 6 };

/* Nats behind the best at which a fit no longer matters. */
#define HOPELESS 15.0

static bool have_met(int sources, const h2ad_vector_fit *first, const h2ad_vector_fit *second,
                     double chord) {
    /* Most pairs fail at once, on a wave that has no neighbour. */
    double here[3], there[3];
    for (int i = 0; i < sources; i++) {
        bool near = false;
        h2ad_wave_pointing(&first->waves[i], here);
        for (int j = 0; j < sources && !near; j++) {
            h2ad_wave_pointing(&second->waves[j], there);
            near = here[0] * there[0] + here[1] * there[1] + here[2] * there[2] >
                   1.0 - 0.5 * chord * chord;
        }
        if (!near) {
            return false;
        }
    }
    return h2ad_pair_waves(sources, first->waves, sources, second->waves).total < sources * chord;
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

static void descend(const h2ad_observation *observation, const h2ad_descent *descent, int sources,
                    int count, h2ad_vector_fit *fits, const h2ad_vector_work *work) {
    H2AD_DISPATCH(observation->options->isa, h2ad_vector_descend)(
        &observation->model, descent, sources, count, fits, work->descent);
}

void h2ad_vector_polish(const h2ad_observation *observation, int sources, int count,
                        h2ad_vector_fit *fits, const h2ad_vector_work *work) {
    const double nats = sources == 1 ? 1e-6 : 1e-4;
    const h2ad_descent descent = {
        .tolerance = nats / observation->snapshots, .damping = 1e-4, .iterations = 40};
    descend(observation, &descent, sources, count, fits, work);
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

static double first_loading(const h2ad_observation *observation) {
    return 0.1 * observation->trace;
}

/* Take starts that were made for the first loading down to none. Return how many are left. */
static int anneal(const h2ad_observation *observation, int sources, int count,
                  h2ad_vector_fit *fits, const h2ad_vector_work *work) {
    const double noise = observation->eigenvalues[observation->model.channels - 1];
    h2ad_descent descent = {
        .tolerance = 0.1 / observation->snapshots, .slack = 0.01, .damping = 1.0, .iterations = 30};
    for (double loading = first_loading(observation); loading > 0.0;) {
        h2ad_observation stage = *observation;
        h2ad_load_diagonal(&stage, loading);
        h2ad_follow_loading(&stage.model, work->staged);
        descend(&stage, &descent, sources, count, fits, work);
        count = thin(&stage, sources, count, fits);
        const double next = 0.1 * loading > noise ? 0.1 * loading : 0.0;
        for (int i = 0; i < count; i++) {
            shift_levels(sources, next - loading, noise + next, &fits[i]);
        }
        loading = next;
        descent.damping = 0.01;
    }
    descent.tolerance = 0.03 / observation->snapshots;
    descent.slack = 0.002;
    descend(observation, &descent, sources, count, fits, work);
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
    h2ad_vector_polish(observation, 1, 1, start, work);
    admit(observation, start, modes);
    const double deviance = observation->snapshots * start->deviance;
    return deviance <= h2ad_deviance_limit(observation, 1) &&
           h2ad_rank_deviance(observation, 0) - deviance > 4.0 * HOPELESS;
}

/* Every other start keeps all but one wave of `parent`, a fit of `inherited` sources. */
static void make_starts(const h2ad_observation *observation, int sources, int first, int count,
                        const h2ad_vector_fit *parent, int inherited, h2ad_vector_fit *starts) {
    h2ad_observation stage = *observation;
    const double loading = first_loading(observation);
    h2ad_load_diagonal(&stage, loading);
    for (int i = 0; i < count; i++) {
        const int kept = parent && i % 2 == 1 ? sources - 1 : 0;
        if (kept) {
            starts[i] = *parent;
            shift_levels(inherited, loading, loading, &starts[i]);
            if (inherited == sources) {
                starts[i].waves[(first + i) / 2 % sources] = starts[i].waves[kept];
            }
        }
        h2ad_start_scattered(&stage, first + i, kept, sources, &starts[i]);
    }
}

void h2ad_vector_search(const h2ad_observation *observation, int sources,
                        const h2ad_vector_fit *fewer, const h2ad_vector_work *work,
                        h2ad_vector_fit *starts, h2ad_modes *modes) {
    /* Twice as many starts lower no mean error by as much as 2%. */
    static const int STARTS[MOST] = {8, 4, 12, 24, H2AD_MOST_STARTS, 16};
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
    double before = DBL_MAX;
    for (int round = 0; round < MOST_ROUNDS; round++) {
        const h2ad_vector_fit *parent = round ? &modes->fits[0] : fewer;
        make_starts(observation, sources, round * size, size, parent, sources - !round, starts);
        const int left = anneal(observation, sources, size, starts, work);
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
    h2ad_vector_polish(observation, sources, count, starts, work);
    modes->count = 0;
    for (int i = 0; i < count; i++) {
        admit(observation, &starts[i], modes);
    }
}
