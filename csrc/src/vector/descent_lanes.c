/* The descent in double precision, and the inverse of the information at its end. */
#include "vector/descent.h"

#include "h2ad/elementary.h"

/* The share of its own information that keeps a parameter's pivot above rounding. */
#define RIDGE 1e-12

size_t H2AD_VARIANT(h2ad_vector_descent_work)(void) {
    return sizeof(descent_work);
}

void H2AD_VARIANT(h2ad_vector_descend)(const h2ad_vector_model *model, const h2ad_descent *descent,
                                       int sources, int count, h2ad_vector_fit *fits, void *work) {
    descend(model, descent, sources, count, fits, work);
}

/* An entry on the diagonal of the factored information's inverse. */
static pack variance_of(int n, int parameter, descent_work *work) {
    pack column[H2AD_FIT_PARAMETERS], variance = column[parameter] = work->inverse_pivot[parameter];
    for (int i = parameter + 1; i < n; i++) {
        const pack *row = pack_row(&work->score, i);
        pack sum = pack_of(0.0);
        for (int k = parameter; k < i; k++) {
            sum -= row[k] * column[k];
        }
        column[i] = sum * work->inverse_pivot[i];
        variance += sum * column[i];
    }
    return variance;
}

void H2AD_VARIANT(h2ad_vector_variances)(const h2ad_vector_model *model, double prior, int sources,
                                         int count, const h2ad_vector_fit *fits,
                                         h2ad_variances *found, void *memory) {
    descent_work *work = memory;
    const int parameters = h2ad_wave_parameters(model), n = sources * parameters;
    share_model(model, &work->scoring);
    for (; count > 0; count -= PACK_WIDTH, fits += PACK_WIDTH, found += PACK_WIDTH) {
        const int lanes = h2ad_min_int(count, PACK_WIDTH);
        pack diagonal[H2AD_FIT_PARAMETERS], log_det = pack_of(0.0);
        load_lanes(fits, count, sources, work);
        score_waves(model, sources, work->trial, &work->score, &work->scoring);
        for (int i = 0; i < n; i++) {
            diagonal[i] = pack_row(&work->score, i)[i];
        }
        factor_equations(sources, parameters, pack_of(RIDGE), pack_of(prior), work);
        for (int k = 0; k < sources; k++) {
            pack volume = pack_of(1.0);
            for (int x = 0; x < parameters; x++) {
                volume *= work->inverse_pivot[k * parameters + x];
            }
            log_det -= pack_log(volume);
            for (int axis = 0; axis < 2; axis++) {
                const int at = k * parameters + H2AD_TILT + axis;
                const pack variance = variance_of(n, at, work);
                /* Where the ridge supplies a noticeable part of the answer, the data supply none.
                 */
                const pack_mask told = pack_below(variance * diagonal[at] * RIDGE, pack_of(1e-3));
                const pack known = pack_choose(told, variance, pack_of(INFINITY));
                for (int lane = 0; lane < lanes; lane++) {
                    found[lane].of[k][axis] = LANE(known, lane);
                }
            }
        }
        for (int lane = 0; lane < lanes; lane++) {
            found[lane].log_det = LANE(log_det, lane);
        }
    }
}
