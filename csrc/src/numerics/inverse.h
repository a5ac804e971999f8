/* Inverses of Hermitian matrices, which are n by n, row by row. */
#ifndef H2AD_INVERSE_H
#define H2AD_INVERSE_H

#include "numerics/cholesky.h"
#include "numerics/products.h"

/* How far apart the rows of h2ad_invert() may lie. */
static inline size_t h2ad_inverse_stride(size_t n) {
    return H2AD_AT_ONCE(h2ad_padded(n), n);
}

/* A row loses `factor` times the `top` one. Its entry k counts as 0, which makes room for a column
 * of the inverse. */
static inline void h2ad_eliminate(size_t n, size_t k, h2ad_complex factor, h2ad_split top,
                                  h2ad_split row) {
    enum { WIDTH = H2AD_AT_ONCE(H2AD_LANES, 1) };
    for (size_t j = 0; j < n; j += WIDTH) {
        H2AD_EACH(l, WIDTH) {
            const h2ad_complex own = {row.re[j + l], row.im[j + l]};
            const h2ad_complex other = {top.re[j + l], top.im[j + l]};
            const bool kept = j + l != k;
            row.re[j + l] = ((kept ? own.re : 0.0) - factor.re * other.re) + factor.im * other.im;
            row.im[j + l] = ((kept ? own.im : 0.0) - factor.re * other.im) - factor.im * other.re;
        }
    }
}

/* Invert in place by Gauss-Jordan elimination, which needs no exchanges where the matrix is
 * positive definite. False if it is not. Rows are padded with zeros to `stride`. Unless it is null,
 * `pivots` gets the squares of the Cholesky factor's diagonal. */
H2AD_SHARED bool h2ad_invert(size_t n, size_t stride, h2ad_split m, double *pivots) {
    enum { WIDTH = H2AD_AT_ONCE(H2AD_LANES, 1) };
    for (size_t k = 0; k < n; k++) {
        const h2ad_split top = h2ad_split_at(m, k * stride);
        const double pivot = top.re[k];
        const double scale = 1.0 / pivot;
        if (!(pivot > 0.0)) {
            return false;
        }
        if (pivots) {
            pivots[k] = pivot;
        }
        for (size_t j = 0; j < n; j += WIDTH) {
            H2AD_EACH(l, WIDTH) {
                const h2ad_complex own = {top.re[j + l], top.im[j + l]};
                top.re[j + l] = (j + l != k ? own.re : 1.0) * scale;
                top.im[j + l] = (j + l != k ? own.im : 0.0) * scale;
            }
        }
        /* The next pivot's row goes first, so that its division can start. */
        for (size_t i = k + 1 < n ? k + 1 : 0; i != k; i = i + 1 < n ? i + 1 : 0) {
            const h2ad_split row = h2ad_split_at(m, i * stride);
            h2ad_eliminate(n, k, (h2ad_complex){row.re[k], row.im[k]}, top, row);
        }
    }
    return true;
}

/* Overwrite the lower triangle with V, the inverse of its Cholesky factor, so that the matrix's
 * inverse is V^H V. False if it is not positive definite. */
H2AD_SHARED bool h2ad_inverse_factor(size_t n, h2ad_split m) {
    if (!h2ad_cholesky_complex((int)n, m)) {
        return false;
    }
    for (size_t i = 0; i < n; i++) {
        const h2ad_split row = h2ad_split_at(m, i * n);
        const double inverse = row.re[i] = 1.0 / row.re[i];
        for (size_t k = 0; k < i; k++) {
            const h2ad_split done = h2ad_split_at(m, k * n);
            const double re = -inverse * row.re[k];
            const double im = -inverse * row.im[k];
            row.re[k] = row.im[k] = 0.0;
            for (size_t j = 0; j <= k; j++) {
                row.re[j] += re * done.re[j] - im * done.im[j];
                row.im[j] += re * done.im[j] + im * done.re[j];
            }
        }
    }
    return true;
}

/* Row j of `out` gets column j of V^H V. */
H2AD_SHARED void h2ad_inverse_columns(size_t n, h2ad_split v, h2ad_split out) {
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i <= j; i++) {
            double re = 0.0;
            double im = 0.0;
            for (size_t k = j; k < n; k++) {
                const h2ad_split row = h2ad_split_at(v, k * n);
                re += row.re[i] * row.re[j] + row.im[i] * row.im[j];
                im += row.re[i] * row.im[j] - row.im[i] * row.re[j];
            }
            out.re[i * n + j] = out.re[j * n + i] = re;
            out.im[i * n + j] = -im;
            out.im[j * n + i] = im;
        }
    }
}

#endif
