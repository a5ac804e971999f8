/* Where each look hears many places alike, a source lies on a copy of some look's highest peak,
 * unless it makes do with the lesser peaks of them all. So while those are low, a few dozen places
 * stand for the whole grid. */
#include "fit/score.h"

#include "manifold/grid.h"
#include "numerics/rough_log.h"

/* The lesser peaks are low if they hold under this share of what the best place explains. */
static const double LOW = 0.3;
/* Copies within this share of a beam are one. */
static const double SAME = 0.25;

/* Of q / s in one look: the energy that one waveform could have. */
typedef struct outline {
    double top, lesser;
    double turns; /* of the folded grid, to the top */
} outline;

static outline outline_of(size_t points, h2ad_split values) {
    double *level = values.re;
    for (size_t i = 0; i < points; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            level[i + l] /= h2ad_max(values.im[i + l], H2AD_LEAST_HEARD);
        }
    }
    outline found = {0.0, 0.0, 0.0};
    size_t at = 0;
    for (size_t i = 0; i < points; i++) {
        const bool summit = (level[i] > level[(i - 1) & (points - 1)]) &
                            (level[i] >= level[(i + 1) & (points - 1)]);
        const double height = level[i] * summit;
        at = height > found.top ? i : at;
        found.lesser = h2ad_max(found.lesser, h2ad_min(height, found.top));
        found.top = h2ad_max(found.top, height);
    }
    const h2ad_vertex top = h2ad_vertex_of(level[(at - 1) & (points - 1)] - level[at],
                                           level[(at + 1) & (points - 1)] - level[at], 0.5);
    return (outline){level[at] + top.rise, found.lesser,
                     ((double)at + top.offset) / (double)points};
}

/* The most that a source could gain in a look where its waveform has this many times the noise. */
static double gain_of(const h2ad_problem *problem, double times) {
    const double x = h2ad_max(times, 1.0);
    const double spare = 1.0 - (double)problem->manifold->layout.apertures / problem->channels;
    return (x - 1.0 - h2ad_rough_log(x)) / spare;
}

/* Score the places, and return the highest one's index. */
static size_t score_places(const h2ad_problem *problem, const h2ad_form forms[2], double energy,
                           const h2ad_place *places, size_t count) {
    const h2ad_manifold *manifold = problem->manifold;
    h2ad_sweep sweep = problem->scan.sweep;
    sweep.places = places;
    sweep.count = count;
    sweep.repeated = true;
    for (int look = 0; look < manifold->layout.apertures; look++) {
        manifold->sweep(manifold, look, forms, &sweep, h2ad_look_grid(problem, look));
    }
    for (size_t first = 0; first < count; first += H2AD_GRID_STRETCH) {
        H2AD_VARIANT(h2ad_score)(problem, energy, first);
    }
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        best = problem->scan.grid.re[i] > problem->scan.grid.re[best] ? i : best;
    }
    return best;
}

static bool outshone(const h2ad_problem *problem, const h2ad_peaks *peaks, const h2ad_peak *peak) {
    bool found = false;
    for (const h2ad_peak *other = peaks->peak; !found && other < peak; other++) {
        found = h2ad_distance(problem->manifold, other->place, peak->place) <
                SAME * problem->manifold->beam;
    }
    return found;
}

/* A place that suits one of L looks loses at most L times what the best compromise does. */
static void list_places(const h2ad_problem *problem, const h2ad_place *places, size_t count,
                        double best, h2ad_peaks *peaks) {
    const double regained = 1.0 - 1.0 / problem->manifold->layout.apertures;
    for (size_t i = 0; i < count; i++) {
        const double gain = problem->scan.grid.re[i];
        if (gain > h2ad_least_listed(problem, best)) {
            const h2ad_outcome outcome = h2ad_outcome_at(problem, i);
            const double hidden = h2ad_gain_bound(problem, h2ad_hidden_gain(problem, outcome));
            h2ad_insert_peak(peaks, (h2ad_peak){.place = places[i],
                                                .power = outcome.power,
                                                .gain = gain,
                                                .bound = gain + hidden + regained * (best - gain),
                                                .share = 1.0F - outcome.left});
        }
    }
    const int listed = peaks->count;
    peaks->count = 0;
    for (int i = 0; i < listed; i++) {
        peaks->peak[peaks->count] = peaks->peak[i];
        peaks->count += !outshone(problem, peaks, &peaks->peak[peaks->count]);
    }
}

bool H2AD_VARIANT(h2ad_shortlist)(const h2ad_problem *problem, const h2ad_form forms[2],
                                  double energy, double least, h2ad_peaks *peaks) {
    const h2ad_manifold *manifold = problem->manifold;
    const int looks = manifold->layout.apertures;
    const double precision = problem->channels / energy;
    outline outlines[H2AD_MAX_GROUPS];
    double tops = 0.0, lessers = 0.0, top_gain = 0.0, lesser_gain = 0.0;
    for (int look = 0; look < looks; look++) {
        const outline found = outlines[look] =
            outline_of(manifold->folded_points, h2ad_look_grid(problem, look));
        tops += found.top * precision - 1.0;
        lessers += found.lesser * precision - 1.0;
        top_gain += gain_of(problem, found.top * precision);
        lesser_gain += gain_of(problem, found.lesser * precision);
    }
    if (top_gain < least || (lessers > LOW * tops && lesser_gain >= least)) {
        return top_gain < least;
    }
    h2ad_place places[H2AD_MOST_COPIES];
    size_t count = 0;
    for (int look = 0; look < looks; look++) {
        count += manifold->unfold(manifold, look, outlines[look].turns, places + count);
    }
    const size_t best = score_places(problem, forms, energy, places, count);
    const double gain = problem->scan.grid.re[best];
    if (gain < least && lesser_gain < least) {
        return true;
    }
    const double left = h2ad_outcome_at(problem, best).left;
    double rest = 0.0;
    for (int look = 0; look < looks; look++) {
        rest += h2ad_max(outlines[look].lesser * precision - left, 0.0);
    }
    if (!(rest < LOW * (1.0 - left) * problem->channels)) {
        return false;
    }
    list_places(problem, places, count, gain, peaks);
    return true;
}
