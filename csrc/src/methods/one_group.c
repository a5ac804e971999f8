#include "methods/one_group.h"

#include "h2ad/elementary.h"
#include "manifold/line_steering.h"
#include "methods/group.h"
#include "numerics/scalar.h"

/* 0, 1, -1, 2, -2 and so on: outward from broadside. */
static int outward(int step) {
    return step % 2 ? (step + 1) / 2 : -step / 2;
}

/* A source is likeliest where the subarray hears best, and among equals nearest to broadside. */
static h2ad_direction direction_of(const h2ad_line_array *line, double phase) {
    const double pitch = h2ad_pitch(line, 0);
    double best = phase / 360.0 / pitch;
    double best_gain = 0.0;
    for (int step = 0; line->subarray_size[0] > 1 && step < 2 * (int)pitch + 3; step++) {
        const double u = (phase / 360.0 + outward(step)) / pitch;
        const double gain = fabs(u) <= 1.0 ? h2ad_subarray_gain(line, 0, u) : 0.0;
        if (gain > best_gain * (1.0 + 1e-9)) {
            best = u;
            best_gain = gain;
        }
    }
    return (h2ad_direction){H2AD_DEGREES_PER_RADIAN * h2ad_asin(best), 0.0};
}

int h2ad_most_phases(const h2ad_plan *plan) {
    const h2ad_group group = h2ad_group_of(plan, NULL, 0, 0);
    return plan->options.sources ? plan->options.sources
                                 : h2ad_min_int(h2ad_window(&group) - 1, H2AD_MAX_SOURCES);
}

h2ad_error h2ad_find_directions(const h2ad_plan *plan, h2ad_phase_finder *find,
                                const h2ad_looks *looks, h2ad_arena scratch, int count,
                                h2ad_direction *directions) {
    const h2ad_group group = h2ad_group_of(plan, looks, 0, count);
    double phases[H2AD_MAX_SOURCES];
    const h2ad_error error = find(plan, &group, &scratch, phases);
    for (int k = 0; !error && k < count; k++) {
        directions[k] = direction_of(&plan->array.line, phases[k]);
    }
    return error;
}

h2ad_error h2ad_estimate_by_phases(const h2ad_plan *plan, const h2ad_manifold *manifold,
                                   h2ad_phase_finder *find, h2ad_looks *looks, h2ad_arena scratch,
                                   h2ad_result *result) {
    /* With a given count the phases come first, from the covariance's very bits. */
    const int given = plan->options.sources;
    if (!given) {
        h2ad_give_verdict(plan, manifold, 0, NULL, looks, scratch, result);
    }
    const int count = given ? given : h2ad_min_int(result->count, h2ad_most_phases(plan));
    if (count == 0) {
        return H2AD_SUCCESS;
    }
    h2ad_direction directions[H2AD_MAX_SOURCES];
    const h2ad_error error = h2ad_find_directions(plan, find, looks, scratch, count, directions);
    if (error) {
        return error;
    }
    if (given) {
        h2ad_give_verdict(plan, manifold, given, directions, looks, scratch, result);
    }
    h2ad_adopt_directions(manifold, count, directions, result);
    return H2AD_SUCCESS;
}
