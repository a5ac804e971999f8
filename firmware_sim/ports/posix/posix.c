#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */
#include "posix.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "base/arena.h"

enum { NS_PER_MS = 1000000, NS_PER_S = 1000000000, BITS_A_BYTE = 10, BURSTS_A_SECOND = 200 };
enum { QUEUE_BYTES = 16384, LINGER_NS = 200000, REST_FOR_LATENESS = 20 };

/* One direction of the line. */
typedef struct wire {
    uint64_t free_ns; /* when the bytes so far will have passed */
    uint64_t bytes;
    uint64_t stream; /* which random numbers damage it */
    /* A system call takes longer than a frame, so each serves many. */
    size_t first, end;
    uint8_t queue[QUEUE_BYTES];
} wire;

struct h2ad_posix_port {
    h2ad_posix_config config;
    void *radio_memory, *general_memory, *fault_memory, *board_memory;
    size_t radio_bytes, general_bytes, board_bytes;
    h2ad_split flash; /* a stored calibration */
    h2ad_board *board;
    uint64_t boot_ns, rest_until_ns;
    int line, stop;
    h2ad_posix_end end;
    bool resetting;
    bool more_waits; /* on a paced line, bytes follow the last ones received without a gap */
    uint32_t frames_sent;
    wire in, out;
};

static uint64_t monotonic_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_S + (uint64_t)now.tv_nsec;
}

static uint64_t clock_ns(void *context) {
    const h2ad_posix_port *port = context;
    return port->config.faults.stopped_clock ? 0 : monotonic_ns() - port->boot_ns;
}

/* Sleep until the line has `events`, if any, or the time is up, or the port must stop. */
static bool await(h2ad_posix_port *port, short events, uint64_t wait_ns) {
    struct pollfd watched[2] = {{port->stop, POLLIN, 0}, {events ? port->line : -1, events, 0}};
    if (poll(watched, 2, (int)((wait_ns + NS_PER_MS - 1) / NS_PER_MS)) > 0 && watched[0].revents) {
        port->end = H2AD_STOPPED;
    }
    return !port->end && watched[1].revents != 0;
}

/* Wait while `count` bytes pass. Debts under a millisecond, which poll() cannot sleep, add up.
 * Bytes that `follow` the last without a gap make up for any oversleeping. */
static void pace(h2ad_posix_port *port, wire *way, size_t count, bool follow) {
    if (port->config.baud == 0) {
        return;
    }
    const uint64_t now = monotonic_ns();
    const uint64_t start = follow || way->free_ns + NS_PER_MS > now ? way->free_ns : now;
    way->free_ns = start + (uint64_t)count * BITS_A_BYTE * NS_PER_S / port->config.baud;
    if (way->free_ns > now + NS_PER_MS) {
        await(port, 0, way->free_ns - now - NS_PER_MS);
    }
}

static bool wrong_speed(const h2ad_posix_port *port) {
    struct termios terminal;
    return port->config.speed != 0 && tcgetattr(port->line, &terminal) == 0 &&
           cfgetospeed(&terminal) != port->config.speed;
}

/* Returns how many bytes are left. */
static size_t damage(const h2ad_posix_port *port, wire *way, uint8_t *bytes, size_t count) {
    const h2ad_line_faults *faults = &port->config.faults;
    const bool garbled = wrong_speed(port);
    if (!garbled && faults->bit_errors == 0.0 && faults->lost_bytes == 0.0) {
        return count;
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        const double draw =
            h2ad_scene_uniform(port->config.simulation.seed ^ way->stream, way->bytes++, 0);
        uint8_t byte = bytes[i];
        if (garbled) {
            /* A receiver at the wrong speed sees long runs of one level, and so many zeros. */
            byte = draw < 0.25 ? 0 : (uint8_t)(draw * 256.0);
        } else if (draw < faults->bit_errors) {
            byte ^= (uint8_t)(1U << (int)(8.0 * draw / faults->bit_errors));
        }
        if (1.0 - draw >= faults->lost_bytes) {
            bytes[kept++] = byte;
        }
    }
    return kept;
}

static void note_failure(h2ad_posix_port *port, ssize_t done) {
    if (done == 0 || (errno != EAGAIN && errno != EINTR)) {
        port->end = H2AD_HUNG_UP;
    }
}

static void flush(h2ad_posix_port *port) {
    wire *out = &port->out;
    for (size_t at = 0; at < out->end && !port->end;) {
        const ssize_t done = write(port->line, out->queue + at, out->end - at);
        if (done > 0) {
            at += (size_t)done;
        } else {
            note_failure(port, done);
            await(port, POLLOUT, NS_PER_S);
        }
    }
    out->end = 0;
}

/* A terminal hands bytes over 4 KB at a time, and to wake an idle processor for each takes longer
 * than the work. Even a poll() of no time would sleep. On a busy machine, where a yield is long,
 * this rests. */
static void linger(h2ad_posix_port *port) {
    uint64_t now = monotonic_ns();
    const uint64_t until = now + LINGER_NS;
    int count = 0;
    while (now >= port->rest_until_ns && now < until && ioctl(port->line, FIONREAD, &count) == 0 &&
           count == 0) {
        sched_yield();
        now = monotonic_ns();
    }
    if (now > until) {
        port->rest_until_ns = now + REST_FOR_LATENESS * (now - until);
    }
}

static void refill(h2ad_posix_port *port, uint64_t wait_ns) {
    wire *in = &port->in;
    if (in->first == in->end && await(port, POLLIN, wait_ns)) {
        const ssize_t count = read(port->line, in->queue, sizeof in->queue);
        in->first = 0;
        in->end = count > 0 ? (size_t)count : 0;
        if (count <= 0) {
            note_failure(port, count);
        }
    }
}

static size_t receive(void *context, uint8_t *bytes, size_t capacity, uint64_t wait_ns) {
    h2ad_posix_port *port = context;
    wire *in = &port->in;
    if (wait_ns > 0) {
        flush(port);
    }
    if (wait_ns > LINGER_NS && in->first == in->end && port->config.baud == 0) {
        linger(port);
    }
    refill(port, wait_ns);
    const size_t count = in->end - in->first < capacity ? in->end - in->first : capacity;
    memcpy(bytes, in->queue + in->first, count);
    in->first += count;
    if (port->config.baud != 0 && count > 0) {
        refill(port, 0);
        pace(port, in, count, port->more_waits);
        port->more_waits = in->first < in->end;
    }
    return damage(port, in, bytes, count);
}

/* Rewrite a frame as other firmware would have sent it. */
static size_t impersonate(const h2ad_line_faults *faults, uint8_t *frame, size_t length) {
    h2ad_deframer deframer = {0};
    h2ad_message message;
    size_t taken = 0;
    h2ad_deframe(&deframer, frame, length, &taken);
    h2ad_message_parse(&deframer, &message);
    if (faults->protocol != 0) {
        message.version = faults->protocol;
    }
    if (faults->revision != 0 && message.type == (H2AD_REPLY | H2AD_HELLO)) {
        message.description.arithmetic_revision = faults->revision;
    }
    if (faults->arithmetic &&
        (message.type == (H2AD_REPLY | H2AD_ESTIMATE) || message.type == H2AD_STREAM_BLOCK)) {
        *(uint8_t *)&message.report.result.sources[0].direction.angle ^= 1U;
    }
    return h2ad_message_frame(&message, frame);
}

static void send_frame(void *context, const uint8_t *frame, size_t length) {
    h2ad_posix_port *port = context;
    const h2ad_line_faults *faults = &port->config.faults;
    port->frames_sent++;
    port->resetting |= faults->reset != 0 && port->frames_sent == faults->reset;
    if (faults->unplug != 0 && port->frames_sent == faults->unplug) {
        port->end = H2AD_UNPLUGGED;
    }
    if (port->end || port->resetting || faults->silent) {
        return;
    }
    uint8_t bytes[H2AD_MAX_FRAME];
    const bool more_follows = length > H2AD_MAX_PIECE && port->config.baud == 0;
    memcpy(bytes, frame, length);
    if (faults->protocol != 0 || faults->revision != 0 || faults->arithmetic) {
        length = impersonate(faults, bytes, length);
    }
    if (faults->delay > 0.0) {
        await(port, 0, (uint64_t)(faults->delay * NS_PER_S));
    }
    wire *out = &port->out;
    length = damage(port, out, bytes, length);
    const size_t burst =
        port->config.baud ? 1 + port->config.baud / BITS_A_BYTE / BURSTS_A_SECOND : length;
    for (size_t at = 0; at < length && !port->end; at += burst) {
        const size_t count = length - at < burst ? length - at : burst;
        pace(port, out, count, at > 0);
        memcpy(out->queue + out->end, bytes + at, count);
        out->end += count;
        if (!more_follows || out->end > QUEUE_BYTES / 4) {
            flush(port);
        }
    }
}

static bool store_calibration(void *context, const double *re, const double *im, size_t channels) {
    h2ad_posix_port *port = context;
    h2ad_array *array = &port->config.board.array;
    port->config.simulation.calibrated = false;
    array->calibration_re = re ? memcpy(port->flash.re, re, channels * sizeof *re) : NULL;
    array->calibration_im = im ? memcpy(port->flash.im, im, channels * sizeof *im) : NULL;
    return true;
}

static h2ad_error boot(h2ad_posix_port *port) {
    h2ad_board_config config = port->config.board;
    config.name = "pyh2ad simulated board (POSIX)";
    config.methods = config.array.kind == H2AD_LINE_ARRAY      ? h2ad_line_methods
                     : config.array.kind == H2AD_VECTOR_SENSOR ? h2ad_vector_methods
                                                               : h2ad_general_methods;
    config.schedules = h2ad_board_schedules();
    config.store_calibration = store_calibration;
    config.system =
        (h2ad_system){port, receive, send_frame, clock_ns, NULL, config.system.buffer_bytes};
    port->boot_ns = monotonic_ns();
    port->resetting = false;
    h2ad_error error = h2ad_simulation_init(&port->config.simulation, port->radio_memory,
                                            port->radio_bytes, &config);
    if (error == H2AD_SUCCESS) {
        error = h2ad_simulation_add_general(port->general_memory, port->general_bytes, &config);
    }
    if (error != H2AD_SUCCESS) {
        return error;
    }
    h2ad_add_faults(&port->config.radio_faults, port->fault_memory, &config);
    return h2ad_board_init(&config, port->board_memory, port->board_bytes, &port->board);
}

h2ad_error h2ad_posix_init(const h2ad_posix_config *config, void *memory, size_t bytes,
                           h2ad_posix_port **port) {
    if (!memory || h2ad_array_refusal(&config->board.array)) {
        return H2AD_ERROR_ARGUMENT;
    }
    const size_t radio_bytes = h2ad_simulation_bytes(&config->board.array);
    h2ad_arena arena = h2ad_arena_over(memory);
    h2ad_posix_port *made = h2ad_take(&arena, sizeof *made);
    void *radio_memory = h2ad_take(&arena, radio_bytes);
    const size_t general_bytes = h2ad_simulation_general_bytes(&config->board.array);
    void *general_memory = h2ad_take(&arena, general_bytes);
    void *fault_memory = h2ad_take(&arena, h2ad_faults_bytes(&config->board));
    const h2ad_split flash =
        h2ad_take_split(&arena, (size_t)h2ad_array_channels(&config->board.array));
    if (bytes < h2ad_arena_bytes(&arena)) {
        return H2AD_ERROR_MEMORY;
    }
    *made = (h2ad_posix_port){.config = *config,
                              .radio_memory = radio_memory,
                              .radio_bytes = radio_bytes,
                              .general_memory = general_memory,
                              .general_bytes = general_bytes,
                              .fault_memory = fault_memory,
                              .flash = flash,
                              .board_memory = h2ad_take(&arena, 0),
                              .board_bytes = bytes - h2ad_arena_bytes(&arena),
                              .in.stream = 1ULL << 62,
                              .out.stream = 1ULL << 63};
    *port = made;
    return boot(made);
}

h2ad_posix_end h2ad_posix_serve(h2ad_posix_port *port, int line, int stop) {
    port->line = line;
    port->stop = stop;
    port->end = H2AD_SERVING;
    port->in.first = port->in.end = port->out.end = 0;
    while (!port->end) {
        h2ad_board_poll(port->board);
        if (port->resetting && boot(port) != H2AD_SUCCESS) {
            return H2AD_UNPLUGGED;
        }
    }
    return port->end;
}
