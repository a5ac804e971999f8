#include "vector/accounts.h"

#include "decide/policy.h"
#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "vector/findings.h"
#include "vector/twins.h"

enum { N = H2AD_FIELDS, MOST_CANDIDATES = 6 };

/* Two waves may be one source's polarizations within this many of their standard errors, or, in a
 * fit that is poor, within this chord. */
#define NEAR_DEVIATES 5.0
#define NEAR_CHORD 0.8

/* By ascending cost. */
typedef struct candidates {
    const h2ad_observation *observation;
    int wanted;
    int components; /* that the eigenvalues show */
    bool subspaces; /* only the components' span is to be fitted, whatever the powers */
    int count;
    double cost[MOST_CANDIDATES];
    h2ad_paths paths[MOST_CANDIDATES];
} candidates;

void h2ad_add_parent(int sources, const h2ad_vector_fit *fit, h2ad_parents *parents) {
    if (sources > 0 && parents->count < H2AD_MOST_PARENTS) {
        parents->sources[parents->count] = sources;
        parents->fits[parents->count++] = *fit;
    }
}

bool h2ad_has_near_pair(const h2ad_account *account) {
    const int sources = account->result->count;
    const double *spread = account->precision.spread;
    bool near = false;
    for (int k = 0; k < sources; k++) {
        for (int l = 0; l < k; l++) {
            near = near || h2ad_wave_chord(&account->fit.waves[k], &account->fit.waves[l]) <
                               h2ad_min(NEAR_DEVIATES * (spread[k] + spread[l]), NEAR_CHORD);
        }
    }
    return near;
}

bool h2ad_invites_doubt(const h2ad_account *account) {
    const h2ad_observation *observation = &account->observation;
    const int sources = account->result->count;
    return h2ad_has_near_pair(account) || observation->noise_levels > 1 ||
           observation->snapshots * account->fit.deviance >
               h2ad_chance_deviance(observation, h2ad_freedom_left(observation, sources),
                                    H2AD_SUSPECT_DEVIATES);
}

static double cost_of(const candidates *list, const h2ad_paths *paths) {
    const h2ad_observation *observation = list->observation;
    const int sources = paths->sources, partial = h2ad_paths_columns(paths) - sources;
    /* A second polarization is a flaw of two numbers, or a stray if the sensor was told of one. */
    const double price =
        observation->model.polarization_known ? H2AD_STRAY_PRICE : 2.0 * H2AD_FLAW_PRICE;
    double cost = h2ad_cost_in_view(observation, sources, &paths->fit) +
                  sources * h2ad_source_penalty(observation) + partial * price;
    if (paths->correlated && !list->subspaces) {
        cost += H2AD_FLAW_PRICE + 0.5 * sources * (sources - 1) *
                                      h2ad_log(1.0 + H2AD_CORRELATION * observation->snapshots);
    }
    return cost;
}

/* Fit the paths and list them, if the data can tell them from others. Return their cost. */
static double admit(h2ad_paths paths, bool correlated, candidates *list) {
    const h2ad_observation *observation = list->observation;
    const int columns = h2ad_paths_columns(&paths), n = observation->model.channels;
    paths.correlated = correlated;
    /* More correlated waves than half the channels have exact twins. So have coherent ones, but for
     * a pair of known polarization. */
    const bool pair = observation->model.polarization_known && paths.sources == 2 && columns == 2;
    if (columns >= n || h2ad_paths_freedom(observation, &paths) < 1 ||
        (correlated && (2 * columns > n || (columns > list->components && !pair))) ||
        (list->subspaces && columns != list->components)) {
        return DBL_MAX;
    }
    h2ad_fit_paths(observation, &paths);
    if (paths.fit.deviance == DBL_MAX || !h2ad_paths_are_heard(observation, &paths)) {
        return DBL_MAX;
    }
    const double cost = cost_of(list, &paths);
    int place = list->count;
    list->count = h2ad_min_int(place + 1, MOST_CANDIDATES);
    for (; place > 0 && list->cost[place - 1] > cost; place--) {
        if (place < MOST_CANDIDATES) {
            list->cost[place] = list->cost[place - 1];
            list->paths[place] = list->paths[place - 1];
        }
    }
    if (place < MOST_CANDIDATES) {
        list->cost[place] = cost;
        list->paths[place] = paths;
    }
    return cost;
}

static double try_correlations(const h2ad_paths *paths, candidates *list) {
    const bool novel =
        h2ad_paths_columns(paths) > paths->sources || list->observation->noise_levels > 1;
    const double independent = novel && !list->subspaces ? admit(*paths, false, list) : DBL_MAX;
    return paths->sources > 1 || list->subspaces ? h2ad_min(admit(*paths, true, list), independent)
                                                 : independent;
}

/* Give one source after another its second polarization, while components are left over. */
static void try_second_polarizations(h2ad_paths paths, candidates *list) {
    for (int left = list->components - h2ad_paths_columns(&paths); left > 0; left--) {
        double lowest = DBL_MAX;
        int chosen = -1;
        for (int k = 0; k < paths.sources; k++) {
            if (!paths.partial[k]) {
                paths.partial[k] = true;
                const double cost = try_correlations(&paths, list);
                paths.partial[k] = false;
                chosen = cost < lowest ? k : chosen;
                lowest = h2ad_min(cost, lowest);
            }
        }
        if (chosen < 0) {
            return;
        }
        paths.partial[chosen] = true;
    }
}

/* Make the closest two wholly polarized waves one source, where the stronger is. */
static bool merge_closest(h2ad_paths *paths) {
    h2ad_wave *waves = paths->fit.waves;
    double closest = NEAR_CHORD;
    int kept = -1, dropped = -1;
    for (int k = 0; k < paths->sources; k++) {
        for (int l = 0; l < k; l++) {
            const double chord = h2ad_wave_chord(&waves[k], &waves[l]);
            if (chord < closest && !paths->partial[k] && !paths->partial[l]) {
                closest = chord;
                kept = waves[k].level > waves[l].level ? k : l;
                dropped = k + l - kept;
            }
        }
    }
    if (kept >= 0) {
        paths->partial[kept] = true;
        waves[dropped] = waves[--paths->sources];
        paths->partial[dropped] = paths->partial[paths->sources];
        paths->partial[paths->sources] = false;
    }
    return kept >= 0;
}

static void try_parents(const h2ad_parents *parents, candidates *list) {
    list->count = 0;
    for (int i = 0; i < parents->count; i++) {
        h2ad_paths paths = h2ad_paths_of(parents->sources[i], &parents->fits[i]);
        do {
            if (list->wanted == 0 || paths.sources == list->wanted) {
                try_correlations(&paths, list);
                try_second_polarizations(paths, list);
            }
        } while (paths.sources > list->wanted && merge_closest(&paths));
    }
}

/* Replace the account by the first candidate, whose variances are this many times the bound's. */
static void adopt(const candidates *list, double times, h2ad_account *account) {
    h2ad_result *result = account->result;
    h2ad_paths paths = list->paths[0];
    if (list->subspaces) {
        h2ad_measure_powers(&account->observation, &paths);
    }
    result->count = paths.sources;
    result->alias_count = 0;
    h2ad_describe_paths(&account->observation, &paths, result);
    account->precision =
        h2ad_paths_precision(list->observation, &list->paths[0], times, result->sources);
    account->cost = list->cost[0];
    account->plain = false;
    account->fit = paths.fit;
    account->fit.noise = h2ad_noise_power(&account->observation, h2ad_paths_columns(&paths));
    for (int k = 0; k < paths.sources; k++) {
        account->fit.waves[k] = h2ad_wave_of(&result->sources[k]);
    }
    for (int i = 1; i < list->count && list->cost[i] < list->cost[0] + H2AD_VECTOR_RIVAL; i++) {
        if (list->paths[i].sources >= paths.sources) {
            h2ad_list_rival(&account->fit, &account->precision, list->paths[i].sources,
                            &list->paths[i].fit, 0.0, result);
        }
    }
    const bool loose = h2ad_is_loose(&account->observation, &account->precision, paths.sources);
    result->status = loose || result->alias_count > 0 ? H2AD_STATUS_AMBIGUOUS : H2AD_STATUS_OK;
    result->reason = H2AD_REASON_NONE;
    /* Beside so many, a second polarization or uneven noise may as well be a further source. */
    if (result->status == H2AD_STATUS_OK && list->wanted == 0 && 2 * paths.sources > N) {
        result->status = H2AD_STATUS_AMBIGUOUS;
        result->reason = H2AD_REASON_COUNT;
    }
}

/* Sources of one polarization fill five dimensions, so a fourth adds only a faint component, which
 * errors in the channels hide. */
static void doubt_under_errors(const h2ad_observation *observation, h2ad_result *result) {
    if (result->status == H2AD_STATUS_OK && observation->options->sources == 0 &&
        observation->model.polarization_known && 2 * result->count > N - 1) {
        result->status = H2AD_STATUS_AMBIGUOUS;
        result->reason = H2AD_REASON_COUNT;
    }
}

/* Where these paths show errors in the channels, give the account the precision that they leave. */
static void widen(const h2ad_observation *observation, const h2ad_paths *paths,
                  h2ad_account *account) {
    h2ad_result *result = account->result;
    h2ad_precision precision;
    h2ad_source wider[H2AD_VECTOR_MAX_SOURCES];
    if (result->status != H2AD_STATUS_OK ||
        !h2ad_precision_with_errors(observation, paths, &precision, wider)) {
        return;
    }
    for (int k = 0; k < result->count; k++) {
        const double ratio = account->precision.spread[k] / precision.spread[k];
        if (ratio < 1.0) {
            result->sources[k].std = wider[k].std;
            result->sources[k].systematic = 1.0 - ratio * ratio;
            account->precision.spread[k] = precision.spread[k];
        }
    }
    if (h2ad_is_loose(observation, &account->precision, result->count)) {
        result->status = H2AD_STATUS_AMBIGUOUS;
    }
    doubt_under_errors(observation, result);
}

static candidates candidates_for(const h2ad_observation *observation, int wanted) {
    return (candidates){
        .observation = observation, .wanted = wanted, .components = observation->least};
}

bool h2ad_account_for_paths(const h2ad_parents *parents, int wanted, h2ad_account *account) {
    const h2ad_observation *observation = &account->observation;
    candidates list = candidates_for(observation, wanted);
    if (observation->snapshots <= N) {
        return false;
    }
    try_parents(parents, &list);
    if (list.count == 0 || list.cost[0] >= account->cost ||
        observation->snapshots * list.paths[0].fit.deviance >
            h2ad_chance_deviance(observation, h2ad_paths_freedom(observation, &list.paths[0]),
                                 H2AD_MISFIT_DEVIATES)) {
        return false;
    }
    adopt(&list, 1.0, account);
    widen(observation, &list.paths[0], account);
    return true;
}

/* The variance by which noise turns a component of this excess over it into each other dimension.
 */
static double turning(double excess, double snapshots) {
    return (1.0 + excess) / (snapshots * excess * excess);
}

static double excess_of(const h2ad_observation *observation, int components, int j) {
    return h2ad_max(observation->eigenvalues[j] / h2ad_noise_power(observation, components) - 1.0,
                    1e-6);
}

/* The subspaces' view: the same eigenvectors in white noise, each as weak as noise alone would need
 * to turn it as far as noise and the sensor's error do together. */
static void view_subspaces(const h2ad_observation *observation, int components,
                           const h2ad_fields *vectors, double error, h2ad_observation *view) {
    const int n = observation->model.channels;
    *view = *observation;
    view->noise_levels = 1;
    view->model.covariance = (h2ad_fields){{0.0}, {0.0}};
    view->trace = 0.0;
    memset(view->eigenvalues, 0, sizeof view->eigenvalues);
    h2ad_set_snapshots(view, h2ad_min(observation->snapshots, n / error));
    for (int j = 0; j < components; j++) {
        const double own = turning(excess_of(observation, components, j), observation->snapshots);
        const double scaled = view->snapshots * (own + error / n);
        view->trace += view->eigenvalues[j] = (0.5 + sqrt(0.25 + scaled)) / scaled;
        h2ad_fields_add_outer(&view->model.covariance, view->eigenvalues[j],
                              vectors->re + (size_t)j * N, vectors->im + (size_t)j * N);
    }
    h2ad_load_diagonal(view, 1.0);
}

/* Those real degrees of freedom of the fit's that lie between the components and the noise. */
static int subspace_freedom(const candidates *list) {
    const int spare = list->observation->model.channels - list->components;
    return h2ad_paths_freedom(list->observation, &list->paths[0]) - (spare * spare - 1);
}

/* The error at which the first candidate's misfit would be what is expected. */
static double measure_error(const h2ad_observation *observation, const candidates *list,
                            double error) {
    const int n = observation->model.channels;
    const double ratio =
        2.0 * list->observation->snapshots * list->paths[0].fit.deviance / subspace_freedom(list);
    const double own =
        n * turning(excess_of(observation, list->components, 0), observation->snapshots);
    return h2ad_max(ratio * (error + own) - own, 1e-4 * H2AD_ORDINARY_ERROR);
}

bool h2ad_account_for_errors(const h2ad_parents *parents, int wanted, const h2ad_vector_work *work,
                             h2ad_account *account) {
    h2ad_observation observation = account->observation, view;
    candidates list = candidates_for(&observation, wanted);
    h2ad_fields vectors;
    if (list.components == 0 || h2ad_decompose(&observation, work, list.components, &vectors)) {
        return false;
    }
    list.observation = &view;
    list.subspaces = true;
    /* Whether two waves are one source depends on the error, and the error on that. Good hardware
     * is supposed first, which keeps them apart. */
    double error = 0.01 * H2AD_ORDINARY_ERROR;
    for (int round = 0; round < 3; round++) {
        error = round ? measure_error(&observation, &list, error) : error;
        if (error > (round == 2 ? H2AD_MOST_PHASE_ERROR : H2AD_MOST_ERROR)) {
            return false;
        }
        view_subspaces(&observation, list.components, &vectors, error, &view);
        try_parents(parents, &list);
        if (list.count == 0 || subspace_freedom(&list) < 2.0 * H2AD_ORDINARY_FREEDOM) {
            return false;
        }
    }
    const double freedom = subspace_freedom(&list);
    const double own = observation.model.channels *
                       turning(excess_of(&observation, list.components, 0), observation.snapshots);
    const double cost = list.cost[0] + h2ad_rank_deviance(&observation, list.components) +
                        0.5 * freedom * h2ad_log(1.0 + error / own) + H2AD_FLAW_PRICE;
    if (cost >= account->cost) {
        return false;
    }
    adopt(&list, freedom / (freedom - 2.0), account); /* Student's */
    account->cost = cost;
    doubt_under_errors(&observation, account->result);
    for (int k = 0; k < account->result->count; k++) {
        const double excess = 2.0 * h2ad_exp(2.0 * account->fit.waves[k].level);
        account->result->sources[k].systematic =
            error / (error + observation.model.channels * turning(excess, observation.snapshots));
    }
    return true;
}

void h2ad_widen_for_errors(const h2ad_observation *observation, h2ad_account *account) {
    const int sources = account->result->count;
    /* One source takes up little of them. */
    const double usual = h2ad_chance_deviance(observation, h2ad_freedom_left(observation, sources),
                                              sources > 1 ? 1.0 : H2AD_SUSPECT_DEVIATES);
    const bool loaded = account->observation.trace > observation->trace;
    if (loaded || observation->snapshots * account->fit.deviance > usual) {
        h2ad_paths paths = h2ad_paths_of(sources, &account->fit);
        h2ad_measure_powers(observation, &paths);
        widen(observation, &paths, account);
    }
}

h2ad_reason h2ad_mismatch_reason(const h2ad_observation *observation, int sources) {
    const bool full = sources == observation->model.channels - 1;
    return full || observation->least > sources ? H2AD_REASON_CROWDED : H2AD_REASON_WAVEFRONT;
}
