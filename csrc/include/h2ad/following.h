/* The closed loop over a tracker: search, steer at the one track, and search again when it is lost.
 * It decides each block's codes and gain, and the caller sets them, captures and estimates. */
#ifndef H2AD_FOLLOWING_H
#define H2AD_FOLLOWING_H

#include "h2ad/tracking.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h2ad_follower_options {
    int shifter_bits; /* from 1 to 8; 0 never steers */
    /* One code leaves this array aliases. So a track is steered at before it is confirmed, and a
     * steered block counts only if it is about as strong as the search promised. */
    bool prove;
    int search_every; /* while steering, one block of this many searches for further sources */
    /* The gain starts at the most, and falls while the ADC clips. Equal ones hold it. */
    double least_gain_db, most_gain_db;
} h2ad_follower_options;

typedef struct h2ad_follower {
    /* For the next block: the search codes, or else h2ad_follower_codes(); and the gain. */
    bool steering;
    h2ad_direction aim;
    double gain_db;

    h2ad_array array;
    h2ad_follower_options options;
    h2ad_tracker *tracker;
    bool aimed;         /* `aim` has been set */
    double promised_db; /* the track's SNR in the last search */
    int steered_blocks; /* since that search */
    int refusals;       /* steered blocks in a row that did not show the track */
    int unclipped;      /* blocks in a row */
} h2ad_follower;

/* For a valid array. The tracker, and a general array's description, must stay in place. */
h2ad_error h2ad_follower_init(h2ad_follower *follower, const h2ad_array *array,
                              h2ad_tracker *tracker, const h2ad_follower_options *options);

/* While `steering`: one code an antenna, which points every channel at `aim`. */
void h2ad_follower_codes(const h2ad_follower *follower, uint8_t *codes);

/* Feed the tracker the result of a block that was taken as the follower asked, `elapsed` blocks
 * after the last, and decide the next. */
h2ad_error h2ad_follower_update(h2ad_follower *follower, const h2ad_result *result, double elapsed);

#ifdef __cplusplus
}
#endif
#endif
