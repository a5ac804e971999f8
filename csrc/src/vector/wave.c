#include "vector/wave.h"

#include <float.h>
#include <math.h>

#include "h2ad/elementary.h"
#include "manifold/ray.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

static void set_axes(double cosine, double sine, double radius, double height, h2ad_wave *wave) {
    wave->t[0] = height * cosine;
    wave->t[1] = height * sine;
    wave->t[2] = -radius;
    wave->f[0] = -sine;
    wave->f[1] = cosine;
    wave->f[2] = 0.0;
}

void h2ad_aim_wave(double azimuth_turns, double radius, double height, h2ad_wave *wave) {
    double cosine, sine;
    h2ad_cis(azimuth_turns, &cosine, &sine);
    set_axes(cosine, sine, radius, height, wave);
}

/* All but the polarization. A board's simulator links this, so it is written for little flash. */
static inline void face(h2ad_direction direction, h2ad_wave *wave) {
    double radius, height, cosine, sine;
    h2ad_cis(direction.angle / 360.0, &cosine, &sine);
    h2ad_cis(direction.elevation / 360.0, &radius, &height);
    set_axes(cosine, sine, radius, height, wave);
    wave->im[1] = wave->level = 0.0;
}

h2ad_wave h2ad_wave_toward(h2ad_direction direction) {
    h2ad_wave wave = {.re = {0.0, 1.0}};
    face(direction, &wave);
    return wave;
}

h2ad_wave h2ad_wave_from(h2ad_direction direction, double gamma, double eta) {
    h2ad_wave wave;
    double along_t, along_f, cosine, sine;
    face(direction, &wave);
    h2ad_cis(gamma / 360.0, &along_f, &along_t);
    h2ad_cis(eta / 360.0, &cosine, &sine);
    wave.re[0] = along_t * cosine;
    wave.im[0] = along_t * sine;
    wave.re[1] = along_f;
    return wave;
}

h2ad_wave h2ad_wave_assumed(const h2ad_vector_sensor *sensor, h2ad_direction direction) {
    return sensor->polarization_known ? h2ad_wave_from(direction, sensor->gamma, sensor->eta)
                                      : h2ad_wave_toward(direction);
}

h2ad_wave h2ad_wave_of(const h2ad_source *source) {
    h2ad_wave wave = h2ad_wave_from(source->direction, source->gamma, source->eta);
    wave.level = source->snr_db / (2.0 * H2AD_DB_PER_NEPER);
    return wave;
}

void h2ad_wave_response(const h2ad_wave *wave, double *re, double *im) {
    for (int i = 0; i < 3; i++) {
        re[i] = wave->re[0] * wave->t[i] + wave->re[1] * wave->f[i];
        im[i] = wave->im[0] * wave->t[i] + wave->im[1] * wave->f[i];
        re[3 + i] = wave->re[0] * wave->f[i] - wave->re[1] * wave->t[i];
        im[3 + i] = wave->im[0] * wave->f[i] - wave->im[1] * wave->t[i];
    }
}

void h2ad_vector_steering(const h2ad_vector_sensor *sensor, h2ad_direction direction, double gamma,
                          double eta, double *re, double *im) {
    const h2ad_wave wave = h2ad_wave_from(direction, gamma, eta);
    h2ad_field_vector fields;
    h2ad_wave_response(&wave, fields.re, fields.im);
    for (int c = 0; c < h2ad_vector_channels(sensor); c++) {
        const int field = h2ad_vector_field(sensor, c);
        re[c] = h2ad_field_sign(sensor, field) * fields.re[field];
        im[c] = h2ad_field_sign(sensor, field) * fields.im[field];
    }
}

h2ad_wave h2ad_orthogonal_wave(h2ad_wave wave) {
    const h2ad_wave given = wave;
    wave.re[0] = -given.re[1];
    wave.im[0] = given.im[1];
    wave.re[1] = given.re[0];
    wave.im[1] = -given.im[0];
    return wave;
}

/* One step of Newton's method, which squares a slight error. */
static void mend_length(int n, double *vector) {
    const double scale = 1.5 - 0.5 * h2ad_real_dot(n, vector, vector);
    for (int i = 0; i < n; i++) {
        vector[i] *= scale;
    }
}

void h2ad_mend_wave(bool polarization_known, h2ad_wave *wave) {
    mend_length(3, wave->f);
    const double lean = h2ad_real_dot(3, wave->t, wave->f);
    for (int i = 0; i < 3; i++) {
        wave->t[i] -= lean * wave->f[i];
    }
    mend_length(3, wave->t);
    mend_length(polarization_known ? 0 : 4, wave->parts + H2AD_JONES_PART);
}

h2ad_direction h2ad_direction_of(const double vector[3]) {
    const h2ad_direction angles = h2ad_angles_of(h2ad_vector_at(vector));
    return (h2ad_direction){h2ad_azimuth_from(0.0, angles.angle), angles.elevation};
}

h2ad_direction h2ad_wave_direction(const h2ad_wave *wave) {
    double pointing[3];
    h2ad_wave_pointing(wave, pointing);
    return h2ad_direction_of(pointing);
}

h2ad_wave h2ad_wave_beside(h2ad_wave wave, double down, double across) {
    double to[3];
    h2ad_wave_pointing(&wave, to);
    for (int i = 0; i < 3; i++) {
        to[i] += down * wave.t[i] + across * wave.f[i];
    }
    const double radius = sqrt(to[0] * to[0] + to[1] * to[1]);
    const double length = sqrt(h2ad_real_dot(3, to, to));
    const bool pole = radius < 1e-100;
    set_axes(pole ? 1.0 : to[0] / radius, pole ? 0.0 : to[1] / radius, radius / length,
             to[2] / length, &wave);
    return wave;
}

static double chord(const double first[3], const double second[3]) {
    const double gap[3] = {first[0] - second[0], first[1] - second[1], first[2] - second[2]};
    return sqrt(h2ad_real_dot(3, gap, gap));
}

double h2ad_wave_chord(const h2ad_wave *first, const h2ad_wave *second) {
    double here[3], there[3];
    h2ad_wave_pointing(first, here);
    h2ad_wave_pointing(second, there);
    return chord(here, there);
}

h2ad_pairing h2ad_pair_waves(int count, const h2ad_wave *first, int others,
                             const h2ad_wave *second) {
    enum { MOST = H2AD_MOST_WAVES, SETS = 1U << (unsigned)MOST };
    static const uint8_t MEMBERS[SETS] = {0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4,
                                          1, 2, 2, 3, 2, 3, 3, 4, 2, 3, 3, 4, 3, 4, 4, 5,
                                          1, 2, 2, 3, 2, 3, 3, 4, 2, 3, 3, 4, 3, 4, 4, 5,
                                          2, 3, 3, 4, 3, 4, 4, 5, 3, 4, 4, 5, 4, 5, 5, 6};
    double apart[MOST][MOST] = {{0.0}}, here[3], there[MOST][3];
    for (int j = 0; j < others; j++) {
        h2ad_wave_pointing(&second[j], there[j]);
    }
    for (int i = 0; i < count; i++) {
        h2ad_wave_pointing(&first[i], here);
        for (int j = 0; j < others; j++) {
            apart[i][j] = chord(here, there[j]);
        }
    }
    /* For each set of taken partners, the least that the remaining waves add. */
    double rest[SETS] = {0.0};
    const unsigned all = (1U << (unsigned)others) - 1;
    for (unsigned taken = all + 1; taken-- > 0;) {
        const int i = MEMBERS[taken];
        double least = i < count ? DBL_MAX : 0.0;
        for (unsigned free = i < count ? all & ~taken : 0; free; free &= free - 1) {
            const unsigned bit = free & (0U - free);
            least = h2ad_min(apart[i][MEMBERS[bit - 1]] + rest[taken | bit], least);
        }
        rest[taken] = least;
    }
    h2ad_pairing pairing = {.total = rest[0]};
    unsigned taken = 0;
    for (int i = 0; i < count; i++) {
        unsigned j = 0;
        while (j + 1 < (unsigned)others &&
               (taken >> j & 1U || apart[i][j] + rest[taken | 1U << j] > rest[taken])) {
            j++;
        }
        pairing.partner[i] = (int)j;
        pairing.chord[i] = apart[i][j];
        taken |= 1U << j;
    }
    return pairing;
}

void h2ad_wave_describe(const h2ad_wave *wave, h2ad_source *source) {
    double re[H2AD_FIELDS], im[H2AD_FIELDS];
    source->direction = h2ad_wave_direction(wave);
    source->snr_db = 2.0 * H2AD_DB_PER_NEPER * wave->level;

    /* The fit turns a wave's own axes freely, and gamma and eta refer to the standard ones. */
    const h2ad_wave axes = h2ad_wave_toward(source->direction);
    h2ad_wave_response(wave, re, im);
    const double t_re = h2ad_real_dot(3, axes.t, re), t_im = h2ad_real_dot(3, axes.t, im);
    const double f_re = h2ad_real_dot(3, axes.f, re), f_im = h2ad_real_dot(3, axes.f, im);
    source->gamma = H2AD_DEGREES_PER_RADIAN *
                    h2ad_atan2(sqrt(t_re * t_re + t_im * t_im), sqrt(f_re * f_re + f_im * f_im));
    source->eta =
        H2AD_DEGREES_PER_RADIAN * h2ad_atan2(t_im * f_re - t_re * f_im, t_re * f_re + t_im * f_im);
}

h2ad_jones_form h2ad_wave_form(const h2ad_wave *wave, const h2ad_fields *matrix) {
    const double *t = wave->t, *f = wave->f;
    const double along_t[H2AD_FIELDS] = {t[0], t[1], t[2], f[0], f[1], f[2]};
    const double along_f[H2AD_FIELDS] = {f[0], f[1], f[2], -t[0], -t[1], -t[2]};
    h2ad_jones_form form = {0.0, 0.0, 0.0, 0.0};
    for (size_t i = 0; i < H2AD_FIELDS; i++) {
        const double *re = matrix->re + i * H2AD_FIELDS, *im = matrix->im + i * H2AD_FIELDS;
        const double row_f = h2ad_real_dot(H2AD_FIELDS, re, along_f);
        form.tt += along_t[i] * h2ad_real_dot(H2AD_FIELDS, re, along_t);
        form.ff += along_f[i] * row_f;
        form.tf_re += along_t[i] * row_f;
        form.tf_im += along_t[i] * h2ad_real_dot(H2AD_FIELDS, im, along_f);
    }
    return form;
}

double h2ad_jones_value(h2ad_jones_form form, const h2ad_wave *wave) {
    const double *re = wave->re, *im = wave->im;
    const double cross_re = re[0] * re[1] + im[0] * im[1], cross_im = re[0] * im[1] - im[0] * re[1];
    return form.tt * (re[0] * re[0] + im[0] * im[0]) + form.ff * (re[1] * re[1] + im[1] * im[1]) +
           2.0 * (form.tf_re * cross_re - form.tf_im * cross_im);
}

void h2ad_jones_minimise(h2ad_jones_form form, h2ad_wave *wave) {
    const double half = 0.5 * (form.tt - form.ff);
    const double cross = form.tf_re * form.tf_re + form.tf_im * form.tf_im;
    /* Of the eigenvector's two expressions, the one that does not cancel. */
    const double lead = fabs(half) + sqrt(half * half + cross) + 1e-100;
    const double scale = 1.0 / sqrt(lead * lead + cross);
    const int major = half > 0.0;
    wave->re[major] = scale * lead;
    wave->im[major] = 0.0;
    wave->re[1 - major] = -scale * form.tf_re;
    wave->im[1 - major] = scale * (major ? -form.tf_im : form.tf_im);
}
