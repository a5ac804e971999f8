/* Inverses of Hermitian matrices, which are n by n, row by row. */
#ifndef H2AD_INVERSE_H
#define H2AD_INVERSE_H

#include "numerics/cholesky.h"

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
