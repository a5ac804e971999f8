/* Quadratic forms in any responses, for a stretch of points at a time. */
#include "manifold/general_manifold.h"

enum { STRETCH = H2AD_GRID_STRETCH };

void H2AD_VARIANT(h2ad_respond_in_lanes)(const h2ad_manifold *manifold, const h2ad_sweep *sweep,
                                         size_t first, h2ad_split response, h2ad_split block) {
    for (size_t l = 0, point = first; l < STRETCH; l++, point++) {
        /* Entries past the last place repeat it. */
        if (!sweep->places || point < sweep->count) {
            const size_t row = point / manifold->columns;
            const h2ad_place place =
                sweep->places ? sweep->places[point]
                              : manifold->grid_place(manifold, (double)row,
                                                     (double)(point % manifold->columns));
            H2AD_VARIANT(h2ad_general_respond)(manifold, 0, place, response, H2AD_NO_SPLIT);
        }
        for (size_t c = 0; c < (size_t)manifold->layout.channels[0]; c++) {
            block.re[c * STRETCH + l] = response.re[c];
            block.im[c * STRETCH + l] = response.im[c];
        }
    }
}

/* The lower triangle, column by column, with half of the diagonal: L, where the form is L + L^H. */
static void store_half(const h2ad_form *form, size_t channels, size_t stride, h2ad_split half) {
    for (size_t k = 0; k < channels; k++, half = h2ad_split_at(half, stride)) {
        h2ad_form_column(form, (int)k, k / H2AD_LANES * H2AD_LANES, half);
        half.re[k] *= 0.5;
        half.im[k] = 0.0;
    }
}

static void add_gains(size_t channels, h2ad_split a, double *restrict values) {
    for (size_t k = 0; k < channels; k++, a = h2ad_split_at(a, STRETCH)) {
        for (int l = 0; l < STRETCH; l++) {
            values[l] += a.re[l] * a.re[l] + a.im[l] * a.im[l];
        }
    }
}

/* Add 2 Re a^H c a[0], for the first `count` entries of a column c. */
static inline void add_column(size_t count, h2ad_split column, h2ad_split a,
                              double *restrict values) {
    double re[STRETCH];
    double im[STRETCH];
    for (int l = 0; l < STRETCH; l++) {
        re[l] = column.re[0] * a.re[l];
        im[l] = column.re[0] * a.im[l];
    }
    for (size_t i = 1; i < count; i++) {
        const h2ad_split other = h2ad_split_at(a, i * STRETCH);
        const h2ad_complex entry = {column.re[i], column.im[i]};
        for (int l = 0; l < STRETCH; l++) {
            re[l] += entry.re * other.re[l] + entry.im * other.im[l];
            im[l] += entry.re * other.im[l] - entry.im * other.re[l];
        }
    }
    for (int l = 0; l < STRETCH; l++) {
        values[l] += 2.0 * (re[l] * a.re[l] + im[l] * a.im[l]);
    }
}

/* 2 Re a^H L a, or with no L, a^H a. */
static void evaluate(size_t channels, size_t stride, h2ad_split half, h2ad_split block,
                     double *restrict values) {
    for (int l = 0; l < STRETCH; l++) {
        values[l] = 0.0;
    }
    if (!half.re) {
        add_gains(channels, block, values);
    }
    for (size_t k = 0; half.re && k < channels; k++) {
        add_column(channels - k, h2ad_split_at(half, k * stride + k),
                   h2ad_split_at(block, k * STRETCH), values);
    }
}

void H2AD_VARIANT(h2ad_general_sweep)(const h2ad_manifold *manifold, int look,
                                      const h2ad_form forms[2], const h2ad_sweep *sweep,
                                      h2ad_split values) {
    const h2ad_general_tables *tables = manifold->tables;
    const size_t channels = manifold->layout.channels[look];
    const size_t stride = manifold->widest;
    const h2ad_split made = h2ad_split_at(sweep->work, stride);
    h2ad_split halves[2] = {sweep->memo, h2ad_split_at(made, STRETCH * stride)};
    for (int i = 0; i < 2; i++) {
        if (h2ad_is_identity(&forms[i])) {
            halves[i] = H2AD_NO_SPLIT;
        } else if (!sweep->repeated) {
            store_half(&forms[i], channels, stride, halves[i]);
        }
    }
    if (!H2AD_RINGS_ONLY && tables->lattice && !sweep->places) {
        const h2ad_split work = h2ad_split_at(made, STRETCH * stride + manifold->memo);
        H2AD_VARIANT(h2ad_lattice_sweep)(tables->lattice, manifold, halves[0], work, values.re);
        H2AD_VARIANT(h2ad_lattice_sweep)(tables->lattice, manifold, halves[1], work, values.im);
        return;
    }
    const bool kept = tables->grid.re && !sweep->places;
    const size_t points = sweep->places ? sweep->count : h2ad_grid_points(manifold);
    for (size_t first = 0; first < points; first += STRETCH) {
        const h2ad_split block = kept ? h2ad_split_at(tables->grid, first * channels) : made;
        if (!kept) {
            H2AD_VARIANT(h2ad_respond_in_lanes)(manifold, sweep, first, sweep->work, block);
        }
        evaluate(channels, stride, halves[0], block, values.re + first);
        evaluate(channels, stride, halves[1], block, values.im + first);
    }
}
