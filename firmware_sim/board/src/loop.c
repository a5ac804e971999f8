/* The command loop: frames in, each request run at most once, replies out. */
#include <string.h>

#include "base/arena.h"
#include "state.h"

enum { RECEIVE_BYTES = 256, QUIET_NS = 100000000 };

void h2ad_append_text(char field[H2AD_MAX_TEXT], const char *text) {
    size_t length = strlen(field);
    for (; *text != '\0' && length < H2AD_MAX_TEXT - 1; text++) {
        field[length++] = *text;
    }
    field[length] = '\0';
}

static h2ad_outcome serve_echo(h2ad_board *board, const h2ad_message *request,
                               h2ad_message *reply) {
    (void)board;
    reply->piece = request->piece;
    return H2AD_DONE;
}

static h2ad_outcome serve_counters(h2ad_board *board, const h2ad_message *request,
                                   h2ad_message *reply) {
    const h2ad_system *system = &board->config.system;
    (void)request;
    reply->counters = board->counters;
    reply->counters.uptime_ns = h2ad_board_now(board);
    reply->counters.streaming = board->stream.running;
    if (system->stack_used) {
        reply->counters.stack_bytes = (uint32_t)system->stack_used(system->context);
    }
    return H2AD_DONE;
}

static const struct {
    h2ad_handler *serve;
    bool while_streaming; /* it leaves the samples and the estimator alone */
} commands[H2AD_COMMANDS] = {
    [H2AD_HELLO] = {h2ad_serve_hello, true},
    [H2AD_ECHO] = {serve_echo, true},
    [H2AD_WRITE] = {h2ad_serve_write, true},
    [H2AD_READ] = {h2ad_serve_read, true},
    [H2AD_SET_GAIN] = {h2ad_serve_gain, true},
    [H2AD_SET_TONE] = {h2ad_serve_tone, true},
    [H2AD_SET_ESTIMATOR] = {h2ad_serve_estimator, false},
    [H2AD_CAPTURE] = {h2ad_serve_capture, false},
    [H2AD_COVARIANCE] = {h2ad_serve_covariance, false},
    [H2AD_ESTIMATE] = {h2ad_serve_estimate, false},
    [H2AD_START_STREAM] = {h2ad_serve_start, false},
    [H2AD_STOP_STREAM] = {h2ad_serve_stop, true},
    [H2AD_COUNTERS] = {serve_counters, true},
    [H2AD_SET_SCENE] = {h2ad_serve_scene, true},
    [H2AD_TUNE_TONE] = {h2ad_serve_tune, true},
    [H2AD_STORE_CALIBRATION] = {h2ad_serve_store, false},
    [H2AD_PUSH] = {h2ad_serve_write, true},
};

static h2ad_message *begin_reply(h2ad_board *board, uint16_t session, uint16_t id) {
    h2ad_message *reply = &board->reply;
    memset(reply, 0, sizeof *reply);
    reply->version = H2AD_PROTOCOL_VERSION;
    reply->session = session;
    reply->id = id;
    return reply;
}

static void turn_to_failure(h2ad_board *board, h2ad_outcome outcome) {
    board->reply.type = H2AD_FAILURE;
    board->reply.failure = (h2ad_failure){.code = (int)outcome.code};
    h2ad_append_text(board->reply.failure.text, outcome.text);
}

static void send(const h2ad_board *board, const uint8_t *frame, size_t length) {
    if (length > 0) {
        board->config.system.send(board->config.system.context, frame, length);
    }
}

H2AD_OWN_FRAME void h2ad_board_send_aside(h2ad_board *board) {
    uint8_t frame[H2AD_MAX_FRAME];
    send(board, frame, h2ad_message_frame(&board->reply, frame));
}

static void refuse(h2ad_board *board, uint16_t session, uint16_t id, h2ad_failure_code code) {
    begin_reply(board, session, id);
    turn_to_failure(board, (h2ad_outcome){code, ""});
    h2ad_board_send_aside(board);
}

static void run(h2ad_board *board, const h2ad_message *request) {
    h2ad_message *reply = begin_reply(board, request->session, request->id);
    reply->type = request->type | H2AD_REPLY;
    board->counters.commands++;
    h2ad_board_settle(board);
    const h2ad_outcome outcome = board->stream.running && !commands[request->type].while_streaming
                                     ? H2AD_FAIL(ORDER, "stop the stream first")
                                     : commands[request->type].serve(board, request, reply);
    if (outcome.code != H2AD_FAIL_NONE) {
        board->counters.failures++;
        turn_to_failure(board, outcome);
    }
    reply->settings = board->settings;
    board->session = request->session;
    board->last_id = request->id;
    board->last_length =
        request->type == H2AD_PUSH ? 0 : h2ad_message_frame(reply, board->last_frame);
    send(board, board->last_frame, board->last_length);
}

static void serve_frame(h2ad_board *board) {
    const h2ad_message *request = &board->request;
    const h2ad_failure_code flaw = h2ad_message_parse(&board->deframer, &board->request);
    const bool in_session = request->session != 0 && request->session == board->session;
    const uint16_t ahead = (uint16_t)(request->id - board->last_id);
    board->counters.frames++;
    if (request->type & H2AD_REPLY) {
        return; /* our own, on a line that echoes: to answer it would never end */
    }
    if (flaw != H2AD_FAIL_NONE) {
        refuse(board, request->session, request->id, flaw);
    } else if (!in_session && (request->type != H2AD_HELLO || request->session == 0)) {
        refuse(board, request->session, request->id, H2AD_FAIL_NO_SESSION);
    } else if (in_session && ahead == 0) {
        board->counters.repeats++;
        send(board, board->last_frame, board->last_length);
    } else if (in_session && ahead > INT16_MAX && request->type != H2AD_HELLO) {
        refuse(board, request->session, request->id, H2AD_FAIL_STALE);
    } else {
        run(board, request);
    }
}

/* Tell the host, so that it need not wait to retry; but noise on the line must draw no flood. */
static void serve_damage(h2ad_board *board) {
    const uint64_t now = h2ad_board_now(board);
    board->counters.damaged++;
    if (now >= board->quiet_until_ns) {
        board->quiet_until_ns = now + QUIET_NS;
        refuse(board, board->session, 0, H2AD_FAIL_DAMAGED);
    }
}

static void serve_bytes(h2ad_board *board, const uint8_t *bytes, size_t count) {
    for (size_t at = 0, taken = 0; at < count; at += taken) {
        const h2ad_frame_event event =
            h2ad_deframe(&board->deframer, bytes + at, count - at, &taken);
        if (event == H2AD_FRAME_WHOLE) {
            board->quiet_until_ns = 0;
            serve_frame(board);
        } else if (event == H2AD_FRAME_DAMAGED) {
            serve_damage(board);
        }
    }
}

static void serve_stream(h2ad_board *board) {
    h2ad_message *event = begin_reply(board, board->session, 0);
    const h2ad_outcome outcome = h2ad_stream_step(board, event);
    if (outcome.code != H2AD_FAIL_NONE) {
        board->stream.running = false;
        board->counters.failures++;
        turn_to_failure(board, outcome);
    }
    if (event->type != 0) {
        h2ad_board_send_aside(board);
    }
}

void h2ad_board_poll(h2ad_board *board) {
    const h2ad_system *system = &board->config.system;
    uint8_t bytes[RECEIVE_BYTES];
    const size_t count =
        system->receive(system->context, bytes, sizeof bytes, h2ad_stream_slack_ns(board));
    serve_bytes(board, bytes, count);
    /* A full read may have left more of a request behind, which comes before the stream. */
    if (board->stream.running && count < sizeof bytes) {
        serve_stream(board);
    }
}
