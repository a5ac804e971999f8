#include "methods/group_fit.h"

#include "h2ad/elementary.h"
#include "manifold/line_steering.h"
#include "methods/polynomial.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

/* The variance of a phase that could be anything. */
static const double UNKNOWN_PHASE = 1.0 / 12.0;

/* The variance is Stoica and Nehorai's, for MUSIC. */
void h2ad_fit_wave(const h2ad_group *group, const h2ad_subspace *subspace, h2ad_arena *scratch,
                   h2ad_group_fit *fit) {
    const double n = group->channels;
    const h2ad_split lags = h2ad_take_split(scratch, group->channels);
    if (!scratch->base) {
        return;
    }
    h2ad_complex z;
    h2ad_cis(fit->phase / 360.0, &z.re, &z.im);
    h2ad_sum_diagonals(group->channels, group->channels, group->matrix, lags);
    const double captured = h2ad_music_null(group->channels, lags, z.re, z.im) / n;
    const double trace = subspace->trace + 1e-100;
    fit->noise = h2ad_max(trace - captured, 1e-15 * trace) / (n - 1.0);
    fit->power = h2ad_max(captured - fit->noise, 1e-6 * fit->noise) / n;
    const double snr = fit->power / fit->noise;
    const double information =
        H2AD_TWO_PI * H2AD_TWO_PI * group->snapshots * n * (n * n - 1.0) / 6.0;
    fit->variance = h2ad_min((1.0 + 1.0 / (n * snr)) / (snr * information), UNKNOWN_PHASE);
    fit->eigen_share = subspace->energy / trace;
    fit->wave_share = h2ad_min(captured / trace, 1.0);
}

double h2ad_pooled_snr(const h2ad_line_array *line, const h2ad_group_fit *fits, double u,
                       double *gains) {
    double signal = 0.0;
    double expected = 1e-200;
    for (int q = 0; q < line->groups; q++) {
        gains[q] = h2ad_subarray_gain(line, q, u);
        signal += line->subarrays[q] * fits[q].power;
        expected += line->subarrays[q] * gains[q] * fits[q].noise;
    }
    return signal / expected;
}
