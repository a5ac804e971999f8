/* A plane wave as the fit holds it: with no angles, and so with no poles and no seam. */
#ifndef H2AD_WAVE_H
#define H2AD_WAVE_H

#include "core/vector_channels.h"
#include "h2ad/vector.h"
#include "vector/fields.h"

enum {
    H2AD_JONES_PART = 6,
    H2AD_LEVEL_PART = 10,
    H2AD_WAVE_PARTS,
    H2AD_MOST_WAVES = H2AD_VECTOR_MAX_SOURCES + 1 /* a rival may have one more than a result */
};

typedef union h2ad_wave {
    struct {
        double t[3], f[3];   /* unit axes across the direction t x f */
        double re[2], im[2]; /* the electric field along them: a unit Jones vector */
        double level;        /* the log of the amplitude over the noise's */
    };
    double parts[H2AD_WAVE_PARTS];
} h2ad_wave;

/* What turns a field into the literature's sign, and back. */
static inline double h2ad_field_sign(const h2ad_vector_sensor *sensor, int field) {
    return sensor->physical_h && field >= H2AD_FIELDS / 2 ? -1.0 : 1.0;
}

static inline void h2ad_wave_pointing(const h2ad_wave *wave, double pointing[3]) {
    pointing[0] = wave->t[1] * wave->f[2] - wave->t[2] * wave->f[1];
    pointing[1] = wave->t[2] * wave->f[0] - wave->t[0] * wave->f[2];
    pointing[2] = wave->t[0] * wave->f[1] - wave->t[1] * wave->f[0];
}

/* Give it the standard axes, for an elevation with this cosine and sine. */
void h2ad_aim_wave(double azimuth_turns, double radius, double height, h2ad_wave *wave);
/* Degrees. The axes are those of h2ad/vector.h, and the level is 0. */
h2ad_wave h2ad_wave_from(h2ad_direction direction, double gamma, double eta);
/* With any polarization. */
h2ad_wave h2ad_wave_toward(h2ad_direction direction);
/* With the sensor's polarization, or any if it assumes none. */
h2ad_wave h2ad_wave_assumed(const h2ad_vector_sensor *sensor, h2ad_direction direction);
/* With the orthogonal polarization. */
h2ad_wave h2ad_orthogonal_wave(h2ad_wave wave);
/* With the source's direction, polarization and SNR. */
h2ad_wave h2ad_wave_of(const h2ad_source *source);
/* The direction, polarization and SNR. */
void h2ad_wave_describe(const h2ad_wave *wave, h2ad_source *source);
/* Make the axes, and any free polarization, orthonormal again after rounding. */
void h2ad_mend_wave(bool polarization_known, h2ad_wave *wave);
/* (e, h) at unit amplitude, with the literature's sign. */
void h2ad_wave_response(const h2ad_wave *wave, double *re, double *im);

/* For a vector of any length, zero included. */
h2ad_direction h2ad_direction_of(const double vector[3]);
h2ad_direction h2ad_wave_direction(const h2ad_wave *wave);
/* Moved in the tangent plane, along its t and f. It then has the standard axes, and on those the
 * Jones vector that it had. */
h2ad_wave h2ad_wave_beside(h2ad_wave wave, double down, double across);
double h2ad_wave_chord(const h2ad_wave *first, const h2ad_wave *second);

typedef struct h2ad_pairing {
    int partner[H2AD_MOST_WAVES];
    double chord[H2AD_MOST_WAVES], total;
} h2ad_pairing;

/* Give each of `first`'s waves its own one of `second`'s, which may have more, at the least total
 * chord. */
h2ad_pairing h2ad_pair_waves(int count, const h2ad_wave *first, int others,
                             const h2ad_wave *second);

/* a^H M a for one direction, as a Hermitian form in the Jones vector. */
typedef struct h2ad_jones_form {
    double tt, ff, tf_re, tf_im;
} h2ad_jones_form;

h2ad_jones_form h2ad_wave_form(const h2ad_wave *wave, const h2ad_fields *matrix);
double h2ad_jones_value(h2ad_jones_form form, const h2ad_wave *wave);
/* Give `wave` the polarization at which the form is least. */
void h2ad_jones_minimise(h2ad_jones_form form, h2ad_wave *wave);

#endif
