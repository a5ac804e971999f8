/* The likelihood of a model, with its gradient and Fisher information (Slepian-Bangs).
 *
 * With responses A, their slopes D and powers P, everything is written in Z = (A^H A + P^-1)^-1 and
 * the beamformers W = A Z, which stay well conditioned however strong the sources are. The inverse
 * of the model's covariance is J = I - W A^H, the waveforms' covariance is S = W^H R W, and X = W^H
 * D. */
#include "fit/fit.h"

#include "h2ad/elementary.h"
#include "numerics/tails.h"

/* Sums over the looks. Those that hold R wait for the noise level, which comes last. */
typedef struct sums {
    double explained;
    h2ad_logs determinant;
    double ridge[H2AD_MAX_SOURCES];
    double pull[H2AD_MOST_DOTS];                                   /* 2 Re (J d)^H R w */
    double waveform[H2AD_MAX_SOURCES];                             /* S */
    double own[H2AD_MAX_SOURCES];                                  /* S / Z */
    double shrink[H2AD_MAX_SOURCES];                               /* the product of Z / P */
    double weakest[H2AD_MAX_SOURCES], strongest[H2AD_MAX_SOURCES]; /* S / (P - Z) */
    double *noise_share;
} sums;

/* One look's part of the work space. */
typedef struct part {
    const h2ad_fit_space *space;
    size_t count, axes, padded, stride; /* the last is the inverse's */
    const h2ad_hermitian *data;
} part;

/* The axes are 1 or 2; or 4, for a series with three. */
static size_t source_of(const part *p, size_t slope) {
    return slope >> (p->axes >> 1);
}

/* Row j of the inverse gets column j of Z. */
H2AD_OWN_FRAME static bool invert_gram(const part *p, sums *s) {
    const size_t k = p->count;
    const h2ad_split gram = p->space->inverse;
    double diagonal[H2AD_MAX_SOURCES];
    double pivots[H2AD_MAX_SOURCES];
    h2ad_gram(p->padded, k, p->space->responses, gram);
    for (size_t i = 0; i < k; i++) {
        double *entry = &gram.re[i * (p->stride + 1)];
        diagonal[i] = *entry = *entry * (1.0 + 1e-13) + s->ridge[i];
    }
    if (!h2ad_invert(k, p->stride, gram, pivots) || !h2ad_independent(k, diagonal, pivots)) {
        return false;
    }
    for (size_t j = 0; j < k; j++) {
        h2ad_add_log(&s->determinant, pivots[j] / s->ridge[j]);
    }
    return true;
}

/* W, and in row j of `cross` column j of -X. */
static void form_beams(const part *p) {
    const h2ad_fit_space *space = p->space;
    const size_t k = p->count;
    for (size_t i = 0; i < k; i++) {
        h2ad_product(p->padded, (int)k, p->padded, space->responses,
                     h2ad_split_at(space->inverse, i * p->stride),
                     h2ad_split_at(space->weights, i * p->padded), false, false);
    }
    for (size_t j = 0; j < k * p->axes; j++) {
        h2ad_dots(p->padded, k, space->weights, h2ad_split_at(space->slopes, j * p->padded),
                  h2ad_split_at(space->cross, j * k));
    }
    for (size_t i = 0; i < k * k * p->axes; i++) {
        space->cross.re[i] = -space->cross.re[i];
        space->cross.im[i] = -space->cross.im[i];
    }
}

/* About x - 1 - log x: the ratio that a waveform x times as strong as expected would gain. */
static double misfit(double x) {
    return (x - 1.0) * (x - 1.0) / (fabs(x) * (4.0 / 3.0) + 2.0 / 3.0);
}

/* The pull on each of source j's slopes, and its row of the curvature. The product is R w. */
static void add_slope_terms(const part *p, size_t j, h2ad_split waveform, sums *s) {
    const h2ad_fit_space *space = p->space;
    const size_t k = p->count;
    double columns[2][H2AD_MOST_DOTS];
    const h2ad_split slopes = {columns[0], columns[1]};
    for (size_t row = j * p->axes; row < (j + 1) * p->axes; row++) {
        h2ad_copy(p->padded, h2ad_split_at(space->slopes, row * p->padded), space->error);
        h2ad_add_product(p->padded, (int)k, p->padded, space->responses,
                         h2ad_split_at(space->cross, row * k), space->error);
        s->pull[row] += 2.0 * h2ad_dot(p->padded, space->error, space->product).re;
        h2ad_dots(p->padded, row + 1, space->slopes, space->error, slopes);
        for (size_t column = 0; column <= row; column++) {
            const size_t i = source_of(p, column);
            space->curvature[row * k * p->axes + column] +=
                2.0 * (waveform.re[i] * slopes.re[column] + waveform.im[i] * slopes.im[column]);
        }
    }
}

/* The curvature by position is 2 Re S (D^H J D)^T. It takes the measured S in place of the model's,
 * so that correlated sources converge as fast as any. */
H2AD_OWN_FRAME static void add_data_terms(const part *p, const h2ad_model *model, sums *s) {
    const h2ad_fit_space *space = p->space;
    const size_t k = p->count;
    double columns[2][H2AD_MAX_SOURCES];
    const h2ad_split waveform = {columns[0], columns[1]};
    for (size_t j = 0; j < k; j++) {
        const h2ad_split beam = h2ad_split_at(space->weights, j * p->padded);
        const h2ad_split z = h2ad_split_at(space->inverse, j * p->stride);
        h2ad_apply(p->data, beam, space->product);
        s->explained +=
            h2ad_dot(p->padded, h2ad_split_at(p->space->responses, j * p->padded), space->product)
                .re;
        h2ad_dots(p->padded, j + 1, space->weights, space->product, waveform);
        add_slope_terms(p, j, waveform, s);
        const double power = h2ad_max(waveform.re[j], 1e-100);
        /* Where the source has next to no gain, this would be rounding over rounding. */
        const double expected = model->source[j].power - z.re[j];
        const bool heard = expected > 1e-9 * model->source[j].power;
        const double strength = heard ? power / expected : model->noise;
        s->weakest[j] = h2ad_min(s->weakest[j], strength);
        s->strongest[j] = h2ad_max(s->strongest[j], strength);
        s->waveform[j] += power;
        s->own[j] += power / z.re[j];
        s->shrink[j] = h2ad_max(s->shrink[j] * z.re[j] * s->ridge[j], 1e-250);
    }
}

/* The information that the model alone decides, in its lower triangle. P A^H J A P is P - Z. */
static void add_model_terms(const part *p, const h2ad_model *model, sums *s) {
    const size_t k = p->count;
    const h2ad_split x = p->space->cross;
    const h2ad_split z = p->space->inverse;
    const size_t m = k * p->axes;
    for (size_t row = 0; row < m; row++) {
        const size_t i = source_of(p, row);
        double *by_place = p->space->information + row * (m + k);
        for (size_t column = 0; column <= row; column++) {
            const size_t ij = column * k + i;
            const size_t ji = row * k + source_of(p, column);
            by_place[column] += 2.0 * (x.re[ij] * x.re[ji] - x.im[ij] * x.im[ji]);
        }
        s->noise_share[row] -= 2.0 * x.re[row * k + i];
    }
    for (size_t i = 0; i < k; i++) {
        double *by_power = p->space->information + (m + i) * (m + k);
        for (size_t j = 0; j < k; j++) {
            const double re = (i == j ? model->source[i].power : 0.0) - z.re[j * p->stride + i];
            const double im = -z.im[j * p->stride + i];
            for (size_t column = j * p->axes; column < (j + 1) * p->axes; column++) {
                const size_t at = column * k + i;
                by_power[column] -= 2.0 * (re * x.re[at] + im * x.im[at]) * s->ridge[i];
            }
            if (j <= i) {
                by_power[m + j] += (re * re + im * im) * (s->ridge[i] * s->ridge[j]);
            }
        }
        s->noise_share[m + i] += 1.0 - z.re[i * (p->stride + 1)] * s->ridge[i];
    }
}

static void finish(const h2ad_problem *problem, h2ad_model *model, const sums *s) {
    const h2ad_fit_space *space = &problem->fit;
    const size_t k = model->count;
    const size_t m = k * problem->manifold->axes;
    const size_t n = m + k;
    const double left = h2ad_max(problem->trace - s->explained, 1e-10 * problem->trace);
    model->noise = problem->known_noise > 0.0 ? problem->known_noise : left / problem->channels;
    model->ratio = problem->channels * h2ad_log(problem->trace / left);
    const double precision = 1.0 / model->noise;
    const double channel = 1.0 / problem->channels;
    for (size_t i = 0; i < m; i++) {
        space->gradient[i] = s->pull[i] * precision - s->noise_share[i];
        for (size_t j = 0; j <= i; j++) {
            space->information[i * n + j] += space->curvature[i * m + j] * precision;
        }
    }
    for (size_t i = 0; i < k; i++) {
        model->source[i].worth = s->own[i] * precision + h2ad_log(s->shrink[i]);
        model->source[i].variance = 0.0F;
        model->source[i].least = (float)h2ad_min(s->weakest[i] * precision, FLT_MAX);
        const double worst =
            h2ad_max(misfit(s->weakest[i] * precision), misfit(s->strongest[i] * precision));
        model->source[i].misfit = (float)h2ad_min(worst, FLT_MAX);
        space->gradient[m + i] = s->waveform[i] * precision * s->ridge[i] - s->noise_share[m + i];
    }
    model->ratio -= h2ad_sum_of_logs(s->determinant);
    /* The noise level is maximised out, and takes its share of the information with it. */
    for (size_t i = 0; i < n; i++) {
        for (size_t j = 0; j <= i; j++) {
            space->information[i * n + j] -= s->noise_share[i] * channel * s->noise_share[j];
        }
    }
}

bool H2AD_VARIANT(h2ad_evaluate)(const h2ad_problem *problem, h2ad_model *model,
                                 double *noise_share) {
    const h2ad_manifold *manifold = problem->manifold;
    const h2ad_fit_space *space = &problem->fit;
    const size_t k = model->count;
    const size_t axes = manifold->axes;
    const size_t n = h2ad_parameters(problem, model);
    sums s = {.determinant = H2AD_NO_LOGS, .noise_share = noise_share};
    for (size_t i = 0; i < k; i++) {
        s.ridge[i] = 1.0 / model->source[i].power;
        s.shrink[i] = 1.0;
        s.weakest[i] = DBL_MAX;
    }
    memset(noise_share, 0, n * sizeof(double));
    memset(space->curvature, 0, k * axes * k * axes * sizeof(double));
    memset(space->information, 0, n * n * sizeof(double));
    for (int a = 0; a < manifold->layout.apertures; a++) {
        const part p = {
            space, k, axes, problem->data[a].stride, h2ad_inverse_stride(k), &problem->data[a]};
        for (size_t i = 0; i < k; i++) {
            h2ad_respond(problem, a, model->source[i].place,
                         h2ad_split_at(space->responses, i * p.padded),
                         h2ad_split_at(space->slopes, i * axes * p.padded));
        }
        if (!invert_gram(&p, &s)) {
            return false;
        }
        form_beams(&p);
        add_data_terms(&p, model, &s);
        add_model_terms(&p, model, &s);
    }
    finish(problem, model, &s);
    return true;
}
