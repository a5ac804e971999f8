#include "manifold/line_steering.h"

#include "h2ad/elementary.h"
#include "manifold/subarrays.h"
#include "numerics/scalar.h"

/* The first `count` subarrays of a group, by their shifters' phases. */
static h2ad_subarrays subarrays_of(const h2ad_line_array *line, int group, int count) {
    h2ad_subarrays run = {.count = count,
                          .size = line->subarray_size[group],
                          .alike = count == 1 || !line->phases_rad};
    for (int q = 0; q < group; q++) {
        run.first += line->subarrays[q] * line->subarray_size[q];
    }
    run.phases_rad = line->phases_rad ? line->phases_rad + run.first : NULL;
    return run;
}

static h2ad_complex step_toward(const h2ad_line_array *line, double u) {
    h2ad_complex z;
    h2ad_cis(line->spacing * u, &z.re, &z.im);
    return z;
}

static void scale(int count, double factor, h2ad_split values) {
    for (int i = 0; i < count; i++) {
        values.re[i] *= factor;
        values.im[i] *= factor;
    }
}

void h2ad_line_steering(const h2ad_line_array *line, double u, double *re, double *im,
                        double *slope_re, double *slope_im) {
    h2ad_split response = {re, im};
    h2ad_split slope = {slope_re, slope_im};
    for (int q = 0; q < line->groups; q++) {
        const h2ad_subarrays run = subarrays_of(line, q, line->subarrays[q]);
        h2ad_subarrays_respond_generic(&run, step_toward(line, u), response, slope);
        scale(run.count, 1.0 / sqrt(run.size), response);
        response = h2ad_split_at(response, run.count);
        if (slope.re) {
            scale(run.count, line->spacing / sqrt(run.size), slope);
            slope = h2ad_split_at(slope, run.count);
        }
    }
}

double h2ad_subarray_gain(const h2ad_line_array *line, int group, double u) {
    h2ad_subarrays run = subarrays_of(line, group, 1);
    h2ad_complex sum;
    run.first = 0;
    h2ad_subarrays_respond_generic(&run, step_toward(line, u), (h2ad_split){&sum.re, &sum.im},
                                   (h2ad_split){NULL, NULL});
    return (sum.re * sum.re + sum.im * sum.im) / run.size;
}

double h2ad_sine_of(double degrees) {
    double cosine;
    double sine;
    h2ad_cis(degrees / 360.0, &cosine, &sine);
    return sine;
}

h2ad_source h2ad_line_source(double angle, double u, double variance, double snr) {
    /* At endfire the error of the angle grows as the square root of that of u, and stays finite. */
    const double error = sqrt(variance);
    const double std = error / sqrt(h2ad_max(1.0 - u * u, 0.0) + error + DBL_MIN);
    return (h2ad_source){.direction = {angle, 0.0},
                         .std = {h2ad_min(H2AD_DEGREES_PER_RADIAN * std, 90.0), 0.0},
                         .snr_db = H2AD_DB_PER_NEPER * h2ad_log(h2ad_clamp(snr, 1e-10, 1e20))};
}

bool h2ad_visible(double u, double variance) {
    const double beyond = fabs(u) - 1.0;
    return beyond <= 1e-7 || beyond * beyond <= 14.0 * variance;
}

void h2ad_add_alias(double u, double variance, h2ad_result *result) {
    if (result->alias_count < H2AD_MAX_ALIASES && h2ad_visible(u, variance)) {
        result->aliases[result->alias_count++] =
            (h2ad_direction){H2AD_DEGREES_PER_RADIAN * h2ad_asin(u), 0.0};
    }
}

bool h2ad_groups_uniform(const h2ad_line_array *line) {
    const double *phases_rad = line->phases_rad;
    for (int q = 0; phases_rad && q < line->groups; q++) {
        const int size = line->subarray_size[q];
        const int antennas = size * line->subarrays[q];
        for (int n = size; n < antennas; n++) {
            const double turns = (phases_rad[n] - phases_rad[n % size]) / H2AD_TWO_PI;
            if (fabs(turns - h2ad_round(turns)) > 1e-6) {
                return false;
            }
        }
        phases_rad += antennas;
    }
    return true;
}
