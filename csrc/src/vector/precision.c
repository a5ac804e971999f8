/* Standard errors and the bound: both are the inverse of the Fisher information. */
#include "vector/precision.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* The cumulants' errors are not quite independent of each other and of the covariance's. In
 * simulations the directions' variances are this many times what the sum of informations says. */
#define SHARED_EVIDENCE 1.3

/* The waves are built afresh on the standard axes, so that tilt and turn are elevation and azimuth.
 */
static h2ad_variances invert(h2ad_isa isa, const h2ad_vector_model *model, int count,
                             const h2ad_source *sources, double snapshots, double prior,
                             const h2ad_vector_work *work) {
    h2ad_vector_fit fit = {0};
    h2ad_variances found;
    for (int k = 0; k < count; k++) {
        fit.waves[k] = h2ad_wave_of(&sources[k]);
    }
    H2AD_DISPATCH(isa, h2ad_vector_variances)(model, prior / snapshots, count, 1, &fit, &found,
                                              work->descent);
    for (int k = 0; k < count; k++) {
        found.of[k][0] /= snapshots;
        found.of[k][1] /= snapshots;
    }
    return found;
}

static double evidence_of(const h2ad_observation *observation) {
    return observation->snapshots / (observation->model.cumulants ? SHARED_EVIDENCE : 1.0);
}

void h2ad_find_volumes(const h2ad_observation *observation, int sources, int count,
                       const h2ad_vector_fit *fits, const h2ad_vector_work *work,
                       double *log_volumes) {
    h2ad_variances found[H2AD_MOST_MODES];
    H2AD_DISPATCH(observation->options->isa, h2ad_vector_variances)(
        &observation->model, H2AD_VAGUE_PRIOR / evidence_of(observation), sources, count, fits,
        found, work->descent);
    for (int i = 0; i < count; i++) {
        double swept = 1.0; /* a turn about z sweeps less of the sphere near a pole */
        for (int k = 0; observation->model.polarization_known && k < sources; k++) {
            swept *= h2ad_max(fabs(fits[i].waves[k].t[2]), 1e-3);
        }
        log_volumes[i] = h2ad_log(swept) - 0.5 * found[i].log_det;
    }
}

static double parallel_radius(const h2ad_source *source) {
    double cosine, sine;
    h2ad_cis(source->direction.elevation / 360.0, &cosine, &sine);
    return fabs(cosine);
}

static h2ad_direction standard_error(const h2ad_vector_model *model, const h2ad_source *source,
                                     double tilt, double turn) {
    const double radius = model->polarization_known ? 1.0 : parallel_radius(source);
    return (h2ad_direction){radius > 0.0 ? H2AD_DEGREES_PER_RADIAN * sqrt(turn) / radius : INFINITY,
                            H2AD_DEGREES_PER_RADIAN * sqrt(tilt)};
}

h2ad_precision h2ad_describe_fit(const h2ad_observation *observation, int count,
                                 const h2ad_vector_fit *fit, const h2ad_vector_work *work,
                                 h2ad_source *sources) {
    const h2ad_vector_model *model = &observation->model;
    for (int k = 0; k < count; k++) {
        sources[k] = (h2ad_source){0};
        h2ad_wave_describe(&fit->waves[k], &sources[k]);
        if (model->polarization_known) {
            sources[k].gamma = observation->sensor->gamma;
            sources[k].eta = observation->sensor->eta;
        }
    }
    const h2ad_variances found = invert(observation->options->isa, model, count, sources,
                                        evidence_of(observation), H2AD_VAGUE_PRIOR, work);
    h2ad_precision precision = {{0.0}};
    for (int k = 0; k < count; k++) {
        const h2ad_direction std =
            standard_error(model, &sources[k], found.of[k][0], found.of[k][1]);
        sources[k].std =
            (h2ad_direction){h2ad_min(std.angle, 180.0), h2ad_min(std.elevation, 180.0)};
        /* A turn about z sweeps less of the sphere near a pole. */
        const double radius =
            model->polarization_known ? h2ad_max(parallel_radius(&sources[k]), 1e-3) : 1.0;
        precision.spread[k] = sqrt(found.of[k][0] + found.of[k][1] * radius * radius);
    }
    return precision;
}

bool h2ad_is_loose(const h2ad_observation *observation, const h2ad_precision *precision,
                   int count) {
    /* Five sources nearly use up the covariance, and the likelihood's valleys then bend sooner. */
    const double limit = (count == H2AD_VECTOR_MAX_SOURCES ? 5.0 : 10.0) / H2AD_DEGREES_PER_RADIAN;
    bool loose = count > h2ad_most_sources(observation);
    for (int k = 0; k < count; k++) {
        loose = loose || precision->spread[k] > limit;
    }
    return loose;
}

double h2ad_reach(double spread) {
    return h2ad_clamp(3.0 * spread, 2.0 / H2AD_DEGREES_PER_RADIAN, 0.25);
}

size_t h2ad_vector_bound_scratch(void) {
    h2ad_arena scratch = h2ad_arena_over(NULL);
    h2ad_take_vector_work(H2AD_ISA_GENERIC, &scratch);
    return h2ad_arena_bytes(&scratch);
}

static bool in_range(const h2ad_source *source) {
    return fabs(source->direction.angle) <= 360.0 && fabs(source->direction.elevation) <= 90.0 &&
           fabs(source->gamma) <= 360.0 && fabs(source->eta) <= 360.0 &&
           source->snr_db <= H2AD_VECTOR_BOUND_MAX_SNR_DB && h2ad_finite(source->snr_db);
}

h2ad_error h2ad_vector_bound(const h2ad_vector_sensor *sensor, int count, h2ad_source *sources,
                             double snapshots, double power_spread_db, void *scratch,
                             size_t bytes) {
    bool valid = sensor && sources && scratch && count >= 1 && count <= H2AD_VECTOR_MAX_SOURCES &&
                 snapshots > 0.0 && h2ad_finite(snapshots) && h2ad_finite(power_spread_db);
    for (int k = 0; valid && k < count; k++) {
        valid = in_range(&sources[k]);
    }
    if (!valid || bytes < h2ad_vector_bound_scratch()) {
        return valid ? H2AD_ERROR_MEMORY : H2AD_ERROR_ARGUMENT;
    }
    h2ad_arena arena = h2ad_arena_over(scratch);
    const h2ad_vector_work work = h2ad_take_vector_work(H2AD_ISA_GENERIC, &arena);
    /* The information does not depend on the covariance, so any will do. */
    h2ad_vector_model model = {.root = h2ad_fields_identity(),
                               .polarization_known = sensor->polarization_known,
                               .stiffness = h2ad_power_stiffness(power_spread_db, snapshots)};
    h2ad_choose_fields(sensor, &model);
    const h2ad_variances found =
        invert(H2AD_ISA_GENERIC, &model, count, sources, snapshots, DBL_MIN, &work);
    for (int k = 0; k < count; k++) {
        sources[k].std = standard_error(&model, &sources[k], found.of[k][0], found.of[k][1]);
    }
    return H2AD_SUCCESS;
}
