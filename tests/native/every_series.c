/* Run schedules, wide bands and near fields on fixed int16 blocks, and print each result's bits, as
 * every_method.c does for one look. Memory is exact, misaligned and filled with NaN here too. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "h2ad/elementary.h"
#include "h2ad/series.h"
#include "random.h"

enum { CODES = 5, ANTENNAS = 12, SNAPSHOTS = 150 };

typedef struct variant {
    const char *label;
    int codes, size, groups; /* `size` antennas to a channel; with no groups it is no line */
    bool near_field;
    double bandwidth;
} variant;

static const variant VARIANTS[] = {
    {"two", 4, 6, 1, false, 0.0},   {"one", CODES, ANTENNAS, 1, false, 0.0},
    {"panel", 3, 4, 0, false, 0.0}, {"wide", 1, 1, 2, false, 0.1},
    {"near", 1, 1, 1, true, 0.0},   {"all", 2, 2, 0, true, 0.05}};

typedef struct description {
    double positions[3 * ANTENNAS], phases[CODES][ANTENNAS];
    int feed[ANTENNAS];
    h2ad_general_array general[CODES];
    h2ad_array arrays[CODES];
    h2ad_line_array lines[CODES];
} description;

static h2ad_series describe(const variant *v, description *d) {
    const int channels = ANTENNAS / v->size;
    const bool flat = v->groups == 0;
    uint64_t state = 3;
    for (int n = 0; n < ANTENNAS; n++) {
        const int row = flat ? n / 4 : 0;
        const double place[] = {0.5 * row, 0.5 * (flat ? n % 4 : n), 0.0};
        memcpy(d->positions + 3 * n, place, sizeof place);
        d->feed[n] = n / v->size;
    }
    for (int code = 0; code < v->codes; code++) {
        for (int n = 0; n < ANTENNAS; n++) {
            d->phases[code][n] = 3.0 * uniform(&state);
        }
        d->general[code] = (h2ad_general_array){
            .channels = channels,
            .antennas = ANTENNAS,
            .feeds = channels,
            .positions = d->positions,
            .feed = d->feed,
            .phases_rad = d->phases[code],
            .view = {1 + flat, {-90.0, 90.0}, {0.0, 90.0}, {!flat, 0.0, flat}, true, -180.0}};
        d->arrays[code] = h2ad_array_of(&d->general[code]);
        const int each = flat ? 0 : channels / v->groups;
        d->lines[code] = (h2ad_line_array){v->groups, {v->size, v->size}, {each, each},
                                           0.5,       d->phases[code],    false};
    }
    return (h2ad_series){v->codes, d->arrays, flat ? NULL : d->lines, v->bandwidth, v->near_field};
}

static h2ad_block make_block(const h2ad_general_array *array, int sources, int snapshots,
                             double noise, uint64_t *state, int16_t *samples) {
    double re[2][ANTENNAS], im[2][ANTENNAS], work[6 * ANTENNAS];
    for (int k = 0; k < sources; k++) {
        h2ad_general_steering(array, 47.0 * k - 21.0, 40.0 * (array->view.angles - 1), work, re[k],
                              im[k]);
    }
    for (int t = 0; t < snapshots; t++) {
        double c[2], s[2];
        for (int k = 0; k < sources; k++) {
            h2ad_cis(uniform(state), &c[k], &s[k]);
        }
        for (int channel = 0; channel < array->channels; channel++) {
            double parts[] = {noise * uniform(state), 0.0};
            parts[1] = noise * uniform(state);
            for (int k = 0; k < sources; k++) {
                parts[0] += 900.0 * (c[k] * re[k][channel] - s[k] * im[k][channel]);
                parts[1] += 900.0 * (c[k] * im[k][channel] + s[k] * re[k][channel]);
            }
            samples[2 * (channel * snapshots + t)] = (int16_t)parts[0];
            samples[2 * (channel * snapshots + t) + 1] = (int16_t)parts[1];
        }
    }
    return (h2ad_block){samples, H2AD_INT16, array->channels, snapshots, 0};
}

static void print_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    printf(" %016" PRIx64, bits);
}

static void run(const variant *v, h2ad_options options) {
    static int16_t samples[CODES][2 * ANTENNAS * SNAPSHOTS];
    static const int SCENES[][3] = {{1, SNAPSHOTS, 900}, {2, 97, 400}, {1, 1, 9}, {0, 20, 0}};
    description d;
    const h2ad_series series = describe(v, &d);
    size_t sizes[2];
    const h2ad_series_plan *plan;
    if (h2ad_series_plan_size(&series, &options, &sizes[0], &sizes[1])) {
        abort();
    }
    char *memory = memset(malloc(sizes[0] + 1), 0xFF, sizes[0] + 1);
    char *scratch = malloc(sizes[1] + 1);
    h2ad_error error = h2ad_series_plan_init(&series, &options, memory + 1, sizes[0], &plan);
    uint64_t state = 5;
    for (size_t i = 0; !error && i < sizeof SCENES / sizeof *SCENES; i++) {
        h2ad_block blocks[CODES];
        for (int code = 0; code < v->codes; code++) {
            blocks[code] = make_block(&d.general[code], SCENES[i][0], SCENES[i][1], SCENES[i][2],
                                      &state, samples[code]);
        }
        const h2ad_direction direction = {10.0, 30.0};
        h2ad_series_result found;
        double level;
        h2ad_direction std;
        h2ad_range range = {30.0, 0.0};
        error = h2ad_series_estimate(plan, blocks, memset(scratch + 1, 0xFF, sizes[1]), sizes[1],
                                     &found) ||
                h2ad_series_spectrum(plan, blocks, &direction, 1,
                                     memset(scratch + 1, 0xFF, sizes[1]), sizes[1], &level) ||
                h2ad_series_bound(plan, 1, &direction, &(double){2.0}, 100.0,
                                  memset(scratch + 1, 0xFF, sizes[1]), sizes[1], &std, &range);
        if (error) {
            break;
        }
        printf("%s %d %s", v->label, found.result.count, h2ad_status_name(found.result.status));
        const double others[] = {level, std.angle, range.std};
        for (int k = 0; k < 3; k++) {
            print_bits(others[k]);
        }
        for (int k = 0; k < found.result.count; k++) {
            print_bits(found.result.sources[k].direction.angle);
            print_bits(found.result.sources[k].std.angle);
            print_bits(1.0 / found.ranges[k].distance);
        }
        printf("\n");
    }
    free(memory);
    free(scratch);
    if (error) {
        abort();
    }
}

int main(int argc, char **argv) {
    h2ad_options options = h2ad_default_options(NULL);
    options.isa = H2AD_ISA_GENERIC;
    while (argc == 2 && options.isa < H2AD_ISA_COUNT &&
           strcmp(h2ad_isa_name(options.isa), argv[1]) != 0) {
        options.isa++;
    }
    for (size_t i = 0; i < 2 * sizeof VARIANTS / sizeof *VARIANTS; i++) {
        options.sources = (int)(i % 2);
        run(&VARIANTS[i / 2], options);
    }
    return 0;
}
