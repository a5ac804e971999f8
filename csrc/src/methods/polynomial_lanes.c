#include "methods/polynomial.h"

#include "numerics/scalar.h"

/* Without noise a source is a double root on the circle, and rounding could split it along the
 * circle. Lifting the polynomial by this share splits it across, which leaves its phase alone. */
static const double LIFT = 1e-12;

h2ad_split H2AD_VARIANT(h2ad_music_lags)(const h2ad_subspace *subspace, h2ad_arena *scratch) {
    const int n = subspace->window;
    const int padded = (int)h2ad_padded(n);
    const h2ad_split lags = h2ad_take_split(scratch, padded);
    const h2ad_split v = h2ad_take_split(scratch, padded + H2AD_LANES);
    if (!scratch->base) {
        return lags;
    }
    for (int k = 0; k < subspace->count; k++) {
        const h2ad_split vector = h2ad_split_at(subspace->vectors, (size_t)k * n);
        for (int i = 0; i < padded + H2AD_LANES; i++) {
            v.re[i] = i < n ? vector.re[i] : 0.0;
            v.im[i] = i < n ? vector.im[i] : 0.0;
        }
        for (int first = 0; first < n; first += H2AD_LANES) {
            double re[H2AD_LANES] = {0};
            double im[H2AD_LANES] = {0};
            for (int i = 0; first + i < n; i++) {
                const h2ad_split later = h2ad_split_at(v, first + i);
                H2AD_EACH_LANE(l) {
                    re[l] += v.re[i] * later.re[l] + v.im[i] * later.im[l];
                    im[l] += v.im[i] * later.re[l] - v.re[i] * later.im[l];
                }
            }
            H2AD_EACH_LANE(l) {
                lags.re[first + l] = (k ? lags.re[first + l] : 0.0) - re[l];
                lags.im[first + l] = (k ? lags.im[first + l] : 0.0) - im[l];
            }
        }
    }
    lags.re[0] += n * (1.0 + LIFT);
    return lags;
}
