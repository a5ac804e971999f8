/* The likelihood of one more source, everywhere. With q = a^H J R J a and s = a^H J a in each
 * look, a source of power p explains the energy p q / (1 + p s), and multiplies the
 * covariance's determinant by 1 + p s. */
#include "fit/score.h"

#include "numerics/rough_log.h"

enum { WIDTH = H2AD_AT_ONCE(H2AD_GRID_STRETCH, 1) };

/* The noise level of a projection, then two steps of weighted least squares for the power. Each sum
 * of fractions is kept over a common denominator, `under`, which saves its divisions. */
static inline void score_points(const h2ad_problem *problem, double energy, h2ad_split grid) {
    const size_t points = h2ad_grid_points(problem->manifold);
    const size_t all = problem->manifold->layout.apertures * points;
    const double channels = problem->channels;
    const double dimensions = h2ad_max(channels - problem->manifold->layout.apertures, 1.0);
    double over[WIDTH], under[WIDTH], sum_q[WIDTH], sum_s[WIDTH], squares[WIDTH];
    H2AD_EACH(i, WIDTH) {
        over[i] = sum_q[i] = grid.re[i];
        under[i] = sum_s[i] = grid.im[i] = h2ad_max(grid.im[i], H2AD_LEAST_HEARD);
        squares[i] = sum_s[i] * sum_s[i];
    }
    for (size_t a = points; a < all; a += points) {
        H2AD_EACH(i, WIDTH) {
            const double q = grid.re[a + i];
            const double s = grid.im[a + i] = h2ad_max(grid.im[a + i], H2AD_LEAST_HEARD);
            over[i] = over[i] * s + q * under[i];
            under[i] *= s;
            sum_q[i] += q;
            sum_s[i] += s;
            squares[i] += s * s;
        }
    }
    double precision[WIDTH], power[WIDTH];
    H2AD_EACH(i, WIDTH) {
        const double whole = energy * under[i];
        precision[i] = dimensions * under[i] / h2ad_max(whole - over[i], 1e-6 * whole);
        power[i] = h2ad_max((sum_q[i] * precision[i] - sum_s[i]) / squares[i], 0.0);
        over[i] = squares[i] = 0.0;
        under[i] = 1.0;
    }
    for (size_t a = 0; all > points && a < all; a += points) {
        H2AD_EACH(i, WIDTH) {
            const double s = grid.im[a + i];
            const double growth = (1.0 + power[i] * s) * (1.0 + power[i] * s);
            over[i] = over[i] * growth + (grid.re[a + i] * precision[i] - s) * under[i];
            squares[i] = squares[i] * growth + (s * s) * under[i];
            under[i] *= growth;
        }
    }
    if (all > points) {
        H2AD_EACH(i, WIDTH) {
            power[i] = h2ad_max(over[i] / squares[i], 0.0);
        }
    }
    H2AD_EACH(i, WIDTH) {
        over[i] = grid.re[i];
        under[i] = 1.0 + power[i] * grid.im[i];
    }
    for (size_t a = points; a < all; a += points) {
        H2AD_EACH(i, WIDTH) {
            const double growth = 1.0 + power[i] * grid.im[a + i];
            over[i] = over[i] * growth + grid.re[a + i] * under[i];
            under[i] *= growth;
        }
    }
    h2ad_outcome outcomes[WIDTH];
    H2AD_EACH(i, WIDTH) {
        const double explained = power[i] * over[i] / (energy * under[i]);
        const double left = 1.0 - h2ad_clamp(explained, 0.0, 1.0 - 1e-9);
        outcomes[i] = (h2ad_outcome){(float)left, (float)h2ad_clamp(power[i], 1e-20, 1e20)};
        grid.re[i] = -channels * h2ad_rough_log(left) - h2ad_rough_log(under[i]);
    }
    memcpy(grid.im, outcomes, sizeof outcomes);
}

void H2AD_VARIANT(h2ad_score)(const h2ad_problem *problem, double energy, size_t first) {
    for (size_t i = first; i < first + H2AD_GRID_STRETCH; i += WIDTH) {
        score_points(problem, energy, h2ad_split_at(problem->scan.grid, i));
    }
}
