#include "vector/twins.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

enum { MOST = H2AD_VECTOR_MAX_SOURCES, SPLIT_AXES = 3 };

static int contenders(const h2ad_modes *modes) {
    int count = 1;
    while (count < modes->count && modes->cost[count] < modes->cost[0] + H2AD_VECTOR_RIVAL) {
        count++;
    }
    return count;
}

const h2ad_vector_fit *h2ad_safest_mode(const h2ad_observation *observation,
                                        const h2ad_modes *modes, const h2ad_vector_work *work) {
    const int count = contenders(modes), sources = modes->sources;
    if (count == 1) {
        return &modes->fits[0];
    }
    double weight[H2AD_MOST_MODES], risk[H2AD_MOST_MODES] = {0.0}, highest = -DBL_MAX;
    h2ad_find_volumes(observation, sources, count, modes->fits, work, weight);
    for (int i = 0; i < count; i++) {
        /* The volume is in the powers themselves. In their logs, a source that has faded away would
         * have the most. */
        for (int k = 0; k < sources; k++) {
            weight[i] += 2.0 * modes->fits[i].waves[k].level;
        }
        weight[i] -= modes->cost[i];
        highest = h2ad_max(highest, weight[i]);
    }
    for (int i = 0; i < count; i++) {
        weight[i] = h2ad_exp(weight[i] - highest);
        for (int j = 0; j < i; j++) {
            const double apart =
                h2ad_pair_waves(sources, modes->fits[i].waves, sources, modes->fits[j].waves).total;
            risk[i] += weight[j] * apart;
            risk[j] += weight[i] * apart;
        }
    }
    int safest = 0;
    for (int i = 1; i < count; i++) {
        safest = risk[i] < risk[safest] ? i : safest;
    }
    return &modes->fits[safest];
}

static void add_alias(const h2ad_wave *wave, h2ad_result *result) {
    if (result->alias_count == H2AD_MAX_ALIASES) {
        return;
    }
    for (int i = 0; i < result->alias_count; i++) {
        const h2ad_wave listed = h2ad_wave_toward(result->aliases[i]);
        if (h2ad_wave_chord(wave, &listed) < h2ad_reach(0.0)) {
            return;
        }
    }
    result->aliases[result->alias_count++] = h2ad_wave_direction(wave);
}

void h2ad_list_rival(const h2ad_vector_fit *best, const h2ad_precision *precision, int sources,
                     const h2ad_vector_fit *rival, double least, h2ad_result *result) {
    const h2ad_pairing pairing = h2ad_pair_waves(result->count, best->waves, sources, rival->waves);
    for (int k = 0; k < result->count; k++) {
        if (pairing.chord[k] > h2ad_max(h2ad_reach(precision->spread[k]), least)) {
            add_alias(&rival->waves[pairing.partner[k]], result);
        }
    }
}

void h2ad_list_twins(const h2ad_modes *modes, const h2ad_vector_fit *best,
                     const h2ad_precision *precision, h2ad_result *result) {
    for (int i = 0, count = contenders(modes); i < count; i++) {
        h2ad_list_rival(best, precision, modes->sources, &modes->fits[i], 0.0, result);
    }
}

/* The result's sources on the standard axes, with source `k` as two halves some 17 degrees apart.
 */
static void split(const h2ad_result *result, int k, int axis, h2ad_vector_fit *start) {
    for (int j = 0; j < result->count; j++) {
        start->waves[j] = h2ad_wave_of(&result->sources[j]);
    }
    double down, across;
    h2ad_cis(0.5 * axis / SPLIT_AXES, &down, &across);
    h2ad_wave half = start->waves[k];
    half.level -= 1.5 / H2AD_DB_PER_NEPER;
    start->waves[k] = h2ad_wave_beside(half, 0.15 * down, 0.15 * across);
    start->waves[result->count] = h2ad_wave_beside(half, -0.15 * down, -0.15 * across);
}

/* Whether each source has nine tenths of its power in the first one's polarization. */
static bool share_polarization(const h2ad_result *result) {
    const h2ad_wave first = h2ad_wave_of(&result->sources[0]);
    const double *re = first.re, *im = first.im;
    const h2ad_jones_form projection = {re[0] * re[0] + im[0] * im[0], re[1] * re[1], re[0] * re[1],
                                        im[0] * re[1]};
    bool shared = true;
    for (int k = 1; k < result->count; k++) {
        const h2ad_wave wave = h2ad_wave_of(&result->sources[k]);
        shared = shared && h2ad_jones_value(projection, &wave) > 0.9;
    }
    return shared;
}

void h2ad_list_splits(const h2ad_observation *observation, const h2ad_vector_fit *best,
                      const h2ad_precision *precision, const h2ad_vector_work *work,
                      h2ad_vector_fit *starts, h2ad_result *result) {
    const int sources = result->count + 1, count = SPLIT_AXES * result->count;
    for (int k = 0; k < result->count; k++) {
        for (int axis = 0; axis < SPLIT_AXES; axis++) {
            split(result, k, axis, &starts[k * SPLIT_AXES + axis]);
        }
    }
    /* A pair hides best when its polarizations are alike, so those stay as they are. A loose tie
     * between the powers keeps one half from fading away to fit the noise. */
    h2ad_observation tied = *observation;
    tied.model.polarization_known = true;
    tied.model.stiffness =
        h2ad_max(tied.model.stiffness, h2ad_power_stiffness(8.0, tied.snapshots));
    const h2ad_descent descent = {
        .tolerance = 0.01 / tied.snapshots, .damping = 0.003, .iterations = 20};
    h2ad_vector_descend_from(&tied, &descent, sources, count, starts, work);
    /* Noise lets any source part by about the root of its error in radians, so a split that gains
     * under a nat must move a source twice that far. A shared polarization hides pairs more often,
     * and then a smaller move is warning enough. */
    double finest = DBL_MAX;
    for (int k = 0; k < result->count; k++) {
        finest = h2ad_min(finest, precision->spread[k]);
    }
    const double idle = h2ad_max(sqrt(finest), 5.0 / H2AD_DEGREES_PER_RADIAN);
    const bool shared = share_polarization(result);
    const double telling = shared ? 0.65 * idle : idle;
    /* Polarizations that were fitted have already taken up some of what the split would gain. */
    const double enough = shared && !observation->model.polarization_known ? 0.0 : 1.0;
    for (int i = 0; i < count; i++) {
        const double gain = tied.snapshots * (best->deviance - starts[i].deviance);
        if (gain > -H2AD_VECTOR_RIVAL) {
            h2ad_list_rival(best, precision, sources, &starts[i],
                            gain > enough ? telling : 2.0 * idle, result);
        }
    }
}
