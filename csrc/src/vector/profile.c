#include "vector/profile.h"

#include "numerics/tails.h"

/* R / noise, for all of the fit's waves but one. */
static void model_without(const h2ad_vector_model *whole, const h2ad_vector_fit *fit, int sources,
                          int left_out, h2ad_fields *model) {
    *model = h2ad_fields_identity();
    for (int k = 0; k < sources; k++) {
        if (k != left_out) {
            const h2ad_field_vector response = h2ad_model_response(whole, &fit->waves[k]);
            h2ad_fields_add_outer(model, h2ad_exp(2.0 * fit->waves[k].level), response.re,
                                  response.im);
        }
    }
}

/* The greatest ratio of two forms over all polarizations: the larger root of det(top - x bottom).
 */
static double greatest_ratio(h2ad_jones_form top, h2ad_jones_form bottom) {
    const double a =
        bottom.tt * bottom.ff - bottom.tf_re * bottom.tf_re - bottom.tf_im * bottom.tf_im;
    const double b = 0.5 * (top.tt * bottom.ff + top.ff * bottom.tt) - top.tf_re * bottom.tf_re -
                     top.tf_im * bottom.tf_im;
    const double c = top.tt * top.ff - top.tf_re * top.tf_re - top.tf_im * top.tf_im;
    return (b + sqrt(h2ad_max(b * b - a * c, 0.0))) / h2ad_max(a, 1e-100);
}

/* The two sides of x. */
typedef struct filter {
    h2ad_fields top, bottom;
    double noise;
} filter;

static double ratio_at(const h2ad_vector_sensor *sensor, const filter *sides,
                       h2ad_direction direction) {
    const h2ad_wave wave = h2ad_wave_assumed(sensor, direction);
    const h2ad_jones_form top = h2ad_wave_form(&wave, &sides->top),
                          bottom = h2ad_wave_form(&wave, &sides->bottom);
    const double ratio =
        sensor->polarization_known
            ? h2ad_jones_value(top, &wave) / h2ad_max(h2ad_jones_value(bottom, &wave), 1e-100)
            : greatest_ratio(top, bottom);
    return ratio / sides->noise;
}

static double gain_of(double ratio) {
    return ratio > 1.0 ? h2ad_gamma_nats(ratio) : 0.0;
}

void h2ad_vector_profile(const h2ad_observation *observation, int sources,
                         const h2ad_vector_fit *fit, const h2ad_direction *directions, size_t count,
                         double *level_db) {
    const h2ad_vector_sensor *sensor = observation->sensor;
    for (int k = 0; k == 0 || k < sources; k++) {
        filter sides = {.noise = sources ? fit->noise : 1.0};
        h2ad_fields others;
        model_without(&observation->model, fit, sources, k, &others);
        h2ad_fields_invert(&others, &sides.bottom);
        sides.top = h2ad_fields_sandwich(&sides.bottom, &observation->model.covariance);
        h2ad_fields_scale(&sides.top, observation->model.gain);
        h2ad_fields_scale(&sides.bottom, observation->model.gain);
        const double own =
            sources ? gain_of(ratio_at(sensor, &sides, h2ad_wave_direction(&fit->waves[k]))) : 0.0;
        for (size_t i = 0; i < count; i++) {
            const double ratio = ratio_at(sensor, &sides, directions[i]);
            const double loss = observation->snapshots * h2ad_max(own - gain_of(ratio), 0.0);
            const double level = H2AD_DB_PER_NEPER * h2ad_log(sources ? 1.0 / (1.0 + loss) : ratio);
            level_db[i] = k == 0 ? level : h2ad_max(level, level_db[i]);
        }
    }
}
