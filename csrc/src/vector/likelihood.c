/* The default method: fit the covariance, count by what each further source gains, and name the
 * rivals. */
#include "numerics/scalar.h"
#include "vector/methods.h"
#include "vector/profile.h"
#include "vector/twins.h"

typedef struct workspace {
    h2ad_vector_work fitting;
    h2ad_vector_fit *starts;
    h2ad_modes *chosen, *larger;
} workspace;

static workspace take_workspace(const h2ad_plan *plan, h2ad_arena *scratch) {
    workspace work;
    work.fitting = h2ad_take_vector_work(plan->options.isa, scratch);
    work.starts = h2ad_take(scratch, H2AD_MOST_STARTS * sizeof *work.starts);
    work.chosen = h2ad_take(scratch, sizeof *work.chosen);
    work.larger = h2ad_take(scratch, sizeof *work.larger);
    return work;
}

static const void *plan_likelihood(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    (void)memory;
    take_workspace(plan, scratch);
    return NULL;
}

static void search(const h2ad_observation *observation, int sources, const h2ad_vector_fit *fewer,
                   const workspace *work, h2ad_modes *modes) {
    if (sources > 0) {
        h2ad_vector_search(observation, sources, fewer, &work->fitting, work->starts, modes);
        return;
    }
    modes->sources = 0;
    modes->count = 1;
    modes->cost[0] = h2ad_rank_deviance(observation, 0);
    modes->fits[0].deviance = modes->cost[0] / observation->snapshots;
}

static double least_deviance(const h2ad_observation *observation, const h2ad_modes *modes) {
    double least = DBL_MAX;
    for (int i = 0; i < modes->count; i++) {
        least = h2ad_min(least, modes->fits[i].deviance);
    }
    return observation->snapshots * least;
}

static bool explains(const h2ad_observation *observation, const h2ad_modes *modes) {
    return least_deviance(observation, modes) <= h2ad_deviance_limit(observation, modes->sources);
}

/* Add sources while each pays for itself. */
static void count_sources(const h2ad_observation *observation, workspace *work) {
    const int least = h2ad_least_sources(observation);
    search(observation, least, NULL, work, work->chosen);
    /* Sources that the eigenvalues hide are weak or close to another, and so cost the fit little.
     * Only from four on can distant ones be linearly dependent. A larger misfit is the sensor's. */
    const bool gross = work->chosen->cost[0] / 30.0 > h2ad_deviance_limit(observation, least);
    const int hidden = gross ? least >= 3 : 2;
    const int most = h2ad_min_int(least + hidden, h2ad_most_sources(observation));
    for (int sources = least + 1; sources <= most; sources++) {
        /* The last source has only two dimensions of noise to search, so chance gains it less. */
        const double penalty =
            h2ad_source_penalty(observation) * (sources == H2AD_VECTOR_MAX_SOURCES ? 0.7 : 1.0);
        if (work->chosen->cost[0] <= penalty) {
            return;
        }
        h2ad_modes *fewer = work->chosen, *larger = work->larger;
        const int added = sources - fewer->sources;
        search(observation, sources, sources > 1 && added == 1 ? &fewer->fits[0] : NULL, work,
               larger);
        const bool needed = explains(observation, larger) && !explains(observation, fewer);
        if (needed || fewer->cost[0] - larger->cost[0] > added * penalty) {
            work->chosen = larger;
            work->larger = fewer;
        } else if (observation->snapshots > H2AD_FIELDS) {
            return; /* with fewer, the eigenvalues say nothing, and only two together may pay */
        }
    }
}

static bool fit(const h2ad_observation *observation, workspace *work) {
    if (observation->options->sources == 0) {
        count_sources(observation, work);
    } else {
        search(observation, observation->options->sources, NULL, work, work->chosen);
    }
    return explains(observation, work->chosen);
}

/* Fit the data as they are, or failing that allow for the sensor's errors. Return whether either
 * explains them. */
static bool fit_or_allow(h2ad_observation *observation, workspace *work) {
    if (fit(observation, work)) {
        return true;
    }
    h2ad_allow_for_errors(observation);
    if (fit(observation, work)) {
        return true;
    }
    /* Sources that were added only to patch a wrong model are not worth reporting. */
    const int least = h2ad_max_int(h2ad_least_sources(observation), 1);
    if (observation->options->sources == 0 && work->chosen->sources != least) {
        search(observation, least, NULL, work, work->chosen);
    }
    return false;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    workspace work = take_workspace(plan, &scratch);
    h2ad_observation observation;
    const h2ad_error error = h2ad_observe(plan, &looks->covariance, &work.fitting, &observation);
    if (error) {
        return error;
    }
    const bool explained = fit_or_allow(&observation, &work), counted = plan->options.sources == 0;
    const h2ad_modes *modes = work.chosen;
    const int count = result->count = modes->sources;
    result->status = H2AD_STATUS_NO_SIGNAL;
    if (count == 0) {
        return H2AD_SUCCESS;
    }
    const h2ad_vector_fit *best = h2ad_safest_mode(&observation, modes, &work.fitting);
    const h2ad_precision precision =
        h2ad_describe_fit(&observation, count, best, &work.fitting, result->sources);
    if (!counted && h2ad_is_noise(&observation, count, least_deviance(&observation, modes))) {
        return H2AD_SUCCESS;
    }
    if (!explained) {
        result->status = H2AD_STATUS_MISMATCH;
        return H2AD_SUCCESS;
    }
    h2ad_list_twins(modes, best, &precision, result);
    /* With fewer sources, a hidden pair is too close to move a direction far. */
    if (counted && count > 2 && count < H2AD_VECTOR_MAX_SOURCES) {
        h2ad_list_splits(&observation, best, &precision, &work.fitting, work.starts, result);
    }
    const bool doubtful = result->alias_count > 0 || h2ad_is_loose(&observation, &precision, count);
    result->status = doubtful ? H2AD_STATUS_AMBIGUOUS : H2AD_STATUS_OK;
    return H2AD_SUCCESS;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    workspace work = take_workspace(plan, &scratch);
    h2ad_observation observation;
    const h2ad_error error = h2ad_observe(plan, &looks->covariance, &work.fitting, &observation);
    if (!error) {
        fit_or_allow(&observation, &work);
        const h2ad_vector_fit *best = h2ad_safest_mode(&observation, work.chosen, &work.fitting);
        h2ad_vector_profile(&observation, work.chosen->sources, best, directions, count, level_db);
    }
    return error;
}

const h2ad_method h2ad_vector_likelihood = {.name = "likelihood",
                                            .kind = H2AD_VECTOR_SENSOR,
                                            .refusal = h2ad_vector_refusal,
                                            .plan = plan_likelihood,
                                            .estimate = estimate,
                                            .spectrum = spectrum};
