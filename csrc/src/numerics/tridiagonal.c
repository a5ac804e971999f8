#include "numerics/tridiagonal.h"

#include "numerics/products.h"
#include "numerics/scalar.h"

enum { LAGUERRE_STEPS = 24, QL_SWEEPS = 60 };

/* Laguerre's step on the characteristic polynomial. From above all its roots, the steps fall
 * monotonically to the largest, and cubically where that is simple. */
static double laguerre_step(h2ad_tridiagonal matrix, double x) {
    /* The determinant of a leading block and its two derivatives, and the same one size smaller. */
    double p = x - matrix.diagonal[0], slope = 1.0, bend = 0.0;
    double last_p = 1.0, last_slope = 0.0, last_bend = 0.0;
    for (int i = 1; i < matrix.n; i++) {
        const double shifted = x - matrix.diagonal[i];
        const double coupling = matrix.beside[i - 1] * matrix.beside[i - 1];
        const double next_p = shifted * p - coupling * last_p;
        const double next_slope = shifted * slope + (p - coupling * last_slope);
        const double next_bend = shifted * bend + (2.0 * slope - coupling * last_bend);
        last_p = p, last_slope = slope, last_bend = bend;
        p = next_p, slope = next_slope, bend = next_bend;
        if (fabs(bend) < 0x1p-200 || fabs(bend) > 0x1p200) {
            const double scale = fabs(bend) < 1.0 ? 0x1p200 : 0x1p-200;
            p *= scale, slope *= scale, bend *= scale;
            last_p *= scale, last_slope *= scale, last_bend *= scale;
        }
    }
    if (!(p > 0.0 && slope > 0.0)) {
        return 0.0;
    }
    const double n = matrix.n;
    const double spread = (n - 1.0) * ((n - 1.0) * slope * slope - n * p * bend);
    return n * p / (slope + sqrt(h2ad_max(spread, 0.0)));
}

bool h2ad_tridiagonal_largest(h2ad_tridiagonal matrix, double upper, double *value) {
    *value = upper;
    for (int i = 0; i < LAGUERRE_STEPS; i++) {
        const double step = laguerre_step(matrix, *value);
        *value -= step;
        if (step < 1e-14) {
            return true;
        }
    }
    return false;
}

/* Under this, the square of an entry beside the diagonal moves no eigenvalue past its rounding. */
static const double NEGLIGIBLE = DBL_EPSILON * DBL_EPSILON;

/* One QL sweep over rows first to last, with Wilkinson's shift from the first two. It is Pal,
 * Walker and Kahan's, which takes no roots: `e` holds squares. Each row waits for one division
 * only. */
static void ql_sweep(double *d, double *e, int first, int last) {
    const double half = 0.5 * (d[first + 1] - d[first]);
    const double reach = sqrt(half * half + e[first]);
    const double shift = d[first] - e[first] / (half < 0.0 ? half - reach : half + reach);
    double gamma = d[last] - shift;
    double pivot = gamma * gamma;
    double cosine = 1.0, sine = 0.0; /* squared */
    for (int i = last - 1; i >= first; i--) {
        const double sum = pivot + e[i];
        const double inverse = 1.0 / sum;
        const double mixed = pivot * (d[i] - shift) - e[i] * gamma;
        const double next = pivot > 1e-100 ? mixed * mixed / (sum * pivot) : cosine * e[i];
        e[i + 1] = sine * sum;
        cosine = pivot * inverse;
        sine = e[i] * inverse;
        d[i + 1] = gamma + (d[i] - mixed * inverse);
        gamma = mixed * inverse;
        pivot = next;
    }
    e[first] = sine * pivot;
    d[first] = shift + gamma;
}

bool h2ad_tridiagonal_values(h2ad_tridiagonal matrix, double *values, double *work) {
    const int n = matrix.n;
    for (int i = 0; i < n; i++) {
        values[i] = matrix.diagonal[i];
        work[i] = matrix.beside[i] * matrix.beside[i];
    }
    for (int first = 0; first < n; first++) {
        for (int sweep = 0; work[first] > NEGLIGIBLE; sweep++) {
            if (sweep == QL_SWEEPS) {
                return false;
            }
            int last = first + 1;
            while (work[last] > NEGLIGIBLE) {
                last++;
            }
            ql_sweep(values, work, first, last);
        }
        const double value = values[first];
        int place = first;
        for (; place > 0 && values[place - 1] < value; place--) {
            values[place] = values[place - 1];
        }
        values[place] = value;
    }
    return true;
}

/* The shifted matrix as L U with row exchanges. U has two diagonals above its own. */
typedef struct factors {
    double *inverse_pivot, *above, *far_above, *multiplier, *exchanged;
} factors;

/* The shift is an eigenvalue, so a pivot may vanish. */
static double inverse_pivot(double pivot) {
    return 1.0 / (fabs(pivot) < DBL_EPSILON ? DBL_EPSILON : pivot);
}

static void factorise(h2ad_tridiagonal matrix, double shift, factors lu) {
    double pivot = matrix.diagonal[0] - shift;
    double above = matrix.beside[0];
    for (int i = 0; i + 1 < matrix.n; i++) {
        const double below = matrix.beside[i];
        const double next = matrix.diagonal[i + 1] - shift;
        const double next_above = matrix.beside[i + 1];
        const bool exchange = fabs(below) > fabs(pivot);
        lu.exchanged[i] = exchange;
        lu.inverse_pivot[i] = inverse_pivot(exchange ? below : pivot);
        lu.multiplier[i] = (exchange ? pivot : below) * lu.inverse_pivot[i];
        lu.above[i] = exchange ? next : above;
        lu.far_above[i] = exchange ? next_above : 0.0;
        pivot = (exchange ? above : next) - lu.multiplier[i] * lu.above[i];
        above = exchange ? -lu.multiplier[i] * next_above : next_above;
    }
    lu.inverse_pivot[matrix.n - 1] = inverse_pivot(pivot);
}

static void solve_lower(int n, factors lu, double *x) {
    double carried = x[0];
    for (int i = 0; i + 1 < n; i++) {
        const bool exchange = lu.exchanged[i] != 0.0;
        x[i] = exchange ? x[i + 1] : carried;
        carried = (exchange ? carried : x[i + 1]) - lu.multiplier[i] * x[i];
    }
    x[n - 1] = carried;
}

static void solve_upper(int n, factors lu, double *x) {
    double near = x[n - 1] *= lu.inverse_pivot[n - 1];
    double far = 0.0;
    for (int i = n - 2; i >= 0; i--) {
        x[i] = ((x[i] - lu.far_above[i] * far) - lu.above[i] * near) * lu.inverse_pivot[i];
        far = near;
        near = x[i];
    }
}

/* Make row k a unit vector at right angles to the rows before it. Twice is enough (Kahan). */
static void orthonormalise(int n, int k, double *vectors) {
    double *x = vectors + (size_t)k * n;
    for (int j = 0; j < 2 * k; j++) {
        const double *earlier = vectors + (size_t)(j % k) * n;
        const double overlap = h2ad_real_dot(n, earlier, x);
        for (int i = 0; i < n; i++) {
            x[i] -= overlap * earlier[i];
        }
    }
    const double scale = 1.0 / sqrt(h2ad_max(h2ad_real_dot(n, x, x), DBL_MIN));
    for (int i = 0; i < n; i++) {
        x[i] *= scale;
    }
}

/* Inverse iteration. */
void h2ad_tridiagonal_vectors(h2ad_tridiagonal matrix, int count, const double *values,
                              double *vectors, double *work) {
    const int n = matrix.n;
    const size_t size = n;
    const factors lu = {work, work + size, work + 2 * size, work + 3 * size, work + 4 * size};
    uint32_t state = 1;
    double shift = DBL_MAX;
    for (int k = 0; k < count; k++) {
        double *x = vectors + k * size;
        /* Equal eigenvalues need distinct shifts and starts, or they would give one vector. */
        shift = h2ad_min(values[k], shift - 8.0 * DBL_EPSILON);
        factorise(matrix, shift, lu);
        for (int i = 0; i < n; i++) {
            state = state * 1664525U + 1013904223U;
            x[i] = (int32_t)(state >> 8) * 0x1p-23 - 1.0;
        }
        solve_upper(n, lu, x);
        for (int round = 0; round < (k == 0 ? 1 : 2); round++) {
            if (k > 0) {
                orthonormalise(n, k, vectors);
            }
            solve_lower(n, lu, x);
            solve_upper(n, lu, x);
        }
        orthonormalise(n, k, vectors);
    }
}
