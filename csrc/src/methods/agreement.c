#include "methods/agreement.h"

#include "h2ad/elementary.h"
#include "manifold/line_steering.h"
#include "numerics/scalar.h"

/* A chi-square of one degree of freedom passes this once in 5,000 times. It is also how much worse
 * an alias must fit, in twice its log-likelihood, to be ruled out. */
static const double CHI_SQUARE_MARGIN = 14.0;

/* What a group says of u = sin(theta): one value, modulo 1 / pitch. */
typedef struct witness {
    double u, pitch;
    double weight; /* 1 / variance, flaws included; 0 if it heard nothing */
} witness;

double h2ad_pooled_snr(const h2ad_line_array *line, const h2ad_group_fit *fits, double u,
                       double *gains) {
    double signal = 0.0;
    double expected = 1e-200;
    for (int q = 0; q < line->groups; q++) {
        gains[q] = h2ad_subarray_gain(line, q, u);
        signal += line->subarrays[q] * fits[q].power[0];
        expected += line->subarrays[q] * gains[q] * fits[q].noise;
    }
    return signal / expected;
}

/* The chi-square of the witnesses about their mean. Each gives its nearest value to `u` if it may
 * `wrap`, and else the one chosen. */
static double disagreement(int groups, const witness *witnesses, double u, bool wrap) {
    double offsets[H2AD_MAX_GROUPS];
    double sum = 0.0;
    double total = DBL_MIN;
    for (int q = 0; q < groups; q++) {
        const witness *w = &witnesses[q];
        offsets[q] = w->u - u;
        offsets[q] -= wrap ? h2ad_round(offsets[q] * w->pitch) / w->pitch : 0.0;
        sum += w->weight * offsets[q];
        total += w->weight;
    }
    const double mean = sum / total;
    double chi_square = 0.0;
    for (int q = 0; q < groups; q++) {
        chi_square += witnesses[q].weight * (offsets[q] - mean) * (offsets[q] - mean);
    }
    return chi_square;
}

/* Try every other candidate of the surest group. */
static void find_aliases(int groups, const witness *witnesses, double limit, h2ad_result *result) {
    const witness *surest = witnesses;
    for (int q = 1; q < groups; q++) {
        surest = witnesses[q].weight > surest->weight ? &witnesses[q] : surest;
    }
    const int reach = surest->weight > 0.0 ? (int)(2.0 * surest->pitch) + 1 : 0;
    for (int k = -reach; k <= reach; k++) {
        const double u = surest->u + k / surest->pitch;
        if (k != 0 && h2ad_visible(u, 1.0 / surest->weight) &&
            disagreement(groups, witnesses, u, true) < limit) {
            h2ad_add_alias(u, 1.0 / surest->weight, result);
        }
    }
}

/* Whether there is a signal that the groups, each alone, explain. */
static h2ad_status detection(const h2ad_line_array *line, const h2ad_group_fit *fits) {
    const double threshold = h2ad_evidence_threshold(h2ad_line_channels(line));
    h2ad_status status = H2AD_STATUS_NO_SIGNAL;
    for (int q = 0; q < line->groups; q++) {
        if (fits[q].status == H2AD_STATUS_MISMATCH) {
            return H2AD_STATUS_MISMATCH;
        }
        status = fits[q].evidence > threshold ? H2AD_STATUS_OK : status;
    }
    return status;
}

void h2ad_report_fusion(const h2ad_line_array *line, const h2ad_group_fit *fits,
                        const double *chosen, const double *weights, double angle, bool keep,
                        h2ad_result *result) {
    const int groups = line->groups;
    const double u = h2ad_sine_of(angle);
    witness witnesses[H2AD_MAX_GROUPS];
    double total = 0.0;
    double heard = 0.0;   /* the fused variance, from groups that heard the source */
    double guessed = 0.0; /* and from those that did not, whose phase could be anything */
    bool visible = true;
    result->status = detection(line, fits);
    for (int q = 0; q < groups; q++) {
        const double pitch = h2ad_pitch(line, q);
        const bool hears = fits[q].status == H2AD_STATUS_OK;
        const double doubt =
            (h2ad_max(fits[q].variance[0], fits[q].misfit) + 1e-16) / (pitch * pitch);
        const double share = weights[q] * weights[q] / (pitch * pitch);
        witnesses[q] = (witness){h2ad_sine_of(chosen[q]), pitch, hears ? 1.0 / doubt : 0.0};
        visible &= !hears || h2ad_visible(fits[q].phase[0] / (360.0 * pitch), doubt);
        heard += hears ? share * fits[q].variance[0] : 0.0;
        guessed += hears ? 0.0 : share / 12.0;
        total += weights[q];
    }
    double gains[H2AD_MAX_GROUPS];
    result->count = keep || result->status != H2AD_STATUS_NO_SIGNAL;
    result->sources[0] = h2ad_line_source(angle, u, (heard + guessed) / (total * total),
                                          h2ad_pooled_snr(line, fits, u, gains));
    if (result->status != H2AD_STATUS_OK) {
        return;
    }
    const double allowed = CHI_SQUARE_MARGIN + 2.5 * (groups - 2);
    const double chi_square = disagreement(groups, witnesses, u, false);
    find_aliases(groups, witnesses, h2ad_min(chi_square, allowed) + CHI_SQUARE_MARGIN, result);
    if (!visible) {
        result->status = H2AD_STATUS_MISMATCH;
    } else if (chi_square > allowed || guessed > heard || result->alias_count > 0) {
        result->status = H2AD_STATUS_AMBIGUOUS;
    }
}
