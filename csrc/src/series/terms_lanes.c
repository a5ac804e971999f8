/* Bartlett's decomposition. In a basis that starts with the span of the sources, the Cholesky
 * factor of a look's covariance, whitened by the model's, has independent entries. The look's
 * deviance is their sum, and each flaw of the hardware widens some of them. */
#include "h2ad/elementary.h"
#include "numerics/inverse.h"
#include "numerics/tails.h"
#include "series/survey.h"

typedef struct square {
    double re[H2AD_SPOTS * H2AD_SPOTS], im[H2AD_SPOTS * H2AD_SPOTS];
} square;

typedef struct look {
    h2ad_hermitian data;
    size_t rank;
    double noise, snapshots;
    double total;     /* the sources' power in a channel of mean gain, over the noise */
    h2ad_split basis; /* orthonormal, from the strongest source down */
    h2ad_split images;
    square model, measured;    /* in that basis: the factors of the two covariances */
    double energy[H2AD_SPOTS]; /* of the signal in each dimension of the model */
} look;

static h2ad_split split_of(square *matrix) {
    return (h2ad_split){matrix->re, matrix->im};
}

/* x += factor v */
static inline void add_scaled(size_t padded, h2ad_complex factor, h2ad_split v, h2ad_split x) {
    h2ad_add_product(padded, 1, padded, v, (h2ad_split){&factor.re, &factor.im}, x);
}

/* Gram and Schmidt, with pivoting. Row j of `parts` gets each source's part along vector j. */
static void find_basis(h2ad_split sources, size_t count, const double *powers, look *l,
                       square *parts) {
    const size_t padded = l->data.stride;
    double strongest = 0.0;
    for (l->rank = 0; l->rank < count && l->rank < (size_t)l->data.size; l->rank++) {
        const h2ad_split q = h2ad_split_at(l->basis, l->rank * padded);
        size_t pivot = 0;
        double most = 0.0;
        for (size_t i = 0; i < count; i++) {
            const h2ad_split a = h2ad_split_at(sources, i * padded);
            const double energy = powers[i] * h2ad_dot(padded, a, a).re;
            pivot = energy > most ? i : pivot;
            most = h2ad_max(most, energy);
        }
        strongest = h2ad_max(strongest, most);
        if (!(most > 1e-14 * strongest + 1e-100) || l->snapshots < (double)l->rank + 1.0) {
            return;
        }
        h2ad_clear(padded, q);
        add_scaled(padded, (h2ad_complex){sqrt(powers[pivot] / most), 0.0},
                   h2ad_split_at(sources, pivot * padded), q);
        for (size_t i = 0; i < count; i++) {
            const h2ad_split a = h2ad_split_at(sources, i * padded);
            const h2ad_complex part = h2ad_dot(padded, q, a);
            add_scaled(padded, (h2ad_complex){-part.re, -part.im}, q, a);
            parts->re[l->rank * H2AD_SPOTS + i] = part.re * sqrt(powers[i]);
            parts->im[l->rank * H2AD_SPOTS + i] = part.im * sqrt(powers[i]);
        }
    }
}

/* Returns the data's trace in the span, over the noise; or NaN if either has no factor. */
static double factor_span(const square *parts, size_t count, look *l) {
    const size_t r = l->rank;
    const size_t padded = l->data.stride;
    double trace = 0.0;
    for (size_t k = 0; k < r; k++) {
        const h2ad_split image = h2ad_split_at(l->images, k * padded);
        h2ad_apply(&l->data, h2ad_split_at(l->basis, k * padded), image);
        for (size_t j = k; j < r; j++) {
            const h2ad_complex entry = h2ad_dot(padded, h2ad_split_at(l->basis, j * padded), image);
            h2ad_complex sum = {j == k, 0.0};
            for (size_t a = j * H2AD_SPOTS, b = k * H2AD_SPOTS; b < k * H2AD_SPOTS + count;
                 a++, b++) {
                sum.re += parts->re[a] * parts->re[b] + parts->im[a] * parts->im[b];
                sum.im += parts->im[a] * parts->re[b] - parts->re[a] * parts->im[b];
            }
            l->model.re[j * r + k] = sum.re;
            l->model.im[j * r + k] = sum.im;
            l->measured.re[j * r + k] = entry.re / l->noise;
            l->measured.im[j * r + k] = entry.im / l->noise;
        }
        trace += l->measured.re[k * r + k];
    }
    if (!h2ad_inverse_factor(r, split_of(&l->model)) ||
        !h2ad_cholesky_complex((int)r, split_of(&l->measured))) {
        return NAN;
    }
    for (size_t j = 0; j < r; j++) {
        const double inverse = l->model.re[j * r + j];
        l->energy[j] = h2ad_max(1.0 / (inverse * inverse) - 1.0, 0.0);
    }
    return trace;
}

/* For an entry between dimensions of these signal energies. */
static h2ad_term term_of(const look *l, double misfit, double freedom, double one, double other) {
    const double scale = l->snapshots / ((1.0 + one) * (1.0 + other));
    const double errors = l->total * (one + other + H2AD_ORDINARY_ERROR * l->total);
    return (h2ad_term){misfit,
                       freedom,
                       {scale * errors, scale, scale * one * other},
                       freedom * scale * ((one - other) * (one - other) + 0.5 * one * other)};
}

static h2ad_term *add_span_terms(const look *l, h2ad_term *next, h2ad_terms *terms) {
    const size_t r = l->rank;
    for (size_t j = 0; j < r; j++) {
        h2ad_add_log(&terms->determinant, 1.0 + l->energy[j]);
        for (size_t k = 0; k <= j; k++) {
            h2ad_complex entry = {0.0, 0.0};
            for (size_t i = k; i <= j; i++) {
                const h2ad_complex part = h2ad_times(
                    (h2ad_complex){l->model.re[j * r + i], i == j ? 0.0 : l->model.im[j * r + i]},
                    (h2ad_complex){l->measured.re[i * r + k], l->measured.im[i * r + k]});
                entry = (h2ad_complex){entry.re + part.re, entry.im + part.im};
            }
            const double squared = l->snapshots * (entry.re * entry.re + entry.im * entry.im);
            terms->surprise += squared;
            const double shape = l->snapshots - (double)j;
            *next++ = term_of(l, j == k ? shape * h2ad_gamma_nats(squared / shape) : squared,
                              j == k ? 0.5 : 1.0, l->energy[j], l->energy[k]);
        }
    }
    return next;
}

/* The factor's columns outside the span. Returns the energy that they hold. */
static double add_cross_terms(look *l, h2ad_term *next) {
    const size_t r = l->rank;
    const size_t padded = l->data.stride;
    double sum = 0.0;
    for (size_t j = 0; j < r; j++) {
        const h2ad_split column = h2ad_split_at(l->images, j * padded);
        for (size_t k = 0; k < r; k++) {
            const h2ad_split q = h2ad_split_at(l->basis, k * padded);
            const h2ad_complex part = h2ad_dot(padded, q, column);
            add_scaled(padded, (h2ad_complex){-part.re, -part.im}, q, column);
        }
        for (size_t k = 0; k < j; k++) {
            const double pivot = l->measured.re[k * r + k];
            add_scaled(padded,
                       (h2ad_complex){-l->measured.re[j * r + k] / pivot,
                                      l->measured.im[j * r + k] / pivot},
                       h2ad_split_at(l->images, k * padded), column);
        }
        const double scale = l->noise * l->measured.re[j * r + j];
        const double energy = h2ad_dot(padded, column, column).re / (scale * scale);
        *next++ = term_of(l, l->snapshots * energy, (double)(l->data.size - r), l->energy[j], 0.0);
        sum += energy;
    }
    return sum;
}

/* What is left should be white noise. With too few snapshots for a determinant, only its level is
 * tested. */
static h2ad_term rest_term(const look *l, double trace, double log_det) {
    const int dimensions = l->data.size - (int)l->rank;
    const double snapshots = l->snapshots - (double)l->rank;
    const double unbias = l->snapshots / snapshots;
    if (snapshots < dimensions + 1.0 || !h2ad_finite(log_det)) {
        const double level = h2ad_max(trace * unbias / dimensions, 1e-12);
        return term_of(l, snapshots * dimensions * h2ad_gamma_nats(level), 0.5, 0.0, 0.0);
    }
    h2ad_logs known = H2AD_NO_LOGS;
    h2ad_logs chance = H2AD_NO_LOGS;
    for (size_t j = 0; j < l->rank; j++) {
        const double pivot = l->measured.re[j * (l->rank + 1)];
        h2ad_add_log(&known, pivot * pivot * l->noise);
    }
    for (int j = 0; j < dimensions; j++) {
        h2ad_add_log(&known, l->noise / unbias);
        h2ad_add_log(&chance, snapshots / (snapshots - j - 0.5));
    }
    const double deviance = trace * unbias - dimensions - (log_det - h2ad_sum_of_logs(known));
    return term_of(l, snapshots * h2ad_max(deviance, 0.0), snapshots * h2ad_sum_of_logs(chance),
                   0.0, 0.0);
}

/* The noise is `quieter` times the fit's, and the sources are as strong as ever. */
static void add_look(h2ad_survey *survey, int part, int index, double quieter, h2ad_terms *terms) {
    const h2ad_problem *problem = &survey->problem;
    const h2ad_model *model = &survey->model;
    double powers[H2AD_SPOTS];
    square parts;
    look l;
    l.data = problem->data[index];
    l.noise = survey->noise[h2ad_epoch_of(survey, part)] * quieter;
    l.snapshots = survey->snapshots;
    l.basis = problem->fit.weights;
    l.images = problem->fit.slopes;
    l.total = 0.0;
    for (int i = 0; i < model->count; i++) {
        h2ad_respond(problem, index, model->source[i].place,
                     h2ad_split_at(problem->fit.responses, i * l.data.stride), H2AD_NO_SPLIT);
        powers[i] = model->source[i].power / quieter;
        l.total += powers[i] * survey->plan->mean_gain;
    }
    find_basis(problem->fit.responses, model->count, powers, &l, &parts);
    double rest = -factor_span(&parts, model->count, &l);
    if (!h2ad_finite(rest)) {
        terms->surprise = INFINITY;
        return;
    }
    for (size_t c = 0; c < (size_t)l.data.size; c++) {
        rest += l.data.matrix.re[c * (l.data.stride + 1)] / l.noise;
    }
    h2ad_term *next = add_span_terms(&l, survey->terms + terms->count, terms);
    terms->surprise += l.snapshots * rest;
    if (l.rank < (size_t)l.data.size) {
        rest -= add_cross_terms(&l, next);
        next += l.rank;
    }
    if (l.rank < (size_t)l.data.size && l.snapshots >= (double)l.rank + 1.0) {
        double signal = 0.0;
        for (size_t j = 0; j < l.rank; j++) {
            signal += l.energy[j];
        }
        const int dimensions = l.data.size - (int)l.rank;
        const double distorted = (H2AD_DISTORTION + survey->distortion) * signal +
                                 H2AD_ORDINARY_ERROR * l.total * dimensions;
        if (dimensions > 1) {
            h2ad_find_determinants(survey);
        }
        const double *log_det = &survey->log_det[part * survey->plan->layout.apertures + index];
        *next = rest_term(&l, rest, dimensions > 1 ? *log_det : NAN);
        terms->partial |= next->freedom == 0.5 && dimensions > 1;
        terms->rest += rest * l.snapshots;
        terms->rest_freedom += dimensions * (l.snapshots - (double)l.rank);
        terms->excess += next->misfit - next->freedom;
        terms->excess_freedom += next->freedom;
        terms->allowed +=
            l.snapshots * (H2AD_NOISE_SLACK * dimensions + h2ad_gamma_nats(1.0 + distorted));
        /* Distortion adds to what is left as uneven noise does, and grows with the signal. */
        const double widened = 1.0 + (H2AD_DISTORTION + survey->distortion) * signal / dimensions;
        next->exposure[H2AD_NOISES] *= widened * widened;
        /* Errors reach it only where the look hears less of the sources than of those. */
        const double heard = 1.0 + signal + H2AD_ORDINARY_ERROR * l.total;
        next->exposure[H2AD_ANTENNAS] *= dimensions / (heard * heard);
        next++;
    }
    terms->count = next - survey->terms;
}

static void add_bin(h2ad_survey *survey, const h2ad_scene_fit *fit, int bin, double quieter,
                    h2ad_terms *terms) {
    const h2ad_series_plan *plan = survey->plan;
    const double channels = (double)plan->codes * plan->channels;
    double trace = 0.0;
    terms->rest = terms->rest_freedom = 0.0;
    for (int part = bin * plan->codes; part < (bin + 1) * plan->codes; part++) {
        h2ad_load_part(survey, fit, part, false);
        trace += survey->trace[part];
        for (int index = 0; index < plan->layout.apertures; index++) {
            add_look(survey, part, index, quieter, terms);
        }
    }
    const double noise = quieter * survey->noise[h2ad_epoch_of(survey, bin * plan->codes)];
    terms->quieter += quieter / survey->bins;
    terms->surprise += survey->snapshots * channels * (h2ad_log(noise * channels / trace) - 1.0);
}

/* The fit takes what the antennas' errors leave for noise. Where that shows, the noise is measured
 * outside the span of the data's own wavefronts instead. */
h2ad_terms H2AD_VARIANT(h2ad_split_deviance)(h2ad_survey *survey, const h2ad_scene_fit *fit) {
    h2ad_terms terms = {.determinant = H2AD_NO_LOGS};
    for (int bin = 0; bin < survey->bins; bin++) {
        const h2ad_terms before = terms;
        add_bin(survey, fit, bin, 1.0, &terms);
        if (terms.rest_freedom - terms.rest > H2AD_SUSPECT_DEVIATES * sqrt(terms.rest_freedom)) {
            const double quieter = h2ad_max(terms.rest / terms.rest_freedom, 1e-9);
            terms = before;
            add_bin(survey, fit, bin, quieter, &terms);
        }
    }
    terms.surprise += survey->snapshots * h2ad_sum_of_logs(terms.determinant);
    return terms;
}
