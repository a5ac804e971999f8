/* The hybrid array's networks: `mbdnn`, which scores candidates, and the paper's regression. */
#include "h2ad/elementary.h"
#include "h2ad/stages.h"
#include "methods/root_music.h"
#include "networks/candidates.h"
#include "networks/network.h"
#include "numerics/scalar.h"

typedef struct workspace {
    h2ad_group_fit *fits;
    double *angles; /* each group's candidates in turn */
    int *counts;
} workspace;

static workspace take_workspace(const h2ad_line_array *line, h2ad_arena *scratch) {
    workspace work;
    work.fits = h2ad_take(scratch, line->groups * sizeof *work.fits);
    work.angles = h2ad_take_doubles(scratch, h2ad_candidate_rows(line) + 1);
    work.counts = h2ad_take(scratch, line->groups * sizeof *work.counts);
    return work;
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    if (options->sources > 1) {
        return "too many sources: the limit is one for mbdnn and mbdnn-paper, so use likelihood";
    }
    return h2ad_rooting_refusal(array, options);
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    h2ad_take_pending(scratch);
    take_workspace(&plan->array.line, scratch);
    h2ad_arena describing = *scratch;
    h2ad_arena counting = h2ad_arena_over(NULL);
    const h2ad_manifold sizes = h2ad_manifold_plan(
        &(h2ad_manifold_request){&plan->array, plan->layout, plan->options.isa, 0}, &counting);
    h2ad_describe_candidates(&plan->array.line, &sizes, NULL, NULL, &describing, NULL);
    const void *tables = h2ad_plan_rooting(plan, 1, plan->options.sources, memory, scratch);
    h2ad_cover(scratch, &describing);
    return tables;
}

static h2ad_error find_candidates(const h2ad_plan *plan, const h2ad_looks *looks,
                                  h2ad_arena *scratch, workspace *work) {
    const h2ad_line_array *line = &plan->array.line;
    *work = take_workspace(line, scratch);
    const h2ad_error error = h2ad_root_groups(plan, looks, true, *scratch, work->fits);
    double *angles = work->angles;
    for (int q = 0; !error && q < line->groups; angles += h2ad_group_rows(line, q++)) {
        work->counts[q] = h2ad_candidates(h2ad_pitch(line, q), work->fits[q].phase, angles);
    }
    return error;
}

static h2ad_network_shape shape_mbdnn(const h2ad_plan *plan) {
    const int rows = h2ad_candidate_rows(&plan->array.line);
    return (h2ad_network_shape){rows * h2ad_candidate_columns(&plan->array.line), rows};
}

static h2ad_error features_mbdnn(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                                 float *features) {
    workspace work;
    const h2ad_error error = find_candidates(plan, looks, &scratch, &work);
    if (!error) {
        const h2ad_candidate_table table = {work.fits, work.angles, work.counts};
        const h2ad_rooting_tables *tables = plan->tables;
        h2ad_describe_candidates(&plan->array.line, tables->manifold, &looks->covariance, &table,
                                 &scratch, features);
    }
    return error;
}

static double winner(const h2ad_line_array *line, const workspace *work, const float *scores) {
    int best = 0;
    for (int q = 0, first = 0; q < line->groups; first += h2ad_group_rows(line, q++)) {
        for (int row = first; row < first + work->counts[q]; row++) {
            best = scores[row] > scores[best] ? row : best;
        }
    }
    return work->angles[best];
}

/* The mean in u = sin(theta), with weights 1 / CRLB, of the groups that have a candidate within
 * half of their beam of `angle`. The winner's own group always has. */
static double fuse_agreeing(const h2ad_line_array *line, const h2ad_group_fit *fits, double angle) {
    double cosine, u;
    h2ad_cis(angle / 360.0, &cosine, &u);
    double offsets[H2AD_MAX_GROUPS];
    double weights[H2AD_MAX_GROUPS];
    for (int q = 0; q < line->groups; q++) {
        const double pitch = h2ad_pitch(line, q);
        const double turns = h2ad_turns_to_nearest(&fits[q], pitch, u);
        const bool agrees = fabs(turns) * line->subarrays[q] <= 0.5;
        offsets[q] = agrees ? turns / pitch : 0.0;
        weights[q] = agrees ? pitch * pitch / (fits[q].variance + 1e-40) : DBL_MIN;
    }
    return H2AD_DEGREES_PER_RADIAN * h2ad_asin(u + h2ad_fuse(line->groups, offsets, weights));
}

static h2ad_error finish_mbdnn(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                               const float *scores, h2ad_result *result) {
    const h2ad_line_array *line = &plan->array.line;
    const workspace work = take_workspace(line, &scratch);
    const double angle = fuse_agreeing(line, work.fits, winner(line, &work, scores));
    h2ad_judge_one(plan, angle, looks, scratch, result);
    return H2AD_SUCCESS;
}

/* M at half-wavelength spacing, as in the paper. */
static int paper_inputs(const h2ad_line_array *line, int q) {
    const int rows = h2ad_group_rows(line, q);
    return rows - (rows - 1 == 2.0 * h2ad_pitch(line, q));
}

static h2ad_network_shape shape_paper(const h2ad_plan *plan) {
    h2ad_network_shape shape = {0, 1};
    for (int q = 0; q < plan->array.line.groups; q++) {
        shape.features += paper_inputs(&plan->array.line, q);
    }
    return shape;
}

/* Each group's candidates in degrees, ascending. A group with one too few repeats its last. */
static h2ad_error features_paper(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                                 float *features) {
    const h2ad_line_array *line = &plan->array.line;
    workspace work;
    const h2ad_error error = find_candidates(plan, looks, &scratch, &work);
    const double *angles = work.angles;
    for (int q = 0; !error && q < line->groups; angles += h2ad_group_rows(line, q++)) {
        for (int i = 0; i < paper_inputs(line, q); i++) {
            *features++ = (float)angles[h2ad_min_int(i, work.counts[q] - 1)];
        }
    }
    return error;
}

static h2ad_error finish_paper(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                               const float *angle, h2ad_result *result) {
    h2ad_judge_one(plan, h2ad_clamp(*angle, -90.0, 90.0), looks, scratch, result);
    return H2AD_SUCCESS;
}

#define METHOD(text)                                                                               \
    {.name = (text),                                                                               \
     .kind = H2AD_LINE_ARRAY,                                                                      \
     .groupwise = true,                                                                            \
     .vectors = 1,                                                                                 \
     .refusal = refusal,                                                                           \
     .plan = make_plan,                                                                            \
     .estimate = h2ad_needs_network}

const h2ad_network h2ad_mbdnn = {METHOD("mbdnn"), shape_mbdnn, features_mbdnn, finish_mbdnn};
const h2ad_network h2ad_mbdnn_paper = {METHOD("mbdnn-paper"), shape_paper, features_paper,
                                       finish_paper};
