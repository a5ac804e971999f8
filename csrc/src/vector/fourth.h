/* The cumulants' part of the score: weighted least squares of C - sum_k c_k U_k, where U is
 * (u u)(u u)^H. Each c_k has a closed form, and all else needs only inner products and C (u u). */
#ifndef H2AD_VECTOR_FOURTH_H
#define H2AD_VECTOR_FOURTH_H

#include "vector/beams.h"

static inline pack over_beams(int count, pack_beams first, pack_beams second) {
    pack sum = pack_of(0.0);
    for (int b = 0; b < count; b++) {
        sum += pack_dot(first[b], second[b]).re;
    }
    return sum;
}

/* Whiten a source's vectors, and leave of each derivative the part that turns the response. */
static void take_vectors(int parameters, pack_complex given[H2AD_WAVE_VECTORS][N], int source,
                         pack_fourth *work) {
    pack_complex(*vectors)[N] = work->vectors[source];
    pack *swell = work->swell[source];
    pack scale = pack_of(1.0);
    for (int x = 0; x < parameters && x < H2AD_WAVE_VECTORS; x++) {
        for (int i = 0; i < N; i++) {
            pack_complex sum = pack_zero();
            for (int j = 0; j <= i; j++) {
                sum = pack_add_product(sum, pack_shared(work->whitener[i][j]), given[x][j]);
            }
            vectors[x][i] = sum;
        }
        pack_complex along = pack_dot(vectors[0], vectors[x]);
        if (x == 0) {
            scale = 1 / pack_sqrt(along.re + REAL_MIN);
            work->power[source] = along.re;
        }
        swell[x] = x == 0 ? pack_of(1.0) : scale * along.re;
        swell[H2AD_JONES_IM] = -scale * along.im;
        along = pack_scale(along, pack_of(x == 0 ? 0.0 : -1.0));
        for (int i = 0; i < N; i++) {
            vectors[x][i] =
                pack_scale(pack_add_product(vectors[x][i], along, vectors[0][i]), scale);
        }
    }
    for (int i = 0; parameters > H2AD_JONES_IM && i < N; i++) {
        const pack_complex slope = vectors[H2AD_JONES_RE][i];
        vectors[H2AD_JONES_IM][i] = (pack_complex){-slope.im, slope.re};
    }
}

static void contract(const pack_fourth *work, const pack_complex *unit, pack_complex *pull) {
    pack_complex products[H2AD_PRODUCTS];
    for (int i = 0, at = 0; i < N; i++) {
        pull[i] = pack_zero();
        for (int j = 0; j <= i; j++) {
            products[at++] = pack_scale(pack_times(unit[i], unit[j]), pack_of(i == j ? 1.0 : 2.0));
        }
    }
    for (int i = 0, at = 0; i < N; i++) {
        for (int j = 0; j <= i; j++, at++) {
            pack_complex sum = pack_zero();
            for (int other = 0; other < H2AD_PRODUCTS; other++) {
                sum =
                    pack_add_product(sum, pack_shared(work->cumulants[at][other]), products[other]);
            }
            pull[i] = pack_add_inner(pull[i], unit[j], sum);
            if (j < i) {
                pull[j] = pack_add_inner(pull[j], unit[i], sum);
            }
        }
    }
}

static inline void substitute(const pack_fourth *work, int sources, pack *values) {
    for (int k = 0; k < sources; k++) {
        for (int l = 0; l < k; l++) {
            values[k] -= work->factor[k][l] * values[l];
        }
        values[k] *= work->factor[k][k];
    }
}

/* From the work's vectors, before they are whitened. */
static pack fourth_deviance(const h2ad_vector_model *model, int sources, const pack *noise,
                            pack_score_work *scoring) {
    const h2ad_cumulants *cumulants = model->cumulants;
    pack_fourth *work = &scoring->fourth;
    for (int k = 0; k < sources; k++) {
        take_vectors(h2ad_wave_parameters(model), scoring->vectors[k], k, work);
    }
    const int beams = cumulants->beam_count;
    beam_shapes(cumulants, sources, noise, work);
    for (int k = 0; k < sources; k++) {
        const pack_complex *unit = work->vectors[k][0];
        contract(work, unit, work->pull[k]);
        work->kurtosis[k] =
            pack_dot(unit, work->pull[k]).re + over_beams(beams, work->shapes[k], work->target);
        pack pivot =
            (real)(1.0 + cumulants->ridge) + over_beams(beams, work->shapes[k], work->shapes[k]);
        work->overlap[k][k] = pack_complex_of(1.0, 0.0);
        for (int l = 0; l < k; l++) {
            const pack_complex overlap = work->overlap[k][l] = pack_dot(unit, work->vectors[l][0]);
            work->overlap[l][k] = pack_conjugate(overlap);
            work->factor[k][l] = pack_squared(overlap) * pack_squared(overlap) +
                                 over_beams(beams, work->shapes[k], work->shapes[l]);
        }
        substitute(work, k, work->factor[k]);
        for (int l = 0; l < k; l++) {
            pivot -= work->factor[k][l] * work->factor[k][l];
        }
        work->factor[k][k] = 1 / pack_sqrt(pack_at_least(pivot, pack_of(cumulants->ridge)));
    }
    pack left = (real)cumulants->energy + over_beams(beams, work->target, work->target);
    substitute(work, sources, work->kurtosis);
    for (int k = 0; k < sources; k++) {
        left -= work->kurtosis[k] * work->kurtosis[k];
    }
    for (int k = sources - 1; k >= 0; k--) {
        for (int l = k + 1; l < sources; l++) {
            work->kurtosis[k] -= work->factor[l][k] * work->kurtosis[l];
        }
        work->kurtosis[k] *= work->factor[k][k];
    }
    return (real)(0.5 * cumulants->weight) * left;
}

/* Half of <dU_k, dU_l> / 4, for s = u_k^H u_l, top = u_k^H g_l, side = g_k^H u_l, both = g_k^H g_l.
 */
static inline pack likeness(pack_complex s, pack_complex top, pack_complex side,
                            pack_complex both) {
    const pack_complex mixed = pack_add_product(pack_times(both, s), side, top);
    return pack_squared(s) * pack_inner(side, top).re +
           0.5F * pack_inner(mixed, pack_times(s, s)).re;
}

/* Then add their gradient and information. */
static void fourth_score(const h2ad_vector_model *model, int sources, pack_score *score,
                         pack_fourth *work) {
    const int parameters = h2ad_wave_parameters(model);
    const real weight = (real)model->cumulants->weight;
    const int beams = model->cumulants->beam_count;
    pack_complex sides[H2AD_FIT_PARAMETERS][H2AD_MOST_WAVES];
    beam_slopes(model->cumulants, sources, parameters, work);
    for (int row = 0; row < sources * parameters; row++) {
        /* A level moves only the beams. */
        const int k = row / parameters, x = row % parameters;
        const pack own = x == H2AD_LEVEL ? pack_of(0.0) : 4 * work->kurtosis[k];
        const pack_complex *slope = work->vectors[k][x];
        pack *shared = work->by_kurtosis[row];
        pack descent = own * pack_dot(slope, work->pull[k]).re +
                       over_beams(beams, work->slopes[row], work->target);
        for (int l = 0; l < sources; l++) {
            const pack_complex s = work->overlap[k][l];
            sides[row][l] = pack_dot(slope, work->vectors[l][0]);
            shared[l] = own * pack_squared(s) * pack_inner(s, sides[row][l]).re +
                        over_beams(beams, work->slopes[row], work->shapes[l]);
            descent -= work->kurtosis[l] * shared[l];
        }
        pack_row(score, sources * parameters)[row] += weight * descent;
        substitute(work, sources, shared);
        for (int column = 0; column <= row; column++) {
            const int l = column / parameters, y = column % parameters;
            pack sum = over_beams(beams, work->slopes[row], work->slopes[column]);
            if (x != H2AD_LEVEL && y != H2AD_LEVEL) {
                const pack_complex top = pack_conjugate(sides[column][k]);
                sum += 2 * own * work->kurtosis[l] *
                       likeness(work->overlap[k][l], top, sides[row][l],
                                pack_dot(slope, work->vectors[l][y]));
            }
            for (int m = 0; m < sources; m++) {
                sum -= shared[m] * work->by_kurtosis[column][m];
            }
            pack_row(score, row)[column] += weight * sum;
        }
    }
}

#endif
