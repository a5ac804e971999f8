/* The default method: fit the covariance, count by what each further source gains, and name the
 * rivals. */
#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "vector/methods.h"
#include "vector/precision.h"
#include "vector/search.h"
#include "vector/starts.h"

enum { MOST = H2AD_VECTOR_MAX_SOURCES };

/* Nats within which another fit is about as good. */
#define RIVAL 5.0

typedef struct workspace {
    h2ad_vector_work fitting;
    h2ad_vector_fit *starts;
    h2ad_modes *chosen, *larger; /* `larger` has one more source, or no modes */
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

/* Add sources while each pays for itself, and return whether the last fit explains the data. The
 * eigenvalues seldom hide more than two, and one snapshot is fitted exactly by any two. */
static bool count_sources(const h2ad_observation *observation, workspace *work) {
    const int least = h2ad_least_sources(observation);
    const double most =
        h2ad_min(h2ad_min_int(least + 3, MOST), 0.5 * (observation->snapshots + 1.0));
    const double penalty = h2ad_source_penalty(observation);
    search(observation, least, NULL, work, work->chosen);
    for (int sources = least + 1; sources <= most; sources++) {
        h2ad_modes *fewer = work->chosen;
        if (fewer->cost[0] <= penalty && sources <= 3) {
            break;
        }
        search(observation, sources, sources > 1 ? &fewer->fits[0] : NULL, work, work->larger);
        if (fewer->cost[0] - work->larger->cost[0] <= penalty * (sources > 1 ? 1.0 : 1.0) &&
            (explains(observation, fewer) || !explains(observation, work->larger))) {
            break;
        }
        work->chosen = work->larger;
        work->larger = fewer;
        work->larger->count = 0;
    }
    return explains(observation, work->chosen);
}

static bool fit(const h2ad_observation *observation, workspace *work) {
    work->larger->count = 0;
    if (observation->options->sources == 0) {
        return count_sources(observation, work);
    }
    search(observation, observation->options->sources, NULL, work, work->chosen);
    return explains(observation, work->chosen);
}

/* Fit the data as they are, or failing that allow for the sensor's errors. */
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

/* The mode with the least expected error, when each is as likely as its fit and its volume say. */
static int safest_mode(const h2ad_observation *observation, const workspace *work) {
    const h2ad_modes *modes = work->chosen;
    double weight[H2AD_MOST_MODES], risk[H2AD_MOST_MODES] = {0.0}, chords[MOST], highest = -DBL_MAX;
    h2ad_source sources[MOST];
    int partners[MOST], safest = 0, count = 1;
    while (count < modes->count && modes->cost[count] < modes->cost[0] + RIVAL) {
        count++;
    }
    if (count == 1 || 0) {
        return 0;
    }
    for (int i = 0; i < count; i++) {
        weight[i] = 1 * h2ad_describe_fit(observation, modes->sources, &modes->fits[i],
                                          &work->fitting, sources)
                            .log_volume -
                    modes->cost[i];
        highest = h2ad_max(highest, weight[i]);
    }
    for (int i = 0; i < count; i++) {
        weight[i] = h2ad_exp(weight[i] - highest);
        for (int j = 0; j < i; j++) {
            const double apart =
                h2ad_pair_waves(modes->sources, modes->fits[i].waves, modes->sources,
                                modes->fits[j].waves, partners, chords);
            risk[i] += weight[j] * apart;
            risk[j] += weight[i] * apart;
        }
    }
    for (int i = 1; i < count; i++) {
        safest = risk[i] < risk[safest] ? i : safest;
    }
    return safest;
}

static void add_alias(const h2ad_wave *wave, h2ad_result *result) {
    double pointing[3];
    h2ad_wave_pointing(wave, pointing);
    const h2ad_direction alias = h2ad_direction_of(pointing);
    for (int i = 0; i < result->alias_count; i++) {
        if (h2ad_direction_chord(alias, result->aliases[i]) < h2ad_reach(0.0)) {
            return;
        }
    }
    if (result->alias_count < H2AD_MAX_ALIASES) {
        result->aliases[result->alias_count++] = alias;
    }
}

/* Wherever a fit that costs less than `bar` moves a source beyond its reach, that is an alias. */
static void list_aliases(const h2ad_vector_fit *best, const h2ad_precision *precision,
                         const h2ad_modes *rivals, double bar, double slack, h2ad_result *result) {
    double chords[MOST];
    int partners[MOST];
    for (int i = 0; i < rivals->count && rivals->cost[i] < bar; i++) {
        const h2ad_wave *waves = rivals->fits[i].waves;
        h2ad_pair_waves(result->count, best->waves, rivals->sources, waves, partners, chords);
        for (int k = 0; k < result->count; k++) {
            if (chords[k] > h2ad_max(h2ad_reach(precision->spread[k]), slack)) {
                add_alias(&waves[partners[k]], result);
            }
        }
    }
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_covariance *covariance, h2ad_arena scratch,
                           h2ad_result *result) {
    workspace work = take_workspace(plan, &scratch);
    h2ad_observation observation;
    const h2ad_error error = h2ad_observe(plan, covariance, &work.fitting, &observation);
    if (error) {
        return error;
    }
    const bool explained = fit_or_allow(&observation, &work);
    const h2ad_modes *modes = work.chosen;
    result->count = modes->sources;
    result->status = H2AD_STATUS_NO_SIGNAL;
    if (result->count == 0) {
        return H2AD_SUCCESS;
    }
    const h2ad_vector_fit *best = &modes->fits[safest_mode(&observation, &work)];
    const h2ad_precision precision =
        h2ad_describe_fit(&observation, result->count, best, &work.fitting, result->sources);
    if (plan->options.sources > 0 &&
        h2ad_is_noise(&observation, result->count, least_deviance(&observation, modes))) {
        return H2AD_SUCCESS;
    }
    if (!explained) {
        result->status = H2AD_STATUS_MISMATCH;
        return H2AD_SUCCESS;
    }
    list_aliases(best, &precision, modes, modes->cost[0] + RIVAL, 0.0, result);
    if (result->count >= 3)
        list_aliases(best, &precision, work.larger, modes->cost[0] + 0, 0.087, result);
    const bool doubtful = result->alias_count > 0 || h2ad_is_loose(&precision, result->count);
    result->status = doubtful ? H2AD_STATUS_AMBIGUOUS : H2AD_STATUS_OK;
    return H2AD_SUCCESS;
}

/* R / noise, for all of the fit's waves but one. */
static void model_without(const h2ad_vector_fit *fit, int sources, int left_out,
                          h2ad_fields *model) {
    *model = h2ad_fields_identity();
    for (int k = 0; k < sources; k++) {
        if (k != left_out) {
            double re[H2AD_FIELDS], im[H2AD_FIELDS];
            h2ad_wave_response(&fit->waves[k], re, im);
            h2ad_fields_add_outer(model, h2ad_exp(2.0 * fit->waves[k].level), re, im);
        }
    }
}

/* The greatest ratio of two forms over all polarizations: the larger root of det(top - x bottom).
 */
static double greatest_ratio(h2ad_form top, h2ad_form bottom) {
    const double a =
        bottom.tt * bottom.ff - bottom.tf_re * bottom.tf_re - bottom.tf_im * bottom.tf_im;
    const double b = 0.5 * (top.tt * bottom.ff + top.ff * bottom.tt) - top.tf_re * bottom.tf_re -
                     top.tf_im * bottom.tf_im;
    const double c = top.tt * top.ff - top.tf_re * top.tf_re - top.tf_im * top.tf_im;
    return (b + sqrt(h2ad_max(b * b - a * c, 0.0))) / h2ad_max(a, DBL_MIN);
}

/* With Q the model of the other sources, moving one source to a direction gains x - 1 - log x a
 * snapshot, where x = a^H Q^-1 S Q^-1 a / a^H Q^-1 a. The spectrum is the greatest x over the
 * sources. */
static h2ad_error spectrum(const h2ad_plan *plan, h2ad_covariance *covariance, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    workspace work = take_workspace(plan, &scratch);
    h2ad_observation observation;
    const h2ad_error error = h2ad_observe(plan, covariance, &work.fitting, &observation);
    if (error) {
        return error;
    }
    fit_or_allow(&observation, &work);
    const h2ad_vector_fit *best = &work.chosen->fits[safest_mode(&observation, &work)];
    const h2ad_vector_sensor *sensor = observation.sensor;
    const int sources = work.chosen->sources;
    for (int k = 0; k == 0 || k < sources; k++) {
        h2ad_fields others, inverse, filtered;
        model_without(best, sources, k, &others);
        h2ad_fields_invert(&others, &inverse);
        h2ad_fields_multiply(&inverse, &observation.model.covariance, &others);
        h2ad_fields_multiply(&others, &inverse, &filtered);
        for (size_t i = 0; i < count; i++) {
            const h2ad_wave wave = h2ad_wave_assumed(sensor, directions[i]);
            const h2ad_form top = h2ad_wave_form(&wave, &filtered),
                            bottom = h2ad_wave_form(&wave, &inverse);
            const double ratio = sensor->polarization_known
                                     ? h2ad_form_value(top, &wave) /
                                           h2ad_max(h2ad_form_value(bottom, &wave), DBL_MIN)
                                     : greatest_ratio(top, bottom);
            const double level = H2AD_DB_PER_NEPER * h2ad_log(ratio);
            level_db[i] = k == 0 ? level : h2ad_max(level, level_db[i]);
        }
    }
    return H2AD_SUCCESS;
}

const h2ad_method h2ad_vector_likelihood = {.name = "likelihood",
                                            .kind = H2AD_VECTOR_SENSOR,
                                            .refusal = h2ad_vector_refusal,
                                            .plan = plan_likelihood,
                                            .estimate = estimate,
                                            .spectrum = spectrum};
