#include "manifold/whitener.h"

#include "core/matrix.h"
#include "manifold/general.h"
#include "numerics/inverse.h"
#include "numerics/scalar.h"

/* This share of each channel's noise is its own, so that a combiner of dependent rows has a
 * whitener too. */
static const double OWN_NOISE = 1e-12;

static void feed_powers(const h2ad_general_array *array, double *powers) {
    memset(powers, 0, array->feeds * sizeof(double));
    for (int n = 0; n < array->antennas; n++) {
        const h2ad_complex weight = h2ad_fixed_weight(array, n);
        powers[h2ad_feed_of(array, n)] += weight.re * weight.re + weight.im * weight.im;
    }
}

static h2ad_complex shared_noise(const h2ad_general_array *array, const double *powers, size_t i,
                                 size_t j) {
    const size_t feeds = array->feeds;
    const double *re = array->combiner_re;
    const double *im = array->combiner_im;
    h2ad_complex sum = {0.0, 0.0};
    for (size_t f = 0, a = i * feeds, b = j * feeds; f < feeds; f++, a++, b++) {
        sum.re += powers[f] * (re[a] * re[b] + im[a] * im[b]);
        sum.im += powers[f] * (im[a] * re[b] - re[a] * im[b]);
    }
    return sum;
}

void h2ad_noise_covariance(const h2ad_general_array *array, double *powers, h2ad_split matrix) {
    const size_t n = array->channels;
    feed_powers(array, powers);
    for (size_t i = 0; i < n; i++) {
        const double own = h2ad_colours_noise(array) && !array->combiner_re ? powers[i] : 1.0;
        for (size_t j = 0; j <= i; j++) {
            const h2ad_complex entry = h2ad_shares_noise(array)
                                           ? shared_noise(array, powers, i, j)
                                           : (h2ad_complex){i == j ? own : 0.0, 0.0};
            matrix.re[i * n + j] = i == j ? entry.re * (1.0 + OWN_NOISE) + 1e-100 : entry.re;
            matrix.im[i * n + j] = entry.im;
        }
    }
}

h2ad_whitener h2ad_whitener_plan(const h2ad_general_array *array, h2ad_arena *memory) {
    const size_t n = array->channels;
    h2ad_whitener whitener = {.channels = array->channels};
    if (H2AD_RINGS_ONLY || !h2ad_colours_noise(array)) {
        return whitener;
    }
    double *powers = h2ad_take_doubles(memory, array->feeds);
    if (h2ad_shares_noise(array)) {
        whitener.matrix = h2ad_take_split(memory, n * n);
        if (powers) {
            h2ad_noise_covariance(array, powers, whitener.matrix);
            h2ad_inverse_factor(n, whitener.matrix);
        }
    } else if (powers) {
        feed_powers(array, powers);
        for (size_t c = 0; c < n; c++) {
            powers[c] = 1.0 / sqrt(powers[c] + 1e-100);
        }
        whitener.scale = powers;
    }
    return whitener;
}

/* x = T x, or with `sign` -1 conj(T) x, for entries that lie `stride` apart. From the last row up,
 * each reads only entries that are still the old ones. */
static void transform(const h2ad_whitener *whitener, double sign, size_t stride, h2ad_split x) {
    const size_t n = H2AD_RINGS_ONLY ? 0 : whitener->channels;
    for (size_t i = 0; whitener->scale && i < n; i++) {
        x.re[i * stride] *= whitener->scale[i];
        x.im[i * stride] *= whitener->scale[i];
    }
    for (size_t i = n; whitener->matrix.re && i-- > 0;) {
        const h2ad_split row = h2ad_split_at(whitener->matrix, i * n);
        double re = 0.0;
        double im = 0.0;
        for (size_t j = 0; j <= i; j++) {
            re += row.re[j] * x.re[j * stride] - sign * row.im[j] * x.im[j * stride];
            im += row.re[j] * x.im[j * stride] + sign * row.im[j] * x.re[j * stride];
        }
        x.re[i * stride] = re;
        x.im[i * stride] = im;
    }
}

void h2ad_whiten_vector(const h2ad_whitener *whitener, h2ad_split x) {
    transform(whitener, 1.0, 1, x);
}

void h2ad_whiten(const h2ad_whitener *whitener, h2ad_split matrix, h2ad_split mean) {
    const size_t n = whitener->channels;
    for (size_t column = 0; column < n; column++) {
        transform(whitener, 1.0, n, h2ad_split_at(matrix, column));
    }
    for (size_t row = 0; row < n; row++) {
        transform(whitener, -1.0, 1, h2ad_split_at(matrix, row * n));
    }
    h2ad_mirror_lower((int)n, matrix);
    if (mean.re) {
        h2ad_whiten_vector(whitener, mean);
    }
}
