/* A stream whose blocks go to a follower, and not down the link. */
#include <string.h>

#include "h2ad/alone.h"
#include "state.h"

enum { SEARCH_EVERY = 25 };

static h2ad_outcome point_shifters(h2ad_board *board, const h2ad_follower *follower) {
    const size_t looks = follower->steering ? 1 : (size_t)board->config.looks;
    uint8_t *codes = board->staging;
    if (follower->steering) {
        h2ad_follower_codes(follower, codes);
    } else if (board->config.codes) {
        memcpy(codes, board->config.codes, looks * board->antennas);
    } else {
        memset(codes, 0, looks * board->antennas);
    }
    const bool same =
        looks == board->looks && !memcmp(codes, board->codes, looks * board->antennas);
    return same ? H2AD_DONE : h2ad_board_set_codes(board, codes, looks);
}

static h2ad_outcome take_block(h2ad_board *board, h2ad_alone *alone) {
    h2ad_outcome outcome = point_shifters(board, &alone->follower);
    if (outcome.code == H2AD_FAIL_NONE && alone->gain_db != alone->follower.gain_db) {
        alone->gain_db = alone->follower.gain_db;
        outcome = h2ad_board_set_gain(board, alone->gain_db);
    }
    if (outcome.code == H2AD_FAIL_NONE) {
        outcome = h2ad_stream_next_block(board);
    }
    if (outcome.code != H2AD_FAIL_NONE) {
        return outcome;
    }
    const h2ad_report *report = &board->stream.report;
    const h2ad_error error = h2ad_follower_update(&alone->follower, &report->result,
                                                  report->sequence - alone->last_sequence);
    alone->last_sequence = report->sequence;
    return error == H2AD_SUCCESS ? H2AD_DONE : H2AD_FAIL(ESTIMATOR, h2ad_error_message(error));
}

static void step(h2ad_board *board) {
    h2ad_alone *alone = board->stream.alone;
    const h2ad_direction aim = alone->follower.aim;
    h2ad_update update = {.tracker = &alone->tracker,
                          .steered = alone->follower.steering ? &aim : NULL};
    const h2ad_outcome outcome = take_block(board, alone);
    board->stream.sending = false;
    if (outcome.code == H2AD_FAIL_NONE) {
        update.report = &board->stream.report;
    } else {
        update.failure = outcome.text;
        board->counters.failures++;
    }
    alone->config.on_update(alone->config.context, &update);
}

static h2ad_error start_follower(const h2ad_board *board, h2ad_alone *alone) {
    const h2ad_board_config *hardware = &board->config;
    const h2ad_alone_config *config = &alone->config;
    const h2ad_tracker_options usual = h2ad_default_tracker_options();
    const bool steers =
        !config->keep_searching && board->antennas > board->channels && !board->general.combiner_re;
    const bool ranges = !config->hold_gain && hardware->radio.set_gain;
    const h2ad_follower_options options = {.shifter_bits = steers ? hardware->shifter_bits : 0,
                                           .prove = hardware->looks > 1,
                                           .search_every = SEARCH_EVERY,
                                           .least_gain_db =
                                               ranges ? hardware->min_gain_db : alone->gain_db,
                                           .most_gain_db = alone->gain_db};
    const h2ad_error error = h2ad_tracker_init_for(&alone->tracker, &hardware->array,
                                                   config->tracker ? config->tracker : &usual);
    return error
               ? error
               : h2ad_follower_init(&alone->follower, &hardware->array, &alone->tracker, &options);
}

h2ad_error h2ad_board_run_alone(h2ad_board *board, const h2ad_alone_config *config,
                                h2ad_alone *alone) {
    if (!board || !config || !alone || !config->on_update || config->snapshots < 1) {
        return H2AD_ERROR_ARGUMENT;
    }
    h2ad_board_settle(board);
    board->stream.running = false;
    board->session = 0;
    board->write_filled = 0;
    board->options =
        config->estimator ? *config->estimator : h2ad_default_options(board->config.methods[0]);
    board->plan = NULL;
    alone->config = *config;
    alone->gain_db = board->settings.gain_db;
    alone->last_sequence = UINT32_MAX;
    const h2ad_error error = start_follower(board, alone);
    if (error || point_shifters(board, &alone->follower).code != H2AD_FAIL_NONE) {
        return error ? error : H2AD_ERROR_UNSUPPORTED;
    }
    const h2ad_acquisition request = {
        .snapshots = config->snapshots, .period_us = config->period_us, .send_result = true};
    const h2ad_failure_code code = h2ad_stream_start(board, &request).code;
    if (code != H2AD_FAIL_NONE) {
        return code == H2AD_FAIL_MEMORY || code == H2AD_FAIL_ARGUMENT ? H2AD_ERROR_MEMORY
                                                                      : H2AD_ERROR_OPTIONS;
    }
    board->stream.alone = alone;
    board->stream.step_alone = step;
    return H2AD_SUCCESS;
}
