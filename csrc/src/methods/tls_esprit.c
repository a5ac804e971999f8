/* Total-least-squares ESPRIT (Roy and Kailath, 1989). The signal subspace without its last row, U1,
 * is as noisy as U2, without its first, so both are corrected before U1 X = U2 is solved. */
#include "h2ad/spectral.h"

#include "methods/shifting.h"
#include "numerics/cholesky.h"
#include "numerics/eigen.h"
#include "numerics/products.h"

/* Keeps a subspace that has no shift structure at all from a singular system. */
static const double LOADING = 1e-12;

/* The sum of conj(a) b, over `count` entries that lie `step` apart. */
static h2ad_complex overlap(size_t count, size_t step, h2ad_split a, h2ad_split b) {
    h2ad_complex sum = {0.0, 0.0};
    for (size_t i = 0; i < count * step; i += step) {
        sum.re += a.re[i] * b.re[i] + a.im[i] * b.im[i];
        sum.im += a.re[i] * b.im[i] - a.im[i] * b.re[i];
    }
    return sum;
}

static void store(h2ad_complex value, h2ad_split matrix, size_t at) {
    matrix.re[at] = value.re;
    matrix.im[at] = value.im;
}

/* [U1 U2]^H [U1 U2] */
static void stack_products(const h2ad_subspace *subspace, h2ad_split products) {
    const size_t n = subspace->window;
    const size_t count = subspace->count;
    for (size_t i = 0; i < 2 * count; i++) {
        const h2ad_split a = h2ad_split_at(subspace->vectors, i % count * n + i / count);
        for (size_t j = 0; j <= i; j++) {
            const h2ad_split b = h2ad_split_at(subspace->vectors, j % count * n + j / count);
            store(overlap(n - 1, 1, a, b), products, i * 2 * count + j);
        }
    }
    h2ad_mirror_lower(2 * (int)count, products);
}

/* The leading eigenvectors [V1; V2] of those products make the corrected U1 and U2 into W V1^H and
 * W V2^H. So V1 V1^H X = V1 V2^H. This gives X transposed, which has the same eigenvalues. */
static void shift_operator(size_t count, h2ad_split leading, h2ad_split gram, h2ad_split out) {
    for (size_t i = 0; i < count; i++) {
        const h2ad_split row = h2ad_split_at(leading, i);
        for (size_t j = 0; j < count; j++) {
            const h2ad_split upper = h2ad_split_at(leading, j);
            store(overlap(count, 2 * count, upper, row), gram, i * count + j);
            store(overlap(count, 2 * count, h2ad_split_at(upper, count), row), out, j * count + i);
        }
        gram.re[i * count + i] += LOADING;
    }
    const bool regular = h2ad_cholesky_complex((int)count, gram);
    for (size_t j = 0; regular && j < count; j++) {
        h2ad_cholesky_solve_complex((int)count, gram, h2ad_split_at(out, j * count));
    }
}

static h2ad_error find_phases(const h2ad_plan *plan, const h2ad_group *group, h2ad_arena *scratch,
                              double *phases) {
    h2ad_subspace subspace;
    const h2ad_error error = h2ad_signal_subspace(group, scratch, &subspace);
    const int count = group->sources;
    const size_t entries = (size_t)count * count;
    const h2ad_split products = h2ad_take_split(scratch, 4 * entries);
    const h2ad_split leading = h2ad_take_split(scratch, 2 * entries);
    const h2ad_split rotation = h2ad_take_split(scratch, entries);
    double *work = h2ad_take_doubles(scratch, h2ad_eigen_work(2 * count));
    if (error || !work) {
        return error;
    }
    double values[H2AD_MAX_SOURCES];
    stack_products(&subspace, products);
    if (H2AD_DISPATCH(plan->options.isa, h2ad_eigen)(2 * count, products, count, values, count,
                                                     leading, work)) {
        return H2AD_ERROR_CONVERGENCE;
    }
    shift_operator(count, leading, products, rotation);
    h2ad_eigenvalue_phases(count, rotation, phases);
    return H2AD_SUCCESS;
}

static const void *make_plan(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch) {
    return h2ad_plan_shifting(plan, find_phases, memory, scratch);
}

const h2ad_method h2ad_tls_esprit = {.name = "tls-esprit",
                                     .kind = H2AD_LINE_ARRAY,
                                     .groupwise = true,
                                     .vectors = H2AD_MAX_SOURCES,
                                     .smooths = true,
                                     .refusal = h2ad_shifting_refusal,
                                     .plan = make_plan,
                                     .estimate = h2ad_estimate_shifting};
