/* Checking a series, and laying out its plan. */
#include "series/plan.h"

#include "core/gains.h"
#include "core/kind.h"
#include "manifold/general.h"
#include "manifold/line.h"
#include "series/survey.h"

/* A source that fills a band keeps the share 0.27 d^2 of its energy outside its centre's response,
 * where d is the samples that a wave takes to cross the look. Up to this d that is 31 dB down, and
 * a narrow source at the band's edge is moved by 1/40 of a beam. */
static const double NARROW_DELAY = 0.05;
/* Bins a sample of delay: the first leaves 21 dB, and the second 36 dB where the bins are few. */
static const double LEAST_BINS = 6.0;
static const double AMPLE_BINS = 32.0;
/* Fine bins of the transform to each bin; and the fewest in all. */
enum { FINE_BINS = 32, SHORTEST_SEGMENT = 2048 };
/* The scan goes in to the array's size D, or for a long one to this times D^1.5, where the cubic
 * term of the wavefront reaches a radian. */
static const double NEAREST_SCANNED = 0.2;
enum { POINTS_A_BEAM = 4, MOST_KEPT_RESPONSES = 1 << 21, GAIN_SAMPLES = 64 };

static const h2ad_general_array *antennas_of(const h2ad_series *series) {
    return series->arrays->general;
}

static double radius_of(const h2ad_general_array *array) {
    const h2ad_vector middle = h2ad_middle(array);
    double most = 0.0;
    for (int n = 0; n < array->antennas; n++) {
        const h2ad_vector out = h2ad_plus(h2ad_position(array, n), -1.0, middle);
        most = h2ad_max(most, h2ad_inner(out, out));
    }
    return sqrt(most);
}

static h2ad_layout layout_of(const h2ad_series *series) {
    return h2ad_array_layout(series->lines ? &(h2ad_array){.line = *series->lines}
                                           : series->arrays);
}

/* Wavelengths across the widest look. */
static double span_of(const h2ad_series *series) {
    const h2ad_line_array *line = series->lines;
    if (!line || line->coherent) {
        return 2.0 * radius_of(antennas_of(series));
    }
    int most = 0;
    for (int q = 0; q < line->groups; q++) {
        most = h2ad_max_int(most, line->subarray_size[q] * line->subarrays[q]);
    }
    return line->spacing * h2ad_max_int(most - 1, 1);
}

double h2ad_series_narrow_band(const h2ad_series *series) {
    return span_of(series) > 0.0 ? NARROW_DELAY / span_of(series) : INFINITY;
}

/* Each source takes its place and its power from the real numbers that the looks hold. */
static int most_sources(const h2ad_series *series, int surplus) {
    const h2ad_layout layout = layout_of(series);
    const size_t numbers = h2ad_layout_entries(&layout) * series->codes - 1;
    const size_t each = antennas_of(series)->view.angles + series->near_field + 1U;
    int most = antennas_of(series)->antennas;
    for (int look = 0; series->codes == 1 && look < layout.apertures; look++) {
        most = look ? h2ad_max_int(most, layout.channels[look]) : layout.channels[0];
    }
    most = h2ad_min_int(most - 1, H2AD_SPOTS);
    return (int)h2ad_min(most, (double)numbers / (double)(each * surplus));
}

static bool same_antennas(const h2ad_general_array *a, const h2ad_general_array *b) {
    bool same = a->antennas == b->antennas && a->channels == b->channels &&
                a->view.angles == b->view.angles;
    for (int i = 0; same && i < 3 * a->antennas; i++) {
        same = a->positions[i] == b->positions[i];
    }
    return same;
}

static const char *code_refusal(const h2ad_series *series, int code) {
    const h2ad_array *array = &series->arrays[code];
    const char *refusal = h2ad_array_refusal(array);
    if (refusal || array->kind != H2AD_GENERAL_ARRAY || array->general->antennas == 0) {
        return refusal ? refusal : "looks, bands and distances need the antennas' positions";
    }
    if (!same_antennas(array->general, antennas_of(series))) {
        return "every look must have the same antennas, and as many channels";
    }
    if (!series->lines) {
        return NULL;
    }
    const h2ad_line_array *line = &series->lines[code];
    refusal = h2ad_array_refusal(&(h2ad_array){.line = *line});
    return refusal || (h2ad_line_channels(line) == array->general->channels &&
                       h2ad_line_antennas(line) == array->general->antennas)
               ? refusal
               : "a line must have the antennas and the channels of its array";
}

const char *h2ad_series_refusal(const h2ad_series *series, const h2ad_options *options) {
    if (!series || !series->arrays || series->codes < 1 || series->codes > H2AD_MAX_CODES) {
        return "a schedule has from 1 to 256 looks";
    }
    for (int code = 0; code < series->codes; code++) {
        const char *refusal = code_refusal(series, code);
        if (refusal) {
            return refusal;
        }
    }
    if (!(series->bandwidth >= 0.0 && series->bandwidth < 2.0)) {
        return "the sample rate must be less than twice the centre frequency";
    }
    if (!options || !h2ad_isa_available(options->isa) ||
        !(options->noise_bandwidth > 0.0 && options->noise_bandwidth <= 1.0) ||
        !(options->full_scale >= 0.0) || options->sources < 0) {
        return "the instruction set, noise_bandwidth, full_scale or sources is out of range";
    }
    if (options->smoothing != 0 || options->view_known || options->power_spread_db >= 0.0) {
        return "looks, bands and distances take no smoothing or power_spread_db";
    }
    if (most_sources(series, 1) < 1) {
        return "so few channels and looks cannot tell a direction: add looks, or channels";
    }
    return options->sources <= most_sources(series, 1)
               ? NULL
               : "too many sources: with looks, bands or distances the limit is 8, and less than "
                 "the channels unless more looks make up for them";
}

static void plan_band(const h2ad_series *series, h2ad_arena *memory, h2ad_series_plan *plan) {
    const bool wide = series->bandwidth > h2ad_series_narrow_band(series);
    plan->bandwidth = wide ? series->bandwidth : 0.0;
    plan->delay = plan->bandwidth * span_of(series);
    const double bins =
        h2ad_max(LEAST_BINS * plan->delay, h2ad_min(AMPLE_BINS * plan->delay, AMPLE_BINS));
    plan->bins = 1 + (int)h2ad_min(bins, H2AD_MAX_BINS - 1);
    if (wide) {
        const size_t segment = h2ad_max_int(FINE_BINS * plan->bins, SHORTEST_SEGMENT);
        plan->fft = h2ad_fft_plan(H2AD_LANES * segment, memory);
    }
}

/* Returns the grid's points to a beam of the whole array. */
static int plan_chart(const h2ad_series *series, h2ad_series_plan *plan) {
    const h2ad_general_array *array = antennas_of(series);
    const double radius = radius_of(array);
    const double widening = h2ad_max(2.0 * radius / span_of(series), 1.0);
    /* Where levels alone tell a direction, the peaks are narrower than the beams. */
    const double finer = plan->widest == 1 ? 2.0 : 1.0 + 0.5 * plan->bandwidth;
    const int density = h2ad_max_int((int)(POINTS_A_BEAM * finer / widening + 0.75), 1);
    h2ad_chart_plan(array, density, &plan->chart);
    plan->beam = plan->chart.beam * widening;
    plan->cells = h2ad_max(plan->chart.cells / widening, 1.0);
    plan->axes = plan->chart.axes + series->near_field;
    plan->slots = plan->axes == 3 ? H2AD_MOST_SLOTS : plan->axes;
    plan->rings = 1;
    if (series->near_field) {
        /* A beam of depth bends the wavefront by a turn at the array's edge. */
        const double size = 2.0 * radius;
        const double nearest = h2ad_max(size, NEAREST_SCANNED * size * sqrt(size));
        plan->bend = 2.0 / (plan->beam * radius * radius);
        plan->deepest = 1.0 / (1.2 * radius * plan->bend);
        plan->rings += (int)(1.0 / (nearest * plan->bend * H2AD_RING_STEP * plan->beam) + 0.5);
    }
    return density;
}

/* A ring is the places of one curvature along the line, where a wavefront is a plane one with a
 * chirp. Shifters can take that chirp. */
static h2ad_manifold *plan_lines(const h2ad_line_array *line, double *phases, h2ad_arena *memory,
                                 h2ad_series_plan *plan) {
    h2ad_manifold *lines = h2ad_take(memory, plan->rings * sizeof *lines);
    h2ad_array counted;
    h2ad_array *stored = h2ad_take(memory, sizeof *stored);
    h2ad_array *array = stored ? stored : &counted;
    *array = (h2ad_array){.line = *line};
    array->line.phases_rad = phases;
    plan->line = stored ? &stored->line : NULL;
    for (int ring = 0; ring < plan->rings; ring++) {
        const double curvature = ring * H2AD_RING_STEP * plan->beam * plan->bend;
        for (int n = 0; phases && n < plan->antennas; n++) {
            const double y = line->spacing * (n - 0.5 * (plan->antennas - 1));
            phases[n] =
                (line->phases_rad ? line->phases_rad[n] : 0.0) + H2AD_PI * curvature * y * y;
        }
        const h2ad_manifold manifold = h2ad_line_manifold(
            &(h2ad_manifold_request){array, plan->layout, plan->options.isa, POINTS_A_BEAM},
            memory);
        plan->line_points = manifold.columns;
        plan->memo = manifold.memo;
        plan->work = manifold.work;
        if (lines) {
            lines[ring] = manifold;
        }
    }
    return lines;
}

/* Without `kept`, it has the chart's grid and none of the tables for sweeping that. */
static h2ad_code plan_code(const h2ad_array *array, int density, bool kept, h2ad_arena *memory,
                           h2ad_series_plan *plan) {
    h2ad_code code = {.manifold = array->functions->manifold(
                          &(h2ad_manifold_request){array, h2ad_array_layout(array),
                                                   plan->options.isa, kept ? density : 0},
                          memory),
                      .whitener = h2ad_whitener_plan(array->general, memory)};
    if (code.manifold.tables && !kept) {
        h2ad_manifold outline;
        ((h2ad_general_tables *)code.manifold.tables)->chart =
            h2ad_chart_plan(array->general, density, &outline);
        code.manifold.rows = outline.rows;
        code.manifold.columns = outline.columns;
    }
    if (array->calibration_re) {
        code.correction = h2ad_invert_gains(array, plan->channels, memory);
    }
    plan->memo = code.manifold.memo > plan->memo ? code.manifold.memo : plan->memo;
    plan->work = code.manifold.work > plan->work ? code.manifold.work : plan->work;
    plan->error = h2ad_max(plan->error, array->error * array->error);
    return code;
}

/* Sample every code over the view, for the mean gain and to tell which codes repeat. */
static void sample_codes(h2ad_split response, h2ad_series_plan *plan) {
    const h2ad_manifold *chart = &plan->chart;
    double marks[H2AD_MAX_CODES];
    for (int code = 0; code < plan->codes; code++) {
        const h2ad_manifold *manifold = &plan->code[code].manifold;
        marks[code] = 0.0;
        for (int i = 0; i < GAIN_SAMPLES; i++) {
            const double golden = 0.6180339887 * i;
            const h2ad_place place = chart->grid_place(
                chart, (golden - h2ad_round(golden) + 0.5) * (double)(chart->rows - 1),
                (i + 0.5) / GAIN_SAMPLES * (double)(chart->columns - 1));
            manifold->respond(manifold, 0, place, response, H2AD_NO_SPLIT);
            plan->mean_gain += h2ad_dot(manifold->widest, response, response).re /
                               ((double)GAIN_SAMPLES * plan->codes * plan->channels);
            for (int c = 0; c < plan->channels; c++) {
                marks[code] += (i + 1.0 / (c + 1.0)) * (response.re[c] + golden * response.im[c]);
            }
        }
        bool repeated = false;
        for (int other = 0; other < code; other++) {
            repeated |= marks[other] == marks[code];
        }
        plan->distinct_codes += !repeated;
    }
}

static void build(const h2ad_series *series, const h2ad_options *options, h2ad_arena *memory,
                  h2ad_series_plan *plan) {
    *plan = (h2ad_series_plan){.options = *options,
                               .codes = series->codes,
                               .layout = layout_of(series),
                               .channels = antennas_of(series)->channels,
                               .antennas = antennas_of(series)->antennas};
    for (int look = 0; look < plan->layout.apertures; look++) {
        plan->widest = h2ad_max_int(plan->widest, plan->layout.channels[look]);
    }
    /* A counted source must leave as many numbers as it takes, to be tested by. */
    plan->capacity = options->sources ? options->sources : h2ad_max_int(most_sources(series, 2), 1);
    plan_band(series, memory, plan);
    const int density = plan_chart(series, plan);
    /* A subarray has one for each antenna, and twice as many where they are a wavelength apart. */
    const double size = plan->widest > 1 ? (double)plan->antennas / plan->channels : 1.0;
    plan->lobes = (int)h2ad_clamp(plan->cells / plan->widest + 1.0, size, 2.0 * size);
    const bool plain = plan->bins == 1 && !series->near_field && plan->layout.apertures == 1;
    const size_t responses = h2ad_grid_points(&plan->chart) * plan->channels * plan->codes;
    const bool lined = series->lines && !(plain && plan->channels <= H2AD_LANES);
    const bool kept = plain && !lined && responses <= MOST_KEPT_RESPONSES;
    double *phases = h2ad_take_doubles(memory, plan->antennas);
    const h2ad_split response = h2ad_take_split(memory, h2ad_padded(plan->channels));
    plan->code = h2ad_take(memory, plan->codes * sizeof *plan->code);
    for (int i = 0; i < plan->codes; i++) {
        h2ad_code code = plan_code(&series->arrays[i], density, kept, memory, plan);
        code.lines = lined ? plan_lines(&series->lines[i], phases, memory, plan) : NULL;
        if (plan->code) {
            plan->code[i] = code;
        }
    }
    if (plan->code) {
        plan->chart.tables = plan->code->manifold.tables;
        sample_codes(response, plan);
    }
    h2ad_arena scratch = h2ad_arena_over(NULL);
    h2ad_survey survey;
    h2ad_take_survey(plan, &scratch, &survey);
    plan->scratch_bytes = h2ad_arena_bytes(&scratch);
}

h2ad_error h2ad_series_plan_size(const h2ad_series *series, const h2ad_options *options,
                                 size_t *plan_bytes, size_t *scratch_bytes) {
    if (!plan_bytes || !scratch_bytes || h2ad_series_refusal(series, options)) {
        return plan_bytes && scratch_bytes ? H2AD_ERROR_OPTIONS : H2AD_ERROR_ARGUMENT;
    }
    h2ad_series_plan plan;
    h2ad_arena memory = h2ad_arena_over(NULL);
    h2ad_take(&memory, sizeof plan);
    build(series, options, &memory, &plan);
    *plan_bytes = h2ad_arena_bytes(&memory);
    *scratch_bytes = plan.scratch_bytes;
    return H2AD_SUCCESS;
}

h2ad_error h2ad_series_plan_init(const h2ad_series *series, const h2ad_options *options,
                                 void *memory, size_t bytes, const h2ad_series_plan **plan) {
    size_t needed = 0;
    size_t scratch = 0;
    const h2ad_error error = memory && plan
                                 ? h2ad_series_plan_size(series, options, &needed, &scratch)
                                 : H2AD_ERROR_ARGUMENT;
    if (error || bytes < needed) {
        return error ? error : H2AD_ERROR_MEMORY;
    }
    h2ad_arena arena = h2ad_arena_over(memory);
    h2ad_series_plan *built = h2ad_take(&arena, sizeof *built);
    build(series, options, &arena, built);
    *plan = built;
    return H2AD_SUCCESS;
}
