/* An input is one byte that picks the board, then records of a kind, a length and that many bytes.
 * Chance would never find a CRC, so most kinds are framed here, and so reach the handlers. */
#include <stdlib.h>
#include <string.h>

#include "h2ad/simulated.h"

/* Two pieces of samples, and a workspace that some methods do not fit. */
enum { MAX_SNAPSHOTS = 48, CHANNELS = 6, WORKSPACE_BYTES = 48 * 1024, RADIO_BYTES = 40 * 1024 };
enum { HEADER_BYTES = 6, SESSION = 1, MOST_RECORDS = 12 };

typedef enum record_kind { RAW_BYTES, WHOLE_MESSAGE, REPEAT, COMMAND } record_kind;

typedef struct line {
    const uint8_t *incoming;
    size_t left;
    uint64_t now_ns;
} line;

static size_t receive(void *context, uint8_t *bytes, size_t capacity, uint64_t wait_ns) {
    line *self = context;
    const size_t count = self->left < capacity ? self->left : capacity;
    (void)wait_ns;
    memcpy(bytes, self->incoming, count);
    self->incoming += count;
    self->left -= count;
    return count;
}

/* Whatever it was sent, the board must say only what a host can read. */
static void send(void *context, const uint8_t *frame, size_t length) {
    static h2ad_deframer deframer;
    static h2ad_message message;
    size_t taken = 0;
    (void)context;
    if (h2ad_deframe(&deframer, frame, length, &taken) != H2AD_FRAME_WHOLE || taken != length ||
        h2ad_message_parse(&deframer, &message) != H2AD_FAIL_NONE || !(message.type & H2AD_REPLY)) {
        abort();
    }
}

static uint64_t clock_ns(void *context) {
    return ((line *)context)->now_ns += 1000000;
}

static h2ad_array array_for(uint8_t choice) {
    switch (choice % 4) {
    case 0:
        return (h2ad_array){.kind = H2AD_VECTOR_SENSOR};
    case 1:
        return (h2ad_array){.line = {1, {1}, {CHANNELS}, .spacing = 0.5}};
    default:
        return (h2ad_array){.line = {2, {2, 3}, {3, 3}, .spacing = 0.5, .coherent = choice & 1}};
    }
}

static h2ad_board *start_board(uint8_t choice, line *link, void **memory) {
    static int16_t samples[CHANNELS * MAX_SNAPSHOTS * 2];
    static unsigned char radio[RADIO_BYTES];
    static h2ad_simulation simulation;
    h2ad_board_config config = {.name = "fuzz",
                                .array = array_for(choice),
                                .system = {link, receive, send, clock_ns, NULL, 0},
                                .samples = samples,
                                .max_snapshots = MAX_SNAPSHOTS};
    config.methods = config.array.kind == H2AD_LINE_ARRAY ? h2ad_line_methods : h2ad_vector_methods;
    simulation = h2ad_default_simulation(&config.array, 1);
    simulation.scene_fixed = choice & 4;
    simulation.test_tone = !(choice & 8);
    simulation.calibrated = choice & 16;
    /* On the heap and at its exact size, so that ASan guards the workspace's end. */
    const size_t bytes = h2ad_board_bytes(&config.array) + (choice & 32 ? 256 : WORKSPACE_BYTES);
    h2ad_board *board = NULL;
    *memory = malloc(bytes);
    if (h2ad_simulation_init(&simulation, radio, sizeof radio, &config) ||
        h2ad_board_init(&config, *memory, bytes, &board)) {
        abort();
    }
    return board;
}

static void deliver(h2ad_board *board, line *link, const uint8_t *bytes, size_t count) {
    link->incoming = bytes;
    link->left = count;
    do {
        h2ad_board_poll(board);
    } while (link->left > 0);
    link->incoming = NULL;
}

static void deliver_message(h2ad_board *board, line *link, const uint8_t *bytes, size_t count) {
    uint8_t frame[H2AD_MAX_FRAME];
    deliver(board, link, frame, h2ad_frame_encode(bytes, count, frame));
}

static void deliver_command(h2ad_board *board, line *link, uint8_t command, uint8_t id,
                            const uint8_t *body, size_t count) {
    uint8_t message[H2AD_MAX_MESSAGE] = {H2AD_PROTOCOL_VERSION, command, SESSION, 0, id, 0};
    if (count <= H2AD_MAX_MESSAGE - HEADER_BYTES) {
        memcpy(message + HEADER_BYTES, body, count);
        deliver_message(board, link, message, HEADER_BYTES + count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size == 0) {
        return 0;
    }
    line link = {0};
    void *memory = NULL;
    h2ad_board *board = start_board(data[0], &link, &memory);
    uint8_t id = 1;
    deliver_command(board, &link, H2AD_HELLO, id, data, 0);
    for (size_t at = 1, records = 0; at + 3 <= size && records < MOST_RECORDS; records++) {
        const int kind = data[at] % (COMMAND + H2AD_COMMANDS);
        const size_t stated = data[at + 1] | (size_t)(data[at + 2] % 8) << 8;
        const uint8_t *bytes = data + at + 3;
        const size_t count = stated < size - at - 3 ? stated : size - at - 3;
        if (kind == RAW_BYTES) {
            deliver(board, &link, bytes, count);
        } else if (kind == WHOLE_MESSAGE) {
            deliver_message(board, &link, bytes, count);
        } else if (kind == REPEAT) {
            deliver_command(board, &link, H2AD_ECHO, id, bytes, count);
        } else {
            deliver_command(board, &link, (uint8_t)(kind - COMMAND), ++id, bytes, count);
        }
        at += 3 + count;
    }
    free(memory);
    return 0;
}
