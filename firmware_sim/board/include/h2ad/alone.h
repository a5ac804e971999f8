/* A board that needs no host: it searches, steers and tracks, and hands each result to the port.
 * A port that does not call this links none of it. */
#ifndef H2AD_ALONE_H
#define H2AD_ALONE_H

#include "h2ad/board.h"
#include "h2ad/following.h"

#ifdef __cplusplus
extern "C" {
#endif

/* It is valid only during the callback. */
typedef struct h2ad_update {
    const char *failure;       /* NULL; or why there is no report. The loop goes on. */
    const h2ad_report *report; /* the block's number, its times and its result */
    const h2ad_tracker *tracker;
    const h2ad_direction *steered; /* NULL while searching */
} h2ad_update;

typedef struct h2ad_alone_config {
    uint32_t snapshots;                  /* of each look */
    uint32_t period_us;                  /* from block to block; 0 for as fast as it can */
    const h2ad_options *estimator;       /* NULL: the board's first method, counting the sources */
    const h2ad_tracker_options *tracker; /* NULL for the defaults */
    bool keep_searching;                 /* never steer */
    bool hold_gain;                      /* do not lower it while the ADC clips */
    void (*on_update)(void *context, const h2ad_update *update);
    void *context;
} h2ad_alone_config;

/* The loop's memory. */
typedef struct h2ad_alone {
    h2ad_alone_config config;
    h2ad_tracker tracker;
    h2ad_follower follower;
    double gain_db;         /* as last asked of the radio */
    uint32_t last_sequence; /* of the blocks that the tracker has had */
} h2ad_alone;

/* From now on each h2ad_board_poll() takes a block when one is due, until a host says hello. It
 * searches with the codes of power-on, and if those are a schedule, it proves each track by
 * steering. `alone` must stay in place. H2AD_ERROR_MEMORY means that the workspace or the sample
 * buffer is too small. */
h2ad_error h2ad_board_run_alone(h2ad_board *board, const h2ad_alone_config *config,
                                h2ad_alone *alone);

#ifdef __cplusplus
}
#endif
#endif
