// One transmitter, as a scan follows it from slice to slice.
#pragma once

#include <limits>
#include <map>
#include <set>
#include <utility>

#include "fit.hpp"

namespace h2ad::scan {

// From one time to another, or from one bin to another.
template <typename Number> struct Span {
    Number first = std::numeric_limits<Number>::max();
    Number last = std::numeric_limits<Number>::lowest();

    bool empty() const { return first > last; }
    Number length() const { return last - first; }
    bool holds(Number value) const { return first <= value && value <= last; }
    void cover(const Span &other) {
        first = std::min(first, other.first);
        last = std::max(last, other.last);
    }
    void narrow(const Span &other) {
        first = std::max(first, other.first);
        last = std::min(last, other.last);
    }
    bool near(const Span &other, Number gap) const {
        return !empty() && !other.empty() && first <= other.last + gap && other.first <= last + gap;
    }
};

// Sums over some of a source's cells.
struct Sums {
    Vector covariance; // of the channels as they were recorded
    double frames = 0, power = 0, noise = 0, clipped = 0;
    double variance = 0; // each cell's noise squared, over its frames that count

    template <typename Number> void add(const Number *matrix, size_t entries, double weight = 1) {
        covariance.resize(std::max(entries, covariance.size()));
        auto *sums = reinterpret_cast<double *>(covariance.data());
        const auto *parts = reinterpret_cast<const typename Number::value_type *>(matrix);
        for (size_t i = 0; i < 2 * entries; i++) {
            sums[i] += weight * parts[i];
        }
    }
    void add(const Sums &other) {
        add(other.covariance.data(), other.covariance.size());
        frames += other.frames;
        power += other.power;
        noise += other.noise;
        variance += other.variance;
        clipped += other.clipped;
    }
};

struct Bin {
    Sums alone, shared;
    Span<double> time; // of the cells within CORE of the strongest
    double strongest = 0;

    void cover(Span<double> when, double power) {
        time = CORE * power > strongest ? Span<double>() : time;
        strongest = std::max(strongest, power);
        if (power > CORE * strongest) {
            time.cover(when);
        }
    }
};

// A source in or beside another's cells.
struct Companion {
    Vector signature;
    double snr;  // the most of its cells
    bool covers; // it is older, and its core holds all of the other's
};

// What has been heard of a source since its last row.
struct Row {
    int id = 0;
    std::map<int, Bin> bins;
    Vector signature;
    std::map<int, Companion> companions;
    Span<int> common{0, std::numeric_limits<int>::max()}; // in the core of every slice
    bool continues = false;
};

// A signature as an estimate.
struct Estimate {
    Vector sum;             // weighted
    double information = 0; // each dimension of its direction is in error by the inverse of this

    void add(const Estimate &other, double kept = 1) {
        sum.resize(other.sum.size());
        for (size_t i = 0; i < sum.size(); i++) {
            sum[i] = kept * sum[i] + other.sum[i];
        }
        information = kept * information + other.information;
    }

    bool agrees(const Estimate &other, double tolerance, double deviates = SAME_DEVIATES) const {
        const double freedom = static_cast<double>(sum.size()) - 1;
        const double error = 1 / information + 1 / other.information;
        return apart(unit(sum), unit(other.sum)) <
               tolerance + gamma_quantile(freedom, deviates) * error;
    }
};

// What a source had in one slice.
struct Hearing {
    Span<double> time;
    Span<int> bins, core;
    int peak_bin = 0;
    double peak = 0,
           snr = 0; // of its strongest cell: the power a frame, and over a channel's noise
    double evidence = 0;
    bool alone = true;
    Estimate estimate;
};

struct Source {
    static constexpr size_t MOST_COMPANIONS = 12;

    int born = 0; // the order in which sources began
    Row row;
    Estimate recent, whole; // of the last slices, and of the row
    Estimate anchor;        // `recent` when the row was young
    long slices = 0;        // in which it was heard
    int slices_alone = 0;

    Span<double> time;
    Span<int> cores;                         // of all slices
    Span<double> usual;                      // its bins, averaged
    std::vector<Hearing> past;               // of the last slices in which it was heard
    long heard = -1;                         // the last of them
    long aimed = -1;                         // the last in which its signature jumped
    Span<int> pooled;                        // the bins of pools that it explains...
    long pooled_until = -1;                  // ...up to this slice
    double peak = 0;                         // the most of any slice
    double level = 0, snr = 0, evidence = 0; // averages of the slices' peak, snr and evidence
    int width = 0;                           // of its core in the slice that had its peak
    int silent = 0;
    std::set<int> distinct; // sources whose waveforms were in its last strongest cell
    long slices_drifting = 0;
    bool keyed = false; // it came on during the recording
    bool ended = false, gone = false;

    Span<int> core, offered, claimed; // in the present slice

    const Vector &signature() const { return row.signature; }

    double price(int bin) const { return CLAIM_PRICE + (core.holds(bin) ? 0 : SKIRT_PRICE); }

    int patience() const {
        const double doubt = past.empty() ? 0 : 1 / (1 + std::pow(evidence / FAINT_EVIDENCE, 2));
        return SILENT_SLICES + static_cast<int>(doubt * (MOST_SILENT_SLICES - SILENT_SLICES));
    }
    // Whether its signature changes across its band.
    bool drifts() const { return 4 * slices_drifting > slices; }
    // Of two sources that end together, only the lower can be a piece of the other.
    std::pair<int, double> rank() const {
        return {drifts() ? -born : std::numeric_limits<int>::min(), peak};
    }
    bool faint() const { return past.empty() || patience() > SILENT_SLICES; }

    // Begin a slice, and return the bins to look in. A narrow source must grow its skirts afresh,
    // so that it does not keep a weak neighbour that it once touched.
    Span<int> begin(long slice) {
        Span<int> skirts;
        core = faint() && (slice <= pooled_until || past.empty()) ? pooled : Span<int>();
        offered = claimed = {};
        for (const Hearing &hearing : past) {
            core.cover(hearing.core);
            skirts.cover(hearing.bins);
        }
        if (core.empty() || core.length() < WIDE_BINS) {
            return core;
        }
        skirts.cover(core);
        return skirts;
    }

    // It stands out, so it is known about this well. Its cells will say how much better.
    void aim(Vector direction, double information) {
        recent = {direction, information};
        for (Complex &entry : recent.sum) {
            entry *= information;
        }
        row.signature = std::move(direction);
    }

    void hear(Hearing hearing, long slice) {
        const double fresh = std::max(1 - MEMORY, 1.0 / static_cast<double>(++slices));
        const auto average = [&](double &mean, double value) {
            mean = past.empty() ? value : mean + fresh * (value - mean);
        };
        average(level, hearing.peak);
        average(snr, hearing.snr);
        average(evidence, hearing.evidence);
        average(usual.first, hearing.bins.first);
        average(usual.last, hearing.bins.last);
        recent.add(hearing.estimate, MEMORY);
        whole.add(hearing.estimate);
        width = hearing.peak > peak ? hearing.core.length() : width;
        peak = std::max(peak, hearing.peak);
        slices_alone = hearing.alone ? slices_alone + 1 : 0;
        time.cover(hearing.time);
        if (hearing.peak > CORE * peak) {
            cores.cover(hearing.core);
            row.common.narrow(hearing.core);
        }
        keyed = heard < 0 ? slice > 0 : keyed;
        heard = slice;
        silent = 0;
        if (past.size() >= SILENT_SLICES) {
            past.erase(past.begin());
        }
        past.push_back(std::move(hearing));
    }

    // Whether it has moved since its row began. Only a source that has been alone for as long as
    // its memory has a signature that is its own.
    bool turned(double slice) {
        if (slices_alone * (1 - MEMORY) < 2) {
            return false;
        }
        if (anchor.sum.empty()) {
            anchor = recent;
        }
        return time.length() > LEAST_TURNING_SLICES * slice &&
               !recent.agrees(anchor, TURNED, NEW_SOURCE_DEVIATES);
    }

    // How far its sidelobes may reach, too faint to be claimed.
    Span<int> surroundings() const {
        const double width = std::max(usual.length(), static_cast<double>(REACH_BINS));
        Span<int> bins{static_cast<int>(usual.first - width), static_cast<int>(usual.last + width)};
        bins.cover(cores);
        return bins;
    }

    bool told_from(const Source &other) const {
        return distinct.count(other.row.id) + other.distinct.count(row.id) > 0;
    }

    void meet(const Source &other, Span<int> bins) {
        const bool fresh = row.companions.count(other.row.id) == 0;
        Companion &companion = row.companions[other.row.id];
        // One that is new in this slice has no level yet.
        const double now = other.past.empty() ? INFINITY : other.past.back().snr;
        const double before = std::isfinite(companion.snr) ? companion.snr : 0;
        const bool covers = other.born < born && other.core.holds(bins.first) &&
                            other.core.holds(bins.last) && other.slices > slices + SILENT_SLICES;
        companion = {other.signature(), std::max(before, now),
                     covers && (fresh || companion.covers)};
        if (row.companions.size() > MOST_COMPANIONS) {
            const auto newest = std::prev(row.companions.end());
            row.companions.erase(std::prev(newest));
        }
    }

    // Whether it is shaped like a piece of another's sidelobes, or like the click of its edge.
    bool skirt_of(const Source &other, int bins, double slice) const {
        const double margin = 2 * slice;
        if (!(peak < SKIRT * other.peak) || time.first < other.time.first - margin ||
            time.last > other.time.last + margin) {
            return false;
        }
        const bool wide = cores.length() >= WIDE_BINS;
        if (time.length() < margin && width >= WIDE_BINS) {
            return true;
        }
        // Sidelobes fall with the square of the distance, or faster. The band's ends are
        // neighbours.
        const int gap = std::max(cores.first - other.cores.last, other.cores.first - cores.last);
        const double around = bins - cores.length() - other.cores.length() - gap;
        const double widths = std::min<double>(gap, around) / (other.cores.length() + 1);
        const bool explained = widths <= 0 || peak * widths * widths < SIDELOBE * other.peak;
        const bool keyed = other.keyed && time.length() > other.time.length() - slice;
        return gap <= 0 ||
               (explained && (wide || keyed || time.length() < slice / 2 || snr < FAINT_SKIRT)) ||
               other.level_beside(cores) > SKIRT_STEP * level;
    }

    // The most power a frame that it has had, on average, in the bins in or beside these.
    double level_beside(Span<int> bins) const {
        double most = 0;
        const auto end = row.bins.upper_bound(bins.last + 1);
        for (auto bin = row.bins.lower_bound(bins.first - 1); bin != end; ++bin) {
            const auto &[alone, shared, when, strongest] = bin->second;
            most = std::max(most, (alone.power + shared.power) / (alone.frames + shared.frames));
        }
        return most;
    }

    // Whether a piece that is shaped like another's skirt has its signature too.
    bool echoes(const Source &other, double slice) const {
        if (other.drifts() && snr < 2 * FAINT_SKIRT && time.length() > other.time.length() / 2) {
            return true;
        }
        // A click is heard over its own source, whose signature may then be a mixture.
        const bool click = cores.holds(other.cores.first) && time.length() < 3 * slice;
        // So may that of a faint, wide piece, where the skirts of others overlap it.
        const bool mixed = cores.length() >= WIDE_BINS && snr < 4 * FAINT_SKIRT;
        const double lasting = mixed ? TURNED : 2 * SAME_SIGNATURE;
        return !told_from(other) && whole.agrees(other.recent, click ? GRADUAL : lasting);
    }

    // Whether it lies among the cells of an older source whose signature changes across its band.
    bool piece_of(const Source &other, double slice) const {
        return other.drifts() && born > other.born && !told_from(other) &&
               other.usual.holds((cores.first + cores.last) / 2.0) &&
               time.last < other.time.last + 2 * slice;
    }

    // A chirp that flies back starts again elsewhere at once.
    bool succeeded_by(const Source &other, double slice) const {
        return cores.length() > width + 1 && other.time.first - time.last < 2 * slice &&
               time.last - other.time.first < 1.5 * slice && other.time.last >= time.last &&
               cores.near(other.cores, FLYBACK * (cores.length() + 1)) &&
               std::min(peak, other.peak) > SKIRT * std::max(peak, other.peak);
    }

    // Take another's cells, but not its signature or its place.
    void absorb(Source &other) {
        for (const auto &[bin, sums] : other.row.bins) {
            Bin &ours = row.bins[bin];
            ours.alone.add(sums.alone);
            ours.shared.add(sums.shared);
            ours.cover(sums.time, sums.strongest);
        }
        if (row.companions.size() + other.row.companions.size() <= MOST_COMPANIONS) {
            row.companions.merge(other.row.companions);
        }
        row.companions.erase(row.id);
        time.cover(other.time);
        if (other.peak > CORE * peak) {
            cores.cover(other.cores);
        }
        peak = std::max(peak, other.peak);
    }
};

} // namespace h2ad::scan
