#include "numerics/fft.h"

static h2ad_split input_row(const h2ad_fft *fft, h2ad_split grid, size_t power) {
    const size_t rows = fft->points / H2AD_LANES;
    return h2ad_split_at(grid, (size_t)fft->reversed[power & (rows - 1)] * H2AD_LANES);
}

void H2AD_VARIANT(h2ad_fft_add)(const h2ad_fft *fft, int count, h2ad_split c, h2ad_part part,
                                h2ad_split grid) {
    /* Times j, the parts trade places and one changes sign. */
    const h2ad_split target = part == H2AD_REAL ? grid : (h2ad_split){grid.im, grid.re};
    const double sign = part == H2AD_REAL ? 1.0 : -1.0;
    double turn_re[H2AD_LANES];
    double turn_im[H2AD_LANES];
    H2AD_EACH_LANE(l) {
        turn_re[l] = fft->lane.re[l];
        turn_im[l] = fft->lane.im[l];
        target.re[l] += c.re[0];
    }
    for (size_t d = 1; d < (size_t)count; d++) {
        const h2ad_split ahead = input_row(fft, target, d);
        const h2ad_split behind = input_row(fft, target, fft->points - d);
        const double c_re = c.re[d];
        const double c_im = c.im[d];
        H2AD_EACH_LANE(l) {
            const double re = c_re * turn_re[l] - c_im * turn_im[l];
            const double im = sign * (c_re * turn_im[l] + c_im * turn_re[l]);
            const double next_re = turn_re[l] * fft->lane.re[l] - turn_im[l] * fft->lane.im[l];
            turn_im[l] = turn_re[l] * fft->lane.im[l] + turn_im[l] * fft->lane.re[l];
            turn_re[l] = next_re;
            ahead.re[l] += re;
            ahead.im[l] += im;
            behind.re[l] += re;
            behind.im[l] -= im;
        }
    }
}

void H2AD_VARIANT(h2ad_fft_run)(const h2ad_fft *fft, h2ad_split grid) {
    const size_t points = fft->points;
    for (size_t half = H2AD_LANES, step = points / H2AD_LANES / 2; half < points;
         half *= 2, step /= 2) {
        for (size_t start = 0; start < points; start += 2 * half) {
            for (size_t i = 0, t = 0; i < half; i += H2AD_LANES, t += step) {
                const h2ad_split a = h2ad_split_at(grid, start + i);
                const h2ad_split b = h2ad_split_at(a, half);
                const double w_re = fft->twiddle.re[t];
                const double w_im = fft->twiddle.im[t];
                H2AD_EACH_LANE(l) {
                    const double re = b.re[l] * w_re - b.im[l] * w_im;
                    const double im = b.re[l] * w_im + b.im[l] * w_re;
                    const double a_re = a.re[l];
                    const double a_im = a.im[l];
                    a.re[l] = a_re + re;
                    a.im[l] = a_im + im;
                    b.re[l] = a_re - re;
                    b.im[l] = a_im - im;
                }
            }
        }
    }
}
