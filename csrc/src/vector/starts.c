#include "vector/starts.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

enum { N = H2AD_FIELDS };

h2ad_direction h2ad_poynting_direction(const h2ad_observation *observation) {
    const double *e_by_h = observation->model.covariance.re + 3, *gain = observation->model.gain;
    double flow[3];
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        flow[i] = e_by_h[j * N + k] / (gain[j] * gain[3 + k]) -
                  e_by_h[k * N + j] / (gain[k] * gain[3 + j]);
    }
    return h2ad_direction_of(flow);
}

static double level_of(double snr) {
    return h2ad_clamp(0.5 * h2ad_log(snr), -3.0, H2AD_LEVEL_LIMIT);
}

void h2ad_start_toward(const h2ad_observation *observation, int sources,
                       const h2ad_direction *directions, h2ad_vector_fit *fit) {
    /* Loading keeps a direction that is a few degrees off from cancelling its own source. */
    const double noise = h2ad_noise_power(observation, sources);
    const double loading = 0.03 * observation->trace;
    h2ad_fields loaded = observation->model.covariance, inverse;
    h2ad_fields_add_diagonal(&loaded, loading);
    h2ad_fields_invert(&loaded, &inverse);
    h2ad_fields_scale(&inverse, observation->model.gain);
    for (int k = 0; k < sources; k++) {
        h2ad_wave *wave = &fit->waves[k];
        *wave = h2ad_wave_assumed(observation->sensor, directions[k]);
        const h2ad_jones_form form = h2ad_wave_form(wave, &inverse);
        if (!observation->model.polarization_known) {
            h2ad_jones_minimise(form, wave);
        }
        const double power = 1.0 / h2ad_jones_value(form, wave);
        wave->level = level_of((power - 0.5 * (noise + loading)) / noise);
    }
}

/* In [0, 1): the top bits of Knuth's 64-bit linear congruential generator. */
static double next_uniform(uint64_t *state) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (double)(uint32_t)(*state >> 32U) * 0x1p-32;
}

/* How far the view runs from its first azimuth toward +y. */
static double view_span(const h2ad_options *options) {
    const double span = options->view_azimuth[1] - options->view_azimuth[0];
    return span > 0.0 ? h2ad_min(span, 360.0) : span + (span > -360.0 ? 360.0 : 720.0);
}

h2ad_scattering h2ad_scattering_for(const h2ad_observation *observation, int sources) {
    const h2ad_options *options = observation->options;
    h2ad_scattering over = {.sources = sources,
                            .span = 1.0,
                            .low = -1.0,
                            .high = 1.0,
                            .polarized = observation->sensor->polarization_known,
                            .wave = h2ad_wave_assumed(observation->sensor, (h2ad_direction){0})};
    if (options->view_known) {
        double unused;
        over.west = options->view_azimuth[0] / 360.0;
        over.span = view_span(options) / 360.0;
        h2ad_cis(options->view_elevation[0] / 360.0, &unused, &over.low);
        h2ad_cis(options->view_elevation[1] / 360.0, &unused, &over.high);
    }
    const double noise = h2ad_noise_power(observation, sources);
    over.wave.level =
        level_of(0.5 * (observation->trace / noise - observation->model.channels) / sources);
    return over;
}

void h2ad_start_scattered(const h2ad_scattering *over, int index, int first, h2ad_vector_fit *fit) {
    uint64_t state = ((uint64_t)index + 1) * 0x9E3779B97F4A7C15U;
    for (int k = first; k < over->sources; k++) {
        h2ad_wave *wave = &fit->waves[k];
        const double turns = over->west + over->span * next_uniform(&state);
        const double height = over->low + (over->high - over->low) * next_uniform(&state);
        *wave = over->wave;
        h2ad_aim_wave(turns, sqrt(h2ad_max(1.0 - height * height, 0.0)), height, wave);
        if (!over->polarized) {
            const double re = next_uniform(&state) - 0.5, im = next_uniform(&state) - 0.5;
            const double along_f = 0.7 * next_uniform(&state) + 1e-3;
            const double scale = 1.0 / sqrt(re * re + im * im + along_f * along_f);
            wave->re[0] = scale * re;
            wave->im[0] = scale * im;
            wave->re[1] = scale * along_f;
        }
    }
}

double h2ad_outside_view(const h2ad_options *options, h2ad_direction direction) {
    if (!options->view_known) {
        return 0.0;
    }
    double radius, height;
    h2ad_cis(direction.elevation / 360.0, &radius, &height);
    const double half = 0.5 * view_span(options);
    const double turns = (direction.angle - options->view_azimuth[0] - half) / 360.0;
    const double aside = h2ad_max(360.0 * fabs(turns - h2ad_round(turns)) - half, 0.0);
    const double *ends = options->view_elevation;
    return aside * radius +
           fabs(direction.elevation - h2ad_clamp(direction.elevation, ends[0], ends[1]));
}
