/* With z = exp(2 pi j position), a response is a polynomial in z, and so is a^H H a. The
 * coefficients of that one are its lags. */
#include "line/manifold.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

static h2ad_complex times(h2ad_complex a, h2ad_complex b) {
    return (h2ad_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* Eight subarrays' gains, and the derivatives of those by z, by Horner's rule. */
typedef struct gains {
    double re[H2AD_LANES], im[H2AD_LANES], slope_re[H2AD_LANES], slope_im[H2AD_LANES];
} gains;

static gains subarray_gains(size_t size, h2ad_split weights, h2ad_complex z) {
    gains g = {{0}, {0}, {0}, {0}};
    for (size_t m = size; m-- > 0;) {
        const h2ad_split tap = h2ad_split_at(weights, m);
        H2AD_EACH_LANE(l) {
            const double re = g.re[l];
            const double im = g.im[l];
            const double slope_re = g.slope_re[l];
            g.slope_re[l] = (slope_re * z.re + re) - g.slope_im[l] * z.im;
            g.slope_im[l] = (slope_re * z.im + im) + g.slope_im[l] * z.re;
            g.re[l] = (re * z.re + tap.re[l * size]) - im * z.im;
            g.im[l] = (re * z.im + tap.im[l * size]) + im * z.re;
        }
    }
    return g;
}

/* Where the next subarray starts: its weights, its phase, and its distance in antennas from the
 * middle. */
typedef struct cursor {
    h2ad_split weights;
    h2ad_complex phase;
    double distance;
} cursor;

static void respond_group(const h2ad_manifold *manifold, int q, double position, h2ad_complex z,
                          cursor *at, h2ad_split response, h2ad_split slope) {
    const int size = manifold->line->subarray_size[q];
    const int subarrays = manifold->line->subarrays[q];
    const bool uniform = manifold->uniform[q];
    h2ad_complex stride = z;
    if (size > 1) {
        h2ad_cis(position * size, &stride.re, &stride.im);
    }
    gains g;
    cursor c = *at;
    for (int k = 0; k < subarrays; k++) {
        const int l = k % H2AD_LANES;
        if (l == 0 && (k == 0 || !uniform)) {
            g = subarray_gains(size, c.weights, z);
        }
        const h2ad_complex a = times(c.phase, (h2ad_complex){g.re[l], g.im[l]});
        const h2ad_complex inner =
            times(c.phase, times(z, (h2ad_complex){g.slope_re[l], g.slope_im[l]}));
        response.re[k] = a.re;
        response.im[k] = a.im;
        slope.re[k] = -H2AD_TWO_PI * (c.distance * a.im + inner.im);
        slope.im[k] = H2AD_TWO_PI * (c.distance * a.re + inner.re);
        c = (cursor){h2ad_split_at(c.weights, size), times(c.phase, stride), c.distance + size};
    }
    *at = c;
}

void H2AD_VARIANT(h2ad_manifold_respond)(const h2ad_manifold *manifold, int aperture,
                                         double position, h2ad_split response, h2ad_split slope) {
    const h2ad_manifold_aperture *shape = &manifold->aperture[aperture];
    h2ad_complex z;
    h2ad_cis(position, &z.re, &z.im);
    h2ad_clear(H2AD_LANES, h2ad_split_at(response, shape->padded - H2AD_LANES));
    h2ad_clear(H2AD_LANES, h2ad_split_at(slope, shape->padded - H2AD_LANES));
    cursor at = {shape->weights, {1.0, 0.0}, -0.5 * (shape->antennas - 1)};
    size_t offset = 0;
    for (int q = shape->first_group; q < shape->first_group + shape->groups; q++) {
        respond_group(manifold, q, position, z, &at, h2ad_split_at(response, offset),
                      h2ad_split_at(slope, offset));
        offset += manifold->line->subarrays[q];
    }
}

static size_t block_of(int k) {
    return (size_t)k / H2AD_LANES * H2AD_LANES;
}

/* Equal subarrays: the sums along the diagonals, convolved with one subarray's autocorrelation. */
static void uniform_lags(const h2ad_manifold_aperture *aperture, const h2ad_form *form,
                         const h2ad_sweep *sweep) {
    const int size = aperture->longest;
    const h2ad_split column = sweep->column;
    const h2ad_split sums = h2ad_split_at(column, aperture->padded + H2AD_LANES);
    h2ad_clear(aperture->padded + H2AD_LANES, h2ad_split_at(column, aperture->padded));
    for (int k = 0; k < aperture->channels; k++) {
        h2ad_form_column(form, k, block_of(k), column);
        for (int d = 0; d < aperture->channels - k; d += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                sums.re[d + l] += column.re[k + d + l];
                sums.im[d + l] -= column.im[k + d + l];
            }
        }
    }
    const h2ad_split gain = aperture->gain_lags;
    const double share = 1.0 / aperture->channels;
    for (int d = 0; d < aperture->channels; d++) {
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

/* A channel, with its group, its number in the group, and its first antenna. */
typedef struct channel {
    int index, group, subarray, antenna;
} channel;

static channel next_channel(const h2ad_line_array *line, channel c) {
    const bool last = c.subarray + 1 == line->subarrays[c.group];
    return (channel){c.index + 1, c.group + last, last ? 0 : c.subarray + 1,
                     c.antenna + line->subarray_size[c.group]};
}

/* A row of H from its diagonal on, times each antenna's weight. Each channel writes whole blocks,
 * and the next one overwrites the excess. */
static void spread_row(const h2ad_line_array *line, const h2ad_manifold_aperture *aperture,
                       channel c, h2ad_split column, h2ad_split row) {
    for (const int first = c.antenna; c.index < aperture->channels; c = next_channel(line, c)) {
        const h2ad_complex h = {column.re[c.index], -column.im[c.index]};
        for (int m = 0; m < line->subarray_size[c.group]; m += H2AD_LANES) {
            const h2ad_split w = h2ad_split_at(aperture->weights, (size_t)c.antenna + m);
            const h2ad_split out = h2ad_split_at(row, (size_t)(c.antenna - first) + m);
            H2AD_EACH_LANE(l) {
                out.re[l] = h.re * w.re[l] - h.im * w.im[l];
                out.im[l] = h.re * w.im[l] + h.im * w.re[l];
            }
        }
    }
}

/* The same, added to `row`. */
static void add_row(const h2ad_line_array *line, const h2ad_manifold_aperture *aperture, channel c,
                    h2ad_split column, h2ad_split row) {
    for (const int first = c.antenna; c.index < aperture->channels; c = next_channel(line, c)) {
        const h2ad_complex h = {column.re[c.index], -column.im[c.index]};
        const h2ad_split w = h2ad_split_at(aperture->weights, c.antenna);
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
static void general_lags(const h2ad_manifold *manifold, const h2ad_manifold_aperture *aperture,
                         const h2ad_form *form, const h2ad_sweep *sweep) {
    const h2ad_line_array *line = manifold->line;
    const h2ad_split row = sweep->row;
    const h2ad_split mirror =
        h2ad_split_at(row, h2ad_row_length(aperture->antennas, aperture->longest));
    h2ad_clear(h2ad_padded(aperture->antennas), sweep->lags);
    for (channel c = {0, aperture->first_group, 0, 0}; c.index < aperture->channels;) {
        const int size = line->subarray_size[c.group];
        const int antennas = aperture->antennas - c.antenna;
        const bool uniform = manifold->uniform[c.group];
        for (int m = 0; m < size; m++) {
            mirror.re[m] = aperture->weights.re[c.antenna + m];
            mirror.im[m] = -aperture->weights.im[c.antenna + m];
        }
        const size_t kept = uniform ? 0 : block_of(antennas);
        h2ad_clear(h2ad_row_length(antennas, size) - kept, h2ad_split_at(row, kept));
        do {
            h2ad_form_column(form, c.index, block_of(c.index), sweep->column);
            if (uniform) {
                add_row(line, aperture, c, sweep->column, row);
            } else {
                spread_row(line, aperture, c, sweep->column, row);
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
            h2ad_cis(sweep->positions[i + l], &z_re[l], &z_im[l]);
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

void H2AD_VARIANT(h2ad_manifold_sweep)(const h2ad_manifold *manifold, int aperture,
                                       const h2ad_form forms[2], const h2ad_sweep *sweep,
                                       h2ad_split values) {
    const h2ad_manifold_aperture *shape = &manifold->aperture[aperture];
    if (!sweep->positions) {
        h2ad_clear(manifold->fft.points, values);
    }
    for (h2ad_part part = H2AD_REAL; part <= H2AD_IMAGINARY; part++) {
        const h2ad_form *form = &forms[part];
        const bool identity = !form->matrix.re && form->rank == 0;
        if (!identity && shape->uniform) {
            uniform_lags(shape, form, sweep);
        } else if (!identity) {
            general_lags(manifold, shape, form, sweep);
        }
        const int count = identity ? shape->longest : shape->antennas;
        const h2ad_split lags = identity ? shape->gain_lags : sweep->lags;
        if (sweep->positions) {
            evaluate_lags(count, lags, sweep, part == H2AD_REAL ? values.re : values.im);
        } else {
            H2AD_VARIANT(h2ad_fft_add)(&manifold->fft, count, lags, part, values);
        }
    }
    if (!sweep->positions) {
        H2AD_VARIANT(h2ad_fft_run)(&manifold->fft, values);
    }
}
