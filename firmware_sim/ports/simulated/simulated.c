#include "h2ad/simulated.h"

#include <math.h>

#include "base/arena.h"
#include "h2ad/elementary.h"

static const double NOISE_DBFS = -40.0; /* at a gain of 0 dB */
static const double GAIN_RANGE_DB = 30.0;
static const double TONE_SNR_DB = 20.0, TONE_FREQUENCY = 0.0625, SECOND_TONE_FREQUENCY = 0.0925;
static const double SWING = 60.0, FASTEST = 10.0, LOUDEST_DB = 100.0;

typedef struct radio {
    const h2ad_simulation *simulation;
    h2ad_kind kind;
    int antennas;
    h2ad_frontend *frontend;
    void *scratch;
    size_t scratch_bytes;
    h2ad_split calibration;
    double gain_db;
    int tone;
    bool second_tone;
    /* A schedule's looks are one block, but each has noise of its own. */
    uint32_t last_block, look;
    h2ad_scenario scene;
    uint32_t scene_start;
} radio;

h2ad_flaws h2ad_ordinary_flaws(const h2ad_array *array, uint64_t seed) {
    h2ad_flaws flaws = h2ad_no_flaws();
    flaws.seed = seed;
    flaws.channel_gain_db = 1.0;
    flaws.channel_phase_deg = 10.0;
    flaws.adc_bits = 12;
    flaws.dc_offset = 0.0005;
    flaws.iq_gain_db = 0.2;
    flaws.iq_phase_deg = 1.0;
    if (h2ad_array_antennas(array) > h2ad_array_channels(array)) {
        flaws.antenna_gain_db = 0.3;
        flaws.antenna_phase_deg = 2.0;
        flaws.shifter_bits = 4;
        flaws.shifter_gain_db = 0.3;
        flaws.shifter_phase_deg = 3.0;
        flaws.group_phase_deg = array->general || array->line.coherent ? 0.0 : 180.0;
    }
    return flaws;
}

h2ad_simulation h2ad_default_simulation(const h2ad_array *array, uint64_t seed) {
    h2ad_simulation simulation = {.flaws = h2ad_ordinary_flaws(array, seed),
                                  .seed = seed,
                                  .scene.count = 1,
                                  .test_tone = true,
                                  .calibrated = true};
    h2ad_scene_source *source = simulation.scene.sources;
    source->direction = (h2ad_direction){41.0, array->kind == H2AD_VECTOR_SENSOR ? 20.0 : 0.0};
    if (array->general && array->general->view.angles == 2) {
        const double *span = array->general->view.elevation;
        source->direction.elevation = span[0] + 0.6 * (span[1] - span[0]);
    }
    source->snr_db = 10.0;
    source->gamma = array->vector.polarization_known ? array->vector.gamma : 30.0;
    source->eta = array->vector.polarization_known ? array->vector.eta : 60.0;
    source->end = UINT32_MAX;
    return simulation;
}

/* At the fastest rate, 2^32 blocks are under 2^28 periods. */
static double wrapped(double value, double period) {
    const double rest = value - period * (double)(int32_t)(value / period);
    return rest < 0.0 ? rest + period : rest;
}

static double swung(double start, double travel) {
    const double limit = fabs(start) > SWING ? fabs(start) : SWING;
    const double straight = start + travel;
    return fabs(straight) <= limit
               ? straight
               : limit - fabs(wrapped(straight + limit, 4.0 * limit) - 2.0 * limit);
}

static h2ad_direction direction_after(const h2ad_scene_source *source, h2ad_kind kind,
                                      double blocks) {
    const h2ad_direction start = source->direction, rate = source->rate;
    if (kind == H2AD_LINE_ARRAY) {
        return (h2ad_direction){swung(start.angle, rate.angle * blocks), 0.0};
    }
    return (h2ad_direction){wrapped(start.angle + rate.angle * blocks, 360.0),
                            swung(start.elevation, rate.elevation * blocks)};
}

h2ad_kind h2ad_direction_kind(const h2ad_array *array) {
    return array->general && array->general->view.first_azimuth < 0.0 &&
                   array->general->view.angles == 1
               ? H2AD_LINE_ARRAY
               : array->kind;
}

h2ad_direction h2ad_source_direction(const h2ad_scene_source *source, h2ad_kind kind,
                                     uint32_t block) {
    return direction_after(source, kind, (double)block - (double)source->first);
}

static h2ad_emitter emitter_at(const h2ad_scene_source *source, h2ad_kind kind, uint32_t block,
                               int index) {
    const double blocks = (double)block - (double)source->first;
    const h2ad_direction from = direction_after(source, kind, blocks - 0.5);
    const h2ad_direction to = direction_after(source, kind, blocks + 0.5);
    return (h2ad_emitter){
        .direction = direction_after(source, kind, blocks),
        .travel = {kind == H2AD_LINE_ARRAY ? to.angle - from.angle : source->rate.angle,
                   to.elevation - from.elevation},
        .snr_db = source->snr_db,
        .gamma = source->gamma,
        .eta = source->eta,
        .waveform = (h2ad_waveform)source->waveform,
        .frequency = 0.025 * (index + 1)};
}

/* The test tone's switch takes the antennas off the air. */
static int gather_emitters(const radio *self, uint32_t block, h2ad_emitter *emitters) {
    if (self->tone != H2AD_TONE_OFF) {
        emitters[0] =
            (h2ad_emitter){.snr_db = TONE_SNR_DB,
                           .waveform = H2AD_TONE,
                           .frequency = self->second_tone ? SECOND_TONE_FREQUENCY : TONE_FREQUENCY,
                           .injected = true,
                           .one_channel = self->tone != H2AD_TONE_ALL,
                           .channel = self->tone == H2AD_TONE_ALL ? 0 : self->tone};
        return 1;
    }
    int count = 0;
    for (int i = 0; i < self->scene.count; i++) {
        const h2ad_scene_source *source = &self->scene.sources[i];
        if (block >= source->first && block < source->end) {
            emitters[count++] = emitter_at(source, self->kind, block, i);
        }
    }
    return count;
}

static bool capture(void *context, uint32_t block, int16_t *samples, size_t snapshots) {
    radio *self = context;
    h2ad_emitter emitters[H2AD_MAX_SOURCES];
    self->look = block == self->last_block ? self->look + 1 : 0;
    self->last_block = block;
    const h2ad_scene scene = {.seed = self->simulation->seed,
                              .block = block | (uint64_t)self->look << 32,
                              .sources = gather_emitters(self, block - self->scene_start, emitters),
                              .emitters = emitters,
                              .gain_db = NOISE_DBFS + self->gain_db};
    return h2ad_frontend_capture(self->frontend, &scene, snapshots, self->scratch,
                                 self->scratch_bytes, samples) == H2AD_SUCCESS;
}

static bool set_codes(void *context, const uint8_t *codes) {
    const radio *self = context;
    const double step = H2AD_TWO_PI / (double)(1U << self->simulation->flaws.shifter_bits);
    bool taken = true;
    for (int n = 0; n < self->antennas; n++) {
        taken &= h2ad_frontend_set_phase(self->frontend, n, step * codes[n]) == H2AD_SUCCESS;
    }
    return taken;
}

/* In half-decibel steps, as a real attenuator has. */
static bool set_gain(void *context, double *gain_db) {
    radio *self = context;
    *gain_db = 0.5 * (int)(2.0 * (*gain_db + GAIN_RANGE_DB) + 0.5) - GAIN_RANGE_DB;
    self->gain_db = *gain_db;
    return true;
}

static bool set_tone(void *context, int channel) {
    ((radio *)context)->tone = channel;
    return true;
}

static bool tune_tone(void *context, bool second) {
    ((radio *)context)->second_tone = second;
    return true;
}

static bool playable(const h2ad_scenario *scene, h2ad_kind kind) {
    bool good = scene->count >= 0 && scene->count <= H2AD_MAX_SOURCES;
    for (int i = 0; good && i < scene->count; i++) {
        const h2ad_scene_source *source = &scene->sources[i];
        good = fabs(source->direction.angle) <= (kind == H2AD_LINE_ARRAY ? 90.0 : 360.0) &&
               fabs(source->direction.elevation) <= 90.0 && fabs(source->rate.angle) <= FASTEST &&
               fabs(source->rate.elevation) <= FASTEST && fabs(source->snr_db) <= LOUDEST_DB &&
               fabs(source->gamma) <= 360.0 && fabs(source->eta) <= 360.0 &&
               source->waveform >= 0 && source->waveform <= H2AD_LAST_WAVEFORM;
    }
    return good;
}

static bool set_scene(void *context, const h2ad_scenario *scene, uint32_t block) {
    radio *self = context;
    if (!playable(scene, self->kind)) {
        return false;
    }
    self->scene = scene->restore ? self->simulation->scene : *scene;
    self->scene_start = block;
    return true;
}

const char *h2ad_simulation_refusal(const h2ad_array *array, const h2ad_simulation *simulation) {
    if (simulation->flaws.adc_bits == 0) {
        return "a board needs an ADC";
    }
    if (simulation->flaws.shifter_bits > H2AD_MAX_SHIFTER_BITS) {
        return "a board's phase shifters have at most 8 bits";
    }
    if (!playable(&simulation->scene, h2ad_direction_kind(array))) {
        return "a source's direction, rate, level or signal is out of range";
    }
    return h2ad_flaws_refusal(array, &simulation->flaws);
}

/* Returns the radio, or NULL while the arena only counts. */
static radio *lay_out(const h2ad_array *array, h2ad_arena *arena) {
    const size_t scratch_bytes = h2ad_frontend_scratch_bytes(array, H2AD_MAX_SOURCES);
    radio *self = h2ad_take(arena, sizeof *self);
    void *scratch = h2ad_take(arena, scratch_bytes);
    const h2ad_split calibration = h2ad_take_split(arena, (size_t)h2ad_array_channels(array));
    if (self) {
        *self = (radio){.kind = h2ad_direction_kind(array),
                        .last_block = UINT32_MAX,
                        .scratch = scratch,
                        .scratch_bytes = scratch_bytes,
                        .calibration = calibration,
                        .tone = H2AD_TONE_OFF};
    }
    return self;
}

size_t h2ad_simulation_bytes(const h2ad_array *array) {
    h2ad_arena counter = {NULL, 0};
    lay_out(array, &counter);
    return h2ad_arena_bytes(&counter) + h2ad_frontend_bytes(array);
}

static void calibrate_at_the_factory(const radio *self, h2ad_array *array) {
    const h2ad_receiver *receivers = h2ad_frontend_receivers(self->frontend);
    for (int c = 0; c < h2ad_array_channels(array); c++) {
        const bool dead = c == self->simulation->flaws.dead_channel;
        self->calibration.re[c] = dead ? 1.0 : receivers[c].gain_re;
        self->calibration.im[c] = dead ? 0.0 : receivers[c].gain_im;
    }
    array->calibration_re = self->calibration.re;
    array->calibration_im = self->calibration.im;
}

h2ad_error h2ad_simulation_init(const h2ad_simulation *simulation, void *memory, size_t bytes,
                                h2ad_board_config *config) {
    h2ad_array *array = &config->array;
    if (h2ad_array_refusal(array) || h2ad_simulation_refusal(array, simulation)) {
        return H2AD_ERROR_ARGUMENT;
    }
    h2ad_arena arena = h2ad_arena_over(memory);
    radio *self = bytes < h2ad_simulation_bytes(array) ? NULL : lay_out(array, &arena);
    if (!self) {
        return H2AD_ERROR_MEMORY;
    }
    self->simulation = simulation;
    self->antennas = h2ad_array_antennas(array);
    self->scene = simulation->scene;
    const h2ad_error error =
        h2ad_frontend_init(array, &simulation->flaws, config->isa, h2ad_take(&arena, 0),
                           h2ad_frontend_bytes(array), &self->frontend);
    if (error != H2AD_SUCCESS) {
        return error;
    }
    if (simulation->calibrated && !array->calibration_re) {
        calibrate_at_the_factory(self, array);
    }
    config->shifter_bits = simulation->flaws.shifter_bits;
    config->full_scale = (1 << 15) - (1 << (16 - simulation->flaws.adc_bits));
    config->tone_frequency = TONE_FREQUENCY;
    config->min_gain_db = -GAIN_RANGE_DB;
    config->max_gain_db = GAIN_RANGE_DB;
    config->radio = (h2ad_radio){
        .context = self,
        .capture = capture,
        .set_codes = set_codes,
        .set_gain = set_gain,
        .set_tone = simulation->test_tone ? set_tone : NULL,
        .routes_tone = true,
        .set_scene = simulation->scene_fixed ? NULL : set_scene,
        .tune_tone = simulation->test_tone && !simulation->one_tone ? tune_tone : NULL};
    return H2AD_SUCCESS;
}

static const h2ad_effects NO_EFFECTS;

/* The effects' scratch is at most a row for each channel, or four vectors. */
static size_t general_scratch_bytes(const h2ad_array *array) {
    const h2ad_general_array *general = array->general;
    return h2ad_frontend_scratch_bytes(array, H2AD_MAX_SOURCES + general->channels) +
           4 * sizeof(double) * (size_t)(general->antennas + general->feeds + general->channels) +
           8 * (size_t)H2AD_ALIGNMENT;
}

size_t h2ad_simulation_general_bytes(const h2ad_array *array) {
    return array->general ? general_scratch_bytes(array) + h2ad_effects_bytes(array, &NO_EFFECTS)
                          : 0;
}

h2ad_error h2ad_simulation_add_general(void *memory, size_t bytes, h2ad_board_config *config) {
    radio *self = config->radio.context;
    if (!config->array.general) {
        return H2AD_SUCCESS;
    }
    if (bytes < h2ad_simulation_general_bytes(&config->array)) {
        return H2AD_ERROR_MEMORY;
    }
    self->scratch = memory;
    self->scratch_bytes = general_scratch_bytes(&config->array);
    return h2ad_frontend_add_effects(self->frontend, &NO_EFFECTS,
                                     (unsigned char *)memory + self->scratch_bytes,
                                     bytes - self->scratch_bytes);
}
