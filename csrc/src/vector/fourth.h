/* The cumulants' part of the score: weighted least squares of C - sum_k c_k U_k, where U is
 * (u u)(u u)^H. Each c_k has a closed form, and all else needs only inner products and C (u u). */
#ifndef H2AD_VECTOR_FOURTH_H
#define H2AD_VECTOR_FOURTH_H

#include "vector/beams.h"

/* Add the real part of first^H times each of `count` vectors, which lie `stride` entries apart. */
PACK_INLINE void add_real_dots(int length, const pack_complex *first, const pack_complex *vectors,
                               size_t stride, int count, pack *sums) {
    PACK_ROLLED for (int i = 0; i < length; i++) {
        PACK_UNROLLED for (int y = 0; y < count; y++) {
            sums[y] += pack_inner(first[i], vectors[y * stride + i]).re;
        }
    }
}

static inline pack over_beams(int count, const pack_complex *first, const pack_complex *second) {
    pack sum = pack_of(0.0);
    for (size_t b = 0; b < (size_t)count; b++) {
        sum += pack_dot(first + b * N, second + b * N).re;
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

/* Source k's share of the gradient, and of the information between its parameters and the c_l. A
 * level moves only the beams. */
PACK_INLINE void fill_by_kurtosis(int k, int sources, int parameters, int beams, pack *descent,
                                  pack_fourth *work) {
    const size_t first = (size_t)k * parameters;
    const pack own = 4 * work->kurtosis[k];
    pack_complex pulls[H2AD_WAVE_PARAMETERS];
    find_overlaps(work->pull[k], work->vectors[k] + 1, parameters - 1, pulls + 1);
    PACK_UNROLLED for (int x = 0; x < parameters; x++) {
        descent[x] = x == H2AD_LEVEL ? pack_of(0.0) : own * pulls[x].re;
    }
    add_real_dots(beams * N, work->target, work->slopes + first * BEAM_ENTRIES, BEAM_ENTRIES,
                  parameters, descent);
    for (int l = 0; l < sources; l++) {
        const pack_complex s = work->overlap[k][l], cube = pack_scale(s, own * pack_squared(s));
        pack_complex sides[H2AD_WAVE_PARAMETERS];
        pack shared[H2AD_WAVE_PARAMETERS] = {pack_of(0.0)};
        find_overlaps(work->vectors[l][0], work->vectors[k] + 1, parameters - 1, sides + 1);
        PACK_UNROLLED for (int x = 1; x < parameters; x++) {
            work->sides[l][x] = pack_conjugate(sides[x]);
            shared[x] = pack_times(cube, sides[x]).re;
        }
        add_real_dots(beams * N, work->shapes[l], work->slopes + first * BEAM_ENTRIES, BEAM_ENTRIES,
                      parameters, shared);
        PACK_UNROLLED for (int x = 0; x < parameters; x++) {
            descent[x] -= work->kurtosis[l] * shared[x];
            work->by_kurtosis[first + x][l] = shared[x];
        }
    }
    for (int x = 0; x < parameters; x++) {
        substitute(work, sources, work->by_kurtosis[first + x]);
    }
}

/* The information between source k's parameter x and each of source l's, with the c eliminated.
 * For s = u_k^H u_l and side = g_k^H u_l, c_k c_l <dU_k, dU_l> is the real part of p^H g_l, where
 * p = 4 c_k c_l (|s|^2 s g_k + (2 |s|^2 side + s^2 conj(side)) u_k). */
PACK_INLINE void find_entries(int k, int x, int l, int sources, int parameters, int beams,
                              const pack_fourth *work, pack *sums) {
    const size_t row = (size_t)k * parameters + x, first = (size_t)l * parameters;
    PACK_UNROLLED for (int y = 0; y < parameters; y++) {
        sums[y] = pack_of(0.0);
    }
    if (x != H2AD_LEVEL) {
        const pack_complex s = work->overlap[k][l], side = work->sides[l][x];
        const pack both = 4 * work->kurtosis[k] * work->kurtosis[l], size = pack_squared(s);
        const pack_complex by_slope = pack_scale(s, both * size);
        const pack_complex by_unit =
            pack_scale(pack_add_inner(pack_scale(side, 2 * size), side, pack_times(s, s)), both);
        PACK_ROLLED for (int i = 0; i < N; i++) {
            const pack_complex probe = pack_add_product(
                pack_times(by_slope, work->vectors[k][x][i]), by_unit, work->vectors[k][0][i]);
            add_real_dots(1, &probe, &work->vectors[l][1][i], N, parameters - 1, sums + 1);
        }
    }
    add_real_dots(beams * N, work->slopes + row * BEAM_ENTRIES, work->slopes + first * BEAM_ENTRIES,
                  BEAM_ENTRIES, parameters, sums);
    for (int m = 0; m < sources; m++) {
        PACK_UNROLLED for (int y = 0; y < parameters; y++) {
            sums[y] -= work->by_kurtosis[row][m] * work->by_kurtosis[first + y][m];
        }
    }
}

/* After the deviance: add source k's rows of the information, and its share of the gradient. */
PACK_INLINE void add_fourth_equations(const h2ad_cumulants *cumulants, int k, int sources,
                                      int parameters, pack_score *score, pack_fourth *work) {
    const real weight = (real)cumulants->weight;
    pack sums[H2AD_WAVE_PARAMETERS];
    beam_slopes(cumulants, k, parameters, work);
    fill_by_kurtosis(k, sources, parameters, cumulants->beam_count, sums, work);
    PACK_UNROLLED for (int x = 0; x < parameters; x++) {
        pack_row(score, sources * parameters)[k * parameters + x] += weight * sums[x];
    }
    for (int l = 0; l <= k; l++) {
        PACK_ROLLED for (int x = 0; x < parameters; x++) {
            pack *entries = pack_row(score, k * parameters + x) + (size_t)l * parameters;
            find_entries(k, x, l, sources, parameters, cumulants->beam_count, work, sums);
            PACK_UNROLLED for (int y = 0; y < parameters; y++) {
                if (l < k || y <= x) {
                    entries[y] += weight * sums[y];
                }
            }
        }
    }
}

#endif
