/* The calls on a planned series. */
#include "methods/run.h"
#include "core/gains.h"
#include "decide/receiver.h"
#include "h2ad/elementary.h"
#include "methods/bound_arguments.h"
#include "series/survey.h"

enum { LEVELS_AT_ONCE = 512 };

static h2ad_error open_survey(const h2ad_series_plan *plan, void *scratch, size_t bytes,
                              const void *output, h2ad_survey *survey) {
    if (!plan || !scratch || !output) {
        return H2AD_ERROR_ARGUMENT;
    }
    if (bytes < plan->scratch_bytes) {
        return H2AD_ERROR_MEMORY;
    }
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_take_survey(plan, &arena, survey);
    return H2AD_SUCCESS;
}

static h2ad_error run(h2ad_survey *survey, const h2ad_block *blocks, bool centred, double rails,
                      bool *constant, h2ad_series_result *found) {
    const h2ad_error error = h2ad_gather_blocks(survey, blocks, centred, constant);
    if (!error) {
        survey->clipped = h2ad_max(survey->clipped, rails);
        survey->distortion += h2ad_harmonics_of(survey->clipped);
        h2ad_conclude_series(survey, found);
    }
    return error;
}

/* Rails of unknown height, and a constant alone, are treated as h2ad_estimate() treats them. */
h2ad_error h2ad_series_estimate(const h2ad_series_plan *plan, const h2ad_block *blocks,
                                void *scratch, size_t bytes, h2ad_series_result *found) {
    h2ad_survey survey;
    bool constant = false;
    h2ad_error error = open_survey(plan, scratch, bytes, found, &survey);
    error = error ? error : run(&survey, blocks, !plan->options.keep_dc, 0.0, &constant, found);
    if (error) {
        return error;
    }
    h2ad_result *result = &found->result;
    double rails = 0.0;
    for (int code = 0;
         result->clipped == 0.0 && h2ad_may_be_harmonics(result) && code < plan->codes; code++) {
        rails += h2ad_share_on_rails(plan->options.isa, &blocks[code]) / plan->codes;
    }
    if (rails > 0.0) {
        error = run(&survey, blocks, !plan->options.keep_dc, rails, &constant, found);
    }
    if (!error && constant && result->status == H2AD_STATUS_NO_SIGNAL) {
        error = run(&survey, blocks, false, rails, &constant, found);
        h2ad_mark_constant(&plan->options, result);
    }
    return error;
}

h2ad_error h2ad_series_estimate_covariances(const h2ad_series_plan *plan,
                                            const h2ad_covariance *covariances, void *scratch,
                                            size_t bytes, h2ad_series_result *result) {
    h2ad_survey survey;
    h2ad_error error = open_survey(plan, scratch, bytes, result, &survey);
    error = error ? error : h2ad_gather_covariances(&survey, covariances);
    if (!error) {
        h2ad_conclude_series(&survey, result);
    }
    return error;
}

h2ad_error h2ad_series_spectrum(const h2ad_series_plan *plan, const h2ad_block *blocks,
                                const h2ad_direction *directions, size_t count, void *scratch,
                                size_t bytes, double *level_db) {
    h2ad_survey survey;
    bool constant = false;
    h2ad_error error = directions || count == 0
                           ? open_survey(plan, scratch, bytes, level_db, &survey)
                           : H2AD_ERROR_ARGUMENT;
    error = error ? error : h2ad_gather_blocks(&survey, blocks, !plan->options.keep_dc, &constant);
    if (error) {
        return error;
    }
    const size_t points = h2ad_grid_points(&plan->chart);
    const size_t most = points < LEVELS_AT_ONCE ? points : LEVELS_AT_ONCE;
    survey.base.count = 0;
    for (size_t first = 0; first < count; first += most) {
        const size_t some = count - first < most ? count - first : most;
        h2ad_place places[LEVELS_AT_ONCE];
        for (size_t i = 0; i < some; i++) {
            places[i] = plan->chart.locate(&plan->chart, directions[first + i]);
        }
        H2AD_DISPATCH(plan->options.isa, h2ad_series_gains)(&survey, &survey.base, places, some,
                                                            level_db + first);
    }
    for (size_t i = 0; i < count; i++) {
        level_db[i] = H2AD_DB_PER_NEPER * h2ad_max(level_db[i], 0.0) / survey.bins;
    }
    return H2AD_SUCCESS;
}

/* Give every look the covariance of the fit, in noise of power 1. */
static void suppose(h2ad_survey *survey, const h2ad_scene_fit *fit) {
    const h2ad_split a = survey->problem.fit.product;
    for (int part = 0; part < survey->parts; part++) {
        survey->trace[part] = survey->plan->channels;
        h2ad_load_part(survey, fit, part, false);
        for (int look = 0; look < survey->plan->layout.apertures; look++) {
            const h2ad_hermitian *data = &survey->problem.data[look];
            const size_t n = data->stride;
            h2ad_clear(data->size * n, data->matrix);
            for (int i = 0; i < fit->count; i++) {
                h2ad_respond(&survey->problem, look, survey->model.source[i].place, a,
                             H2AD_NO_SPLIT);
                h2ad_add_outer_product(data->size, n, fit->power[i], a, data->matrix);
                survey->trace[part] += fit->power[i] * h2ad_dot(n, a, a).re;
            }
            for (size_t c = 0; c < (size_t)data->size; c++) {
                data->matrix.re[c * (n + 1)] += 1.0;
            }
        }
    }
}

h2ad_error h2ad_series_bound(const h2ad_series_plan *plan, int sources,
                             const h2ad_direction *directions, const double *snr, double snapshots,
                             void *scratch, size_t bytes, h2ad_direction *std, h2ad_range *ranges) {
    h2ad_survey survey;
    const h2ad_error error = open_survey(plan, scratch, bytes, std, &survey);
    bool valid = !error && directions && h2ad_bound_takes(sources, snr, snapshots) &&
                 sources <= plan->capacity && (ranges || plan->bend == 0.0);
    for (int i = 0; valid && i < sources; i++) {
        valid = fabs(directions[i].angle) <= 1e9 && fabs(directions[i].elevation) <= 90.0 &&
                (plan->bend == 0.0 || ranges[i].distance * plan->bend * plan->deepest >= 1.0);
    }
    if (!valid) {
        return error ? error : H2AD_ERROR_ARGUMENT;
    }
    h2ad_scene_fit *fit = &survey.trial;
    h2ad_divide_band(&survey, DBL_MAX);
    survey.snapshots = snapshots / survey.bins;
    fit->count = sources;
    fit->varying = false;
    for (int i = 0; i < sources; i++) {
        fit->spot[i] =
            (h2ad_spot){plan->chart.locate(&plan->chart, directions[i]),
                        plan->bend > 0.0 ? 1.0 / (plan->bend * ranges[i].distance) : 0.0};
        for (int epoch = 0; epoch < survey.epochs; epoch++) {
            h2ad_powers_in(fit, epoch)[i] = h2ad_max(snr[i], 1e-100);
        }
    }
    suppose(&survey, fit);
    h2ad_spread spreads[H2AD_SPOTS];
    double depths[H2AD_SPOTS];
    const bool regular = h2ad_evaluate_series(&survey, fit) &&
                         h2ad_series_errors(&survey, sources, false, spreads, depths);
    const h2ad_chart *chart = h2ad_chart_of(&plan->chart);
    for (int i = 0; i < sources; i++) {
        std[i] = regular ? chart->errors(chart, fit->spot[i].place, spreads[i])
                         : (h2ad_direction){INFINITY, INFINITY};
        std[i].elevation = plan->chart.axes == 2 ? std[i].elevation : 0.0;
        if (plan->bend > 0.0) {
            const double distance = ranges[i].distance;
            ranges[i].std = regular ? distance * distance * plan->bend * sqrt(depths[i]) : INFINITY;
        }
    }
    return H2AD_SUCCESS;
}
