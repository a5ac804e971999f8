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
    pack deviance, noise;
    pack descent[H2AD_FIT_PARAMETERS];   /* minus the gradient */
    pack information[H2AD_FIT_TRIANGLE]; /* the lower triangle, packed row by row */
} pack_score;

typedef struct pack_score_work {
    pack_complex vectors[H2AD_VECTOR_MAX_SOURCES][H2AD_WAVE_VECTORS][H2AD_FIELDS];
    pack_complex whitener[H2AD_FIELDS][H2AD_FIELDS]; /* L^-1, where R / noise = L L^H */
    pack_complex whitened[H2AD_FIELDS][H2AD_FIELDS]; /* L^-1 S L^-H */
    pack by_noise[H2AD_FIT_PARAMETERS];              /* information shared with the log noise */
} pack_score_work;

static inline size_t h2ad_triangle(int row) {
    return (size_t)(row * (row + 1) / 2);
}

static inline void pack_pointing(const pack_wave *wave, pack pointing[3]) {
    pointing[0] = wave->t[1] * wave->f[2] - wave->t[2] * wave->f[1];
    pointing[1] = wave->t[2] * wave->f[0] - wave->t[0] * wave->f[2];
    pointing[2] = wave->t[0] * wave->f[1] - wave->t[1] * wave->f[0];
}

/* Overwrite `score` in the lanes where `waves` lower its deviance, and mark those in `lowered`. */
void H2AD_VARIANT(h2ad_vector_score)(const h2ad_vector_model *model, int sources,
                                     const pack_wave *waves, pack_score *score, pack_mask *lowered,
                                     pack_score_work *work);

#endif
