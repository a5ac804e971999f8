/* Quadratic forms in any responses, with a point in each lane. */
#include "manifold/general_manifold.h"

void H2AD_VARIANT(h2ad_respond_in_lanes)(const h2ad_manifold *manifold, const h2ad_sweep *sweep,
                                         size_t first, h2ad_split response, h2ad_split block) {
    for (size_t l = 0, point = first; l < H2AD_LANES; l++, point++) {
        /* Lanes past the last place repeat it. */
        if (!sweep->places || point < sweep->count) {
            const size_t row = point / manifold->columns;
            const h2ad_place place =
                sweep->places ? sweep->places[point]
                              : manifold->grid_place(manifold, (double)row,
                                                     (double)(point % manifold->columns));
            H2AD_VARIANT(h2ad_general_respond)(manifold, 0, place, response, H2AD_NO_SPLIT);
        }
        for (size_t c = 0; c < (size_t)manifold->layout.channels[0]; c++) {
            block.re[c * H2AD_LANES + l] = response.re[c];
            block.im[c * H2AD_LANES + l] = response.im[c];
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

/* 2 Re a^H L a, or with no L, a^H a. */
static void evaluate(size_t channels, size_t stride, h2ad_split half, h2ad_split block,
                     double *values) {
    double sums[H2AD_LANES] = {0};
    for (size_t k = 0; k < channels; k++) {
        const h2ad_split a = h2ad_split_at(block, k * H2AD_LANES);
        if (!half.re) {
            H2AD_EACH_LANE(l) {
                sums[l] += a.re[l] * a.re[l] + a.im[l] * a.im[l];
            }
            continue;
        }
        double re[H2AD_LANES];
        double im[H2AD_LANES];
        h2ad_adjoint_product(H2AD_LANES, (int)(channels - k), H2AD_LANES, a,
                             h2ad_split_at(half, k * stride + k), (h2ad_split){re, im});
        H2AD_EACH_LANE(l) {
            sums[l] += 2.0 * (re[l] * a.re[l] - im[l] * a.im[l]);
        }
    }
    H2AD_EACH_LANE(l) {
        values[l] = sums[l];
    }
}

void H2AD_VARIANT(h2ad_general_sweep)(const h2ad_manifold *manifold, int look,
                                      const h2ad_form forms[2], const h2ad_sweep *sweep,
                                      h2ad_split values) {
    const h2ad_general_tables *tables = manifold->tables;
    const size_t channels = manifold->layout.channels[look];
    const size_t stride = manifold->widest;
    const h2ad_split made = h2ad_split_at(sweep->work, stride);
    h2ad_split halves[2] = {sweep->memo, h2ad_split_at(made, H2AD_LANES * stride)};
    for (int i = 0; i < 2; i++) {
        if (h2ad_is_identity(&forms[i])) {
            halves[i] = H2AD_NO_SPLIT;
        } else if (!sweep->repeated) {
            store_half(&forms[i], channels, stride, halves[i]);
        }
    }
    const bool kept = tables->grid.re && !sweep->places;
    const size_t points = sweep->places ? sweep->count : h2ad_grid_points(manifold);
    for (size_t first = 0; first < points; first += H2AD_LANES) {
        const h2ad_split block = kept ? h2ad_split_at(tables->grid, first * channels) : made;
        if (!kept) {
            H2AD_VARIANT(h2ad_respond_in_lanes)(manifold, sweep, first, sweep->work, block);
        }
        evaluate(channels, stride, halves[0], block, values.re + first);
        evaluate(channels, stride, halves[1], block, values.im + first);
    }
}
