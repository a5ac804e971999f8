/* A Hermitian matrix with a few directions taken out, which is never stored whole. */
#ifndef H2AD_FORM_H
#define H2AD_FORM_H

#include "numerics/products.h"

/* matrix - U Y^H - Y U^H, or without a matrix I - U U^H. The matrix's rows, and the vectors in U
 * and Y, are padded with zeros to `stride`. */
typedef struct h2ad_form {
    size_t stride;
    h2ad_split matrix;
    int rank;
    h2ad_split u, y;
} h2ad_form;

/* out[i] += sum over j < rows of matrix[j * stride + i] x[j] */
static inline void h2ad_add_product(size_t padded, int rows, size_t stride, h2ad_split matrix,
                                    h2ad_split x, h2ad_split out) {
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        double re[H2AD_LANES] = {0};
        double im[H2AD_LANES] = {0};
        for (int j = 0; j < rows; j++) {
            const h2ad_split row = h2ad_split_at(matrix, j * stride + i);
            const double x_re = x.re[j];
            const double x_im = x.im[j];
            H2AD_EACH_LANE(l) {
                re[l] += row.re[l] * x_re - row.im[l] * x_im;
                im[l] += row.re[l] * x_im + row.im[l] * x_re;
            }
        }
        H2AD_EACH_LANE(l) {
            out.re[i + l] += re[l];
            out.im[i + l] += im[l];
        }
    }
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

/* Take column k of left right^H from `column`, from entry `first` on. */
static inline void h2ad_subtract_outer(const h2ad_form *form, h2ad_split left, h2ad_split right,
                                       int k, size_t first, h2ad_split column) {
    double re[H2AD_MAX_SOURCES];
    double im[H2AD_MAX_SOURCES];
    for (int i = 0; i < form->rank; i++) {
        re[i] = -right.re[i * form->stride + k];
        im[i] = right.im[i * form->stride + k];
    }
    h2ad_add_product(form->stride - first, form->rank, form->stride, h2ad_split_at(left, first),
                     (h2ad_split){re, im}, h2ad_split_at(column, first));
}

/* Column k, from entry `first` on, which is a multiple of H2AD_LANES and at most k. */
static inline void h2ad_form_column(const h2ad_form *form, int k, size_t first, h2ad_split column) {
    if (!form->matrix.re) {
        h2ad_clear(form->stride - first, h2ad_split_at(column, first));
        column.re[k] = 1.0;
        h2ad_subtract_outer(form, form->u, form->u, k, first, column);
        return;
    }
    const h2ad_split row = h2ad_split_at(form->matrix, k * form->stride);
    for (size_t i = first; i < form->stride; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            column.re[i + l] = row.re[i + l];
            column.im[i + l] = -row.im[i + l];
        }
    }
    if (form->rank) {
        h2ad_subtract_outer(form, form->u, form->y, k, first, column);
        h2ad_subtract_outer(form, form->y, form->u, k, first, column);
    }
}

#endif
