/* The Gaussian model R = noise * (I + sum_k snr_k a_k a_k^H), and its fit to a covariance S.
 *
 * A fit's deviance is log det R + tr(R^-1 S) - log det S - 6, in nats a snapshot, plus the prior on
 * the powers. The noise power has a closed form, so it is never a parameter. */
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
    H2AD_FIT_PARAMETERS = H2AD_WAVE_PARAMETERS * H2AD_VECTOR_MAX_SOURCES
};

#define H2AD_LEVEL_LIMIT 11.0 /* 96 dB, above which R loses its noise to rounding */

typedef struct h2ad_vector_model {
    h2ad_fields covariance; /* positive definite, with the literature's sign of H */
    double log_det;
    bool polarization_known;
    double stiffness; /* the prior's precision for each level about their mean, a snapshot */
} h2ad_vector_model;

typedef struct h2ad_vector_fit {
    h2ad_wave waves[H2AD_VECTOR_MAX_SOURCES];
    double deviance, noise;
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

/* Bytes of work space, aligned as an arena aligns it. */
H2AD_VARIANTS(size_t, h2ad_vector_descent_work, (void));

/* Take each of `count` fits of `sources` waves down to its local optimum. */
H2AD_VARIANTS(void, h2ad_vector_descend,
              (const h2ad_vector_model *model, const h2ad_descent *descent, int sources, int count,
               h2ad_vector_fit *fits, void *work));

/* The lower triangle, row by row in a square, of one snapshot's Fisher information plus the
 * prior's. */
H2AD_VARIANTS(void, h2ad_vector_information,
              (const h2ad_vector_model *model, int sources, const h2ad_vector_fit *fit,
               double *information, void *work));

#endif
