#include "methods/polynomial.h"

#include "numerics/products.h"

/* Without noise a source is a double root on the circle, and rounding could split it along the
 * circle. Lifting the polynomial by this share splits it across, which leaves its phase alone. */
static const double LIFT = 1e-12;

h2ad_split H2AD_VARIANT(h2ad_music_lags)(const h2ad_subspace *subspace, h2ad_arena *scratch) {
    const int n = subspace->window;
    const size_t padded = h2ad_padded(n);
    const h2ad_split lags = h2ad_take_split(scratch, padded);
    const h2ad_split work = h2ad_take_split(scratch, 3 * padded);
    if (!scratch->base) {
        return lags;
    }
    h2ad_clear(padded, lags);
    for (int k = 0; k < subspace->count; k++) {
        const h2ad_split vector = h2ad_split_at(subspace->vectors, (size_t)k * n);
        h2ad_pad_rows(1, n, vector, work);
        h2ad_add_correlation(n, -1.0, vector, work, h2ad_split_at(work, padded), lags);
    }
    lags.re[0] += n * (1.0 + LIFT);
    return lags;
}
