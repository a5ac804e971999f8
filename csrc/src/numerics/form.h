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

/* out[j] = v[j]^H x, for up to H2AD_MAX_SOURCES vectors that lie one after another. Summing all
 * their lanes in one loop takes half as long as a h2ad_dot for each. */
static inline void h2ad_dots(size_t padded, size_t count, h2ad_split v, h2ad_split x,
                             h2ad_split out) {
    enum { HALF = H2AD_LANES / 2 };
    double half_re[H2AD_MAX_SOURCES][HALF];
    double half_im[H2AD_MAX_SOURCES][HALF];
    for (size_t j = 0; j < count; j++, v = h2ad_split_at(v, padded)) {
        double re[H2AD_LANES];
        double im[H2AD_LANES];
        H2AD_EACH_LANE(l) {
            re[l] = v.re[l] * x.re[l] + v.im[l] * x.im[l];
            im[l] = v.re[l] * x.im[l] - v.im[l] * x.re[l];
        }
        for (size_t i = H2AD_LANES; i < padded; i += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                re[l] += v.re[i + l] * x.re[i + l] + v.im[i + l] * x.im[i + l];
                im[l] += v.re[i + l] * x.im[i + l] - v.im[i + l] * x.re[i + l];
            }
        }
#pragma GCC unroll 2 /* if unrolled fully, it is not vectorised */
        for (int l = 0; l < HALF; l++) {
            half_re[j][l] = re[l] + re[l + HALF];
            half_im[j][l] = im[l] + im[l + HALF];
        }
    }
    for (size_t j = 0; j < count; j++) {
        out.re[j] = (half_re[j][0] + half_re[j][1]) + (half_re[j][2] + half_re[j][3]);
        out.im[j] = (half_im[j][0] + half_im[j][1]) + (half_im[j][2] + half_im[j][3]);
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
