/* Householder reflections make the matrix real and tridiagonal, from its last row up; the wanted
 * eigenvectors of that are reflected back. */
#include "numerics/eigen.h"

#include "numerics/products.h"
#include "numerics/scalar.h"
#include "numerics/tridiagonal.h"

/* Row m of `matrix` ends up holding the v of reflection m, which is I - tau[m] v v^H. There is no
 * reflection 0, so tau[0] keeps the scale of the tridiagonal matrix, and the bound on its values.
 */
typedef struct reduction {
    size_t stride;
    h2ad_split matrix, tau, vector;
    h2ad_tridiagonal tridiagonal;
    double *values; /* of the tridiagonal matrix, once that is scaled */
    double *spare;  /* five rows */
} reduction;

/* Turn row m into the v whose reflection takes column m to a real multiple of e[m - 1], and return
 * that multiple. */
static double make_reflection(const reduction *r, int m) {
    static const double KEEP[2 * H2AD_LANES] = {1, 1, 1, 1, 1, 1, 1, 1};
    const h2ad_split v = h2ad_split_at(r->matrix, m * r->stride);
    const h2ad_complex last = {v.re[m - 1], -v.im[m - 1]};
    double squares[H2AD_LANES] = {0};
    for (int i = 0; i < m; i += H2AD_LANES) {
        const double *keep = KEEP + H2AD_LANES - h2ad_min_int(m - i, H2AD_LANES);
        H2AD_EACH_LANE(l) {
            const double re = v.re[i + l] * keep[l];
            const double im = -v.im[i + l] * keep[l];
            squares[l] += re * re + im * im;
            v.re[i + l] = re;
            v.im[i + l] = im;
        }
    }
    const double square = h2ad_lane_sum(squares);
    if (square < 1e-140) {
        r->tau.re[m] = r->tau.im[m] = 0.0;
        return 0.0;
    }
    const double beta = copysign(sqrt(square), -last.re);
    const h2ad_complex overlap = {square - beta * last.re, -beta * last.im};
    const double scale = 1.0 / (overlap.re * overlap.re + overlap.im * overlap.im);
    r->tau.re[m] = overlap.re * scale;
    r->tau.im[m] = -overlap.im * scale;
    v.re[m - 1] = last.re - beta;
    return beta;
}

/* Reflect the leading m by m block on both sides: A - w v^H - v w^H. */
static void reflect_block(const reduction *r, int m) {
    const size_t padded = h2ad_padded(m);
    const h2ad_split v = h2ad_split_at(r->matrix, m * r->stride);
    const h2ad_split w = r->vector;
    const h2ad_complex tau = {r->tau.re[m], r->tau.im[m]};
    h2ad_adjoint_product(padded, m, r->stride, r->matrix, v, w);
    const double half = 0.5 * (tau.re * tau.re + tau.im * tau.im) * h2ad_dot(padded, v, w).re;
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            const double re = w.re[i + l];
            const double im = w.im[i + l];
            w.re[i + l] = (tau.re * re + tau.im * im) - half * v.re[i + l];
            w.im[i + l] = (tau.re * im - tau.im * re) - half * v.im[i + l];
        }
    }
    for (int j = m - 1; j >= 0; j--) {
        const h2ad_split row = h2ad_split_at(r->matrix, j * r->stride);
        const h2ad_complex vj = {v.re[j], v.im[j]};
        const h2ad_complex wj = {w.re[j], w.im[j]};
        for (size_t block = 0; block < padded; block += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                const size_t i = block + l;
                const double re =
                    (wj.re * v.re[i] + wj.im * v.im[i]) + (vj.re * w.re[i] + vj.im * w.im[i]);
                const double im =
                    (wj.im * v.re[i] - wj.re * v.im[i]) + (vj.im * w.re[i] - vj.re * w.im[i]);
                row.re[i] -= re;
                row.im[i] -= im;
            }
        }
    }
}

static void reduce(const reduction *r) {
    const h2ad_tridiagonal t = r->tridiagonal;
    t.beside[t.n - 1] = 0.0;
    for (int m = t.n - 1; m > 0; m--) {
        t.diagonal[m] = r->matrix.re[m * r->stride + m];
        t.beside[m - 1] = make_reflection(r, m);
        if (m > 1) {
            reflect_block(r, m);
        }
    }
    t.diagonal[0] = r->matrix.re[0];
}

static void reflect_back(const reduction *r, const double *real, h2ad_split out) {
    const int n = r->tridiagonal.n;
    const h2ad_split x = r->vector;
    for (int i = 0; i < (int)r->stride; i++) {
        x.re[i] = i < n ? real[i] : 0.0;
        x.im[i] = 0.0;
    }
    for (int m = 1; m < n; m++) {
        const size_t padded = h2ad_padded(m);
        const h2ad_split v = h2ad_split_at(r->matrix, m * r->stride);
        const h2ad_complex overlap = h2ad_dot(padded, v, x);
        const double re = r->tau.re[m] * overlap.re + r->tau.im[m] * overlap.im;
        const double im = r->tau.re[m] * overlap.im - r->tau.im[m] * overlap.re;
        for (size_t i = 0; i < padded; i += H2AD_LANES) {
            H2AD_EACH_LANE(l) {
                x.re[i + l] -= re * v.re[i + l] - im * v.im[i + l];
                x.im[i + l] -= re * v.im[i + l] + im * v.re[i + l];
            }
        }
    }
    memcpy(out.re, x.re, n * sizeof(double));
    memcpy(out.im, x.im, n * sizeof(double));
}

/* Gershgorin's bound on the magnitude of the eigenvalues. */
static double norm_bound(h2ad_tridiagonal t) {
    double bound = 0.0;
    double before = 0.0;
    for (int i = 0; i < t.n; i++) {
        bound = h2ad_max(bound, fabs(t.diagonal[i]) + (before + fabs(t.beside[i])));
        before = fabs(t.beside[i]);
    }
    return bound;
}

static reduction lay_out(int n, double *work) {
    const size_t stride = h2ad_padded(n);
    double *rows = work + 2 * stride * n;
    return (reduction){.stride = stride,
                       .matrix = {work, work + stride * n},
                       .tau = {rows, rows + stride},
                       .vector = {rows + 2 * stride, rows + 3 * stride},
                       .tridiagonal = {n, rows + 4 * stride, rows + 5 * stride},
                       .values = rows + 6 * stride,
                       .spare = rows + 7 * stride};
}

void H2AD_VARIANT(h2ad_eigenvectors)(int n, int count, h2ad_split vectors, double *work) {
    const reduction r = lay_out(n, work);
    h2ad_tridiagonal_vectors(r.tridiagonal, count, r.values, vectors.re, r.spare);
    for (int k = 0; k < count; k++) {
        const h2ad_split vector = h2ad_split_at(vectors, (size_t)k * n);
        reflect_back(&r, vector.re, vector);
    }
}

h2ad_error H2AD_VARIANT(h2ad_eigenvalues)(int n, int count, double *values, double *work) {
    const reduction r = lay_out(n, work);
    if (!(count == 1 && h2ad_tridiagonal_largest(r.tridiagonal, r.tau.im[0], r.values)) &&
        !h2ad_tridiagonal_values(r.tridiagonal, r.values, r.spare)) {
        return H2AD_ERROR_CONVERGENCE;
    }
    for (int k = 0; k < count; k++) {
        values[k] = r.values[k] / r.tau.re[0];
    }
    return H2AD_SUCCESS;
}

h2ad_error H2AD_VARIANT(h2ad_eigen)(int n, h2ad_split matrix, int value_count, double *values,
                                    int vector_count, h2ad_split vectors, double *work) {
    const reduction r = lay_out(n, work);
    h2ad_pad_rows(n, n, matrix, r.matrix);
    reduce(&r);

    const double bound = norm_bound(r.tridiagonal);
    const double scale = h2ad_normaliser(bound);
    for (int i = 0; i < n; i++) {
        r.tridiagonal.diagonal[i] *= scale;
        r.tridiagonal.beside[i] *= scale;
    }
    r.tau.re[0] = scale;
    r.tau.im[0] = bound * scale;
    const h2ad_error error = H2AD_VARIANT(h2ad_eigenvalues)(n, value_count, values, work);
    H2AD_VARIANT(h2ad_eigenvectors)(n, error ? 0 : vector_count, vectors, work);
    return error;
}
