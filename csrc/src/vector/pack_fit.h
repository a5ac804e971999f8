/* A pack of fits, and the space in which they are scored. */
#ifndef H2AD_PACK_FIT_H
#define H2AD_PACK_FIT_H

#include "vector/model.h"
#include "vector/pack.h"

enum {
    N = H2AD_FIELDS,
    BEAM_ENTRIES = H2AD_VECTOR_MAX_SOURCES * N,
    /* The response, and its derivatives by tilt, turn and polarization. */
    H2AD_WAVE_VECTORS = 4,
    H2AD_FIT_TRIANGLE = (H2AD_FIT_PARAMETERS + 1) * (H2AD_FIT_PARAMETERS + 2) / 2
};

typedef union pack_wave {
    struct {
        pack t[3], f[3], re[2], im[2], level;
    };
    pack parts[H2AD_WAVE_PARTS];
} pack_wave;

typedef struct pack_score {
    pack deviance, noise, fourth;
    /* The Fisher information's lower triangle, packed row by row, and then one more row: minus the
     * gradient. */
    pack equations[H2AD_FIT_TRIANGLE];
} pack_score;

/* A number that all the lanes share, in their precision. */
typedef struct shared_complex {
    real re, im;
} shared_complex;

typedef pack_complex pack_beams[BEAM_ENTRIES];

/* The cumulants' part. A source's vectors are its unit whitened response, in the level's place, and
 * each other parameter's derivative of that. */
typedef struct pack_fourth {
    shared_complex whitener[N][N], cumulants[H2AD_PRODUCTS][H2AD_PRODUCTS];
    pack_complex vectors[H2AD_MOST_WAVES][H2AD_WAVE_PARAMETERS][N];
    pack_complex pull[H2AD_MOST_WAVES][N]; /* C(., u, conj u, conj u) */
    pack_complex overlap[H2AD_MOST_WAVES][H2AD_MOST_WAVES];
    pack_complex sides[H2AD_MOST_WAVES][H2AD_WAVE_PARAMETERS]; /* g^H u_l, for one source's g */
    /* Cholesky's, with the inverse of its diagonal, of the overlaps' fourth powers. */
    pack factor[H2AD_MOST_WAVES][H2AD_MOST_WAVES];
    pack kurtosis[H2AD_MOST_WAVES];
    pack by_kurtosis[H2AD_FIT_PARAMETERS][H2AD_MOST_WAVES];
    /* The whitened response's power, and half its relative change by each parameter. */
    pack power[H2AD_MOST_WAVES], swell[H2AD_MOST_WAVES][H2AD_WAVE_PARAMETERS];
    /* Over the beams: what the c_k are to explain, each one's part, and each parameter's slope. */
    pack_beams target, shapes[H2AD_MOST_WAVES];
    pack_complex slopes[H2AD_FIT_PARAMETERS * BEAM_ENTRIES];
} pack_fourth;

typedef struct pack_score_work {
    shared_complex root[N][N]; /* S = C C^H, for this lower triangle C */
    union {
        pack_complex vectors[H2AD_MOST_WAVES][H2AD_WAVE_VECTORS][N];
        pack panel[H2AD_FIT_PARAMETERS][H2AD_WAVE_PARAMETERS]; /* for the solver, after them */
    };
    pack_complex whitener[N][N];        /* L^-1, where R / noise = L L^H */
    pack_complex whitened[N][N];        /* L^-1 C */
    pack by_noise[H2AD_FIT_PARAMETERS]; /* information shared with the log noise */
    pack_fourth fourth;
} pack_score_work;

static inline pack *pack_row(pack_score *score, int row) {
    return score->equations + (size_t)row * (size_t)(row + 1) / 2;
}

static inline void share_numbers(int count, const double *re, const double *im,
                                 shared_complex *shared) {
    for (int i = 0; i < count; i++) {
        shared[i] = (shared_complex){(real)re[i], (real)im[i]};
    }
}

static inline pack_complex pack_shared(shared_complex value) {
    return (pack_complex){value.re - (pack){0}, value.im - (pack){0}};
}

static inline void pack_pointing(const pack_wave *wave, pack pointing[3]) {
    pointing[0] = wave->t[1] * wave->f[2] - wave->t[2] * wave->f[1];
    pointing[1] = wave->t[2] * wave->f[0] - wave->t[0] * wave->f[2];
    pointing[2] = wave->t[0] * wave->f[1] - wave->t[1] * wave->f[0];
}

static inline pack_complex pack_dot(const pack_complex *first, const pack_complex *second) {
    pack_complex sum = pack_inner(first[0], second[0]);
    for (int i = 1; i < H2AD_FIELDS; i++) {
        sum = pack_add_inner(sum, first[i], second[i]);
    }
    return sum;
}

/* first^H times each of `count` vectors. Unrolled, this would spill its registers and outgrow a
 * processor's cache of decoded instructions. */
PACK_INLINE void find_overlaps(const pack_complex *first, pack_complex (*vectors)[N], int count,
                               pack_complex *overlaps) {
    PACK_UNROLLED for (int y = 0; y < count; y++) {
        overlaps[y] = pack_inner(first[0], vectors[y][0]);
    }
    PACK_ROLLED for (int i = 1; i < N; i++) {
        PACK_UNROLLED for (int y = 0; y < count; y++) {
            overlaps[y] = pack_add_inner(overlaps[y], first[i], vectors[y][i]);
        }
    }
}

#endif
