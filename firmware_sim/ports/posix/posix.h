/* The POSIX port: the firmware and a simulated radio, on a file descriptor that stands for a serial
 * line, with that line's speed and its faults. */
#ifndef H2AD_POSIX_H
#define H2AD_POSIX_H

#include "faults.h"
#include "h2ad/simulated.h"

/* Zeros are a sound line. */
typedef struct h2ad_line_faults {
    double bit_errors, lost_bytes; /* the share of bytes, each way */
    double delay;                  /* seconds before each frame that the board sends */
    uint32_t reset, unplug;        /* once, in place of sending this frame, counted from 1 */
    bool silent;
    bool stopped_clock;
    /* Other firmware: */
    int protocol;
    uint32_t revision;
    bool arithmetic; /* the last bit of each result's first angle is wrong */
} h2ad_line_faults;

/* What it points to must stay in place. */
typedef struct h2ad_posix_config {
    /* The caller sets array, isa, codes, looks, frequency, texts, samples and buffer_bytes. */
    h2ad_board_config board;
    h2ad_simulation simulation;
    h2ad_line_faults faults;
    h2ad_radio_faults radio_faults;
    uint32_t baud;  /* 0 for no pacing */
    uint32_t speed; /* termios's name for `baud`: a terminal set to another gets garbage */
} h2ad_posix_config;

typedef struct h2ad_posix_port h2ad_posix_port;

typedef enum h2ad_posix_end {
    H2AD_SERVING = 0,
    H2AD_STOPPED,
    H2AD_HUNG_UP,
    H2AD_UNPLUGGED
} h2ad_posix_end;

/* What the port does not need of `memory` is the estimators'. */
h2ad_error h2ad_posix_init(const h2ad_posix_config *config, void *memory, size_t bytes,
                           h2ad_posix_port **port);

/* Serve the non-blocking descriptor `line` until it closes or `stop` can be read. The board keeps
 * its state for the next call. */
h2ad_posix_end h2ad_posix_serve(h2ad_posix_port *port, int line, int stop);

#endif
