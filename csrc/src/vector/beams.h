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

/* The part of `vector` across the beam, whose `overlap` is vector^H f, times `factor`. */
static inline void add_across(const pack_complex *beam, const pack_complex *vector,
                              pack_complex overlap, pack_complex factor, pack_complex *sum) {
    const pack_complex along = pack_scale(pack_inner(overlap, factor), pack_of(-1.0));
    for (int i = 0; i < N; i++) {
        sum[i] = pack_add_product(pack_add_product(sum[i], factor, vector[i]), along, beam[i]);
    }
}

static inline void clear(pack_complex *vector) {
    for (int i = 0; i < N; i++) {
        vector[i] = pack_zero();
    }
}

/* Fill the work's target and shapes from its vectors. */
static void beam_shapes(const h2ad_cumulants *cumulants, int sources, const pack *noise,
                        pack_fourth *work) {
    for (int k = 0; k < sources; k++) {
        work->power[k] *= *noise;
    }
    for (int b = 0; b < cumulants->beam_count; b++) {
        const h2ad_beam *beam = &cumulants->beams[b];
        const real scale = (real)beam->scale, tied = (real)(beam->scale * beam->kurtosis);
        pack_complex unit[N], other[N], *target = work->target[b];
        broadcast(&beam->unit, unit);
        clear(target);
        broadcast(&beam->pull, other);
        add_across(unit, other, pack_dot(other, unit), pack_complex_of(beam->scale, 0.0), target);
        broadcast(&beam->hiss, other);
        add_across(unit, other, pack_dot(other, unit), (pack_complex){tied * *noise, pack_of(0.0)},
                   target);
        for (int k = 0; k < sources; k++) {
            const pack_complex *response = work->vectors[k][0], s = pack_dot(response, unit);
            add_across(unit, response, s, pack_scale(s, tied * work->power[k]), target);
            clear(work->shapes[k][b]);
            add_across(unit, response, s, pack_scale(s, scale * pack_squared(s)),
                       work->shapes[k][b]);
        }
    }
}

/* Fill its slopes, once it has the c_k. */
static void beam_slopes(const h2ad_cumulants *cumulants, int sources, int parameters,
                        pack_fourth *work) {
    for (int b = 0; b < cumulants->beam_count; b++) {
        const h2ad_beam *beam = &cumulants->beams[b];
        pack_complex unit[N];
        broadcast(&beam->unit, unit);
        for (int k = 0; k < sources; k++) {
            const pack_complex *response = work->vectors[k][0], s = pack_dot(response, unit);
            const pack fourth = (real)beam->scale * work->kurtosis[k];
            const pack second = (real)(-beam->scale * beam->kurtosis) * work->power[k];
            for (int x = 0; x < parameters; x++) {
                pack_complex *slope = work->slopes[k * parameters + x][b];
                pack_complex along = pack_scale(s, 2 * second * work->swell[k][x]);
                clear(slope);
                if (x != H2AD_LEVEL) {
                    const pack_complex *turn = work->vectors[k][x], ds = pack_dot(turn, unit);
                    const pack_complex twice = {2 * fourth * pack_squared(s) + second,
                                                pack_of(0.0)};
                    along = pack_add_product(along, twice, ds);
                    along = pack_add_product(along, pack_scale(pack_times(s, s), fourth),
                                             pack_conjugate(ds));
                    add_across(unit, turn, ds, pack_scale(s, fourth * pack_squared(s) + second),
                               slope);
                }
                add_across(unit, response, s, along, slope);
            }
        }
    }
}

#endif
