#include "numerics/fft.h"

#include "numerics/products.h"

static h2ad_split input_row(const h2ad_fft *fft, h2ad_split grid, size_t power) {
    const size_t rows = fft->points / H2AD_LANES;
    return h2ad_split_at(grid, (size_t)fft->reversed[power & (rows - 1)] * H2AD_LANES);
}

/* Eight powers' coefficients, from `first` on: power d gets a + j b, and power -d the conjugate of
 * a - j b. */
typedef struct pairs {
    double sum_re[H2AD_LANES], sum_im[H2AD_LANES];
    double difference_re[H2AD_LANES], difference_im[H2AD_LANES];
} pairs;

static void combine(const int counts[2], const h2ad_split c[2], int first, pairs *p) {
    const h2ad_split a = h2ad_split_at(c[0], first < counts[0] ? first : 0);
    const h2ad_split b = h2ad_split_at(c[1], first < counts[1] ? first : 0);
    const double a_left = counts[0] - first;
    const double b_left = counts[1] - first;
    H2AD_EACH_LANE(l) {
        const double lane = h2ad_lane_number(l);
        const h2ad_complex x = {a.re[l], a.im[l]};
        const h2ad_complex y = {b.re[l], b.im[l]};
        const double a_re = lane < a_left ? x.re : 0.0, a_im = lane < a_left ? x.im : 0.0;
        const double b_re = lane < b_left ? y.re : 0.0, b_im = lane < b_left ? y.im : 0.0;
        p->sum_re[l] = a_re - b_im;
        p->sum_im[l] = a_im + b_re;
        p->difference_re[l] = a_re + b_im;
        p->difference_im[l] = a_im - b_re;
    }
}

void H2AD_VARIANT(h2ad_fft_load)(const h2ad_fft *fft, const int counts[2], const h2ad_split c[2],
                                 h2ad_split grid) {
    const int count = counts[0] > counts[1] ? counts[0] : counts[1];
    double turn_re[H2AD_LANES], turn_im[H2AD_LANES];
    double step_re[H2AD_LANES], step_im[H2AD_LANES];
    pairs p;
    h2ad_clear(fft->points, grid);
    H2AD_EACH_LANE(l) {
        turn_re[l] = step_re[l] = fft->lane.re[l];
        turn_im[l] = step_im[l] = fft->lane.im[l];
        grid.re[l] = c[0].re[0];
        grid.im[l] = c[1].re[0];
    }
    for (int first = 0; first < count; first += H2AD_LANES) {
        combine(counts, c, first, &p);
        for (int i = first == 0; i < H2AD_LANES && first + i < count; i++) {
            const h2ad_split ahead = input_row(fft, grid, first + i);
            const h2ad_split behind = input_row(fft, grid, fft->points - (first + i));
            const h2ad_complex sum = {p.sum_re[i], p.sum_im[i]};
            const h2ad_complex difference = {p.difference_re[i], p.difference_im[i]};
            /* The two rows may be one. */
            H2AD_EACH_LANE(l) {
                const double re = turn_re[l];
                const double im = turn_im[l];
                ahead.re[l] = (ahead.re[l] + sum.re * re) - sum.im * im;
                ahead.im[l] = (ahead.im[l] + sum.re * im) + sum.im * re;
                behind.re[l] = (behind.re[l] + difference.re * re) - difference.im * im;
                behind.im[l] = (behind.im[l] - difference.re * im) - difference.im * re;
                turn_re[l] = re * step_re[l] - im * step_im[l];
                turn_im[l] = re * step_im[l] + im * step_re[l];
            }
        }
    }
}

static h2ad_complex twiddle_at(const h2ad_fft *fft, size_t index) {
    const size_t half = fft->points / H2AD_LANES / 2;
    return index < half
               ? (h2ad_complex){fft->twiddle.re[index], fft->twiddle.im[index]}
               : (h2ad_complex){-fft->twiddle.re[index - half], -fft->twiddle.im[index - half]};
}

/* Join four transforms that lie `apart`, at one row of each. In bit-reversed order, the second is
 * turned by w^2, and the third by w. */
static inline void join_four(h2ad_split a, size_t apart, const h2ad_complex w[3]) {
    const h2ad_split b = h2ad_split_at(a, apart);
    const h2ad_split c = h2ad_split_at(b, apart);
    const h2ad_split d = h2ad_split_at(c, apart);
    H2AD_EACH_LANE(l) {
        const h2ad_complex x[] = {
            {a.re[l], a.im[l]}, {b.re[l], b.im[l]}, {c.re[l], c.im[l]}, {d.re[l], d.im[l]}};
        const h2ad_complex second = h2ad_times(x[1], w[1]);
        const h2ad_complex third = h2ad_times(x[2], w[0]);
        const h2ad_complex fourth = h2ad_times(x[3], w[2]);
        const h2ad_complex even = {x[0].re + second.re, x[0].im + second.im};
        const h2ad_complex odd = {x[0].re - second.re, x[0].im - second.im};
        const h2ad_complex sum = {third.re + fourth.re, third.im + fourth.im};
        const h2ad_complex difference = {third.re - fourth.re, third.im - fourth.im};
        a.re[l] = even.re + sum.re;
        a.im[l] = even.im + sum.im;
        b.re[l] = odd.re - difference.im;
        b.im[l] = odd.im + difference.re;
        c.re[l] = even.re - sum.re;
        c.im[l] = even.im - sum.im;
        d.re[l] = odd.re + difference.im;
        d.im[l] = odd.im - difference.re;
    }
}

static void join_pairs(size_t points, h2ad_split grid) {
    for (size_t start = 0; start < points; start += (size_t)2 * H2AD_LANES) {
        const h2ad_split a = h2ad_split_at(grid, start);
        const h2ad_split b = h2ad_split_at(a, H2AD_LANES);
        H2AD_EACH_LANE(l) {
            const h2ad_complex x = {a.re[l], a.im[l]};
            const h2ad_complex y = {b.re[l], b.im[l]};
            a.re[l] = x.re + y.re;
            a.im[l] = x.im + y.im;
            b.re[l] = x.re - y.re;
            b.im[l] = x.im - y.im;
        }
    }
}

/* One pass over these `points`, which joins transforms that lie `apart`. */
static void join_fours(const h2ad_fft *fft, size_t points, size_t apart, h2ad_split grid) {
    const size_t step = fft->points / apart / 4;
    for (size_t i = 0, t = 0; i < apart; i += H2AD_LANES, t += step) {
        const h2ad_complex w[] = {twiddle_at(fft, t), twiddle_at(fft, 2 * t),
                                  twiddle_at(fft, 3 * t)};
        for (size_t start = i; start < points; start += 4 * apart) {
            join_four(h2ad_split_at(grid, start), apart, w);
        }
    }
}

/* Radix 4, after one pass of radix 2 where the rows are an odd power of two. It goes a piece at a
 * time, and joins each four transforms as soon as they are whole and still in the cache. */
void H2AD_VARIANT(h2ad_fft_run)(const h2ad_fft *fft, h2ad_split grid) {
    const bool odd = (fft->points / H2AD_LANES & 0xAAAAAAAAU) != 0;
    const size_t longest = odd ? 1024 : 2048;
    const size_t piece = fft->points < longest ? fft->points : longest;
    for (size_t end = piece; end <= fft->points; end += piece) {
        if (odd) {
            join_pairs(piece, h2ad_split_at(grid, end - piece));
        }
        for (size_t apart = odd ? 2 * H2AD_LANES : H2AD_LANES; end % (4 * apart) == 0; apart *= 4) {
            const size_t points = 4 * apart > piece ? 4 * apart : piece;
            join_fours(fft, points, apart, h2ad_split_at(grid, end - points));
        }
    }
}
