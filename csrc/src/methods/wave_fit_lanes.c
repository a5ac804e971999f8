#include "methods/wave_fit.h"

#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

/* The wave, and the wave times each channel's distance from the middle. */
static void make_wave(int n, double phase, h2ad_split wave, h2ad_split slope) {
    double step_re, step_im;
    h2ad_cis(phase / 360.0, &step_re, &step_im);
    double re = 1.0;
    double im = 0.0;
    for (int i = 0; i < (int)h2ad_padded(n); i++) {
        const double place = i - 0.5 * (n - 1);
        wave.re[i] = i < n ? re : 0.0;
        wave.im[i] = i < n ? im : 0.0;
        slope.re[i] = place * wave.re[i];
        slope.im[i] = place * wave.im[i];
        const double next = re * step_re - im * step_im;
        im = re * step_im + im * step_re;
        re = next;
    }
}

/* A^H x */
static void project(size_t padded, int count, h2ad_split waves, h2ad_split x, h2ad_split out) {
    for (int k = 0; k < count; k++) {
        const h2ad_complex overlap = h2ad_dot(padded, h2ad_split_at(waves, k * padded), x);
        out.re[k] = overlap.re;
        out.im[k] = overlap.im;
    }
}

/* Re(a^H b) */
static double real_dot(int count, h2ad_split a, h2ad_split b) {
    double sum = 0.0;
    for (int k = 0; k < count; k++) {
        sum += a.re[k] * b.re[k] + a.im[k] * b.im[k];
    }
    return sum;
}

/* Row k of `inverse` gets column k of G^-1. A slight loading lets two waves coincide. */
static void invert_gram(int n, int count, h2ad_split waves, h2ad_split gram, h2ad_split inverse) {
    const size_t padded = h2ad_padded(n);
    for (int k = 0; k < count; k++) {
        const h2ad_split row = h2ad_split_at(gram, (size_t)k * count);
        project(padded, k + 1, waves, h2ad_split_at(waves, k * padded), row);
        for (int j = 0; j < count; j++) {
            row.im[j] = j < k ? -row.im[j] : 0.0;
            inverse.re[k * count + j] = j == k;
            inverse.im[k * count + j] = 0.0;
        }
        row.re[k] *= count > 1 ? 1.0 + 1e-12 : 1.0;
    }
    h2ad_cholesky_complex(count, gram);
    for (int k = 0; k < count; k++) {
        h2ad_cholesky_solve_complex(count, gram, h2ad_split_at(inverse, (size_t)k * count));
    }
}

/* x^H M x, where row k of `matrix` is column k of M. */
static double quadratic(int count, h2ad_split matrix, h2ad_split x) {
    double sum = 0.0;
    for (int k = 0; k < count; k++) {
        const h2ad_split column = h2ad_split_at(matrix, (size_t)k * count);
        for (int j = 0; j < count; j++) {
            sum += x.re[j] * (column.re[j] * x.re[k] - column.im[j] * x.im[k]) +
                   x.im[j] * (column.re[j] * x.im[k] + column.im[j] * x.re[k]);
        }
    }
    return sum;
}

void H2AD_VARIANT(h2ad_fit_waves)(int n, h2ad_split matrix, int count, const double *phases,
                                  h2ad_arena *scratch, h2ad_wave_fit *fit) {
    const size_t padded = h2ad_padded(n);
    const size_t small = (size_t)count * count;
    const h2ad_split spare = h2ad_take_split(scratch, padded * n);
    const h2ad_split waves = h2ad_take_split(scratch, padded * count);
    const h2ad_split slopes = h2ad_take_split(scratch, padded * count);
    const h2ad_split product = h2ad_take_split(scratch, padded);
    const h2ad_split beams = h2ad_take_split(scratch, small); /* G's factor, then A^H R A */
    const h2ad_split inverse = h2ad_take_split(scratch, small);
    if (!scratch->base) {
        return;
    }
    const h2ad_split rows = h2ad_padded_matrix(n, matrix, spare);
    for (int k = 0; k < count; k++) {
        make_wave(n, phases[k], h2ad_split_at(waves, k * padded),
                  h2ad_split_at(slopes, k * padded));
    }
    invert_gram(n, count, waves, beams, inverse);
    for (int k = 0; k < count; k++) {
        h2ad_adjoint_product(padded, n, padded, rows, h2ad_split_at(waves, k * padded), product);
        project(padded, count, waves, product, h2ad_split_at(beams, (size_t)k * count));
    }
    fit->captured = real_dot(count * count, inverse, beams);
    const double spread = n * (n * (double)n - 1.0) / 12.0;
    for (int k = 0; k < count; k++) {
        project(padded, count, waves, h2ad_split_at(slopes, k * padded), product);
        fit->power[k] = quadratic(count, beams, h2ad_split_at(inverse, (size_t)k * count));
        fit->leverage[k] = inverse.re[k * count + k];
        fit->curvature[k] = h2ad_max(spread - quadratic(count, inverse, product), 1e-12 * spread);
    }
}
