/* The bound of a line array, in degrees. */
#include "h2ad/bound.h"

#include "fit/bound.h"
#include "h2ad/elementary.h"
#include "methods/bound_arguments.h"
#include "numerics/scalar.h"

static void bound(const h2ad_line_array *line, int sources, const double *angles, const double *snr,
                  double snapshots, h2ad_arena *scratch, h2ad_spread *spreads) {
    const h2ad_array array = {.line = *line};
    const h2ad_manifold manifold = h2ad_manifold_plan(
        &(h2ad_manifold_request){&array, h2ad_array_layout(&array), H2AD_ISA_GENERIC, 0}, scratch);
    h2ad_place places[H2AD_MAX_SOURCES];
    for (int k = 0; scratch->base && k < sources; k++) {
        places[k] = manifold.locate(&manifold, (h2ad_direction){angles[k], 0.0});
    }
    h2ad_bound(&manifold, sources, places, snr, snapshots, scratch, spreads);
}

size_t h2ad_line_bound_scratch(const h2ad_line_array *line, int sources) {
    h2ad_arena arena = h2ad_arena_over(NULL);
    bound(line, sources, NULL, NULL, 1.0, &arena, NULL);
    return h2ad_arena_bytes(&arena);
}

h2ad_error h2ad_line_bound(const h2ad_line_array *line, int sources, const double *angles,
                           const double *snr, double snapshots, void *scratch, size_t bytes,
                           double *std) {
    bool valid = line && angles && scratch && std && h2ad_bound_takes(sources, snr, snapshots);
    for (int k = 0; valid && k < sources; k++) {
        valid = fabs(angles[k]) <= 90.0;
    }
    if (!valid || bytes < h2ad_line_bound_scratch(line, sources)) {
        return valid ? H2AD_ERROR_MEMORY : H2AD_ERROR_ARGUMENT;
    }
    h2ad_arena arena = h2ad_arena_over(scratch);
    h2ad_spread spreads[H2AD_MAX_SOURCES];
    bound(line, sources, angles, snr, snapshots, &arena, spreads);
    for (int k = 0; k < sources; k++) {
        double cosine, sine;
        h2ad_cis(angles[k] / 360.0, &cosine, &sine);
        const double rate = line->spacing * fabs(cosine);
        std[k] =
            rate > 0.0 ? H2AD_DEGREES_PER_RADIAN * sqrt(spreads[k].variance[0]) / rate : INFINITY;
    }
    return H2AD_SUCCESS;
}
