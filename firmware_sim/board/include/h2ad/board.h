/* The firmware: a command loop over a port's hardware, in memory that the port supplies. */
#ifndef H2AD_BOARD_H
#define H2AD_BOARD_H

#include "h2ad/hardware.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Lets a board estimate from a schedule of codes. Only a port that calls it links that code. */
const struct h2ad_schedules *h2ad_board_schedules(void);

/* It is copied, but what it points to must stay in place. */
typedef struct h2ad_board_config {
    const char *name;
    h2ad_array array;                  /* phases are ignored; a calibration is that of power-on */
    const h2ad_method *const *methods; /* ended by NULL; only these are linked */
    h2ad_isa isa;
    int shifter_bits;                /* 0 without shifters */
    const uint8_t *codes;            /* of power-on, [looks][antennas]; NULL for zeros */
    int full_scale;                  /* the ADC's largest sample */
    double min_gain_db, max_gain_db; /* power-on is at the gain nearest 0 dB */
    double sample_rate, frequency;   /* hertz; 0 if unknown */
    h2ad_system system;
    h2ad_radio radio;
    int16_t *samples;       /* [channels][max_snapshots][2], aligned to 4 bytes */
    uint32_t max_snapshots; /* of all of a block's looks together */

    /* The rest are optional. */
    int looks;                              /* of `codes`; 0 for one */
    const struct h2ad_schedules *schedules; /* h2ad_board_schedules() */
    int16_t *spare_samples;                 /* as `samples`, for the radio's begin_capture */
    const char *serial_number, *build;      /* for a tester's reports */
    /* The test tone's, in cycles a snapshot; positive if it turns from I toward Q. */
    double tone_frequency;
    /* Keep the channels' gains for the next power-on's `array`, or with NULLs forget them. It gets
     * the system's context. */
    bool (*store_calibration)(void *context, const double *re, const double *im, size_t channels);
} h2ad_board_config;

typedef struct h2ad_board h2ad_board;

/* NULL for a valid configuration, or else a sentence that names the cause. */
const char *h2ad_board_refusal(const h2ad_board_config *config);

/* The least memory for a valid array. What is given beyond it holds the estimator's plan and
 * scratch, or a covariance; a request that needs more fails with H2AD_FAIL_MEMORY. */
size_t h2ad_board_bytes(const h2ad_array *array);

/* The most looks of a schedule, with this many shifters. */
size_t h2ad_board_most_looks(size_t antennas);

/* Build the board in `memory`, which must then stay in place, and set the radio's codes and gain,
 * with the test tone off. H2AD_ERROR_UNSUPPORTED means that the radio did not take them. */
h2ad_error h2ad_board_init(const h2ad_board_config *config, void *memory, size_t bytes,
                           h2ad_board **board);

/* Serve what has arrived, and take one step of any stream, or of h2ad/alone.h's loop. Call it for
 * ever. */
void h2ad_board_poll(h2ad_board *board);

#ifdef __cplusplus
}
#endif
#endif
