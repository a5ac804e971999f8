/* What the firmware's files share. */
#ifndef H2AD_BOARD_STATE_H
#define H2AD_BOARD_STATE_H

#include "h2ad/board.h"

/* How a command ended. */
typedef struct h2ad_outcome {
    h2ad_failure_code code;
    const char *text;
} h2ad_outcome;

#define H2AD_DONE ((h2ad_outcome){H2AD_FAIL_NONE, ""})
#define H2AD_FAIL(code, text) ((h2ad_outcome){H2AD_FAIL_##code, text})

#define H2AD_NO_ROOM H2AD_FAIL(MEMORY, "this board has too little memory for that")

struct h2ad_schedules {
    h2ad_outcome (*plan)(h2ad_board *board);
    h2ad_error (*estimate)(h2ad_board *board, h2ad_result *result);
};

typedef struct h2ad_stream {
    bool running, sending;
    h2ad_acquisition request;
    uint64_t due_ns;
    uint32_t sequence;  /* of the next block */
    uint32_t sent;      /* bytes of the block being sent */
    h2ad_report report; /* which follows its samples */
    /* Both are set on a board that runs alone. */
    struct h2ad_alone *alone;
    void (*step_alone)(h2ad_board *board);
} h2ad_stream;

struct h2ad_board {
    h2ad_board_config config;
    h2ad_general_array general; /* a general array's, with the phases in force; or zeros */
    size_t channels, antennas;  /* no antennas without shifters */

    h2ad_deframer deframer;
    h2ad_message request, reply;
    uint16_t session, last_id; /* session 0 is none */
    /* The last reply, sent again for a repeated request in place of running it twice. */
    uint8_t last_frame[H2AD_MAX_FRAME];
    size_t last_length;
    uint64_t quiet_until_ns; /* about damaged frames */
    h2ad_counters counters;

    h2ad_settings settings;
    size_t looks, max_looks;
    uint8_t *codes; /* [looks][antennas] */
    double *phases_rad;
    double *calibration; /* its frequency, the real parts, the imaginary parts */
    bool calibrated;

    /* A write takes effect only when all of it has come. */
    void *staging;
    int write_region;
    uint32_t write_total, write_filled;

    uint32_t held_snapshots; /* in config.samples; 0 for none */
    uint32_t held_block;
    bool capturing; /* the next block, into config.spare_samples */

    /* It holds either the plan and its scratch, or a covariance for the host to read. */
    unsigned char *workspace;
    size_t workspace_bytes;
    h2ad_options options;
    const void *plan; /* an h2ad_plan, or for several looks an h2ad_series_plan */
    size_t plan_bytes;
    size_t covariance_doubles; /* at its start */

    h2ad_stream stream;
};

typedef h2ad_outcome h2ad_handler(h2ad_board *board, const h2ad_message *request,
                                  h2ad_message *reply);

/* loop.c: send `board->reply` as no command's reply, and so without displacing the last one. */
void h2ad_board_send_aside(h2ad_board *board);

/* settings.c */
h2ad_handler h2ad_serve_hello, h2ad_serve_gain, h2ad_serve_tone, h2ad_serve_tune, h2ad_serve_scene,
    h2ad_serve_store;
bool h2ad_board_power_on(h2ad_board *board);
h2ad_outcome h2ad_board_set_codes(h2ad_board *board, const uint8_t *codes, size_t looks);
h2ad_outcome h2ad_board_set_gain(h2ad_board *board, double gain_db);
h2ad_outcome h2ad_board_set_calibration(h2ad_board *board, const double *calibration);
/* The array with the first look's phases and the calibration in force. */
h2ad_array h2ad_board_array(h2ad_board *board);

/* transfer.c */
h2ad_handler h2ad_serve_write, h2ad_serve_read;
void h2ad_board_cut_piece(const void *bytes, size_t total, uint32_t offset, h2ad_piece *piece);

/* measure.c */
h2ad_handler h2ad_serve_estimator, h2ad_serve_capture, h2ad_serve_covariance, h2ad_serve_estimate;
/* Let a capture that was begun ahead end, and discard it. */
void h2ad_board_settle(h2ad_board *board);
h2ad_outcome h2ad_board_plan(h2ad_board *board, uint64_t *plan_ns);
/* Both take a new block, or with no snapshots the one held. */
h2ad_outcome h2ad_board_capture(h2ad_board *board, uint32_t snapshots, h2ad_report *report);
h2ad_outcome h2ad_board_estimate(h2ad_board *board, uint32_t snapshots, h2ad_report *report);

/* stream.c */
h2ad_handler h2ad_serve_start, h2ad_serve_stop;
h2ad_outcome h2ad_stream_start(h2ad_board *board, const h2ad_acquisition *wanted);
h2ad_outcome h2ad_stream_next_block(h2ad_board *board);
/* How long the loop may sleep. */
uint64_t h2ad_stream_slack_ns(h2ad_board *board);
/* Fills `event` if there is something to send now. */
h2ad_outcome h2ad_stream_step(h2ad_board *board, h2ad_message *event);

static inline uint64_t h2ad_board_now(const h2ad_board *board) {
    return board->config.system.clock_ns(board->config.system.context);
}

/* Of all looks together. */
static inline size_t h2ad_board_snapshot_bytes(const h2ad_board *board) {
    return 2 * sizeof(int16_t) * board->channels * board->looks;
}

/* Of each look. */
static inline size_t h2ad_board_most_snapshots(const h2ad_board *board) {
    return board->config.max_snapshots / board->looks;
}

static inline size_t h2ad_board_calibration_bytes(const h2ad_board *board) {
    return sizeof(double) * (1 + 2 * board->channels);
}

/* Append as much of `text` as fits. */
void h2ad_append_text(char field[H2AD_MAX_TEXT], const char *text);

#endif
