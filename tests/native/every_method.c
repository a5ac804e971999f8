/* Run every method in the tables on a fixed set of int16 blocks, and print each result's bits.
 * Every instruction set, compiler and target must print the same. Memory is allocated exactly,
 * misaligned and filled with NaN, so that the sanitizers or the output show any stray or stale
 * read. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "h2ad/elementary.h"
#include "h2ad/estimator.h"
#include "h2ad/networks.h"
#include "h2ad/spectral.h"
#include "h2ad/vector.h"
#include "random.h"

enum { MOST_CHANNELS = 48, MOST_ANTENNAS = 64, MOST_SNAPSHOTS = 530 };

typedef struct scenario {
    int sources, snapshots;
    double signal, noise; /* amplitudes */
} scenario;

static const scenario SCENES[] = {
    {1, 200, 900, 500}, {1, 67, 100, 900}, {3, MOST_SNAPSHOTS, 700, 300},
    {2, 1, 2000, 20},   {0, 33, 0, 1e6},   {1, 9, 3000, 0},
    {0, 5, 0, 0}};

static int16_t samples[MOST_CHANNELS * MOST_SNAPSHOTS * 2];

static int16_t clipped(double x) {
    return (int16_t)(x < -32768 ? -32768 : x > 32767 ? 32767 : x);
}

static h2ad_block make_block(const h2ad_array *array, scenario scene, uint64_t state) {
    const int channels = h2ad_array_channels(array);
    double re[3][MOST_CHANNELS], im[3][MOST_CHANNELS];
    for (int k = 0; k < scene.sources; k++) {
        const double u = uniform(&state);
        if (array->kind == H2AD_LINE_ARRAY) {
            h2ad_line_steering(&array->line, u, re[k], im[k], NULL, NULL);
        } else if (array->kind == H2AD_GENERAL_ARRAY) {
            double work[2 * (2 * MOST_ANTENNAS + MOST_CHANNELS)];
            const h2ad_view *view = &array->general->view;
            const double elevation =
                view->elevation[0] + 40.0 * (1.0 + uniform(&state)) * (view->angles - 1);
            h2ad_general_steering(array->general, 80.0 * u, elevation, work, re[k], im[k]);
        } else {
            const h2ad_direction direction = {180.0 + 180.0 * u, 70.0 * uniform(&state)};
            h2ad_vector_steering(&array->vector, direction, 30.0, 60.0, re[k], im[k]);
        }
    }
    for (int t = 0; t < scene.snapshots; t++) {
        double c[3], s[3];
        for (int k = 0; k < scene.sources; k++) {
            h2ad_cis(uniform(&state), &c[k], &s[k]);
        }
        for (int channel = 0; channel < channels; channel++) {
            double i = scene.noise * uniform(&state);
            double q = scene.noise * uniform(&state);
            for (int k = 0; k < scene.sources; k++) {
                i += scene.signal * (re[k][channel] * c[k] - im[k][channel] * s[k]);
                q += scene.signal * (re[k][channel] * s[k] + im[k][channel] * c[k]);
            }
            int16_t *sample = samples + 2 * ((size_t)channel * scene.snapshots + t);
            sample[0] = clipped(i);
            sample[1] = clipped(q);
        }
    }
    return (h2ad_block){samples, H2AD_INT16, channels, scene.snapshots, 0};
}

static void print_bits(const void *doubles, size_t bytes) {
    for (size_t at = 0; at < bytes; at += sizeof(uint64_t)) {
        uint64_t bits;
        memcpy(&bits, (const char *)doubles + at, sizeof bits);
        printf(" %016" PRIx64, bits);
    }
}

/* A network's own features stand in for its outputs. */
static h2ad_error estimate(const h2ad_plan *plan, const h2ad_options *options,
                           const h2ad_block *block, void *scratch, size_t bytes,
                           h2ad_result *result) {
    const size_t count = h2ad_network_shape_of(plan).features;
    if (count == 0) {
        return h2ad_estimate(plan, block, scratch, bytes, result);
    }
    float *features = malloc(count * sizeof *features);
    h2ad_error error = h2ad_network_features(plan, block, scratch, bytes, features);
    const int sources = options->sources ? options->sources : 1;
    error = error ? error : h2ad_network_finish(plan, features, sources, scratch, bytes, result);
    free(features);
    return error;
}

/* A slow target runs only every so many plans. */
static long stride = 1, plans;

static void run(const h2ad_array *array, const h2ad_options *options, const char *label) {
    size_t plan_bytes, scratch_bytes;
    if (h2ad_plan_size(array, options, &plan_bytes, &scratch_bytes)) {
        return;
    }
    if (plans++ % stride != 0) {
        return;
    }
    char *memory = malloc(plan_bytes + 1);
    char *scratch = malloc(scratch_bytes + 1);
    const h2ad_plan *plan = NULL;
    if (!memory || !scratch ||
        h2ad_plan_init(array, options, (char *)memset(memory, 0xFF, plan_bytes + 1) + 1, plan_bytes,
                       &plan)) {
        abort();
    }
    for (size_t i = 0; i < sizeof SCENES / sizeof SCENES[0]; i++) {
        const h2ad_block block = make_block(array, SCENES[i], i);
        const h2ad_direction directions[] = {{12.5, 0.0}, {77.0, array->kind ? -40.0 : 0.0}};
        double levels[2];
        h2ad_result result;
        memset(scratch, 0xFF, scratch_bytes + 1);
        if (estimate(plan, options, &block, scratch + 1, scratch_bytes, &result)) {
            abort();
        }
        printf("%s %s sources=%d smoothing=%d scene=%zu %s", h2ad_method_name(options->method),
               label, options->sources, options->smoothing, i, h2ad_status_name(result.status));
        print_bits(&result.clipped, sizeof result.clipped);
        print_bits(result.sources, result.count * sizeof result.sources[0]);
        print_bits(result.dead, result.dead_count * sizeof result.dead[0]);
        print_bits(result.aliases, result.alias_count * sizeof result.aliases[0]);
        if (i == 0 &&
            !h2ad_spectrum(plan, &block, directions, 2, scratch + 1, scratch_bytes, levels)) {
            print_bits(levels, sizeof levels);
        }
        putchar('\n');
    }
    free(scratch);
    free(memory);
}

static void run_table(h2ad_isa isa, const char *label, const h2ad_array *array,
                      const h2ad_method *const *method) {
    for (; *method; method++) {
        h2ad_options options = h2ad_default_options(*method);
        options.isa = isa;
        for (int variant = 0; variant < 4; variant++) {
            options.sources = variant % 3;
            options.smoothing = variant == 3 ? 7 : 0;
            /* Under emulation sbl would otherwise take longer than all the rest together. */
            const bool small = h2ad_array_channels(array) < MOST_CHANNELS;
            if (*method != &h2ad_sbl || (small && options.sources == 2)) {
                run(array, &options, label);
            }
        }
    }
}

static void run_methods(h2ad_isa isa, const char *label, const h2ad_array *array) {
    run_table(isa, label, array, array->kind ? h2ad_vector_methods : h2ad_line_methods);
    run_table(isa, label, array, h2ad_network_methods);
}

/* One of each chart, sweep and part of a response. The numbers lie within plus or minus 1. */
static void run_general_arrays(h2ad_isa isa, const double *numbers, const double *phases) {
    double ring[3 * 5], panel[3 * MOST_ANTENNAS], sparse[3 * 6] = {0};
    int tile[MOST_ANTENNAS];
    for (size_t n = 0; n < MOST_ANTENNAS; n++) {
        const size_t x = n / 8, y = n % 8;
        memcpy(panel + 3 * n, (double[]){0.45 * x, 0.5 * y, 0.0}, 3 * sizeof(double));
        tile[n] = (int)(x / 4 * 4 + y / 2);
    }
    for (size_t n = 0; n < 6; n++) {
        double cosine, sine;
        h2ad_cis(n / 5.0, &cosine, &sine);
        memcpy(ring + 3 * (n % 5), (double[]){0.4 * cosine, 0.4 * sine, 0.0}, 3 * sizeof(double));
        sparse[3 * n + 1] = 0.5 * (n < 4 ? n : 4 * n - 9);
    }
    const double *re = numbers, *im = numbers + 100;
    const h2ad_view around = {1, {0.0, 360.0}, .first_azimuth = 0.0};
    const h2ad_view above = {2, {0.0, 360.0}, {0.0, 90.0}, {0.0, 0.0, 1.0}, true, 0.0};
    const h2ad_view ahead = {1, {-90.0, 90.0}, {0.0, 0.0}, {1.0, 0.0, 0.0}, true, -180.0};
    const h2ad_view sphere = {2, {0.0, 360.0}, {-90.0, 90.0}, .first_azimuth = 0.0};
    const h2ad_view box = {2, {-85.0, 85.0}, {-20.0, 70.0}, .first_azimuth = -180.0};
    const struct {
        const char *label;
        h2ad_general_array array;
    } cases[] = {
        {"ring", {5, 5, 5, ring, .view = around}},
        {"sparse", {6, 6, 6, sparse, .view = ahead}},
        {"grid", {11, 11, 11, panel, .view = above}},
        {"panel", {8, 64, 8, panel, tile, re, im, phases, .view = above}},
        {"connected", {4, 9, 9, numbers, .combiner_re = re, .combiner_im = im, .view = sphere}},
        {"coupled",
         {5, 5, 5, ring, .coupling_re = re, .coupling_im = im, .pattern_re = im, .pattern_im = re,
          .pattern_order = 2, .view = around}},
        {"table",
         {5, .pattern_re = re, .pattern_im = im, .pattern_order = 2, .pattern_aperture = {1.0, 1.0},
          .view = box}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof cases[0]; i++) {
        h2ad_array array = h2ad_array_of(&cases[i].array);
        array.error = cases[i].array.pattern_re ? 0.02 : 0.0;
        if (h2ad_array_refusal(&array)) {
            abort();
        }
        run_table(isa, cases[i].label, &array, h2ad_general_methods);
        h2ad_options crowd = h2ad_default_options(h2ad_general_methods[0]);
        crowd.isa = isa;
        crowd.sources = cases[i].array.channels;
        if (crowd.sources <= 6) {
            run(&array, &crowd, cases[i].label);
        }
    }
}

int main(int argc, char **argv) {
    h2ad_isa isa = H2AD_ISA_GENERIC;
    stride = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
    while (argc > 1 && isa < H2AD_ISA_COUNT && strcmp(h2ad_isa_name(isa), argv[1]) != 0) {
        isa++;
    }
    if (!h2ad_isa_available(isa)) {
        return 2;
    }
    double phases[64], gains_re[MOST_CHANNELS], gains_im[MOST_CHANNELS];
    uint64_t state = 9;
    for (int i = 0; i < 64; i++) {
        phases[i] = 3.0 * uniform(&state);
        gains_re[i % MOST_CHANNELS] = 1.0 + 0.02 * uniform(&state);
        gains_im[i % MOST_CHANNELS] = 0.02 * uniform(&state);
    }
    run_methods(isa, "paper",
                &(h2ad_array){.line = {3, {7, 11, 13}, {16, 16, 16}, 0.5, NULL, false}});
    run_methods(isa, "odd",
                &(h2ad_array){.line = {4, {1, 2, 3, 5}, {2, 9, 3, 17}, 0.37, NULL, false}});
    run_methods(isa, "coded", &(h2ad_array){.line = {2, {3, 4}, {9, 7}, 0.5, phases, true}});
    run_methods(isa, "pair", &(h2ad_array){.line = {1, {1}, {2}, 0.8, NULL, false}});
    run_methods(isa, "ula",
                &(h2ad_array){.line = {1, {1}, {13}, 0.5, NULL, false},
                              .calibration_re = gains_re,
                              .calibration_im = gains_im});
    run_methods(isa, "vector", &(h2ad_array){.kind = H2AD_VECTOR_SENSOR});
    run_methods(isa, "polarized",
                &(h2ad_array){.kind = H2AD_VECTOR_SENSOR,
                              .vector = {.polarization_known = true, .gamma = 30.0, .eta = 60.0}});
    double numbers[200];
    for (int i = 0; i < 200; i++) {
        numbers[i] = uniform(&state);
    }
    run_general_arrays(isa, numbers, phases);
    return 0;
}
