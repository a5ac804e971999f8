/* Complex products in fixed lanes, for *_lanes.c files. `padded` is a multiple of H2AD_LANES. */
#ifndef H2AD_PRODUCTS_H
#define H2AD_PRODUCTS_H

#include "base/arena.h"
#include "base/lanes.h"

typedef struct h2ad_complex {
    double re, im;
} h2ad_complex;

static inline h2ad_complex h2ad_times(h2ad_complex x, h2ad_complex y) {
    return (h2ad_complex){x.re * y.re - x.im * y.im, x.re * y.im + x.im * y.re};
}

static inline double h2ad_trace(int n, const double *re) {
    double trace = 0.0;
    for (int i = 0; i < n; i++) {
        trace += re[(size_t)i * n + i];
    }
    return trace;
}

/* Of any length, in four partial sums. */
static inline double h2ad_real_dot(int n, const double *a, const double *b) {
    double sums[4] = {0.0};
    const int whole = n - n % 4;
    for (int i = 0; i < whole; i += 4) {
        for (int l = 0; l < 4; l++) {
            sums[l] += a[i + l] * b[i + l];
        }
    }
    double sum = (sums[0] + sums[2]) + (sums[1] + sums[3]);
    for (int i = whole; i < n; i++) {
        sum += a[i] * b[i];
    }
    return sum;
}

static inline void h2ad_clear(size_t padded, h2ad_split x) {
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            x.re[i + l] = x.im[i + l] = 0.0;
        }
    }
}

static inline void h2ad_copy(size_t padded, h2ad_split from, h2ad_split to) {
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            to.re[i + l] = from.re[i + l];
            to.im[i + l] = from.im[i + l];
        }
    }
}

/* a^H b */
H2AD_SHARED h2ad_complex h2ad_dot(size_t padded, h2ad_split a, h2ad_split b) {
    double re[H2AD_LANES] = {0};
    double im[H2AD_LANES] = {0};
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            re[l] += a.re[i + l] * b.re[i + l] + a.im[i + l] * b.im[i + l];
            im[l] += a.re[i + l] * b.im[i + l] - a.im[i + l] * b.re[i + l];
        }
    }
    return (h2ad_complex){h2ad_lane_sum(re), h2ad_lane_sum(im)};
}

/* Sums that stay in registers: so many spans of so many. */
enum { H2AD_SPAN = H2AD_AT_ONCE(H2AD_LANES, H2AD_LANES / 2), H2AD_MOST_SPANS = H2AD_AT_ONCE(2, 1) };

typedef struct h2ad_sums {
    double re[H2AD_SPAN], im[H2AD_SPAN];
} h2ad_sums;

/* That many spans of the entries below. Each product is added alone: one instruction, on Arm. */
H2AD_INLINE void h2ad_product_part(int spans, int rows, size_t stride, h2ad_split matrix,
                                   h2ad_split x, h2ad_split out, bool conjugate, bool add) {
    h2ad_sums sums[H2AD_MOST_SPANS];
#pragma GCC unroll 4
    for (int r = 0; r < spans; r++) {
        H2AD_UNROLLED(l, H2AD_SPAN) {
            sums[r].re[l] = add ? out.re[r * H2AD_SPAN + l] : 0.0;
            sums[r].im[l] = add ? out.im[r * H2AD_SPAN + l] : 0.0;
        }
    }
    for (int j = 0; j < rows; j++, matrix = h2ad_split_at(matrix, stride)) {
        const h2ad_complex factor = {x.re[j], x.im[j]};
#pragma GCC unroll 4
        for (int r = 0; r < spans; r++) {
            H2AD_UNROLLED(l, H2AD_SPAN) {
                const double re = matrix.re[r * H2AD_SPAN + l];
                const double im = matrix.im[r * H2AD_SPAN + l];
                const h2ad_complex part = {sums[r].re[l] + re * factor.re,
                                           sums[r].im[l] + re * factor.im};
                sums[r].re[l] = conjugate ? part.re + im * factor.im : part.re - im * factor.im;
                sums[r].im[l] = conjugate ? part.im - im * factor.re : part.im + im * factor.re;
            }
        }
    }
#pragma GCC unroll 4
    for (int r = 0; r < spans; r++) {
        H2AD_UNROLLED(l, H2AD_SPAN) {
            out.re[r * H2AD_SPAN + l] = sums[r].re[l];
            out.im[r * H2AD_SPAN + l] = sums[r].im[l];
        }
    }
}

/* out[i] = sum over j < rows of matrix[j * stride + i] x[j]. The flags are constants, which
 * inlining removes: `conjugate` the matrix, and `add` to what `out` holds. */
H2AD_INLINE void h2ad_inline_product(size_t padded, int rows, size_t stride, h2ad_split matrix,
                                     h2ad_split x, h2ad_split out, bool conjugate, bool add) {
    const size_t widest = (size_t)H2AD_MOST_SPANS * H2AD_SPAN;
    size_t i = 0;
    for (; i + widest <= padded; i += widest) {
        h2ad_product_part(H2AD_MOST_SPANS, rows, stride, h2ad_split_at(matrix, i), x,
                          h2ad_split_at(out, i), conjugate, add);
    }
    if (H2AD_VECTORISED && i < padded) {
        h2ad_product_part(1, rows, stride, h2ad_split_at(matrix, i), x, h2ad_split_at(out, i),
                          conjugate, add);
    }
}

/* Each instruction set needs a copy of its own, and a board only one. */
#if H2AD_VECTORISED
#define h2ad_product h2ad_inline_product
#else
void h2ad_product(size_t padded, int rows, size_t stride, h2ad_split matrix, h2ad_split x,
                  h2ad_split out, bool conjugate, bool add);
#endif

/* For a Hermitian matrix, its product with x. */
static inline void h2ad_adjoint_product(size_t padded, int rows, size_t stride, h2ad_split matrix,
                                        h2ad_split x, h2ad_split out) {
    h2ad_product(padded, rows, stride, matrix, x, out, true, false);
}

static inline void h2ad_add_product(size_t padded, int rows, size_t stride, h2ad_split matrix,
                                    h2ad_split x, h2ad_split out) {
    h2ad_product(padded, rows, stride, matrix, x, out, false, true);
}

/* lags[d] += weight times the sum over k of x[k] conj(y[k + d]), for d < n. `y` is padded with
 * zeros, and `work` has twice the padded entries. */
static inline void h2ad_add_correlation(int n, double weight, h2ad_split x, h2ad_split y,
                                        h2ad_split work, h2ad_split lags) {
    const size_t padded = h2ad_padded(n);
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            work.re[i + l] = weight * y.re[i + l];
            work.im[i + l] = weight * y.im[i + l];
            work.re[padded + i + l] = work.im[padded + i + l] = 0.0;
        }
    }
    const size_t span = (size_t)H2AD_AT_ONCE(2, 1) * H2AD_LANES;
    for (size_t d = 0; d < padded; d += span) {
        h2ad_product(padded - d < span ? padded - d : span, n - (int)d, 1, h2ad_split_at(work, d),
                     x, h2ad_split_at(lags, d), true, true);
    }
}

/* lags[d] is the sum of the diagonal that lies d above the main one. */
static inline void h2ad_sum_diagonals(int n, size_t stride, h2ad_split matrix, h2ad_split lags) {
    for (int d = 0; d < n; d++) {
        double re = 0.0;
        double im = 0.0;
        for (int j = 0; j + d < n; j++) {
            re += matrix.re[j * (stride + 1) + d];
            im += matrix.im[j * (stride + 1) + d];
        }
        lags.re[d] = re;
        lags.im[d] = im;
    }
}

/* Copy rows of n entries into rows of h2ad_padded(n), with zeros in the padding. */
static inline void h2ad_pad_rows(int rows, int n, h2ad_split from, h2ad_split to) {
    const size_t stride = h2ad_padded(n);
    const int whole = n - n % H2AD_LANES;
    for (int row = 0; row < rows; row++) {
        h2ad_copy(whole, from, to);
        h2ad_clear(stride - whole, h2ad_split_at(to, whole));
        H2AD_EACH(i, n - whole) {
            to.re[whole + i] = from.re[whole + i];
            to.im[whole + i] = from.im[whole + i];
        }
        from = h2ad_split_at(from, n);
        to = h2ad_split_at(to, stride);
    }
}

/* The matrix with rows of h2ad_padded(n): itself if it has them, or else a copy in `spare`. */
static inline h2ad_split h2ad_padded_matrix(int n, h2ad_split matrix, h2ad_split spare) {
    if (n % H2AD_LANES == 0) {
        return matrix;
    }
    h2ad_pad_rows(n, n, matrix, spare);
    return spare;
}

#endif
