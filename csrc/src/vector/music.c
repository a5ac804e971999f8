/* MUSIC: the directions whose response lies least in the noise subspace. Where the polarization is
 * unknown, the least over all polarizations is an eigenvalue of a 2 x 2 form (Ferrara and Parks).
 */
#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "vector/appraise.h"
#include "vector/methods.h"
#include "vector/starts.h"
#include "vector/uneven.h"

enum {
    N = H2AD_FIELDS,
    /* A grid of 3 degrees, half a cell clear of each pole. */
    ROWS = 60,
    COLUMNS = 2 * ROWS,
    MOST_NULLS = 12
};

#define CELL (180.0 / ROWS)

typedef struct null {
    h2ad_wave wave;
    double depth; /* a^H P a, for the projector P onto the noise subspace */
} null;

typedef struct workspace {
    h2ad_vector_work fitting;
    h2ad_fields *vectors, *projector;
    double *columns[3]; /* of the grid */
} workspace;

typedef struct tables {
    double cosine[ROWS], sine[ROWS]; /* of each row's elevation */
    h2ad_wave assumed;               /* for its polarization */
} tables;

static workspace take_workspace(const h2ad_plan *plan, h2ad_arena *scratch) {
    workspace work;
    work.fitting = h2ad_take_vector_work(plan->options.isa, scratch);
    work.vectors = h2ad_take(scratch, sizeof *work.vectors);
    work.projector = h2ad_take(scratch, sizeof *work.projector);
    for (int i = 0; i < 3; i++) {
        work.columns[i] = h2ad_take_doubles(scratch, ROWS);
    }
    return work;
}

/* With one noise vector, some polarization is orthogonal to it in every direction. */
static int most_sources(const h2ad_vector_sensor *sensor) {
    return H2AD_VECTOR_MAX_SOURCES - !sensor->polarization_known;
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    const char *shared = h2ad_assess_refusal(array, options);
    return !shared && options->sources > most_sources(&array->vector)
               ? "music finds at most 4 sources of unknown polarization: use likelihood for 5"
               : shared;
}

static const void *plan_music(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    take_workspace(plan, scratch);
    tables *rows = h2ad_take(memory, sizeof *rows);
    for (int row = 0; rows && row < ROWS; row++) {
        h2ad_cis(((row + 0.5) * CELL - 90.0) / 360.0, &rows->cosine[row], &rows->sine[row]);
    }
    if (rows) {
        rows->assumed = h2ad_wave_assumed(&plan->array.vector, (h2ad_direction){0});
    }
    return rows;
}

/* Observe, count the sources unless they are given, and form the projector. */
static h2ad_error split_subspaces(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                  const workspace *work, h2ad_observation *observation,
                                  int *count) {
    h2ad_error error = h2ad_observe_whitened(plan, covariance, &work->fitting, observation);
    if (error) {
        return error;
    }
    /* One source is always sought: the verdict on it is a keener test for noise than the count is.
     */
    const int counted = h2ad_min_int(h2ad_max_int(h2ad_eigenvalue_count(observation), 1),
                                     most_sources(observation->sensor));
    *count = plan->options.sources ? plan->options.sources : counted;
    h2ad_fields *signal = work->vectors;
    h2ad_observation copy = *observation;
    error = h2ad_decompose(&copy, &work->fitting, *count, signal);
    *work->projector = h2ad_fields_identity();
    for (size_t k = 0; !error && k < (size_t)*count; k++) {
        h2ad_fields_add_outer(work->projector, -1.0, signal->re + k * N, signal->im + k * N);
    }
    h2ad_fields_scale(work->projector, observation->model.gain);
    return error;
}

static double least_value(h2ad_jones_form form) {
    const double half = 0.5 * (form.tt - form.ff);
    return 0.5 * (form.tt + form.ff) -
           sqrt(half * half + form.tf_re * form.tf_re + form.tf_im * form.tf_im);
}

static null null_at(const h2ad_vector_sensor *sensor, const h2ad_fields *projector,
                    h2ad_wave wave) {
    const h2ad_jones_form form = h2ad_wave_form(&wave, projector);
    return (null){wave,
                  sensor->polarization_known ? h2ad_jones_value(form, &wave) : least_value(form)};
}

static inline double sum_series(const double terms[5], const tables *rows, int row) {
    const double c = rows->cosine[row], s = rows->sine[row];
    return terms[0] + terms[1] * c + terms[2] * s + terms[3] * (c * c - s * s) +
           terms[4] * (2.0 * c * s);
}

/* Along a meridian the form is a trigonometric polynomial of degree 2 in the elevation, so five
 * samples give all of it. */
static void scan_column(const h2ad_plan *plan, const h2ad_fields *projector, int column,
                        double *restrict depths) {
    static const double COSINES[5] = {1.0, 0.30901699437494742, -0.80901699437494742,
                                      -0.80901699437494742, 0.30901699437494742};
    static const double SINES[5] = {0.0, 0.95105651629515357, 0.58778525229247313,
                                    -0.58778525229247313, -0.95105651629515357};
    const tables *rows = plan->tables;
    const bool known = plan->array.vector.polarization_known;
    h2ad_wave wave = rows->assumed;
    h2ad_aim_wave(column * CELL / 360.0, 1.0, 0.0, &wave);
    double series[4][5] = {{0.0}};
    for (int i = 0; i < 5; i++) {
        wave.t[0] = SINES[i] * wave.f[1];
        wave.t[1] = -SINES[i] * wave.f[0];
        wave.t[2] = -COSINES[i];
        const h2ad_jones_form form = h2ad_wave_form(&wave, projector);
        const double parts[4] = {known ? h2ad_jones_value(form, &wave) : form.tt, form.ff,
                                 form.tf_re, form.tf_im};
        const double basis[5] = {0.5, COSINES[i], SINES[i], COSINES[2 * i % 5], SINES[2 * i % 5]};
        for (int at = 0; at < 4 * 5; at++) {
            series[at / 5][at % 5] += 0.4 * parts[at / 5] * basis[at % 5];
        }
    }
    for (int row = 0; known && row < ROWS; row++) {
        depths[row] = sum_series(series[0], rows, row);
    }
    for (int row = 0; !known && row < ROWS; row++) {
        depths[row] = least_value(
            (h2ad_jones_form){sum_series(series[0], rows, row), sum_series(series[1], rows, row),
                              sum_series(series[2], rows, row), sum_series(series[3], rows, row)});
    }
}

/* Keep `nulls` in order of depth, and return their new number. */
static int insert(null found, int count, null *nulls) {
    int place = count;
    for (; place > 0 && nulls[place - 1].depth > found.depth; place--) {
        if (place < MOST_NULLS) {
            nulls[place] = nulls[place - 1];
        }
    }
    if (place < MOST_NULLS) {
        nulls[place] = found;
    }
    return h2ad_min_int(count + 1, MOST_NULLS);
}

static bool is_lowest(const double *before, const double *here, const double *after, int row) {
    const int low = row - (row > 0), high = row + (row < ROWS - 1);
    bool lowest = here[row] <= here[low] && here[row] <= here[high];
    for (int near = low; lowest && near <= high; near++) {
        lowest = here[row] <= before[near] && here[row] <= after[near];
    }
    return lowest;
}

static int scan(const h2ad_plan *plan, const workspace *work, null *nulls) {
    double *before = work->columns[0], *here = work->columns[1], *after = work->columns[2];
    const tables *rows = plan->tables;
    int count = 0;
    scan_column(plan, work->projector, COLUMNS - 1, before);
    scan_column(plan, work->projector, 0, here);
    for (int column = 0; column < COLUMNS; column++) {
        scan_column(plan, work->projector, (column + 1) % COLUMNS, after);
        for (int row = 0; row < ROWS; row++) {
            if (is_lowest(before, here, after, row)) {
                null found = {rows->assumed, here[row]};
                h2ad_aim_wave(column * CELL / 360.0, rows->cosine[row], rows->sine[row],
                              &found.wave);
                count = insert(found, count, nulls);
            }
        }
        double *spare = before;
        before = here;
        here = after;
        after = spare;
    }
    return count;
}

/* Newton's method on a shrinking stencil in the tangent plane. A step that fails gives way to the
 * stencil's best point. */
static null refine(const h2ad_vector_sensor *sensor, const h2ad_fields *projector, null best) {
    static const double STENCIL[6][2] = {{1, 0}, {-1, 0}, {0, 1}, {0, -1}, {1, 1}, {-1, -1}};
    double size = 0.25 * CELL / H2AD_DEGREES_PER_RADIAN;
    best = null_at(sensor, projector, best.wave);
    for (int iteration = 0; iteration < 24 && size > 1e-5; iteration++) {
        const h2ad_wave centre = best.wave;
        const double middle = best.depth;
        double rise[6], moved = 0.0;
        for (int i = 0; i < 6; i++) {
            const null point =
                null_at(sensor, projector,
                        h2ad_wave_beside(centre, size * STENCIL[i][0], size * STENCIL[i][1]));
            rise[i] = point.depth - middle;
            if (point.depth < best.depth) {
                best = point;
                moved = 4.0;
            }
        }
        const double xx = rise[0] + rise[1], yy = rise[2] + rise[3],
                     xy = 0.5 * (rise[4] + rise[5] - xx - yy);
        const double x = 0.5 * (rise[1] - rise[0]), y = 0.5 * (rise[3] - rise[2]),
                     determinant = xx * yy - xy * xy;
        if (xx > 0.0 && determinant > 1e-200) {
            const double down = (yy * x - xy * y) / determinant,
                         across = (xx * y - xy * x) / determinant;
            const null point =
                null_at(sensor, projector, h2ad_wave_beside(centre, size * down, size * across));
            if (point.depth < best.depth) {
                best = point;
                moved = fabs(down) + fabs(across);
            }
        }
        size *= h2ad_clamp(0.25 * moved, 0.1, 1.0);
    }
    return best;
}

static bool is_repeat(const null *nulls, int index) {
    bool repeat = false;
    for (int i = 0; i < index; i++) {
        repeat = repeat || h2ad_wave_chord(&nulls[index].wave, &nulls[i].wave) <
                               0.5 / H2AD_DEGREES_PER_RADIAN;
    }
    return repeat;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const workspace work = take_workspace(plan, &scratch);
    h2ad_observation observation;
    int wanted = 0;
    const h2ad_error error =
        split_subspaces(plan, &looks->covariance, &work, &observation, &wanted);
    if (error) {
        return error;
    }
    null coarse[MOST_NULLS] = {0}, nulls[MOST_NULLS] = {0};
    const int count = scan(plan, &work, coarse);
    for (int i = 0; i < count; i++) {
        null found = refine(observation.sensor, work.projector, coarse[i]);
        /* The deepest nulls in the view come first, unless one beyond it is 10 dB deeper. */
        found.depth =
            fabs(found.depth) *
            (h2ad_outside_view(&plan->options, h2ad_wave_direction(&found.wave)) > CELL ? 10.0
                                                                                        : 1.0);
        insert(found, i, nulls);
    }
    for (int i = 0; i < count && result->count < wanted; i++) {
        if (!is_repeat(nulls, i)) {
            result->sources[result->count++].direction = h2ad_wave_direction(&nulls[i].wave);
        }
    }
    /* Too few nulls: some hold more than one source. */
    for (int k = 0; result->count < wanted; k++) {
        result->sources[result->count++].direction =
            h2ad_wave_direction(&nulls[count ? k % count : 0].wave);
    }
    h2ad_assess_directions(&observation, &work.fitting, result);
    return H2AD_SUCCESS;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    const workspace work = take_workspace(plan, &scratch);
    h2ad_observation observation;
    int sources = 0;
    const h2ad_error error =
        split_subspaces(plan, &looks->covariance, &work, &observation, &sources);
    for (size_t i = 0; !error && i < count; i++) {
        const h2ad_wave wave = h2ad_wave_assumed(observation.sensor, directions[i]);
        const double depth = null_at(observation.sensor, work.projector, wave).depth;
        level_db[i] = -H2AD_DB_PER_NEPER * h2ad_log(h2ad_max(depth, 1e-14));
    }
    return error;
}

const h2ad_method h2ad_vector_music = {.name = "music",
                                       .kind = H2AD_VECTOR_SENSOR,
                                       .refusal = refusal,
                                       .plan = plan_music,
                                       .estimate = estimate,
                                       .spectrum = spectrum};
