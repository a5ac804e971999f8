/* Givens rotations to Hessenberg form, then the implicit QR algorithm with Wilkinson's shift. */
#include "numerics/schur.h"

#include "numerics/products.h"
#include "numerics/scalar.h"

enum { MOST_SWEEPS = 60 }; /* for each eigenvalue */

static h2ad_complex entry(int n, h2ad_split matrix, int row, int column) {
    return (h2ad_complex){matrix.re[row * n + column], matrix.im[row * n + column]};
}

static double size_of(h2ad_complex z) {
    return fabs(z.re) + fabs(z.im);
}

/* (x, y) becomes (conj(c) x + conj(s) y, c y - s x), for n pairs `stride` apart. */
static void rotate(int n, size_t stride, h2ad_split x, h2ad_split y, h2ad_complex c,
                   h2ad_complex s) {
    for (size_t i = 0; i < n * stride; i += stride) {
        const double x_re = x.re[i], x_im = x.im[i], y_re = y.re[i], y_im = y.im[i];
        x.re[i] = (c.re * x_re + c.im * x_im) + (s.re * y_re + s.im * y_im);
        x.im[i] = (c.re * x_im - c.im * x_re) + (s.re * y_im - s.im * y_re);
        y.re[i] = (c.re * y_re - c.im * y_im) - (s.re * x_re - s.im * x_im);
        y.im[i] = (c.re * y_im + c.im * y_re) - (s.re * x_im + s.im * x_re);
    }
}

/* The similarity in the plane of `row` and the next whose left factor turns (a, b) into (r, 0). */
static void eliminate(int n, h2ad_split matrix, int row, h2ad_complex a, h2ad_complex b) {
    const double square = (a.re * a.re + a.im * a.im) + (b.re * b.re + b.im * b.im);
    if (square < 1e-280) {
        return;
    }
    const double scale = 1.0 / sqrt(square);
    const h2ad_complex c = {a.re * scale, a.im * scale};
    const h2ad_complex s = {b.re * scale, b.im * scale};
    const h2ad_split across = h2ad_split_at(matrix, (size_t)row * n);
    const h2ad_split down = h2ad_split_at(matrix, row);
    rotate(n, 1, across, h2ad_split_at(across, n), c, s);
    rotate(n, n, down, h2ad_split_at(down, 1), (h2ad_complex){c.re, -c.im},
           (h2ad_complex){s.re, -s.im});
}

/* What is left there is rounding. Beside entries that are themselves nearly zero, it would steer
 * whole rotations. */
static void clear(int n, h2ad_split matrix, int row, int column) {
    matrix.re[row * n + column] = matrix.im[row * n + column] = 0.0;
}

/* Turn the entry below this one into zero. */
static void fold_up(int n, h2ad_split matrix, int row, int column) {
    eliminate(n, matrix, row, entry(n, matrix, row, column), entry(n, matrix, row + 1, column));
    clear(n, matrix, row + 1, column);
}

/* The eigenvalue of the 2 by 2 block that ends at `last` which is nearer to its last entry. */
static h2ad_complex shift_for(int n, h2ad_split matrix, int last) {
    const h2ad_complex a = entry(n, matrix, last - 1, last - 1);
    const h2ad_complex b = entry(n, matrix, last - 1, last);
    const h2ad_complex c = entry(n, matrix, last, last - 1);
    const h2ad_complex d = entry(n, matrix, last, last);
    const h2ad_complex half = {0.5 * (a.re - d.re), 0.5 * (a.im - d.im)};
    const double re = (half.re * half.re - half.im * half.im) + (b.re * c.re - b.im * c.im);
    const double im = 2.0 * half.re * half.im + (b.re * c.im + b.im * c.re);
    const double larger = sqrt(0.5 * (sqrt(re * re + im * im) + fabs(re))) + 1e-150;
    const double smaller = 0.5 * im / larger;
    const h2ad_complex root = {re >= 0.0 ? larger : smaller, re >= 0.0 ? smaller : larger};
    const double sign = half.re * root.re + half.im * root.im > 0.0 ? -1.0 : 1.0;
    return (h2ad_complex){d.re + (half.re + sign * root.re), d.im + (half.im + sign * root.im)};
}

/* Where the unreduced block that ends at `last` begins. It is cut off there. */
static int block_start(int n, h2ad_split matrix, int last, double negligible) {
    int first = last;
    while (first > 0 && size_of(entry(n, matrix, first, first - 1)) > negligible) {
        first--;
    }
    if (first > 0) {
        clear(n, matrix, first, first - 1);
    }
    return first;
}

static void sweep(int n, h2ad_split matrix, int first, int last, h2ad_complex shift) {
    const h2ad_complex corner = entry(n, matrix, first, first);
    eliminate(n, matrix, first, (h2ad_complex){corner.re - shift.re, corner.im - shift.im},
              entry(n, matrix, first + 1, first));
    for (int row = first + 1; row < last; row++) {
        fold_up(n, matrix, row, row - 1);
    }
}

bool h2ad_schur(int n, h2ad_split matrix) {
    double largest = 0.0;
    for (int i = 0; i < n * n; i++) {
        largest = h2ad_max(largest, size_of(entry(n, matrix, 0, i)));
    }
    for (int column = 0; column < n - 2; column++) {
        for (int row = n - 2; row > column; row--) {
            fold_up(n, matrix, row, column);
        }
    }
    for (int last = n - 1; last > 0; last--) {
        for (int count = 1;; count++) {
            const int first = block_start(n, matrix, last, 1e-15 * largest);
            if (first == last) {
                break;
            }
            if (count > MOST_SWEEPS) {
                return false;
            }
            /* A symmetry, such as a cyclic permutation's, can stall the usual shift. */
            h2ad_complex shift = shift_for(n, matrix, last);
            shift.re += count % 10 ? 0.0 : size_of(entry(n, matrix, last, last - 1));
            sweep(n, matrix, first, last, shift);
        }
    }
    return true;
}
