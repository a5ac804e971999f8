#include "vector/appraise.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "vector/accounts.h"
#include "vector/starts.h"
#include "vector/uneven.h"

enum { MOST = H2AD_VECTOR_MAX_SOURCES };

/* Degrees from the local fit beyond which a direction is a different answer, not a rougher one. */
#define FARTHEST 10.0

/* Fit the likelihood from these directions, and return whether any account of that holds. */
static bool fit_locally(int sources, const h2ad_direction *directions, const h2ad_vector_work *work,
                        bool errors, h2ad_account *account) {
    const h2ad_observation *observation = &account->observation;
    const h2ad_descent descent = {.tolerance = 0.01 / observation->snapshots,
                                  .slack = 0.001,
                                  .damping = 0.03,
                                  .iterations = 20};
    h2ad_vector_fit *fit = &account->fit;
    h2ad_result *result = account->result;
    h2ad_start_toward(observation, sources, directions, fit);
    H2AD_DISPATCH(observation->options->isa, h2ad_vector_descend)(&observation->model, &descent,
                                                                  sources, 1, fit, work->descent);
    result->count = sources;
    account->precision = h2ad_describe_fit(observation, sources, fit, work, result->sources);
    const bool ideal = h2ad_fit_explains(observation, sources, fit);
    if (!h2ad_invites_doubt(account)) {
        return ideal;
    }
    h2ad_parents parents = {0};
    h2ad_add_parent(sources, fit, &parents);
    account->cost =
        ideal ? observation->snapshots * fit->deviance + sources * h2ad_source_penalty(observation)
              : DBL_MAX;
    return h2ad_account_for_paths(&parents, sources, account) || ideal ||
           (errors && h2ad_account_for_errors(&parents, sources, work, account));
}

/* Sources that share a polarization fill only five of the six dimensions, and from four of them on
 * there are often exact twins, which no local fit can see. */
static bool may_have_twin(const h2ad_observation *observation, int sources) {
    return observation->model.polarization_known && sources >= 4;
}

static double hypotenuse(double first, double second) {
    return h2ad_min(sqrt(first * first + second * second), 180.0);
}

void h2ad_assess_directions(const h2ad_observation *observation, const h2ad_vector_work *work,
                            h2ad_result *result) {
    const int count = result->count;
    result->status = H2AD_STATUS_NO_SIGNAL;
    if (count == 0) {
        return;
    }
    h2ad_direction given[MOST];
    h2ad_wave waves[MOST];
    for (int k = 0; k < count; k++) {
        given[k] = result->sources[k].direction;
        waves[k] = h2ad_wave_toward(given[k]);
    }
    h2ad_result local = {0};
    h2ad_account account = {.observation = *observation, .result = &local};
    bool explained = fit_locally(count, given, work, true, &account);
    if (!explained) {
        h2ad_allow_for_errors(&account.observation);
        explained = fit_locally(count, given, work, false, &account);
    }
    observation = &account.observation;
    bool doubtful =
        h2ad_is_loose(observation, &account.precision, count) || may_have_twin(observation, count);
    const h2ad_pairing pairing = h2ad_pair_waves(count, waves, count, account.fit.waves);
    for (int k = 0; k < count; k++) {
        h2ad_source *source = &result->sources[k];
        *source = local.sources[pairing.partner[k]];
        result->unpolarized[k] = local.unpolarized[pairing.partner[k]];
        const double turns = (source->direction.angle - given[k].angle) / 360.0;
        source->std.angle = hypotenuse(source->std.angle, 360.0 * (turns - h2ad_round(turns)));
        source->std.elevation =
            hypotenuse(source->std.elevation, source->direction.elevation - given[k].elevation);
        if (explained && pairing.chord[k] * H2AD_DEGREES_PER_RADIAN > FARTHEST) {
            result->aliases[result->alias_count++] = source->direction;
            doubtful = true;
        }
        source->direction = given[k];
    }
    if (h2ad_is_noise(observation, count, observation->snapshots * account.fit.deviance)) {
        result->alias_count = 0;
    } else {
        result->status = !explained ? H2AD_STATUS_MISMATCH
                         : doubtful ? H2AD_STATUS_AMBIGUOUS
                                    : H2AD_STATUS_OK;
        result->reason = explained ? H2AD_REASON_NONE : h2ad_mismatch_reason(observation, count);
    }
    /* A count that was not given stands only if there is a signal. */
    if (result->status == H2AD_STATUS_NO_SIGNAL && observation->options->sources == 0) {
        result->count = 0;
    }
}

const char *h2ad_assess_refusal(const h2ad_array *array, const h2ad_options *options) {
    return h2ad_vector_channels(&array->vector) < H2AD_FIELDS
               ? "this method needs all six channels: use likelihood"
               : h2ad_vector_refusal(array, options);
}

void h2ad_take_assess_scratch(h2ad_isa isa, h2ad_arena *scratch) {
    h2ad_take_vector_work(isa, scratch);
}

h2ad_error h2ad_vector_assess(const h2ad_plan *plan, const h2ad_covariance *prepared,
                              h2ad_arena scratch, h2ad_result *result) {
    const h2ad_vector_work work = h2ad_take_vector_work(plan->options.isa, &scratch);
    h2ad_observation observation;
    const h2ad_error error = h2ad_observe_whitened(plan, prepared, &work, &observation);
    if (!error) {
        result->alias_count = 0;
        h2ad_assess_directions(&observation, &work, result);
    }
    return error;
}
