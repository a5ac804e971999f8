/* ESPRIT (Roy and Kailath): one channel further along, each source has turned by its own phase, so
 * the matrix that maps the signal subspace onto its shifted self has those phases as eigenvalues.
 */
#include "h2ad/spectral.h"

#include "h2ad/elementary.h"
#include "methods/group.h"
#include "methods/root_music.h"
#include "numerics/scalar.h"
#include "numerics/schur.h"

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

/* How many times MUSIC's variance ESPRIT has. It compares the two ends of each window, where MUSIC
 * fits a line to all of it; with short windows that comes to the same. */
static double end_loss(double channels, double window) {
    const double shifts = channels - window + 1.0;
    const double lever = window - 1.0;
    return shifts > lever ? 1.0
                          : channels * (channels * channels - 1.0) / (6.0 * shifts * lever * lever);
}

/* With a `scratch` that only counts there is no covariance. */
static h2ad_error fit_group(const h2ad_plan *plan, const h2ad_covariance *covariance,
                            h2ad_arena *scratch, h2ad_group_fit *fit) {
    const h2ad_group group = h2ad_group_of(plan, covariance, 0, plan->options.sources);
    h2ad_subspace subspace;
    const h2ad_error error = h2ad_signal_subspace(&group, scratch, &subspace);
    if (error) {
        return error;
    }
    const size_t count = subspace.count;
    const h2ad_split rotation = h2ad_take_split(scratch, count * count);
    bool settled = true;
    fit->count = subspace.count;
    if (rotation.re) {
        shift_operator(&subspace, rotation);
        settled = h2ad_schur(subspace.count, rotation);
        for (size_t k = 0; k < count; k++) {
            fit->phase[k] = H2AD_DEGREES_PER_RADIAN *
                            h2ad_atan2(rotation.im[k * count + k], rotation.re[k * count + k]);
        }
    }
    h2ad_judge_phases(&group, &subspace, scratch, fit);
    const double loss = end_loss(group.channels, subspace.window);
    for (size_t k = 0; k < count; k++) {
        fit->variance[k] *= loss;
    }
    if (!settled && fit->status == H2AD_STATUS_OK) {
        fit->status = H2AD_STATUS_AMBIGUOUS;
    }
    return H2AD_SUCCESS;
}

static const char *refusal(const h2ad_array *array, const h2ad_options *options) {
    return array->line.groups == 1 ? h2ad_rooting_refusal(array, options)
                                   : "esprit is for one uniform group, such as a ULA: for several "
                                     "groups use likelihood or crlb-ratio";
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    (void)memory;
    h2ad_group_fit fit = {0};
    fit_group(plan, NULL, scratch, &fit);
    return NULL;
}

static h2ad_error estimate(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result) {
    h2ad_group_fit fit = {0};
    const h2ad_error error = fit_group(plan, &looks->covariance, &scratch, &fit);
    if (!error) {
        h2ad_report_group(&plan->array.line, &fit, plan->options.sources > 0, result);
    }
    return error;
}

const h2ad_method h2ad_esprit = {.name = "esprit",
                                 .kind = H2AD_LINE_ARRAY,
                                 .groupwise = true,
                                 .smooths = true,
                                 .refusal = refusal,
                                 .plan = make_plan,
                                 .estimate = estimate};
