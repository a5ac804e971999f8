/* Long transfers, a piece at a time. */
#include <string.h>

#include "state.h"

static h2ad_outcome check_total(const h2ad_board *board, int region, size_t total) {
    const size_t snapshot_bytes = h2ad_board_snapshot_bytes(board);
    switch (region) {
    case H2AD_REGION_CODES:
        if (board->antennas == 0) {
            return H2AD_FAIL(UNSUPPORTED, "this board has no phase shifters");
        }
        if (board->stream.running && total != board->looks * board->antennas) {
            return H2AD_FAIL(ORDER, "stop the stream first");
        }
        return total > 0 && total % board->antennas == 0 &&
                       total <= board->max_looks * board->antennas
                   ? H2AD_DONE
                   : H2AD_FAIL(ARGUMENT, "each antenna takes one code a look");
    case H2AD_REGION_CALIBRATION:
        return total == 0 || total == h2ad_board_calibration_bytes(board)
                   ? H2AD_DONE
                   : H2AD_FAIL(ARGUMENT, "each channel takes one gain");
    case H2AD_REGION_SAMPLES:
        if (board->stream.running) {
            return H2AD_FAIL(ORDER, "stop the stream first");
        }
        return total > 0 && total % snapshot_bytes == 0 &&
                       total / snapshot_bytes <= h2ad_board_most_snapshots(board)
                   ? H2AD_DONE
                   : H2AD_FAIL(ARGUMENT, "a block is whole snapshots, and must fit the board");
    default:
        return H2AD_FAIL(ARGUMENT, "this region cannot be written");
    }
}

static h2ad_outcome apply(h2ad_board *board, int region, size_t total) {
    switch (region) {
    case H2AD_REGION_CODES:
        return h2ad_board_set_codes(board, board->staging, total / board->antennas);
    case H2AD_REGION_CALIBRATION:
        return h2ad_board_set_calibration(board, total > 0 ? board->staging : NULL);
    default:
        board->held_snapshots = (uint32_t)(total / h2ad_board_snapshot_bytes(board));
        board->held_block = UINT32_MAX;
        return H2AD_DONE;
    }
}

/* A piece that does not come next is passed over: the reply tells the host where to go on. */
static h2ad_outcome take_piece(h2ad_board *board, const h2ad_piece *piece) {
    const h2ad_outcome fits = check_total(board, piece->region, piece->total);
    if (fits.code != H2AD_FAIL_NONE) {
        return fits;
    }
    if (piece->offset > piece->total || piece->length > piece->total - piece->offset) {
        return H2AD_FAIL(ARGUMENT, "the piece passes the end");
    }
    if (piece->offset == 0 || piece->region != board->write_region ||
        piece->total != board->write_total) {
        board->write_region = piece->region;
        board->write_total = piece->total;
        board->write_filled = 0;
    }
    if (piece->offset == board->write_filled) {
        uint8_t *target = board->staging;
        if (piece->region == H2AD_REGION_SAMPLES) {
            target = (uint8_t *)board->config.samples;
            board->held_snapshots = 0;
        }
        memcpy(target + piece->offset, piece->bytes, piece->length);
        board->write_filled += (uint32_t)piece->length;
    }
    return H2AD_DONE;
}

h2ad_outcome h2ad_serve_write(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_piece *piece = &request->piece;
    const h2ad_outcome outcome = take_piece(board, piece);
    reply->received = board->write_filled;
    if (outcome.code != H2AD_FAIL_NONE) {
        board->write_filled = 0;
        return outcome;
    }
    if (request->type == H2AD_PUSH || board->write_filled < piece->total) {
        return H2AD_DONE;
    }
    board->write_filled = 0;
    return apply(board, piece->region, piece->total);
}

void h2ad_board_cut_piece(const void *bytes, size_t total, uint32_t offset, h2ad_piece *piece) {
    piece->total = (uint32_t)total;
    piece->offset = offset;
    piece->length = total - offset < H2AD_MAX_PIECE ? total - offset : H2AD_MAX_PIECE;
    memcpy(piece->bytes, (const uint8_t *)bytes + offset, piece->length);
}

static size_t length_of(const char *text) {
    return text ? strlen(text) : 0;
}

h2ad_outcome h2ad_serve_read(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_board_config *config = &board->config;
    const h2ad_general_array *general = &board->general;
    const size_t antennas = (size_t)general->antennas;
    const size_t entries = (size_t)general->channels * (size_t)general->feeds;
    const struct {
        const void *bytes;
        size_t total;
    } regions[] = {
        [H2AD_REGION_CODES] = {board->codes, board->looks * board->antennas},
        [H2AD_REGION_CALIBRATION] = {board->calibration,
                                     board->calibrated ? h2ad_board_calibration_bytes(board) : 0},
        [H2AD_REGION_SAMPLES] = {board->config.samples,
                                 board->held_snapshots * h2ad_board_snapshot_bytes(board)},
        [H2AD_REGION_COVARIANCE] = {board->workspace, sizeof(double) * board->covariance_doubles},
        [H2AD_REGION_SERIAL_NUMBER] = {config->serial_number, length_of(config->serial_number)},
        [H2AD_REGION_BUILD] = {config->build, length_of(config->build)},
        [H2AD_REGION_POSITIONS] = {general->positions, 3 * sizeof(double) * antennas},
        [H2AD_REGION_FEED] = {general->feed, sizeof(int32_t) * antennas},
        [H2AD_REGION_WEIGHTS_RE] = {general->weights_re, sizeof(double) * antennas},
        [H2AD_REGION_WEIGHTS_IM] = {general->weights_im, sizeof(double) * antennas},
        [H2AD_REGION_COMBINER_RE] = {general->combiner_re, sizeof(double) * entries},
        [H2AD_REGION_COMBINER_IM] = {general->combiner_im, sizeof(double) * entries},
    };
    const h2ad_piece *wanted = &request->piece;
    if (wanted->region >= H2AD_REGIONS) {
        return H2AD_FAIL(ARGUMENT, "there is no such region");
    }
    const void *bytes = regions[wanted->region].bytes;
    const size_t total = bytes ? regions[wanted->region].total : 0;
    if (wanted->offset > total) {
        return H2AD_FAIL(ARGUMENT, "the piece passes the end");
    }
    reply->type = H2AD_PIECE;
    for (uint32_t at = wanted->offset, sent = 0; at < total && sent < (uint32_t)wanted->count;
         at += (uint32_t)reply->piece.length, sent++) {
        h2ad_board_cut_piece(bytes, total, at, &reply->piece);
        h2ad_board_send_aside(board);
    }
    reply->type = H2AD_REPLY | H2AD_READ;
    reply->piece.total = (uint32_t)total;
    return H2AD_DONE;
}
