/* Aberth's method: Newton's step for each root, with all the others, and all the mirror images,
 * divided out. Each lane is one root. */
#include "numerics/roots.h"

#include "numerics/scalar.h"

enum { MOST_SWEEPS = 200 };

/* Keeps a denominator from zero without changing any that matters. */
static const double TINY = 1e-280;

typedef struct lanes {
    double re[H2AD_LANES], im[H2AD_LANES];
} lanes;

static inline void horner_step(const lanes *z, double re, double im, lanes *p, lanes *slope) {
    H2AD_EACH_LANE(l) {
        const double slope_re = (slope->re[l] * z->re[l] + p->re[l]) - slope->im[l] * z->im[l];
        const double slope_im = (slope->re[l] * z->im[l] + p->im[l]) + slope->im[l] * z->re[l];
        const double p_re = (p->re[l] * z->re[l] + re) - p->im[l] * z->im[l];
        const double p_im = (p->re[l] * z->im[l] + im) + p->im[l] * z->re[l];
        slope->re[l] = slope_re;
        slope->im[l] = slope_im;
        p->re[l] = p_re;
        p->im[l] = p_im;
    }
}

/* p = z^m D(z), and its derivative. */
static inline void evaluate(int m, h2ad_split lags, const lanes *z, lanes *p, lanes *slope) {
    H2AD_EACH_LANE(l) {
        p->re[l] = lags.re[m];
        p->im[l] = lags.im[m];
        slope->re[l] = slope->im[l] = 0.0;
    }
    for (int lag = m - 1; lag > 0; lag--) {
        horner_step(z, lags.re[lag], lags.im[lag], p, slope);
    }
    for (int lag = 0; lag <= m; lag++) {
        horner_step(z, lags.re[lag], -lags.im[lag], p, slope);
    }
}

/* The sum of 1 / (z - a) over every other root and every mirror image. A pair contributes g' / g
 * for g = (z - a)(z conj(a) - 1), which comes out as 0 for z's own pair. */
static inline void repulsion(int m, h2ad_split roots, const lanes *z, lanes *sum) {
    H2AD_EACH_LANE(l) {
        const double gap = 1.0 - (z->re[l] * z->re[l] + z->im[l] * z->im[l]);
        const double inverse = 1.0 / h2ad_max(gap, 1e-15);
        sum->re[l] = -z->re[l] * inverse;
        sum->im[l] = z->im[l] * inverse;
    }
    for (int j = 0; j < m; j++) {
        const double a_re = roots.re[j];
        const double a_im = roots.im[j];
        const double half_gap = 0.5 * (1.0 - (a_re * a_re + a_im * a_im));
        H2AD_EACH_LANE(l) {
            const double d_re = z->re[l] - a_re;
            const double d_im = z->im[l] - a_im;
            const double f_re = (z->re[l] * a_re + z->im[l] * a_im) - 1.0;
            const double f_im = z->im[l] * a_re - z->re[l] * a_im;
            const double g_re = d_re * f_re - d_im * f_im;
            const double g_im = d_re * f_im + d_im * f_re;
            const double top_re = f_re + half_gap;
            const double scale = 2.0 / ((g_re * g_re + TINY) + g_im * g_im);
            sum->re[l] += (top_re * g_re + f_im * g_im) * scale;
            sum->im[l] += (f_im * g_re - top_re * g_im) * scale;
        }
    }
}

/* Move eight roots. `radius` gets each one's squared modulus, and `doubt` the square of the larger
 * of Aberth's step and Newton's: either alone can be small far from a root. */
static inline void advance(int m, int sought, h2ad_split lags, h2ad_split roots, int first,
                           double *radius, double *doubt) {
    lanes z, p, slope, sum;
    H2AD_EACH_LANE(l) {
        z.re[l] = roots.re[first + l];
        z.im[l] = roots.im[first + l];
    }
    evaluate(m, lags, &z, &p, &slope);
    repulsion(sought, roots, &z, &sum);
    H2AD_EACH_LANE(l) {
        const double d_re = slope.re[l] - (p.re[l] * sum.re[l] - p.im[l] * sum.im[l]);
        const double d_im = slope.im[l] - (p.re[l] * sum.im[l] + p.im[l] * sum.re[l]);
        const double aberth = (d_re * d_re + TINY) + d_im * d_im;
        const double newton = (slope.re[l] * slope.re[l] + TINY) + slope.im[l] * slope.im[l];
        const double inverse = 1.0 / aberth;
        const double re = z.re[l] - (p.re[l] * d_re + p.im[l] * d_im) * inverse;
        const double im = z.im[l] - (p.im[l] * d_re - p.re[l] * d_im) * inverse;
        const double square = re * re + im * im;
        /* A root that leaves the circle changes places with its mirror image. */
        const double mirror = 1.0 / h2ad_max(square, 1.0);
        roots.re[first + l] = re * mirror;
        roots.im[first + l] = im * mirror;
        radius[first + l] = square * mirror * mirror;
        doubt[first + l] = (p.re[l] * p.re[l] + p.im[l] * p.im[l]) / h2ad_min(aberth, newton);
    }
}

/* Whether every step was small beside the root's distance from its mirror image. */
static bool separated(int m, const double *radius, const double *doubt) {
    bool all = true;
    for (int i = 0; i < m; i++) {
        const double reach = 0.03 * (1.0 - radius[i]);
        all &= doubt[i] <= reach * reach;
    }
    return all;
}

static void exchange(double *values, int i, int j) {
    const double kept = values[i];
    values[i] = values[j];
    values[j] = kept;
}

static void bring_nearest_first(int m, int wanted, h2ad_split roots, double *radius,
                                double *doubt) {
    for (int k = 0; k < wanted; k++) {
        int nearest = k;
        for (int i = k + 1; i < m; i++) {
            nearest = radius[i] > radius[nearest] ? i : nearest;
        }
        exchange(roots.re, k, nearest);
        exchange(roots.im, k, nearest);
        exchange(radius, k, nearest);
        exchange(doubt, k, nearest);
    }
}

/* Whether the wanted roots, and any that might yet overtake them, have all but stopped. */
static bool settled(int m, int wanted, const double *radius, const double *doubt) {
    bool all = true;
    for (int i = 0; i < m; i++) {
        const double behind = h2ad_max(radius[wanted - 1] - radius[i], 0.0);
        all &= doubt[i] <= h2ad_max(1e-10, 0.1 * behind * behind);
    }
    return all;
}

h2ad_error H2AD_VARIANT(h2ad_mirrored_roots)(int m, h2ad_split lags, int wanted, bool alone,
                                             h2ad_split roots, double *work) {
    double *radius = work;
    double *doubt = work + h2ad_padded(m);
    /* Each vanishing outer lag, as from a dead end channel, is a root at 0. */
    int live = m;
    while (live > 0 && fabs(lags.re[live]) + fabs(lags.im[live]) <= 1e-16 * lags.re[0]) {
        live--;
    }
    const int degree = live;
    live = h2ad_min_int(live, alone ? 1 : m);
    wanted = h2ad_min_int(wanted, live);
    bool converged = live == 0;
    for (int sweep = 1; sweep <= MOST_SWEEPS && !converged; sweep++) {
        for (int i = live; i < (int)h2ad_padded(live); i++) {
            roots.re[i] = roots.im[i] = 0.0;
        }
        for (int first = 0; first < live; first += H2AD_LANES) {
            advance(degree, live, lags, roots, first, radius, doubt);
        }
        const bool close = separated(live, radius, doubt);
        if (close || sweep == MOST_SWEEPS) {
            bring_nearest_first(live, wanted, roots, radius, doubt);
            converged = close && settled(live, wanted, radius, doubt);
        }
    }
    for (int i = 0; i < m; i++) {
        if (i >= live || !h2ad_finite(roots.re[i] + roots.im[i])) {
            roots.re[i] = roots.im[i] = 0.0;
        }
    }
    return converged ? H2AD_SUCCESS : H2AD_ERROR_CONVERGENCE;
}
