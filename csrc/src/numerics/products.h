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

/* out[i] = sum over j < rows of matrix[j * stride + i] x[j]. The flags are constants, which
 * inlining removes: `conjugate` the matrix, and `add` to what `out` holds. */
H2AD_SHARED void h2ad_product(size_t padded, int rows, size_t stride, h2ad_split matrix,
                              h2ad_split x, h2ad_split out, bool conjugate, bool add) {
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        double re[H2AD_LANES] = {0};
        double im[H2AD_LANES] = {0};
        for (int j = 0; j < rows; j++) {
            const h2ad_split row = h2ad_split_at(matrix, j * stride + i);
            const double x_re = x.re[j];
            const double x_im = x.im[j];
            H2AD_EACH_LANE(l) {
                const double row_im = conjugate ? -row.im[l] : row.im[l];
                re[l] += row.re[l] * x_re - row_im * x_im;
                im[l] += row.re[l] * x_im + row_im * x_re;
            }
        }
        H2AD_EACH_LANE(l) {
            out.re[i + l] = add ? out.re[i + l] + re[l] : re[l];
            out.im[i + l] = add ? out.im[i + l] + im[l] : im[l];
        }
    }
}

/* For a Hermitian matrix, its product with x. */
static inline void h2ad_adjoint_product(size_t padded, int rows, size_t stride, h2ad_split matrix,
                                        h2ad_split x, h2ad_split out) {
    h2ad_product(padded, rows, stride, matrix, x, out, true, false);
}

static inline void h2ad_add_product(size_t padded, int rows, size_t stride, h2ad_split matrix,
                                    h2ad_split x, h2ad_split out) {
    h2ad_product(padded, rows, stride, matrix, x, out, false, true);
}

/* Copy an n by n matrix into rows of h2ad_padded(n), with zeros in the padding. */
static inline void h2ad_pad_rows(int n, const double *restrict from, double *restrict to) {
    const size_t stride = h2ad_padded(n);
    const int whole = n - n % H2AD_LANES;
    for (int row = 0; row < n; row++, from += n, to += stride) {
        for (int i = 0; i < whole; i += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                to[i + l] = from[i + l];
            }
        }
        if (whole < n) {
            H2AD_EACH_LANE(l) {
                to[whole + l] = whole + l < n ? from[whole + l] : 0.0;
            }
        }
    }
}

/* The matrix with rows of h2ad_padded(n): itself if it has them, or else a copy in `spare`. */
static inline h2ad_split h2ad_padded_matrix(int n, h2ad_split matrix, h2ad_split spare) {
    if (n % H2AD_LANES == 0) {
        return matrix;
    }
    h2ad_pad_rows(n, matrix.re, spare.re);
    h2ad_pad_rows(n, matrix.im, spare.im);
    return spare;
}

#endif
