/* The paper's Algorithm 1 (crlb-ratio), and its baseline with the exact bound (crlb-weighted). */
#include "h2ad/elementary.h"
#include "h2ad/stages.h"
#include "manifold/line_steering.h"
#include "methods/root_music.h"
#include "numerics/scalar.h"

typedef struct workspace {
    h2ad_group_fit *fits;
    double *candidates[H2AD_MAX_GROUPS];
} workspace;

static workspace take_workspace(const h2ad_line_array *line, h2ad_arena *scratch) {
    workspace work;
    work.fits = h2ad_take(scratch, line->groups * sizeof *work.fits);
    for (int q = 0; q < line->groups; q++) {
        work.candidates[q] = h2ad_take_doubles(scratch, h2ad_most_candidates(h2ad_pitch(line, q)));
    }
    return work;
}

/* Turn the ratio weights into 1 / CRLB_q at this angle. For a group that gathers g times the noise
 * power, the bound is theirs times (1 + g) / g^2, with one factor K already counted. */
static void weigh_by_bound(const h2ad_line_array *line, const h2ad_group_fit *fits, double angle,
                           double *weights) {
    double cosine, u;
    double gains[H2AD_MAX_GROUPS];
    h2ad_cis(angle / 360.0, &cosine, &u);
    const double snr = h2ad_clamp(h2ad_pooled_snr(line, fits, u, gains), 1e-10, 1e20);
    for (int q = 0; q < line->groups; q++) {
        const double g = snr * line->subarrays[q] * h2ad_max(gains[q], 1e-40);
        weights[q] *= g * g / ((1.0 + g) * line->subarrays[q]);
    }
}

static h2ad_error algorithm_1(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                              h2ad_result *result) {
    const h2ad_line_array *line = &plan->array.line;
    const workspace work = take_workspace(line, &scratch);
    const bool weighted = plan->options.method == &h2ad_crlb_weighted;
    const h2ad_error error = h2ad_root_groups(plan, looks, weighted, scratch, work.fits);
    if (error) {
        return error;
    }
    h2ad_candidate_set sets[H2AD_MAX_GROUPS];
    double chosen[H2AD_MAX_GROUPS];
    double weights[H2AD_MAX_GROUPS];
    for (int q = 0; q < line->groups; q++) {
        sets[q].angles = work.candidates[q];
        sets[q].count =
            h2ad_candidates(h2ad_pitch(line, q), work.fits[q].phase, work.candidates[q]);
        weights[q] = h2ad_ratio_weight(line, q);
    }
    h2ad_select(line->groups, sets, chosen);
    double angle = h2ad_fuse(line->groups, chosen, weights);
    if (weighted) {
        weigh_by_bound(line, work.fits, angle, weights);
        angle = h2ad_fuse(line->groups, chosen, weights);
    }
    h2ad_judge_one(plan, angle, looks, scratch, result);
    return H2AD_SUCCESS;
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    return options->sources <= 1 ? h2ad_rooting_refusal(array, options)
                                 : "too many sources: the limit is one for crlb-ratio and "
                                   "crlb-weighted, so use likelihood";
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    take_workspace(&plan->array.line, scratch);
    return h2ad_plan_rooting(plan, 1, plan->options.sources, memory, scratch);
}

static h2ad_error spectrum(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db) {
    return h2ad_rooting_spectrum(plan, looks, 1, scratch, directions, count, level_db);
}

#define FUSION(text)                                                                               \
    {.name = (text),                                                                               \
     .kind = H2AD_LINE_ARRAY,                                                                      \
     .groupwise = true,                                                                            \
     .vectors = 1,                                                                                 \
     .refusal = refusal,                                                                           \
     .plan = make_plan,                                                                            \
     .estimate = algorithm_1,                                                                      \
     .spectrum = spectrum}

const h2ad_method h2ad_crlb_ratio = FUSION("crlb-ratio");
const h2ad_method h2ad_crlb_weighted = FUSION("crlb-weighted");
