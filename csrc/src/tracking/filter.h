/* One track's Kalman filter, on the unit sphere. Lengths on the sphere are degrees. */
#ifndef H2AD_TRACKING_FILTER_H
#define H2AD_TRACKING_FILTER_H

#include "h2ad/tracking.h"
#include "manifold/ray.h"

typedef struct h2ad_bearing {
    h2ad_vector position;
    double variance;       /* of the random error, along each axis */
    double systematic_std; /* of the error that is the same in every block */
} h2ad_bearing;

/* A bearing at `direction`, which may be an alias, with the errors of `source`. */
h2ad_bearing h2ad_bearing_at(h2ad_direction direction, const h2ad_source *source);

void h2ad_filter_start(h2ad_track_filter *filter, const h2ad_bearing *bearing,
                       const h2ad_tracker_options *options);
void h2ad_filter_predict(h2ad_track_filter *filter, double elapsed);
/* The great-circle distance to a bearing. */
double h2ad_filter_distance(const h2ad_track_filter *filter, const h2ad_bearing *bearing);
/* `axes` is 1 or 2, and `elapsed` is that of the prediction. */
void h2ad_filter_correct(h2ad_track_filter *filter, const h2ad_bearing *bearing, int axes,
                         double elapsed, const h2ad_tracker_options *options);
/* The whole standard error of its position. */
double h2ad_filter_std(const h2ad_track_filter *filter);
/* Azimuth is from -180 to 180. */
void h2ad_filter_read(const h2ad_track_filter *filter, h2ad_direction *direction,
                      h2ad_direction *rate);

#endif
