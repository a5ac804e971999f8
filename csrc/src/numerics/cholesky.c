#include "numerics/cholesky.h"

#include <math.h>

static bool usable(double pivot, double diagonal) {
    return pivot > 1e-14 * diagonal && pivot > 0.0;
}

bool h2ad_cholesky(int n, double *matrix) {
    for (int j = 0; j < n; j++) {
        double *top = matrix + (size_t)j * n;
        double pivot = top[j];
        for (int k = 0; k < j; k++) {
            pivot -= top[k] * top[k];
        }
        if (!usable(pivot, top[j])) {
            return false;
        }
        top[j] = sqrt(pivot);
        const double inverse = 1.0 / top[j];
        for (int i = j + 1; i < n; i++) {
            double *row = matrix + (size_t)i * n;
            double sum = row[j];
            for (int k = 0; k < j; k++) {
                sum -= row[k] * top[k];
            }
            row[j] = sum * inverse;
        }
    }
    return true;
}

bool h2ad_cholesky_complex(int n, h2ad_split matrix) {
    for (int j = 0; j < n; j++) {
        const h2ad_split top = h2ad_split_at(matrix, (size_t)j * n);
        double pivot = top.re[j];
        for (int k = 0; k < j; k++) {
            pivot -= top.re[k] * top.re[k] + top.im[k] * top.im[k];
        }
        if (!usable(pivot, top.re[j])) {
            return false;
        }
        top.re[j] = sqrt(pivot);
        top.im[j] = 0.0;
        const double inverse = 1.0 / top.re[j];
        for (int i = j + 1; i < n; i++) {
            const h2ad_split row = h2ad_split_at(matrix, (size_t)i * n);
            double re = row.re[j];
            double im = row.im[j];
            for (int k = 0; k < j; k++) {
                re -= row.re[k] * top.re[k] + row.im[k] * top.im[k];
                im -= row.im[k] * top.re[k] - row.re[k] * top.im[k];
            }
            row.re[j] = re * inverse;
            row.im[j] = im * inverse;
        }
    }
    return true;
}

void h2ad_cholesky_solve(int n, const double *factor, double *x) {
    for (int i = 0; i < n; i++) {
        const double *row = factor + (size_t)i * n;
        double sum = x[i];
        for (int k = 0; k < i; k++) {
            sum -= row[k] * x[k];
        }
        x[i] = sum * (1.0 / row[i]); /* so the division need not wait for the sum */
    }
    for (int i = n - 1; i >= 0; i--) {
        const double *row = factor + (size_t)i * n;
        const double solved = x[i] *= 1.0 / row[i];
        for (int k = 0; k < i; k++) {
            x[k] -= row[k] * solved;
        }
    }
}

void h2ad_cholesky_solve_complex(int n, h2ad_split factor, h2ad_split x) {
    for (int i = 0; i < n; i++) {
        const h2ad_split row = h2ad_split_at(factor, (size_t)i * n);
        double re = x.re[i];
        double im = x.im[i];
        for (int k = 0; k < i; k++) {
            re -= row.re[k] * x.re[k] - row.im[k] * x.im[k];
            im -= row.re[k] * x.im[k] + row.im[k] * x.re[k];
        }
        x.re[i] = re / row.re[i];
        x.im[i] = im / row.re[i];
    }
    for (int i = n - 1; i >= 0; i--) {
        const h2ad_split row = h2ad_split_at(factor, (size_t)i * n);
        const double re = x.re[i] /= row.re[i];
        const double im = x.im[i] /= row.re[i];
        for (int k = 0; k < i; k++) {
            x.re[k] -= row.re[k] * re + row.im[k] * im;
            x.im[k] -= row.re[k] * im - row.im[k] * re;
        }
    }
}
