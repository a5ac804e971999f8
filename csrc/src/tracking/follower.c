/* When to search, where to steer, and whether steering bears a track out. */
#include <math.h>

#include "h2ad/elementary.h"
#include "h2ad/following.h"
#include "manifold/ray.h"
#include "numerics/scalar.h"

/* The beam stays until a channel's last antenna is this many turns off, which costs 0.04 dB. So
 * there are few codes, and few plans to make. */
static const double BEAM_SLACK = 0.05;
/* A source at an alias of the aim lies in a null of the beam, 20 dB down or more. */
static const double MOST_SHORTFALL_DB = 9.0;
static const double MOST_CLIPPED = 1e-3, GAIN_STEP_DB = 6.0;
enum {
    MOST_REFUSALS = 3,  /* of a confirmed track, whose source may merely fade */
    GAIN_PATIENCE = 500 /* the gain rises half a step after this many blocks with no clipping */
};

h2ad_error h2ad_follower_init(h2ad_follower *follower, const h2ad_array *array,
                              h2ad_tracker *tracker, const h2ad_follower_options *options) {
    if (!follower || !array || !tracker || !options || options->shifter_bits < 0 ||
        options->shifter_bits > (array->kind == H2AD_VECTOR_SENSOR ? 0 : 8) ||
        options->search_every < 2 || !(options->least_gain_db <= options->most_gain_db)) {
        return H2AD_ERROR_ARGUMENT;
    }
    *follower = (h2ad_follower){
        .gain_db = options->most_gain_db, .array = *array, .options = *options, .tracker = tracker};
    return H2AD_SUCCESS;
}

static h2ad_vector toward(const h2ad_array *array, h2ad_direction direction) {
    if (array->general && array->general->view.angles == 1) {
        direction.elevation = array->general->view.elevation[0];
    }
    return h2ad_ray_toward(direction).unit;
}

/* How many turns an antenna is ahead of the first: on a line, of its subarray's first, so that a
 * group's subarrays get one code and every method can read them. */
static double lead(const h2ad_array *array, int antenna, h2ad_vector unit) {
    if (array->general) {
        const double *first = array->general->positions, *own = first + 3 * (size_t)antenna;
        return h2ad_inner(h2ad_plus(h2ad_vector_at(own), -1.0, h2ad_vector_at(first)), unit);
    }
    const h2ad_line_array *line = &array->line;
    int q = 0;
    for (; antenna >= line->subarray_size[q] * line->subarrays[q]; q++) {
        antenna -= line->subarray_size[q] * line->subarrays[q];
    }
    return line->spacing * (antenna % line->subarray_size[q]) * unit.y;
}

static bool in_first_channel(const h2ad_array *array, int antenna) {
    if (!array->general) {
        return antenna < array->line.subarray_size[0];
    }
    const int *feed = array->general->feed;
    return feed ? feed[antenna] == feed[0] : antenna == 0;
}

static uint8_t code_at(const h2ad_follower *follower, int antenna, h2ad_vector aim) {
    const uint32_t levels = 1U << follower->options.shifter_bits;
    const double steps = h2ad_round(lead(&follower->array, antenna, aim) * levels);
    return (uint8_t)((uint32_t)(int32_t)steps % levels);
}

void h2ad_follower_codes(const h2ad_follower *follower, uint8_t *codes) {
    const h2ad_vector aim = toward(&follower->array, follower->aim);
    for (int n = 0, antennas = h2ad_array_antennas(&follower->array); n < antennas; n++) {
        codes[n] = code_at(follower, n, aim);
    }
}

/* Of the first channel's beam, in dB, up to a constant. */
static double beam_gain_db(const h2ad_follower *follower, h2ad_direction direction) {
    const h2ad_array *array = &follower->array;
    const h2ad_vector aim = toward(array, follower->aim), unit = toward(array, direction);
    const double step = 1.0 / (double)(1U << follower->options.shifter_bits);
    double re = 0.0, im = 0.0;
    for (int n = 0, antennas = h2ad_array_antennas(array); n < antennas; n++) {
        if (in_first_channel(array, n)) {
            double cosine, sine;
            h2ad_cis(lead(array, n, unit) - step * code_at(follower, n, aim), &cosine, &sine);
            re += cosine;
            im += sine;
        }
    }
    return H2AD_DB_PER_NEPER * h2ad_log(re * re + im * im);
}

/* Whether some source of a steered block, were it at the aim, would be as strong as promised. */
static bool strong_enough(const h2ad_follower *follower, const h2ad_result *result) {
    const double least_db =
        follower->promised_db + beam_gain_db(follower, follower->aim) - MOST_SHORTFALL_DB;
    bool found = false;
    for (int k = 0; k < result->count && k < H2AD_MAX_SOURCES; k++) {
        const h2ad_source *source = &result->sources[k];
        found |= source->snr_db + beam_gain_db(follower, source->direction) >= least_db;
    }
    return found;
}

/* Aliases may keep a proven track alive, but cannot help to confirm one. */
static bool usable(const h2ad_follower *follower, const h2ad_result *result) {
    if (H2AD_RINGS_ONLY || !follower->options.prove) {
        return true;
    }
    if (follower->steering) {
        return strong_enough(follower, result);
    }
    const h2ad_tracker *tracker = follower->tracker;
    bool proven = true;
    for (int t = 0; t < tracker->count; t++) {
        proven &= tracker->tracks[t].state != H2AD_TRACK_TENTATIVE;
    }
    return proven || result->status == H2AD_STATUS_OK;
}

static h2ad_error feed_nothing(h2ad_tracker *tracker, double elapsed) {
    const h2ad_result nothing = {.status = H2AD_STATUS_NO_SIGNAL};
    return h2ad_tracker_update(tracker, &nothing, elapsed);
}

/* The track that was steered at was the only one, so it is the oldest unless it has ended. */
static void judge_steering(h2ad_follower *follower) {
    h2ad_tracker *tracker = follower->tracker;
    const h2ad_track *track = &tracker->tracks[0];
    if (tracker->count == 0 || track->source >= 0) {
        follower->refusals = 0;
    } else if (track->state == H2AD_TRACK_TENTATIVE || ++follower->refusals == MOST_REFUSALS) {
        follower->refusals = 0;
        tracker->count--;
        for (int t = 0; t < tracker->count; t++) {
            tracker->tracks[t] = tracker->tracks[t + 1];
        }
    }
}

static bool beam_covers(const h2ad_follower *follower, h2ad_direction direction) {
    const h2ad_array *array = &follower->array;
    const h2ad_vector aim = toward(array, follower->aim), unit = toward(array, direction);
    bool covers = follower->aimed;
    for (int n = 0, antennas = h2ad_array_antennas(array); covers && n < antennas; n++) {
        covers = (array->general && !in_first_channel(array, n)) ||
                 fabs(lead(array, n, unit) - lead(array, n, aim)) <= BEAM_SLACK;
    }
    return covers;
}

static void choose_beam(h2ad_follower *follower) {
    const h2ad_tracker *tracker = follower->tracker;
    const h2ad_track *track = &tracker->tracks[0];
    const bool alone = tracker->count == 1 && track->source >= 0;
    if (alone && !follower->steering) {
        follower->promised_db = track->snr_db;
    }
    follower->steered_blocks = follower->steering ? follower->steered_blocks + 1 : 0;
    follower->steering = alone && follower->options.shifter_bits > 0 &&
                         track->hits + follower->options.prove >= tracker->options.confirm &&
                         follower->steered_blocks + 1 < follower->options.search_every;
    if (follower->steering) {
        const h2ad_direction next = {track->direction.angle + track->rate.angle,
                                     track->direction.elevation + track->rate.elevation};
        follower->aim = beam_covers(follower, next) ? follower->aim : next;
        follower->aimed = true;
    }
}

static void choose_gain(h2ad_follower *follower, double clipped) {
    const h2ad_follower_options *options = &follower->options;
    double gain_db = follower->gain_db;
    follower->unclipped = clipped > 0.0 ? 0 : follower->unclipped + 1;
    if (clipped > MOST_CLIPPED) {
        gain_db -= GAIN_STEP_DB;
    } else if (follower->unclipped >= GAIN_PATIENCE) {
        gain_db += GAIN_STEP_DB / 2.0;
        follower->unclipped = 0;
    }
    follower->gain_db = h2ad_clamp(gain_db, options->least_gain_db, options->most_gain_db);
}

H2AD_OWN_FRAME h2ad_error h2ad_follower_update(h2ad_follower *follower, const h2ad_result *result,
                                               double elapsed) {
    if (!follower || !result) {
        return H2AD_ERROR_ARGUMENT;
    }
    const h2ad_error error = usable(follower, result)
                                 ? h2ad_tracker_update(follower->tracker, result, elapsed)
                                 : feed_nothing(follower->tracker, elapsed);
    if (error == H2AD_SUCCESS) {
        if (!H2AD_RINGS_ONLY) { /* which have no subarrays to steer */
            if (follower->steering) {
                judge_steering(follower);
            }
            choose_beam(follower);
        }
        choose_gain(follower, result->clipped);
    }
    return error;
}
