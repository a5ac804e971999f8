#include "vector/observation.h"

#include "core/matrix.h"
#include "h2ad/elementary.h"
#include "numerics/eigen.h"
#include "numerics/scalar.h"

#define NOISE_FLOOR 1e-8 /* of the trace: it keeps noise-free data within a double's reach */
/* Beyond this many, rounding would count as evidence. */
#define MOST_SNAPSHOTS 1e8
/* The cumulants' misfit may be this many times what their measured errors would leave. */
#define MOST_FOURTH_MISFIT 1.5

h2ad_vector_work h2ad_take_vector_work(h2ad_isa isa, h2ad_arena *scratch) {
    h2ad_vector_work work = {0};
    work.eigen = h2ad_take_doubles(scratch, h2ad_eigen_work(H2AD_FIELDS));
    const size_t fine = H2AD_DISPATCH(isa, h2ad_vector_descent_work)(),
                 coarse = H2AD_DISPATCH(isa, h2ad_coarse_descent_work)();
    work.descent = h2ad_take(scratch, fine > coarse ? fine : coarse);
    return work;
}

const char *h2ad_vector_refusal(const h2ad_array *array, const h2ad_options *options) {
    const double *azimuth = options->view_azimuth, *elevation = options->view_elevation;
    if (options->sources > H2AD_VECTOR_MAX_SOURCES) {
        return "a vector sensor's six channels allow at most 5 sources";
    }
    if (options->sources >= h2ad_vector_channels(&array->vector)) {
        return "a vector sensor finds fewer sources than it has channels";
    }
    if (options->view_known &&
        !(fabs(azimuth[0]) <= 360.0 && fabs(azimuth[1]) <= 360.0 && azimuth[0] != azimuth[1])) {
        return "the view's azimuths must differ, and lie from -360 to 360 degrees";
    }
    if (options->view_known &&
        !(-90.0 <= elevation[0] && elevation[0] <= elevation[1] && elevation[1] <= 90.0)) {
        return "the view's elevations must be in order, and lie from -90 to 90 degrees";
    }
    return NULL;
}

double h2ad_power_stiffness(double power_spread_db, double snapshots) {
    /* A Gaussian with the variance of the uniform spread. The data's own precision for a level is
     * at most 4 a snapshot, so the cap is as good as equal powers. */
    const double spread = power_spread_db / (2.0 * H2AD_DB_PER_NEPER);
    return power_spread_db < 0.0 ? 0.0 : 1.0 / h2ad_max(spread * spread / 3.0 * snapshots, 1e-3);
}

static int least_sources(const h2ad_observation *observation);

void h2ad_load_diagonal(h2ad_observation *observation, double loading) {
    h2ad_vector_model *model = &observation->model;
    double determinant = 1.0;
    for (int i = 0; i < model->channels; i++) {
        observation->eigenvalues[i] += loading;
        determinant *= observation->eigenvalues[i];
    }
    for (size_t i = 0; i < H2AD_FIELDS; i++) {
        model->covariance.re[i * (H2AD_FIELDS + 1)] += model->gain[i] > 0.0 ? loading : 0.0;
    }
    model->root = model->covariance;
    for (size_t i = 0; i < H2AD_FIELDS; i++) {
        model->root.re[i * (H2AD_FIELDS + 1)] += model->gain[i] > 0.0 ? 0.0 : 1.0;
    }
    h2ad_fields_factor(&model->root);
    observation->trace += model->channels * loading;
    model->log_det = h2ad_log(determinant);
    observation->least = least_sources(observation);
}

void h2ad_set_snapshots(h2ad_observation *observation, double snapshots) {
    observation->snapshots = snapshots;
    observation->model.stiffness =
        h2ad_power_stiffness(observation->options->power_spread_db, snapshots);
}

void h2ad_choose_fields(const h2ad_vector_sensor *sensor, h2ad_vector_model *model) {
    model->channels = h2ad_vector_channels(sensor);
    memset(model->gain, 0, sizeof model->gain);
    for (int c = 0; c < model->channels; c++) {
        model->gain[h2ad_vector_field(sensor, c)] = 1.0;
    }
}

static h2ad_error find_eigenpairs(h2ad_observation *observation, const h2ad_vector_work *work,
                                  int count, h2ad_fields *vectors) {
    h2ad_fields *covariance = &observation->model.covariance;
    observation->trace = h2ad_trace(H2AD_FIELDS, covariance->re);
    return H2AD_DISPATCH(observation->options->isa, h2ad_eigen)(
        H2AD_FIELDS, (h2ad_split){covariance->re, covariance->im}, H2AD_FIELDS,
        observation->eigenvalues, count,
        vectors ? (h2ad_split){vectors->re, vectors->im} : H2AD_NO_SPLIT, work->eigen);
}

h2ad_error h2ad_decompose(h2ad_observation *observation, const h2ad_vector_work *work, int count,
                          h2ad_fields *vectors) {
    const h2ad_error error = find_eigenpairs(observation, work, count, vectors);
    h2ad_load_diagonal(observation, 0.0);
    return error;
}

h2ad_error h2ad_observe(const h2ad_plan *plan, const h2ad_covariance *prepared,
                        const h2ad_vector_work *work, h2ad_observation *observation) {
    const h2ad_vector_sensor *sensor = &plan->array.vector;
    *observation = (h2ad_observation){.model.polarization_known = sensor->polarization_known,
                                      .noise_levels = 1,
                                      .sensor = sensor,
                                      .options = &plan->options};
    h2ad_fields *covariance = &observation->model.covariance;
    h2ad_choose_fields(sensor, &observation->model);
    h2ad_set_snapshots(observation, h2ad_min(prepared->snapshots, MOST_SNAPSHOTS));
    for (int a = 0, n = observation->model.channels; a < n; a++) {
        for (int b = 0, i = h2ad_vector_field(sensor, a); b < n; b++) {
            const int j = h2ad_vector_field(sensor, b);
            const double sign = h2ad_field_sign(sensor, i) * h2ad_field_sign(sensor, j);
            covariance->re[i * H2AD_FIELDS + j] = sign * prepared->re[a * n + b];
            covariance->im[i * H2AD_FIELDS + j] = sign * prepared->im[a * n + b];
        }
    }
    const h2ad_error error = find_eigenpairs(observation, work, 0, NULL);
    if (error) {
        return error;
    }
    /* A negative eigenvalue shows how coarsely the matrix was rounded, unless it is no covariance.
     */
    const double rounding = h2ad_max(-observation->eigenvalues[H2AD_FIELDS - 1], 0.0);
    if (rounding > 1e-3 * observation->trace) {
        return H2AD_ERROR_COVARIANCE;
    }
    const double floor = NOISE_FLOOR * observation->trace + 100.0 * rounding;
    h2ad_load_diagonal(observation, observation->trace > 0.0 ? floor : 1.0);
    return H2AD_SUCCESS;
}

void h2ad_allow_for_errors(h2ad_observation *observation) {
    /* Gain errors of relative size e cost about snapshots * e^2 * trace / loading nats. Past 4,000
     * snapshots, more loading would hide weak sources, so the rest go uncounted. */
    h2ad_set_snapshots(observation, h2ad_min(observation->snapshots, 4000.0));
    h2ad_load_diagonal(observation, 1e-5 * observation->snapshots * observation->trace);
}

double h2ad_noise_power(const h2ad_observation *observation, int sources) {
    sources = h2ad_min_int(sources, observation->model.channels - 1);
    double sum = 0.0;
    for (int i = sources; i < observation->model.channels; i++) {
        sum += observation->eigenvalues[i];
    }
    return sum / (observation->model.channels - sources);
}

double h2ad_rank_deviance(const h2ad_observation *observation, int rank) {
    const double mean = h2ad_noise_power(observation, rank);
    double ratio = 1.0;
    for (int i = rank; i < observation->model.channels; i++) {
        ratio *= mean / observation->eigenvalues[i];
    }
    return observation->snapshots * h2ad_log(ratio);
}

double h2ad_chance_deviance(const h2ad_observation *observation, int freedom, double deviates) {
    if (observation->snapshots <= H2AD_FIELDS) {
        return DBL_MAX; /* the sample covariance is singular, or nearly, whatever the model */
    }
    /* Twice the deviance is chi-square. Its quantile is Wilson and Hilferty's, widened for few
     * snapshots after Bartlett. */
    freedom = h2ad_max_int(freedom, 1);
    const double variance = 2.0 / (9.0 * freedom),
                 root = 1.0 - variance + deviates * sqrt(variance);
    return 0.5 * freedom * root * root * root / (1.0 - 3.0 / observation->snapshots);
}

int h2ad_freedom_left(const h2ad_observation *observation, int sources) {
    const h2ad_vector_model *model = &observation->model;
    /* The prior ties all levels but one, and cumulants may set all else. */
    const int tied = model->stiffness > 0.0 && sources > 0 ? sources - 1 : 0;
    const int each = model->cumulants ? 1 : h2ad_wave_parameters(model);
    return model->channels * model->channels - 1 - sources * each + tied;
}

static double covariance_limit(const h2ad_observation *observation, int sources) {
    return h2ad_chance_deviance(observation, h2ad_freedom_left(observation, sources),
                                H2AD_MISFIT_DEVIATES);
}

static double fourth_limit(const h2ad_observation *observation) {
    const int n = observation->model.channels, products = n * (n + 1) / 2;
    return observation->model.cumulants
               ? MOST_FOURTH_MISFIT * h2ad_chance_deviance(observation, products * products, 1.0)
               : 0.0;
}

double h2ad_deviance_limit(const h2ad_observation *observation, int sources) {
    return covariance_limit(observation, sources) + fourth_limit(observation);
}

bool h2ad_fit_explains(const h2ad_observation *observation, int sources,
                       const h2ad_vector_fit *fit) {
    const double snapshots = observation->snapshots;
    return snapshots * (fit->deviance - fit->fourth) <= covariance_limit(observation, sources) &&
           snapshots * fit->fourth <= fourth_limit(observation);
}

double h2ad_source_penalty(const h2ad_observation *observation) {
    return observation->model.polarization_known ? 10.5 : 14.0;
}

static int least_sources(const h2ad_observation *observation) {
    int rank = 0;
    while (rank < observation->model.channels - 1 &&
           h2ad_rank_deviance(observation, rank) > covariance_limit(observation, rank)) {
        rank++;
    }
    return rank;
}

int h2ad_most_sources(const h2ad_observation *observation) {
    return (int)h2ad_min(0.5 * (observation->snapshots + 1.0), observation->model.channels - 1);
}

int h2ad_eigenvalue_count(const h2ad_observation *observation) {
    const double price = 0.5 * h2ad_log(observation->snapshots);
    double shortest = DBL_MAX;
    int count = 0;
    for (int rank = 0; rank <= h2ad_most_sources(observation); rank++) {
        const double length =
            h2ad_rank_deviance(observation, rank) + price * rank * (2 * H2AD_FIELDS - rank);
        count = length < shortest ? rank : count;
        shortest = h2ad_min(length, shortest);
    }
    return count;
}

bool h2ad_is_noise(const h2ad_observation *observation, int sources, double deviance) {
    const double noise = h2ad_rank_deviance(observation, 0);
    return noise <= covariance_limit(observation, 0) &&
           noise - deviance <= sources * h2ad_source_penalty(observation);
}
