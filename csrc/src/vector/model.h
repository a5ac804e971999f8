/* The Gaussian model R = noise * (I + sum_k snr_k a_k a_k^H), and its fit to a covariance S.
 *
 * A fit's deviance is log det R + tr(R^-1 S) - log det S - 6, in nats a snapshot, plus the prior on
 * the powers, plus the misfit of the fourth-order cumulants where the model has them. The noise
 * power has a closed form, so it is never a parameter. */
#ifndef H2AD_VECTOR_MODEL_H
#define H2AD_VECTOR_MODEL_H

#include "base/lanes.h"
#include "vector/wave.h"

/* A source's parameters, in nepers and radians. */
enum {
    H2AD_LEVEL,
    H2AD_TILT, /* about f: down in elevation */
    /* About t. A known polarization is tied to the standard axes, so then about z: in azimuth. */
    H2AD_TURN,
    H2AD_JONES_RE, /* toward the orthogonal polarization, unless it is known */
    H2AD_JONES_IM,
    H2AD_WAVE_PARAMETERS,
    H2AD_FIT_PARAMETERS = H2AD_WAVE_PARAMETERS * H2AD_MOST_WAVES
};

#define H2AD_LEVEL_LIMIT 11.0 /* 96 dB, above which R loses its noise to rounding */

/* The products z_i z_j for j <= i, row by row. */
enum { H2AD_PRODUCTS = H2AD_FIELDS * (H2AD_FIELDS + 1) / 2 };

/* A beam y = f^H z on one source. The mean of conj(|y|^2 y - E|y|^4 y) z has far less error than a
 * Gaussian signal's would, if y's envelope is steady, and it errs apart from the covariance. Across
 * f it is C(., f, f, f) less the beam's kurtosis times R f, and the fit weighs it beside C. */
typedef struct h2ad_beam {
    h2ad_field_vector unit, pull, hiss; /* f, C(., f, f, f), and the whitened noise's part of R f */
    double kurtosis;
    double scale; /* the root of its further weight, over that of an entry of C */
} h2ad_beam;

/* The cumulants of z_i z_j conj(z_k z_l), for the whitened samples z = L^-1 x. Independent sources
 * give the sum of c_k (u_k u_k)(u_k u_k)^H, where u_k is a whitened response and c_k any number. */
typedef struct h2ad_cumulants {
    h2ad_fields factor, whitener; /* L and its inverse */
    double re[H2AD_PRODUCTS][H2AD_PRODUCTS], im[H2AD_PRODUCTS][H2AD_PRODUCTS];
    double energy; /* the sum of squares over all i, j, k and l */
    double weight; /* the inverse of an entry's variance, a snapshot */
    double ridge;  /* the prior's precision for each c_k, over the data's */
    int beam_count;
    h2ad_beam beams[H2AD_VECTOR_MAX_SOURCES];
} h2ad_cumulants;

typedef struct h2ad_vector_model {
    h2ad_fields covariance; /* positive definite, with the literature's sign of H */
    h2ad_fields root;       /* its Cholesky factor, with a 1 for each field that is lacking */
    double log_det;
    /* Each field's response is multiplied by this, which makes the noise white. A field that the
     * sensor lacks has 0 here and in the covariance. */
    double gain[H2AD_FIELDS];
    int channels;
    const h2ad_cumulants *cumulants; /* NULL for none */
    bool polarization_known;
    double stiffness; /* the prior's precision for each level about their mean, a snapshot */
} h2ad_vector_model;

typedef struct h2ad_vector_fit {
    h2ad_wave waves[H2AD_MOST_WAVES];
    double deviance, noise;
    double fourth; /* the cumulants' part of the deviance */
} h2ad_vector_fit;

/* A descent ends once it expects to gain less than tolerance + slack * deviance. */
typedef struct h2ad_descent {
    double tolerance, slack;
    double damping; /* at first */
    int iterations; /* at most */
} h2ad_descent;

static inline int h2ad_wave_parameters(const h2ad_vector_model *model) {
    return model->polarization_known ? H2AD_JONES_RE : H2AD_WAVE_PARAMETERS;
}

/* At unit amplitude. */
static inline h2ad_field_vector h2ad_model_response(const h2ad_vector_model *model,
                                                    const h2ad_wave *wave) {
    h2ad_field_vector response;
    h2ad_wave_response(wave, response.re, response.im);
    for (int i = 0; i < H2AD_FIELDS; i++) {
        response.re[i] *= model->gain[i];
        response.im[i] *= model->gain[i];
    }
    return response;
}

/* Bytes of work space, aligned as an arena aligns it. */
H2AD_VARIANTS(size_t, h2ad_vector_descent_work, (void));

/* Take each of `count` fits of `sources` waves down to its local optimum. */
H2AD_VARIANTS(void, h2ad_vector_descend,
              (const h2ad_vector_model *model, const h2ad_descent *descent, int sources, int count,
               h2ad_vector_fit *fits, void *work));

/* The same in single precision, for a model whose eigenvalues are not far apart. */
H2AD_VARIANTS(size_t, h2ad_coarse_descent_work, (void));
H2AD_VARIANTS(void, h2ad_coarse_descend,
              (const h2ad_vector_model *model, const h2ad_descent *descent, int sources, int count,
               h2ad_vector_fit *fits, void *work));

/* From one snapshot's Fisher information. */
typedef struct h2ad_variances {
    double of[H2AD_VECTOR_MAX_SOURCES][2]; /* each source's tilt and turn; perhaps infinite */
    double log_det;                        /* of the information */
} h2ad_variances;

/* For each of `count` fits. `prior` is the information that every parameter has anyway. */
H2AD_VARIANTS(void, h2ad_vector_variances,
              (const h2ad_vector_model *model, double prior, int sources, int count,
               const h2ad_vector_fit *fits, h2ad_variances *found, void *work));

#endif
