// The small vectors and matrices of a scan.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <complex>
#include <vector>

#include "policy.hpp"

namespace h2ad::scan {

using Complex = std::complex<double>;
using Entry = std::complex<float>;
using Vector = std::vector<Complex>;

// std::complex's own product calls a library to look for infinities.
inline Complex times(Complex a, Complex b) {
    return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}

inline double power_of(Complex a) {
    return a.real() * a.real() + a.imag() * a.imag();
}

inline Complex dot(const Complex *a, const Complex *b, int n) {
    Complex sum;
    for (int i = 0; i < n; i++) {
        sum += times(std::conj(a[i]), b[i]);
    }
    return sum;
}

inline Vector unit(Vector v) {
    const double norm = std::sqrt(dot(v.data(), v.data(), static_cast<int>(v.size())).real());
    for (Complex &entry : v) {
        entry /= norm;
    }
    return v;
}

// The squared sine of the angle between two unit vectors.
inline double apart(const Vector &a, const Vector &b) {
    return 1 - power_of(dot(a.data(), b.data(), static_cast<int>(a.size())));
}

// Wilson and Hilferty's quantile of the gamma distribution.
inline double gamma_quantile(double shape, double deviates) {
    const double root = 1 - 1 / (9 * shape) + deviates / (3 * std::sqrt(shape));
    return shape * root * root * root;
}

// A covariance R, and the noise that it is allowed beyond its own. Only its lower triangle is read,
// since rounding in the other would pass for a weak source.
struct Cell {
    const Entry *r = nullptr;
    int n = 0;
    double snapshots = 0, trace = 0, squares = 0, slack = 0;
    double uneven = 0; // the norm of R less its mean eigenvalue, which is about its sources' power

    Cell() = default;
    Cell(const Entry *matrix, int channels, double independent)
        : r(matrix), n(channels), snapshots(std::min(independent, MOST_SNAPSHOTS)) {
        double re = 0, im = 0;
        for (int i = 0; i < n; i++) {
            const Entry *row = r + static_cast<ptrdiff_t>(i) * n;
            for (int j = 0; j < i; j++) {
                re += static_cast<double>(row[j].real()) * row[j].real();
                im += static_cast<double>(row[j].imag()) * row[j].imag();
            }
            trace += row[i].real();
            squares += static_cast<double>(row[i].real()) * row[i].real();
        }
        squares += 2 * (re + im);
        uneven = std::sqrt(std::max(squares - trace * trace / n, 0.0));
        slack = DISTORTION * uneven;
    }

    // R v, plus `shift` v.
    void apply(const Complex *v, double shift, Complex *out) const {
        for (int i = 0; i < n; i++) {
            const Entry *row = r + static_cast<ptrdiff_t>(i) * n;
            Complex sum = (shift + row[i].real()) * v[i];
            for (int j = 0; j < i; j++) {
                sum += times(row[j], v[j]);
                out[j] += times(std::conj(row[j]), v[i]);
            }
            out[i] = sum;
        }
    }
};

// A square matrix with a row for each source of a cell.
template <int K> using Small = std::array<std::array<Complex, K>, K>;

// Invert a positive matrix in place by Gauss-Jordan elimination, and return its determinant.
template <int k> double invert(Small<k> &m) {
    double determinant = 1;
    for (int p = 0; p < k; p++) {
        const double pivot = m[p][p].real();
        if (!(pivot > 0)) {
            return 0;
        }
        determinant *= pivot;
        m[p][p] = 1;
        for (int j = 0; j < k; j++) {
            m[p][j] *= 1 / pivot;
        }
        for (int i = 0; i < k; i++) {
            if (i != p) {
                const Complex factor = m[i][p];
                m[i][p] = 0;
                for (int j = 0; j < k; j++) {
                    m[i][j] -= times(factor, m[p][j]);
                }
            }
        }
    }
    return determinant;
}

template <int k> Complex product(const Small<k> &a, const Small<k> &b, int i, int j) {
    Complex sum;
    for (int m = 0; m < k; m++) {
        sum += times(a[i][m], b[m][j]);
    }
    return sum;
}

} // namespace h2ad::scan
