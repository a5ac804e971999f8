/* Power iteration with Chebyshev's acceleration. A Rayleigh quotient is at most the largest
 * eigenvalue, so the Frobenius norm bounds how far all the others lie from their mean. That proves
 * which eigenvector the iteration finds, and how many steps it needs. */
#include "numerics/dominant.h"

#include "numerics/products.h"
#include "numerics/scalar.h"

enum { WARM_UP_STEPS = 2, MOST_STEPS = 32 };

/* The widest spread of the other eigenvalues, over the largest one's lead, that is worth trying. */
static const double MOST_SPREAD = 0.7;

/* Noise turns the vector by about that ratio, so this share of it is precise enough. */
static const double TOLERANCE = 1e-5;

typedef struct iteration {
    int n;
    size_t padded;
    h2ad_split matrix, x, before, product;
} iteration;

static void multiply(const iteration *it) {
    h2ad_adjoint_product(it->padded, it->n, it->padded, it->matrix, it->x, it->product);
}

/* x becomes gain (product - shift x) - momentum before. */
static void step(const iteration *it, double shift, double gain, double momentum) {
    for (size_t block = 0; block < it->padded; block += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            const size_t i = block + l;
            const double re = it->x.re[i];
            const double im = it->x.im[i];
            it->x.re[i] =
                gain * it->product.re[i] - (gain * shift * re + momentum * it->before.re[i]);
            it->x.im[i] =
                gain * it->product.im[i] - (gain * shift * im + momentum * it->before.im[i]);
            it->before.re[i] = re;
            it->before.im[i] = im;
        }
    }
}

/* From the strongest channel's column, less the mean eigenvalue. */
static void start(const iteration *it, double mean, double gain) {
    size_t strongest = 0;
    for (size_t i = 1; i < (size_t)it->n; i++) {
        strongest =
            it->matrix.re[i * (it->padded + 1)] > it->matrix.re[strongest * (it->padded + 1)]
                ? i
                : strongest;
    }
    const h2ad_split row = h2ad_split_at(it->matrix, strongest * it->padded);
    for (size_t block = 0; block < it->padded; block += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            it->x.re[block + l] = gain * row.re[block + l];
            it->x.im[block + l] = -gain * row.im[block + l];
            it->before.re[block + l] = it->before.im[block + l] = 0.0;
        }
    }
    it->x.re[strongest] -= gain * mean;
}

bool H2AD_VARIANT(h2ad_dominant_eigenpair)(int n, h2ad_split matrix, double *value,
                                           h2ad_split vector, double *work) {
    const size_t padded = h2ad_padded(n);
    double *rows = work + 2 * padded * n;
    const iteration it = {n,
                          padded,
                          h2ad_padded_matrix(n, matrix, (h2ad_split){work, work + padded * n}),
                          {rows, rows + padded},
                          {rows + 2 * padded, rows + 3 * padded},
                          {rows + 4 * padded, rows + 5 * padded}};
    const double trace = h2ad_trace(n, matrix.re);
    const double square = h2ad_dot(padded * n, it.matrix, it.matrix).re;
    if (n < 2 || !(trace > 1e-60)) {
        return false;
    }
    start(&it, trace / n, 1.0 / trace);
    multiply(&it);
    for (int i = 0; i < WARM_UP_STEPS; i++) {
        step(&it, trace / n, 1.0 / trace, 0.0);
        multiply(&it);
    }
    const double length = h2ad_dot(padded, it.x, it.x).re + 1e-100;
    const double quotient = h2ad_dot(padded, it.x, it.product).re / length;
    const double others = (trace - quotient) / (n - 1);
    const double lead = quotient - others;
    const double rounding = 1e-14 * square;
    const double spread =
        sqrt(h2ad_max(square - quotient * quotient - (n - 1) * others * others, 0.0) + rounding);
    if (!(spread < MOST_SPREAD * lead)) {
        return false;
    }
    const double residual =
        h2ad_dot(padded, it.product, it.product).re / length - quotient * quotient;
    const double ratio = spread / lead;
    const double rate = ratio / (1.0 + sqrt(1.0 - ratio * ratio));
    const double tolerance = TOLERANCE * ratio;
    double error = 2.0 * sqrt(h2ad_max(residual, 0.0) + rounding) / (lead - spread);
    for (int i = 0; i < MOST_STEPS && error > tolerance; i++) {
        step(&it, others, 1.0 / lead, i == 0 ? 0.0 : (i == 1 ? 0.5 : 0.25) * ratio * ratio);
        multiply(&it);
        error *= rate;
    }
    const double inverse = 1.0 / h2ad_dot(padded, it.x, it.x).re;
    const double scale = sqrt(inverse);
    *value = h2ad_dot(padded, it.x, it.product).re * inverse;
    for (int i = 0; i < n; i++) {
        vector.re[i] = it.x.re[i] * scale;
        vector.im[i] = it.x.im[i] * scale;
    }
    return true;
}
