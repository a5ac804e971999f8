/* Blocks or covariances to looks: calibrated, white, and all at one scale. */
#include "core/block.h"
#include "core/gains.h"
#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/tails.h"
#include "series/survey.h"

/* White noise this far below each part keeps a noise-free block clear of rounding. */
static const double NOISE_FLOOR = 1e-8;

typedef struct space {
    h2ad_covariance covariance;
    h2ad_split mean;
} space;

static space take_space(const h2ad_series_plan *plan, h2ad_arena *scratch) {
    space work = {.covariance = h2ad_take_covariance(scratch, &plan->layout)};
    work.mean = h2ad_take_split(scratch, plan->channels);
    return work;
}

void h2ad_size_gathering(const h2ad_series_plan *plan, h2ad_arena *scratch) {
    take_space(plan, scratch);
    if (plan->bins > 1) {
        h2ad_size_bins(plan, scratch);
    }
}

static void unpad(h2ad_hermitian look, h2ad_split matrix) {
    for (size_t row = 0; row < (size_t)look.size; row++) {
        for (size_t c = 0; c < (size_t)look.size; c++) {
            matrix.re[row * look.size + c] = look.matrix.re[row * look.stride + c];
            matrix.im[row * look.size + c] = look.matrix.im[row * look.stride + c];
        }
    }
}

/* Calibrate and whiten a part's matrices, and put them among the survey's. */
static void store(const h2ad_survey *survey, const h2ad_covariance *covariance, int part,
                  h2ad_split matrices) {
    const h2ad_code *code = &survey->plan->code[part % survey->plan->codes];
    const h2ad_layout *layout = &covariance->layout;
    for (int look = 0, first = 0; look < layout->apertures; first += layout->channels[look++]) {
        const h2ad_split matrix = h2ad_aperture(covariance, look);
        const h2ad_hermitian stored = h2ad_look_of(survey, matrices, part, look);
        if (code->correction.re) {
            h2ad_scale_channels(stored.size, h2ad_split_at(code->correction, first), matrix);
        }
        if (layout->apertures == 1 && (code->whitener.scale || code->whitener.matrix.re)) {
            h2ad_whiten(&code->whitener, matrix, H2AD_NO_SPLIT);
        }
        h2ad_pad_rows(stored.size, stored.size, matrix, stored.matrix);
    }
}

static double trace_of(const h2ad_survey *survey, h2ad_split matrices, int part) {
    double trace = 0.0;
    for (int look = 0; look < survey->plan->layout.apertures; look++) {
        const h2ad_hermitian data = h2ad_look_of(survey, matrices, part, look);
        for (int c = 0; c < data.size; c++) {
            trace += data.matrix.re[c * (data.stride + 1)];
        }
    }
    return trace;
}

void h2ad_find_determinants(h2ad_survey *survey) {
    const h2ad_series_plan *plan = survey->plan;
    h2ad_arena scratch = survey->spare;
    const h2ad_split factor = h2ad_take_split(&scratch, (size_t)plan->widest * plan->widest);
    double *log_det = survey->log_det;
    for (int part = 0; !survey->determined && part < survey->parts; part++) {
        for (int look = 0; look < plan->layout.apertures; look++) {
            const h2ad_hermitian data = h2ad_look_of(survey, survey->data, part, look);
            h2ad_logs pivots = H2AD_NO_LOGS;
            unpad(data, factor);
            const bool regular = h2ad_cholesky_complex(data.size, factor);
            for (size_t c = 0; regular && c < (size_t)data.size; c++) {
                h2ad_add_log(&pivots, factor.re[c * (data.size + 1)]);
            }
            *log_det++ = regular ? 2.0 * h2ad_sum_of_logs(pivots) : NAN;
        }
    }
    survey->determined = true;
}

static h2ad_error normalise(h2ad_survey *survey) {
    const h2ad_series_plan *plan = survey->plan;
    double whole = 0.0;
    for (int part = 0; part < survey->parts; part++) {
        whole += trace_of(survey, survey->data, part);
    }
    if (!h2ad_finite(whole)) {
        return H2AD_ERROR_NOT_FINITE;
    }
    const double factor = h2ad_normaliser(whole / survey->parts);
    double *const arrays[] = {survey->data.re, survey->data.im, survey->moments.re,
                              survey->moments.im};
    for (int i = 0; i < (survey->bins > 1 ? 4 : 2); i++) {
        H2AD_DISPATCH(plan->options.isa, h2ad_scale)(survey->parts * survey->entries, factor,
                                                     arrays[i]);
    }
    for (int i = 0; i < survey->parts * plan->layout.apertures; i++) {
        const h2ad_hermitian data = h2ad_look_of(survey, survey->data, i / plan->layout.apertures,
                                                 i % plan->layout.apertures);
        for (int c = 0; c < data.size; c++) {
            double *power = &data.matrix.re[c * (data.stride + 1)];
            *power = h2ad_max(*power, 0.0) * (1.0 + NOISE_FLOOR) + NOISE_FLOOR / plan->channels;
        }
    }
    for (int part = 0; part < survey->parts; part++) {
        survey->trace[part] = trace_of(survey, survey->data, part);
    }
    survey->determined = false;
    return H2AD_SUCCESS;
}

/* A spectrum need not fill a bin evenly, so each bin is at the centroid of its energy. */
static void find_centroids(h2ad_survey *survey) {
    const int codes = survey->plan->codes;
    for (int bin = 0; bin < survey->bins; bin++) {
        double moment = 0.0;
        double energy = 0.0;
        for (int part = bin * codes; part < (bin + 1) * codes; part++) {
            moment += trace_of(survey, survey->moments, part);
            energy += survey->trace[part];
        }
        for (int i = 0; i < H2AD_SPOTS; i++) {
            survey->detuning[bin * H2AD_SPOTS + i] = h2ad_detuning_at(survey, bin, moment / energy);
        }
    }
}

static void gather_bins(h2ad_survey *survey, int code, const h2ad_block *block, space *work,
                        h2ad_arena scratch) {
    const h2ad_series_plan *plan = survey->plan;
    H2AD_DISPATCH(plan->options.isa, h2ad_fill_bins)(survey, code, block, work->mean, scratch);
    for (int part = code; part < survey->parts; part += plan->codes) {
        for (int order = 0; order < 2; order++) {
            const h2ad_split matrices = order ? survey->moments : survey->data;
            for (int look = 0; look < plan->layout.apertures; look++) {
                const h2ad_split matrix = h2ad_aperture(&work->covariance, look);
                unpad(h2ad_look_of(survey, matrices, part, look), matrix);
                h2ad_mirror_lower(plan->layout.channels[look], matrix);
            }
            store(survey, &work->covariance, part, matrices);
        }
    }
}

static h2ad_error gather_whole(h2ad_survey *survey, int code, const h2ad_block *block,
                               space *work) {
    const h2ad_layout *layout = &work->covariance.layout;
    const h2ad_error error =
        h2ad_covariance_compute(survey->plan->options.isa, block, &work->covariance);
    for (int look = 0, first = 0; look < layout->apertures; first += layout->channels[look++]) {
        h2ad_add_outer_product(layout->channels[look], layout->channels[look],
                               -(double)block->snapshots, h2ad_split_at(work->mean, first),
                               h2ad_aperture(&work->covariance, look));
    }
    store(survey, &work->covariance, code, survey->data);
    return error;
}

static h2ad_error check_blocks(const h2ad_series_plan *plan, const h2ad_block *blocks) {
    for (int code = 0; code < plan->codes; code++) {
        if (!blocks || !blocks[code].samples || (unsigned)blocks[code].type > H2AD_COMPLEX128) {
            return H2AD_ERROR_ARGUMENT;
        }
        if (blocks[code].channels != plan->channels || blocks[code].snapshots == 0 ||
            blocks[code].snapshots != blocks->snapshots) {
            return H2AD_ERROR_SHAPE;
        }
    }
    return H2AD_SUCCESS;
}

h2ad_error h2ad_gather_blocks(h2ad_survey *survey, const h2ad_block *blocks, bool centred,
                              bool *constant) {
    const h2ad_series_plan *plan = survey->plan;
    h2ad_error error = check_blocks(plan, blocks);
    if (error) {
        return error;
    }
    const double snapshots = (double)blocks->snapshots;
    h2ad_arena scratch = survey->spare;
    space work = take_space(plan, &scratch);
    centred = centred && snapshots >= H2AD_LEAST_CENTRED;
    h2ad_divide_band(survey, snapshots - centred);
    h2ad_clear(h2ad_padded(plan->channels), work.mean);
    double steady = 0.0;
    double energy = 0.0;
    for (int code = 0; !error && code < plan->codes; code++) {
        const h2ad_block *block = &blocks[code];
        if (centred) {
            H2AD_DISPATCH(plan->options.isa, h2ad_sum_channels)(block, 1.0 / snapshots, work.mean);
            steady += snapshots * h2ad_dot(h2ad_padded(plan->channels), work.mean, work.mean).re;
        }
        if (survey->bins > 1) {
            gather_bins(survey, code, block, &work, scratch);
        } else {
            error = gather_whole(survey, code, block, &work);
        }
        survey->clipped += h2ad_share_at_full_scale(&plan->options, block) / plan->codes;
    }
    for (int part = 0; !error && part < survey->parts; part++) {
        energy += trace_of(survey, survey->data, part);
    }
    /* By chance the means hold the energy of one snapshot. */
    const double times = steady * snapshots / h2ad_max(energy, 1e-12 * steady + DBL_MIN);
    *constant =
        times > 1.0 && plan->codes * plan->channels * h2ad_gamma_nats(times) > H2AD_RECEIVER_NATS;
    error = error ? error : normalise(survey);
    if (!error && survey->bins > 1) {
        find_centroids(survey);
    }
    return error;
}

h2ad_error h2ad_gather_covariances(h2ad_survey *survey, const h2ad_covariance *covariances) {
    const h2ad_series_plan *plan = survey->plan;
    if (!covariances || plan->bins > 1) {
        return covariances ? H2AD_ERROR_UNSUPPORTED : H2AD_ERROR_ARGUMENT;
    }
    h2ad_arena scratch = survey->spare;
    space work = take_space(plan, &scratch);
    const size_t entries = h2ad_layout_entries(&plan->layout);
    for (int code = 0; code < plan->codes; code++) {
        const h2ad_covariance *given = &covariances[code];
        const h2ad_error error = h2ad_import_covariance(plan->options.isa, given, &work.covariance);
        if (error || given->snapshots != covariances->snapshots) {
            return error ? error : H2AD_ERROR_SHAPE;
        }
        /* Importing scales it, but the looks' levels count. */
        const double scale = h2ad_covariance_trace(given) /
                             h2ad_max(h2ad_covariance_trace(&work.covariance), DBL_MIN);
        H2AD_DISPATCH(plan->options.isa, h2ad_scale)(entries, scale, work.covariance.re);
        H2AD_DISPATCH(plan->options.isa, h2ad_scale)(entries, scale, work.covariance.im);
        store(survey, &work.covariance, code, survey->data);
    }
    h2ad_divide_band(survey, covariances->snapshots);
    return normalise(survey);
}

/* With J = I - U U^H, the beam J a hears one source and next to nothing of the others. */
void h2ad_retune(h2ad_survey *survey, const h2ad_scene_fit *fit) {
    static const double LESS[H2AD_SPOTS] = {-1.0, -1.0, -1.0, -1.0, -1.0, -1.0, -1.0, -1.0};
    const h2ad_series_plan *plan = survey->plan;
    const h2ad_problem *problem = &survey->problem;
    const h2ad_split beam = problem->fit.error;
    const h2ad_split product = problem->fit.product;
    for (int bin = 0; bin < survey->bins; bin++) {
        double sums[H2AD_SPOTS][3] = {{0.0}}; /* the moment, the energy, and the noise in that */
        for (int i = 0; i < plan->codes * plan->layout.apertures; i++) {
            const int part = bin * plan->codes + i / plan->layout.apertures;
            const int look = i % plan->layout.apertures;
            const h2ad_hermitian moments = h2ad_look_of(survey, survey->moments, part, look);
            const size_t n = moments.stride;
            h2ad_form forms[2];
            if (look == 0) {
                h2ad_load_part(survey, fit, part, false);
            }
            H2AD_DISPATCH(problem->isa, h2ad_deflate)(problem, &survey->model, look, forms);
            const h2ad_hermitian inverse = {.stride = n,
                                            .size = moments.size,
                                            .rank = fit->count,
                                            .vectors = forms->u,
                                            .weights = LESS};
            for (int source = 0; source < fit->count; source++) {
                h2ad_respond(problem, look, survey->model.source[source].place, product,
                             H2AD_NO_SPLIT);
                h2ad_apply(&inverse, product, beam);
                h2ad_apply(&moments, beam, product);
                sums[source][0] += h2ad_dot(n, beam, product).re;
                h2ad_apply(&problem->data[look], beam, product);
                sums[source][1] += h2ad_dot(n, beam, product).re;
                sums[source][2] += h2ad_dot(n, beam, beam).re * survey->noise[bin];
            }
        }
        for (int source = 0; source < fit->count; source++) {
            const double *sum = sums[source];
            const double signal = h2ad_max(sum[1] - sum[2], 0.5 * sum[1]) + DBL_MIN;
            const double within = h2ad_clamp(sum[0] / signal, -0.5, 0.5);
            survey->detuning[bin * H2AD_SPOTS + source] = h2ad_detuning_at(survey, bin, within);
        }
    }
}
