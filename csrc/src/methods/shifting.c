#include "methods/shifting.h"

#include "h2ad/stages.h"
#include "methods/group.h"
#include "methods/root_music.h"
#include "numerics/schur.h"

typedef struct tables {
    const h2ad_manifold *manifold;
    h2ad_phase_finder *find;
} tables;

const char *h2ad_shifting_refusal(const h2ad_array *array, const h2ad_options *options) {
    return array->line.groups == 1 ? h2ad_rooting_refusal(array, options)
                                   : "esprit is for one uniform group, such as a ULA: for several "
                                     "groups use likelihood or crlb-ratio";
}

const void *h2ad_plan_shifting(const h2ad_plan *plan, h2ad_phase_finder *find, h2ad_arena *memory,
                               h2ad_arena *scratch) {
    tables *stored = h2ad_take(memory, sizeof *stored);
    const h2ad_group largest = h2ad_group_of(plan, NULL, 0, h2ad_most_phases(plan));
    h2ad_arena finding = *scratch;
    find(plan, &largest, &finding, NULL);
    const h2ad_manifold *manifold = h2ad_plan_verdict(plan, plan->options.sources, memory, scratch);
    h2ad_cover(scratch, &finding);
    if (stored) {
        *stored = (tables){manifold, find};
    }
    return stored;
}

h2ad_error h2ad_estimate_shifting(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                                  h2ad_result *result) {
    const tables *t = plan->tables;
    return h2ad_estimate_by_phases(plan, t->manifold, t->find, looks, scratch, result);
}

void h2ad_eigenvalue_phases(int count, h2ad_split matrix, double *phases) {
    h2ad_schur(count, matrix);
    for (int k = 0; k < count; k++) {
        phases[k] = h2ad_root_phase(matrix.re[k * count + k], matrix.im[k * count + k]);
    }
}
