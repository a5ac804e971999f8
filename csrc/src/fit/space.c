/* A problem's memory, and its responses. */
#include "fit/fit.h"

h2ad_peaks h2ad_take_peaks(const h2ad_manifold *manifold, h2ad_arena *scratch) {
    /* A look that outshines the rest has a near-equal peak for each of its lobes. */
    const int capacity = h2ad_min_int(20 + manifold->lobes, 512);
    return (h2ad_peaks){0, capacity, 0.0, h2ad_take(scratch, (capacity + 1U) * sizeof(h2ad_peak))};
}

void h2ad_insert_peak(h2ad_peaks *peaks, h2ad_peak peak) {
    int place = peaks->count;
    for (; place > 0 && peaks->peak[place - 1].gain < peak.gain; place--) {
        peaks->peak[place] = peaks->peak[place - 1];
    }
    peaks->peak[place] = peak;
    peaks->count = h2ad_min_int(peaks->count + 1, peaks->capacity);
}

h2ad_scan_space h2ad_take_scan_space(const h2ad_manifold *manifold, size_t sources,
                                     h2ad_arena *scratch) {
    const size_t points = h2ad_grid_points(manifold);
    const size_t vectors = sources * manifold->widest;
    /* The forms and the sweep's work lie after the grid, or where it allows, in its last look. */
    const size_t grid = manifold->layout.apertures * points;
    const size_t u = manifold->in_place ? grid - points : grid;
    const size_t work = u + 2 * vectors + manifold->widest;
    h2ad_scan_space space = {.sweep.memo = h2ad_take_split(scratch, manifold->memo)};
    /* Parts that lie a multiple of 4 KB apart would stall each other's loads and stores. */
    const size_t entries = work + manifold->work > grid ? work + manifold->work : grid;
    space.grid = h2ad_take_split(scratch, entries + (size_t)5 * H2AD_LANES);
    if (space.grid.re) {
        space.u = h2ad_split_at(space.grid, u);
        space.y = h2ad_split_at(space.u, vectors);
        space.spare = h2ad_split_at(space.y, vectors);
        space.sweep.work = h2ad_split_at(space.grid, work);
    }
    return space;
}

h2ad_fit_space h2ad_take_fit_space(const h2ad_manifold *manifold, size_t sources, size_t spare,
                                   h2ad_arena *scratch) {
    const size_t slopes = manifold->axes * sources;
    const size_t parameters = slopes + sources;
    h2ad_fit_space space;
    /* These two are filled only when the responses and their slopes are no longer needed. */
    h2ad_arena factoring = *scratch;
    space.factor = h2ad_take_doubles(&factoring, parameters * parameters);
    space.gradient = h2ad_take_doubles(&factoring, parameters);
    space.responses = h2ad_take_split(scratch, sources * manifold->widest);
    space.slopes = h2ad_take_split(scratch, slopes * manifold->widest);
    h2ad_cover(scratch, &factoring);
    space.weights = h2ad_take_split(scratch, sources * manifold->widest);
    space.product = h2ad_take_split(scratch, manifold->widest);
    space.error = h2ad_take_split(scratch, manifold->widest);
    space.inverse = h2ad_take_split(scratch, sources * h2ad_inverse_stride(sources));
    space.cross = h2ad_take_split(scratch, slopes * sources);
    h2ad_arena between = *scratch;
    space.between = h2ad_take_doubles(&between, spare);
    space.curvature = h2ad_take_doubles(scratch, slopes * slopes);
    space.information = h2ad_take_doubles(scratch, parameters * parameters);
    h2ad_cover(scratch, &between);
    return space;
}

const bool *h2ad_dead_in(const h2ad_problem *problem, int look) {
    const bool *dead = problem->dead;
    for (int before = 0; dead && before < look; before++) {
        dead += problem->manifold->layout.channels[before];
    }
    return dead;
}

void h2ad_respond(const h2ad_problem *problem, int look, h2ad_place place, h2ad_split response,
                  h2ad_split slopes) {
    const h2ad_manifold *manifold = problem->manifold;
    manifold->respond(manifold, look, place, response, slopes);
    const int vectors =
        problem->whiteners || problem->dead ? 1 + (slopes.re ? manifold->axes : 0) : 0;
    for (int i = 0; i < vectors; i++) {
        const h2ad_split x =
            i ? h2ad_split_at(slopes, (i - 1) * h2ad_look_entries(manifold, look)) : response;
        h2ad_mute(manifold->layout.channels[look], h2ad_dead_in(problem, look), x);
        if (problem->whiteners) {
            h2ad_band_apply(&problem->whiteners[look], x, 1);
        }
    }
}
