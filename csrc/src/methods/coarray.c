/* Coarray MUSIC (Pal and Vaidyanathan, 2010). For independent sources, each pair of antennas on a
 * line measures one lag of the covariance of a filled line. Spatial smoothing over the unbroken run
 * of lags gives that line's signal subspace, and Root-MUSIC its directions. */
#include "h2ad/spectral.h"

#include "decide/verdict.h"
#include "h2ad/elementary.h"
#include "h2ad/stages.h"
#include "manifold/general.h"
#include "manifold/line_steering.h"
#include "methods/crowd.h"
#include "methods/polynomial.h"
#include "numerics/scalar.h"

/* Longer runs are cut to this, so that the filled line is no larger than any other array. */
enum { MOST_LAGS = 255 };

/* The share of a step by which a pair may miss its lag. */
static const double OFF_LAG = 1e-3;

typedef struct coarray {
    double step; /* the least gap between two antennas, in wavelengths */
    int lags;    /* all from 1 to this are measured */
} coarray;

typedef struct tables {
    const h2ad_manifold *manifold;
    coarray shape;
    int16_t *lag_of; /* for each entry of the covariance; negative where it is not used */
    h2ad_split guesses;
} tables;

/* Whether each channel is one ideal antenna, on a line across broadside. */
static bool is_plain_line(const h2ad_array *array) {
    if (array->kind == H2AD_LINE_ARRAY) {
        return array->line.groups == 1 && array->line.subarray_size[0] == 1 &&
               h2ad_groups_uniform(&array->line);
    }
    const h2ad_general_array *general = array->general;
    const h2ad_view *view = &general->view;
    bool plain = general->antennas == general->channels && !general->feed && !general->weights_re &&
                 !general->phases_rad && !general->combiner_re && !general->coupling_re &&
                 !general->pattern_re && view->angles == 1 && view->elevation[0] == 0.0 &&
                 view->normal[0] == 1.0 &&
                 (view->one_side || (view->azimuth[0] >= -90.0 && view->azimuth[1] <= 90.0) ||
                  (view->azimuth[0] >= 270.0 && view->azimuth[1] <= 450.0));
    for (int n = 1; plain && n < general->antennas; n++) {
        plain = fabs(h2ad_position(general, n).x - h2ad_position(general, 0).x) < 1e-9;
    }
    return plain;
}

static double gap(const h2ad_array *array, int to, int from) {
    return array->kind == H2AD_LINE_ARRAY
               ? array->line.spacing * (to - from)
               : h2ad_position(array->general, to).y - h2ad_position(array->general, from).y;
}

/* From 0 to `most`; or -1. */
static int lag_at(double steps, int most) {
    const double nearest = h2ad_round(h2ad_clamp(steps, -1.0, most + 1.0));
    return nearest <= most && fabs(steps - nearest) <= OFF_LAG ? (int)nearest : -1;
}

static coarray coarray_of(const h2ad_array *array) {
    const int n = h2ad_array_channels(array);
    coarray found = {DBL_MAX, 0};
    bool measured[MOST_LAGS + 1] = {false};
    for (int entry = 0; entry < n * n; entry++) {
        const double apart = gap(array, entry / n, entry % n);
        found.step = apart > 1e-9 ? h2ad_min(found.step, apart) : found.step;
    }
    for (int entry = 0; entry < n * n; entry++) {
        const int lag = lag_at(gap(array, entry / n, entry % n) / found.step, MOST_LAGS);
        measured[h2ad_max_int(lag, 0)] = true;
    }
    while (found.lags < MOST_LAGS && measured[found.lags + 1]) {
        found.lags++;
    }
    return found;
}

static bool crowded(const h2ad_array *array, const h2ad_options *options) {
    return options->sources >= h2ad_array_channels(array);
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    if (!is_plain_line(array)) {
        return "coarray-music is for a line of single antennas, such as Array.line gives, with no "
               "phases, coupling or pattern";
    }
    if (h2ad_max_int(options->sources, 1) > coarray_of(array).lags) {
        return "too many sources: the limit is the number of multiples of the least gap that lie "
               "between two of the line's antennas, up to the first that is missing";
    }
    return crowded(array, options) ? NULL : h2ad_verdict_refusal(array, options);
}

/* The covariance of the filled line: the mean of z z^H over the windows z of the lags, each of
 * which is the mean over its pairs. `z` gets the lags from the most negative on. */
static void fill_line(const h2ad_plan *plan, const tables *t, h2ad_split covariance, h2ad_split z,
                      double *pairs, h2ad_split filled) {
    const size_t last = t->shape.lags;
    const size_t window = last + 1;
    const h2ad_split lags = h2ad_split_at(z, last);
    for (size_t k = 0; k < window; k++) {
        lags.re[k] = lags.im[k] = pairs[k] = 0.0;
    }
    for (int entry = 0; entry < plan->channels * plan->channels; entry++) {
        const int lag = t->lag_of[entry];
        if (lag >= 0) {
            lags.re[lag] += covariance.re[entry];
            lags.im[lag] += lag ? covariance.im[entry] : 0.0;
            pairs[lag] += 1.0;
        }
    }
    for (size_t k = 0; k < window; k++) {
        lags.re[k] /= pairs[k];
        lags.im[k] /= pairs[k];
        z.re[last - k] = lags.re[k];
        z.im[last - k] = -lags.im[k];
    }
    for (size_t i = 0; i < window; i++) {
        for (size_t j = 0; j <= i; j++) {
            h2ad_complex sum = {0.0, 0.0};
            for (size_t s = 0; s < window; s++) {
                sum.re += z.re[s + i] * z.re[s + j] + z.im[s + i] * z.im[s + j];
                sum.im += z.im[s + i] * z.re[s + j] - z.re[s + i] * z.im[s + j];
            }
            filled.re[i * window + j] = sum.re;
            filled.im[i * window + j] = sum.im;
        }
    }
    h2ad_mirror_lower((int)window, filled);
}

/* `looks` is null while `scratch` only counts. */
static h2ad_error find_subspace(const h2ad_plan *plan, const tables *t, const h2ad_looks *looks,
                                int sources, h2ad_arena *scratch, h2ad_subspace *subspace) {
    const size_t window = t->shape.lags + 1U;
    const h2ad_split z = h2ad_take_split(scratch, 2 * window);
    double *pairs = h2ad_take_doubles(scratch, window);
    const h2ad_group line = {.isa = plan->options.isa,
                             .channels = (int)window,
                             .matrix = h2ad_take_split(scratch, window * window),
                             .sources = h2ad_min_int(sources, t->shape.lags)};
    if (looks && z.re) {
        fill_line(plan, t, h2ad_aperture(&looks->covariance, 0), z, pairs, line.matrix);
    }
    return h2ad_signal_subspace(&line, scratch, subspace);
}

/* Roots that did not settle are still a guess, which the verdict will judge. */
static h2ad_error find_directions(const h2ad_plan *plan, const tables *t, const h2ad_looks *looks,
                                  int sources, h2ad_arena *scratch, h2ad_direction *directions) {
    h2ad_subspace subspace;
    h2ad_split roots;
    const h2ad_error error = find_subspace(plan, t, looks, sources, scratch, &subspace);
    if (!error) {
        h2ad_music_roots(plan->options.isa, &subspace, t->guesses, subspace.count, scratch, &roots);
    }
    for (int k = 0; !error && looks && k < subspace.count; k++) {
        const h2ad_manifold *manifold = t->manifold;
        const double sine = h2ad_root_phase(roots.re[k], roots.im[k]) / (360.0 * t->shape.step);
        const h2ad_direction root = {H2AD_DEGREES_PER_RADIAN * h2ad_asin(sine), 0.0};
        const h2ad_spread exact = {{0.0, 0.0}, 0.0};
        directions[k] =
            manifold->describe(manifold, manifold->locate(manifold, root), exact).direction;
    }
    return error;
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    const int n = plan->channels;
    const int sources = plan->options.sources;
    tables *stored = h2ad_take(memory, sizeof *stored);
    tables t = {.shape = coarray_of(&plan->array)};
    t.lag_of = h2ad_take(memory, (size_t)n * n * sizeof *t.lag_of);
    for (int entry = 0; stored && entry < n * n; entry++) {
        const double steps = gap(&plan->array, entry / n, entry % n) / t.shape.step;
        t.lag_of[entry] = (int16_t)lag_at(steps, t.shape.lags);
    }
    t.guesses = h2ad_plan_guesses(t.shape.lags + 1, memory);
    h2ad_arena finding = *scratch;
    find_directions(plan, &t, NULL, sources ? sources : H2AD_MAX_SOURCES, &finding, NULL);
    t.manifold = crowded(&plan->array, &plan->options)
                     ? h2ad_plan_crowd(plan, memory, scratch)
                     : h2ad_plan_verdict(plan, sources, memory, scratch);
    h2ad_cover(scratch, &finding);
    if (stored) {
        *stored = t;
    }
    return stored;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    const tables *t = plan->tables;
    const int given = plan->options.sources;
    if (!given) {
        h2ad_give_verdict(plan, t->manifold, 0, NULL, looks, scratch, result);
    }
    const int count = given ? given : h2ad_min_int(result->count, t->shape.lags);
    if (count == 0) {
        return H2AD_SUCCESS;
    }
    h2ad_direction directions[H2AD_MAX_SOURCES];
    h2ad_arena own = scratch;
    const h2ad_error error = find_directions(plan, t, looks, count, &own, directions);
    if (error) {
        return error;
    }
    if (crowded(&plan->array, &plan->options)) {
        h2ad_judge_crowd(plan, t->manifold, directions, looks, scratch, result);
    } else if (given) {
        h2ad_give_verdict(plan, t->manifold, given, directions, looks, scratch, result);
    }
    h2ad_adopt_directions(t->manifold, count, directions, result);
    return H2AD_SUCCESS;
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    const tables *t = plan->tables;
    const int sources = h2ad_subspace_rank(plan, t->manifold, looks, scratch);
    h2ad_subspace subspace;
    const h2ad_error error = find_subspace(plan, t, looks, sources, &scratch, &subspace);
    if (error) {
        return error;
    }
    const h2ad_split lags = H2AD_DISPATCH(plan->options.isa, h2ad_music_lags)(&subspace, &scratch);
    for (size_t i = 0; i < count; i++) {
        h2ad_complex z;
        h2ad_cis(t->shape.step * h2ad_sine_of(directions[i].angle), &z.re, &z.im);
        level_db[i] =
            -H2AD_DB_PER_NEPER * h2ad_log(h2ad_music_null(subspace.window, lags, z.re, z.im));
    }
    return H2AD_SUCCESS;
}

const h2ad_method h2ad_coarray_music = {.name = "coarray-music",
                                        .kind = H2AD_LINE_ARRAY,
                                        .groupwise = true,
                                        .general = true,
                                        .refusal = refusal,
                                        .plan = make_plan,
                                        .estimate = estimate,
                                        .spectrum = spectrum};
