#include "h2ad/message.h"

#include "base/arena.h"
#include "wire.h"

static void text(h2ad_wire *wire, char field[H2AD_MAX_TEXT]) {
    const char *end = memchr(field, 0, H2AD_MAX_TEXT);
    const int length = wire_small(wire, end ? (int)(end - field) : -1, 1, H2AD_MAX_TEXT - 1);
    wire_bytes(wire, field, (size_t)length);
}

static void direction(h2ad_wire *wire, h2ad_direction *field) {
    WIRE(wire, field->angle);
    WIRE(wire, field->elevation);
}

static void general_array(h2ad_wire *wire, h2ad_general_array *field) {
    wire_u16(wire, &field->channels);
    wire_u16(wire, &field->antennas);
    wire_u16(wire, &field->feeds);
    wire_flag(wire, &field->channel_noise);
    wire_u8(wire, &field->view.angles, 2);
    WIRE(wire, field->view.azimuth);
    WIRE(wire, field->view.elevation);
    WIRE(wire, field->view.normal);
    wire_flag(wire, &field->view.one_side);
    WIRE(wire, field->view.first_azimuth);
}

static void array(h2ad_wire *wire, h2ad_array *field, h2ad_general_array *general) {
    field->kind = (h2ad_kind)wire_small(wire, (int)field->kind, 1, H2AD_GENERAL_ARRAY);
    if (field->kind == H2AD_GENERAL_ARRAY) {
        general_array(wire, general);
        return;
    }
    if (field->kind == H2AD_VECTOR_SENSOR) {
        wire_flag(wire, &field->vector.physical_h);
        wire_flag(wire, &field->vector.polarization_known);
        WIRE(wire, field->vector.gamma);
        WIRE(wire, field->vector.eta);
        return;
    }
    wire_flag(wire, &field->line.coherent);
    WIRE(wire, field->line.spacing);
    wire_u8(wire, &field->line.groups, H2AD_MAX_GROUPS);
    for (int q = 0; q < field->line.groups; q++) {
        wire_u16(wire, &field->line.subarray_size[q]);
        wire_u16(wire, &field->line.subarrays[q]);
    }
}

static void description(h2ad_wire *wire, h2ad_description *field) {
    WIRE(wire, field->arithmetic_revision);
    WIRE(wire, field->capabilities);
    array(wire, &field->array, &field->general);
    wire_u8(wire, &field->shifter_bits, H2AD_MAX_SHIFTER_BITS);
    wire_u16(wire, &field->full_scale);
    WIRE(wire, field->max_snapshots);
    wire_u8(wire, &field->max_looks, H2AD_MAX_BOARD_LOOKS);
    WIRE(wire, field->buffer_bytes);
    WIRE(wire, field->tone_frequency);
    WIRE(wire, field->min_gain_db);
    WIRE(wire, field->max_gain_db);
    WIRE(wire, field->sample_rate);
    WIRE(wire, field->frequency);
    text(wire, field->name);
    text(wire, field->methods);
}

static void settings(h2ad_wire *wire, h2ad_settings *field) {
    WIRE(wire, field->serial);
    WIRE(wire, field->gain_db);
}

/* The rest of the message. */
static void data(h2ad_wire *wire, h2ad_piece *field) {
    if (!wire->writing) {
        field->length = wire->left;
    }
    wire->failed |= field->length > H2AD_MAX_PIECE;
    wire_bytes(wire, field->bytes, field->length);
}

static void piece(h2ad_wire *wire, h2ad_piece *field) {
    WIRE(wire, field->total);
    WIRE(wire, field->offset);
    data(wire, field);
}

static void tone(h2ad_wire *wire, int *field) {
    int16_t channel = (int16_t)*field;
    wire->failed |= channel != *field;
    WIRE(wire, channel);
    *field = channel;
}

static void estimator(h2ad_wire *wire, h2ad_estimator_choice *field) {
    h2ad_options *options = &field->options;
    text(wire, field->method);
    wire_u8(wire, &options->sources, UINT8_MAX);
    wire_u16(wire, &options->smoothing);
    WIRE(wire, options->noise_bandwidth);
    WIRE(wire, options->power_spread_db);
    wire_flag(wire, &options->keep_dc);
    wire_flag(wire, &options->view_known);
    if (options->view_known) {
        WIRE(wire, options->view_azimuth);
        WIRE(wire, options->view_elevation);
    }
}

static void references(h2ad_wire *wire, h2ad_acquisition *field) {
    wire_u8(wire, &field->reference_count, H2AD_MAX_GROUPS);
    for (int i = 0; i < field->reference_count; i++) {
        wire_u16(wire, &field->references[i]);
    }
}

static bool has_bits(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits != 0;
}

/* Bit for bit: elevations and polarizations are left out where all are +0. */
static void optional_fields(const h2ad_result *result, bool *elevations, bool *polarizations) {
    for (int i = 0; i < result->count && i < H2AD_MAX_SOURCES; i++) {
        const h2ad_source *source = &result->sources[i];
        *elevations |= has_bits(source->direction.elevation) || has_bits(source->std.elevation);
        *polarizations |= has_bits(source->gamma) || has_bits(source->eta);
    }
    for (int i = 0; i < result->alias_count && i < H2AD_MAX_ALIASES; i++) {
        *elevations |= has_bits(result->aliases[i].elevation);
    }
}

static void result(h2ad_wire *wire, h2ad_result *field) {
    bool elevations = false, polarizations = false;
    optional_fields(field, &elevations, &polarizations);
    field->status = (h2ad_status)wire_small(wire, (int)field->status, 1, H2AD_STATUS_NO_SIGNAL);
    field->reason = (h2ad_reason)wire_small(wire, (int)field->reason, 1, H2AD_REASON_LAST);
    wire_u8(wire, &field->count, H2AD_MAX_SOURCES);
    wire_u8(wire, &field->alias_count, H2AD_MAX_ALIASES);
    wire_u8(wire, &field->dead_count, H2AD_MAX_DEAD);
    wire_flag(wire, &elevations);
    wire_flag(wire, &polarizations);
    for (int i = 0; i < field->count; i++) {
        h2ad_source *source = &field->sources[i];
        WIRE(wire, source->direction.angle);
        WIRE(wire, source->std.angle);
        WIRE(wire, source->snr_db);
        WIRE(wire, source->systematic);
        if (elevations) {
            WIRE(wire, source->direction.elevation);
            WIRE(wire, source->std.elevation);
        }
        if (polarizations) {
            WIRE(wire, source->gamma);
            WIRE(wire, source->eta);
        }
    }
    for (int i = 0; polarizations && i < H2AD_VECTOR_MAX_SOURCES; i++) {
        WIRE(wire, field->unpolarized[i]);
    }
    for (int i = 0; i < field->alias_count; i++) {
        WIRE(wire, field->aliases[i].angle);
        if (elevations) {
            WIRE(wire, field->aliases[i].elevation);
        }
    }
    for (int i = 0; i < field->dead_count; i++) {
        WIRE(wire, field->dead[i]);
    }
}

static void report(h2ad_wire *wire, h2ad_report *field) {
    WIRE(wire, field->block);
    WIRE(wire, field->snapshots);
    WIRE(wire, field->settings_serial);
    WIRE(wire, field->capture_ns);
    WIRE(wire, field->plan_ns);
    WIRE(wire, field->compute_ns);
    WIRE(wire, field->clipped);
    wire_flag(wire, &field->has_result);
    if (field->has_result) {
        field->result.clipped = field->clipped;
        result(wire, &field->result);
    }
}

static void counters(h2ad_wire *wire, h2ad_counters *field) {
    WIRE(wire, field->uptime_ns);
    WIRE(wire, field->frames);
    WIRE(wire, field->damaged);
    WIRE(wire, field->commands);
    WIRE(wire, field->repeats);
    WIRE(wire, field->failures);
    WIRE(wire, field->blocks);
    WIRE(wire, field->dropped);
    WIRE(wire, field->stack_bytes);
    wire_flag(wire, &field->streaming);
}

static void scenario(h2ad_wire *wire, h2ad_scenario *field) {
    wire_flag(wire, &field->restore);
    wire_u8(wire, &field->count, H2AD_MAX_SOURCES);
    for (int i = 0; i < field->count; i++) {
        h2ad_scene_source *source = &field->sources[i];
        direction(wire, &source->direction);
        direction(wire, &source->rate);
        WIRE(wire, source->snr_db);
        WIRE(wire, source->gamma);
        WIRE(wire, source->eta);
        wire_u8(wire, &source->waveform, UINT8_MAX);
        WIRE(wire, source->first);
        WIRE(wire, source->end);
    }
}

static void request_body(h2ad_wire *wire, h2ad_message *message) {
    switch (message->type) {
    case H2AD_HELLO:
    case H2AD_STOP_STREAM:
    case H2AD_COUNTERS:
    case H2AD_STORE_CALIBRATION:
        break;
    case H2AD_ECHO:
        data(wire, &message->piece);
        break;
    case H2AD_WRITE:
    case H2AD_PUSH:
        wire_u8(wire, &message->piece.region, UINT8_MAX);
        piece(wire, &message->piece);
        break;
    case H2AD_READ:
        wire_u8(wire, &message->piece.region, UINT8_MAX);
        WIRE(wire, message->piece.offset);
        wire_u8(wire, &message->piece.count, UINT8_MAX);
        break;
    case H2AD_SET_GAIN:
        WIRE(wire, message->gain_db);
        break;
    case H2AD_SET_TONE:
        tone(wire, &message->tone);
        break;
    case H2AD_TUNE_TONE:
        wire_flag(wire, &message->second_tone);
        break;
    case H2AD_SET_ESTIMATOR:
        estimator(wire, &message->estimator);
        break;
    case H2AD_CAPTURE:
    case H2AD_ESTIMATE:
        WIRE(wire, message->acquisition.snapshots);
        break;
    case H2AD_COVARIANCE:
        WIRE(wire, message->acquisition.snapshots);
        references(wire, &message->acquisition);
        break;
    case H2AD_START_STREAM:
        WIRE(wire, message->acquisition.snapshots);
        WIRE(wire, message->acquisition.period_us);
        wire_flag(wire, &message->acquisition.send_result);
        wire_flag(wire, &message->acquisition.send_samples);
        break;
    case H2AD_SET_SCENE:
        scenario(wire, &message->scenario);
        break;
    default:
        wire->failed = true;
    }
}

static void reply_body(h2ad_wire *wire, h2ad_message *message) {
    switch (message->type) {
    case H2AD_REPLY | H2AD_SET_TONE:
    case H2AD_REPLY | H2AD_TUNE_TONE:
    case H2AD_REPLY | H2AD_STORE_CALIBRATION:
    case H2AD_REPLY | H2AD_SET_ESTIMATOR:
    case H2AD_REPLY | H2AD_START_STREAM:
    case H2AD_REPLY | H2AD_STOP_STREAM:
        break;
    case H2AD_REPLY | H2AD_HELLO:
        settings(wire, &message->settings);
        description(wire, &message->description);
        break;
    case H2AD_REPLY | H2AD_ECHO:
        data(wire, &message->piece);
        break;
    case H2AD_REPLY | H2AD_WRITE:
        settings(wire, &message->settings);
        WIRE(wire, message->received);
        break;
    case H2AD_REPLY | H2AD_SET_GAIN:
        settings(wire, &message->settings);
        break;
    case H2AD_REPLY | H2AD_READ:
        WIRE(wire, message->piece.total);
        break;
    case H2AD_PIECE:
        piece(wire, &message->piece);
        break;
    case H2AD_REPLY | H2AD_CAPTURE:
    case H2AD_REPLY | H2AD_COVARIANCE:
    case H2AD_REPLY | H2AD_ESTIMATE:
        report(wire, &message->report);
        break;
    case H2AD_REPLY | H2AD_COUNTERS:
        counters(wire, &message->counters);
        break;
    case H2AD_REPLY | H2AD_SET_SCENE:
        WIRE(wire, message->next_block);
        break;
    case H2AD_STREAM_SAMPLES:
        WIRE(wire, message->piece.sequence);
        piece(wire, &message->piece);
        break;
    case H2AD_STREAM_BLOCK:
        WIRE(wire, message->report.sequence);
        report(wire, &message->report);
        break;
    case H2AD_FAILURE:
        wire_u8(wire, &message->failure.code, UINT8_MAX);
        text(wire, message->failure.text);
        break;
    default:
        wire->failed = true;
    }
}

static void header(h2ad_wire *wire, h2ad_message *message) {
    wire_u8(wire, &message->version, UINT8_MAX);
    wire_u8(wire, &message->type, UINT8_MAX);
    WIRE(wire, message->session);
    WIRE(wire, message->id);
}

static void body(h2ad_wire *wire, h2ad_message *message) {
    if (message->type & H2AD_REPLY) {
        reply_body(wire, message);
    } else {
        request_body(wire, message);
    }
}

H2AD_OWN_FRAME size_t h2ad_message_frame(h2ad_message *message, uint8_t *frame) {
    uint8_t bytes[H2AD_MAX_MESSAGE];
    h2ad_wire wire = {bytes, sizeof bytes, true, false};
    header(&wire, message);
    body(&wire, message);
    return wire.failed ? 0 : h2ad_frame_encode(bytes, sizeof bytes - wire.left, frame);
}

size_t h2ad_push_frames(h2ad_message *message, const uint8_t *bytes, size_t count, size_t size,
                        uint8_t *frames) {
    h2ad_piece *part = &message->piece;
    size_t length = 0;
    message->type = H2AD_PUSH;
    for (size_t at = 0; at < count && size > 0 && size <= H2AD_MAX_PIECE; at += size) {
        message->id = (uint16_t)(message->id % UINT16_MAX + 1);
        part->length = count - at < size ? count - at : size;
        memcpy(part->bytes, bytes + at, part->length);
        length += h2ad_message_frame(message, frames + length);
        part->offset += (uint32_t)part->length;
    }
    return length;
}

h2ad_failure_code h2ad_message_parse(h2ad_deframer *deframer, h2ad_message *message) {
    h2ad_wire wire = {deframer->bytes, deframer->length, false, false};
    memset(message, 0, sizeof *message);
    header(&wire, message);
    if (message->version != H2AD_PROTOCOL_VERSION) {
        return H2AD_FAIL_VERSION;
    }
    body(&wire, message);
    return wire.failed || wire.left != 0 ? H2AD_FAIL_MALFORMED : H2AD_FAIL_NONE;
}
