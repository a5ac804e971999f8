// Which of some known signatures a cell holds, and whether it holds another.
//
// A signature is a source's unit response in channels whose noise is white. No array is assumed,
// and no level of the noise: that is what the signatures leave.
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
using Small = std::array<std::array<Complex, MOST_SHARING>, MOST_SHARING>;

// Invert a positive matrix in place by Gauss-Jordan elimination, and return its determinant.
inline double invert(Small &m, int k) {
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

inline Complex product(const Small &a, const Small &b, int i, int j, int k) {
    Complex sum;
    for (int m = 0; m < k; m++) {
        sum += times(a[i][m], b[m][j]);
    }
    return sum;
}

// The model R = V P V^H + noise I, with any P, for some of the candidates as the columns of V.
struct Fit {
    int count = 0;
    std::array<int, MOST_SHARING> chosen{};
    std::array<double, MOST_SHARING> power{}; // summed over the channels
    Small dual{};                             // (V^H V)^-1
    double noise = 0;                         // in one channel
    double score = -INFINITY;                 // the log-likelihood, less each source's price
    bool explained = true;
    bool one_waveform = false; // its two signatures make one between them

    int place_of(int candidate) const {
        return static_cast<int>(std::find(chosen.begin(), chosen.begin() + count, candidate) -
                                chosen.begin());
    }
    Fit with(int candidate) const {
        Fit more = *this;
        more.chosen[more.count++] = candidate;
        return more;
    }
    Fit without(int place) const {
        Fit fewer = *this;
        fewer.chosen[place] = chosen[--fewer.count];
        return fewer;
    }
};

class Fitter {
  public:
    explicit Fitter(int channels) : n_(channels), most_(std::min(channels - 1, MOST_SHARING)) {
        for (int k = 0; k <= most_; k++) {
            freedom_[k] = (n_ * n_ - k * k - 1) / 2.0;
            limit_[k] = gamma_quantile(freedom_[k], NEW_SOURCE_DEVIATES);
        }
    }

    // John's test of sphericity. Over 1, there is more in a cell than noise.
    double loudness(const Cell &cell) const {
        const double uneven = cell.uneven * cell.uneven;
        return cell.trace > 0 ? misfit(cell, 0, cell.trace / n_ + cell.slack, 0, uneven) : 0;
    }

    // About what a cell that is only just loud tells of a signature.
    double least_information() const { return limit_[0] - freedom_[0]; }

    void load(const Cell &cell) {
        cell_ = cell;
        signatures_.clear();
        prices_.clear();
        images_.clear();
    }

    void offer(const Vector &signature, double price) {
        prices_.push_back(price);
        signatures_.push_back(signature.data());
        images_.resize(images_.size() + n_);
        cell_.apply(signature.data(), cell_.slack, &images_[images_.size() - n_]);
    }

    // Stepwise selection: add, drop or exchange a candidate while the score rises.
    Fit best() const {
        Fit fit = judged(Fit());
        const int candidates = static_cast<int>(signatures_.size());
        for (int round = 0; round < std::min(2 * candidates - 1, 2 * MOST_SHARING); round++) {
            const Fit from = fit;
            const auto consider = [&](const Fit &trial) {
                const Fit other = judged(trial);
                fit = other.score > fit.score ? other : fit;
            };
            for (int c = 0; c < candidates; c++) {
                if (from.place_of(c) < from.count) {
                    if (from.count > 1) {
                        consider(from.without(from.place_of(c)));
                    }
                    continue;
                }
                if (from.count < most_) {
                    consider(from.with(c));
                }
                for (int place = 0; from.count > 1 && place < from.count; place++) {
                    consider(from.without(place).with(c));
                }
            }
            if (!(fit.score > from.score)) {
                break;
            }
        }
        if (fit.one_waveform) {
            // The likelier takes it, and so learns the signature that it was a mixture of.
            const Fit first = judged(fit.without(1)), second = judged(fit.without(0));
            const bool explained = fit.explained;
            fit = first.score > second.score ? first : second;
            fit.explained = explained;
        }
        return fit;
    }

    // The nats that one of the fit's sources earns beyond its price.
    double evidence(const Fit &fit, int place) const {
        return std::min(fit.score - judged(fit.without(place)).score, cell_.snapshots * n_);
    }

    // (R - noise I) w, for the weights w that pass one source and null the others. Where sources
    // are uncorrelated, this is that source's true response times its power. What it has of a
    // stronger one may be a chance correlation, and is shrunk.
    void response(const Fit &fit, int place, Complex *out) const {
        std::fill_n(out, n_, Complex());
        for (int m = 0; m < fit.count; m++) {
            const Complex *v = signatures_[fit.chosen[m]], *y = image(fit.chosen[m]);
            for (int i = 0; i < n_; i++) {
                out[i] += times(y[i] - (fit.noise + cell_.slack) * v[i], fit.dual[m][place]);
            }
        }
        if (fit.count > 1) {
            shrink(fit, place, fit.power[place], out);
        }
    }

    // The fit of one source of any signature, if that is nearly all that the cell holds, and is
    // most of what the other cell does. Unless there are `echoes`, it must be further from the
    // `known` one than a second source could have turned it. No candidate may have been offered.
    Fit like(const Cell &other, const Vector &known, bool echoes) {
        const Vector signature = dominant(Fit());
        offer(signature, 0);
        Fit fit = judged(Fit().with(0));
        Vector image(n_);
        other.apply(signature.data(), -other.trace / n_, image.data());
        const double share = dot(signature.data(), image.data(), n_).real() / other.uneven;
        const double largest = fit.power[0] + fit.noise;
        const double rest = cell_.squares - largest * largest - (n_ - 1) * fit.noise * fit.noise;
        const double second = std::sqrt(std::max(rest, 0.0)) / largest;
        const bool one = (fit.explained || second < ECHO) &&
                         (echoes || apart(signature, known) > SAME_SIGNATURE + 2 * second);
        fit.explained = true;
        fit.count = std::isfinite(fit.score) && one && share > (1 - GRADUAL) * (n_ - 1) / n_;
        return fit;
    }

    struct Newcomer {
        Vector signature; // empty if the cell has no room for another source
        bool alone;       // it explains the cell by itself
    };

    // The source of what a fit leaves.
    Newcomer newcomer(const Fit &fit) {
        Vector alone = dominant(Fit());
        offer(alone, CLAIM_PRICE);
        const Fit single = judged(Fit().with(static_cast<int>(signatures_.size()) - 1));
        signatures_.pop_back();
        prices_.pop_back();
        images_.resize(images_.size() - n_);
        if (fit.count == 0 || (single.explained && single.score > fit.score + CLAIM_PRICE)) {
            return {finite(std::move(alone)), single.explained};
        }
        if (fit.count == most_) {
            return {{}, false};
        }
        const Vector weights = dominant(fit);
        Vector found(n_);
        cell_.apply(weights.data(), 0, found.data());
        const int left = n_ - fit.count;
        const double along = dot(weights.data(), found.data(), n_).real();
        const double noise = (fit.noise * left - along) / (left - 1);
        cell_.apply(weights.data(), -noise, found.data());
        shrink(fit, -1, along, found.data());
        return {finite(unit(found)), false};
    }

  private:
    static Vector finite(Vector v) { return std::isfinite(v[0].real()) ? v : Vector(); }

    const Complex *image(int candidate) const {
        return &images_[static_cast<size_t>(candidate) * n_];
    }

    // A signature that is a little off leaves that much of its source outside its span.
    static double excused(const Cell &cell, double coupling) {
        return std::clamp(coupling, 0.0, SIGNATURE_SLACK * cell.slack);
    }

    // The score test of a fit: what couples its subspace to the rest, and how uneven the rest is.
    // For noise it has a gamma distribution, whose mean the slack lowers. It is over its limit.
    double misfit(const Cell &cell, int k, double loaded, double coupling, double uneven) const {
        const double turned = coupling / (loaded + (SIGNATURE_SLACK - 1) * cell.slack);
        const double rest =
            std::max(std::sqrt(std::max(uneven, 0.0)) - excused(cell, coupling), 0.0) / loaded;
        const double nats = cell.snapshots * (turned + rest * rest / 2);
        const double kept = 1 - cell.slack / loaded;
        return nats / (limit_[k] - freedom_[k] * (1 - kept * kept));
    }

    Fit judged(Fit fit) const {
        const int k = fit.count;
        Small &dual = fit.dual, within, twice, projected;
        for (int i = 0; i < k; i++) {
            const Complex *v = signatures_[fit.chosen[i]], *y = image(fit.chosen[i]);
            for (int j = 0; j <= i; j++) {
                dual[i][j] = i == j ? 1 : dot(v, signatures_[fit.chosen[j]], n_);
                within[i][j] = dot(v, image(fit.chosen[j]), n_);
                twice[i][j] = dot(y, image(fit.chosen[j]), n_);
                for (Small *m : {&dual, &within, &twice}) {
                    (*m)[j][i] = std::conj((*m)[i][j]);
                }
            }
        }
        Small inverse = within;
        const double spread = invert(dual, k), volume = invert(inverse, k);
        fit.score = -INFINITY;
        if (spread < SAME_SIGNATURE || !(volume > 0)) {
            return fit;
        }
        double left = cell_.trace + n_ * cell_.slack, coupling = 0;
        double squares = cell_.squares + cell_.slack * (cell_.trace + left);
        for (int i = 0; i < k; i++) {
            for (int j = 0; j < k; j++) {
                projected[i][j] = product(dual, within, i, j, k);
            }
        }
        for (int i = 0; i < k; i++) {
            left -= projected[i][i].real();
            coupling += (product(inverse, twice, i, i, k) - projected[i][i]).real();
            squares += product(projected, projected, i, i, k).real();
            squares -= 2 * product(dual, twice, i, i, k).real();
        }
        const double loaded = left / (n_ - k);
        for (int i = 0; i < k; i++) {
            fit.power[i] = (product(projected, dual, i, i, k) - loaded * dual[i][i]).real();
            if (!(fit.power[i] > 0 && loaded > 0)) {
                return fit;
            }
        }
        fit.noise = std::max(loaded - cell_.slack - excused(cell_, coupling) / (n_ - k), 0.0);
        fit.explained = misfit(cell_, k, loaded, coupling, squares - left * loaded) <= 1;
        const double determinant = volume / spread;
        fit.score =
            -cell_.snapshots * ((k ? std::log(determinant) : 0) + (n_ - k) * std::log(loaded));
        for (int i = 0; i < k; i++) {
            fit.score -= prices_[fit.chosen[i]];
        }
        fit.one_waveform = false;
        if (k == 2) {
            const double mean = (projected[0][0] + projected[1][1]).real() / 2;
            const double second =
                determinant / (mean + std::sqrt(std::max(mean * mean - determinant, 0.0)));
            fit.one_waveform = second < loaded * (1 + SECOND_DEVIATES / std::sqrt(cell_.snapshots));
        }
        return fit;
    }

    // How much of each of a fit's signatures makes up the part of `x` in their span.
    std::array<Complex, MOST_SHARING> coefficients(const Fit &fit, const Complex *x) const {
        std::array<Complex, MOST_SHARING> weights{};
        for (int m = 0; m < fit.count; m++) {
            const Complex along = dot(signatures_[fit.chosen[m]], x, n_);
            for (int i = 0; i < fit.count; i++) {
                weights[i] += times(fit.dual[i][m], along);
            }
        }
        return weights;
    }

    void subtract(const Fit &fit, int place, Complex weight, Complex *x) const {
        for (int c = 0; c < n_; c++) {
            x[c] -= times(weight, signatures_[fit.chosen[place]][c]);
        }
    }

    // Wiener's shrinkage of what the response `x` of a source of this power has of the others.
    void shrink(const Fit &fit, int own, double power, Complex *x) const {
        const auto weights = coefficients(fit, x);
        for (int m = 0; m < fit.count; m++) {
            const double chance = m == own ? 0 : CHANCE_CORRELATION * fit.power[m];
            subtract(fit, m, weights[m] * (chance / (chance + power)), x);
        }
    }

    void project_out(const Fit &fit, Vector &x) const {
        const auto weights = coefficients(fit, x.data());
        for (int m = 0; m < fit.count; m++) {
            subtract(fit, m, weights[m], x.data());
        }
    }

    // The strongest direction outside a fit's subspace, by power iteration. The start has no
    // symmetry, and the shift takes away most of the noise without making any eigenvalue dominant
    // that was not.
    Vector dominant(const Fit &fit) const {
        Vector x(n_), next(n_);
        for (int i = 0; i < n_; i++) {
            x[i] = std::polar(1.0, i * i * 0.7);
        }
        project_out(fit, x);
        const double shift = -0.5 * (fit.count ? fit.noise : cell_.trace / n_);
        for (int step = 0; step < 64; step++) {
            cell_.apply(x.data(), shift, next.data());
            project_out(fit, next);
            std::swap(x, next);
            x = unit(std::move(x));
            if (step > 2 && apart(x, next) < 1e-6) {
                break;
            }
        }
        return x;
    }

    int n_, most_;
    std::array<double, MOST_SHARING + 1> freedom_{}, limit_{};
    Cell cell_;
    std::vector<const Complex *> signatures_;
    std::vector<double> prices_;
    Vector images_; // each signature times R + slack I
};

} // namespace h2ad::scan
