/* The bound of a general array, in degrees. */
#include "h2ad/bound.h"

#include "fit/bound.h"
#include "manifold/chart.h"
#include "methods/bound_arguments.h"
#include "numerics/scalar.h"

static void bound(const h2ad_general_array *general, int sources, const h2ad_direction *directions,
                  const double *snr, double snapshots, h2ad_arena *scratch, h2ad_direction *std) {
    const h2ad_array array = h2ad_array_of(general);
    const h2ad_manifold manifold = h2ad_manifold_plan(
        &(h2ad_manifold_request){&array, h2ad_array_layout(&array), H2AD_ISA_GENERIC, 0}, scratch);
    h2ad_place places[H2AD_MAX_SOURCES];
    h2ad_spread spreads[H2AD_MAX_SOURCES];
    for (int k = 0; scratch->base && k < sources; k++) {
        places[k] = manifold.locate(&manifold, directions[k]);
    }
    h2ad_bound(&manifold, sources, places, snr, snapshots, scratch, spreads);
    for (int k = 0; scratch->base && k < sources; k++) {
        const h2ad_chart *chart = h2ad_chart_of(&manifold);
        std[k] = chart->errors(chart, places[k], spreads[k]);
        std[k].elevation = manifold.axes == 2 ? std[k].elevation : 0.0;
    }
}

size_t h2ad_general_bound_scratch(const h2ad_general_array *general, int sources) {
    h2ad_arena arena = h2ad_arena_over(NULL);
    bound(general, sources, NULL, NULL, 1.0, &arena, NULL);
    return h2ad_arena_bytes(&arena);
}

h2ad_error h2ad_general_bound(const h2ad_general_array *general, int sources,
                              const h2ad_direction *directions, const double *snr, double snapshots,
                              void *scratch, size_t bytes, h2ad_direction *std) {
    bool valid =
        general && directions && scratch && std && h2ad_bound_takes(sources, snr, snapshots);
    for (int k = 0; valid && k < sources; k++) {
        valid = fabs(directions[k].angle) <= 1e9 &&
                (general->view.angles == 1 || fabs(directions[k].elevation) <= 90.0);
    }
    if (!valid || bytes < h2ad_general_bound_scratch(general, sources)) {
        return valid ? H2AD_ERROR_MEMORY : H2AD_ERROR_ARGUMENT;
    }
    h2ad_arena arena = h2ad_arena_over(scratch);
    bound(general, sources, directions, snr, snapshots, &arena, std);
    return H2AD_SUCCESS;
}
