/* A Hermitian matrix with a few directions taken out, which is never stored whole. */
#ifndef H2AD_FORM_H
#define H2AD_FORM_H

#include "numerics/band.h"
#include "numerics/products.h"

/* A Hermitian matrix: stored whole, or else I + sum of weights[j] v[j] v[j]^H. Its rows, or the
 * vectors, are padded with zeros to `stride`. */
typedef struct h2ad_hermitian {
    size_t stride;
    int size;
    h2ad_split matrix;
    int rank;
    h2ad_split vectors;
    const double *weights;
} h2ad_hermitian;

/* H = base - U Y^H - Y U^H, or without Y base - U U^H. With a whitener L, it is L^H H L. The
 * rows and columns of muted entries are then zero. */
typedef struct h2ad_form {
    h2ad_hermitian base;
    int rank;
    h2ad_split u, y;
    const h2ad_band *whitener;
    h2ad_split work;   /* one vector, for a whitener */
    const bool *muted; /* for each entry; NULL for none */
} h2ad_form;

static inline void h2ad_mute(int size, const bool *muted, h2ad_split x) {
    for (int i = 0; muted && i < size; i++) {
        x.re[i] = muted[i] ? 0.0 : x.re[i];
        x.im[i] = muted[i] ? 0.0 : x.im[i];
    }
}

static inline bool h2ad_is_identity(const h2ad_form *form) {
    return !form->base.matrix.re && form->base.rank == 0 && form->rank == 0 && !form->whitener &&
           !form->muted;
}

enum { H2AD_MOST_DOTS = 2 * H2AD_MAX_SOURCES };

static inline double h2ad_half_sum(const double half[H2AD_LANES / 2]) {
    return (half[0] + half[1]) + (half[2] + half[3]);
}

/* out[j] = v[j]^H x, for up to H2AD_MOST_DOTS vectors that lie one after another. Summing all their
 * lanes in one loop takes half as long as a h2ad_dot for each. Without vectors it
 * would only take 2 KB of a board's stack. */
H2AD_SHARED void h2ad_dots(size_t padded, size_t count, h2ad_split v, h2ad_split x,
                           h2ad_split out) {
    enum { HALF = H2AD_LANES / 2, KEPT = H2AD_VECTORISED ? H2AD_MOST_DOTS : 1 };
    double half_re[KEPT][HALF];
    double half_im[KEPT][HALF];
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
            half_re[H2AD_VECTORISED ? j : 0][l] = re[l] + re[l + HALF];
            half_im[H2AD_VECTORISED ? j : 0][l] = im[l] + im[l + HALF];
        }
        if (!H2AD_VECTORISED) {
            out.re[j] = h2ad_half_sum(half_re[0]);
            out.im[j] = h2ad_half_sum(half_im[0]);
        }
    }
    for (size_t j = 0; H2AD_VECTORISED && j < count; j++) {
        out.re[j] = h2ad_half_sum(half_re[j]);
        out.im[j] = h2ad_half_sum(half_im[j]);
    }
}

/* out = matrix x */
H2AD_SHARED void h2ad_apply(const h2ad_hermitian *matrix, h2ad_split x, h2ad_split out) {
    const size_t stride = matrix->stride;
    if (matrix->matrix.re) {
        h2ad_adjoint_product(stride, matrix->size, stride, matrix->matrix, x, out);
        return;
    }
    double re[H2AD_MAX_SOURCES];
    double im[H2AD_MAX_SOURCES];
    h2ad_dots(stride, matrix->rank, matrix->vectors, x, (h2ad_split){re, im});
    for (int j = 0; j < matrix->rank; j++) {
        re[j] *= matrix->weights[j];
        im[j] *= matrix->weights[j];
    }
    h2ad_copy(stride, x, out);
    h2ad_add_product(stride, matrix->rank, stride, matrix->vectors, (h2ad_split){re, im}, out);
}

/* Add column k of left W right^H to `column`, from entry `first` on. W holds the `weights`, or
 * without them -1. */
static inline void h2ad_add_outer(size_t stride, int rank, h2ad_split left, const double *weights,
                                  h2ad_split right, int k, size_t first, h2ad_split column) {
    double re[H2AD_MAX_SOURCES];
    double im[H2AD_MAX_SOURCES];
    for (int i = 0; i < rank; i++) {
        const double weight = weights ? weights[i] : -1.0;
        re[i] = weight * right.re[i * stride + k];
        im[i] = -weight * right.im[i * stride + k];
    }
    if (rank > 0) {
        h2ad_add_product(stride - first, rank, stride, h2ad_split_at(left, first),
                         (h2ad_split){re, im}, h2ad_split_at(column, first));
    }
}

H2AD_SHARED void h2ad_plain_column(const h2ad_form *form, int k, size_t first, h2ad_split column) {
    const h2ad_hermitian *base = &form->base;
    const size_t stride = base->stride;
    if (base->matrix.re) {
        const h2ad_split row = h2ad_split_at(base->matrix, k * stride);
        for (size_t i = first; i < stride; i += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                column.re[i + l] = row.re[i + l];
                column.im[i + l] = -row.im[i + l];
            }
        }
    } else {
        h2ad_clear(stride - first, h2ad_split_at(column, first));
        column.re[k] = 1.0;
        h2ad_add_outer(stride, base->rank, base->vectors, base->weights, base->vectors, k, first,
                       column);
    }
    h2ad_add_outer(stride, form->rank, form->u, NULL, form->y.re ? form->y : form->u, k, first,
                   column);
    if (form->y.re) {
        h2ad_add_outer(stride, form->rank, form->y, NULL, form->u, k, first, column);
    }
}

void h2ad_weighted_column(const h2ad_form *form, int k, h2ad_split column);

/* Column k, at least from entry `first` on, which is a multiple of H2AD_LANES and at most k. */
static inline void h2ad_form_column(const h2ad_form *form, int k, size_t first, h2ad_split column) {
    if (form->whitener || form->muted) {
        h2ad_weighted_column(form, k, column);
    } else {
        h2ad_plain_column(form, k, first, column);
    }
}

/* lags[d] is the sum of the diagonal that lies d above the main one, with zeros after the last.
 * `work` has twice the padded entries. */
static inline void h2ad_form_lags(const h2ad_form *form, h2ad_split work, h2ad_split lags) {
    const h2ad_hermitian *base = &form->base;
    const int n = base->size;
    h2ad_clear(base->stride, lags);
    if (form->whitener || form->muted) {
        for (int k = 0; k < n; k++) {
            h2ad_weighted_column(form, k, work);
            for (int d = 0; d < n - k; d++) {
                lags.re[d] += work.re[k + d];
                lags.im[d] -= work.im[k + d];
            }
        }
        return;
    }
    lags.re[0] = n;
    if (base->matrix.re) {
        h2ad_sum_diagonals(n, base->stride, base->matrix, lags);
    }
    /* Each term is a weight, and two vectors. */
    const int own = base->matrix.re ? 0 : base->rank;
    for (int j = 0; j < own + form->rank * (form->y.re ? 2 : 1); j++) {
        const size_t at = (j < own ? j : (j - own) % form->rank) * base->stride;
        const h2ad_split other = form->y.re ? form->y : form->u;
        const bool swapped = j >= own + form->rank;
        const h2ad_split left = j < own ? base->vectors : swapped ? other : form->u;
        const h2ad_split right = j < own ? base->vectors : swapped ? form->u : other;
        h2ad_add_correlation(n, j < own ? base->weights[j] : -1.0, h2ad_split_at(left, at),
                             h2ad_split_at(right, at), work, lags);
    }
}

#endif
