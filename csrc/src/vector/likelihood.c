/* The default method. It tries the accounts of a block from the simplest on, counts by what each
 * further source gains, and names the rivals. */
#include "decide/policy.h"
#include "numerics/scalar.h"
#include "vector/accounts.h"
#include "vector/count.h"
#include "vector/cumulants.h"
#include "vector/methods.h"
#include "vector/profile.h"
#include "vector/starts.h"
#include "vector/twins.h"
#include "vector/uneven.h"

enum {
    /* Of fewer sources than this, the covariance tells all that the cumulants would. */
    MANY = 3
};

typedef struct workspace {
    h2ad_count_work search;
    h2ad_parents *parents;
    h2ad_cumulants *cumulants;
    h2ad_result *results; /* two, for the accounts that are tried beside the caller's */
    h2ad_arena rest;
} workspace;

static workspace take_workspace(const h2ad_plan *plan, h2ad_arena *scratch) {
    workspace work;
    work.search = h2ad_take_count_work(plan->options.isa, scratch);
    work.parents = h2ad_take(scratch, sizeof *work.parents);
    work.cumulants = h2ad_take(scratch, sizeof *work.cumulants);
    work.results = h2ad_take(scratch, 2 * sizeof *work.results);
    work.rest = *scratch;
    h2ad_take_cumulant_scratch(scratch);
    return work;
}

static const void *plan_likelihood(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    (void)memory;
    take_workspace(plan, scratch);
    return NULL;
}

static bool holds(const h2ad_account *account) {
    return account->result->status != H2AD_STATUS_MISMATCH;
}

static h2ad_account beside(const h2ad_account *account, h2ad_result *result) {
    h2ad_account other = *account;
    *result = *account->result;
    other.result = result;
    return other;
}

static void replace(h2ad_account *account, const h2ad_account *by) {
    h2ad_result *result = account->result;
    *result = *by->result;
    *account = *by;
    account->result = result;
}

/* No eigenvalue is left to show a sixth source. A covariance of six is often one of five too, so
 * only the caller or the cumulants can rule it out. Chance gains it less than this share
 * of its penalty; sources of one polarization hide a sixth best. */
static bool may_be_six(const h2ad_observation *observation, const h2ad_count_work *search) {
    const bool counted = observation->options->sources == 0;
    if (!observation->model.cumulants) {
        return counted;
    }
    const double share = counted && observation->model.polarization_known ? 0.1 : 0.45;
    return h2ad_peer_gains(observation, share * h2ad_source_penalty(observation), search);
}

/* The verdict on the chosen modes. */
static void judge_modes(const workspace *work, h2ad_account *account) {
    const h2ad_observation *observation = &account->observation;
    const h2ad_modes *modes = work->search.chosen;
    const h2ad_vector_work *fitting = &work->search.fitting;
    const bool counted = observation->options->sources == 0;
    h2ad_result *result = account->result;
    const int count = result->count = modes->sources;
    result->status = H2AD_STATUS_NO_SIGNAL;
    result->reason = H2AD_REASON_NONE;
    result->alias_count = 0;
    memset(result->unpolarized, 0, sizeof result->unpolarized);
    account->cost = modes->cost[0] + count * h2ad_source_penalty(observation);
    account->plain = true;
    account->fit = *h2ad_safest_mode(observation, modes, fitting);
    if (count == 0) {
        return;
    }
    account->precision =
        h2ad_describe_fit(observation, count, &account->fit, fitting, result->sources);
    const double deviance =
        observation->snapshots * h2ad_closest_fit(modes->count, modes->fits)->deviance;
    if (!counted && h2ad_is_noise(observation, count, deviance)) {
        return;
    }
    if (!h2ad_modes_explain(observation, modes)) {
        result->status = H2AD_STATUS_MISMATCH;
        result->reason = h2ad_mismatch_reason(observation, count);
        account->cost = DBL_MAX;
        return;
    }
    h2ad_list_twins(modes, &account->fit, &account->precision, result);
    /* With fewer sources, a hidden pair is too close to move a direction far. */
    if (counted && count >= MANY &&
        (count < observation->model.channels - 1 || observation->model.cumulants)) {
        h2ad_list_splits(observation, &account->fit, &account->precision, fitting,
                         work->search.starts, result);
    }
    const bool doubtful =
        result->alias_count > 0 || h2ad_is_loose(observation, &account->precision, count);
    result->status = doubtful ? H2AD_STATUS_AMBIGUOUS : H2AD_STATUS_OK;
    if (!doubtful && count == H2AD_VECTOR_MAX_SOURCES && may_be_six(observation, &work->search)) {
        result->status = H2AD_STATUS_AMBIGUOUS;
        result->reason = H2AD_REASON_COUNT;
    }
}

static void add_modes(const h2ad_modes *modes, int most, h2ad_parents *parents) {
    for (int i = 0; i < modes->count && i < most; i++) {
        h2ad_add_parent(modes->sources, &modes->fits[i], parents);
    }
}

/* The chosen fits, and a wave of any polarization for each component. */
static void find_parents(const h2ad_account *account, int least, const workspace *work) {
    const h2ad_count_work *search = &work->search;
    h2ad_observation free = account->observation;
    const bool known = free.model.polarization_known;
    const int most = free.model.channels < H2AD_FIELDS ? 6 : holds(account) ? 1 : 2;
    work->parents->count = 0;
    add_modes(search->chosen, most, work->parents);
    if (holds(account) && (search->chosen->sources == least || free.options->sources >= least)) {
        return;
    }
    h2ad_vector_sensor any = *free.sensor;
    any.polarization_known = free.model.polarization_known = false;
    free.sensor = &any;
    if (least > 0 && (known || search->chosen->sources != least)) {
        h2ad_find_modes(&free, least, NULL, search, search->other);
        add_modes(search->other, most, work->parents);
    }
    /* A source and its echo give one component, and a fit of independent waves is no guide. */
    const bool echo = known && least == 1 && !holds(account) && free.options->sources != 1;
    if (!echo) {
        return;
    }
    const h2ad_scattering over = h2ad_scattering_for(&account->observation, 2);
    for (int i = 0; i < H2AD_MOST_PARENTS; i++) {
        h2ad_vector_fit start = search->chosen->fits[0];
        h2ad_start_scattered(&over, i, i % 2, &start);
        h2ad_add_parent(2, &start, work->parents);
    }
}

/* On a flawless sensor. */
static void fit_waves(workspace *work, h2ad_account *account) {
    const h2ad_observation *observation = &account->observation;
    const int least = observation->least;
    h2ad_choose_modes(observation, least, &work->search);
    judge_modes(work, account);
    if (account->result->status != H2AD_STATUS_NO_SIGNAL && h2ad_invites_doubt(account)) {
        find_parents(account, least, work);
        h2ad_account_for_paths(work->parents, observation->options->sources, account);
    }
}

/* Many sources leave too little of the data to tell the sensor's errors from a further source, or
 * to measure them. Errors that are really slight leave the loaded fit under half of chance's
 * misfit. */
static void doubt_the_count(h2ad_account *account) {
    const h2ad_observation *observation = &account->observation;
    h2ad_result *result = account->result;
    const bool slight =
        observation->snapshots * (account->fit.deviance - account->fit.fourth) <
        0.5 * h2ad_chance_deviance(observation, h2ad_freedom_left(observation, result->count), 0.0);
    if (result->status == H2AD_STATUS_OK &&
        (result->count == observation->model.channels - 1 || (result->count > MANY && !slight))) {
        result->status = H2AD_STATUS_AMBIGUOUS;
        result->reason = H2AD_REASON_COUNT;
    }
}

/* In the account's kind of noise. */
static void find_account(workspace *work, h2ad_account *account) {
    const int least = account->observation.least;
    const int given = account->observation.options->sources;
    const h2ad_vector_work *fitting = &work->search.fitting;
    fit_waves(work, account);
    /* Sources that no eigenvalue shows may be the sensor's errors. */
    if (!given && least > 0 && least < MANY && account->result->count > least && holds(account)) {
        find_parents(account, least, work);
        h2ad_account_for_errors(work->parents, given, fitting, account);
    }
    if (holds(account)) {
        return;
    }
    /* The error's size can be measured only while the components are few. Slight errors need no
     * measure, and leave the sources' independence to help. */
    const bool measured =
        least <= MANY && h2ad_account_for_errors(work->parents, given, fitting, account);
    if (measured && (least < MANY || account->result->status == H2AD_STATUS_OK)) {
        return;
    }
    h2ad_account loaded = beside(account, &work->results[1]);
    h2ad_allow_for_errors(&loaded.observation);
    fit_waves(work, &loaded);
    if (holds(&loaded)) {
        doubt_the_count(&loaded);
        loaded.cost += h2ad_deviance_limit(&account->observation, least);
        replace(account, &loaded);
    } else if (!measured) {
        /* Sources that were added only to patch a wrong model are not worth reporting. */
        const int shown = given ? given : h2ad_max_int(loaded.observation.least, 1);
        if (work->search.chosen->sources != shown) {
            h2ad_find_modes(&loaded.observation, shown, NULL, &work->search, work->search.chosen);
            h2ad_polish_modes(&loaded.observation, fitting, work->search.starts,
                              work->search.chosen);
            judge_modes(work, &loaded);
        }
        loaded.result->status = H2AD_STATUS_MISMATCH;
        loaded.result->reason = h2ad_mismatch_reason(&loaded.observation, shown);
        loaded.result->alias_count = 0;
        loaded.cost = DBL_MAX;
        replace(account, &loaded);
    }
}

static void fit_covariance(workspace *work, h2ad_account *account) {
    const h2ad_observation plain = account->observation;
    find_account(work, account);
    if (account->plain && account->result->status == H2AD_STATUS_OK) {
        h2ad_widen_for_errors(&plain, account);
    }
}

/* A source that the data cannot place fades, and drifts anywhere. If it is that faint, no direction
 * is better than another; if it is not, it hides beside a neighbour. So of the fits that are about
 * as good, report the one of like powers. The others stay as its aliases. */
static void prefer_like_powers(const workspace *work, h2ad_account *account) {
    const h2ad_count_work *search = &work->search;
    const h2ad_observation *observation = &account->observation;
    h2ad_result *result = account->result;
    const h2ad_observation tied = h2ad_with_like_powers(observation);
    h2ad_find_modes(&tied, result->count, NULL, search, search->other);
    if (search->other->cost[0] > search->chosen->cost[0] + H2AD_IN_REACH) {
        return;
    }
    account->fit = *h2ad_safest_mode(&tied, search->other, &search->fitting);
    account->precision = h2ad_describe_fit(observation, result->count, &account->fit,
                                           &search->fitting, result->sources);
    h2ad_list_twins(search->chosen, &account->fit, &account->precision, result);
}

/* Return false, and leave the account, unless the samples have cumulants that stand out. */
static bool fit_cumulants(const h2ad_plan *plan, const h2ad_looks *looks, workspace *work,
                          h2ad_account *account) {
    h2ad_observation *observation = &account->observation;
    const int least = observation->least;
    if (!h2ad_observe_cumulants(plan, looks, work->rest, work->cumulants, observation)) {
        return false;
    }
    h2ad_count_work *search = &work->search;
    h2ad_begin_modes(observation, h2ad_max_int(least, 1), search);
    h2ad_form_beams(observation, looks->block, search->chosen->sources, search->chosen->fits,
                    work->rest, work->cumulants);
    h2ad_grow_modes(observation, search);
    judge_modes(work, account);
    if (account->result->status == H2AD_STATUS_AMBIGUOUS && plan->options.power_spread_db < 0.0) {
        prefer_like_powers(work, account);
    }
    /* What chance leaves of the cumulants is no part of the cost, which rivals lack. */
    account->cost -= observation->snapshots * account->fit.fourth;
    return true;
}

/* Where the cumulants' fit fails: on a sensor with slight errors. */
static void refit_cumulants(workspace *work, h2ad_account *account) {
    h2ad_account loaded = beside(account, &work->results[1]);
    h2ad_allow_for_errors(&loaded.observation);
    h2ad_follow_loading(&loaded.observation.model, work->cumulants);
    h2ad_choose_modes(&loaded.observation, loaded.observation.least, &work->search);
    judge_modes(work, &loaded);
    doubt_the_count(&loaded);
    if (holds(&loaded)) {
        replace(account, &loaded);
    }
}

static bool any_is_partial(const h2ad_result *result) {
    bool partial = false;
    for (int k = 0; k < result->count; k++) {
        partial = partial || result->unpolarized[k] > 0.0F;
    }
    return partial;
}

/* In the account's kind of noise, from the covariance and, where they help, the cumulants. */
static void fit_block(const h2ad_plan *plan, const h2ad_looks *looks, workspace *work,
                      h2ad_account *account) {
    const int least = h2ad_max_int(account->observation.least, plan->options.sources);
    const bool few = least < MANY;
    const h2ad_observation plain = account->observation;
    h2ad_result before;
    if (few) {
        fit_covariance(work, account);
        const h2ad_result *result = account->result;
        /* Two that were counted may be three, if their polarizations are alike. */
        const bool hiding = plan->options.sources == 0 && plain.model.polarization_known;
        if (!looks->block || result->count < 2 ||
            (result->count < MANY && !hiding && result->status != H2AD_STATUS_AMBIGUOUS)) {
            return;
        }
    }
    h2ad_account digital = beside(account, &before);
    digital.observation = plain;
    const bool shown = fit_cumulants(plan, looks, work, &digital);
    if (shown && holds(&digital) && !h2ad_has_near_pair(&digital)) {
        replace(account, &digital);
        return;
    }
    if (!few) {
        fit_covariance(work, account);
    }
    /* Echoes, partly polarized waves and impulsive noise break the cumulants' model, but not the
     * covariance's. Where that has no freedom to spare, though, their misfit is a further source.
     */
    const int count = account->result->count;
    const bool believed = account->result->status == H2AD_STATUS_OK &&
                          count < account->observation.model.channels - 1;
    if (!shown || (believed && (!holds(&digital) || any_is_partial(account->result)))) {
        return;
    }
    if (!holds(&digital)) {
        refit_cumulants(work, &digital);
    }
    if (holds(&digital) || count > MANY) {
        replace(account, &digital);
    }
}

static h2ad_error explain(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                          h2ad_account *account) {
    workspace work = take_workspace(plan, &scratch);
    h2ad_observation uneven;
    const h2ad_error error =
        h2ad_observe(plan, &looks->covariance, &work.search.fitting, &account->observation);
    if (error) {
        return error;
    }
    const int least = account->observation.least;
    if (!h2ad_find_uneven_noise(&account->observation, &work.search.fitting, &uneven)) {
        fit_block(plan, looks, &work, account);
        return H2AD_SUCCESS;
    }
    h2ad_account rival = beside(account, &work.results[0]);
    rival.observation = uneven;
    fit_block(plan, looks, &work, &rival);
    const double price = h2ad_noise_price(&uneven);
    /* No fit in white noise can cost less than its sources' price. */
    bool better = holds(&rival) && rival.cost + price < least * h2ad_source_penalty(&uneven);
    if (!better) {
        fit_block(plan, looks, &work, account);
        better = holds(account) ? holds(&rival) && rival.cost + price < account->cost : true;
    }
    if (better) {
        replace(account, &rival);
    }
    return H2AD_SUCCESS;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    h2ad_account account = {.result = result};
    return explain(plan, looks, scratch, &account);
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    h2ad_result result = {0};
    h2ad_account account = {.result = &result};
    const h2ad_error error = explain(plan, looks, scratch, &account);
    if (!error) {
        h2ad_vector_profile(&account.observation, result.count, &account.fit, directions, count,
                            level_db);
    }
    return error;
}

const h2ad_method h2ad_vector_likelihood = {.name = "likelihood",
                                            .kind = H2AD_VECTOR_SENSOR,
                                            .refusal = h2ad_vector_refusal,
                                            .plan = plan_likelihood,
                                            .estimate = estimate,
                                            .spectrum = spectrum};
