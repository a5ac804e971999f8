/* The deviance, its gradient and the Fisher information of a pack of fits. */
#ifndef H2AD_VECTOR_SCORE_H
#define H2AD_VECTOR_SCORE_H

#include "vector/model.h"
#include "vector/pack.h"

enum {
    /* The response, and its derivatives by tilt, turn and polarization. */
    H2AD_WAVE_VECTORS = 4,
    H2AD_FIT_TRIANGLE = H2AD_FIT_PARAMETERS * (H2AD_FIT_PARAMETERS + 1) / 2
};

typedef union pack_wave {
    struct {
        pack t[3], f[3], re[2], im[2], level;
    };
    pack parts[H2AD_WAVE_PARTS];
} pack_wave;

typedef struct pack_score {
    pack deviance, noise, fourth;
    pack descent[H2AD_FIT_PARAMETERS];   /* minus the gradient */
    pack information[H2AD_FIT_TRIANGLE]; /* the lower triangle, packed row by row */
} pack_score;

typedef pack_complex pack_beams[H2AD_MOST_WAVES][H2AD_FIELDS];

/* The cumulants' part. A source's vectors are its unit whitened response, in the level's place, and
 * each other parameter's derivative of that. */
typedef struct pack_fourth {
    pack_complex vectors[H2AD_MOST_WAVES][H2AD_WAVE_PARAMETERS][H2AD_FIELDS];
    pack_complex pull[H2AD_MOST_WAVES][H2AD_FIELDS]; /* C(., u, conj u, conj u) */
    pack_complex overlap[H2AD_MOST_WAVES][H2AD_MOST_WAVES];
    /* Cholesky's, with the inverse of its diagonal, of the overlaps' fourth powers. */
    pack factor[H2AD_MOST_WAVES][H2AD_MOST_WAVES];
    pack kurtosis[H2AD_MOST_WAVES];
    pack by_kurtosis[H2AD_FIT_PARAMETERS][H2AD_MOST_WAVES];
    /* The whitened response's power, and half its relative change by each parameter. */
    pack power[H2AD_MOST_WAVES], swell[H2AD_MOST_WAVES][H2AD_WAVE_PARAMETERS];
    /* Over the beams: what the c_k are to explain, each one's part, and each parameter's slope. */
    pack_beams target, shapes[H2AD_MOST_WAVES], slopes[H2AD_FIT_PARAMETERS];
} pack_fourth;

typedef struct pack_score_work {
    pack_complex vectors[H2AD_MOST_WAVES][H2AD_WAVE_VECTORS][H2AD_FIELDS];
    pack_complex whitener[H2AD_FIELDS][H2AD_FIELDS]; /* L^-1, where R / noise = L L^H */
    pack_complex whitened[H2AD_FIELDS][H2AD_FIELDS]; /* L^-1 S L^-H */
    pack by_noise[H2AD_FIT_PARAMETERS];              /* information shared with the log noise */
    pack_fourth fourth;
} pack_score_work;

static inline size_t h2ad_triangle(int row) {
    return (size_t)(row * (row + 1) / 2);
}

static inline void pack_pointing(const pack_wave *wave, pack pointing[3]) {
    pointing[0] = wave->t[1] * wave->f[2] - wave->t[2] * wave->f[1];
    pointing[1] = wave->t[2] * wave->f[0] - wave->t[0] * wave->f[2];
    pointing[2] = wave->t[0] * wave->f[1] - wave->t[1] * wave->f[0];
}

static inline pack_complex pack_zero(void) {
    return (pack_complex){pack_of(0.0), pack_of(0.0)};
}

static inline pack_complex pack_dot(const pack_complex *first, const pack_complex *second) {
    pack_complex sum = pack_inner(first[0], second[0]);
    for (int i = 1; i < H2AD_FIELDS; i++) {
        sum = pack_add_inner(sum, first[i], second[i]);
    }
    return sum;
}

/* Fill the work's target and shapes from its vectors, and its slopes once it has the c_k. */
void H2AD_VARIANT(h2ad_beam_shapes)(const h2ad_cumulants *cumulants, int sources, const pack *noise,
                                    pack_fourth *work);
void H2AD_VARIANT(h2ad_beam_slopes)(const h2ad_cumulants *cumulants, int sources, int parameters,
                                    pack_fourth *work);

/* The cumulants' deviance, from the work's vectors before they are whitened. */
pack H2AD_VARIANT(h2ad_fourth_deviance)(const h2ad_vector_model *model, int sources,
                                        const pack *noise, pack_score_work *work);
/* Then add their gradient and information, in the lanes that are marked. */
void H2AD_VARIANT(h2ad_fourth_score)(const h2ad_vector_model *model, int sources,
                                     const pack_mask *lowered, pack_score *score,
                                     pack_fourth *work);

/* Overwrite `score` in the lanes where `waves` lower its deviance, and mark those in `lowered`. */
void H2AD_VARIANT(h2ad_vector_score)(const h2ad_vector_model *model, int sources,
                                     const pack_wave *waves, pack_score *score, pack_mask *lowered,
                                     pack_score_work *work);

#endif
