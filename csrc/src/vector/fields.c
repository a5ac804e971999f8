#include "vector/fields.h"

#include "numerics/cholesky.h"

enum { N = H2AD_FIELDS };

h2ad_fields h2ad_fields_identity(void) {
    h2ad_fields identity = {{0.0}, {0.0}};
    h2ad_fields_add_diagonal(&identity, 1.0);
    return identity;
}

void h2ad_fields_add_diagonal(h2ad_fields *matrix, double value) {
    for (size_t i = 0; i < N; i++) {
        matrix->re[i * (N + 1)] += value;
    }
}

void h2ad_fields_add_outer(h2ad_fields *matrix, double weight, const double *re, const double *im) {
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            matrix->re[i * N + j] += weight * (re[i] * re[j] + im[i] * im[j]);
            matrix->im[i * N + j] += weight * (im[i] * re[j] - re[i] * im[j]);
        }
    }
}

void h2ad_fields_multiply(const h2ad_fields *left, const h2ad_fields *right, h2ad_fields *product) {
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            double re = 0.0, im = 0.0;
            for (int k = 0; k < N; k++) {
                const int row = i * N + k, column = k * N + j;
                re += left->re[row] * right->re[column] - left->im[row] * right->im[column];
                im += left->re[row] * right->im[column] + left->im[row] * right->re[column];
            }
            product->re[i * N + j] = re;
            product->im[i * N + j] = im;
        }
    }
}

void h2ad_fields_invert(h2ad_fields *matrix, h2ad_fields *inverse) {
    const h2ad_split factor = {matrix->re, matrix->im};
    const bool regular = h2ad_cholesky_complex(N, factor);
    *inverse = h2ad_fields_identity();
    for (size_t i = 0; regular && i < N; i++) {
        /* A Hermitian matrix's row is its column's conjugate. */
        const h2ad_split row = {inverse->re + i * N, inverse->im + i * N};
        h2ad_cholesky_solve_complex(N, factor, row);
        for (int j = 0; j < N; j++) {
            row.im[j] = -row.im[j];
        }
    }
}
