/* The deviance, its gradient and the Fisher information of a pack of fits.
 *
 * With b the whitened response of a source and g a whitened derivative of it, a parameter changes
 * the whitened model by g b^H + b g^H. So the Slepian-Bangs formula needs only inner products. */
#ifndef H2AD_VECTOR_SCORE_H
#define H2AD_VECTOR_SCORE_H

#include "vector/fourth.h"

static inline void respond(const pack_wave *wave, pack_complex along_t, pack_complex along_f,
                           pack_complex *out) {
    for (int i = 0; i < 3; i++) {
        out[i].re = along_t.re * wave->t[i] + along_f.re * wave->f[i];
        out[i].im = along_t.im * wave->t[i] + along_f.im * wave->f[i];
        out[3 + i].re = along_t.re * wave->f[i] - along_f.re * wave->t[i];
        out[3 + i].im = along_t.im * wave->f[i] - along_f.im * wave->t[i];
    }
}

static void differentiate(const pack_wave *wave, bool polarization_known,
                          pack_complex vectors[H2AD_WAVE_VECTORS][N]) {
    const pack amplitude = pack_exp(wave->level);
    const pack_complex along_t = {amplitude * wave->re[0], amplitude * wave->im[0]};
    const pack_complex along_f = {amplitude * wave->re[1], amplitude * wave->im[1]};
    pack pointing[3];
    pack_pointing(wave, pointing);
    respond(wave, along_t, along_f, vectors[H2AD_LEVEL]);
    for (int i = 0; i < 3; i++) {
        vectors[H2AD_TILT][i] = pack_scale(along_t, -pointing[i]);
        vectors[H2AD_TILT][3 + i] = pack_scale(along_f, pointing[i]);
    }
    if (polarization_known) {
        for (int i = 0; i < N; i += 3) {
            vectors[H2AD_TURN][i] = pack_scale(vectors[H2AD_LEVEL][i + 1], pack_of(-1.0));
            vectors[H2AD_TURN][i + 1] = vectors[H2AD_LEVEL][i];
            vectors[H2AD_TURN][i + 2] = pack_zero();
        }
        return;
    }
    for (int i = 0; i < 3; i++) {
        vectors[H2AD_TURN][i] = pack_scale(along_f, -pointing[i]);
        vectors[H2AD_TURN][3 + i] = pack_scale(along_t, -pointing[i]);
    }
    respond(wave, (pack_complex){-along_f.re, along_f.im}, (pack_complex){along_t.re, -along_t.im},
            vectors[H2AD_JONES_RE]);
}

static void apply_gains(const double *gain, int count, pack_complex vectors[H2AD_WAVE_VECTORS][N]) {
    for (int i = 0; i < N; i++) {
        for (int x = 0; gain[i] != 1.0 && x < count; x++) {
            vectors[x][i] = pack_scale(vectors[x][i], pack_of(gain[i]));
        }
    }
}

static void fill_whitener(int sources, pack_score_work *work) {
    /* L waits in `whitened`. */
    pack_complex(*factor)[N] = work->whitened, (*inverse)[N] = work->whitener;
    PACK_UNROLLED for (int j = 0; j < N; j++) {
        pack_complex column[N];
        PACK_UNROLLED for (int i = j; i < N; i++) {
            column[i] = pack_complex_of(i == j, 0.0);
        }
        for (int k = 0; k < sources; k++) {
            PACK_UNROLLED for (int i = j; i < N; i++) {
                column[i] =
                    pack_add_inner(column[i], work->vectors[k][0][j], work->vectors[k][0][i]);
            }
        }
        PACK_UNROLLED for (int k = 0; k < j; k++) {
            const pack_complex back = {-factor[j][k].re, -factor[j][k].im};
            PACK_UNROLLED for (int i = j; i < N; i++) {
                column[i] = pack_add_inner(column[i], back, factor[i][k]);
            }
        }
        const pack scale = 1 / pack_sqrt(column[j].re);
        PACK_UNROLLED for (int i = j + 1; i < N; i++) {
            factor[i][j] = pack_scale(column[i], scale);
        }
        inverse[j][j] = (pack_complex){scale, pack_of(0.0)};
        PACK_UNROLLED for (int i = 0; i < j; i++) {
            pack_complex sum = pack_scale(factor[j][i], inverse[i][i].re);
            PACK_UNROLLED for (int k = i + 1; k < j; k++) {
                sum = pack_add_product(sum, factor[j][k], inverse[k][i]);
            }
            inverse[j][i] = pack_scale(sum, -scale);
        }
    }
}

static inline void whiten(const pack_score_work *work, pack_complex *vector) {
    PACK_UNROLLED for (int i = N - 1; i >= 0; i--) {
        pack_complex sum = pack_scale(vector[i], work->whitener[i][i].re);
        PACK_UNROLLED for (int k = 0; k < i; k++) {
            sum = pack_add_product(sum, work->whitener[i][k], vector[k]);
        }
        vector[i] = sum;
    }
}

/* Set the noise power that fits best, and the covariance's deviance. The trace and the determinant
 * come from one triangle, so that its rounding errors cancel in the first order. */
static void whiten_covariance(const h2ad_vector_model *model, pack_score *score,
                              pack_score_work *work) {
    pack trace = pack_of(0.0), ratio = pack_of(1.0);
    PACK_UNROLLED for (int i = 0; i < N; i++) {
        pack energy = pack_of(0.0);
        PACK_UNROLLED for (int j = 0; j <= i; j++) {
            pack_complex sum = pack_scale(pack_shared(work->root[i][j]), work->whitener[i][i].re);
            PACK_UNROLLED for (int k = j; k < i; k++) {
                sum = pack_add_product(sum, work->whitener[i][k], pack_shared(work->root[k][j]));
            }
            work->whitened[i][j] = sum;
            energy += pack_squared(sum);
        }
        trace += energy;
    }
    score->noise = trace / (real)model->channels;
    for (int i = 0; i < N; i++) {
        if (model->gain[i] > 0.0) {
            ratio *= score->noise / (work->whitened[i][i].re * work->whitened[i][i].re);
        }
    }
    score->deviance = pack_log(ratio);
}

/* (L^-1 S L^-H / noise - I) b */
static inline void find_residual(const pack_score_work *work, pack noise,
                                 const pack_complex *response, pack_complex *residual) {
    const pack scale = 1 / noise;
    PACK_UNROLLED for (int j = 0; j < N; j++) {
        residual[j] = pack_scale(response[j], work->whitened[j][j].re);
        PACK_UNROLLED for (int i = j + 1; i < N; i++) {
            residual[j] = pack_add_inner(residual[j], work->whitened[i][j], response[i]);
        }
    }
    PACK_UNROLLED for (int i = N - 1; i >= 0; i--) {
        pack_complex sum = pack_scale(residual[i], work->whitened[i][i].re);
        PACK_UNROLLED for (int j = 0; j < i; j++) {
            sum = pack_add_product(sum, work->whitened[i][j], residual[j]);
        }
        residual[i] =
            (pack_complex){scale * sum.re - response[i].re, scale * sum.im - response[i].im};
    }
}

/* The information between sources k and l <= k, with the noise power eliminated:
 * 2 Re[(b_k^H g_l)(b_l^H g_k) + (b_k^H b_l)(g_l^H g_k)]. H2AD_JONES_IM has j times H2AD_JONES_RE's
 * g. `own` is whether l is k. */
PACK_INLINE void fill_information(int k, int l, bool own, int parameters, real share,
                                  pack_score *score, pack_score_work *work) {
    const int vectors = h2ad_min_int(parameters, H2AD_WAVE_VECTORS);
    pack *by_row = work->by_noise + (size_t)k * parameters;
    const pack *by_column = work->by_noise + (size_t)l * parameters;
    pack_complex overlaps[H2AD_WAVE_VECTORS][H2AD_WAVE_VECTORS];
    PACK_UNROLLED for (int x = 0; x < vectors; x++) {
        const pack_complex *both = overlaps[x];
        const int columns = own ? x + 1 : vectors;
        pack block[2][H2AD_WAVE_PARAMETERS];
        find_overlaps(work->vectors[k][x], work->vectors[l], columns, overlaps[x]);
        if (own) {
            by_row[x] = 2 * both[0].re;
            if (x == H2AD_JONES_RE) {
                by_row[x + 1] = 2 * both[0].im;
            }
        }
        PACK_UNROLLED for (int y = 0; y < columns; y++) {
            const pack_complex top = own ? pack_conjugate(overlaps[y][0]) : overlaps[0][y];
            const pack_complex crossed = pack_inner(both[0], top),
                               direct = pack_inner(both[y], overlaps[0][0]);
            block[0][y] = crossed.re + direct.re;
            block[1][y] = -(crossed.im + direct.im);
            block[0][y + 1] = direct.im - crossed.im;
            block[1][y + 1] = direct.re - crossed.re;
        }
        PACK_UNROLLED for (int row = x; row <= x + (x == H2AD_JONES_RE); row++) {
            pack *entries = pack_row(score, k * parameters + row) + (size_t)l * parameters;
            const pack shared = by_row[row] * share;
            const int length = own ? row + 1 : parameters;
            PACK_UNROLLED for (int y = 0; y < length; y++) {
                entries[y] = 2 * block[row - x][y] - shared * by_column[y];
            }
        }
    }
}

/* Source k's rows of the information, and its share of the gradient. */
PACK_INLINE void fill_equations(int k, int sources, int parameters, real share, pack_score *score,
                                pack_score_work *work) {
    const int vectors = h2ad_min_int(parameters, H2AD_WAVE_VECTORS);
    pack *descent = pack_row(score, sources * parameters) + (size_t)k * parameters;
    pack_complex residual[N], pulls[H2AD_WAVE_VECTORS];
    for (int x = 0; x < vectors; x++) {
        whiten(work, work->vectors[k][x]);
    }
    find_residual(work, score->noise, work->vectors[k][0], residual);
    find_overlaps(residual, work->vectors[k], vectors, pulls);
    PACK_UNROLLED for (int x = 0; x < vectors; x++) {
        descent[x] = 2 * pulls[x].re;
        if (x == H2AD_JONES_RE) {
            descent[x + 1] = -2 * pulls[x].im;
        }
    }
    fill_information(k, k, true, parameters, share, score, work);
    for (int l = 0; l < k; l++) {
        fill_information(k, l, false, parameters, share, score, work);
    }
}

/* The prior that the levels lie near their mean. */
static void add_prior(double stiffness, int sources, int parameters, const pack_wave *waves,
                      pack_score *score) {
    pack mean = pack_of(0.0);
    for (int k = 0; k < sources; k++) {
        mean += waves[k].level;
    }
    mean /= (real)sources;
    for (int k = 0; k < sources; k++) {
        const pack excess = waves[k].level - mean;
        score->deviance += (real)(0.5 * stiffness) * excess * excess;
        pack_row(score, sources * parameters)[(size_t)k * parameters] -= (real)stiffness * excess;
        for (int l = 0; l <= k; l++) {
            pack_row(score, k * parameters)[(size_t)l * parameters] +=
                (real)(stiffness * ((k == l) - 1.0 / sources));
        }
    }
}

/* Before any fit of this model is scored. */
static void share_model(const h2ad_vector_model *model, pack_score_work *work) {
    share_numbers(H2AD_FIELD_PAIRS, model->root.re, model->root.im, (shared_complex *)work->root);
    for (int i = 0; i < N; i++) {
        work->root[i][i].re = model->gain[i] > 0.0 ? work->root[i][i].re : 0;
    }
    const h2ad_cumulants *cumulants = model->cumulants;
    for (size_t i = 0; cumulants && i < H2AD_PRODUCTS; i++) {
        share_numbers(H2AD_PRODUCTS, cumulants->re[i], cumulants->im[i], work->fourth.cumulants[i]);
    }
    if (cumulants) {
        share_numbers(H2AD_FIELD_PAIRS, cumulants->whitener.re, cumulants->whitener.im,
                      (shared_complex *)work->fourth.whitener);
    }
}

static void score_waves(const h2ad_vector_model *model, int sources, const pack_wave *waves,
                        pack_score *score, pack_score_work *work) {
    const bool known = model->polarization_known;
    const real share = (real)(1.0 / model->channels);
    for (int k = 0; k < sources; k++) {
        differentiate(&waves[k], known, work->vectors[k]);
        apply_gains(model->gain, known ? H2AD_JONES_RE : H2AD_WAVE_VECTORS, work->vectors[k]);
    }
    fill_whitener(sources, work);
    whiten_covariance(model, score, work);
    score->fourth =
        model->cumulants ? fourth_deviance(model, sources, &score->noise, work) : pack_of(0.0);
    score->deviance += score->fourth;
    for (int k = 0; k < sources; k++) {
        if (known) {
            fill_equations(k, sources, H2AD_JONES_RE, share, score, work);
        } else {
            fill_equations(k, sources, H2AD_WAVE_PARAMETERS, share, score, work);
        }
    }
    if (model->stiffness > 0.0) {
        add_prior(model->stiffness, sources, h2ad_wave_parameters(model), waves, score);
    }
    for (int k = 0; model->cumulants && k < sources; k++) {
        if (known) {
            add_fourth_equations(model->cumulants, k, sources, H2AD_JONES_RE, score, &work->fourth);
        } else {
            add_fourth_equations(model->cumulants, k, sources, H2AD_WAVE_PARAMETERS, score,
                                 &work->fourth);
        }
    }
}

#endif
