/* Which bearing belongs to which track, and when tracks start and end. */
#include <math.h>

#include "h2ad/elementary.h"
#include "numerics/scalar.h"
#include "tracking/filter.h"

enum { MAX_CANDIDATES = H2AD_MAX_SOURCES + H2AD_MAX_ALIASES };

/* The bearings that a result offers. Aliases follow the sources. */
typedef struct candidates {
    int count;
    h2ad_bearing bearings[MAX_CANDIDATES];
    int source[MAX_CANDIDATES];
    bool taken[H2AD_MAX_SOURCES];
    double least_gate;
    const h2ad_tracker *tracker;
} candidates;

h2ad_tracker_options h2ad_default_tracker_options(void) {
    return (h2ad_tracker_options){.acceleration = 0.0005,
                                  .initial_rate = 1.0,
                                  .gate = 5.0,
                                  .least_gate = 1.0,
                                  .confirm = 3,
                                  .coast = 5,
                                  .hold = 0.0,
                                  .drift = 0.1};
}

/* False for NaN. */
static bool within(double x, double least, double most) {
    return x >= least && x <= most;
}

h2ad_error h2ad_tracker_init(h2ad_tracker *tracker, h2ad_kind kind,
                             const h2ad_tracker_options *options) {
    if (tracker == NULL || options == NULL ||
        (kind != H2AD_LINE_ARRAY && kind != H2AD_VECTOR_SENSOR) ||
        !within(options->acceleration, 1e-9, 100.0) || !within(options->initial_rate, 0.0, 180.0) ||
        !within(options->gate, 1.0, 100.0) || !within(options->least_gate, 0.0, 180.0) ||
        options->confirm < 1 || options->coast < 0 || !within(options->hold, 0.0, 1e18) ||
        !within(options->drift, 0.0, 180.0)) {
        return H2AD_ERROR_ARGUMENT;
    }
    tracker->kind = kind;
    tracker->options = *options;
    tracker->last_id = 0;
    tracker->count = 0;
    tracker->angles = kind == H2AD_VECTOR_SENSOR ? 2 : 1;
    tracker->first_azimuth = 0.0;
    return H2AD_SUCCESS;
}

h2ad_error h2ad_tracker_init_for(h2ad_tracker *tracker, const h2ad_array *array,
                                 const h2ad_tracker_options *options) {
    if (array == NULL || array->kind != H2AD_GENERAL_ARRAY) {
        return array ? h2ad_tracker_init(tracker, array->kind, options) : H2AD_ERROR_ARGUMENT;
    }
    const h2ad_error error = h2ad_tracker_init(tracker, H2AD_LINE_ARRAY, options);
    const h2ad_view *view = &array->general->view;
    const bool from_broadside = view->angles == 1 && view->one_side && view->normal[0] == 1.0 &&
                                view->first_azimuth <= -90.0;
    if (!error && !from_broadside) {
        tracker->kind = H2AD_GENERAL_ARRAY;
        tracker->angles = view->angles;
        tracker->first_azimuth = view->first_azimuth;
    }
    return error;
}

static bool is_direction(h2ad_direction direction) {
    return within(direction.angle, -360.0, 360.0) && within(direction.elevation, -90.0, 90.0);
}

static bool offer(candidates *offered, h2ad_direction direction, const h2ad_result *result,
                  int source) {
    const h2ad_direction std = result->sources[source].std;
    if (offered->tracker->kind == H2AD_GENERAL_ARRAY) {
        /* One angle is followed on the equator, whatever its elevation. */
        direction.elevation = offered->tracker->angles == 2 ? direction.elevation : 0.0;
        direction.angle -= direction.angle > 360.0 ? 360.0 : 0.0;
    }
    if (!is_direction(direction) || !(std.angle >= 0.0 && std.elevation >= 0.0) ||
        std.angle > 1e308 || !(result->sources[source].systematic >= 0.0)) {
        return false;
    }
    offered->bearings[offered->count] = h2ad_bearing_at(direction, &result->sources[source]);
    offered->source[offered->count++] = source;
    return true;
}

static bool gather(const h2ad_tracker *tracker, const h2ad_result *result, candidates *offered) {
    const bool ok = result->status == H2AD_STATUS_OK;
    *offered =
        (candidates){.least_gate = ok ? tracker->options.least_gate : 0.0, .tracker = tracker};
    if (!ok &&
        (result->status != H2AD_STATUS_AMBIGUOUS || result->reason == H2AD_REASON_CONSTANT)) {
        return true;
    }
    bool valid = within(result->count, 0, H2AD_MAX_SOURCES) &&
                 within(result->alias_count, 0, H2AD_MAX_ALIASES);
    for (int k = 0; valid && k < result->count; k++) {
        valid = offer(offered, result->sources[k].direction, result, k);
    }
    /* With several sources, a result does not say whose an alias is. */
    for (int k = 0; valid && !ok && result->count == 1 && k < result->alias_count; k++) {
        valid = offer(offered, result->aliases[k], result, 0);
    }
    return valid;
}

/* Whether the bearing lies in the track's gate; `cost` is then twice its negative log-likelihood.
 * The array's error counts here, since it changes with the phase code and with the other sources.
 */
static bool gated(const h2ad_tracker *tracker, const h2ad_track *track, const h2ad_bearing *bearing,
                  double least_gate, double *cost) {
    const double distance = h2ad_filter_distance(&track->filter, bearing);
    const double variance = track->filter.position_variance + bearing->variance +
                            bearing->systematic_std * bearing->systematic_std;
    const double squared = distance * distance / variance, gate = tracker->options.gate;
    if (squared > gate * gate && distance > least_gate) {
        return false;
    }
    *cost = squared + tracker->angles * h2ad_log(variance);
    return true;
}

/* Join the likeliest pair of a free track and a free source. False if there is none. */
static bool join_best(h2ad_tracker *tracker, candidates *offered, bool tentative, double elapsed) {
    h2ad_track *best = NULL;
    int chosen = 0;
    double least = 0.0;
    for (int t = 0; t < tracker->count; t++) {
        h2ad_track *track = &tracker->tracks[t];
        if (track->source >= 0 || (track->state == H2AD_TRACK_TENTATIVE) != tentative) {
            continue;
        }
        for (int k = 0; k < offered->count; k++) {
            double cost;
            if (!offered->taken[offered->source[k]] &&
                gated(tracker, track, &offered->bearings[k], offered->least_gate, &cost) &&
                (best == NULL || cost < least)) {
                best = track;
                chosen = k;
                least = cost;
            }
        }
    }
    if (best == NULL) {
        return false;
    }
    best->source = offered->source[chosen];
    offered->taken[best->source] = true;
    if (best->held) {
        h2ad_filter_start(&best->filter, &offered->bearings[chosen], &tracker->options);
    } else {
        h2ad_filter_correct(&best->filter, &offered->bearings[chosen], tracker->angles, elapsed,
                            &tracker->options);
    }
    return true;
}

/* A rate from one short burst says nothing of where the next will be. */
static void hold(h2ad_track *track, double drift) {
    h2ad_track_filter *filter = &track->filter;
    for (int i = 0; i < 3; i++) {
        filter->position[i] = track->last_position[i];
        filter->velocity[i] = 0.0;
    }
    filter->position_variance = track->last_variance + drift * drift * track->unseen;
}

static void advance(h2ad_tracker *tracker, h2ad_track *track, double elapsed) {
    track->source = -1;
    track->unseen += elapsed;
    if (track->held) {
        hold(track, tracker->options.drift);
    } else {
        h2ad_filter_predict(&track->filter, elapsed);
    }
}

/* Whether a track that no bearing fed goes on. A full tracker has no room for what only waits. */
static bool survives(h2ad_tracker *tracker, h2ad_track *track) {
    const int patience = track->state == H2AD_TRACK_TENTATIVE ? 1 : tracker->options.coast;
    if (track->misses < patience) {
        track->misses++;
        return true;
    }
    track->held = true;
    hold(track, tracker->options.drift);
    return track->unseen < tracker->options.hold && tracker->count < H2AD_MAX_TRACKS;
}

static void end_lost_tracks(h2ad_tracker *tracker) {
    int kept = 0;
    for (int t = 0; t < tracker->count; t++) {
        h2ad_track *track = &tracker->tracks[t];
        if (track->source >= 0 || survives(tracker, track)) {
            if (kept != t) {
                tracker->tracks[kept] = *track;
            }
            kept++;
        }
    }
    tracker->count = kept;
}

static void start_tracks(h2ad_tracker *tracker, const candidates *offered) {
    for (int k = 0; k < offered->count && tracker->count < H2AD_MAX_TRACKS; k++) {
        if (!offered->taken[k]) {
            h2ad_track *track = &tracker->tracks[tracker->count++];
            *track = (h2ad_track){.state = H2AD_TRACK_TENTATIVE, .source = k};
            h2ad_filter_start(&track->filter, &offered->bearings[k], &tracker->options);
        }
    }
}

static void report(h2ad_tracker *tracker, h2ad_track *track, const h2ad_result *result) {
    if (track->source >= 0) {
        track->misses = 0;
        track->held = false;
        track->unseen = 0.0;
        track->snr_db = result->sources[track->source].snr_db;
        if (track->hits < tracker->options.confirm) {
            track->hits++;
            track->id = track->hits == tracker->options.confirm ? ++tracker->last_id : 0;
        }
    }
    if (track->hits == tracker->options.confirm) {
        track->state = track->source >= 0 ? H2AD_TRACK_CONFIRMED : H2AD_TRACK_COASTING;
    }
    track->std = h2ad_filter_std(&track->filter);
    h2ad_filter_read(&track->filter, &track->direction, &track->rate);
    double *angle = &track->direction.angle;
    if (tracker->kind != H2AD_LINE_ARRAY) {
        *angle = h2ad_azimuth_from(tracker->first_azimuth, *angle);
    } else if (fabs(*angle) > 90.0) {
        /* A line array sees what passes behind it as the mirror image in front. */
        *angle = (*angle > 0.0 ? 180.0 : -180.0) - *angle;
        track->rate.angle = -track->rate.angle;
        track->filter.position[0] = -track->filter.position[0];
        track->filter.velocity[0] = -track->filter.velocity[0];
    }
    if (track->source >= 0) {
        for (int i = 0; i < 3; i++) {
            track->last_position[i] = track->filter.position[i];
        }
        track->last_variance = track->filter.position_variance;
    }
}

h2ad_error h2ad_tracker_update(h2ad_tracker *tracker, const h2ad_result *result, double elapsed) {
    candidates offered;
    if (tracker == NULL || result == NULL || !within(elapsed, 0.0, 1e9) ||
        !gather(tracker, result, &offered)) {
        return H2AD_ERROR_ARGUMENT;
    }
    for (int t = 0; t < tracker->count; t++) {
        advance(tracker, &tracker->tracks[t], elapsed);
    }
    /* Confirmed tracks choose first. Each join takes a source, which bounds the loops. */
    while (join_best(tracker, &offered, false, elapsed)) {
    }
    while (join_best(tracker, &offered, true, elapsed)) {
    }
    end_lost_tracks(tracker);
    if (result->status == H2AD_STATUS_OK) {
        start_tracks(tracker, &offered);
    }
    for (int t = 0; t < tracker->count; t++) {
        report(tracker, &tracker->tracks[t], result);
    }
    return H2AD_SUCCESS;
}
