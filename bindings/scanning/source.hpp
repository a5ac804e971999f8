// One transmitter, as a scan follows it from slice to slice.
#pragma once

#include <limits>
#include <map>
#include <utility>

#include "fit.hpp"

namespace h2ad::scan {

// From one time to another, or from one bin to another.
template <typename Number> struct Span {
    Number first = std::numeric_limits<Number>::max();
    Number last = std::numeric_limits<Number>::lowest();

    bool empty() const { return first > last; }
    void cover(const Span &other) {
        first = std::min(first, other.first);
        last = std::max(last, other.last);
    }
    bool near(const Span &other, Number gap) const {
        return !empty() && !other.empty() && first <= other.last + gap && other.first <= last + gap;
    }
};

// Sums over some of a source's cells.
struct Sums {
    Vector covariance; // of the channels as they were recorded
    double frames = 0, power = 0, noise = 0, clipped = 0;

    template <typename Number> void add(const Number *matrix, size_t entries) {
        covariance.resize(std::max(entries, covariance.size()));
        for (size_t i = 0; i < entries; i++) {
            covariance[i] += Complex(matrix[i]);
        }
    }
    void add(const Sums &other) {
        add(other.covariance.data(), other.covariance.size());
        frames += other.frames;
        power += other.power;
        noise += other.noise;
        clipped += other.clipped;
    }
};

struct Bin {
    Sums alone, shared;
    Span<double> time;
};

// What has been heard of a source since its last row.
struct Row {
    int id = 0;
    std::map<int, Bin> bins;
    Vector signature;
    std::vector<Vector> companions; // the signatures of sources in or beside its cells
    bool continues = false;
};

struct Source {
    static constexpr size_t MOST_COMPANIONS = 8;

    Row row;
    Vector response;        // the weighted sum whose direction is the signature
    double information = 0; // each dimension of the signature is in error by its inverse
    Vector anchor;          // the signature when the row was young
    int slices_alone = 0;

    Span<double> time;
    Span<int> extent;                             // all the bins that it has had
    Span<int> pooled;                             // those of pools that it explains...
    long pooled_until = -1;                       // ...up to this slice
    std::vector<std::pair<long, Span<int>>> past; // its bins in the last slices that it was heard
    long heard = -1;
    int peak_bin = 0;
    double peak = 0;  // its strongest cell, over the noise
    double level = 0; // its strongest cell's power a frame in a slice, averaged
    double evidence = 0;
    int silent = 0;
    bool ended = false, gone = false;

    Span<int> offered, claimed; // in the present slice

    const Vector &signature() const { return row.signature; }

    Span<int> reach(long slice) const {
        Span<int> bins = slice <= pooled_until || past.empty() ? pooled : Span<int>();
        for (const auto &[when, span] : past) {
            bins.cover(span);
        }
        return bins;
    }

    int patience() const {
        const double faint = past.empty() ? 0 : 1 / (1 + std::pow(evidence / FAINT_EVIDENCE, 2));
        return SILENT_SLICES + static_cast<int>(faint * (MOST_SILENT_SLICES - SILENT_SLICES));
    }

    bool same_signature(const Source &other) const {
        const double freedom = static_cast<double>(response.size()) - 1;
        const double error = 1 / information + 1 / other.information;
        return apart(signature(), other.signature()) <
               SAME_SIGNATURE + gamma_quantile(freedom, SAME_DEVIATES) * error;
    }

    void meet(const Source &other) {
        auto &known = row.companions;
        const auto same = std::find_if(known.begin(), known.end(), [&](const Vector &signature) {
            return apart(signature, other.signature()) < TURNED;
        });
        if (same != known.end()) {
            *same = other.signature();
        } else if (known.size() < MOST_COMPANIONS) {
            known.push_back(other.signature());
        }
    }

    void absorb(Source &other) {
        for (const auto &[bin, sums] : other.row.bins) {
            Bin &ours = row.bins[bin];
            ours.alone.add(sums.alone);
            ours.shared.add(sums.shared);
            ours.time.cover(sums.time);
        }
        for (Vector &companion : other.row.companions) {
            if (row.companions.size() < MOST_COMPANIONS) {
                row.companions.push_back(std::move(companion));
            }
        }
        time.cover(other.time);
        extent.cover(other.extent);
        peak = std::max(peak, other.peak);
        other.gone = true;
    }
};

} // namespace h2ad::scan
