#include "vector/findings.h"

#include "decide/policy.h"
#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

enum { N = H2AD_FIELDS, MOST = H2AD_PATH_PARAMETERS, ERROR_SIZES = 4 };

#define RIDGE 1e-12
#define NO_ERROR 1e-20
#define UNKNOWN_VARIANCE 10.0

/* A source's whole power, and the part of it that is polarized. */
static double power_of(const h2ad_paths *paths, int source, double *polarized) {
    const double *re = paths->power.re, *im = paths->power.im;
    const int own = h2ad_first_column(paths, source) * (N + 1), cross = own + N;
    if (!paths->partial[source]) {
        return *polarized = re[own];
    }
    const double gap = re[own] - re[cross + 1];
    *polarized = sqrt(gap * gap + 4.0 * (re[cross] * re[cross] + im[cross] * im[cross]));
    return re[own] + re[cross + 1];
}

static double mean_noise(const h2ad_vector_model *model, const h2ad_paths *paths) {
    double noise = 0.0;
    for (int i = 0; i < N; i++) {
        const double gain = model->gain[i];
        noise += gain > 0.0 ? paths->noise[i] / (gain * gain * model->channels) : 0.0;
    }
    return noise;
}

bool h2ad_paths_are_heard(const h2ad_observation *observation, const h2ad_paths *paths) {
    const double faint =
        H2AD_SURE_DEVIATES * mean_noise(&observation->model, paths) / sqrt(observation->snapshots);
    bool heard = true;
    for (int k = 0; k < paths->sources; k++) {
        double polarized = 0.0;
        const double power = power_of(paths, k, &polarized);
        heard = heard && (paths->partial[k] ? power - polarized : 2.0 * power) > faint;
    }
    return heard;
}

/* The coherency matrix's first eigenvector. */
static h2ad_wave polarized_part(const h2ad_paths *paths, int source) {
    const double *re = paths->power.re, *im = paths->power.im;
    const int own = h2ad_first_column(paths, source) * (N + 1), cross = own + N;
    const h2ad_wave first = paths->fit.waves[source], second = h2ad_orthogonal_wave(first);
    h2ad_wave wave = first, mix;
    h2ad_jones_minimise((h2ad_jones_form){-re[own], -re[cross + 1], -re[cross], im[cross]}, &mix);
    for (int a = 0; a < 2; a++) {
        wave.re[a] = mix.re[0] * first.re[a] - mix.im[0] * first.im[a] + mix.re[1] * second.re[a] -
                     mix.im[1] * second.im[a];
        wave.im[a] = mix.re[0] * first.im[a] + mix.im[0] * first.re[a] + mix.re[1] * second.im[a] +
                     mix.im[1] * second.re[a];
    }
    return wave;
}

void h2ad_describe_paths(const h2ad_observation *observation, const h2ad_paths *paths,
                         h2ad_result *result) {
    const double noise = mean_noise(&observation->model, paths);
    for (int k = 0; k < paths->sources; k++) {
        double polarized = 0.0;
        const double power = power_of(paths, k, &polarized);
        h2ad_wave wave = paths->partial[k] ? polarized_part(paths, k) : paths->fit.waves[k];
        wave.level = 0.5 * h2ad_log(h2ad_max(power / noise, 1e-10));
        result->unpolarized[k] = (float)(power > polarized ? 1.0 - polarized / power : 0.0);
        result->sources[k] = (h2ad_source){0};
        h2ad_wave_describe(&wave, &result->sources[k]);
    }
}

/* Each source's errors down and across: this many times the factored information's inverse, and the
 * square of any `shift`. */
static h2ad_precision find_errors(const h2ad_observation *observation, const h2ad_paths *paths,
                                  int n, const double *factor, double times, const double *shift,
                                  h2ad_source *sources) {
    h2ad_precision precision = {{0.0}};
    for (int k = 0, at = 0; k < paths->sources; at += h2ad_moves_of(observation, paths, k++)) {
        double variance[2] = {UNKNOWN_VARIANCE, UNKNOWN_VARIANCE};
        for (int x = 0; factor && x < 2; x++) {
            double column[MOST] = {0.0};
            column[at + x] = times / observation->snapshots;
            h2ad_cholesky_solve(n, factor, column);
            variance[x] = column[at + x] + (shift ? shift[at + x] * shift[at + x] : 0.0);
        }
        const double radius = fabs(paths->fit.waves[k].t[2]) + 1e-9;
        sources[k].std =
            (h2ad_direction){h2ad_min(H2AD_DEGREES_PER_RADIAN * sqrt(variance[1]) / radius, 180.0),
                             h2ad_min(H2AD_DEGREES_PER_RADIAN * sqrt(variance[0]), 180.0)};
        precision.spread[k] = sqrt(variance[0] + variance[1]);
    }
    return precision;
}

h2ad_precision h2ad_paths_precision(const h2ad_observation *observation, const h2ad_paths *paths,
                                    double times, h2ad_source *sources) {
    h2ad_equations equations;
    double factor[MOST * MOST];
    const bool regular =
        h2ad_paths_equations(observation, paths, false, &equations) &&
        h2ad_factor_equations(&equations, RIDGE, H2AD_VAGUE_PRIOR / observation->snapshots, factor);
    return find_errors(observation, paths, regular ? equations.count : 0, regular ? factor : NULL,
                       times, NULL, sources);
}

/* The log evidence for channels with this error, up to a constant, by Laplace's method. `step` is
 * to the optimum that it has. */
static double weigh_errors(h2ad_equations *equations, double error, double snapshots,
                           double *factor, double *step) {
    const int n = equations->count, first = n - H2AD_CHANNEL_ERRORS;
    const double prior = 2.0 / (error * snapshots); /* a gain and a phase have half of it each */
    double own[H2AD_CHANNEL_ERRORS], volume = 1.0;
    for (int i = first; i < n; i++) {
        own[i - first] = equations->information[i * n + i];
        equations->information[i * n + i] += prior;
    }
    const bool regular =
        h2ad_factor_equations(equations, RIDGE, H2AD_VAGUE_PRIOR / snapshots, factor);
    for (int i = first; i < n; i++) {
        equations->information[i * n + i] = own[i - first];
        volume *= sqrt(prior) / factor[i * n + i];
    }
    if (!regular) {
        return -DBL_MAX;
    }
    memcpy(step, equations->descent, n * sizeof *step);
    h2ad_cholesky_solve(n, factor, step);
    return 0.5 * snapshots * h2ad_real_dot(n, step, equations->descent) + h2ad_log(volume);
}

bool h2ad_precision_with_errors(const h2ad_observation *observation, const h2ad_paths *paths,
                                h2ad_precision *precision, h2ad_source *sources) {
    h2ad_equations equations;
    double factor[MOST * MOST], step[MOST];
    if (!h2ad_paths_equations(observation, paths, true, &equations)) {
        return false;
    }
    const double snapshots = observation->snapshots;
    double best = weigh_errors(&equations, NO_ERROR, snapshots, factor, step) + H2AD_FLAW_PRICE;
    double likeliest = 0.0, error = H2AD_ORDINARY_ERROR;
    for (int i = 0; i < ERROR_SIZES; i++) {
        const double evidence = weigh_errors(&equations, error, snapshots, factor, step);
        likeliest = evidence > best ? error : likeliest;
        best = h2ad_max(evidence, best);
        error *= 0.2; /* from 5 degrees rms down to 0.45 */
    }
    if (likeliest > 0.0) {
        weigh_errors(&equations, likeliest, snapshots, factor, step);
        *precision = find_errors(observation, paths, equations.count, factor, 1.0, step, sources);
    }
    return likeliest > 0.0;
}
