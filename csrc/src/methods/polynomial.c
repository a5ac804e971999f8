#include "methods/polynomial.h"

#include "core/matrix.h"
#include "h2ad/elementary.h"
#include "h2ad/stages.h"
#include "numerics/roots.h"
#include "numerics/scalar.h"

/* A root as near the circle as a wave's own needs a vector within 43 degrees of another wave. One
 * that misses the first wave by under this share is further than that from all outside its lobe. */
static const double LONE_MISFIT = 0.15;

double h2ad_music_null(int window, h2ad_split lags, double re, double im) {
    double sum_re = 0.0;
    double sum_im = 0.0;
    for (int lag = window - 1; lag > 0; lag--) {
        const double next_re = sum_re + lags.re[lag];
        const double next_im = sum_im + lags.im[lag];
        sum_re = next_re * re - next_im * im;
        sum_im = next_re * im + next_im * re;
    }
    return h2ad_max(lags.re[0] + 2.0 * sum_re, 1e-13 * window);
}

/* For one noise-free source at phase 0, the other roots inside the circle solve
 * z^-n = n^2 (z + 1 / z - 2), very nearly. These are two steps of that fixed point from the circle.
 * A slight turn keeps the guesses from the symmetry of a real polynomial, which they could not
 * leave. */
h2ad_split h2ad_plan_guesses(int window, h2ad_arena *memory) {
    const h2ad_split guesses = h2ad_take_split(memory, window);
    const double n = window;
    for (int k = 0; guesses.re && k < window - 1; k++) {
        double turns = k == 0 ? 0.0 : (k + 0.5) / n;
        double radius = 1.0;
        double c, s;
        for (int step = 0; k > 0 && step < 2; step++) {
            h2ad_cis(turns, &c, &s);
            const double re = 2.0 - (1.0 / radius + radius) * c;
            const double im = (1.0 / radius - radius) * s;
            radius = h2ad_exp(-0.5 * h2ad_log(n * n * n * n * (re * re + im * im)) / n);
            turns = (k + 0.51 - h2ad_atan2(im, re) / H2AD_TWO_PI) / n;
        }
        h2ad_cis(turns, &c, &s);
        guesses.re[k] = radius * c;
        guesses.im[k] = radius * s;
    }
    return guesses;
}

/* Turn the guesses to the phase of the first lag. The depth of the null there, over its curvature,
 * tells how far inside the circle a lone source's root lies. Returns the share of one vector that
 * is no wave of that phase. */
static double start_roots(int window, h2ad_split lags, h2ad_split guesses, h2ad_split roots) {
    const double n = window;
    const double size = sqrt(lags.re[1] * lags.re[1] + lags.im[1] * lags.im[1]);
    const double re = size > 1e-100 ? -lags.re[1] / size : 1.0;
    const double im = size > 1e-100 ? lags.im[1] / size : 0.0;
    for (int k = 1; k < window - 1; k++) {
        roots.re[k] = guesses.re[k] * re - guesses.im[k] * im;
        roots.im[k] = guesses.re[k] * im + guesses.im[k] * re;
    }
    const double null = h2ad_music_null(window, lags, re, im);
    const double radius = 1.0 / (1.0 + sqrt(12.0 * null / (n * (n * n - 1.0))));
    roots.re[0] = radius * re;
    roots.im[0] = radius * im;
    return null / n;
}

h2ad_error h2ad_music_roots(h2ad_isa isa, const h2ad_subspace *subspace, h2ad_split guesses,
                            int wanted, h2ad_arena *scratch, h2ad_split *roots) {
    const int pairs = subspace->window - 1;
    const h2ad_split lags = H2AD_DISPATCH(isa, h2ad_music_lags)(subspace, scratch);
    double *work = h2ad_take_doubles(scratch, h2ad_roots_work(pairs));
    *roots = h2ad_take_split(scratch, h2ad_padded(pairs));
    if (!scratch->base) {
        return H2AD_SUCCESS;
    }
    const double misfit = start_roots(subspace->window, lags, guesses, *roots);
    const bool alone = subspace->count == 1 && wanted == 1 && misfit < LONE_MISFIT;
    return H2AD_DISPATCH(isa, h2ad_mirrored_roots)(pairs, lags, wanted, alone, *roots, work);
}

double h2ad_root_phase(double re, double im) {
    return H2AD_DEGREES_PER_RADIAN * h2ad_atan2(im, re);
}

static h2ad_error find_roots(h2ad_group group, const h2ad_covariance *given, int wanted,
                             h2ad_arena *scratch, h2ad_split *roots) {
    h2ad_covariance copy = h2ad_take_covariance(scratch, &(h2ad_layout){1, {group.channels}});
    h2ad_error error = given ? h2ad_import_covariance(group.isa, given, &copy) : H2AD_SUCCESS;
    const h2ad_split guesses = h2ad_plan_guesses(h2ad_window(&group), scratch);
    h2ad_subspace subspace;
    group.matrix = (h2ad_split){copy.re, copy.im};
    error = error ? error : h2ad_signal_subspace(&group, scratch, &subspace);
    return error ? error : h2ad_music_roots(group.isa, &subspace, guesses, wanted, scratch, roots);
}

size_t h2ad_group_roots_scratch(int channels) {
    const h2ad_group largest = {.channels = channels,
                                .smoothing = channels,
                                .sources = h2ad_min_int(channels, H2AD_MAX_SOURCES)};
    h2ad_arena scratch = h2ad_arena_over(NULL);
    h2ad_split roots;
    find_roots(largest, NULL, 0, &scratch, &roots);
    return h2ad_arena_bytes(&scratch);
}

h2ad_error h2ad_group_roots(h2ad_isa isa, const h2ad_covariance *group, int sources, int smoothing,
                            int wanted, void *scratch, size_t bytes, double *re, double *im) {
    if (!h2ad_covariance_valid(group) || !scratch || !re || !im || !h2ad_isa_available(isa)) {
        return H2AD_ERROR_ARGUMENT;
    }
    const h2ad_group problem = {
        isa, group->layout.channels[0], {NULL, NULL}, group->snapshots, smoothing, sources, NULL};
    if (sources < 1 || h2ad_group_refusal(problem.channels, smoothing, sources) || wanted < 1 ||
        wanted >= h2ad_window(&problem)) {
        return H2AD_ERROR_ARGUMENT;
    }
    if (bytes < h2ad_group_roots_scratch(problem.channels)) {
        return H2AD_ERROR_MEMORY;
    }
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_split roots;
    const h2ad_error error = find_roots(problem, group, wanted, &arena, &roots);
    if (!error) {
        memcpy(re, roots.re, wanted * sizeof(double));
        memcpy(im, roots.im, wanted * sizeof(double));
    }
    return error;
}
