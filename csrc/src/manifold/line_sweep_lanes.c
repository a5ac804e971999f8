/* With z = exp(2 pi j position), a^H H a is a polynomial in z, whose coefficients are its lags. For
 * equal subarrays of M antennas it is their gain, times a polynomial in z^M with a lag a channel.
 */
#include "manifold/line.h"

#include "numerics/taylor.h"

/* A rough sweep errs upward by this share of its mean, which covers its rounding. */
static const double ROUGH_MARGIN = 4e-6;

enum { WIDTH = H2AD_AT_ONCE(H2AD_GRID_STRETCH, 1) };

typedef struct polynomials {
    int count[2];
    h2ad_split lags[2];
} polynomials;

typedef struct phasors {
    double re[WIDTH], im[WIDTH];
} phasors;

/* Entries past the last place repeat it. */
static void turn(const h2ad_sweep *sweep, size_t first, double times, phasors *z) {
    double turns[WIDTH];
    for (size_t l = 0; l < WIDTH; l++) {
        turns[l] = sweep->places[first + l < sweep->count ? first + l : sweep->count - 1].at[0];
    }
    H2AD_EACH(l, WIDTH) {
        h2ad_inline_cis(turns[l] * times, &z->re[l], &z->im[l]);
    }
}

/* Clenshaw's recurrence would be shorter, but loses digits near z = 1. */
static void evaluate(int count, h2ad_split lags, const phasors *z, const double *factors,
                     double *values) {
    phasors sum;
    H2AD_EACH(l, WIDTH) {
        sum.re[l] = sum.im[l] = 0.0;
    }
    for (int d = count - 1; d > 0; d--) {
        H2AD_EACH(l, WIDTH) {
            const double re = sum.re[l] + lags.re[d];
            const double im = sum.im[l] + lags.im[d];
            sum.re[l] = re * z->re[l] - im * z->im[l];
            sum.im[l] = re * z->im[l] + im * z->re[l];
        }
    }
    H2AD_EACH(l, WIDTH) {
        values[l] = (lags.re[0] + 2.0 * sum.re[l]) * factors[l];
    }
}

static void at_places(const h2ad_line_look *look, const polynomials *p, const h2ad_sweep *sweep,
                      h2ad_split values) {
    for (size_t first = 0; first < sweep->count; first += WIDTH) {
        phasors z;
        double gains[WIDTH];
        H2AD_EACH(l, WIDTH) {
            gains[l] = look->uniform ? 1.0 / look->channels : 1.0;
        }
        turn(sweep, first, 1.0, &z);
        if (look->uniform) {
            evaluate(look->longest, look->gain_lags, &z, gains, gains);
        }
        if (look->uniform && look->longest > 1) {
            turn(sweep, first, look->longest, &z);
        }
        evaluate(p->count[0], p->lags[0], &z, gains, values.re + first);
        evaluate(p->count[1], p->lags[1], &z, gains, values.im + first);
    }
}

/* Convolve the channels' lags with one subarray's autocorrelation. Each channel writes whole
 * blocks, and the next one overwrites the excess. */
static void unfold(const h2ad_line_look *look, int count, h2ad_split sums, h2ad_split lags) {
    const size_t padded = h2ad_padded(look->longest);
    const double share = 1.0 / look->channels;
    for (int d = 0; d < count; d++) {
        double re[2] = {sums.re[d] * share, d + 1 < count ? sums.re[d + 1] * share : 0.0};
        double im[2] = {sums.im[d] * share, d + 1 < count ? sums.im[d + 1] * share : 0.0};
        h2ad_product(padded, 2, padded, look->gain_lags, (h2ad_split){re, im},
                     h2ad_split_at(lags, (size_t)d * look->longest), false, false);
    }
}

static h2ad_split antenna_lags(const h2ad_manifold *manifold, const h2ad_sweep *sweep, int part) {
    return h2ad_split_at(sweep->memo, part * ((const h2ad_line_tables *)manifold->tables)->lags);
}

/* The channels' lags of a uniform look, and the antennas' of any other. */
static polynomials find_lags(const h2ad_manifold *manifold, int index, const h2ad_form forms[2],
                             const h2ad_sweep *sweep) {
    const h2ad_line_tables *tables = manifold->tables;
    const h2ad_line_look *look = &tables->look[index];
    polynomials p;
    for (int part = 0; part < 2; part++) {
        const bool identity = h2ad_is_identity(&forms[part]);
        if (look->uniform) {
            p.count[part] = identity ? 1 : look->channels;
            p.lags[part] = h2ad_split_at(sweep->memo,
                                         2 * tables->lags + (2 * index + part) * manifold->widest);
        } else {
            p.count[part] = identity ? look->longest : look->antennas;
            p.lags[part] = identity ? look->gain_lags : antenna_lags(manifold, sweep, part);
        }
        if (look->uniform && identity) {
            h2ad_clear(H2AD_LANES, p.lags[part]);
            p.lags[part].re[0] = look->channels;
        } else if (look->uniform && !sweep->repeated) {
            h2ad_form_lags(&forms[part], sweep->work, p.lags[part]);
        } else if (!identity && !sweep->repeated) {
            H2AD_VARIANT(h2ad_line_lags)(manifold, look, &forms[part], sweep, p.lags[part]);
        }
    }
    return p;
}

void H2AD_VARIANT(h2ad_line_sweep)(const h2ad_manifold *manifold, int index,
                                   const h2ad_form forms[2], const h2ad_sweep *sweep,
                                   h2ad_split values) {
    const h2ad_line_tables *tables = manifold->tables;
    const h2ad_line_look *look = &tables->look[index];
    polynomials p = find_lags(manifold, index, forms, sweep);
    if (sweep->places) {
        at_places(look, &p, sweep, values);
        return;
    }
    for (int part = 0; look->uniform && look->longest > 1 && !sweep->folded && part < 2; part++) {
        unfold(look, p.count[part], p.lags[part], antenna_lags(manifold, sweep, part));
        p.lags[part] = antenna_lags(manifold, sweep, part);
        p.count[part] *= look->longest;
    }
    const h2ad_fft *fft = sweep->folded ? &tables->folded_fft : &tables->fft;
    H2AD_VARIANT(h2ad_fft_load)(fft, p.count, p.lags, values);
    if (sweep->rough && !look->uniform) {
        H2AD_EACH_LANE(l) {
            values.re[l] += ROUGH_MARGIN * p.lags[0].re[0];
            values.im[l] += ROUGH_MARGIN * p.lags[1].re[0];
        }
    }
    H2AD_VARIANT(h2ad_fft_run)(fft, values);
}
