/* Estimates from a schedule of codes. */
#include <math.h>
#include <string.h>

#include "base/arena.h"
#include "h2ad/elementary.h"
#include "h2ad/series.h"
#include "state.h"

/* A hybrid line as the general array that it is, along +y. */
static h2ad_general_array take_line(const h2ad_board *board, h2ad_arena *arena) {
    const h2ad_line_array *line = &board->config.array.line;
    const size_t antennas = board->antennas;
    double *positions = h2ad_take_doubles(arena, 3 * antennas);
    int *feed = h2ad_take(arena, antennas * sizeof *feed);
    const h2ad_split weights = h2ad_take_split(arena, antennas);
    size_t n = 0;
    for (int q = 0, channel = 0; arena->base && q < line->groups; channel += line->subarrays[q++]) {
        const int size = line->subarray_size[q];
        for (int i = 0; i < size * line->subarrays[q]; i++, n++) {
            positions[3 * n] = positions[3 * n + 2] = weights.im[n] = 0.0;
            positions[3 * n + 1] = (double)n * line->spacing;
            feed[n] = channel + i / size;
            weights.re[n] = 1.0 / sqrt(size);
        }
    }
    const bool summed = antennas > board->channels;
    return (h2ad_general_array){.channels = (int)board->channels,
                                .antennas = (int)antennas,
                                .feeds = (int)board->channels,
                                .positions = positions,
                                .feed = summed ? feed : NULL,
                                .weights_re = summed ? weights.re : NULL,
                                .weights_im = summed ? weights.im : NULL,
                                .view = {1, {-90.0, 90.0}, {0.0, 0.0}, {1.0}, true, -180.0}};
}

static h2ad_series describe(h2ad_board *board, h2ad_arena *arena) {
    const h2ad_array first = h2ad_board_array(board);
    const bool is_line = first.kind == H2AD_LINE_ARRAY;
    const h2ad_general_array antennas = is_line ? take_line(board, arena) : board->general;
    h2ad_general_array *generals = h2ad_take(arena, board->looks * sizeof *generals);
    h2ad_array *arrays = h2ad_take(arena, board->looks * sizeof *arrays);
    h2ad_line_array *lines = h2ad_take(arena, board->looks * sizeof *lines);
    double *phases_rad = h2ad_take_doubles(arena, board->looks * board->antennas);
    const double step = H2AD_TWO_PI / (double)(1U << board->config.shifter_bits);
    for (size_t n = 0; arena->base && n < board->looks * board->antennas; n++) {
        phases_rad[n] = step * board->codes[n];
    }
    for (size_t look = 0; arena->base && look < board->looks; look++) {
        generals[look] = antennas;
        lines[look] = first.line;
        generals[look].phases_rad = lines[look].phases_rad = phases_rad + look * board->antennas;
        arrays[look] = h2ad_array_of(&generals[look]);
        arrays[look].calibration_re = first.calibration_re;
        arrays[look].calibration_im = first.calibration_im;
        arrays[look].error = first.error;
    }
    return (h2ad_series){
        .codes = (int)board->looks, .arrays = arrays, .lines = is_line ? lines : NULL};
}

/* The description lies at the workspace's end, which is scratch once the plan is made. */
static h2ad_outcome plan(h2ad_board *board) {
    if (strcmp(h2ad_method_name(board->options.method), "likelihood") != 0) {
        return H2AD_FAIL(ESTIMATOR, "only likelihood takes a schedule of codes");
    }
    h2ad_arena counter = {NULL, 0};
    describe(board, &counter);
    const size_t description_bytes = h2ad_arena_bytes(&counter);
    if (description_bytes > board->workspace_bytes) {
        return H2AD_NO_ROOM;
    }
    const size_t room = board->workspace_bytes - description_bytes;
    h2ad_arena arena = h2ad_arena_over(board->workspace + room);
    board->covariance_doubles = 0;
    const h2ad_series series = describe(board, &arena);
    const char *reason = h2ad_series_refusal(&series, &board->options);
    if (reason) {
        return H2AD_FAIL(ESTIMATOR, reason);
    }
    size_t scratch_bytes = 0;
    const h2ad_series_plan *made = NULL;
    h2ad_error error =
        h2ad_series_plan_size(&series, &board->options, &board->plan_bytes, &scratch_bytes);
    if (!error &&
        (board->plan_bytes > room || board->plan_bytes + scratch_bytes > board->workspace_bytes)) {
        return H2AD_NO_ROOM;
    }
    if (!error) {
        error = h2ad_series_plan_init(&series, &board->options, board->workspace, board->plan_bytes,
                                      &made);
    }
    board->plan = made;
    return error ? H2AD_FAIL(ESTIMATOR, h2ad_error_message(error)) : H2AD_DONE;
}

static h2ad_error estimate(h2ad_board *board, h2ad_result *result) {
    const size_t snapshots = board->held_snapshots;
    h2ad_block blocks[H2AD_MAX_BOARD_LOOKS];
    for (size_t look = 0; look < board->looks; look++) {
        blocks[look] = (h2ad_block){board->config.samples + 2 * look * board->channels * snapshots,
                                    H2AD_INT16, (int)board->channels, snapshots, 0};
    }
    h2ad_series_result found;
    const h2ad_error error =
        h2ad_series_estimate(board->plan, blocks, board->workspace + board->plan_bytes,
                             board->workspace_bytes - board->plan_bytes, &found);
    if (error == H2AD_SUCCESS) {
        *result = found.result;
    }
    return error;
}

const struct h2ad_schedules *h2ad_board_schedules(void) {
    static const struct h2ad_schedules FUNCTIONS = {plan, estimate};
    return &FUNCTIONS;
}
