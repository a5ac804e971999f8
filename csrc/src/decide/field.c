#include "decide/field.h"

#include "numerics/cholesky.h"

enum { SHAPES = H2AD_FIELD_SHAPES, SWEEPS = 60 };

/* One step takes at most this much of the receiver's share of the noise. */
static const double LONGEST_STEP = 0.75;

/* Shares of a leftover's unevenness that one shape explains. Factors take part of a field with
 * them. */
static const double POSSIBLE_SHARE = 0.15;
static const double LIKELY_SHARE = 0.4;
static const double LIKELY_SHARE_ALONE = 0.75;

/* A shape's correlation between two channels, and 0 on the diagonal. */
static double correlation(const h2ad_manifold *manifold, int shape, size_t i, size_t j) {
    return i == j ? 0.0
                  : manifold->field[i > j ? h2ad_pair_index(i, j) : h2ad_pair_index(j, i)]
                        .shape[shape];
}

/* Its inner product with v v^H, over the lower triangle. */
static double overlap(const h2ad_manifold *manifold, int shape, int n, h2ad_split v) {
    double sum = 0.0;
    for (int i = 1; i < n; i++) {
        for (int j = 0; j < i; j++) {
            sum += correlation(manifold, shape, i, j) * (v.re[i] * v.re[j] + v.im[i] * v.im[j]);
        }
    }
    return sum;
}

static double price_of_shape(const h2ad_inquiry *inquiry, double information) {
    return 0.5 * h2ad_log(1.0 + inquiry->snapshots * information);
}

static void try_shape(const h2ad_inquiry *inquiry, int shape, h2ad_field_sign *best) {
    const h2ad_manifold *manifold = inquiry->problem.manifold;
    const int n = h2ad_look_size(inquiry, 0);
    const h2ad_signal_space *space = inquiry->signals.look;
    const int most = h2ad_min_int(space->rank, h2ad_most_factors(n));
    h2ad_leftover r;
    h2ad_set_leftover(inquiry, 0, 0, &r);
    double norm = 1e-100;
    double left = 0.0; /* the inner product with the covariance, less its factors' eigenpairs */
    double spanned = 0.0;
    for (int i = 1; i < n; i++) {
        for (int j = 0; j < i; j++) {
            const double c = correlation(manifold, shape, i, j);
            norm += c * c;
            left += c * r.matrix.re[i * n + j];
        }
    }
    for (int factors = 0; factors <= most && norm > 1e-6; factors++) {
        if (factors > 0) {
            h2ad_set_leftover(inquiry, 0, factors, &r);
            const double part =
                overlap(manifold, shape, n, h2ad_split_at(r.vectors, (factors - 1) * r.stride));
            left -= (r.signal[factors - 1] + r.level) * part;
            spanned += part;
        }
        const double along = h2ad_max(left / r.level + spanned, 0.0);
        const double gain = inquiry->snapshots * along * along / norm;
        const double chance = 0.5 * ((n - factors) * (n - factors) - 1);
        const double share = gain / h2ad_max(h2ad_unevenness(inquiry, 0, &r) - chance, 1.0);
        const bool too_strong =
            factors < space->rank && space->component[factors].value > H2AD_FIELD_RANGE * n;
        if (too_strong || share < POSSIBLE_SHARE ||
            gain < H2AD_FAULT_PRICE + price_of_shape(inquiry, norm)) {
            continue;
        }
        const bool likely = share > (factors ? LIKELY_SHARE : LIKELY_SHARE_ALONE);
        if (likely && (best->suspicion < H2AD_LIKELY || factors < best->factors)) {
            *best = (h2ad_field_sign){H2AD_LIKELY, factors};
        } else if (!best->suspicion) {
            *best = (h2ad_field_sign){H2AD_POSSIBLE, most > 0};
        }
    }
}

h2ad_field_sign h2ad_suspect_field(const h2ad_inquiry *inquiry) {
    h2ad_field_sign best = {H2AD_UNLIKELY, 0};
    for (int shape = 0; inquiry->problem.manifold->field && shape < SHAPES; shape++) {
        try_shape(inquiry, shape, &best);
    }
    return best;
}

/* The Cholesky factor of the noise's correlation Q. The receiver's share keeps it positive. */
static double *factor_of(const h2ad_inquiry *inquiry, const h2ad_field *field) {
    const int n = h2ad_look_size(inquiry, 0);
    double *factor = inquiry->eigen_work;
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            factor[i * n + j] = i == j;
            for (int k = 0; k < SHAPES; k++) {
                factor[i * n + j] +=
                    field->share[k] * correlation(inquiry->problem.manifold, k, i, j);
            }
        }
    }
    h2ad_cholesky(n, factor);
    return factor;
}

/* The normal equations of the whitened leftover S on the identity and the whitened shapes M. */
typedef struct scoring {
    double trace[SHAPES], product[SHAPES][SHAPES]; /* tr M and tr M M */
    double power, pull[SHAPES];                    /* tr S and tr M S */
} scoring;

static scoring score(const h2ad_inquiry *inquiry, const h2ad_leftover *r, const double *powers,
                     const h2ad_field *field) {
    const size_t n = r->n;
    const double *factor = factor_of(inquiry, field);
    double *shapes = inquiry->eigen_work + n * n;
    double *column = shapes + SHAPES * n * n;
    for (size_t row = 0; row < SHAPES * n; row++) {
        for (size_t i = 0; i < n; i++) {
            shapes[row * n + i] =
                correlation(inquiry->problem.manifold, (int)(row / n), i, row % n);
        }
        h2ad_cholesky_solve((int)n, factor, shapes + row * n);
    }
    scoring s = {.power = 1e-100};
    for (size_t j = 0; j < n; j++) {
        for (size_t i = 0; i < n; i++) {
            column[i] = h2ad_leftover_entry(r, i, j).re / sqrt(powers[i] * powers[j]);
        }
        h2ad_cholesky_solve((int)n, factor, column);
        s.power += column[j];
        for (size_t k = 0; k < SHAPES; k++) {
            const double *m = shapes + k * n * n;
            s.trace[k] += m[j * n + j];
            for (size_t i = 0; i < n; i++) {
                s.pull[k] += m[i * n + j] * column[i];
                for (size_t l = 0; l < SHAPES; l++) {
                    s.product[k][l] += m[i * n + j] * shapes[(l * n + j) * n + i];
                }
            }
        }
    }
    /* The level is free, and takes the traces with it. */
    for (int k = 0; k < SHAPES; k++) {
        s.pull[k] = s.pull[k] * (double)n / s.power - s.trace[k];
        for (int l = 0; l < SHAPES; l++) {
            s.product[k][l] += (k == l) * 1e-6 - s.trace[k] * s.trace[l] / (double)n;
        }
    }
    return s;
}

static double inner(const double *a, const double *b) {
    double sum = 0.0;
    for (int k = 0; k < SHAPES; k++) {
        sum += a[k] * b[k];
    }
    return sum;
}

double h2ad_improve_field(const h2ad_inquiry *inquiry, const h2ad_leftover *r, const double *powers,
                          h2ad_field *field) {
    const scoring s = score(inquiry, r, powers, field);
    double change[SHAPES] = {0.0};
    /* Gauss-Seidel, with no share below 0. */
    for (int step = 0; step < SWEEPS * SHAPES; step++) {
        const int k = step % SHAPES;
        change[k] =
            h2ad_max(change[k] + (s.pull[k] - inner(s.product[k], change)) / s.product[k][k],
                     -field->share[k]);
    }
    double room = 1.0 - 1.0 / H2AD_FIELD_RANGE;
    double growth = 0.0;
    for (int k = 0; k < SHAPES; k++) {
        room -= field->share[k];
        growth += change[k];
    }
    const double scale = growth > LONGEST_STEP * room ? LONGEST_STEP * room / growth : 1.0;
    double squares = 0.0;
    field->price = 0.0;
    for (int k = 0; k < SHAPES; k++) {
        squares += scale * scale * change[k] * inner(s.product[k], change);
        field->share[k] = h2ad_max(field->share[k] + scale * change[k], 0.0);
        field->price += field->share[k] > 0.0 ? price_of_shape(inquiry, s.product[k][k]) : 0.0;
    }
    field->price += field->price > 0.0 ? H2AD_FAULT_PRICE : 0.0;
    return h2ad_max(squares, 0.0);
}

/* Each column of the factor's inverse, by forward substitution. */
double h2ad_field_whitener(const h2ad_inquiry *inquiry, const h2ad_field *field,
                           const double *powers, h2ad_band *band) {
    const size_t n = band->size;
    const double *factor = factor_of(inquiry, field);
    h2ad_logs determinant = H2AD_NO_LOGS;
    band->order = band->size - 1;
    memset(band->diagonals.re, 0, n * n * sizeof(double));
    memset(band->diagonals.im, 0, n * n * sizeof(double));
    for (size_t j = 0; j < n; j++) {
        double *column = band->diagonals.re + j;
        for (size_t i = j; i < n; i++) {
            double sum = i == j ? 1.0 / sqrt(powers[j]) : 0.0;
            for (size_t k = j; k < i; k++) {
                sum -= factor[i * n + k] * column[(k - j) * (n + 1)];
            }
            column[(i - j) * (n + 1)] = sum / factor[i * (n + 1)];
        }
        h2ad_add_log(&determinant, column[0] * column[0]);
    }
    return h2ad_sum_of_logs(determinant);
}
