/* A general array's response, step by step as its description gives it. */
#include "manifold/general.h"

#include "manifold/pattern.h"

h2ad_complex h2ad_fixed_weight(const h2ad_general_array *array, int antenna) {
    return array->weights_re
               ? (h2ad_complex){array->weights_re[antenna], array->weights_im[antenna]}
               : (h2ad_complex){1.0, 0.0};
}

static h2ad_complex shifted(const h2ad_general_array *array, int antenna, h2ad_complex signal) {
    if (!array->phases_rad) {
        return signal;
    }
    h2ad_complex shift;
    h2ad_cis(-array->phases_rad[antenna] / H2AD_TWO_PI, &shift.re, &shift.im);
    return h2ad_times(signal, shift);
}

h2ad_complex h2ad_shifted_weight(const h2ad_general_array *array, int antenna) {
    return shifted(array, antenna, h2ad_fixed_weight(array, antenna));
}

h2ad_vector h2ad_middle(const h2ad_general_array *array) {
    h2ad_vector sum = {0.0, 0.0, 0.0};
    for (int n = 0; n < array->antennas; n++) {
        sum = h2ad_plus(sum, 1.0, h2ad_position(array, n));
    }
    return h2ad_scaled(1.0 / h2ad_max_int(array->antennas, 1), sum);
}

double h2ad_moment(const h2ad_general_array *array, h2ad_vector a, h2ad_vector b) {
    const h2ad_vector middle = h2ad_middle(array);
    double sum = 0.0;
    for (int n = 0; n < array->antennas; n++) {
        const h2ad_vector position = h2ad_plus(h2ad_position(array, n), -1.0, middle);
        sum += h2ad_inner(position, a) * h2ad_inner(position, b);
    }
    return sum / h2ad_max_int(array->antennas, 1);
}

/* A filled aperture's variance is a twelfth of its length squared. But a combiner, or a far
 * outlier, can make fringes as fine as the antennas' whole extent. */
double h2ad_width(const h2ad_general_array *array, h2ad_vector along) {
    double least = DBL_MAX;
    double most = -DBL_MAX;
    for (int n = 0; n < array->antennas; n++) {
        least = h2ad_min(least, h2ad_inner(h2ad_position(array, n), along));
        most = h2ad_max(most, h2ad_inner(h2ad_position(array, n), along));
    }
    const double extent = array->antennas ? most - least : 0.0;
    return h2ad_max(extent, sqrt(12.0 * h2ad_moment(array, along, along)));
}

/* Whether an earlier pair of antennas than `i` and `j` has the same baseline, either way round. */
static bool repeats_baseline(const h2ad_general_array *array, int i, int j) {
    const double same = 1e-3; /* wavelengths */
    const h2ad_vector baseline = h2ad_plus(h2ad_position(array, i), -1.0, h2ad_position(array, j));
    bool found = false;
    for (int k = 0; k <= i; k++) {
        for (int l = 0; l < (k < i ? k : j); l++) {
            const h2ad_vector other =
                h2ad_plus(h2ad_position(array, k), -1.0, h2ad_position(array, l));
            const h2ad_vector apart =
                h2ad_plus(baseline, h2ad_inner(baseline, other) > 0.0 ? -1.0 : 1.0, other);
            found |= h2ad_inner(apart, apart) < same * same;
        }
    }
    return found;
}

int h2ad_distinct_baselines(const h2ad_general_array *array) {
    const bool plain = array->antennas == array->channels && !array->pattern_re;
    int count = 0;
    for (int i = 0; i < array->channels; i++) {
        for (int j = 0; j < i; j++) {
            count += !plain || !repeats_baseline(array, i, j);
        }
    }
    return count;
}

void h2ad_antenna_signals(const h2ad_general_array *array, h2ad_vector unit, h2ad_split signals) {
    const h2ad_vector middle = h2ad_middle(array);
    for (int n = 0; n < array->antennas; n++) {
        h2ad_cis(h2ad_inner(h2ad_plus(h2ad_position(array, n), -1.0, middle), unit), &signals.re[n],
                 &signals.im[n]);
    }
}

void h2ad_multiply(int rows, int columns, const double *re, const double *im, h2ad_split x,
                   h2ad_split out) {
    for (size_t i = 0; i < (size_t)rows; i++) {
        const bool copied = !re && columns > 0;
        double sum_re = copied ? x.re[i] : 0.0;
        double sum_im = copied ? x.im[i] : 0.0;
        for (size_t j = 0; re && j < (size_t)columns; j++) {
            sum_re += re[i * columns + j] * x.re[j] - im[i * columns + j] * x.im[j];
            sum_im += re[i * columns + j] * x.im[j] + im[i * columns + j] * x.re[j];
        }
        out.re[i] = sum_re;
        out.im[i] = sum_im;
    }
}

static void couple(const h2ad_general_array *array, h2ad_split combined, h2ad_split channels) {
    h2ad_multiply(array->channels, array->channels, array->coupling_re, array->coupling_im,
                  combined, channels);
}

void h2ad_pass_feed(const h2ad_general_array *array, int feed, h2ad_split work,
                    h2ad_split channels) {
    for (size_t c = 0; c < (size_t)array->channels; c++) {
        const size_t at = c * array->feeds + feed;
        work.re[c] = array->combiner_re ? array->combiner_re[at] : c == (size_t)feed;
        work.im[c] = array->combiner_re ? array->combiner_im[at] : 0.0;
    }
    couple(array, work, channels);
}

typedef struct pattern_sum {
    const h2ad_general_array *array;
    size_t terms;
    h2ad_split channels;
} pattern_sum;

static void add_term(const void *context, int index, h2ad_jet term) {
    const pattern_sum *sum = context;
    for (size_t c = 0; c < (size_t)sum->array->channels; c++) {
        sum->channels.re[c] += term.part[0] * sum->array->pattern_re[c * sum->terms + index];
        sum->channels.im[c] += term.part[0] * sum->array->pattern_im[c * sum->terms + index];
    }
}

void h2ad_combine(const h2ad_general_array *array, h2ad_vector unit, h2ad_split signals,
                  h2ad_split work, h2ad_split channels) {
    const h2ad_split combined = h2ad_split_at(work, array->feeds);
    memset(work.re, 0, array->feeds * sizeof(double));
    memset(work.im, 0, array->feeds * sizeof(double));
    for (int n = 0; n < array->antennas; n++) {
        const h2ad_complex weighted =
            h2ad_times(h2ad_fixed_weight(array, n), (h2ad_complex){signals.re[n], signals.im[n]});
        work.re[h2ad_feed_of(array, n)] += weighted.re;
        work.im[h2ad_feed_of(array, n)] += weighted.im;
    }
    h2ad_multiply(array->channels, array->feeds, array->combiner_re, array->combiner_im, work,
                  combined);
    couple(array, combined, channels);
    if (array->pattern_re) {
        const int angles = array->view.angles;
        const pattern_sum sum = {array, h2ad_pattern_terms(angles, array->pattern_order), channels};
        h2ad_visit_terms(angles, array->pattern_order, &(h2ad_ray){.unit = unit}, add_term, &sum);
    }
}

void h2ad_general_steering(const h2ad_general_array *general, double azimuth, double elevation,
                           double *work, double *re, double *im) {
    const size_t entries = (size_t)general->antennas + general->feeds + general->channels;
    const h2ad_split signals = {work, work + entries};
    const h2ad_vector unit = h2ad_ray_toward((h2ad_direction){azimuth, elevation}).unit;
    h2ad_antenna_signals(general, unit, signals);
    for (int n = 0; n < general->antennas; n++) {
        const h2ad_complex signal =
            shifted(general, n, (h2ad_complex){signals.re[n], signals.im[n]});
        signals.re[n] = signal.re;
        signals.im[n] = signal.im;
    }
    h2ad_combine(general, unit, signals, h2ad_split_at(signals, general->antennas),
                 (h2ad_split){re, im});
}

int h2ad_pattern_terms(int angles, int order) {
    return angles == 1 ? 2 * order + 1 : (order + 1) * (order + 1);
}

static void store_term(const void *context, int index, h2ad_jet term) {
    (*(double *const *)context)[index] = term.part[0];
}

void h2ad_pattern_basis(int angles, int order, double azimuth, double elevation, double *terms) {
    const h2ad_ray ray = h2ad_ray_toward((h2ad_direction){azimuth, angles == 2 ? elevation : 0.0});
    h2ad_visit_terms(angles, order, &ray, store_term, (const void *)&terms);
}
