/* Find the sources, try their rivals, and judge the whole fit. */
#include "decide/verdict.h"

#include "decide/steps.h"
#include "h2ad/elementary.h"
#include "numerics/scalar.h"

enum { POINTS_A_BEAM = 4, MOST_REVIEWS = 5 };

/* A fit is believed if at most this share of the posterior lies elsewhere... */
static const double MOST_DOUBT = 0.01;
/* ...and the signal that it leaves is at most this share of the signal that it explains. */
static const double MOST_MISFIT = 0.3;

/* Several given sources get room for one more, to split one with. */
static int capacity_of(const h2ad_plan *plan) {
    const int most = h2ad_search_capacity(&plan->layout);
    const int sources = plan->options.sources;
    return sources == 0 ? most : sources == 1 ? 1 : h2ad_min_int(sources + 1, most);
}

/* A source where none shows, so that a given count is always met. */
static void add_placeholder(const h2ad_search *search, h2ad_fit *fit) {
    const int count = fit->model.count++;
    const h2ad_manifold *manifold = search->manifold;
    const h2ad_step step = {{0.37 * count * manifold->beam, 0.0}};
    fit->model.wave[count] = (h2ad_arrival){
        .place = manifold->move(manifold, manifold->grid_place(manifold, 0.0, 0.0), step),
        .power = 1e-15,
        .sharpness = 1.0};
    H2AD_DISPATCH(search->isa, h2ad_measure_residual)(search, fit);
}

static void fit_given_count(h2ad_search *search, int sources, h2ad_fit *fit) {
    for (int round = 0; fit->model.count < sources; round++) {
        const double before = fit->model.ratio;
        if (!h2ad_add_source(search, fit, sources, -1.0)) {
            add_placeholder(search, fit);
        } else if (round < 2 * sources && fit->model.ratio > before) {
            h2ad_drop_needless(search, fit, false);
        }
    }
}

static bool leaves_signal(const h2ad_search *search, const h2ad_fit *fit) {
    const h2ad_residual *left = &fit->residual;
    const double noise = h2ad_max(left->energy - left->structured, 0.0) / left->dimensions;
    const double signal =
        search->trace - left->energy - (search->channels - left->dimensions) * noise;
    return left->significant && left->stray > MOST_MISFIT * signal;
}

/* Groups that are taken as coherent, and are not, turn one source into a cluster of copies that
 * does not quite fit. */
static bool smeared(const h2ad_search *search, const h2ad_fit *fit) {
    const h2ad_arrival *wave = fit->model.wave;
    for (int i = 0; fit->residual.significant && i < fit->model.count; i++) {
        for (int j = 0; j < i; j++) {
            if (wave[i].shared > 0.5 && wave[j].shared > 0.5 &&
                h2ad_distance(search->manifold, wave[i].place, wave[j].place) <
                    search->manifold->seam) {
                return true;
            }
        }
    }
    return false;
}

/* The misfit that the array's errors may cause: mostly, that of a source twice or half as strong as
 * it should be in some aperture. With aliases, though, the gains are all that shows a wrong phase
 * code, or a wrong alias in a crowd. Then a clean residual earns no such allowance. */
static double allowed_misfit(const h2ad_search *search, const h2ad_fit *fit) {
    const bool telling = fit->model.count == 1 || h2ad_crowded(search, fit);
    return search->manifold->aliased && telling && !fit->residual.significant ? H2AD_GAIN_ERROR
                                                                              : 0.3;
}

static bool any_misfit(const h2ad_search *search, const h2ad_fit *fit) {
    const double allowed = allowed_misfit(search, fit);
    bool misfit = false;
    for (int i = 0; search->manifold->layout.apertures > 1 && i < fit->model.count; i++) {
        const double gain = fit->model.wave[i].misfit;
        misfit = misfit ||
                 (gain > allowed && gain * fit->residual.snapshots > h2ad_threshold(search, 1));
    }
    return misfit;
}

/* How many of several sources the noise could have given. */
static int count_worthless(const h2ad_search *search, const h2ad_model *model) {
    const double least = 0.7 * h2ad_threshold(search, 1) / search->snapshots;
    int count = 0;
    for (int i = 0; model->count > 1 && i < model->count; i++) {
        count += model->wave[i].worth < least;
    }
    return count;
}

/* A source that moves changes what the others must explain, and may change their number. */
static void review(h2ad_search *search, bool counting, h2ad_fit *fit, h2ad_rivals *rivals) {
    if (fit->model.slack * fit->residual.snapshots > 0.2) {
        h2ad_refit(search, fit);
    }
    for (int round = 1; count_worthless(search, &fit->model) < 2; round++) {
        const bool moved = h2ad_review(search, fit, rivals) && fit->model.count > 1;
        if (round == MOST_REVIEWS || !(moved || h2ad_split_source(search, fit, counting))) {
            return;
        }
        if (counting) {
            h2ad_drop_needless(search, fit, true);
            h2ad_count_sources(search, fit);
        }
    }
}

/* The model takes the waveforms to be uncorrelated. If they clearly are not, that biases it, and a
 * projection finishes the job. */
static void allow_for_correlation(const h2ad_search *search, h2ad_fit *fit) {
    h2ad_model *model = &fit->model;
    const double pairs =
        0.5 * model->count * (model->count - 1) * search->manifold->layout.apertures;
    if (model->correlation * search->snapshots > pairs + 5.0 * sqrt(pairs) + 5.0) {
        model->deterministic = true;
        h2ad_refine(search, model, 0.01 / search->snapshots, H2AD_NO_RATIO);
    }
}

static h2ad_status judge(const h2ad_search *search, const h2ad_fit *fit,
                         const h2ad_rivals *rivals) {
    const bool misfit = any_misfit(search, fit);
    /* One waveform that misfits has no other source to blame. */
    if (rivals->status == H2AD_STATUS_MISMATCH || leaves_signal(search, fit) ||
        smeared(search, fit) ||
        (misfit && h2ad_count_entangled(&fit->model, 0) + 1 >= fit->model.count)) {
        return H2AD_STATUS_MISMATCH;
    }
    const bool doubtful = misfit || rivals->status != H2AD_STATUS_OK ||
                          rivals->doubt > MOST_DOUBT || count_worthless(search, &fit->model) > 0;
    return doubtful ? H2AD_STATUS_AMBIGUOUS : H2AD_STATUS_OK;
}

static void report(const h2ad_search *search, const h2ad_model *model, const h2ad_rivals *rivals,
                   h2ad_result *result) {
    const h2ad_manifold *manifold = search->manifold;
    const bool explained =
        result->status == H2AD_STATUS_OK || result->status == H2AD_STATUS_AMBIGUOUS;
    h2ad_spread errors[H2AD_MAX_SOURCES];
    h2ad_place_errors(search, model, errors);
    result->count = model->count;
    result->alias_count = 0;
    for (int i = 0; result->status == H2AD_STATUS_AMBIGUOUS && i < rivals->count; i++) {
        const h2ad_spread exact = {{0.0, 0.0}, 0.0};
        if (result->alias_count < H2AD_MAX_ALIASES) {
            result->aliases[result->alias_count++] =
                manifold->describe(manifold, rivals->place[i], exact).direction;
        }
        manifold->add_copies(manifold, rivals->place[i], exact, result);
    }
    bool unresolved = false;
    for (int i = 0; i < model->count; i++) {
        const h2ad_arrival *wave = &model->wave[i];
        result->sources[i] = h2ad_source_at(manifold, wave->place, errors[i], wave->power);
        unresolved = unresolved || sqrt(errors[i].variance[0]) > 0.5 * manifold->beam;
        if (explained) {
            manifold->add_copies(manifold, wave->place, errors[i], result);
        }
    }
    if (explained && (unresolved || result->alias_count > 0)) {
        result->status = H2AD_STATUS_AMBIGUOUS;
    }
}

/* Returns whether the fit is more than noise. */
static bool find_sources(h2ad_search *search, int sources, h2ad_fit *fit) {
    if (sources == 0) {
        h2ad_count_sources(search, fit);
        return fit->model.count > 0;
    }
    fit_given_count(search, sources, fit);
    return h2ad_detected(search, fit);
}

void h2ad_likelihood_estimate(const h2ad_plan *plan, const void *tables, h2ad_looks *looks,
                              h2ad_arena scratch, int sources, h2ad_result *result) {
    h2ad_search search;
    h2ad_search_take(plan, tables, capacity_of(plan), &scratch, &search);
    h2ad_search_load(&search, &looks->covariance, looks->clipped);
    h2ad_fit fit;
    h2ad_rivals rivals = {.status = H2AD_STATUS_OK};
    h2ad_start(&search, &fit);
    if (find_sources(&search, h2ad_min_int(sources, search.capacity), &fit)) {
        review(&search, sources == 0, &fit, &rivals);
        result->status = judge(&search, &fit, &rivals);
        if (sources > 0 || !h2ad_merge_twins(&search, &fit.model)) {
            allow_for_correlation(&search, &fit);
        }
    } else {
        result->status = search.correlated ? H2AD_STATUS_MISMATCH : H2AD_STATUS_NO_SIGNAL;
    }
    /* Of a signal that nothing explains, only the best guess is worth giving. */
    if (sources == 0 && result->status == H2AD_STATUS_MISMATCH && fit.model.count != 1) {
        h2ad_start(&search, &fit);
        fit_given_count(&search, 1, &fit);
    }
    report(&search, &fit.model, &rivals, result);
}

const char *h2ad_assess_refusal(const h2ad_array *array, const h2ad_options *options) {
    const h2ad_layout layout = h2ad_method_layout(array, options->method);
    const int capacity = h2ad_search_capacity(&layout);
    if (capacity == 0) {
        return "a direction needs 2 channels that share a phase reference: give a group 2 "
               "subarrays, or make the array coherent";
    }
    return options->sources <= capacity ? NULL
                                        : "too many sources: the limit is one fewer than the "
                                          "channels of the largest group, or of a coherent array";
}

const void *h2ad_assess_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    h2ad_manifold *tables = h2ad_take(memory, sizeof *tables);
    const h2ad_manifold manifold = h2ad_manifold_plan(
        &(h2ad_manifold_request){&plan->array, plan->layout, plan->options.isa, POINTS_A_BEAM},
        memory);
    if (tables) {
        *tables = manifold;
    }
    h2ad_search search;
    h2ad_search_take(plan, &manifold, capacity_of(plan), scratch, &search);
    return tables;
}

/* The likelihood ratio of one source, for one snapshot. */
h2ad_error h2ad_likelihood_spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                                    const h2ad_direction *directions, size_t count,
                                    double *level_db) {
    const h2ad_manifold *manifold = plan->tables;
    h2ad_search search;
    h2ad_search_take(plan, manifold, capacity_of(plan), &scratch, &search);
    h2ad_search_load(&search, &looks->covariance, 0.0);
    const size_t most = h2ad_grid_points(manifold) < 128 ? h2ad_grid_points(manifold) : 128;
    for (size_t first = 0; first < count; first += most) {
        h2ad_place places[128];
        const size_t some = count - first < most ? count - first : most;
        for (size_t i = 0; i < some; i++) {
            places[i] = manifold->locate(manifold, directions[first + i]);
        }
        H2AD_DISPATCH(search.isa, h2ad_ratios_at)(&search, places, some, level_db + first);
    }
    for (size_t i = 0; i < count; i++) {
        level_db[i] *= H2AD_DB_PER_NEPER;
    }
    return H2AD_SUCCESS;
}
