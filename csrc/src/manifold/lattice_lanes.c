/* A form's lags, and their sums along the grid's rows and then across them. Both sums take a lag
 * with its opposite, and the second a row with its mirror image, which saves half of each. */
#include "manifold/lattice.h"

#include "numerics/scalar.h"

enum { STRETCH = H2AD_GRID_STRETCH };

/* Where the lag of 0 is. */
static ptrdiff_t middle_of(const h2ad_lattice *lattice) {
    return (ptrdiff_t)(h2ad_lag_rows(lattice) / 2 * lattice->stride) + lattice->size[0] +
           lattice->tile[0];
}

static h2ad_split add_kept_pair(const h2ad_lattice *lattice, h2ad_complex entry, h2ad_split pair,
                                h2ad_split to) {
    const size_t width = h2ad_pair_stride(lattice);
    for (int row = 0; row < 2 * lattice->tile[1] - 1; row++) {
        for (size_t i = 0; i < width; i += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                to.re[i + l] += entry.re * pair.re[i + l] - entry.im * pair.im[i + l];
                to.im[i + l] += entry.re * pair.im[i + l] + entry.im * pair.re[i + l];
            }
        }
        pair = h2ad_split_at(pair, width);
        to = h2ad_split_at(to, lattice->stride);
    }
    return pair;
}

static void gather_lags(const h2ad_lattice *lattice, size_t stride, h2ad_split half,
                        h2ad_split lags) {
    const ptrdiff_t middle = middle_of(lattice);
    const ptrdiff_t start = middle - h2ad_pair_middle(lattice);
    h2ad_split pair = lattice->pairs;
    h2ad_clear(h2ad_lag_entries(lattice), lags);
    for (int k = 0; k < lattice->channels; k++) {
        if (!half.re) {
            h2ad_add_pair(lattice, k, k, (h2ad_complex){0.5, 0.0}, middle, lags);
        }
        for (int i = k; half.re && i < lattice->channels; i++) {
            const h2ad_complex entry = {half.re[k * stride + i], -half.im[k * stride + i]};
            if (pair.re) {
                const ptrdiff_t at = start + (lattice->corner[i] - lattice->corner[k]);
                pair = add_kept_pair(lattice, entry, pair, h2ad_split_at(lags, at));
            } else {
                h2ad_add_pair(lattice, k, i, entry, middle, lags);
            }
        }
    }
}

/* The coefficients of the cosines and of the sines along one row of lags. The real part of the
 * opposite row's sum is that of its conjugate's, so it joins in. */
static void fold_row(const h2ad_lattice *lattice, int row, h2ad_split lags, h2ad_split cosines,
                     h2ad_split sines) {
    const ptrdiff_t shift = row * (ptrdiff_t)lattice->stride;
    const h2ad_split ahead = h2ad_split_at(lags, middle_of(lattice) + shift);
    const h2ad_split behind = h2ad_split_at(lags, middle_of(lattice) - shift);
    for (int d = 0; d < lattice->size[0]; d++) {
        const double weight = (row ? 2.0 : 1.0) * (d ? 1.0 : 0.5);
        const h2ad_complex plus = {ahead.re[d] + behind.re[-d], ahead.im[d] - behind.im[-d]};
        const h2ad_complex minus = {ahead.re[-d] + behind.re[d], ahead.im[-d] - behind.im[d]};
        cosines.re[d] = weight * (plus.re + minus.re);
        cosines.im[d] = weight * (plus.im + minus.im);
        sines.re[d] = weight * (minus.im - plus.im);
        sines.im[d] = weight * (plus.re - minus.re);
    }
}

static void sum_along(const h2ad_lattice *lattice, size_t columns, h2ad_split cosines,
                      h2ad_split sines, h2ad_split sums) {
    for (size_t i = 0; i < columns; i += STRETCH) {
        double re[STRETCH] = {0};
        double im[STRETCH] = {0};
        for (int d = 0; d < lattice->size[0]; d++) {
            const h2ad_split wave = h2ad_split_at(lattice->waves[0], d * columns + i);
            const h2ad_complex even = {cosines.re[d], cosines.im[d]};
            const h2ad_complex odd = {sines.re[d], sines.im[d]};
            for (int l = 0; l < STRETCH; l++) {
                re[l] += even.re * wave.re[l] + odd.re * wave.im[l];
                im[l] += even.im * wave.re[l] + odd.im * wave.im[l];
            }
        }
        h2ad_copy(STRETCH, (h2ad_split){re, im}, h2ad_split_at(sums, i));
    }
}

static void sum_across(int lags, size_t columns, h2ad_split wave, h2ad_split sums, double *row,
                       double *mirror) {
    for (size_t i = 0; i < columns; i += STRETCH) {
        double even[STRETCH] = {0};
        double odd[STRETCH] = {0};
        for (int d = 0; d < lags; d++) {
            const h2ad_split sum = h2ad_split_at(sums, d * columns + i);
            const double cosine = wave.re[d];
            const double sine = wave.im[d];
            for (int l = 0; l < STRETCH; l++) {
                even[l] += cosine * sum.re[l];
                odd[l] += sine * sum.im[l];
            }
        }
        for (int l = 0; l < STRETCH; l++) {
            mirror[i + l] = even[l] + odd[l];
        }
        for (int l = 0; l < STRETCH; l++) {
            row[i + l] = even[l] - odd[l];
        }
    }
}

void H2AD_VARIANT(h2ad_lattice_sweep)(const h2ad_lattice *lattice, const h2ad_manifold *manifold,
                                      h2ad_split half, h2ad_split work, double *values) {
    if (!half.re && lattice->gain) {
        memcpy(values, lattice->gain, h2ad_grid_points(manifold) * sizeof(double));
        return;
    }
    const size_t columns = manifold->columns;
    const int lags = lattice->size[1];
    const h2ad_split cosines = h2ad_split_at(work, h2ad_lag_entries(lattice));
    const h2ad_split sines = h2ad_split_at(cosines, lattice->stride);
    const h2ad_split sums = h2ad_split_at(sines, lattice->stride);
    gather_lags(lattice, manifold->widest, half, work);
    for (int row = 0; row < lags; row++) {
        fold_row(lattice, row, work, cosines, sines);
        sum_along(lattice, columns, cosines, sines, h2ad_split_at(sums, row * columns));
    }
    for (size_t row = 0; 2 * row < manifold->rows; row++) {
        sum_across(lags, columns, h2ad_split_at(lattice->waves[1], row * lags), sums,
                   values + row * columns, values + (manifold->rows - 1 - row) * columns);
    }
}
