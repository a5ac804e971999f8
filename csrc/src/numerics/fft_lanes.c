#include "numerics/fft.h"

#include "numerics/products.h"

static h2ad_split input_row(const h2ad_fft *fft, h2ad_split grid, size_t power) {
    const size_t rows = fft->points / H2AD_LANES;
    return h2ad_split_at(grid, (size_t)fft->reversed[power & (rows - 1)] * H2AD_LANES);
}

static h2ad_complex coefficient(int count, h2ad_split c, int d) {
    return d < count ? (h2ad_complex){c.re[d], c.im[d]} : (h2ad_complex){0.0, 0.0};
}

void H2AD_VARIANT(h2ad_fft_add)(const h2ad_fft *fft, const int counts[2], const h2ad_split c[2],
                                h2ad_split grid) {
    double turn_re[H2AD_LANES];
    double turn_im[H2AD_LANES];
    H2AD_EACH_LANE(l) {
        turn_re[l] = fft->lane.re[l];
        turn_im[l] = fft->lane.im[l];
        grid.re[l] += c[0].re[0];
        grid.im[l] += c[1].re[0];
    }
    for (int d = 1; d < counts[0] || d < counts[1]; d++) {
        const h2ad_split ahead = input_row(fft, grid, d);
        const h2ad_split behind = input_row(fft, grid, fft->points - d);
        const h2ad_complex a = coefficient(counts[0], c[0], d);
        const h2ad_complex b = coefficient(counts[1], c[1], d);
        /* Power d gets a + j b, and power -d the conjugate of a - j b. */
        const h2ad_complex sum = {a.re - b.im, a.im + b.re};
        const h2ad_complex difference = {a.re + b.im, a.im - b.re};
        H2AD_EACH_LANE(l) {
            const double re = turn_re[l];
            const double im = turn_im[l];
            ahead.re[l] += sum.re * re - sum.im * im;
            ahead.im[l] += sum.re * im + sum.im * re;
            behind.re[l] += difference.re * re - difference.im * im;
            behind.im[l] -= difference.re * im + difference.im * re;
            turn_re[l] = re * fft->lane.re[l] - im * fft->lane.im[l];
            turn_im[l] = re * fft->lane.im[l] + im * fft->lane.re[l];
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
