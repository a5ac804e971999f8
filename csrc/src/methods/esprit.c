/* ESPRIT (Roy and Kailath): one channel further along, each source has turned by its own phase, so
 * the matrix that maps the signal subspace onto its shifted self has those phases as eigenvalues.
 */
#include "h2ad/spectral.h"

#include "methods/shifting.h"
#include "numerics/scalar.h"

/* The least-squares solution of U1 X = U2, where U1 lacks the last row r of U and U2 the first.
 * Since U1^H U1 = I - r^H r, its inverse is I + r^H r / (1 - |r|^2). */
static void shift_operator(const h2ad_subspace *subspace, h2ad_split out) {
    const size_t n = subspace->window;
    const size_t count = subspace->count;
    const h2ad_split u = subspace->vectors;
    const h2ad_split r = h2ad_split_at(u, n - 1);
    double rest = 1.0;
    for (size_t i = 0; i < count * n; i += n) {
        rest -= r.re[i] * r.re[i] + r.im[i] * r.im[i];
    }
    const double scale = 1.0 / h2ad_max(rest, 1e-12);
    for (size_t j = 0; j < count; j++) {
        const h2ad_split shifted = h2ad_split_at(u, j * n + 1);
        double along_re = 0.0;
        double along_im = 0.0;
        for (size_t i = 0; i < count; i++) {
            const h2ad_split vector = h2ad_split_at(u, i * n);
            double re = 0.0;
            double im = 0.0;
            for (size_t k = 0; k + 1 < n; k++) {
                re += vector.re[k] * shifted.re[k] + vector.im[k] * shifted.im[k];
                im += vector.re[k] * shifted.im[k] - vector.im[k] * shifted.re[k];
            }
            out.re[i * count + j] = re;
            out.im[i * count + j] = im;
            along_re += r.re[i * n] * re - r.im[i * n] * im;
            along_im += r.re[i * n] * im + r.im[i * n] * re;
        }
        for (size_t i = 0; i < count; i++) {
            out.re[i * count + j] += scale * (r.re[i * n] * along_re + r.im[i * n] * along_im);
            out.im[i * count + j] += scale * (r.re[i * n] * along_im - r.im[i * n] * along_re);
        }
    }
}

static h2ad_error find_phases(const h2ad_plan *plan, const h2ad_group *group, h2ad_arena *scratch,
                              double *phases) {
    (void)plan;
    h2ad_subspace subspace;
    const h2ad_error error = h2ad_signal_subspace(group, scratch, &subspace);
    const size_t count = group->sources;
    const h2ad_split rotation = h2ad_take_split(scratch, count * count);
    if (!error && rotation.re) {
        shift_operator(&subspace, rotation);
        h2ad_eigenvalue_phases(subspace.count, rotation, phases);
    }
    return error;
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    return h2ad_plan_shifting(plan, find_phases, memory, scratch);
}

const h2ad_method h2ad_esprit = {.name = "esprit",
                                 .kind = H2AD_LINE_ARRAY,
                                 .groupwise = true,
                                 .vectors = H2AD_MAX_SOURCES,
                                 .smooths = true,
                                 .refusal = h2ad_shifting_refusal,
                                 .plan = make_plan,
                                 .estimate = h2ad_estimate_shifting};
