#include "vector/fields.h"

#include "numerics/inverse.h"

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

void h2ad_fields_scale(h2ad_fields *matrix, const double *gain) {
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            matrix->re[i * N + j] *= gain[i] * gain[j];
            matrix->im[i * N + j] *= gain[i] * gain[j];
        }
    }
}

h2ad_field_vector h2ad_fields_apply(const h2ad_fields *matrix, const h2ad_field_vector *vector) {
    h2ad_field_vector out = {{0.0}, {0.0}};
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < N; j++) {
            const double re = matrix->re[i * N + j], im = matrix->im[i * N + j];
            out.re[i] += re * vector->re[j] - im * vector->im[j];
            out.im[i] += re * vector->im[j] + im * vector->re[j];
        }
    }
    return out;
}

static void clear_upper(h2ad_fields *matrix) {
    for (int i = 0; i < N; i++) {
        for (int j = i + 1; j < N; j++) {
            matrix->re[i * N + j] = matrix->im[i * N + j] = 0.0;
        }
    }
}

bool h2ad_fields_factor(h2ad_fields *matrix) {
    clear_upper(matrix);
    return h2ad_cholesky_complex(N, (h2ad_split){matrix->re, matrix->im});
}

bool h2ad_fields_whitener(h2ad_fields *matrix) {
    clear_upper(matrix);
    return h2ad_inverse_factor(N, (h2ad_split){matrix->re, matrix->im});
}

void h2ad_fields_invert(h2ad_fields *matrix, h2ad_fields *inverse) {
    h2ad_fields columns = h2ad_fields_identity();
    if (h2ad_fields_whitener(matrix)) {
        h2ad_inverse_columns(N, (h2ad_split){matrix->re, matrix->im},
                             (h2ad_split){columns.re, columns.im});
    }
    for (int i = 0; i < H2AD_FIELD_PAIRS; i++) {
        inverse->re[i] = columns.re[i];
        inverse->im[i] = -columns.im[i];
    }
}

h2ad_fields h2ad_fields_adjoint(const h2ad_fields *matrix) {
    h2ad_fields turned;
    for (int i = 0; i < H2AD_FIELD_PAIRS; i++) {
        turned.re[i] = matrix->re[i % N * N + i / N];
        turned.im[i] = -matrix->im[i % N * N + i / N];
    }
    return turned;
}

h2ad_fields h2ad_fields_sandwich(const h2ad_fields *outer, const h2ad_fields *inner) {
    h2ad_fields turned = h2ad_fields_adjoint(outer), half;
    h2ad_fields_multiply(inner, &turned, &half);
    h2ad_fields_multiply(outer, &half, &turned);
    return turned;
}
