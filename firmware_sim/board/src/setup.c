/* A board's configuration and its memory. */
#include <string.h>

#include "base/arena.h"
#include "state.h"

/* A small array has room for a long schedule, and a large one needs none. */
enum { SCHEDULE_BYTES = 1024 };

size_t h2ad_board_most_looks(size_t antennas) {
    const size_t looks = antennas > 0 && antennas < SCHEDULE_BYTES ? SCHEDULE_BYTES / antennas : 1;
    return looks < H2AD_MAX_BOARD_LOOKS ? looks : H2AD_MAX_BOARD_LOOKS;
}

static const char *hardware_refusal(const h2ad_board_config *config) {
    const h2ad_system *system = &config->system;
    if (!system->receive || !system->send || !system->clock_ns || !config->radio.capture) {
        return "a port must supply receive, send, clock_ns and capture";
    }
    if (config->shifter_bits < 0 || config->shifter_bits > H2AD_MAX_SHIFTER_BITS) {
        return "phase shifters have at most 8 bits";
    }
    const size_t shifters =
        config->shifter_bits > 0 ? (size_t)h2ad_array_antennas(&config->array) : 0;
    if (config->shifter_bits > 0 && (shifters == 0 || !config->radio.set_codes)) {
        return "phase shifters need antennas and set_codes";
    }
    if ((size_t)config->looks > h2ad_board_most_looks(shifters)) {
        return "a schedule has at most 32 looks and 1,024 codes";
    }
    if (config->radio.begin_capture && (!config->radio.end_capture || !config->spare_samples ||
                                        (uintptr_t)config->spare_samples % 4 != 0)) {
        return "begin_capture needs end_capture and aligned spare_samples";
    }
    if (config->full_scale < 1 || config->full_scale > INT16_MAX) {
        return "full_scale must be from 1 to 32,767";
    }
    if (!(config->min_gain_db <= config->max_gain_db)) {
        return "min_gain_db must not exceed max_gain_db";
    }
    return NULL;
}

const char *h2ad_board_refusal(const h2ad_board_config *config) {
    if (!config || !config->name || !config->methods || !config->methods[0]) {
        return "a board needs a name and at least one method";
    }
    if (config->array.vector.channels) {
        return "a board takes only a whole vector sensor";
    }
    const char *reason = h2ad_array_refusal(&config->array);
    if (reason) {
        return reason;
    }
    const h2ad_general_array *general = config->array.general;
    if (general && (general->coupling_re || general->pattern_re)) {
        return "a board takes no coupling or pattern";
    }
    if (!h2ad_isa_available(config->isa)) {
        return "this build lacks the instruction set";
    }
    const uint32_t snapshot_bytes = 4U * (uint32_t)h2ad_array_channels(&config->array);
    if (!config->samples || (uintptr_t)config->samples % 4 != 0 || config->max_snapshots < 1 ||
        config->max_snapshots > H2AD_MAX_EXACT_SNAPSHOTS ||
        config->max_snapshots > UINT32_MAX / snapshot_bytes) {
        return "the sample buffer must be aligned to 4 bytes, hold 1 to 4,194,304 snapshots and be "
               "under 4 GiB";
    }
    return hardware_refusal(config);
}

/* Returns the board, or NULL while the arena only counts. */
static h2ad_board *lay_out(const h2ad_array *array, h2ad_arena *arena) {
    const size_t channels = (size_t)h2ad_array_channels(array);
    const size_t antennas = (size_t)h2ad_array_antennas(array);
    const size_t code_bytes = antennas * h2ad_board_most_looks(antennas);
    const size_t calibration_bytes = sizeof(double) * (1 + 2 * channels);
    h2ad_board *board = h2ad_take(arena, sizeof *board);
    uint8_t *codes = h2ad_take(arena, code_bytes);
    double *phases_rad = h2ad_take_doubles(arena, antennas);
    double *calibration = h2ad_take(arena, calibration_bytes);
    void *staging =
        h2ad_take(arena, code_bytes > calibration_bytes ? code_bytes : calibration_bytes);
    if (board) {
        memset(board, 0, arena->used);
        board->channels = channels;
        board->antennas = antennas;
        board->codes = codes;
        board->phases_rad = phases_rad;
        board->calibration = calibration;
        board->staging = staging;
    }
    return board;
}

size_t h2ad_board_bytes(const h2ad_array *array) {
    h2ad_arena counter = {NULL, 0};
    lay_out(array, &counter);
    return h2ad_arena_bytes(&counter);
}

h2ad_error h2ad_board_init(const h2ad_board_config *config, void *memory, size_t bytes,
                           h2ad_board **board) {
    if (!memory || !board || h2ad_board_refusal(config)) {
        return H2AD_ERROR_ARGUMENT;
    }
    const size_t least = h2ad_board_bytes(&config->array);
    h2ad_arena arena = h2ad_arena_over(memory);
    h2ad_board *made = bytes < least ? NULL : lay_out(&config->array, &arena);
    if (!made) {
        return H2AD_ERROR_MEMORY;
    }
    made->config = *config;
    made->antennas = config->shifter_bits > 0 ? made->antennas : 0;
    made->looks = 1;
    made->max_looks = h2ad_board_most_looks(made->antennas);
    made->config.looks = config->looks > 1 ? config->looks : 1;
    if (config->array.general) {
        made->general = *config->array.general;
        made->config.array.general = &made->general;
    }
    made->workspace = h2ad_take(&arena, 0);
    made->workspace_bytes = bytes - least;
    made->options = h2ad_default_options(config->methods[0]);
    *board = made;
    return h2ad_board_power_on(made) ? H2AD_SUCCESS : H2AD_ERROR_UNSUPPORTED;
}
