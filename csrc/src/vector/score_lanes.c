/* With b the whitened response of a source and g a whitened derivative of it, a parameter changes
 * the whitened model by g b^H + b g^H. So the Slepian-Bangs formula needs only inner products. */
#include "vector/score.h"

#include "h2ad/elementary.h"

enum { N = H2AD_FIELDS };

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
    const pack amplitude = pack_map(h2ad_exp, wave->level);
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

/* Fill the whitener, and return det(R / noise). */
static pack factor_model(int sources, pack_score_work *work) {
    /* L waits in `whitened`, with the inverse of its diagonal. */
    pack_complex(*factor)[N] = work->whitened, (*inverse)[N] = work->whitener;
    pack determinant = pack_of(1.0);
    for (int j = 0; j < N; j++) {
        for (int i = j; i < N; i++) {
            pack_complex entry = {pack_of(i == j), pack_of(0.0)}, used = pack_zero();
            for (int k = 0; k < sources; k++) {
                entry = pack_add_inner(entry, work->vectors[k][0][j], work->vectors[k][0][i]);
            }
            for (int k = 0; k < j; k++) {
                used = pack_add_inner(used, factor[j][k], factor[i][k]);
            }
            factor[i][j] = (pack_complex){entry.re - used.re, entry.im - used.im};
        }
        determinant *= factor[j][j].re;
        const pack scale = 1.0 / pack_sqrt(factor[j][j].re);
        for (int i = j + 1; i < N; i++) {
            factor[i][j] = pack_scale(factor[i][j], scale);
        }
        inverse[j][j] = (pack_complex){scale, pack_of(0.0)};
        for (int column = 0; column < j; column++) {
            pack_complex sum = pack_zero();
            for (int k = column; k < j; k++) {
                sum = pack_add_product(sum, factor[j][k], inverse[k][column]);
            }
            inverse[j][column] = pack_scale(sum, -scale);
        }
    }
    return determinant;
}

static inline void whiten(const pack_score_work *work, pack_complex *vector) {
    for (int i = N - 1; i >= 0; i--) {
        pack_complex sum = pack_scale(vector[i], work->whitener[i][i].re);
        for (int k = 0; k < i; k++) {
            sum = pack_add_product(sum, work->whitener[i][k], vector[k]);
        }
        vector[i] = sum;
    }
}

/* Return the noise power that fits best: the mean of the whitened diagonal. */
static pack whiten_covariance(const h2ad_vector_model *model, pack_score_work *work) {
    const h2ad_fields *covariance = &model->covariance;
    pack trace = pack_of(0.0);
    for (int i = 0; i < N; i++) {
        pack_complex row[N]; /* of L^-1 S, as far as the lower triangle needs it */
        for (int j = 0; j <= i; j++) {
            row[j] = pack_zero();
            for (int k = 0; k <= i; k++) {
                const pack_complex entry = {pack_of(covariance->re[k * N + j]),
                                            pack_of(covariance->im[k * N + j])};
                row[j] = pack_add_product(row[j], work->whitener[i][k], entry);
            }
            pack_complex sum = pack_scale(row[j], work->whitener[j][j].re);
            for (int k = 0; k < j; k++) {
                sum = pack_add_inner(sum, work->whitener[j][k], row[k]);
            }
            work->whitened[j][i] = (pack_complex){sum.re, -sum.im};
            work->whitened[i][j] = sum;
        }
        trace += work->whitened[i][i].re;
    }
    return trace * (1.0 / model->channels);
}

static inline void keep(pack_mask lowered, pack value, pack *kept) {
    *kept = pack_choose(lowered, value, *kept);
}

/* Source k's share of the gradient. `excess` is its level over the mean. */
static inline void fill_descent(int k, int vectors, int parameters, pack excess, double stiffness,
                                pack_mask lowered, pack_score *score, pack_score_work *work) {
    const pack_complex *response = work->vectors[k][0];
    const pack scale = 1.0 / score->noise;
    pack_complex residual[N];
    for (int i = 0; i < N; i++) {
        pack_complex sum = pack_zero();
        for (int j = 0; j < N; j++) {
            sum = pack_add_product(sum, work->whitened[i][j], response[j]);
        }
        residual[i] =
            (pack_complex){scale * sum.re - response[i].re, scale * sum.im - response[i].im};
    }
    for (int x = 0; x < vectors; x++) {
        const pack_complex pull = pack_dot(work->vectors[k][x], residual);
        const pack_complex overlap = pack_dot(work->vectors[k][x], response);
        const int at = k * parameters + x;
        const pack prior = x == H2AD_LEVEL ? stiffness * excess : pack_of(0.0);
        keep(lowered, 2.0 * pull.re - prior, &score->descent[at]);
        work->by_noise[at] = 2.0 * overlap.re;
        if (x == H2AD_JONES_RE) {
            keep(lowered, 2.0 * pull.im, &score->descent[at + 1]);
            work->by_noise[at + 1] = 2.0 * overlap.im;
        }
    }
}

/* The information between sources k and l <= k, with the noise power eliminated:
 * 2 Re[(b_k^H g_l)(b_l^H g_k) + (b_k^H b_l)(g_l^H g_k)]. H2AD_JONES_IM has j times H2AD_JONES_RE's
 * g. */
static inline void fill_information(int k, int l, int vectors, int parameters, double prior,
                                    double share, pack_mask lowered, pack_score *score,
                                    const pack_score_work *work) {
    pack_complex top[H2AD_WAVE_VECTORS];
    pack block[H2AD_WAVE_PARAMETERS][H2AD_WAVE_PARAMETERS];
    for (int y = 0; y < vectors; y++) {
        top[y] = pack_dot(work->vectors[k][0], work->vectors[l][y]);
    }
    for (int x = 0; x < vectors; x++) {
        const pack_complex side =
            x == 0 ? top[0] : pack_dot(work->vectors[k][x], work->vectors[l][0]);
        for (int y = 0; y < vectors; y++) {
            const pack_complex both = x == 0   ? top[y]
                                      : y == 0 ? side
                                               : pack_dot(work->vectors[k][x], work->vectors[l][y]);
            const pack_complex crossed = pack_inner(side, top[y]),
                               direct = pack_inner(both, top[0]);
            block[x][y] = crossed.re + direct.re;
            if (x == H2AD_JONES_RE) {
                block[x + 1][y] = -(crossed.im + direct.im);
            }
            if (y == H2AD_JONES_RE) {
                block[x][y + 1] = direct.im - crossed.im;
            }
            if (x == H2AD_JONES_RE && y == H2AD_JONES_RE) {
                block[x + 1][y + 1] = direct.re - crossed.re;
            }
        }
    }
    block[H2AD_LEVEL][H2AD_LEVEL] += 0.5 * prior;
    for (int x = 0; x < parameters; x++) {
        const int row = k * parameters + x, first = l * parameters;
        const pack shared = work->by_noise[row] * share;
        for (int y = 0; y < parameters && first + y <= row; y++) {
            keep(lowered, 2.0 * block[x][y] - shared * work->by_noise[first + y],
                 &score->information[h2ad_triangle(row) + first + y]);
        }
    }
}

void H2AD_VARIANT(h2ad_vector_score)(const h2ad_vector_model *model, int sources,
                                     const pack_wave *waves, pack_score *score, pack_mask *lowered,
                                     pack_score_work *work) {
    const bool known = model->polarization_known;
    const int vectors = known ? H2AD_JONES_RE : H2AD_WAVE_VECTORS;
    const double share = 1.0 / model->channels;
    pack mean = pack_of(0.0), scatter = pack_of(0.0);
    for (int k = 0; k < sources; k++) {
        differentiate(&waves[k], known, work->vectors[k]);
        apply_gains(model->gain, vectors, work->vectors[k]);
        mean += waves[k].level;
    }
    mean /= (double)sources;
    for (int k = 0; k < sources; k++) {
        scatter += (waves[k].level - mean) * (waves[k].level - mean);
    }
    pack determinant = factor_model(sources, work);
    const pack noise = whiten_covariance(model, work);
    for (int i = 0; i < model->channels; i++) {
        determinant *= noise;
    }
    const pack fourth = model->cumulants
                            ? H2AD_VARIANT(h2ad_fourth_deviance)(model, sources, &noise, work)
                            : pack_of(0.0);
    const pack deviance = pack_map(h2ad_log, determinant) - model->log_det +
                          0.5 * model->stiffness * scatter + fourth;
    const pack_mask mask = *lowered = pack_below(deviance, score->deviance);
    keep(mask, deviance, &score->deviance);
    keep(mask, noise, &score->noise);
    keep(mask, fourth, &score->fourth);

    for (int k = 0; k < sources; k++) {
        for (int x = 0; x < vectors; x++) {
            whiten(work, work->vectors[k][x]);
        }
        fill_descent(k, vectors, h2ad_wave_parameters(model), waves[k].level - mean,
                     model->stiffness, mask, score, work);
        for (int l = 0; l <= k; l++) {
            const double prior = model->stiffness * ((k == l) - 1.0 / sources);
            /* Constant sizes let the compiler unroll the block. */
            if (known) {
                fill_information(k, l, H2AD_JONES_RE, H2AD_JONES_RE, prior, share, mask, score,
                                 work);
            } else {
                fill_information(k, l, H2AD_WAVE_VECTORS, H2AD_WAVE_PARAMETERS, prior, share, mask,
                                 score, work);
            }
        }
    }
    if (model->cumulants) {
        H2AD_VARIANT(h2ad_fourth_score)(model, sources, lowered, score, &work->fourth);
    }
}
