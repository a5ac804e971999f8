#include "tracking/filter.h"

#include <math.h>

#include "h2ad/elementary.h"

/* Standard errors are held between these: a noise-free block reports 0, and a blind one any size.
 */
static const double LEAST_STD = 1e-6, GREATEST_STD = 180.0;
/* The process noise and the systematic error each have a memory of ten blocks. */
static const double ADAPTATION = 0.1;
static const double GREATEST_PROCESS_NOISE = 1e4;

static double dot(const double *a, const double *b) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static double clamp(double x, double least, double most) {
    return x < least ? least : x > most ? most : x;
}

h2ad_bearing h2ad_bearing_at(h2ad_direction direction, const h2ad_source *source) {
    const h2ad_direction std = source->std;
    double cos_azimuth, sin_azimuth, cos_elevation, sin_elevation;
    h2ad_cis(direction.angle / 360.0, &cos_azimuth, &sin_azimuth);
    h2ad_cis(direction.elevation / 360.0, &cos_elevation, &sin_elevation);
    const double across = std.angle * cos_elevation;
    const double worse = clamp(across > std.elevation ? across : std.elevation, 0.0, GREATEST_STD);
    const double share = clamp(source->systematic, 0.0, 1.0);
    const double random = clamp(worse * sqrt(1.0 - share), LEAST_STD, GREATEST_STD);
    return (h2ad_bearing){{cos_elevation * cos_azimuth, cos_elevation * sin_azimuth, sin_elevation},
                          random * random,
                          worse * sqrt(share)};
}

/* Move along the great circle of the tangent `step`, and carry the velocity there unturned. */
static void move(h2ad_track_filter *filter, const double *step) {
    const double length = sqrt(dot(step, step));
    if (length < 1e-100) {
        return;
    }
    double cosine, sine;
    h2ad_cis(length / 360.0, &cosine, &sine);
    double *position = filter->position, *velocity = filter->velocity;
    const double along = dot(velocity, step) / length;
    for (int i = 0; i < 3; i++) {
        const double heading = step[i] / length;
        velocity[i] += along * ((cosine - 1.0) * heading - sine * position[i]);
        position[i] = cosine * position[i] + sine * heading;
    }
    /* Rounding would otherwise lead both off the sphere. */
    const double squared = dot(position, position), radius = sqrt(squared);
    const double outward = dot(velocity, position) / squared;
    for (int i = 0; i < 3; i++) {
        velocity[i] -= outward * position[i];
        position[i] /= radius;
    }
}

/* The tangent step that leads to the bearing, and its length. */
static double step_to(const h2ad_track_filter *filter, const h2ad_bearing *bearing, double *step) {
    const double cosine = dot(filter->position, bearing->position);
    for (int i = 0; i < 3; i++) {
        step[i] = bearing->position[i] - cosine * filter->position[i];
    }
    const double sine = sqrt(dot(step, step));
    const double length = H2AD_DEGREES_PER_RADIAN * h2ad_atan2(sine, cosine);
    for (int i = 0; i < 3; i++) {
        step[i] = sine > 1e-14 ? step[i] * length / sine : 0.0;
    }
    return length;
}

/* White acceleration of this intensity, integrated over `elapsed`. */
static void add_process_noise(h2ad_track_filter *filter, double intensity, double elapsed) {
    filter->position_variance += intensity * elapsed * elapsed * elapsed / 3.0;
    filter->covariance += intensity * elapsed * elapsed / 2.0;
    filter->rate_variance += intensity * elapsed;
}

void h2ad_filter_start(h2ad_track_filter *filter, const h2ad_bearing *bearing,
                       const h2ad_tracker_options *options) {
    *filter = (h2ad_track_filter){
        .position = {bearing->position[0], bearing->position[1], bearing->position[2]},
        .position_variance = bearing->variance,
        .rate_variance = options->initial_rate * options->initial_rate,
        .process_noise = options->acceleration * options->acceleration,
        .systematic_std = bearing->systematic_std,
        .systematic_weight = 1.0,
    };
}

void h2ad_filter_predict(h2ad_track_filter *filter, double elapsed) {
    const double *velocity = filter->velocity;
    const double step[3] = {velocity[0] * elapsed, velocity[1] * elapsed, velocity[2] * elapsed};
    move(filter, step);
    filter->position_variance +=
        elapsed * (2.0 * filter->covariance + elapsed * filter->rate_variance);
    filter->covariance += elapsed * filter->rate_variance;
    add_process_noise(filter, filter->process_noise, elapsed);
}

double h2ad_filter_distance(const h2ad_track_filter *filter, const h2ad_bearing *bearing) {
    double step[3];
    return step_to(filter, bearing, step);
}

/* Scale the process noise until the innovations are as large as the filter expects. One beyond the
 * gate is a sudden manoeuvre, and sets the noise that explains it. A rise counts at once, so that
 * the block that shows a manoeuvre already follows it. `squared` is the innovation's, for an axis.
 */
static void adapt(h2ad_track_filter *filter, double squared, double expected, double elapsed,
                  const h2ad_tracker_options *options) {
    double wanted = filter->process_noise * (1.0 + ADAPTATION * (squared / expected - 1.0));
    const double cubed = elapsed * elapsed * elapsed;
    if (squared > options->gate * options->gate * expected && cubed > 0.0 &&
        squared > wanted * cubed) {
        wanted = squared / cubed;
    }
    const double least = options->acceleration * options->acceleration;
    const double next = clamp(wanted, least, GREATEST_PROCESS_NOISE);
    if (next > filter->process_noise) {
        add_process_noise(filter, next - filter->process_noise, elapsed);
    }
    filter->process_noise = next;
}

/* Errors that are fully correlated add as standard deviations, so those are what is averaged. Each
 * block estimates its own with some scatter, which a mean of the last few smooths. A bearing never
 * counts for more here than the `gain` with which it moves the position. */
static void follow_systematic(h2ad_track_filter *filter, const h2ad_bearing *bearing, double gain) {
    const double last = filter->systematic_weight;
    filter->systematic_weight = clamp(last / (1.0 + last), ADAPTATION, 1.0);
    const double weight = clamp(gain, 0.0, filter->systematic_weight);
    filter->systematic_std += weight * (bearing->systematic_std - filter->systematic_std);
}

void h2ad_filter_correct(h2ad_track_filter *filter, const h2ad_bearing *bearing, int axes,
                         double elapsed, const h2ad_tracker_options *options) {
    double step[3];
    const double distance = step_to(filter, bearing, step);
    adapt(filter, distance * distance / axes, filter->position_variance + bearing->variance,
          elapsed, options);

    const double innovation_variance = filter->position_variance + bearing->variance;
    const double position_gain = filter->position_variance / innovation_variance;
    const double rate_gain = filter->covariance / innovation_variance;
    for (int i = 0; i < 3; i++) {
        filter->velocity[i] += rate_gain * step[i];
        step[i] *= position_gain;
    }
    move(filter, step);
    const double rate_variance = filter->rate_variance - rate_gain * filter->covariance;
    filter->rate_variance = rate_variance > 0.0 ? rate_variance : 0.0;
    filter->covariance = rate_gain * bearing->variance;
    filter->position_variance = position_gain * bearing->variance;
    follow_systematic(filter, bearing, position_gain);
}

double h2ad_filter_std(const h2ad_track_filter *filter) {
    return sqrt(filter->position_variance + filter->systematic_std * filter->systematic_std);
}

void h2ad_filter_read(const h2ad_track_filter *filter, h2ad_direction *direction,
                      h2ad_direction *rate) {
    const double *p = filter->position, *v = filter->velocity;
    const double level = sqrt(p[0] * p[0] + p[1] * p[1]);
    direction->angle = H2AD_DEGREES_PER_RADIAN * h2ad_atan2(p[1], p[0]);
    direction->elevation = H2AD_DEGREES_PER_RADIAN * h2ad_atan2(p[2], level);
    *rate = (h2ad_direction){0.0, 0.0};
    if (level > 1e-12) {
        *rate = (h2ad_direction){(p[0] * v[1] - p[1] * v[0]) / (level * level), v[2] / level};
    }
}
