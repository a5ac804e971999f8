/* Tracks through a series of results: a constant-velocity Kalman filter for each source. Angles are
 * degrees, and time is counted in blocks. */
#ifndef H2AD_TRACKING_H
#define H2AD_TRACKING_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { H2AD_MAX_TRACKS = 2 * H2AD_MAX_SOURCES };

typedef struct h2ad_tracker_options {
    /* The least standard deviation of a rate's change in one block. A track raises its own while
     * its source manoeuvres. */
    double acceleration;
    double initial_rate; /* the standard deviation of a new track's rate */
    double gate;         /* a bearing may join a track within this many standard deviations */
    double least_gate;   /* and an `ok` one within this many degrees, however sure both are */
    int confirm;         /* the bearings that confirm a track */
    int coast;           /* the results in a row that a confirmed track may miss */
    /* A track that has missed too many waits where it was last seen, until this many blocks after
     * that. Its variance then grows by `drift` squared in each block. */
    double hold, drift;
} h2ad_tracker_options;

h2ad_tracker_options h2ad_default_tracker_options(void);

typedef enum h2ad_track_state {
    H2AD_TRACK_TENTATIVE = 0,
    H2AD_TRACK_CONFIRMED,
    H2AD_TRACK_COASTING /* confirmed, but not in the last result */
} h2ad_track_state;

/* The filter runs on the unit sphere, so that azimuth's wrap and the poles are ordinary places. A
 * line array's angles lie on the equator. Both axes share one covariance, which is that of the
 * random errors: the array's own error is the same in every block, and is kept beside it. */
typedef struct h2ad_track_filter {
    double position[3];
    double velocity[3]; /* tangent to the sphere */
    double position_variance, covariance, rate_variance;
    double process_noise;
    double systematic_std;    /* a running mean of the bearings' */
    double systematic_weight; /* the most that the last one could count in it */
} h2ad_track_filter;

typedef struct h2ad_track {
    uint32_t id; /* from 1 in order of confirmation; 0 while tentative */
    h2ad_track_state state;
    int source; /* which of the last result's sources fed it, or -1 */
    int hits, misses;
    h2ad_direction direction, rate;
    double std;    /* of the direction, along each axis of the sphere, the array's included */
    double snr_db; /* of the last bearing */
    h2ad_track_filter filter;
    bool held;
    double unseen;                          /* the blocks since its last bearing */
    double last_position[3], last_variance; /* the filter's, after that bearing */
} h2ad_track;

typedef struct h2ad_tracker {
    h2ad_kind kind;
    h2ad_tracker_options options;
    uint32_t last_id;
    int count;
    h2ad_track tracks[H2AD_MAX_TRACKS]; /* oldest first */
    int angles;
    double first_azimuth; /* as in a general array's view */
} h2ad_tracker;

/* For a valid array of any kind. */
h2ad_error h2ad_tracker_init_for(h2ad_tracker *tracker, const h2ad_array *array,
                                 const h2ad_tracker_options *options);

/* For a line array or a vector sensor, of which the kind says enough. */
h2ad_error h2ad_tracker_init(h2ad_tracker *tracker, h2ad_kind kind,
                             const h2ad_tracker_options *options);

/* Move the tracks on by `elapsed` blocks, from 0 to 1e9, and feed them a result. Only an `ok`
 * result starts tracks. An `ambiguous` one feeds those that expect it or one of its aliases, unless
 * it is only a constant. After an error the tracker is unchanged. */
h2ad_error h2ad_tracker_update(h2ad_tracker *tracker, const h2ad_result *result, double elapsed);

#ifdef __cplusplus
}
#endif
#endif
