/* With z = exp(2 pi j position), a subarray's response is a polynomial in z. */
#include "manifold/line.h"

#include "h2ad/elementary.h"
#include "manifold/subarrays.h"
#include "numerics/scalar.h"

/* A complex number for each of eight subarrays. */
typedef struct octet {
    double re[H2AD_LANES], im[H2AD_LANES];
} octet;

/* Eight subarrays' gains, and z times the derivatives of those by z. */
typedef struct gains {
    octet value, slope;
} gains;

static inline h2ad_complex weight_of(const h2ad_subarrays *run, size_t antenna) {
    if (run->weights.re) {
        return (h2ad_complex){run->weights.re[antenna], run->weights.im[antenna]};
    }
    h2ad_complex weight = {1.0, 0.0};
    if (run->phases_rad) {
        h2ad_cis(-run->phases_rad[antenna] / H2AD_TWO_PI, &weight.re, &weight.im);
    }
    return weight;
}

/* Subarrays that are all like the first, by Horner's rule. */
static void equal_gains(const h2ad_subarrays *run, h2ad_complex z, gains *g) {
    h2ad_complex value = weight_of(run, run->size - 1);
    h2ad_complex slope = {0.0, 0.0};
    for (int m = run->size - 2; m >= 0; m--) {
        const h2ad_complex weight = weight_of(run, m);
        slope = h2ad_times((h2ad_complex){slope.re + value.re, slope.im + value.im}, z);
        value = (h2ad_complex){(value.re * z.re + weight.re) - value.im * z.im,
                               (value.re * z.im + weight.im) + value.im * z.re};
    }
    H2AD_EACH_LANE(l) {
        g->value.re[l] = value.re;
        g->value.im[l] = value.im;
        g->slope.re[l] = slope.re;
        g->slope.im[l] = slope.im;
    }
}

/* Subarrays that differ. The slopes stay zero unless they are `wanted`. With `stored`, all eight
 * have their weights at hand. */
H2AD_INLINE void own_gains(const h2ad_subarrays *run, size_t first, h2ad_complex z, bool wanted,
                           bool stored, gains *g) {
    const size_t size = run->size;
    octet value = {{0}, {0}};
    octet slope = {{0}, {0}};
    for (size_t m = size; m-- > 0;) {
        octet taps = {{0}, {0}};
        for (size_t l = 0; !stored && l < H2AD_LANES && first + l < (size_t)run->count; l++) {
            const h2ad_complex weight = weight_of(run, (first + l) * size + m);
            taps.re[l] = weight.re;
            taps.im[l] = weight.im;
        }
        const h2ad_split tap =
            stored ? h2ad_split_at(run->weights, first * size + m) : run->weights;
        H2AD_EACH_LANE(l) {
            const h2ad_complex before = {value.re[l], value.im[l]};
            const h2ad_complex turned =
                h2ad_times((h2ad_complex){slope.re[l] + before.re, slope.im[l] + before.im}, z);
            slope.re[l] = wanted ? turned.re : 0.0;
            slope.im[l] = wanted ? turned.im : 0.0;
            value.re[l] =
                (before.re * z.re + (stored ? tap.re[l * size] : taps.re[l])) - before.im * z.im;
            value.im[l] =
                (before.re * z.im + (stored ? tap.im[l * size] : taps.im[l])) + before.im * z.re;
        }
    }
    *g = (gains){value, slope};
}

static h2ad_complex power_of(h2ad_complex z, unsigned exponent) {
    h2ad_complex power = exponent % 2 ? z : (h2ad_complex){1.0, 0.0};
    while (exponent /= 2) {
        z = h2ad_times(z, z);
        power = exponent % 2 ? h2ad_times(power, z) : power;
    }
    return power;
}

/* first * step^l in lane l, by doubling. Returns step^8. */
static h2ad_complex fill_powers(h2ad_complex first, h2ad_complex step, octet *powers) {
    static const double BITS[3][H2AD_LANES] = {
        {0, 1, 0, 1, 0, 1, 0, 1}, {0, 0, 1, 1, 0, 0, 1, 1}, {0, 0, 0, 0, 1, 1, 1, 1}};
    const h2ad_complex second = h2ad_times(first, step);
    const h2ad_complex twice = h2ad_times(step, step);
    const h2ad_complex fourfold = h2ad_times(twice, twice);
    H2AD_EACH_LANE(l) {
        const h2ad_complex low = {BITS[0][l] > 0.0 ? second.re : first.re,
                                  BITS[0][l] > 0.0 ? second.im : first.im};
        const h2ad_complex middle = {BITS[1][l] > 0.0 ? twice.re : 1.0, BITS[1][l] * twice.im};
        const h2ad_complex high = {BITS[2][l] > 0.0 ? fourfold.re : 1.0, BITS[2][l] * fourfold.im};
        const h2ad_complex power = h2ad_times(h2ad_times(low, middle), high);
        powers->re[l] = power.re;
        powers->im[l] = power.im;
    }
    return h2ad_times(fourfold, fourfold);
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

void H2AD_VARIANT(h2ad_subarrays_respond)(const h2ad_subarrays *run, h2ad_complex z,
                                          h2ad_split response, h2ad_split slope) {
    const int size = run->size;
    octet phase;
    gains g;
    const h2ad_complex stride = fill_powers(power_of(z, run->first), power_of(z, size), &phase);
    for (int k = 0; k < run->count; k += H2AD_LANES) {
        if (!run->alike && H2AD_VECTORISED && run->weights.re && k + H2AD_LANES <= run->count) {
            own_gains(run, k, z, true, true, &g);
        } else if (!run->alike) {
            own_gains(run, k, z, slope.re != NULL, false, &g);
        } else if (k == 0) {
            equal_gains(run, z, &g);
        }
        const double from_middle = (run->first + k * size) - run->middle;
        octet a;
        octet d;
        H2AD_EACH_LANE(l) {
            const h2ad_complex turn = {phase.re[l], phase.im[l]};
            const double distance = from_middle + h2ad_lane_number(l) * size;
            const h2ad_complex value =
                h2ad_times(turn, (h2ad_complex){g.value.re[l], g.value.im[l]});
            const h2ad_complex within =
                h2ad_times(turn, (h2ad_complex){g.slope.re[l], g.slope.im[l]});
            const h2ad_complex next = h2ad_times(turn, stride);
            a.re[l] = value.re;
            a.im[l] = value.im;
            d.re[l] = -H2AD_TWO_PI * (distance * value.im + within.im);
            d.im[l] = H2AD_TWO_PI * (distance * value.re + within.re);
            phase.re[l] = next.re;
            phase.im[l] = next.im;
        }
        store(&a, run->count - k, h2ad_split_at(response, k));
        if (slope.re) {
            store(&d, run->count - k, h2ad_split_at(slope, k));
        }
    }
}

void H2AD_VARIANT(h2ad_line_respond)(const h2ad_manifold *manifold, int look, h2ad_place place,
                                     h2ad_split response, h2ad_split slope) {
    const h2ad_line_tables *tables = manifold->tables;
    const h2ad_line_look *shape = &tables->look[look];
    h2ad_complex z;
    h2ad_cis(place.at[0], &z.re, &z.im);
    for (size_t i = shape->channels; i < shape->padded; i++) {
        response.re[i] = response.im[i] = 0.0;
        if (slope.re) {
            slope.re[i] = slope.im[i] = 0.0;
        }
    }
    h2ad_subarrays run = {.middle = 0.5 * (shape->antennas - 1)};
    for (int q = shape->first_group, channel = 0; channel < shape->channels; q++) {
        run.count = tables->line->subarrays[q];
        run.size = tables->line->subarray_size[q];
        run.alike = tables->uniform[q];
        run.weights = h2ad_split_at(shape->weights, run.first);
        H2AD_VARIANT(h2ad_subarrays_respond)(&run, z, h2ad_split_at(response, channel),
                                             slope.re ? h2ad_split_at(slope, channel) : slope);
        channel += run.count;
        run.first += run.count * run.size;
    }
}
