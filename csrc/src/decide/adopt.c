/* The verdict on directions that another method found. */
#include "decide/verdict.h"

#include "decide/policy.h"
#include "numerics/scalar.h"

/* In degrees, with the azimuth's taken the short way round. */
static h2ad_direction difference(h2ad_direction a, h2ad_direction b) {
    const double turns = (a.angle - b.angle) / 360.0;
    return (h2ad_direction){360.0 * fabs(turns - h2ad_round(turns)),
                            fabs(a.elevation - b.elevation)};
}

static double apart(const h2ad_manifold *manifold, h2ad_direction a, h2ad_direction b) {
    return h2ad_distance(manifold, manifold->locate(manifold, a), manifold->locate(manifold, b));
}

/* Within the source's errors; or on its peak, and far nearer to it than its `neighbour` is. */
static bool agrees(const h2ad_manifold *manifold, const h2ad_source *source,
                   h2ad_direction direction, double neighbour) {
    const h2ad_direction off = difference(direction, source->direction);
    const double on_peak = H2AD_SAME_PEAK * h2ad_min(manifold->beam, 0.5 * neighbour);
    return (off.angle <= H2AD_AGREEMENT * source->std.angle &&
            off.elevation <= H2AD_AGREEMENT * source->std.elevation) ||
           (apart(manifold, direction, source->direction) <= on_peak &&
            h2ad_max(off.angle, off.elevation) <= H2AD_AGREEMENT_DEGREES);
}

/* The result's source that is nearest to a direction, of those from `first` on. */
static int nearest(const h2ad_result *result, int first, h2ad_direction direction) {
    int best = first;
    double least = DBL_MAX;
    for (int i = first; i < result->count; i++) {
        const h2ad_direction off = difference(result->sources[i].direction, direction);
        best = off.angle + off.elevation < least ? i : best;
        least = h2ad_min(least, off.angle + off.elevation);
    }
    return best;
}

static double nearest_neighbour(const h2ad_manifold *manifold, const h2ad_result *result, int of) {
    double least = DBL_MAX;
    for (int i = 0; i < result->count; i++) {
        if (i != of) {
            least = h2ad_min(least, apart(manifold, result->sources[i].direction,
                                          result->sources[of].direction));
        }
    }
    return least;
}

/* The source becomes the first alias, and `direction` is one no longer. Returns whether it was. */
static bool demote(const h2ad_manifold *manifold, const h2ad_source *source,
                   h2ad_direction direction, h2ad_result *result) {
    int at = 0;
    for (h2ad_source alias = *source; at < result->alias_count; at++) {
        alias.direction = result->aliases[at];
        if (agrees(manifold, &alias, direction, DBL_MAX)) {
            break;
        }
    }
    const bool listed = at < result->alias_count;
    at = h2ad_min_int(at, H2AD_MAX_ALIASES - 1);
    result->alias_count = h2ad_max_int(result->alias_count, at + 1);
    memmove(result->aliases + 1, result->aliases, at * sizeof result->aliases[0]);
    result->aliases[0] = source->direction;
    result->reason = result->reason ? result->reason : H2AD_REASON_METHOD;
    result->status = H2AD_STATUS_AMBIGUOUS;
    return listed;
}

static double widened(double std, double off) {
    return h2ad_min(sqrt(std * std + off * off), 180.0);
}

void h2ad_adopt_directions(const h2ad_manifold *manifold, int count,
                           const h2ad_direction *directions, h2ad_result *result) {
    if (result->count > count && result->status != H2AD_STATUS_MISMATCH) {
        result->status = H2AD_STATUS_MISMATCH;
        result->reason = H2AD_REASON_CROWDED;
        result->alias_count = 0;
    }
    const bool explained =
        result->status == H2AD_STATUS_OK || result->status == H2AD_STATUS_AMBIGUOUS;
    for (int i = 0; i < count; i++) {
        const int match = nearest(result, i, directions[i]);
        const double neighbour = nearest_neighbour(manifold, result, match);
        const h2ad_source likeliest = result->sources[match];
        const bool alias = explained && !agrees(manifold, &likeliest, directions[i], neighbour) &&
                           demote(manifold, &likeliest, directions[i], result);
        const h2ad_direction off =
            alias ? (h2ad_direction){0.0, 0.0} : difference(directions[i], likeliest.direction);
        h2ad_source *source = &result->sources[i];
        result->sources[match] = *source;
        *source = likeliest;
        source->direction = directions[i];
        source->std = (h2ad_direction){widened(likeliest.std.angle, off.angle),
                                       widened(likeliest.std.elevation, off.elevation)};
    }
    result->count = count;
}
