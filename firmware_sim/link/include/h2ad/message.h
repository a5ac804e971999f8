/* The messages between a host and a board. docs/protocol.md gives their bytes and their meaning. */
#ifndef H2AD_MESSAGE_H
#define H2AD_MESSAGE_H

#include "h2ad/estimator.h"
#include "h2ad/frame.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    H2AD_PROTOCOL_VERSION = 2,
    H2AD_MAX_PIECE = 1024, /* bytes of a long transfer in one message */
    H2AD_MAX_TEXT = 256,   /* with the final NUL, which is not sent */
    H2AD_MAX_SHIFTER_BITS = 8,
    H2AD_MAX_BOARD_LOOKS = 32,
    H2AD_TONE_OFF = -2,
    H2AD_TONE_ALL = -1
};

typedef enum h2ad_message_type {
    H2AD_HELLO = 1,
    H2AD_ECHO,
    H2AD_WRITE,
    H2AD_READ,
    H2AD_SET_GAIN,
    H2AD_SET_TONE,
    H2AD_SET_ESTIMATOR,
    H2AD_CAPTURE,
    H2AD_COVARIANCE,
    H2AD_ESTIMATE,
    H2AD_START_STREAM,
    H2AD_STOP_STREAM,
    H2AD_COUNTERS,
    H2AD_SET_SCENE,
    H2AD_TUNE_TONE,
    H2AD_STORE_CALIBRATION,
    H2AD_PUSH, /* a piece of a WRITE, which gets no reply */
    H2AD_COMMANDS,

    H2AD_REPLY = 0x80, /* added to the command */
    H2AD_STREAM_SAMPLES = 0xF0,
    H2AD_STREAM_BLOCK,
    H2AD_PIECE, /* of a READ, ahead of its reply */
    H2AD_FAILURE = 0xFF
} h2ad_message_type;

typedef enum h2ad_failure_code {
    H2AD_FAIL_NONE = 0,
    H2AD_FAIL_VERSION,     /* the request is of another protocol version */
    H2AD_FAIL_DAMAGED,     /* a frame failed its CRC: send the request again */
    H2AD_FAIL_NO_SESSION,  /* the board has reset, or another host has said hello */
    H2AD_FAIL_STALE,       /* an id older than the last one run */
    H2AD_FAIL_MALFORMED,   /* an unknown command, or a body of the wrong length */
    H2AD_FAIL_ARGUMENT,    /* a value out of range */
    H2AD_FAIL_UNSUPPORTED, /* this board lacks the hardware or the method */
    H2AD_FAIL_ORDER,       /* something else must come first */
    H2AD_FAIL_MEMORY,
    H2AD_FAIL_ESTIMATOR, /* it refused the array or the options, or failed */
    H2AD_FAIL_HARDWARE
} h2ad_failure_code;

typedef enum h2ad_capability {
    H2AD_CAN_SET_GAIN = 1,
    H2AD_CAN_TEST_TONE = 2,
    H2AD_CAN_ROUTE_TONE = 4, /* to one channel at a time */
    H2AD_CAN_SET_SCENE = 8,  /* the front end is simulated */
    H2AD_CAN_TUNE_TONE = 16,
    H2AD_CAN_STORE_CALIBRATION = 32,
    H2AD_CAN_ESTIMATE_SCHEDULES = 64
} h2ad_capability;

typedef enum h2ad_region {
    H2AD_REGION_CODES = 0,
    H2AD_REGION_CALIBRATION,
    H2AD_REGION_SAMPLES,
    H2AD_REGION_COVARIANCE,
    H2AD_REGION_SERIAL_NUMBER,
    H2AD_REGION_BUILD,
    /* The members of a general array. */
    H2AD_REGION_POSITIONS,
    H2AD_REGION_FEED,
    H2AD_REGION_WEIGHTS_RE,
    H2AD_REGION_WEIGHTS_IM,
    H2AD_REGION_COMBINER_RE,
    H2AD_REGION_COMBINER_IM,
    H2AD_REGIONS
} h2ad_region;

/* What a board is. The pointers of its arrays are not sent. */
typedef struct h2ad_description {
    uint32_t arithmetic_revision;
    uint32_t capabilities;
    h2ad_array array;
    h2ad_general_array general; /* for an array of that kind */
    int shifter_bits;           /* 0 without shifters */
    int full_scale;             /* the ADC's largest sample */
    uint32_t max_snapshots;     /* of all looks together */
    int max_looks;
    uint32_t buffer_bytes; /* of frames that a host may send ahead; 0 for one frame */
    double tone_frequency; /* cycles a snapshot; 0 if unknown */
    double min_gain_db, max_gain_db;
    double sample_rate, frequency; /* hertz; 0 if unknown */
    char name[H2AD_MAX_TEXT];
    char methods[H2AD_MAX_TEXT]; /* separated by spaces, the default first */
} h2ad_description;

typedef struct h2ad_settings {
    uint32_t serial; /* counts the changes of codes, gain and calibration */
    double gain_db;
} h2ad_settings;

/* Part of a region, or of a streamed block's samples. */
typedef struct h2ad_piece {
    int region;
    uint32_t sequence; /* of the streamed block */
    uint32_t total, offset;
    size_t length;
    uint8_t bytes[H2AD_MAX_PIECE];
    int count; /* of pieces that a READ asks for */
} h2ad_piece;

typedef struct h2ad_estimator_choice {
    char method[H2AD_MAX_TEXT];
    h2ad_options options; /* the board chooses `method`, `isa` and `full_scale` */
} h2ad_estimator_choice;

typedef struct h2ad_acquisition {
    uint32_t snapshots; /* 0 for the block that the board holds */
    /* COVARIANCE: none for whole matrices, or else one channel of each aperture, numbered in it. */
    int reference_count;
    int references[H2AD_MAX_GROUPS];
    /* START_STREAM */
    uint32_t period_us;
    bool send_result, send_samples;
} h2ad_acquisition;

/* One block, and what was made of it. */
typedef struct h2ad_report {
    uint32_t sequence; /* in its stream */
    uint32_t block;    /* counted from power-on; UINT32_MAX for samples that were written */
    uint32_t snapshots, settings_serial;
    uint64_t capture_ns, plan_ns, compute_ns;
    double clipped; /* the share of the samples */
    bool has_result;
    h2ad_result result;
} h2ad_report;

typedef struct h2ad_counters {
    uint64_t uptime_ns;
    uint32_t frames, damaged;             /* that arrived whole, and that did not */
    uint32_t commands, repeats, failures; /* run; asked for again; run and failed */
    uint32_t blocks, dropped;
    uint32_t stack_bytes; /* the most used; 0 if unknown */
    bool streaming;
} h2ad_counters;

/* A simulated source. Blocks count from the one at which its scene was set. */
typedef struct h2ad_scene_source {
    h2ad_direction direction; /* in the middle of block `first` */
    h2ad_direction rate;      /* degrees a block */
    double snr_db, gamma, eta;
    int waveform; /* 0 Gaussian, 1 tone, 2 QPSK; on a host also 3 16-QAM, 4 shaped QPSK, 5 FM */
    uint32_t first, end; /* it is there from block `first` to block `end` - 1 */
} h2ad_scene_source;

typedef struct h2ad_scenario {
    bool restore; /* go back to the scene of power-on */
    int count;
    h2ad_scene_source sources[H2AD_MAX_SOURCES];
} h2ad_scenario;

typedef struct h2ad_failure {
    int code;
    char text[H2AD_MAX_TEXT];
} h2ad_failure;

typedef struct h2ad_message {
    int version, type;
    uint16_t session, id;
    h2ad_settings settings; /* in the replies to HELLO, WRITE and SET_GAIN */
    union {
        h2ad_description description;
        h2ad_piece piece;
        double gain_db;
        int tone;
        bool second_tone;
        h2ad_estimator_choice estimator;
        h2ad_acquisition acquisition;
        h2ad_report report;
        h2ad_counters counters;
        h2ad_scenario scenario;
        uint32_t next_block;
        uint32_t received; /* bytes of a WRITE, from its start */
        h2ad_failure failure;
    };
} h2ad_message;

/* Fill `frame`, of H2AD_MAX_FRAME bytes, and return its length: 0 for an unknown type or a value
 * that its field cannot hold, which also spoils the message. */
size_t h2ad_message_frame(h2ad_message *message, uint8_t *frame);

/* Frame `count` bytes as PUSH messages, each with the next id but 0 and at most `size` bytes.
 * `message` has the last id, and the region, total and offset, and all are moved on. `frames` holds
 * H2AD_MAX_FRAME bytes for each. Returns their length. */
size_t h2ad_push_frames(h2ad_message *message, const uint8_t *bytes, size_t count, size_t size,
                        uint8_t *frames);

/* Read the message of a whole frame. It fails with H2AD_FAIL_VERSION or H2AD_FAIL_MALFORMED, and
 * then only the header's four fields are set. */
h2ad_failure_code h2ad_message_parse(h2ad_deframer *deframer, h2ad_message *message);

#ifdef __cplusplus
}
#endif
#endif
