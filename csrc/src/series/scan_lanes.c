/* The likelihood of one more source, everywhere, as in fit/peaks_lanes.c. The looks of a bin share
 * its power, and the bins' gains add. */
#include "manifold/grid.h"
#include "numerics/rough_log.h"
#include "series/survey.h"

enum { STRETCH = H2AD_GRID_STRETCH, LOOKS_A_LOG = 16 };

/* A grid point may miss this share of a source, and so no peak is ranked by a closer fit. */
static const double OFF_GRID = 0.03;

typedef struct space {
    h2ad_split grid; /* q and s of each look of one bin */
    h2ad_split line; /* the same of one look, on a line's own grid */
    h2ad_sweep sweep;
    double *cosines;           /* of the places, along a line */
    double *gain, *power;      /* summed over the bins */
    double *best, *best_power; /* over the rings */
    double *ring;
    size_t points; /* a multiple of STRETCH */
} space;

static space take_space(const h2ad_series_plan *plan, h2ad_arena *scratch) {
    const size_t points = h2ad_grid_points(&plan->chart);
    space work = {.points = points};
    work.grid = h2ad_take_split(scratch, points * plan->codes * plan->layout.apertures);
    work.line = h2ad_take_split(scratch, plan->line_points);
    work.sweep.memo = h2ad_take_split(scratch, plan->memo);
    work.sweep.work = h2ad_take_split(scratch, plan->work);
    double **const rows[] = {&work.cosines, &work.gain,       &work.power,
                             &work.best,    &work.best_power, &work.ring};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        *rows[i] = h2ad_take_doubles(scratch, points);
    }
    return work;
}

#if !defined(H2AD_BUILD_AVX2) && !defined(H2AD_BUILD_AVX512)
void h2ad_size_scan(const h2ad_series_plan *plan, h2ad_arena *scratch) {
    take_space(plan, scratch);
}
#endif

/* A line's grid repeats with each turn of phase between antennas. Cubics carry it to the places. */
static void resample(const space *work, size_t length, double turns, h2ad_split values) {
    const size_t mask = length - 1;
    const double *re = work->line.re;
    const double *im = work->line.im;
    for (size_t i = 0; i < work->points; i++) {
        const double at = turns * (double)length * work->cosines[i];
        const double whole = h2ad_round(at - 0.5);
        const double t = at - whole;
        const size_t k = (size_t)(int64_t)whole;
        const double inner = t * (t - 1.0) * (1.0 / 6.0);
        const double outer = (t + 1.0) * (t - 2.0) * 0.5;
        const double taps[] = {inner * (2.0 - t), outer * (t - 1.0), -outer * t, inner * (t + 1.0)};
        values.re[i] = (taps[0] * re[(k - 1) & mask] + taps[1] * re[k & mask]) +
                       (taps[2] * re[(k + 1) & mask] + taps[3] * re[(k + 2) & mask]);
        values.im[i] = (taps[0] * im[(k - 1) & mask] + taps[1] * im[k & mask]) +
                       (taps[2] * im[(k + 1) & mask] + taps[3] * im[(k + 2) & mask]);
    }
}

static void sweep_look(const h2ad_series_plan *plan, const h2ad_code *code, int look,
                       const h2ad_form forms[2], double detuning, int ring, const space *work,
                       h2ad_split values) {
    if (code->lines) {
        const int focus = h2ad_min_int((int)(ring * (1.0 + detuning) + 0.5), plan->rings - 1);
        const h2ad_sweep whole = {.memo = work->sweep.memo, .work = work->sweep.work};
        code->lines[focus].sweep(&code->lines[focus], look, forms, &whole, work->line);
        resample(work, plan->line_points, plan->line->spacing * (1.0 + detuning), values);
    } else if (detuning == 0.0 && ring == 0) {
        code->manifold.sweep(&code->manifold, 0, forms, &work->sweep, values);
    } else {
        h2ad_general_tables tables = *(const h2ad_general_tables *)code->manifold.tables;
        h2ad_manifold tuned = code->manifold;
        tables.wave =
            (h2ad_wave){detuning, ring * H2AD_RING_STEP * plan->beam * plan->bend, plan->bend};
        tuned.tables = &tables;
        tuned.sweep(&tuned, 0, forms, &work->sweep, values);
    }
}

typedef struct stretch {
    h2ad_split grid;
    size_t looks, points;
    double energy, channels;
    double power[STRETCH], precision[STRETCH];
} stretch;

/* The noise that a projection leaves; or where that leaves nothing, a guess. */
static void start(stretch *s) {
    const double dimensions = s->channels - (double)s->looks;
    double projected[STRETCH] = {0};
    for (size_t look = 0; look < s->looks; look++) {
        double *restrict q = s->grid.re + look * s->points;
        double *restrict gain = s->grid.im + look * s->points;
        for (int i = 0; i < STRETCH; i++) {
            q[i] = h2ad_max(q[i], 0.0);
            gain[i] = h2ad_max(gain[i], 1e-9);
            projected[i] += q[i] / gain[i];
        }
    }
    for (int i = 0; i < STRETCH; i++) {
        const double left = s->energy - (1.0 - OFF_GRID) * h2ad_min(projected[i], s->energy);
        s->precision[i] = dimensions > 0.0 ? dimensions / left : 4.0 * s->channels / s->energy;
        s->power[i] = 0.0;
    }
}

/* One step of weighted least squares. */
static void fit_power(stretch *s) {
    double top[STRETCH] = {0};
    double squares[STRETCH] = {0};
    for (size_t look = 0; look < s->looks; look++) {
        const h2ad_split at = h2ad_split_at(s->grid, look * s->points);
        for (int i = 0; i < STRETCH; i++) {
            const double growth = 1.0 + s->power[i] * at.im[i];
            const double weight = 1.0 / (growth * growth);
            top[i] += weight * (at.re[i] * s->precision[i] - at.im[i]);
            squares[i] += weight * (at.im[i] * at.im[i]);
        }
    }
    for (int i = 0; i < STRETCH; i++) {
        s->power[i] = h2ad_clamp(top[i] / squares[i], 0.0, 1e12);
    }
}

/* Set the noise that this power leaves, and unless `gains` is null add the ratio's gain to them. */
static void fit_noise(stretch *s, double *restrict gains) {
    double explained[STRETCH] = {0};
    for (size_t first = 0; first < s->looks; first += LOOKS_A_LOG) {
        double determinant[STRETCH];
        for (int i = 0; i < STRETCH; i++) {
            determinant[i] = 1.0;
        }
        for (size_t look = first; look < s->looks && look < first + LOOKS_A_LOG; look++) {
            const h2ad_split at = h2ad_split_at(s->grid, look * s->points);
            for (int i = 0; i < STRETCH; i++) {
                const double growth = 1.0 + s->power[i] * at.im[i];
                explained[i] += s->power[i] * at.re[i] / growth;
                determinant[i] = h2ad_min(determinant[i] * growth, 1e250);
            }
        }
        for (int i = 0; gains && i < STRETCH; i++) {
            gains[i] -= h2ad_rough_log(determinant[i]);
        }
    }
    const double kept = s->channels > (double)s->looks ? 1.0 - OFF_GRID : 1.0 - 0.1 * OFF_GRID;
    double left[STRETCH];
    for (int i = 0; i < STRETCH; i++) {
        const double share = h2ad_min(explained[i] / s->energy, 1.0);
        left[i] = h2ad_max(1.0 - share, (1.0 - kept) * share);
        s->precision[i] = s->channels / (left[i] * s->energy);
    }
    for (int i = 0; gains && i < STRETCH; i++) {
        gains[i] -= s->channels * h2ad_rough_log(left[i]);
    }
}

static void score(const h2ad_series_plan *plan, const space *work, double energy) {
    stretch s;
    s.looks = (size_t)plan->codes * plan->layout.apertures;
    s.points = work->points;
    s.energy = energy;
    s.channels = (double)plan->codes * plan->channels;
    for (size_t first = 0; first < work->points; first += STRETCH) {
        s.grid = h2ad_split_at(work->grid, first);
        start(&s);
        fit_power(&s);
        for (int round = 0; plan->widest == 1 && round < 3; round++) {
            fit_power(&s);
            fit_noise(&s, NULL);
        }
        if (s.looks > 1) {
            fit_power(&s);
        }
        fit_noise(&s, work->gain + first);
        for (int i = 0; i < STRETCH; i++) {
            work->power[first + i] += s.power[i];
        }
    }
}

static void scan_bin(h2ad_survey *survey, const h2ad_scene_fit *base, int bin, int ring,
                     const space *work) {
    const h2ad_series_plan *plan = survey->plan;
    h2ad_split values = work->grid;
    double trace = 0.0;
    double explained = 0.0;
    for (int code = 0; code < plan->codes; code++) {
        h2ad_load_part(survey, base, bin * plan->codes + code, false);
        trace += survey->problem.trace;
        for (int look = 0; look < plan->layout.apertures; look++) {
            h2ad_form forms[2];
            explained +=
                H2AD_VARIANT(h2ad_deflate)(&survey->problem, &survey->model, look, forms).explained;
            sweep_look(plan, &plan->code[code], look, forms,
                       survey->detuning[bin * H2AD_SPOTS + H2AD_SPOTS - 1], ring, work, values);
            values = h2ad_split_at(values, work->points);
        }
    }
    score(plan, work, h2ad_max(trace - explained, 1e-10 * trace));
}

/* Each place keeps the ring on which it gains most. */
static void scan(h2ad_survey *survey, const h2ad_scene_fit *base, const space *work) {
    const h2ad_manifold *chart = &survey->plan->chart;
    const h2ad_sweep *sweep = &work->sweep;
    for (size_t i = 0; survey->plan->line && i < work->points; i++) {
        const h2ad_place place = sweep->places ? sweep->places[i < sweep->count ? i : 0]
                                               : chart->grid_place(chart, 0.0, (double)i);
        work->cosines[i] = h2ad_chart_of(chart)->ray(h2ad_chart_of(chart), place).unit.y;
    }
    for (int ring = 0; ring < survey->plan->rings; ring++) {
        h2ad_clear(work->points, (h2ad_split){work->gain, work->power});
        for (int bin = 0; bin < survey->bins; bin++) {
            scan_bin(survey, base, bin, ring, work);
        }
        for (size_t i = 0; i < work->points; i++) {
            if (ring == 0 || work->gain[i] > work->best[i]) {
                work->best[i] = work->gain[i];
                work->best_power[i] = work->power[i];
                work->ring[i] = ring;
            }
        }
    }
}

static h2ad_lead_peak peak_at(const h2ad_survey *survey, const space *work,
                              const h2ad_summits *summit) {
    const h2ad_series_plan *plan = survey->plan;
    const size_t at = summit->at;
    h2ad_step shares = {{0.0, 0.0}};
    double gain = work->best[at];
    for (int axis = 0; axis < plan->chart.axes; axis++) {
        const h2ad_vertex top =
            h2ad_vertex_of(work->best[summit->beside[axis][0]] - work->best[at],
                           work->best[summit->beside[axis][1]] - work->best[at], 0.5);
        shares.along[axis] = top.offset;
        gain += h2ad_max(top.rise, 0.0);
    }
    /* A line sees less of a wavefront's curvature toward its ends. */
    const double seen = plan->line ? 1.0 - work->cosines[at] * work->cosines[at] : 1.0;
    const double depth = work->ring[at] * H2AD_RING_STEP * plan->beam / h2ad_max(seen, 0.03);
    return (h2ad_lead_peak){{h2ad_summit_place(summit, shares), h2ad_min(depth, plan->deepest)},
                            h2ad_max(work->best_power[at] / survey->bins, 1e-12),
                            gain * survey->snapshots};
}

int H2AD_VARIANT(h2ad_scan_series)(h2ad_survey *survey, const h2ad_scene_fit *base, int most) {
    h2ad_lead_peak *peaks = survey->peaks;
    h2ad_arena scratch = survey->spare;
    const space work = take_space(survey->plan, &scratch);
    scan(survey, base, &work);
    h2ad_summits summits = {.manifold = &survey->plan->chart, .levels = work.best};
    int count = 0;
    while (h2ad_next_summit(&summits)) {
        const h2ad_lead_peak peak = peak_at(survey, &work, &summits);
        int place = count;
        count = h2ad_min_int(count + 1, most);
        for (; place > 0 && peaks[place - 1].gain < peak.gain; place--) {
            peaks[h2ad_min_int(place, most - 1)] = peaks[place - 1];
        }
        if (place < most) {
            peaks[place] = peak;
        }
    }
    return count;
}

void H2AD_VARIANT(h2ad_series_gains)(h2ad_survey *survey, const h2ad_scene_fit *base,
                                     const h2ad_place *places, size_t count, double *gains) {
    h2ad_arena scratch = survey->spare;
    space work = take_space(survey->plan, &scratch);
    work.sweep.places = places;
    work.sweep.count = count;
    work.points = (count + STRETCH - 1) / STRETCH * STRETCH;
    scan(survey, base, &work);
    memcpy(gains, work.best, count * sizeof *gains);
}
