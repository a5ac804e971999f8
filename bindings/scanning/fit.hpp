// Which of some known signatures a cell holds, and whether it holds another.
//
// A signature is a source's unit response in channels whose noise is white. No array is assumed,
// and no level of the noise: that is what the signatures leave.
#pragma once

#include "algebra.hpp"

namespace h2ad::scan {

// The model R = V P V^H + noise I, with any P, for some of the candidates as the columns of V.
struct Fit {
    int count = 0;
    std::array<int, MOST_SHARING> chosen{};
    std::array<double, MOST_SHARING> power{}; // summed over the channels
    Small<MOST_SHARING> dual{};               // (V^H V)^-1
    double noise = 0;                         // in one channel
    double score = -INFINITY;                 // the log-likelihood, less each source's price
    bool explained = true;
    bool one_waveform = false; // its two signatures make one between them

    // The nats that one of its sources earns in a cell, before its price.
    double evidence(const Cell &cell, int place) const {
        const double left = cell.n - count + 1;
        const double ratio = power[place] / ((noise + cell.slack) * dual[place][place].real());
        const double bounded = std::min(ratio, 2 * left);
        return cell.snapshots * (left * std::log1p(bounded / left) - std::log1p(bounded));
    }

    int place_of(int candidate) const {
        int place = 0;
        while (place < count && chosen[place] != candidate) {
            place++;
        }
        return place;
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
        products_.clear();
    }

    void offer(const Vector &signature, double price) {
        const int place = static_cast<int>(signatures_.size());
        prices_.push_back(price);
        signatures_.push_back(signature.data());
        images_.resize(std::max(images_.size(), signatures_.size() * n_));
        cell_.apply(signature.data(), cell_.slack, &images_[static_cast<size_t>(place) * n_]);
        for (int other = 0; other <= place; other++) {
            products_.push_back({dot(signature.data(), signatures_[other], n_),
                                 dot(signature.data(), image(other), n_),
                                 dot(image(place), image(other), n_)});
        }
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
            if (!(fit.score > from.score) ||
                (fit.count == candidates && round + 1 == candidates && fit.explained)) {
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
        products_.resize(products_.size() - signatures_.size());
        signatures_.pop_back();
        prices_.pop_back();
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
        static_assert(MOST_SHARING == 3);
        fit.count == 0   ? judge<0>(fit)
        : fit.count == 1 ? judge<1>(fit)
        : fit.count == 2 ? judge<2>(fit)
                         : judge<3>(fit);
        return fit;
    }

    template <int k> void judge(Fit &fit) const {
        Small<k> dual, within, twice, projected;
        for (int i = 0; i < k; i++) {
            for (int j = 0; j < k; j++) {
                const int low = std::min(fit.chosen[i], fit.chosen[j]);
                const int high = std::max(fit.chosen[i], fit.chosen[j]);
                const Products &pair = products_[high * (high + 1) / 2 + low];
                const auto entry = [&](Complex z) {
                    return fit.chosen[i] == high ? z : std::conj(z);
                };
                dual[i][j] = entry(pair.plain);
                within[i][j] = entry(pair.once);
                twice[i][j] = entry(pair.twice);
            }
        }
        Small<k> inverse = within;
        const double spread = invert<k>(dual), volume = invert<k>(inverse);
        fit.score = -INFINITY;
        if (spread < SAME_SIGNATURE || !(volume > 0)) {
            return;
        }
        double left = cell_.trace + n_ * cell_.slack, coupling = 0;
        double squares = cell_.squares + cell_.slack * (cell_.trace + left);
        for (int i = 0; i < k; i++) {
            for (int j = 0; j < k; j++) {
                projected[i][j] = product<k>(dual, within, i, j);
            }
        }
        for (int i = 0; i < k; i++) {
            left -= projected[i][i].real();
            coupling += (product<k>(inverse, twice, i, i) - projected[i][i]).real();
            squares += product<k>(projected, projected, i, i).real();
            squares -= 2 * product<k>(dual, twice, i, i).real();
        }
        const double loaded = left / (n_ - k);
        for (int i = 0; i < k; i++) {
            fit.power[i] = (product<k>(projected, dual, i, i) - loaded * dual[i][i]).real();
            if (!(fit.power[i] > 0 && loaded > 0)) {
                return;
            }
        }
        fit.noise = std::max(loaded - cell_.slack - excused(cell_, coupling) / (n_ - k), 0.0);
        fit.explained = misfit(cell_, k, loaded, coupling, squares - left * loaded) <= 1;
        const double determinant = volume / spread;
        fit.score =
            -cell_.snapshots * ((k ? std::log(determinant) : 0) + (n_ - k) * std::log(loaded));
        for (int i = 0; i < k; i++) {
            fit.score -= prices_[fit.chosen[i]];
            std::copy(dual[i].begin(), dual[i].end(), fit.dual[i].begin());
        }
        fit.one_waveform = false;
        if constexpr (k == 2) {
            const double mean = (projected[0][0] + projected[1][1]).real() / 2;
            const double second =
                determinant / (mean + std::sqrt(std::max(mean * mean - determinant, 0.0)));
            fit.one_waveform = second < loaded * (1 + SECOND_DEVIATES / std::sqrt(cell_.snapshots));
        }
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

    // Of two signatures u and v: u^H v, u^H R v and u^H R^2 v, with the slack in R.
    struct Products {
        Complex plain, once, twice;
    };

    int n_, most_;
    std::array<double, MOST_SHARING + 1> freedom_{}, limit_{};
    Cell cell_;
    std::vector<const Complex *> signatures_;
    std::vector<double> prices_;
    std::vector<Products> products_; // the lower triangle, row by row
    Vector images_;                  // each signature times R + slack I
};

} // namespace h2ad::scan
