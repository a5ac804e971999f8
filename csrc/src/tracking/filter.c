#include "tracking/filter.h"

#include <math.h>

#include "numerics/scalar.h"

/* Standard errors are held between these: a noise-free block reports 0, and a blind one any size.
 */
static const double LEAST_STD = 1e-6, GREATEST_STD = 180.0;
/* The process noise and the systematic error each have a memory of ten blocks. */
static const double ADAPTATION = 0.1;
static const double GREATEST_PROCESS_NOISE = 1e4;

static void store(h2ad_vector vector, double *xyz) {
    xyz[0] = vector.x;
    xyz[1] = vector.y;
    xyz[2] = vector.z;
}

h2ad_bearing h2ad_bearing_at(h2ad_direction direction, const h2ad_source *source) {
    const h2ad_ray ray = h2ad_ray_toward(direction);
    const double level = ray.rate[1].z, across = source->std.angle * level;
    const double worse = h2ad_clamp(h2ad_max(across, source->std.elevation), 0.0, GREATEST_STD);
    const double share = h2ad_clamp(source->systematic, 0.0, 1.0);
    const double random = h2ad_clamp(worse * sqrt(1.0 - share), LEAST_STD, GREATEST_STD);
    return (h2ad_bearing){ray.unit, random * random, worse * sqrt(share)};
}

/* Move along the great circle of the tangent `step`, and carry the velocity there unturned. */
static void move(h2ad_track_filter *filter, h2ad_vector step) {
    const double length = sqrt(h2ad_inner(step, step));
    if (length < 1e-100) {
        return;
    }
    double cosine, sine;
    h2ad_cis(length / 360.0, &cosine, &sine);
    const h2ad_vector from = h2ad_vector_at(filter->position),
                      heading = h2ad_scaled(1.0 / length, step);
    const h2ad_vector turn = h2ad_plus(h2ad_scaled(cosine - 1.0, heading), -sine, from);
    h2ad_vector to = h2ad_plus(h2ad_scaled(cosine, from), sine, heading);
    h2ad_vector velocity = h2ad_vector_at(filter->velocity);
    velocity = h2ad_plus(velocity, h2ad_inner(velocity, heading), turn);
    /* Rounding would otherwise lead both off the sphere. */
    to = h2ad_scaled(1.0 / sqrt(h2ad_inner(to, to)), to);
    store(to, filter->position);
    store(h2ad_plus(velocity, -h2ad_inner(velocity, to), to), filter->velocity);
}

/* The tangent step that leads to the bearing, and its length. */
static double step_to(const h2ad_track_filter *filter, const h2ad_bearing *bearing,
                      h2ad_vector *step) {
    const h2ad_vector from = h2ad_vector_at(filter->position);
    const double cosine = h2ad_inner(from, bearing->position);
    const h2ad_vector across = h2ad_plus(bearing->position, -cosine, from);
    const double sine = sqrt(h2ad_inner(across, across));
    const double length = H2AD_DEGREES_PER_RADIAN * h2ad_atan2(sine, cosine);
    *step = h2ad_scaled(sine > 1e-14 ? length / sine : 0.0, across);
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
        .position = {bearing->position.x, bearing->position.y, bearing->position.z},
        .position_variance = bearing->variance,
        .rate_variance = options->initial_rate * options->initial_rate,
        .process_noise = options->acceleration * options->acceleration,
        .systematic_std = bearing->systematic_std,
        .systematic_weight = 1.0,
    };
}

void h2ad_filter_predict(h2ad_track_filter *filter, double elapsed) {
    move(filter, h2ad_scaled(elapsed, h2ad_vector_at(filter->velocity)));
    filter->position_variance +=
        elapsed * (2.0 * filter->covariance + elapsed * filter->rate_variance);
    filter->covariance += elapsed * filter->rate_variance;
    add_process_noise(filter, filter->process_noise, elapsed);
}

double h2ad_filter_distance(const h2ad_track_filter *filter, const h2ad_bearing *bearing) {
    h2ad_vector step;
    return step_to(filter, bearing, &step);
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
    const double next = h2ad_clamp(wanted, least, GREATEST_PROCESS_NOISE);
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
    filter->systematic_weight = h2ad_clamp(last / (1.0 + last), ADAPTATION, 1.0);
    const double weight = h2ad_clamp(gain, 0.0, filter->systematic_weight);
    filter->systematic_std += weight * (bearing->systematic_std - filter->systematic_std);
}

void h2ad_filter_correct(h2ad_track_filter *filter, const h2ad_bearing *bearing, int axes,
                         double elapsed, const h2ad_tracker_options *options) {
    h2ad_vector step;
    const double distance = step_to(filter, bearing, &step);
    adapt(filter, distance * distance / axes, filter->position_variance + bearing->variance,
          elapsed, options);

    const double innovation_variance = filter->position_variance + bearing->variance;
    const double position_gain = filter->position_variance / innovation_variance;
    const double rate_gain = filter->covariance / innovation_variance;
    store(h2ad_plus(h2ad_vector_at(filter->velocity), rate_gain, step), filter->velocity);
    move(filter, h2ad_scaled(position_gain, step));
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
    *direction = h2ad_angles_of(h2ad_vector_at(p));
    *rate = (h2ad_direction){0.0, 0.0};
    if (level > 1e-12) {
        *rate = (h2ad_direction){(p[0] * v[1] - p[1] * v[0]) / (level * level), v[2] / level};
    }
}
