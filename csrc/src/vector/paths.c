/* Fisher scoring with Levenberg-Marquardt damping. Each parameter changes the whitened model by
 * sums of g h^H + h g^H, which are kept as 36 real numbers. */
#include "vector/paths.h"

#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

enum {
    N = H2AD_FIELDS,
    MOST = H2AD_VECTOR_MAX_SOURCES,
    ENTRIES = H2AD_FIELD_PAIRS,
    MOST_PARAMETERS = H2AD_PATH_PARAMETERS,
    MOST_ITERATIONS = 30
};

#define NUDGE 1e-7       /* radians, for a response's slope */
#define LONGEST_STEP 0.5 /* radians or nepers */
#define ROOT_TWO 1.4142135623730951

typedef h2ad_field_vector vector;

h2ad_paths h2ad_paths_of(int sources, const h2ad_vector_fit *fit) {
    h2ad_paths paths = {.sources = sources};
    for (int k = 0; k < sources; k++) {
        h2ad_source source;
        h2ad_wave_describe(&fit->waves[k], &source);
        paths.fit.waves[k] = h2ad_wave_of(&source);
    }
    return paths;
}

int h2ad_first_column(const h2ad_paths *paths, int source) {
    int column = source;
    for (int k = 0; k < source; k++) {
        column += paths->partial[k];
    }
    return column;
}

int h2ad_paths_columns(const h2ad_paths *paths) {
    return h2ad_first_column(paths, paths->sources);
}

/* Whether the entry of P in row c and column d <= c is fitted. */
static bool is_free(const h2ad_paths *paths, int c, int d) {
    bool free = paths->correlated || c == d;
    for (int k = 0; !free && k < paths->sources; k++) {
        free = paths->partial[k] && h2ad_first_column(paths, k) == d && c == d + 1;
    }
    return free;
}

int h2ad_moves_of(const h2ad_observation *observation, const h2ad_paths *paths, int source) {
    return observation->model.polarization_known || paths->partial[source] ? 2 : 4;
}

static int noise_parameters(const h2ad_observation *observation) {
    return observation->noise_levels > 2 ? N : observation->noise_levels;
}

int h2ad_paths_freedom(const h2ad_observation *observation, const h2ad_paths *paths) {
    const int n = observation->model.channels, columns = h2ad_paths_columns(paths);
    int freedom = n * n - observation->noise_levels - (paths->correlated ? columns * columns : 0);
    for (int k = 0; k < paths->sources; k++) {
        freedom -= h2ad_moves_of(observation, paths, k);
        freedom -= paths->correlated ? 0 : paths->partial[k] ? 4 : 1;
    }
    return freedom;
}

static void add_to(vector *sum, double re, double im, const vector *term) {
    for (int i = 0; i < N; i++) {
        sum->re[i] += re * term->re[i] - im * term->im[i];
        sum->im[i] += re * term->im[i] + im * term->re[i];
    }
}

/* Down and across, and toward the orthogonal polarization. Unless the sensor states it, the
 * electric field stays as it was, whichever way the standard axes turn. */
static h2ad_wave moved(const h2ad_observation *observation, const h2ad_paths *paths, int source,
                       const double step[4]) {
    const h2ad_wave *wave = &paths->fit.waves[source];
    h2ad_wave next = h2ad_wave_beside(*wave, step[0], step[1]);
    if (observation->model.polarization_known && !paths->partial[source]) {
        return next;
    }
    const h2ad_wave other = h2ad_orthogonal_wave(*wave);
    vector field, shift;
    h2ad_wave_response(wave, field.re, field.im);
    h2ad_wave_response(&other, shift.re, shift.im);
    add_to(&field, step[2], step[3], &shift);
    double energy = 0.0;
    for (int axis = 0; axis < 2; axis++) {
        const double *along = axis ? next.f : next.t;
        next.re[axis] = h2ad_real_dot(3, along, field.re);
        next.im[axis] = h2ad_real_dot(3, along, field.im);
        energy += next.re[axis] * next.re[axis] + next.im[axis] * next.im[axis];
    }
    for (int axis = 0; axis < 2; axis++) {
        next.re[axis] /= sqrt(energy);
        next.im[axis] /= sqrt(energy);
    }
    return next;
}

static void respond(const h2ad_vector_model *model, h2ad_wave wave, bool partial, vector *columns) {
    for (int c = 0; c <= partial; c++, wave = h2ad_orthogonal_wave(wave)) {
        columns[c] = h2ad_model_response(model, &wave);
    }
}

/* The columns of A, and those of A P. */
static int find_columns(const h2ad_vector_model *model, const h2ad_paths *paths, vector *columns,
                        vector *weighted) {
    const int count = h2ad_paths_columns(paths);
    for (int k = 0; k < paths->sources; k++) {
        respond(model, paths->fit.waves[k], paths->partial[k],
                columns + h2ad_first_column(paths, k));
    }
    for (int c = 0; c < count; c++) {
        weighted[c] = (vector){{0.0}, {0.0}};
        for (int d = 0; d < count; d++) {
            add_to(&weighted[c], paths->power.re[d * N + c], paths->power.im[d * N + c],
                   &columns[d]);
        }
    }
    return count;
}

void h2ad_measure_powers(const h2ad_observation *observation, h2ad_paths *paths) {
    const h2ad_vector_model *model = &observation->model;
    vector columns[MOST], unused[MOST];
    const int count = find_columns(model, paths, columns, unused);
    const double noise = h2ad_noise_power(observation, count);
    h2ad_fields rows = {{0.0}, {0.0}}, signal = model->covariance, inverse, solver;
    for (int i = 0; i < count * N; i++) {
        rows.re[i] = columns[i / N].re[i % N];
        rows.im[i] = -columns[i / N].im[i % N];
    }
    const h2ad_fields identity = h2ad_fields_identity();
    h2ad_fields gram = h2ad_fields_sandwich(&rows, &identity);
    h2ad_fields_add_diagonal(&gram, 1e-6);
    h2ad_fields_invert(&gram, &inverse);
    h2ad_fields_multiply(&inverse, &rows, &solver);
    h2ad_fields_add_diagonal(&signal, -noise);
    paths->power = h2ad_fields_sandwich(&solver, &signal);
    for (int c = 0; c < N; c++) {
        paths->noise[c] = model->gain[c] > 0.0 ? noise : 1.0;
        for (int d = 0; d < c; d++) {
            if (!is_free(paths, c, d)) {
                paths->power.re[c * N + d] = paths->power.re[d * N + c] = 0.0;
                paths->power.im[c * N + d] = paths->power.im[d * N + c] = 0.0;
            }
        }
    }
}

/* Add g h^H + h g^H, so that the sum of the entries' squares is the matrix's. */
static void add_pair(const vector *g, const vector *h, double *entries) {
    for (int i = 0; i < N; i++) {
        entries[i * N + i] += 2.0 * (g->re[i] * h->re[i] + g->im[i] * h->im[i]);
        for (int j = 0; j < i; j++) {
            entries[i * N + j] += ROOT_TWO * (g->re[i] * h->re[j] + g->im[i] * h->im[j] +
                                              h->re[i] * g->re[j] + h->im[i] * g->im[j]);
            entries[j * N + i] += ROOT_TWO * (g->im[i] * h->re[j] - g->re[i] * h->im[j] +
                                              h->im[i] * g->re[j] - h->re[i] * g->im[j]);
        }
    }
}

/* The deviance, or DBL_MAX where R is no covariance. `residual` is the whitened S - R. */
static double evaluate(const h2ad_vector_model *model, const h2ad_paths *paths,
                       h2ad_fields *whitener, double residual[ENTRIES]) {
    vector columns[MOST], weighted[MOST];
    h2ad_fields matrix = {{0.0}, {0.0}};
    for (int c = find_columns(model, paths, columns, weighted) - 1; c >= 0; c--) {
        const vector *g = &weighted[c], *h = &columns[c];
        for (int i = 0; i < N; i++) {
            for (int j = 0; j <= i; j++) {
                matrix.re[i * N + j] += g->re[i] * h->re[j] + g->im[i] * h->im[j];
                matrix.im[i * N + j] += g->im[i] * h->re[j] - g->re[i] * h->im[j];
            }
        }
    }
    for (int i = 0; i < N; i++) {
        matrix.re[i * N + i] += paths->noise[i];
    }
    *whitener = matrix;
    if (!h2ad_fields_whitener(whitener)) {
        return DBL_MAX;
    }
    const h2ad_fields whitened = h2ad_fields_sandwich(whitener, &model->covariance);
    double root = 1.0, excess = 0.0;
    for (int i = 0; i < N; i++) {
        root *= whitener->re[i * N + i];
        excess += residual[i * N + i] = whitened.re[i * N + i] - (model->gain[i] > 0.0);
        for (int j = 0; j < i; j++) {
            residual[i * N + j] = ROOT_TWO * whitened.re[i * N + j];
            residual[j * N + i] = ROOT_TWO * whitened.im[i * N + j];
        }
    }
    return excess - 2.0 * h2ad_log(root) - model->log_det;
}

/* The slopes by a source's moves, which it counts. `weighted` is whitened. */
static int slopes_by_moves(const h2ad_observation *observation, const h2ad_paths *paths, int source,
                           const h2ad_fields *whitener, const vector *columns,
                           const vector *weighted, double (*slopes)[ENTRIES]) {
    const int first = h2ad_first_column(paths, source),
              moves = h2ad_moves_of(observation, paths, source);
    for (int x = 0; x < moves; x++) {
        double step[4] = {0.0};
        vector nudged[2];
        step[x] = NUDGE;
        respond(&observation->model, moved(observation, paths, source, step),
                paths->partial[source], nudged);
        for (int c = 0; c <= paths->partial[source]; c++) {
            vector slope = {{0.0}, {0.0}};
            add_to(&nudged[c], -1.0, 0.0, &columns[first + c]);
            add_to(&slope, 1.0 / NUDGE, 0.0, &nudged[c]);
            slope = h2ad_fields_apply(whitener, &slope);
            add_pair(&slope, &weighted[first + c], slopes[x]);
        }
    }
    return moves;
}

static int find_slopes(const h2ad_observation *observation, const h2ad_paths *paths,
                       const h2ad_fields *whitener, double (*slopes)[ENTRIES]) {
    vector columns[MOST], weighted[MOST];
    const int count = find_columns(&observation->model, paths, columns, weighted);
    int at = 0;
    for (int c = 0; c < count; c++) {
        weighted[c] = h2ad_fields_apply(whitener, &weighted[c]);
    }
    for (int k = 0; k < paths->sources; k++) {
        at += slopes_by_moves(observation, paths, k, whitener, columns, weighted, slopes + at);
    }
    for (int c = 0; c < count; c++) {
        vector turned = {{0.0}, {0.0}};
        columns[c] = h2ad_fields_apply(whitener, &columns[c]);
        add_to(&turned, 0.0, 1.0, &columns[c]);
        for (int d = 0; d <= c; d++) {
            if (is_free(paths, c, d)) {
                add_pair(&columns[c], &columns[d], slopes[at++]);
                if (d < c) {
                    add_pair(&turned, &columns[d], slopes[at++]);
                }
            }
        }
    }
    for (int i = 0; i < N; i++) {
        vector channel = {{0.0}, {0.0}};
        channel.re[i] = observation->model.gain[i] > 0.0 ? sqrt(0.5 * paths->noise[i]) : 0.0;
        channel = h2ad_fields_apply(whitener, &channel);
        add_pair(&channel, &channel,
                 slopes[at + h2ad_noise_level_of(observation->noise_levels, i)]);
    }
    return at + noise_parameters(observation);
}

/* By the gain and the phase of each channel, which change A P A^H and not the noise. */
static int slopes_by_errors(const h2ad_vector_model *model, const h2ad_paths *paths,
                            const h2ad_fields *whitener, double (*slopes)[ENTRIES]) {
    vector columns[MOST], weighted[MOST];
    const int count = find_columns(model, paths, columns, weighted);
    for (int i = 0; i < N; i++) {
        vector signal = {{0.0}, {0.0}};
        for (int c = 0; c < count; c++) {
            add_to(&signal, columns[c].re[i], -columns[c].im[i], &weighted[c]);
        }
        signal = h2ad_fields_apply(whitener, &signal);
        for (int phase = 0; phase < 2; phase++) {
            vector channel = {{0.0}, {0.0}};
            (phase ? channel.im : channel.re)[i] = 1.0;
            channel = h2ad_fields_apply(whitener, &channel);
            add_pair(&channel, &signal, *slopes++);
        }
    }
    return H2AD_CHANNEL_ERRORS;
}

static void linearise(const h2ad_observation *observation, const h2ad_paths *paths,
                      const h2ad_fields *whitener, const double *residual, bool with_errors,
                      h2ad_equations *out) {
    double slopes[MOST_PARAMETERS][ENTRIES] = {{0.0}};
    int n = find_slopes(observation, paths, whitener, slopes);
    n += with_errors ? slopes_by_errors(&observation->model, paths, whitener, slopes + n) : 0;
    out->count = n;
    for (int i = 0; i < n; i++) {
        out->descent[i] = h2ad_real_dot(ENTRIES, slopes[i], residual);
        for (int j = 0; j <= i; j++) {
            out->information[i * n + j] = h2ad_real_dot(ENTRIES, slopes[i], slopes[j]);
        }
    }
}

bool h2ad_factor_equations(const h2ad_equations *equations, double damping, double floor,
                           double *factor) {
    const int n = equations->count;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            factor[i * n + j] = equations->information[i * n + j];
        }
        factor[i * n + i] += damping * factor[i * n + i] + floor;
    }
    return h2ad_cholesky(n, factor);
}

static h2ad_paths stepped(const h2ad_observation *observation, const h2ad_paths *paths,
                          const double *step) {
    h2ad_paths next = *paths;
    for (int k = 0; k < paths->sources; k++) {
        double move[4] = {0.0};
        for (int x = 0; x < h2ad_moves_of(observation, paths, k); x++) {
            move[x] = h2ad_clamp(*step++, -LONGEST_STEP, LONGEST_STEP);
        }
        next.fit.waves[k] = moved(observation, paths, k, move);
    }
    for (int c = 0; c < h2ad_paths_columns(paths); c++) {
        for (int d = 0; d <= c; d++) {
            if (is_free(paths, c, d)) {
                const double re = *step++, im = d < c ? *step++ : 0.0;
                next.power.re[c * N + d] += re;
                next.power.re[d * N + c] += re;
                next.power.im[c * N + d] += im;
                next.power.im[d * N + c] -= im;
            }
        }
    }
    for (int i = 0; i < N; i++) {
        const double change = step[h2ad_noise_level_of(observation->noise_levels, i)];
        next.noise[i] *= observation->model.gain[i] > 0.0 ? h2ad_max(1.0 + change, 0.1) : 1.0;
    }
    return next;
}

/* Until it expects to gain less than these nats, or a thousandth of what is left. */
static void descend(const h2ad_observation *observation, double nats, h2ad_paths *paths) {
    h2ad_equations equations;
    equations.count = 0;
    h2ad_fields whitener;
    double residual[ENTRIES], factor[MOST_PARAMETERS * MOST_PARAMETERS], damping = 1e-3;
    paths->fit.deviance = evaluate(&observation->model, paths, &whitener, residual);
    bool lowered = paths->fit.deviance < DBL_MAX;
    for (int i = 0; i < MOST_ITERATIONS && paths->fit.deviance < DBL_MAX; i++) {
        if (lowered) {
            linearise(observation, paths, &whitener, residual, false, &equations);
        }
        double step[MOST_PARAMETERS], gain = 0.0;
        if (!h2ad_factor_equations(&equations, damping, 1e-3 * damping, factor)) {
            return;
        }
        memcpy(step, equations.descent, equations.count * sizeof *step);
        h2ad_cholesky_solve(equations.count, factor, step);
        for (int j = 0; j < equations.count; j++) {
            gain += 0.5 * (1.0 + 100.0 * damping) * step[j] * equations.descent[j];
        }
        if (gain < nats / observation->snapshots + 1e-3 * paths->fit.deviance) {
            return;
        }
        h2ad_paths trial = stepped(observation, paths, step);
        trial.fit.deviance = evaluate(&observation->model, &trial, &whitener, residual);
        lowered = trial.fit.deviance < paths->fit.deviance;
        damping = h2ad_max(damping * (lowered ? 0.1 : 10.0), 1e-10);
        *paths = lowered ? trial : *paths;
    }
}

void h2ad_fit_paths(const h2ad_observation *observation, h2ad_paths *paths) {
    const double noise = observation->eigenvalues[observation->model.channels - 1];
    for (int k = 0; observation->model.polarization_known && k < paths->sources; k++) {
        h2ad_wave *wave = &paths->fit.waves[k];
        if (!paths->partial[k]) {
            *wave = h2ad_wave_assumed(observation->sensor, h2ad_wave_direction(wave));
        }
    }
    /* Loading widens the valleys, as in the search. */
    for (double loading = 0.03 * observation->trace;; loading *= 0.03) {
        const bool last = loading <= noise;
        h2ad_observation stage = *observation;
        h2ad_load_diagonal(&stage, last ? 0.0 : loading);
        h2ad_measure_powers(&stage, paths);
        descend(&stage, last ? 0.002 : 0.1, paths);
        if (last) {
            return;
        }
    }
}

bool h2ad_paths_equations(const h2ad_observation *observation, const h2ad_paths *paths,
                          bool with_errors, h2ad_equations *out) {
    h2ad_fields whitener;
    double residual[ENTRIES];
    const bool regular = evaluate(&observation->model, paths, &whitener, residual) < DBL_MAX;
    if (regular) {
        linearise(observation, paths, &whitener, residual, with_errors, out);
    }
    return regular;
}
