#include "vector/count.h"

#include "numerics/scalar.h"

#define LIKE_POWERS_DB 4.0

h2ad_count_work h2ad_take_count_work(h2ad_isa isa, h2ad_arena *scratch) {
    h2ad_count_work work;
    work.fitting = h2ad_take_vector_work(isa, scratch);
    work.fitting.staged = h2ad_take(scratch, sizeof *work.fitting.staged);
    work.starts = h2ad_take(scratch, H2AD_MOST_STARTS * sizeof *work.starts);
    work.chosen = h2ad_take(scratch, sizeof *work.chosen);
    work.other = h2ad_take(scratch, sizeof *work.other);
    return work;
}

void h2ad_find_modes(const h2ad_observation *observation, int sources, const h2ad_vector_fit *fewer,
                     const h2ad_count_work *work, h2ad_modes *modes) {
    if (sources > 0) {
        h2ad_vector_search(observation, sources, fewer, &work->fitting, work->starts, modes);
        return;
    }
    modes->sources = 0;
    modes->count = 1;
    modes->polished = true;
    modes->cost[0] = h2ad_rank_deviance(observation, 0);
    modes->fits[0] = (h2ad_vector_fit){.deviance = modes->cost[0] / observation->snapshots};
}

bool h2ad_modes_explain(const h2ad_observation *observation, const h2ad_modes *modes) {
    return h2ad_fit_explains(observation, modes->sources,
                             h2ad_closest_fit(modes->count, modes->fits));
}

void h2ad_begin_modes(const h2ad_observation *observation, int least, h2ad_count_work *work) {
    const int given = observation->options->sources;
    h2ad_find_modes(observation, given ? given : least, NULL, work, work->chosen);
}

h2ad_observation h2ad_with_like_powers(const h2ad_observation *observation) {
    h2ad_observation tied = *observation;
    tied.model.stiffness =
        h2ad_max(tied.model.stiffness, h2ad_power_stiffness(LIKE_POWERS_DB, tied.snapshots));
    return tied;
}

/* The prior's part of a fit's cost. */
static double scatter_of(const h2ad_observation *observation, const h2ad_modes *modes) {
    double sum = 0.0, squares = 0.0;
    for (int k = 0; k < modes->sources; k++) {
        sum += modes->fits[0].waves[k].level;
        squares += modes->fits[0].waves[k].level * modes->fits[0].waves[k].level;
    }
    return 0.5 * observation->snapshots * observation->model.stiffness *
           (squares - sum * sum / modes->sources);
}

bool h2ad_peer_gains(const h2ad_observation *observation, double nats,
                     const h2ad_count_work *work) {
    const h2ad_modes *fewer = work->chosen;
    const h2ad_observation tied = h2ad_with_like_powers(observation);
    const double needed =
        fewer->cost[0] + scatter_of(&tied, fewer) - scatter_of(observation, fewer) - nats;
    h2ad_modes *larger = work->other;
    h2ad_find_modes(&tied, fewer->sources + 1, fewer->fits, work, larger);
    if (larger->cost[0] > needed && larger->cost[0] < needed + H2AD_MOST_POLISH) {
        h2ad_polish_modes(&tied, &work->fitting, work->starts, larger);
        larger->polished = false; /* without the prior */
    }
    return larger->cost[0] < needed;
}

/* Chance adds a faint source, which may lie anywhere, far more readily than it halves one. So a
 * peer pays only a share of the penalty, and the less the more sources there are to hide beside. */
static bool peer_pays(const h2ad_observation *observation, double penalty,
                      const h2ad_count_work *work) {
    static const double SHARES[H2AD_VECTOR_MAX_SOURCES] = {1.0, 1.0, 0.75, 0.6, 0.5};
    const double price =
        SHARES[h2ad_min_int(work->chosen->sources, H2AD_VECTOR_MAX_SOURCES - 1)] * penalty;
    return observation->model.cumulants &&
           work->chosen->cost[0] - work->other->cost[0] >= 0.5 * price &&
           h2ad_peer_gains(observation, price, work);
}

void h2ad_grow_modes(const h2ad_observation *observation, h2ad_count_work *work) {
    const int least = work->chosen->sources;
    h2ad_polish_modes(observation, &work->fitting, work->starts, work->chosen);
    if (observation->options->sources > 0) {
        return;
    }
    /* Sources that the eigenvalues hide are weak or close to another, and so cost the fit little.
     * Only from four on can distant ones be linearly dependent. A larger misfit is the sensor's. */
    const bool gross = work->chosen->cost[0] / 30.0 > h2ad_deviance_limit(observation, least);
    const int hidden = gross ? least >= 3 : 2;
    const int most = h2ad_min_int(least + hidden, h2ad_most_sources(observation));
    for (int sources = least + 1; sources <= most; sources++) {
        /* The last source has only two dimensions of noise to search, so chance gains it less. */
        const bool last = sources == H2AD_VECTOR_MAX_SOURCES && !observation->model.cumulants;
        const double penalty = h2ad_source_penalty(observation) * (last ? 0.7 : 1.0);
        /* No fit gains more than the eigenvalues leave to be gained. */
        const double floor =
            h2ad_rank_deviance(observation, observation->snapshots > H2AD_FIELDS ? sources : most);
        if (work->chosen->cost[0] - floor <= penalty &&
            h2ad_modes_explain(observation, work->chosen)) {
            return;
        }
        h2ad_modes *fewer = work->chosen, *larger = work->other;
        const int added = sources - fewer->sources;
        h2ad_find_modes(observation, sources, sources > 1 && added == 1 ? &fewer->fits[0] : NULL,
                        work, larger);
        const bool needed =
            h2ad_modes_explain(observation, larger) && !h2ad_modes_explain(observation, fewer);
        if (needed || fewer->cost[0] - larger->cost[0] > added * penalty ||
            peer_pays(observation, penalty, work)) {
            h2ad_polish_modes(observation, &work->fitting, work->starts, larger);
            work->chosen = larger;
            work->other = fewer;
        } else if (observation->snapshots > H2AD_FIELDS) {
            return; /* with fewer, the eigenvalues say nothing, and only two together may pay */
        }
    }
}

void h2ad_choose_modes(const h2ad_observation *observation, int least, h2ad_count_work *work) {
    h2ad_begin_modes(observation, least, work);
    h2ad_grow_modes(observation, work);
}
