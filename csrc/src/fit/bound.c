/* The bound is the inverse of the fit's own Fisher information, where the covariance is exactly the
 * model's. */
#include "fit/bound.h"

#include "fit/fit.h"
#include "numerics/cholesky.h"

/* Lay out a problem, and for each look the vectors of its covariance. */
static h2ad_problem take_problem(const h2ad_manifold *manifold, int sources, h2ad_arena *scratch) {
    h2ad_problem problem = {.manifold = manifold,
                            .channels = h2ad_layout_channels(&manifold->layout),
                            .trace = 1.0,
                            .known_noise = 1.0,
                            .fit = h2ad_take_fit_space(manifold, sources, 0, scratch)};
    for (int look = 0; look < manifold->layout.apertures; look++) {
        const size_t entries = h2ad_look_entries(manifold, look);
        problem.data[look] =
            (h2ad_hermitian){.stride = entries,
                             .size = manifold->layout.channels[look],
                             .rank = sources,
                             .vectors = h2ad_take_split(scratch, sources * entries)};
    }
    return problem;
}

void h2ad_bound(const h2ad_manifold *manifold, int sources, const h2ad_place *places,
                const double *snr, double snapshots, h2ad_arena *scratch, h2ad_spread *spreads) {
    h2ad_problem problem = take_problem(manifold, sources, scratch);
    if (!scratch->base) {
        return;
    }
    h2ad_model model = {.count = sources, .noise = 1.0};
    for (int i = 0; i < sources; i++) {
        model.source[i] = (h2ad_arrival){.place = places[i], .power = h2ad_max(snr[i], 1e-300)};
    }
    for (int look = 0; look < manifold->layout.apertures; look++) {
        h2ad_hermitian *data = &problem.data[look];
        data->weights = snr;
        for (int i = 0; i < sources; i++) {
            manifold->respond(manifold, look, places[i],
                              h2ad_split_at(data->vectors, i * data->stride), H2AD_NO_SPLIT);
        }
    }
    double column[H2AD_MOST_PARAMETERS];
    const int size = h2ad_parameters(&problem, &model);
    const bool regular = h2ad_evaluate_generic(&problem, &model, column) &&
                         h2ad_cholesky(size, problem.fit.information);
    for (int i = 0; i < sources; i++) {
        spreads[i] =
            regular ? h2ad_spread_of(manifold, size, problem.fit.information, i, 1.0 / snapshots)
                    : (h2ad_spread){{INFINITY, INFINITY}, 0.0};
    }
}
