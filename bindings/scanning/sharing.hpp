// Which sources each cell of a slice holds.
//
// Each source is offered the cells in and beside the bins that it lately had, and takes those that
// hold its signature. A cell may have several. What no source nearby explains starts a new one.
#pragma once

#include <list>

#include "source.hpp"

namespace h2ad::scan {

// Successive slices. The arrays are [slices][bins][...], as h2ad_cells writes them.
struct Chunk {
    int slices;
    const Entry *recorded, *whitened;
    const float *steps;
    const int *frames;
    const double *starts, *ends, *clipped, *steady;
    int *labels; // written: the source that stands out most in each cell, or 0

    double counted_frames(int slice) const { return frames[slice] * steadiness(slice); }
    double steadiness(int slice) const { return std::min(steady[slice] / STEADY, 1.0); }
};

// A frame of one bin counts as `alone` independent snapshots, and among others as `among`.
struct Independence {
    double alone, among;
};

class Sharing {
  public:
    // A bin of the present slice.
    struct Place {
        std::vector<Source *> offered;
        Fit fit;
        bool stale = false;
        bool drifted = false; // its source has it by `drift`, and not by its signature
    };

    std::list<Source> sources;
    int last_id = 0;

    Sharing(int bins, int channels, Independence independence)
        : bins_(bins), n_(channels), independence_(independence), fitter_(channels), places_(bins),
          pool_(static_cast<size_t>(channels) * channels) {}

    void survey(const Chunk &chunk) {
        chunk_ = chunk;
        cells_.resize(index(chunk.slices, 0));
        loudness_.resize(cells_.size());
        least_slack_.resize(chunk.slices);
        for (int s = 0; s < chunk.slices; s++) {
            double strongest = 0, total = 0;
            for (size_t i = index(s, 0); i < index(s + 1, 0); i++) {
                cells_[i] = Cell(chunk.whitened + i * pool_.size(), n_,
                                 independence_.alone * chunk.counted_frames(s));
                strongest = std::max(strongest, cells_[i].trace);
                total += cells_[i].trace;
            }
            least_slack_[s] =
                DYNAMIC_RANGE * strongest + CLIPPING * chunk.clipped[s] * total / bins_;
            for (size_t i = index(s, 0); i < index(s + 1, 0); i++) {
                cells_[i].slack += least_slack_[s];
                loudness_[i] = static_cast<float>(fitter_.loudness(cells_[i]));
            }
        }
    }

    // `at` is the slice's place in the chunk, and `slice` its number since the start.
    void share_out(int at, long slice) {
        at_ = at;
        slice_ = slice;
        for (int bin = 0; bin < bins_; bin++) {
            places_[bin].offered.clear();
            places_[bin].drifted = false;
            places_[bin].fit.count = 0;
            places_[bin].fit.score = -INFINITY;
            places_[bin].fit.explained = loudness_[index(at_, bin)] <= 1;
        }
        for (Source &source : sources) {
            if (const Span<int> bins = source.begin(slice); !source.ended && !bins.empty()) {
                offer(source, bins);
            }
        }
        spread();
        for (Source &source : sources) {
            drift(source);
        }
        start_loud_sources();
        start_faint_sources();
        spread();
    }

    const Cell &cell(int bin) const { return cells_[index(at_, bin)]; }
    const Place &place(int bin) const { return places_[bin]; }

    // With a bin's cell and its candidates.
    const Fitter &fitter(int bin) {
        load(cell(bin), places_[bin].offered, bin);
        return fitter_;
    }

  private:
    size_t index(int slice, int bin) const { return static_cast<size_t>(slice) * bins_ + bin; }

    void load(const Cell &which, const std::vector<Source *> &candidates, int bin) {
        fitter_.load(which);
        for (const Source *source : candidates) {
            fitter_.offer(source->signature(), source->price(bin));
        }
    }

    // Offer a source these bins too, and those between.
    void offer(Source &source, Span<int> bins) {
        const Span<int> had = source.offered;
        source.offered.cover(
            {std::max(bins.first - REACH_BINS, 0), std::min(bins.last + REACH_BINS, bins_ - 1)});
        for (int bin = source.offered.first; bin <= source.offered.last; bin++) {
            if (bin == had.first) {
                bin = had.last;
                continue;
            }
            places_[bin].offered.push_back(&source);
            places_[bin].stale = true;
            stale_.push_back(bin);
        }
    }

    // Fit the cells that have new candidates, and offer each source the bins beside its claims.
    void spread() {
        while (!stale_.empty()) {
            for (const int bin : stale_) {
                Place &place = places_[bin];
                if (std::exchange(place.stale, false) && !place.drifted) {
                    place.fit = fitter(bin).best();
                    for (int m = 0; place.fit.explained && m < place.fit.count; m++) {
                        place.offered[place.fit.chosen[m]]->claimed.cover({bin, bin});
                    }
                }
            }
            stale_.clear();
            for (Source &source : sources) {
                if (!source.claimed.empty()) {
                    offer(source, source.claimed);
                }
            }
        }
    }

    bool holds(int bin, const Source &source) const {
        const auto &[offered, fit, stale, drifted] = places_[bin];
        return fit.explained &&
               std::any_of(fit.chosen.begin(), fit.chosen.begin() + fit.count,
                           [&](int c) { return places_[bin].offered[c] == &source; });
    }

    // Echoes, and unequal delays, change a wide source's signature across its band. So it also
    // takes each cell that has one waveform, and is much like the cell before.
    void drift(Source &source) {
        int peak = -1;
        for (int bin = source.claimed.first; bin <= source.claimed.last; bin++) {
            peak = holds(bin, source) && (peak < 0 || signal(bin) > signal(peak)) ? bin : peak;
        }
        Span<int> band{peak, peak};
        while (band.first > 0 && signal(band.first - 1) > PLATEAU * signal(peak)) {
            band.first--;
        }
        while (peak >= 0 && band.last < bins_ - 1 &&
               signal(band.last + 1) > PLATEAU * signal(peak)) {
            band.last++;
        }
        for (int step = -1; step <= 1 && band.length() >= WIDE_BINS; step += 2) {
            // Past the band it may only fall, or it would climb into the next transmitter.
            double most = INFINITY;
            for (int bin = peak + step, last = peak;
                 bin >= 0 && bin < bins_ && std::abs(bin - last) <= REACH_BINS; bin += step) {
                most = band.holds(bin) ? most : std::min(most, RIPPLE * signal(last));
                const bool open =
                    signal(bin) < most &&
                    (!places_[bin].fit.explained ||
                     ((source.drifts() || places_[last].drifted) && in_a_piece(bin, source)));
                if (holds(bin, source) || (open && take_drifted(source, bin, last))) {
                    last = bin;
                }
            }
        }
    }

    // Whether a loud cell is only held by what may be a piece of this source.
    bool in_a_piece(int bin, const Source &source) const {
        const auto &[offered, fit, stale, drifted] = places_[bin];
        return loudness_[index(at_, bin)] > 1 && !drifted && fit.count == 1 &&
               offered[fit.chosen[0]]->born > source.born &&
               !offered[fit.chosen[0]]->told_from(source);
    }

    double signal(int bin) const { return cell(bin).uneven; }

    bool take_drifted(Source &source, int bin, int last) {
        fitter_.load(cell(bin));
        const Fit fit =
            fitter_.like(cell(last), source.signature(), source.drifts() || places_[last].drifted);
        if (fit.count == 0) {
            return false;
        }
        Place &place = places_[bin];
        place.drifted = true;
        source.claimed.cover({bin, bin});
        offer(source, {bin, bin});
        spread();
        place.fit = fit;
        const auto own = std::find(place.offered.begin(), place.offered.end(), &source);
        place.fit.chosen[0] = static_cast<int>(own - place.offered.begin());
        return true;
    }

    Source *start(Vector signature, Span<int> bins) {
        if (signature.empty()) {
            return nullptr;
        }
        Source &source = sources.emplace_back();
        source.born = source.row.id = ++last_id;
        source.core = bins;
        source.aim(std::move(signature), fitter_.least_information());
        return &source;
    }

    // A source that fades, or moves fast, has another signature in each slice. So a cell with one
    // waveform, where a known source has gone missing, is still that source's.
    Source *follow_change(int bin, const Vector &signature) {
        for (Source *source : places_[bin].offered) {
            const double strength = cell(bin).trace / chunk_.frames[at_] / source->level;
            if (source->past.empty() || source->aimed == slice_ || !source->core.holds(bin) ||
                places_[source->past.back().peak_bin].fit.explained || strength < SKIRT ||
                apart(signature, source->signature()) > GRADUAL) {
                continue;
            }
            source->aim(signature, fitter_.least_information());
            source->aimed = slice_;
            for (int other = source->offered.first; other <= source->offered.last; other++) {
                places_[other].stale = true;
                stale_.push_back(other);
            }
            return source;
        }
        return nullptr;
    }

    void start_loud_sources() {
        std::vector<int> open;
        for (int bin = 0; bin < bins_; bin++) {
            if (!places_[bin].fit.explained) {
                open.push_back(bin);
            }
        }
        std::sort(open.begin(), open.end(),
                  [&](int a, int b) { return cell(a).trace > cell(b).trace; });
        // A cell of one waveform gives a true signature, and one with no known source a mixture.
        enum { PURE, BESIDE_A_SOURCE, ANY };
        for (const int kind : {PURE, BESIDE_A_SOURCE, ANY}) {
            for (const int bin : open) {
                int tries =
                    kind != BESIDE_A_SOURCE || places_[bin].fit.count > 0 ? MOST_SHARING : 0;
                while (tries > 0 && explain(bin, kind != PURE)) {
                    tries--;
                }
            }
        }
    }

    // Give a cell that is not explained a further source, and return whether that helped.
    bool explain(int bin, bool mixed) {
        const Fit &fit = places_[bin].fit;
        if (fit.explained) {
            return false;
        }
        fitter(bin);
        auto [signature, alone] = fitter_.newcomer(fit);
        if (signature.empty() || !(alone || mixed)) {
            return false;
        }
        const double before = fit.score;
        Source *source = alone ? follow_change(bin, signature) : nullptr;
        source = source != nullptr ? source : start(std::move(signature), {bin, bin});
        offer(*source, {bin, bin});
        spread();
        drift(*source);
        return fit.score > before;
    }

    // Pools look ahead, so that a source has its signature in time for its first cell.
    void start_faint_sources() {
        for (const Pool &pool : POOLS) {
            for (int first = 0; at_ % pool.slices == 0 && first < bins_; first += pool.bins) {
                search(pool, first);
            }
        }
        for (int s = at_; s < std::min(at_ + 2, chunk_.slices); s++) {
            for (int bin = 0; bin < bins_; bin++) {
                const float loudness = loudness_[index(s, bin)];
                if (loudness < PULSE_LOUDNESS || loudness > 1 || places_[bin].fit.count > 0) {
                    continue;
                }
                for (const Pool &pool : PULSE_POOLS) {
                    const int last = s < at_ + pool.slices ? std::min(bin, bins_ - pool.bins) : -1;
                    for (int first = std::max(bin - pool.bins + 1, 0); first <= last; first++) {
                        search(pool, first);
                    }
                }
            }
        }
    }

    // The sum of the cells that are not loud.
    Cell pooled(int end, Span<int> bins) {
        float *__restrict sum = reinterpret_cast<float *>(pool_.data());
        const size_t floats = 2 * pool_.size();
        double slack = 0, power = 0, variance = 0;
        std::fill_n(sum, floats, 0.0F);
        for (int s = at_; s < end; s++) {
            for (size_t i = index(s, bins.first); i <= index(s, bins.last); i++) {
                if (loudness_[i] <= 1) {
                    const float *__restrict part = reinterpret_cast<const float *>(cells_[i].r);
                    for (size_t j = 0; j < floats; j++) {
                        sum[j] += part[j];
                    }
                    power += cells_[i].trace;
                    variance += cells_[i].trace * cells_[i].trace / chunk_.counted_frames(s);
                    slack += least_slack_[s];
                }
            }
        }
        const double frames = variance > 0 ? power * power / variance : 0;
        const auto [alone, among] = independence_;
        Cell cell(pool_.data(), n_, frames * (among + (alone - among) / (bins.length() + 1)));
        cell.slack += slack;
        return cell;
    }

    // Start a source if a pool needs one, and wait for those that explain it.
    void search(const Pool &pool, int first) {
        const int end = std::min(at_ + pool.slices, chunk_.slices);
        const Span<int> bins{first, first + pool.bins - 1};
        const Cell cell = pooled(end, bins);
        if (fitter_.loudness(cell) <= 1) {
            return;
        }
        std::vector<Source *> candidates, found;
        for (Source &source : sources) {
            if (source.offered.near(bins, 0)) {
                candidates.push_back(&source);
            }
        }
        load(cell, candidates, first);
        const Fit fit = fitter_.best();
        for (int m = 0; fit.explained && m < fit.count; m++) {
            found.push_back(candidates[fit.chosen[m]]);
        }
        if (Source *source =
                fit.explained ? nullptr : start(fitter_.newcomer(fit).signature, bins)) {
            found.push_back(source);
        }
        for (Source *source : found) {
            if (source->faint()) {
                source->pooled = slice_ <= source->pooled_until ? source->pooled : Span<int>();
                source->pooled.cover(bins);
                source->pooled_until = std::max(source->pooled_until, slice_ + end - at_ - 1);
                offer(*source, bins);
            }
        }
    }

    int bins_, n_;
    Independence independence_;
    Fitter fitter_;
    Chunk chunk_{};
    int at_ = 0;
    long slice_ = 0;
    std::vector<Cell> cells_;
    std::vector<float> loudness_;
    std::vector<double> least_slack_;
    std::vector<Place> places_;
    std::vector<int> stale_;
    std::vector<Entry> pool_;
};

} // namespace h2ad::scan
