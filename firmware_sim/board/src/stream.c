/* Streaming. Each step sends one frame, so that commands are served between them. */
#include <string.h>

#include "state.h"

enum { NS_PER_US = 1000, IDLE_NS = 1000000000 };

h2ad_outcome h2ad_stream_start(h2ad_board *board, const h2ad_acquisition *wanted) {
    uint64_t plan_ns = 0;
    if (wanted->snapshots < 1 || wanted->snapshots > h2ad_board_most_snapshots(board)) {
        return H2AD_FAIL(ARGUMENT, "this board cannot hold that many snapshots");
    }
    const h2ad_outcome outcome = wanted->send_result ? h2ad_board_plan(board, &plan_ns) : H2AD_DONE;
    if (outcome.code == H2AD_FAIL_NONE) {
        memset(&board->stream, 0, sizeof board->stream);
        board->stream.running = true;
        board->stream.request = *wanted;
        board->stream.due_ns = h2ad_board_now(board);
    }
    return outcome;
}

h2ad_outcome h2ad_serve_start(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    (void)reply;
    return h2ad_stream_start(board, &request->acquisition);
}

h2ad_outcome h2ad_serve_stop(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    (void)request;
    (void)reply;
    board->stream.running = false;
    return H2AD_DONE;
}

uint64_t h2ad_stream_slack_ns(h2ad_board *board) {
    const h2ad_stream *stream = &board->stream;
    if (!stream->running) {
        return IDLE_NS;
    }
    const uint64_t now = h2ad_board_now(board);
    return stream->sending || now >= stream->due_ns ? 0 : stream->due_ns - now;
}

/* The library's division of 64 bits would take 750 bytes of flash. */
static uint32_t whole_periods(uint64_t ns, uint64_t period_ns) {
    uint32_t periods = 0;
    for (int bit = 31; bit >= 0 && ns >= period_ns; bit--) {
        if (ns >> bit >= period_ns) {
            ns -= period_ns << bit;
            periods |= 1U << bit;
        }
    }
    return periods;
}

/* A block whose whole period has gone by is dropped: it keeps its numbers, and leaves a gap. */
static void keep_schedule(h2ad_board *board) {
    h2ad_stream *stream = &board->stream;
    const uint64_t period_ns = (uint64_t)stream->request.period_us * NS_PER_US;
    if (period_ns > 0) {
        const uint32_t missed = whole_periods(h2ad_board_now(board) - stream->due_ns, period_ns);
        stream->due_ns += missed * period_ns + period_ns;
        stream->sequence += missed;
        board->counters.blocks += missed;
        board->counters.dropped += missed;
    }
}

h2ad_outcome h2ad_stream_next_block(h2ad_board *board) {
    h2ad_stream *stream = &board->stream;
    keep_schedule(board);
    memset(&stream->report, 0, sizeof stream->report);
    stream->report.sequence = stream->sequence++;
    stream->sent = 0;
    stream->sending = true;
    return stream->request.send_result
               ? h2ad_board_estimate(board, stream->request.snapshots, &stream->report)
               : h2ad_board_capture(board, stream->request.snapshots, &stream->report);
}

h2ad_outcome h2ad_stream_step(h2ad_board *board, h2ad_message *event) {
    h2ad_stream *stream = &board->stream;
    if (h2ad_stream_slack_ns(board) > 0) {
        return H2AD_DONE;
    }
    if (stream->step_alone) {
        stream->step_alone(board);
        return H2AD_DONE;
    }
    const h2ad_outcome outcome = stream->sending ? H2AD_DONE : h2ad_stream_next_block(board);
    if (outcome.code != H2AD_FAIL_NONE) {
        return outcome;
    }
    const size_t total = stream->request.snapshots * h2ad_board_snapshot_bytes(board);
    if (stream->request.send_samples && stream->sent < total) {
        event->type = H2AD_STREAM_SAMPLES;
        event->piece.sequence = stream->report.sequence;
        h2ad_board_cut_piece(board->config.samples, total, stream->sent, &event->piece);
        stream->sent += (uint32_t)event->piece.length;
    } else {
        event->type = H2AD_STREAM_BLOCK;
        event->report = stream->report;
        stream->sending = false;
    }
    return H2AD_DONE;
}
