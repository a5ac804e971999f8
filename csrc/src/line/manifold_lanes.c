/* With z = exp(2 pi j position), a response is a polynomial in z, and so is a^H H a. The
 * coefficients of that one are its lags. */
#include "line/manifold.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

static h2ad_complex times(h2ad_complex a, h2ad_complex b) {
    return (h2ad_complex){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

/* A complex number for each of eight subarrays. */
typedef struct octet {
    double re[H2AD_LANES], im[H2AD_LANES];
} octet;

/* Eight subarrays' gains, and z times the derivatives of those by z. */
typedef struct gains {
    octet value, slope;
} gains;

/* Subarrays that are all like the first, by Horner's rule. */
static void equal_gains(int size, h2ad_split weights, h2ad_complex z, gains *g) {
    h2ad_complex value = {weights.re[size - 1], weights.im[size - 1]};
    h2ad_complex slope = {0.0, 0.0};
    for (int m = size - 2; m >= 0; m--) {
        slope = times((h2ad_complex){slope.re + value.re, slope.im + value.im}, z);
        value = (h2ad_complex){(value.re * z.re + weights.re[m]) - value.im * z.im,
                               (value.re * z.im + weights.im[m]) + value.im * z.re};
    }
    H2AD_EACH_LANE(l) {
        g->value.re[l] = value.re;
        g->value.im[l] = value.im;
        g->slope.re[l] = slope.re;
        g->slope.im[l] = slope.im;
    }
}

/* Subarrays that differ. The slopes stay zero unless they are `wanted`. */
static void own_gains(size_t size, h2ad_split weights, h2ad_complex z, bool wanted, gains *g) {
    octet value = {{0}, {0}};
    octet slope = {{0}, {0}};
    for (size_t m = size; m-- > 0;) {
        const h2ad_split tap = h2ad_split_at(weights, m);
        if (wanted) {
            H2AD_EACH_LANE(l) {
                const double re = slope.re[l] + value.re[l];
                const double im = slope.im[l] + value.im[l];
                slope.re[l] = re * z.re - im * z.im;
                slope.im[l] = re * z.im + im * z.re;
            }
        }
        H2AD_EACH_LANE(l) {
            const double re = value.re[l];
            value.re[l] = (re * z.re + tap.re[l * size]) - value.im[l] * z.im;
            value.im[l] = (re * z.im + tap.im[l * size]) + value.im[l] * z.re;
        }
    }
    *g = (gains){value, slope};
}

static h2ad_complex power_of(h2ad_complex z, unsigned exponent) {
    h2ad_complex power = exponent % 2 ? z : (h2ad_complex){1.0, 0.0};
    while (exponent /= 2) {
        z = times(z, z);
        power = exponent % 2 ? times(power, z) : power;
    }
    return power;
}

/* first * step^l in lane l, by doubling. Returns step^8. */
static h2ad_complex fill_powers(h2ad_complex first, h2ad_complex step, octet *powers) {
    powers->re[0] = first.re;
    powers->im[0] = first.im;
    for (int done = 1; done < H2AD_LANES; done *= 2, step = times(step, step)) {
        for (int l = 0; l < done; l++) {
            const h2ad_complex next = times((h2ad_complex){powers->re[l], powers->im[l]}, step);
            powers->re[done + l] = next.re;
            powers->im[done + l] = next.im;
        }
    }
    return step;
}

static void store(const octet *from, int count, h2ad_split to) {
    if (count >= H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            to.re[l] = from->re[l];
            to.im[l] = from->im[l];
        }
        return;
    }
    for (int l = 0; l < count; l++) {
        to.re[l] = from->re[l];
        to.im[l] = from->im[l];
    }
}

/* A channel, with its group, its number in the group, and its first antenna. */
typedef struct channel {
    int index, group, subarray, antenna;
} channel;

/* The part of the response of the group that starts at `first`. */
static void respond_group(const h2ad_manifold *manifold, const h2ad_manifold_aperture *aperture,
                          channel first, h2ad_complex z, h2ad_split response, h2ad_split slope) {
    const int size = manifold->line->subarray_size[first.group];
    const int subarrays = manifold->line->subarrays[first.group];
    const bool uniform = manifold->uniform[first.group];
    octet phase;
    gains g;
    const h2ad_complex stride = fill_powers(power_of(z, first.antenna), power_of(z, size), &phase);
    for (int k = 0; k < subarrays; k += H2AD_LANES) {
        const int antenna = first.antenna + k * size;
        const h2ad_split weights = h2ad_split_at(aperture->weights, antenna);
        if (!uniform) {
            own_gains(size, weights, z, slope.re != NULL, &g);
        } else if (k == 0) {
            equal_gains(size, weights, z, &g);
        }
        const double from_middle = antenna - 0.5 * (aperture->antennas - 1);
        octet a;
        octet d;
        H2AD_EACH_LANE(l) {
            const h2ad_complex turn = {phase.re[l], phase.im[l]};
            const double distance = from_middle + l * size;
            const h2ad_complex value = times(turn, (h2ad_complex){g.value.re[l], g.value.im[l]});
            const h2ad_complex within = times(turn, (h2ad_complex){g.slope.re[l], g.slope.im[l]});
            const h2ad_complex next = times(turn, stride);
            a.re[l] = value.re;
            a.im[l] = value.im;
            d.re[l] = -H2AD_TWO_PI * (distance * value.im + within.im);
            d.im[l] = H2AD_TWO_PI * (distance * value.re + within.re);
            phase.re[l] = next.re;
            phase.im[l] = next.im;
        }
        store(&a, subarrays - k, h2ad_split_at(response, (size_t)first.index + k));
        if (slope.re) {
            store(&d, subarrays - k, h2ad_split_at(slope, (size_t)first.index + k));
        }
    }
}

void H2AD_VARIANT(h2ad_manifold_respond)(const h2ad_manifold *manifold, int aperture,
                                         double position, h2ad_split response, h2ad_split slope) {
    const h2ad_manifold_aperture *shape = &manifold->aperture[aperture];
    const h2ad_line_array *line = manifold->line;
    h2ad_complex z;
    h2ad_cis(position, &z.re, &z.im);
    for (size_t i = shape->channels; i < shape->padded; i++) {
        response.re[i] = response.im[i] = 0.0;
        if (slope.re) {
            slope.re[i] = slope.im[i] = 0.0;
        }
    }
    for (channel c = {0, shape->first_group, 0, 0}; c.index < shape->channels; c.group++) {
        respond_group(manifold, shape, c, z, response, slope);
        c.index += line->subarrays[c.group];
        c.antenna += line->subarrays[c.group] * line->subarray_size[c.group];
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
        const bool known = identity || sweep->repeated;
        if (!known && shape->uniform) {
            uniform_lags(shape, form, sweep);
        } else if (!known) {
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
