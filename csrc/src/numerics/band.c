#include "numerics/band.h"

#include "numerics/products.h"
#include "numerics/scalar.h"

/* Row c of L times x, without the diagonal's term. */
static h2ad_complex before_diagonal(const h2ad_band *band, h2ad_split x, size_t step, int c) {
    double re = 0.0;
    double im = 0.0;
    for (int m = 1; m <= h2ad_min_int(band->order, c); m++) {
        const h2ad_split l = h2ad_split_at(band->diagonals, (size_t)m * band->size + c);
        const h2ad_split earlier = h2ad_split_at(x, (c - m) * step);
        re += *l.re * *earlier.re - *l.im * *earlier.im;
        im += *l.re * *earlier.im + *l.im * *earlier.re;
    }
    return (h2ad_complex){re, im};
}

void h2ad_band_apply(const h2ad_band *band, h2ad_split x, size_t step) {
    for (int c = band->size - 1; c >= 0; c--) {
        const h2ad_complex rest = before_diagonal(band, x, step, c);
        x.re[c * step] = band->diagonals.re[c] * x.re[c * step] + rest.re;
        x.im[c * step] = band->diagonals.re[c] * x.im[c * step] + rest.im;
    }
}

void h2ad_band_solve(const h2ad_band *band, h2ad_split x, size_t step) {
    for (int c = 0; c < band->size; c++) {
        const h2ad_complex rest = before_diagonal(band, x, step, c);
        const double inverse = 1.0 / band->diagonals.re[c];
        x.re[c * step] = (x.re[c * step] - rest.re) * inverse;
        x.im[c * step] = (x.im[c * step] - rest.im) * inverse;
    }
}

void h2ad_band_adjoint(const h2ad_band *band, h2ad_split x) {
    for (int c = 0; c < band->size; c++) {
        double re = 0.0;
        double im = 0.0;
        for (int m = 0; m <= band->order && c + m < band->size; m++) {
            const h2ad_split l = h2ad_split_at(band->diagonals, (size_t)m * band->size + c + m);
            re += *l.re * x.re[c + m] + *l.im * x.im[c + m];
            im += *l.re * x.im[c + m] - *l.im * x.re[c + m];
        }
        x.re[c] = re;
        x.im[c] = im;
    }
}

static void conjugate(size_t count, h2ad_split x) {
    for (size_t i = 0; i < count; i++) {
        x.im[i] = -x.im[i];
    }
}

/* A row of X L^H is the conjugate of L times the conjugated row. */
void h2ad_band_transform(const h2ad_band *band, h2ad_split matrix, bool undo) {
    const size_t n = band->size;
    void (*const change)(const h2ad_band *, h2ad_split, size_t) =
        undo ? h2ad_band_solve : h2ad_band_apply;
    for (size_t column = 0; column < n; column++) {
        change(band, h2ad_split_at(matrix, column), n);
    }
    conjugate(n * n, matrix);
    for (size_t row = 0; row < n; row++) {
        change(band, h2ad_split_at(matrix, row * n), 1);
    }
    conjugate(n * n, matrix);
}
