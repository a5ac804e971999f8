#include "h2ad/elementary.h"
#include "h2ad/vector.h"

void h2ad_vector_steering(const h2ad_vector_sensor *sensor, h2ad_direction direction, double gamma,
                          double eta, double *re, double *im) {
    double cos_az, sin_az, cos_el, sin_el, cos_gamma, sin_gamma, cos_eta, sin_eta;
    h2ad_cis(direction.angle / 360.0, &cos_az, &sin_az);
    h2ad_cis(direction.elevation / 360.0, &cos_el, &sin_el);
    h2ad_cis(gamma / 360.0, &cos_gamma, &sin_gamma);
    h2ad_cis(eta / 360.0, &cos_eta, &sin_eta);
    const double t[3] = {sin_el * cos_az, sin_el * sin_az, -cos_el}, f[3] = {-sin_az, cos_az, 0.0};
    const double sign = sensor->physical_h ? -1.0 : 1.0;
    for (int i = 0; i < 3; i++) {
        re[i] = sin_gamma * cos_eta * t[i] + cos_gamma * f[i];
        im[i] = sin_gamma * sin_eta * t[i];
        re[3 + i] = sign * (sin_gamma * cos_eta * f[i] - cos_gamma * t[i]);
        im[3 + i] = sign * sin_gamma * sin_eta * f[i];
    }
}
