/* With z = exp(2 pi j position), a^H H a is a polynomial in z, whose coefficients are its lags. */
#include "manifold/line.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

typedef struct space {
    h2ad_split lags, column, row;
} space;

/* A channel, with its group, its number in the group, and its first antenna. */
typedef struct channel {
    int index, group, subarray, antenna;
} channel;

static size_t block_of(int k) {
    return (size_t)k / H2AD_LANES * H2AD_LANES;
}

/* Equal subarrays: the sums along the diagonals, convolved with one subarray's autocorrelation. */
static void uniform_lags(const h2ad_line_look *look, const h2ad_form *form, const space *sweep) {
    const int size = look->longest;
    const h2ad_split column = sweep->column;
    const h2ad_split sums = h2ad_split_at(column, look->padded + H2AD_LANES);
    h2ad_clear(look->padded + H2AD_LANES, h2ad_split_at(column, look->padded));
    for (int k = 0; k < look->channels; k++) {
        h2ad_form_column(form, k, block_of(k), column);
        for (int d = 0; d < look->channels - k; d += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                sums.re[d + l] += column.re[k + d + l];
                sums.im[d + l] -= column.im[k + d + l];
            }
        }
    }
    const h2ad_split gain = look->gain_lags;
    const double share = 1.0 / look->channels;
    for (int d = 0; d < look->channels; d++) {
        const h2ad_complex sum = {sums.re[d] * share, sums.im[d] * share};
        const h2ad_split lag = h2ad_split_at(sweep->lags, (size_t)d * size);
        for (int e = 0; e < size; e++) {
            lag.re[e] = sum.re * gain.re[e] - sum.im * gain.im[e];
            lag.im[e] = sum.re * gain.im[e] + sum.im * gain.re[e];
        }
        for (int e = 1; d > 0 && e < size; e++) {
            lag.re[-e] += sum.re * gain.re[e] + sum.im * gain.im[e];
            lag.im[-e] += sum.im * gain.re[e] - sum.re * gain.im[e];
        }
    }
}

static channel next_channel(const h2ad_line_array *line, channel c) {
    const bool last = c.subarray + 1 == line->subarrays[c.group];
    return (channel){c.index + 1, c.group + last, last ? 0 : c.subarray + 1,
                     c.antenna + line->subarray_size[c.group]};
}

/* A row of H from its diagonal on, times each antenna's weight. Each channel writes whole blocks,
 * and the next one overwrites the excess. */
static void spread_row(const h2ad_line_array *line, const h2ad_line_look *look, channel c,
                       h2ad_split column, h2ad_split row) {
    for (const int first = c.antenna; c.index < look->channels; c = next_channel(line, c)) {
        const h2ad_complex h = {column.re[c.index], -column.im[c.index]};
        for (int m = 0; m < line->subarray_size[c.group]; m += H2AD_LANES) {
            const h2ad_split w = h2ad_split_at(look->weights, (size_t)c.antenna + m);
            const h2ad_split out = h2ad_split_at(row, (size_t)(c.antenna - first) + m);
            H2AD_EACH_LANE(l) {
                out.re[l] = h.re * w.re[l] - h.im * w.im[l];
                out.im[l] = h.re * w.im[l] + h.im * w.re[l];
            }
        }
    }
}

/* The same, added to `row`. */
static void add_row(const h2ad_line_array *line, const h2ad_line_look *look, channel c,
                    h2ad_split column, h2ad_split row) {
    for (const int first = c.antenna; c.index < look->channels; c = next_channel(line, c)) {
        const h2ad_complex h = {column.re[c.index], -column.im[c.index]};
        const h2ad_split w = h2ad_split_at(look->weights, c.antenna);
        double *restrict re = row.re + (c.antenna - first);
        double *restrict im = row.im + (c.antenna - first);
        for (int m = 0; m < line->subarray_size[c.group]; m++) {
            re[m] += h.re * w.re[m] - h.im * w.im[m];
            im[m] += h.re * w.im[m] + h.im * w.re[m];
        }
    }
}

/* Each channel's weights, correlated with its row. Channels with the same weights add their rows
 * first. */
static void general_lags(const h2ad_line_tables *tables, const h2ad_line_look *look,
                         const h2ad_form *form, const space *sweep) {
    const h2ad_line_array *line = tables->line;
    const h2ad_split row = sweep->row;
    const h2ad_split mirror = h2ad_split_at(row, h2ad_row_length(look->antennas, look->longest));
    h2ad_clear(h2ad_padded(look->antennas), sweep->lags);
    for (channel c = {0, look->first_group, 0, 0}; c.index < look->channels;) {
        const int size = line->subarray_size[c.group];
        const int antennas = look->antennas - c.antenna;
        const bool uniform = tables->uniform[c.group];
        for (int m = 0; m < size; m++) {
            mirror.re[m] = look->weights.re[c.antenna + m];
            mirror.im[m] = -look->weights.im[c.antenna + m];
        }
        const size_t kept = uniform ? 0 : block_of(antennas);
        h2ad_clear(h2ad_row_length(antennas, size) - kept, h2ad_split_at(row, kept));
        do {
            h2ad_form_column(form, c.index, block_of(c.index), sweep->column);
            if (uniform) {
                add_row(line, look, c, sweep->column, row);
            } else {
                spread_row(line, look, c, sweep->column, row);
            }
            c = next_channel(line, c);
        } while (uniform && c.subarray > 0);
        h2ad_add_product(h2ad_padded(antennas), size, 1, row, mirror, sweep->lags);
    }
}

static void evaluate_lags(int count, h2ad_split lags, const h2ad_sweep *sweep, double *values) {
    for (size_t i = 0; i < sweep->count; i += H2AD_LANES) {
        double z_re[H2AD_LANES] = {0};
        double z_im[H2AD_LANES] = {0};
        for (size_t l = 0; l < H2AD_LANES && i + l < sweep->count; l++) {
            h2ad_cis(sweep->places[i + l].at[0], &z_re[l], &z_im[l]);
        }
        double re[H2AD_LANES] = {0};
        double im[H2AD_LANES] = {0};
        for (int d = count - 1; d > 0; d--) {
            H2AD_EACH_LANE(l) {
                const double sum_re = re[l] + lags.re[d];
                const double sum_im = im[l] + lags.im[d];
                re[l] = sum_re * z_re[l] - sum_im * z_im[l];
                im[l] = sum_re * z_im[l] + sum_im * z_re[l];
            }
        }
        H2AD_EACH_LANE(l) {
            values[i + l] = lags.re[0] + 2.0 * re[l];
        }
    }
}

void H2AD_VARIANT(h2ad_line_sweep)(const h2ad_manifold *manifold, int look,
                                   const h2ad_form forms[2], const h2ad_sweep *sweep,
                                   h2ad_split values) {
    const h2ad_line_tables *tables = manifold->tables;
    const h2ad_line_look *shape = &tables->look[look];
    h2ad_split lags[2];
    int counts[2];
    for (h2ad_part part = H2AD_REAL; part <= H2AD_IMAGINARY; part++) {
        const space work = {h2ad_split_at(sweep->memo, part * manifold->memo / 2), sweep->work,
                            h2ad_split_at(sweep->work, h2ad_column_length(manifold))};
        const bool identity = h2ad_is_identity(&forms[part]);
        const bool known = identity || sweep->repeated;
        if (!known && shape->uniform) {
            uniform_lags(shape, &forms[part], &work);
        } else if (!known) {
            general_lags(tables, shape, &forms[part], &work);
        }
        counts[part] = identity ? shape->longest : shape->antennas;
        lags[part] = identity ? shape->gain_lags : work.lags;
    }
    if (sweep->places) {
        evaluate_lags(counts[H2AD_REAL], lags[H2AD_REAL], sweep, values.re);
        evaluate_lags(counts[H2AD_IMAGINARY], lags[H2AD_IMAGINARY], sweep, values.im);
    } else {
        h2ad_clear(tables->fft.points, values);
        H2AD_VARIANT(h2ad_fft_add)(&tables->fft, counts, lags, values);
        H2AD_VARIANT(h2ad_fft_run)(&tables->fft, values);
    }
}
