/* mdl and aic: MUSIC, for as many sources as an information criterion finds in the eigenvalues
 * (Wax and Kailath, 1985). A count that the verdict does not share is never `ok`. */
#include "h2ad/spectral.h"

#include "h2ad/elementary.h"
#include "numerics/eigen.h"
#include "numerics/scalar.h"
#include "vector/methods.h"

/* Eigenvalues below this share of the trace, which is about 1, are rounding. */
static const double LEAST_EIGENVALUE = 1e-12;

static const h2ad_method *music_for(const h2ad_array *array) {
    return array->kind == H2AD_VECTOR_SENSOR ? &h2ad_vector_music : &h2ad_music;
}

/* Add a look's criterion for each count, in nats: how unequal the other eigenvalues are, and a
 * price for each of the signals' real parameters. With fewer snapshots than channels the two change
 * places, since only that many eigenvalues are not zero. */
static void add_costs(bool aic, int channels, double snapshots, const double *values,
                      double costs[H2AD_MAX_SOURCES + 1]) {
    const int rank = snapshots < channels ? (int)snapshots : channels;
    const double samples = h2ad_max(snapshots, channels);
    const double price = aic ? 1.0 : 0.5 * h2ad_log(samples);
    double sum = 0.0;
    double logs = 0.0;
    for (int count = rank - 1; count >= 0; count--) {
        const double value = h2ad_max(values[count], LEAST_EIGENVALUE);
        sum += value;
        logs += h2ad_log(value);
        const int rest = rank - count;
        /* A look cannot tell its largest count from any larger one. */
        const int last = rest == 1 ? H2AD_MAX_SOURCES : h2ad_min_int(count, H2AD_MAX_SOURCES);
        for (int k = count; k <= last; k++) {
            costs[k] +=
                samples * (rest * h2ad_log(sum / rest) - logs) + price * count * (2 * rank - count);
        }
    }
}

/* The count of least cost, over all the looks. `looks` is null while `scratch` only counts. */
static h2ad_error count_sources(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena *scratch,
                                int *count) {
    double *values = h2ad_take_doubles(scratch, plan->channels);
    double *work = h2ad_take_doubles(scratch, h2ad_eigen_work(plan->channels));
    const h2ad_method *method = plan->options.method;
    double costs[H2AD_MAX_SOURCES + 1] = {0.0};
    for (int look = 0; looks && look < plan->layout.apertures; look++) {
        const int n = plan->layout.channels[look];
        if (H2AD_DISPATCH(plan->options.isa, h2ad_eigen)(n, h2ad_aperture(&looks->covariance, look),
                                                         n, values, 0, H2AD_NO_SPLIT, work)) {
            return H2AD_ERROR_CONVERGENCE;
        }
        add_costs(method == &h2ad_aic || method == &h2ad_vector_aic, n, looks->covariance.snapshots,
                  values, costs);
    }
    *count = 0;
    for (int k = 1; k <= H2AD_MAX_SOURCES; k++) {
        *count = costs[k] < costs[*count] ? k : *count;
    }
    return H2AD_SUCCESS;
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    return music_for(array)->refusal(array, options);
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    h2ad_arena counting = *scratch;
    int count;
    count_sources(plan, NULL, &counting, &count);
    const void *tables = music_for(&plan->array)->plan(plan, memory, scratch);
    h2ad_cover(scratch, &counting);
    return tables;
}

/* The same plan, told the count that the options give or else the criterion finds, as far as MUSIC
 * can take it. A plan that counts has the scratch for any count. */
static h2ad_error tell(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                       h2ad_plan *told) {
    *told = *plan;
    int *count = &told->options.sources;
    const h2ad_error error = *count ? H2AD_SUCCESS : count_sources(plan, looks, &scratch, count);
    while (*count > 0 && refusal(&plan->array, &told->options)) {
        --*count;
    }
    return error;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const h2ad_method *music = music_for(&plan->array);
    const h2ad_result empty = *result;
    h2ad_plan told;
    h2ad_error error = tell(plan, looks, scratch, &told);
    if (error || told.options.sources == 0) {
        return error;
    }
    error = music->estimate(plan, looks, scratch, result);
    if (error || result->count == told.options.sources) {
        return error;
    }
    const h2ad_result counted = *result;
    *result = empty;
    error = music->estimate(&told, looks, scratch, result);
    if (result->status == H2AD_STATUS_OK) {
        const bool unexplained = counted.status == H2AD_STATUS_MISMATCH;
        result->status = unexplained ? H2AD_STATUS_MISMATCH : H2AD_STATUS_AMBIGUOUS;
        result->reason = unexplained ? counted.reason : H2AD_REASON_COUNT;
    }
    return error;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    h2ad_plan told;
    const h2ad_error error = tell(plan, looks, scratch, &told);
    told.options.sources = h2ad_max_int(told.options.sources, 1);
    return error ? error
                 : music_for(&plan->array)
                       ->spectrum(&told, looks, scratch, directions, count, level_db);
}

#define CRITERION(NAME, KIND)                                                                      \
    {.name = (NAME),                                                                               \
     .kind = (KIND),                                                                               \
     .general = (KIND) == H2AD_LINE_ARRAY,                                                         \
     .refusal = refusal,                                                                           \
     .plan = make_plan,                                                                            \
     .estimate = estimate,                                                                         \
     .spectrum = spectrum}

const h2ad_method h2ad_mdl = CRITERION("mdl", H2AD_LINE_ARRAY);
const h2ad_method h2ad_aic = CRITERION("aic", H2AD_LINE_ARRAY);
const h2ad_method h2ad_vector_mdl = CRITERION("mdl", H2AD_VECTOR_SENSOR);
const h2ad_method h2ad_vector_aic = CRITERION("aic", H2AD_VECTOR_SENSOR);
