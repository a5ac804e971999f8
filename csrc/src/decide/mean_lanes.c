/* Hotelling's statistic is m^H R^-1 m. Conjugate gradients approach it from below, a strong
 * eigenvalue a step, in a fraction of the time that a factorisation takes. */
#include "decide/receiver.h"

#include "core/method.h"
#include "decide/policy.h"
#include "numerics/form.h"
#include "numerics/tails.h"

/* A step is idle if it gains under this share of what chance gives all directions. */
static const double IDLE = 0.1;

typedef struct descent {
    size_t n, padded;
    h2ad_split matrix, residual, direction, product;
    double square; /* of the residual */
} descent;

static void multiply(const descent *d) {
    if (d->n == d->padded) {
        h2ad_adjoint_product(d->n, (int)d->n, d->n, d->matrix, d->direction, d->product);
        return;
    }
    double *restrict re = d->product.re;
    double *restrict im = d->product.im;
    h2ad_clear(d->padded, d->product);
    for (size_t j = 0; j < d->n; j++) {
        const h2ad_split row = h2ad_split_at(d->matrix, j * d->n);
        const h2ad_complex x = {d->direction.re[j], d->direction.im[j]};
        for (size_t i = 0; i < d->n; i++) {
            re[i] += row.re[i] * x.re + row.im[i] * x.im;
            im[i] += row.re[i] * x.im - row.im[i] * x.re;
        }
    }
}

/* to = a x + b to */
static void combine(size_t padded, double a, h2ad_split x, double b, h2ad_split to) {
    for (size_t i = 0; i < padded; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            to.re[i + l] = a * x.re[i + l] + b * to.re[i + l];
            to.im[i + l] = a * x.im[i + l] + b * to.im[i + l];
        }
    }
}

/* Returns what the step adds to the statistic. */
static double step(descent *d) {
    multiply(d);
    const double curvature = h2ad_dot(d->padded, d->direction, d->product).re;
    if (!(curvature > 1e-200)) {
        return 0.0;
    }
    const double before = d->square;
    const double length = before / curvature;
    combine(d->padded, -length, d->product, 1.0, d->residual);
    d->square = h2ad_dot(d->padded, d->residual, d->residual).re;
    combine(d->padded, 1.0, d->residual, d->square / before, d->direction);
    return length * before;
}

static double surprise(double statistic, double channels, double others) {
    const double odds = statistic / h2ad_max(1.0 - statistic, 1e-12);
    return h2ad_fisher_nats(channels, others, odds * others / channels);
}

static double look_surprise(descent *d, h2ad_split mean, double snapshots) {
    const double n = (double)d->n;
    h2ad_clear(d->padded, d->residual);
    memcpy(d->residual.re, mean.re, d->n * sizeof(double));
    memcpy(d->residual.im, mean.im, d->n * sizeof(double));
    h2ad_copy(d->padded, d->residual, d->direction);
    const double whole = d->square = h2ad_dot(d->padded, d->residual, d->residual).re;
    double statistic = step(d);
    /* With few snapshots R has no inverse, and only the mean's own direction can be tested. */
    if (snapshots < 2.0 * n) {
        return surprise(statistic, n, snapshots - 1.0);
    }
    /* Chance gives each strong direction 1 / T, so two steps of far less end the descent. */
    const int most = h2ad_min_int((int)d->n, 2 * H2AD_MAX_SOURCES);
    for (int steps = 1, idle = 0; steps < most && idle < 2 && d->square > 1e-20 * whole; steps++) {
        const double gain = step(d);
        statistic += gain;
        idle = gain * snapshots < IDLE * n ? idle + 1 : 0;
    }
    return surprise(statistic, n, snapshots - n);
}

bool H2AD_VARIANT(h2ad_mean_stands_out)(const h2ad_looks *looks, h2ad_arena scratch) {
    const h2ad_layout *layout = &looks->covariance.layout;
    double nats = 0.0;
    for (int a = 0, first = 0; a < layout->apertures; first += layout->channels[a++]) {
        const size_t padded = h2ad_padded(layout->channels[a]);
        h2ad_arena own = scratch;
        descent d = {.n = layout->channels[a],
                     .padded = padded,
                     .matrix = h2ad_aperture(&looks->covariance, a)};
        d.residual = h2ad_take_split(&own, padded);
        d.direction = h2ad_take_split(&own, padded);
        d.product = h2ad_take_split(&own, padded);
        nats += look_surprise(&d, h2ad_split_at(looks->mean, first), looks->covariance.snapshots);
    }
    /* Each further look adds up to a nat by chance. */
    return nats > H2AD_RECEIVER_NATS + (layout->apertures - 1);
}
