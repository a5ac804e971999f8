/* Captures, covariances and estimates. */
#include "state.h"

static const char one_code_only[] = "this board does that for one code, and not for a schedule";

/* A schedule's looks are further channels to it. */
static h2ad_block held_block(const h2ad_board *board) {
    return (h2ad_block){board->config.samples, H2AD_INT16, (int)(board->looks * board->channels),
                        board->held_snapshots, 0};
}

static bool end_capture(h2ad_board *board) {
    board->capturing = false;
    return board->config.radio.end_capture(board->config.radio.context);
}

void h2ad_board_settle(h2ad_board *board) {
    if (board->capturing) {
        end_capture(board);
    }
}

static bool capture(h2ad_board *board, uint32_t snapshots) {
    h2ad_board_config *config = &board->config;
    const h2ad_radio *radio = &config->radio;
    if (board->capturing) {
        int16_t *filled = config->spare_samples;
        config->spare_samples = config->samples;
        config->samples = filled;
        return end_capture(board);
    }
    bool taken = true;
    for (size_t look = 0; taken && look < board->looks; look++) {
        taken = (board->looks == 1 ||
                 radio->set_codes(radio->context, board->codes + look * board->antennas)) &&
                radio->capture(radio->context, board->held_block,
                               config->samples + 2 * look * board->channels * snapshots, snapshots);
    }
    return taken;
}

/* A stream with a period takes each block at its time, and a schedule's looks need the processor.
 */
static void capture_ahead(h2ad_board *board, uint32_t snapshots) {
    const h2ad_radio *radio = &board->config.radio;
    board->capturing = radio->begin_capture && board->stream.running &&
                       board->stream.request.period_us == 0 && board->looks == 1 &&
                       radio->begin_capture(radio->context, board->counters.blocks,
                                            board->config.spare_samples, snapshots);
}

/* Capture a block, or with no snapshots take the one held. */
static h2ad_outcome acquire(h2ad_board *board, uint32_t snapshots, h2ad_report *report) {
    if (snapshots > h2ad_board_most_snapshots(board)) {
        return H2AD_FAIL(ARGUMENT, "this board cannot hold that many snapshots");
    }
    if (snapshots > 0) {
        const uint64_t start = h2ad_board_now(board);
        board->held_snapshots = 0;
        board->held_block = board->counters.blocks++;
        board->write_filled = board->write_region == H2AD_REGION_SAMPLES ? 0 : board->write_filled;
        if (!capture(board, snapshots)) {
            return H2AD_FAIL(HARDWARE, "the capture failed");
        }
        board->held_snapshots = snapshots;
        report->capture_ns = h2ad_board_now(board) - start;
        capture_ahead(board, snapshots);
    }
    report->block = board->held_block;
    report->snapshots = board->held_snapshots;
    report->settings_serial = board->settings.serial;
    return board->held_snapshots > 0 ? H2AD_DONE
                                     : H2AD_FAIL(ORDER, "capture or write a block first");
}

static h2ad_outcome plan_one_look(h2ad_board *board) {
    const h2ad_array array = h2ad_board_array(board);
    const char *reason = h2ad_plan_refusal(&array, &board->options);
    if (reason) {
        return H2AD_FAIL(ESTIMATOR, reason);
    }
    size_t scratch_bytes = 0;
    h2ad_error error = h2ad_plan_size(&array, &board->options, &board->plan_bytes, &scratch_bytes);
    if (error == H2AD_SUCCESS && board->plan_bytes + scratch_bytes > board->workspace_bytes) {
        return H2AD_NO_ROOM;
    }
    if (error == H2AD_SUCCESS) {
        board->covariance_doubles = 0;
        const h2ad_plan *made = NULL;
        error = h2ad_plan_init(&array, &board->options, board->workspace, board->plan_bytes, &made);
        board->plan = made;
    }
    return error == H2AD_SUCCESS ? H2AD_DONE : H2AD_FAIL(ESTIMATOR, h2ad_error_message(error));
}

h2ad_outcome h2ad_board_plan(h2ad_board *board, uint64_t *plan_ns) {
    if (board->plan) {
        return H2AD_DONE;
    }
    const uint64_t start = h2ad_board_now(board);
    const struct h2ad_schedules *schedules = board->config.schedules;
    board->options.isa = board->config.isa;
    board->options.full_scale = board->config.full_scale;
    const h2ad_outcome outcome = board->looks == 1 ? plan_one_look(board)
                                 : schedules       ? schedules->plan(board)
                                                   : H2AD_FAIL(UNSUPPORTED, one_code_only);
    *plan_ns = h2ad_board_now(board) - start;
    return outcome;
}

h2ad_outcome h2ad_board_capture(h2ad_board *board, uint32_t snapshots, h2ad_report *report) {
    const h2ad_outcome outcome = acquire(board, snapshots, report);
    if (outcome.code == H2AD_FAIL_NONE) {
        const h2ad_block block = held_block(board);
        report->clipped = h2ad_clipped_share(board->config.isa, &block, board->config.full_scale);
    }
    return outcome;
}

h2ad_outcome h2ad_board_estimate(h2ad_board *board, uint32_t snapshots, h2ad_report *report) {
    h2ad_outcome outcome = h2ad_board_plan(board, &report->plan_ns);
    if (outcome.code == H2AD_FAIL_NONE) {
        outcome = acquire(board, snapshots, report);
    }
    if (outcome.code != H2AD_FAIL_NONE) {
        return outcome;
    }
    const h2ad_block block = held_block(board);
    const uint64_t start = h2ad_board_now(board);
    const h2ad_error error =
        board->looks > 1
            ? board->config.schedules->estimate(board, &report->result)
            : h2ad_estimate(board->plan, &block, board->workspace + board->plan_bytes,
                            board->workspace_bytes - board->plan_bytes, &report->result);
    report->compute_ns = h2ad_board_now(board) - start;
    report->clipped = report->result.clipped;
    report->has_result = true;
    return error == H2AD_SUCCESS ? H2AD_DONE : H2AD_FAIL(ESTIMATOR, h2ad_error_message(error));
}

h2ad_outcome h2ad_serve_estimator(h2ad_board *board, const h2ad_message *request,
                                  h2ad_message *reply) {
    const h2ad_method *method = h2ad_find_method(board->config.methods, request->estimator.method);
    (void)reply;
    if (!method) {
        return H2AD_FAIL(UNSUPPORTED, "this board lacks the method");
    }
    board->options = request->estimator.options;
    board->options.method = method;
    board->plan = NULL;
    return H2AD_DONE;
}

h2ad_outcome h2ad_serve_capture(h2ad_board *board, const h2ad_message *request,
                                h2ad_message *reply) {
    return h2ad_board_capture(board, request->acquisition.snapshots, &reply->report);
}

h2ad_outcome h2ad_serve_estimate(h2ad_board *board, const h2ad_message *request,
                                 h2ad_message *reply) {
    return h2ad_board_estimate(board, request->acquisition.snapshots, &reply->report);
}

static bool references_fit(const h2ad_acquisition *request, const h2ad_layout *layout) {
    bool fit = request->reference_count == 0 || request->reference_count == layout->apertures;
    for (int q = 0; fit && q < request->reference_count; q++) {
        fit = request->references[q] < layout->channels[q];
    }
    return fit;
}

/* A Hermitian matrix is n^2 real numbers: put the imaginary parts below the diagonal. */
static size_t pack_matrices(const h2ad_covariance *covariance) {
    size_t at = 0;
    for (int q = 0; q < covariance->layout.apertures; q++) {
        const size_t n = (size_t)covariance->layout.channels[q];
        for (size_t row = 0; row < n; row++, at += n) {
            for (size_t column = 0; column < row; column++) {
                covariance->re[at + column] = covariance->im[at + column];
            }
        }
    }
    return at;
}

/* Each channel's power, and its correlation with its aperture's reference. */
static size_t pack_correlations(const h2ad_covariance *covariance, const int *references,
                                double *out) {
    size_t at = 0, count = 0;
    for (int q = 0; q < covariance->layout.apertures; q++) {
        const size_t n = (size_t)covariance->layout.channels[q];
        for (size_t row = 0; row < n; row++, at += n) {
            out[count++] = covariance->re[at + row];
            out[count++] = covariance->re[at + (size_t)references[q]];
            out[count++] = covariance->im[at + (size_t)references[q]];
        }
    }
    return count;
}

h2ad_outcome h2ad_serve_covariance(h2ad_board *board, const h2ad_message *request,
                                   h2ad_message *reply) {
    const h2ad_acquisition *wanted = &request->acquisition;
    h2ad_covariance covariance = {.layout = h2ad_array_layout(&board->config.array)};
    const size_t entries = h2ad_layout_entries(&covariance.layout);
    const size_t correlations = wanted->reference_count > 0 ? 3 * board->channels : 0;
    if (board->looks > 1) {
        return H2AD_FAIL(UNSUPPORTED, one_code_only);
    }
    if (!references_fit(wanted, &covariance.layout)) {
        return H2AD_FAIL(ARGUMENT, "each aperture takes one of its own channels as reference");
    }
    if (sizeof(double) * (correlations + 2 * entries) > board->workspace_bytes) {
        return H2AD_NO_ROOM;
    }
    const h2ad_outcome outcome = h2ad_board_capture(board, wanted->snapshots, &reply->report);
    if (outcome.code != H2AD_FAIL_NONE) {
        return outcome;
    }
    double *out = (double *)(void *)board->workspace;
    const h2ad_block block = held_block(board);
    covariance.re = out + correlations;
    covariance.im = covariance.re + entries;
    board->plan = NULL;
    board->covariance_doubles = 0;
    const uint64_t start = h2ad_board_now(board);
    const h2ad_error error = h2ad_covariance_compute(board->config.isa, &block, &covariance);
    reply->report.compute_ns = h2ad_board_now(board) - start;
    if (error != H2AD_SUCCESS) {
        return H2AD_FAIL(ESTIMATOR, h2ad_error_message(error));
    }
    board->covariance_doubles = correlations > 0
                                    ? pack_correlations(&covariance, wanted->references, out)
                                    : pack_matrices(&covariance);
    return H2AD_DONE;
}
