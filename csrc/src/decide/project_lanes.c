/* Least squares of each signal eigenvector on a model's responses. */
#include "decide/evidence.h"

typedef struct look {
    size_t sources, padded, stride; /* the last is the inverse's */
    h2ad_split responses, fitted;
    h2ad_split field;   /* the sources' correlation across the antennas, which their errors have */
    h2ad_split inverse; /* of A^H A */
    h2ad_split beams;
    h2ad_projection out;
} look;

/* An antenna's error is shared by all sources, but a subarray's only by those close together. */
static void fill_field(const h2ad_manifold *manifold, const h2ad_model *model, h2ad_split gram,
                       h2ad_split field) {
    const size_t k = model->count;
    const size_t stride = h2ad_inverse_stride(k);
    for (size_t i = 0; i < k; i++) {
        for (size_t j = 0; j < i; j++) {
            const double apart =
                manifold->kinship > 0.0
                    ? h2ad_distance(manifold, model->source[i].place, model->source[j].place) /
                          manifold->kinship
                    : 0.0;
            const double scale = 1.0 / ((1.0 + apart * apart) * sqrt(gram.re[i * (stride + 1)] *
                                                                     gram.re[j * (stride + 1)]));
            field.re[i * k + j] = gram.re[j * stride + i] * scale;
            field.im[i * k + j] = gram.im[j * stride + i] * scale;
        }
    }
}

/* The sources' powers gain `energy` |c|^2. Returns c^H F c. */
static double add_waveform(const look *l, h2ad_split c, double energy) {
    const size_t k = l->sources;
    double exposure = 0.0;
    for (size_t i = 0; i < k; i++) {
        const h2ad_split field = h2ad_split_at(l->field, i * k);
        const double square = c.re[i] * c.re[i] + c.im[i] * c.im[i];
        for (size_t j = 0; j < i; j++) {
            exposure += 2.0 * (field.re[j] * (c.re[i] * c.re[j] + c.im[i] * c.im[j]) +
                               field.im[j] * (c.im[i] * c.re[j] - c.re[i] * c.im[j]));
        }
        l->out.component_power[i] += energy * square;
        exposure += square;
    }
    return h2ad_max(exposure, 0.0);
}

/* The beams' covariance, less the noise's part: W^H R W / noise - (A^H A)^-1. */
static void measure_waveforms(const look *l, const h2ad_hermitian *covariance, double noise) {
    const size_t k = l->sources;
    double columns[2][H2AD_MAX_SOURCES];
    double *cross = l->out.cross;
    for (size_t i = 0; i < k; i++) {
        const h2ad_split z = h2ad_split_at(l->inverse, i * l->stride);
        h2ad_apply(covariance, h2ad_split_at(l->beams, i * l->padded), l->fitted);
        h2ad_dots(l->padded, i + 1, l->beams, l->fitted, (h2ad_split){columns[0], columns[1]});
        l->out.power[i] = columns[0][i] / noise - z.re[i];
        for (size_t j = 0; j < i; j++) {
            const double re = columns[0][j] / noise - z.re[j];
            const double im = columns[1][j] / noise - z.im[j];
            *cross++ = re * re + im * im;
        }
    }
}

static void project_component(const look *l, h2ad_split vector, h2ad_component *component) {
    double columns[2][H2AD_MAX_SOURCES];
    const h2ad_split c = {columns[0], columns[1]};
    const size_t k = l->sources;
    h2ad_dots(l->padded, k, l->beams, vector, c);
    h2ad_product(l->padded, (int)k, l->padded, l->responses, c, l->fitted, false, false);
    double whole[H2AD_LANES] = {0};
    double turned[H2AD_LANES] = {0};
    for (size_t first = 0; first < l->padded; first += H2AD_LANES) {
        const h2ad_split f = h2ad_split_at(l->fitted, first);
        H2AD_EACH_LANE(i) {
            const double re = vector.re[first + i] - f.re[i];
            const double im = vector.im[first + i] - f.im[i];
            const double across = im * f.re[i] - re * f.im[i];
            whole[i] += re * re + im * im;
            turned[i] += across * across / (f.re[i] * f.re[i] + f.im[i] * f.im[i] + 1e-100);
        }
    }
    component->misfit = h2ad_lane_sum(whole);
    component->phase_misfit = h2ad_lane_sum(turned);
    component->exposure = add_waveform(l, c, component->energy);
}

/* A loading keeps responses that coincide in this look apart. Their leverage is then vast. */
static void invert_gram(const h2ad_inquiry *inquiry, const h2ad_model *model, const look *l) {
    const size_t k = l->sources;
    bool regular = false;
    double loading = 1e-11;
    while (!regular && loading < 10.0) {
        h2ad_gram(l->padded, k, l->responses, l->inverse);
        for (size_t i = 0; i < k; i++) {
            double *entry = &l->inverse.re[i * (l->stride + 1)];
            l->out.energy[i] = *entry = *entry * (1.0 + loading) + 1e-20;
        }
        fill_field(inquiry->problem.manifold, model, l->inverse, l->field);
        regular = h2ad_invert(k, l->stride, l->inverse, l->out.pivot) &&
                  h2ad_independent(k, l->out.energy, l->out.pivot);
        loading *= 1e4;
    }
    for (size_t i = 0; i < k; i++) {
        l->out.leverage[i] = l->inverse.re[i * (l->stride + 1)];
        l->out.component_power[i] = 0.0;
        h2ad_product(l->padded, (int)k, l->padded, l->responses,
                     h2ad_split_at(l->inverse, i * l->stride),
                     h2ad_split_at(l->beams, i * l->padded), false, false);
    }
}

void H2AD_VARIANT(h2ad_project)(const h2ad_inquiry *inquiry, const h2ad_model *model) {
    const h2ad_problem *problem = &inquiry->problem;
    const h2ad_fit_space *space = &problem->fit;
    const size_t k = model->count;
    for (int index = 0; index < h2ad_look_count(inquiry); index++) {
        const h2ad_signal_space *signal = &inquiry->signals.look[index];
        const look l = {.sources = k,
                        .padded = h2ad_look_entries(problem->manifold, index),
                        .stride = h2ad_inverse_stride(k),
                        .responses = space->responses,
                        .fitted = space->product,
                        .field = space->slopes,
                        .inverse = space->inverse,
                        .beams = space->weights,
                        .out = h2ad_projection_of(inquiry, index, k)};
        for (size_t i = 0; i < k; i++) {
            h2ad_respond(problem, index, model->source[i].place,
                         h2ad_split_at(l.responses, i * l.padded), H2AD_NO_SPLIT);
        }
        invert_gram(inquiry, model, &l);
        for (int j = 0; j < signal->rank; j++) {
            project_component(&l, h2ad_split_at(signal->vectors, j * l.padded),
                              &signal->component[j]);
            signal->component[j].exposure *= inquiry->noise_gain[index];
        }
        if (inquiry->signals.total > 0) {
            const h2ad_hermitian covariance = h2ad_covariance_of(inquiry, index);
            measure_waveforms(&l, &covariance, inquiry->signals.noise);
        }
    }
}
