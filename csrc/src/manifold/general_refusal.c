/* The checks of a general array's description. */
#include "manifold/chart.h"
#include "manifold/general.h"
#include "numerics/scalar.h"

/* A search's grid has 16 points for each beam of two angles, and 16 bytes a point. */
static const double MOST_BEAMS = 1 << 17;
enum { MOST_MATRIX_ENTRIES = 1 << 22, MOST_ORDER = 1024, MOST_DEGREE = 96 };

static bool bounded(size_t count, const double *values, double most) {
    bool within = true;
    for (size_t i = 0; values && i < count; i++) {
        within &= fabs(values[i]) <= most;
    }
    return within;
}

static bool sound(size_t count, const double *re, const double *im) {
    return !re == !im && bounded(count, re, 1e30) && bounded(count, im, 1e30);
}

static const char *size_refusal(const h2ad_general_array *array) {
    if (array->channels < (array->antennas > 1 ? 1 : 2)) {
        return "an array needs at least 2 channels, or antennas, to find a direction";
    }
    if (array->channels > H2AD_MAX_CHANNELS) {
        return "the limit is 1,024 channels";
    }
    if (array->antennas < 0 || array->antennas > H2AD_MAX_ANTENNAS) {
        return "the limit is 16,384 antennas";
    }
    if (array->antennas == 0) {
        return array->pattern_re && array->feeds == 0 ? NULL
                                                      : "an array needs antennas or a pattern";
    }
    if (!array->positions || array->feeds < array->channels || array->feeds > array->antennas ||
        (!array->feed && array->feeds != array->antennas) ||
        (!array->combiner_re && array->feeds != array->channels)) {
        return "an array needs a position and a feed for each antenna, and a feed for each channel "
               "or a combiner of no more channels than feeds";
    }
    for (int n = 0; n < array->antennas; n++) {
        if (h2ad_feed_of(array, n) < 0 || h2ad_feed_of(array, n) >= array->feeds) {
            return "an antenna's feed is not one of the array's, which count from 0";
        }
    }
    return (size_t)array->channels * array->feeds <= MOST_MATRIX_ENTRIES
               ? NULL
               : "the limit is 4,194,304 weights in a combiner whose rows share antennas";
}

static const char *view_refusal(const h2ad_view *view) {
    const double *azimuth = view->azimuth;
    const double *elevation = view->elevation;
    if (view->angles != 1 && view->angles != 2) {
        return "a view has one angle or two";
    }
    if (!bounded(1, azimuth, 360.0) || !bounded(1, &view->first_azimuth, 360.0) ||
        !(azimuth[0] < azimuth[1] && azimuth[1] - azimuth[0] <= 360.0)) {
        return "a view's azimuths must start from -360 to 360 degrees, and rise by at most 360";
    }
    if (view->angles == 1 ? !(fabs(elevation[0]) < 90.0)
                          : !(bounded(2, elevation, 90.0) && elevation[0] < elevation[1])) {
        return view->angles == 1 ? "the elevation must lie between -90 and 90 degrees"
                                 : "a view's elevations must rise, within -90 to 90 degrees";
    }
    const h2ad_vector normal = h2ad_vector_at(view->normal);
    const double square = h2ad_inner(normal, normal);
    const bool unit = fabs(square - 1.0) < 1e-9 && (view->angles == 2 || normal.z == 0.0);
    return unit || (square == 0.0 && !view->one_side)
               ? NULL
               : "a view's normal must be a unit vector, and for one angle horizontal";
}

static const char *number_refusal(const h2ad_general_array *array) {
    const size_t channels = array->channels;
    const int angles = array->view.angles;
    if (array->pattern_order < 0 ||
        array->pattern_order > (angles == 1 ? MOST_ORDER : MOST_DEGREE)) {
        return "the limit of a pattern's order is 1,024 for one angle, and 96 for two";
    }
    if (!bounded(3 * (size_t)array->antennas, array->positions, 1e9) ||
        !bounded(2, array->pattern_aperture, 1e9)) {
        return "positions must be finite, in wavelengths, and at most 1e9 in magnitude";
    }
    if (!bounded(array->antennas, array->phases_rad, 1e9)) {
        return "phases_rad must be finite, and at most 1e9 in magnitude";
    }
    const size_t terms = h2ad_pattern_terms(angles, array->pattern_order);
    return sound(array->antennas, array->weights_re, array->weights_im) &&
                   sound(channels * array->feeds, array->combiner_re, array->combiner_im) &&
                   sound(channels * channels, array->coupling_re, array->coupling_im) &&
                   sound(channels * terms, array->pattern_re, array->pattern_im)
               ? NULL
               : "weights, a combiner, a coupling and a pattern each need both their real and "
                 "their imaginary parts, of at most 1e30";
}

const char *h2ad_general_refusal(const h2ad_array *array) {
    const char *refusal = size_refusal(array->general);
    refusal = refusal ? refusal : view_refusal(&array->general->view);
    refusal = refusal ? refusal : number_refusal(array->general);
    if (refusal) {
        return refusal;
    }
    h2ad_manifold outline;
    h2ad_chart_plan(array->general, 0, &outline);
    return outline.cells <= MOST_BEAMS
               ? NULL
               : "the limit is 131,072 beams in view, as of a flat array 200 wavelengths across or "
                 "a solid one of 100: are the positions in wavelengths?";
}
