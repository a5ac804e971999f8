/* One track's Kalman filter, on the unit sphere. Lengths on the sphere are degrees. */
#ifndef H2AD_TRACKING_FILTER_H
#define H2AD_TRACKING_FILTER_H

#include "h2ad/tracking.h"

typedef struct h2ad_bearing {
    double position[3];
    double variance; /* along each axis */
} h2ad_bearing;

h2ad_bearing h2ad_bearing_at(h2ad_direction direction, h2ad_direction std);

void h2ad_filter_start(h2ad_track_filter *filter, const h2ad_bearing *bearing,
                       const h2ad_tracker_options *options);
void h2ad_filter_predict(h2ad_track_filter *filter, double elapsed);
/* The great-circle distance to a bearing. */
double h2ad_filter_distance(const h2ad_track_filter *filter, const h2ad_bearing *bearing);
/* `axes` is 1 or 2, and `elapsed` is that of the prediction. */
void h2ad_filter_correct(h2ad_track_filter *filter, const h2ad_bearing *bearing, int axes,
                         double elapsed, const h2ad_tracker_options *options);
/* Azimuth is from -180 to 180. */
void h2ad_filter_read(const h2ad_track_filter *filter, h2ad_direction *direction,
                      h2ad_direction *rate);

#endif
