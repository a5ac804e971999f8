#include "line/steering.h"

#include "h2ad/elementary.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

/* The sums over a subarray of w[n] z^n and of n w[n] z^n, for w = exp(-j phase) / sqrt(size). */
typedef struct response {
    h2ad_complex sum, moment;
} response;

static h2ad_complex cis(double turns) {
    h2ad_complex z;
    h2ad_cis(turns, &z.re, &z.im);
    return z;
}

static response subarray_response(int size, const double *phases_rad, h2ad_complex z) {
    const double scale = 1.0 / sqrt(size);
    double sum_re = 0.0, sum_im = 0.0, moment_re = 0.0, moment_im = 0.0;
    for (int n = size - 1; n >= 0; n--) {
        const h2ad_complex w =
            phases_rad ? cis(-phases_rad[n] / H2AD_TWO_PI) : (h2ad_complex){1.0, 0.0};
        const double turned_sum = sum_re * z.re - sum_im * z.im;
        const double turned_moment = moment_re * z.re - moment_im * z.im;
        sum_im = (sum_re * z.im + sum_im * z.re) + w.im;
        moment_im = (moment_re * z.im + moment_im * z.re) + n * w.im;
        sum_re = turned_sum + w.re;
        moment_re = turned_moment + n * w.re;
    }
    return (response){{sum_re * scale, sum_im * scale}, {moment_re * scale, moment_im * scale}};
}

void h2ad_line_steering(const h2ad_line_array *line, double u, double *re, double *im,
                        double *slope_re, double *slope_im) {
    const double turns = line->spacing * u;
    const double rate = H2AD_TWO_PI * line->spacing;
    const h2ad_complex z = cis(turns);
    int channel = 0;
    int antenna = 0;
    for (int q = 0; q < line->groups; q++) {
        const int size = line->subarray_size[q];
        response own = subarray_response(size, NULL, z);
        for (int k = 0; k < line->subarrays[q]; k++, channel++, antenna += size) {
            if (line->phases_rad) {
                own = subarray_response(size, line->phases_rad + antenna, z);
            }
            const h2ad_complex place = cis(turns * antenna);
            re[channel] = own.sum.re * place.re - own.sum.im * place.im;
            im[channel] = own.sum.re * place.im + own.sum.im * place.re;
            if (slope_re) {
                const double moment_re = own.moment.re + antenna * own.sum.re;
                const double moment_im = own.moment.im + antenna * own.sum.im;
                slope_re[channel] = -rate * (moment_re * place.im + moment_im * place.re);
                slope_im[channel] = rate * (moment_re * place.re - moment_im * place.im);
            }
        }
    }
}

double h2ad_subarray_gain(const h2ad_line_array *line, int group, double u) {
    const double *phases_rad = line->phases_rad;
    for (int q = 0; phases_rad && q < group; q++) {
        phases_rad += (size_t)line->subarrays[q] * line->subarray_size[q];
    }
    const h2ad_complex sum =
        subarray_response(line->subarray_size[group], phases_rad, cis(line->spacing * u)).sum;
    return sum.re * sum.re + sum.im * sum.im;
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
