#include "decide/verdict.h"

#include "manifold/manifold.h"
#include "numerics/scalar.h"

/* Within five standard errors, or else both a tenth of a beam and half a degree. */
static bool agrees(const h2ad_manifold *manifold, const h2ad_source *source, double angle) {
    const double degrees = fabs(angle - source->direction.angle);
    const double apart =
        h2ad_distance(manifold, manifold->locate(manifold, (h2ad_direction){angle, 0.0}),
                      manifold->locate(manifold, source->direction));
    return degrees <= 5.0 * source->std.angle || (degrees <= 0.5 && apart <= 0.1 * manifold->beam);
}

/* The result's source that is nearest to `angle`, of those from `first` on. */
static int nearest(const h2ad_result *result, int first, double angle) {
    int best = first;
    for (int i = first + 1; i < result->count; i++) {
        if (fabs(result->sources[i].direction.angle - angle) <
            fabs(result->sources[best].direction.angle - angle)) {
            best = i;
        }
    }
    return best;
}

/* The source becomes the first alias, and `angle` is one no longer. */
static void demote(const h2ad_manifold *manifold, const h2ad_source *source, double angle,
                   h2ad_result *result) {
    int place = 0;
    for (h2ad_source alias = *source; place < result->alias_count; place++) {
        alias.direction = result->aliases[place];
        if (agrees(manifold, &alias, angle)) {
            break;
        }
    }
    place = h2ad_min_int(place, H2AD_MAX_ALIASES - 1);
    result->alias_count = h2ad_max_int(result->alias_count, place + 1);
    memmove(result->aliases + 1, result->aliases, place * sizeof result->aliases[0]);
    result->aliases[0] = source->direction;
    result->status = H2AD_STATUS_AMBIGUOUS;
}

void h2ad_adopt_angles(const void *tables, const double *angles, h2ad_result *result) {
    const bool explained =
        result->status == H2AD_STATUS_OK || result->status == H2AD_STATUS_AMBIGUOUS;
    for (int i = 0; i < result->count; i++) {
        const int match = nearest(result, i, angles[i]);
        const h2ad_source source = result->sources[match];
        result->sources[match] = result->sources[i];
        result->sources[i] = source;
        result->sources[i].direction.angle = angles[i];
        if (explained && !agrees(tables, &source, angles[i])) {
            demote(tables, &source, angles[i], result);
        }
    }
}

void h2ad_assess(const h2ad_plan *plan, const void *tables, h2ad_looks *looks, h2ad_arena scratch,
                 h2ad_result *result) {
    double angles[H2AD_MAX_SOURCES] = {0};
    for (int i = 0; i < result->count; i++) {
        angles[i] = result->sources[i].direction.angle;
    }
    if (result->count > 0) {
        h2ad_likelihood_estimate(plan, tables, looks, scratch, result->count, result);
        h2ad_adopt_angles(tables, angles, result);
    }
}
