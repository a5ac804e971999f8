/* The kinds of manifold, and what follows from any one's functions. */
#include "manifold/manifold.h"

#include "core/kind.h"
#include "h2ad/elementary.h"
#include "manifold/line.h"
#include "numerics/scalar.h"

h2ad_manifold h2ad_manifold_plan(const h2ad_manifold_request *request, h2ad_arena *memory) {
    const h2ad_array *array = request->array;
    h2ad_manifold manifold = !H2AD_RINGS_ONLY && array->kind == H2AD_LINE_ARRAY
                                 ? h2ad_line_manifold(request, memory)
                                 : array->functions->manifold(request, memory);
    manifold.error = array->error;
    return manifold;
}

double h2ad_distance(const h2ad_manifold *manifold, h2ad_place a, h2ad_place b) {
    const h2ad_step step = manifold->offset(manifold, a, b);
    return manifold->axes == 1
               ? fabs(step.along[0])
               : sqrt(step.along[0] * step.along[0] + step.along[1] * step.along[1]);
}

h2ad_source h2ad_source_at(const h2ad_manifold *manifold, h2ad_place place, h2ad_spread spread,
                           double snr) {
    h2ad_source source = manifold->describe(manifold, place, spread);
    source.snr_db = H2AD_DB_PER_NEPER * h2ad_log(h2ad_clamp(snr, 1e-10, 1e20));
    return source;
}
