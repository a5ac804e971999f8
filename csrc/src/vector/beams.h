/* The beams' part of the cumulants' fit. With s = u^H f, a source gives C(., f, f, f) the part
 * c u s |s|^2, and R f the part power * u s. */
#ifndef H2AD_VECTOR_BEAMS_H
#define H2AD_VECTOR_BEAMS_H

#include "vector/pack_fit.h"

static inline void broadcast(const h2ad_field_vector *vector, pack_complex *out) {
    for (int i = 0; i < N; i++) {
        out[i] = pack_complex_of(vector->re[i], vector->im[i]);
    }
}

/* The part of `vector` across the beam. Return vector^H f. */
static inline pack_complex take_across(const pack_complex *beam, const pack_complex *vector,
                                       pack_complex *across) {
    const pack_complex overlap = pack_dot(vector, beam), back = {-overlap.re, overlap.im};
    PACK_ROLLED for (int i = 0; i < N; i++) {
        across[i] = pack_add_product(vector[i], back, beam[i]);
    }
    return overlap;
}

/* Fill the work's target and shapes from its vectors. */
static void beam_shapes(const h2ad_cumulants *cumulants, int sources, const pack *noise,
                        pack_fourth *work) {
    for (int k = 0; k < sources; k++) {
        work->power[k] *= *noise;
    }
    for (size_t b = 0; b < (size_t)cumulants->beam_count; b++) {
        const h2ad_beam *beam = &cumulants->beams[b];
        const real scale = (real)beam->scale, tied = (real)(beam->scale * beam->kurtosis);
        pack_complex unit[N], across[N], *target = work->target + b * N;
        broadcast(&beam->unit, unit);
        for (int i = 0; i < N; i++) {
            across[i].re = scale * (real)beam->pull.re[i] + tied * (real)beam->hiss.re[i] * *noise;
            across[i].im = scale * (real)beam->pull.im[i] + tied * (real)beam->hiss.im[i] * *noise;
        }
        take_across(unit, across, target);
        for (int k = 0; k < sources; k++) {
            const pack_complex s = take_across(unit, work->vectors[k][0], across);
            const pack_complex second = pack_scale(s, tied * work->power[k]);
            const pack_complex fourth = pack_scale(s, scale * pack_squared(s));
            PACK_ROLLED for (int i = 0; i < N; i++) {
                target[i] = pack_add_product(target[i], second, across[i]);
                work->shapes[k][b * N + i] = pack_times(fourth, across[i]);
            }
        }
    }
}

/* Fill source k's slopes, once the work has the c_k. */
static void beam_slopes(const h2ad_cumulants *cumulants, int k, int parameters, pack_fourth *work) {
    for (size_t b = 0; b < (size_t)cumulants->beam_count; b++) {
        const h2ad_beam *beam = &cumulants->beams[b];
        pack_complex unit[N], across[N], turned[N];
        broadcast(&beam->unit, unit);
        const pack_complex s = take_across(unit, work->vectors[k][0], across);
        const pack fourth = (real)beam->scale * work->kurtosis[k];
        const pack second = (real)(-beam->scale * beam->kurtosis) * work->power[k];
        const pack twice = 2 * fourth * pack_squared(s) + second;
        const pack_complex square = pack_scale(pack_times(s, s), fourth);
        const pack_complex by_turn = pack_scale(s, fourth * pack_squared(s) + second);
        for (int x = 0; x < parameters; x++) {
            pack_complex *slope =
                work->slopes + ((size_t)k * parameters + x) * BEAM_ENTRIES + b * N;
            pack_complex along = pack_scale(s, 2 * second * work->swell[k][x]);
            if (x != H2AD_LEVEL) {
                const pack_complex ds = take_across(unit, work->vectors[k][x], turned);
                along = pack_add_inner(
                    (pack_complex){along.re + twice * ds.re, along.im + twice * ds.im}, ds, square);
            }
            PACK_ROLLED for (int i = 0; i < N; i++) {
                slope[i] = pack_times(along, across[i]);
                slope[i] =
                    x == H2AD_LEVEL ? slope[i] : pack_add_product(slope[i], by_turn, turned[i]);
            }
        }
    }
}

#endif
