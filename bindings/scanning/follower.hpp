// Cells in, transmissions out.
//
// Each source is offered the cells in and beside the bins that it lately had, and takes those that
// hold its signature. A cell may have several. What no source nearby explains starts a new one.
#pragma once

#include <list>

#include "cells.h"
#include "source.hpp"

namespace h2ad::scan {

// Successive slices. The arrays are [slices][bins][...], as h2ad_cells writes them.
struct Chunk {
    int slices;
    const Entry *recorded, *whitened;
    const float *steps;
    const int *frames;
    const double *starts, *ends;
    double clipped;
    int *labels; // written: the strongest source in each cell, or 0
};

class Follower {
  public:
    std::vector<Row> rows;                   // finished
    std::vector<std::pair<int, int>> merged; // a label, and the one that it has become

    // A frame of one bin counts as `alone` independent snapshots, and among others as `among`.
    Follower(int bins, int channels, int live, double alone, double among, double longest)
        : bins_(bins), recorded_(static_cast<size_t>(channels) * channels), n_(live), alone_(alone),
          among_(among), longest_(longest), fitter_(live), places_(bins), spare_(live),
          pool_(static_cast<size_t>(live) * live) {}

    void follow(const Chunk &chunk) {
        chunk_ = chunk;
        survey();
        for (at_ = 0; at_ < chunk.slices; at_++, slice_++) {
            const double seconds = chunk.ends[at_] - chunk.starts[at_];
            length_ = std::min(length_, std::abs(seconds) * H2AD_SLICE_FRAMES / chunk.frames[at_]);
            share_out();
            for (const Pool &pool : POOLS) {
                if (at_ % pool.slices == 0) {
                    search(pool);
                }
            }
            spread_all();
            for (Source &source : sources_) {
                if (!source.ended) {
                    listen(source);
                }
            }
            for (Source &source : sources_) {
                learn(source);
            }
            join_twins();
            retire(false);
        }
    }

    void finish() { retire(true); }

  private:
    // A bin of the present slice.
    struct Place {
        std::vector<Source *> offered;
        Fit fit;
        bool stale = false;
    };

    size_t index(int slice, int bin) const { return static_cast<size_t>(slice) * bins_ + bin; }
    const Cell &cell(int bin) const { return cells_[index(at_, bin)]; }

    void survey() {
        const size_t entries = pool_.size();
        cells_.resize(index(chunk_.slices, 0));
        loud_.resize(cells_.size());
        for (int s = 0; s < chunk_.slices; s++) {
            double strongest = 0;
            for (size_t i = index(s, 0); i < index(s + 1, 0); i++) {
                cells_[i] = Cell(chunk_.whitened + i * entries, n_, alone_ * chunk_.frames[s], 0);
                strongest = std::max(strongest, cells_[i].trace);
            }
            for (size_t i = index(s, 0); i < index(s + 1, 0); i++) {
                cells_[i].slack += DYNAMIC_RANGE * strongest;
                loud_[i] = static_cast<char>(fitter_.loud(cells_[i]));
            }
            least_slack_ = std::max(s ? least_slack_ : 0, DYNAMIC_RANGE * strongest);
        }
    }

    void load(const Cell &which, const std::vector<Source *> &candidates) {
        fitter_.load(which);
        for (const Source *source : candidates) {
            fitter_.offer(source->signature());
        }
    }

    void resolve(int bin) {
        Place &place = places_[bin];
        load(cell(bin), place.offered);
        place.fit = fitter_.best();
        place.stale = false;
        for (int m = 0; place.fit.explained && m < place.fit.count; m++) {
            place.offered[place.fit.chosen[m]]->claimed.cover({bin, bin});
        }
    }

    // Offer a source these bins too, and those between.
    bool offer(Source &source, Span<int> bins) {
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
        return source.offered.first != had.first || source.offered.last != had.last;
    }

    void spread_all() {
        while (!stale_.empty()) {
            for (const int bin : stale_) {
                if (places_[bin].stale) {
                    resolve(bin);
                }
            }
            stale_.clear();
            for (Source &source : sources_) {
                if (!source.claimed.empty()) {
                    offer(source, source.claimed);
                }
            }
        }
    }

    Source *start(const Fit &fit, const Cell &where) {
        Vector signature = fitter_.newcomer(fit);
        if (signature.empty() || !std::isfinite(signature[0].real())) {
            return nullptr;
        }
        Source &source = sources_.emplace_back();
        source.row.id = ++last_id_;
        source.row.signature = std::move(signature);
        // It stands out, so it is known at least this well. Its cells will say how much better.
        source.information = std::min(where.snapshots, 2.0 * n_ + 30);
        source.response = source.signature();
        for (Complex &entry : source.response) {
            entry *= source.information;
        }
        return &source;
    }

    // Give each cell of the slice to its sources, and start new ones from the strongest down.
    void share_out() {
        std::vector<int> open;
        for (int bin = 0; bin < bins_; bin++) {
            places_[bin].offered.clear();
            places_[bin].fit.count = 0;
            places_[bin].fit.explained = loud_[index(at_, bin)] == 0;
        }
        for (Source &source : sources_) {
            source.offered = source.claimed = {};
            if (const Span<int> reach = source.reach(slice_); !source.ended && !reach.empty()) {
                offer(source, reach);
            }
        }
        spread_all();
        for (int bin = 0; bin < bins_; bin++) {
            if (!places_[bin].fit.explained) {
                open.push_back(bin);
            }
        }
        std::sort(open.begin(), open.end(),
                  [&](int a, int b) { return cell(a).trace > cell(b).trace; });
        for (const int bin : open) {
            Place &place = places_[bin];
            for (int born = 0; !place.fit.explained && born < MOST_SHARING; born++) {
                load(cell(bin), place.offered);
                Source *source = start(place.fit, cell(bin));
                if (source == nullptr) {
                    break;
                }
                offer(*source, {bin, bin});
                spread_all();
            }
        }
    }

    // Look ahead for sources that no one cell shows. One that is found has its signature in time
    // for its first cell, and one that is known is waited for.
    void search(const Pool &pool) {
        const int end = std::min(at_ + pool.slices, chunk_.slices);
        std::vector<Source *> candidates;
        for (int first = 0; first < bins_; first += pool.bins) {
            const Span<int> bins{first, first + pool.bins - 1};
            double frames = 0;
            std::fill(pool_.begin(), pool_.end(), Entry());
            for (int s = at_; s < end; s++) {
                for (size_t i = index(s, first); i <= index(s, bins.last); i++) {
                    if (loud_[i] == 0) {
                        std::transform(pool_.begin(), pool_.end(), cells_[i].r, pool_.begin(),
                                       std::plus<>());
                        frames += chunk_.frames[s];
                    }
                }
            }
            const double share = among_ + (alone_ - among_) / pool.bins;
            const Cell pooled(pool_.data(), n_, share * frames,
                              least_slack_ * pool.slices * pool.bins);
            if (!fitter_.loud(pooled)) {
                continue;
            }
            candidates.clear();
            for (Source &source : sources_) {
                if (source.offered.near(bins, 0)) {
                    candidates.push_back(&source);
                }
            }
            load(pooled, candidates);
            const Fit fit = fitter_.best();
            std::vector<Source *> found;
            for (int m = 0; fit.explained && m < fit.count; m++) {
                found.push_back(candidates[fit.chosen[m]]);
            }
            if (Source *source = fit.explained ? nullptr : start(fit, pooled)) {
                found.push_back(source);
            }
            for (Source *source : found) {
                source->pooled = slice_ <= source->pooled_until ? source->pooled : Span<int>();
                source->pooled.cover(bins);
                source->pooled_until = std::max(source->pooled_until, slice_ + end - at_ - 1);
                offer(*source, bins);
            }
        }
    }

    // The part of the slice in which a source's cells stand out the most from what else is in them.
    Span<double> part_heard(const std::array<double, H2AD_SLICE_STEPS> &steps, double own) const {
        const int count = H2AD_SLICE_STEPS;
        double total = 0;
        for (const double step : steps) {
            total += step;
        }
        // The whole slice needs no reason, and a part must do a fifth better.
        double best = 1.2 * own * total / std::sqrt(count);
        Span<int> part{0, count};
        for (int first = 0; chunk_.frames[at_] >= count && first < count; first++) {
            double sum = 0;
            for (int last = first + 1; last <= count; last++) {
                sum += steps[last - 1] - (1 - own) * total / count;
                if (const double score = sum / std::sqrt(last - first); score > best) {
                    best = score;
                    part = {first, last};
                }
            }
        }
        const double start = chunk_.starts[at_], step = (chunk_.ends[at_] - start) / count;
        return {start + part.first * step, start + part.last * step};
    }

    // One of a source's cells: `place` is its place in the fit, or -1 where it was too weak to
    // claim.
    struct Held {
        int bin, place;
        double power, noise;
    };

    void listen(Source &source) {
        std::array<double, H2AD_SLICE_STEPS> steps{};
        double evidence = 0, own = 0, all = 0;
        held_.clear();
        for (int bin = source.offered.first; bin <= source.offered.last; bin++) {
            const Place &place = places_[bin];
            const Fit &fit = place.fit;
            const int at = fit.place_of(
                static_cast<int>(std::find(place.offered.begin(), place.offered.end(), &source) -
                                 place.offered.begin()));
            if (at < fit.count) {
                load(cell(bin), place.offered);
                evidence += fitter_.evidence(fit, at);
                held_.push_back({bin, at, fit.power[at], fit.noise});
                own += fit.power[at];
                all += cell(bin).trace;
                for (int s = 0; s < H2AD_SLICE_STEPS; s++) {
                    steps[s] += chunk_.steps[index(at_, bin) * H2AD_SLICE_STEPS + s];
                }
            } else if (fit.count == 0 && fit.explained) {
                // Cells chosen for their likeness to the signature would flatter its bearing.
                const Complex *v = source.signature().data();
                cell(bin).apply(v, 0, spare_.data());
                const double along = dot(v, spare_.data(), n_).real();
                const double noise = (cell(bin).trace - along) / (n_ - 1);
                held_.push_back({bin, -1, along - noise, noise});
            }
        }
        const bool heard = evidence > HEARD_PRICE + std::log(held_.size() + 1.0);
        const Span<double> when = heard ? part_heard(steps, own / all) : Span<double>();
        if (heard) {
            take(source, when, evidence);
        } else if (slice_ > source.pooled_until && !masked(source)) {
            source.ended = ++source.silent > source.patience();
        }
        if (heard || (slice_ <= source.pooled_until && source.heard >= 0 && faint(source))) {
            for (const Held &held : held_) {
                add(source, held, when);
            }
        }
    }

    static bool faint(const Source &source) { return source.patience() > SILENT_SLICES; }

    // Whether something so much stronger lies on a source that it could not be heard.
    bool masked(const Source &source) const {
        return source.heard >= 0 &&
               4 * cell(source.peak_bin).slack > source.level * chunk_.frames[at_];
    }

    void take(Source &source, Span<double> when, double evidence) {
        Span<int> bins;
        double strongest = 0;
        bool alone = true;
        source.information *= MEMORY;
        for (Complex &entry : source.response) {
            entry *= MEMORY;
        }
        for (const Held &held : held_) {
            if (held.place < 0) {
                continue;
            }
            const Place &place = places_[held.bin];
            const Cell &here = cell(held.bin);
            const double noise = held.noise + here.slack;
            // The inverse variance of an eigenvector, with the other sources as further noise.
            const double others =
                std::max(here.trace - held.power, n_ * held.noise) / n_ + here.slack;
            const double blurred =
                held.power + noise * place.fit.dual[held.place][held.place].real();
            const double weight =
                here.snapshots * among_ / alone_ * held.power / (blurred * others);
            load(here, place.offered);
            fitter_.response(place.fit, held.place, spare_.data());
            for (int i = 0; i < n_; i++) {
                source.response[i] += weight * spare_[i];
            }
            source.information += weight * held.power;
            bins.cover({held.bin, held.bin});
            if (held.power > strongest) {
                strongest = held.power;
                source.peak_bin = held.bin;
                alone = place.fit.count == 1;
            }
            if (held.power >= *std::max_element(place.fit.power.begin(),
                                                place.fit.power.begin() + place.fit.count)) {
                chunk_.labels[index(at_, held.bin)] = source.row.id;
            }
        }
        for (Source &other : sources_) {
            if (&other != &source && other.claimed.near(bins, REACH_BINS)) {
                source.meet(other);
            }
        }
        strongest /= chunk_.frames[at_];
        const double fresh = source.heard < 0 ? 1 : 1 - MEMORY;
        source.level += fresh * (strongest - source.level);
        source.evidence += fresh * (evidence - source.evidence);
        source.peak = std::max(source.peak, strongest);
        source.slices_alone = alone ? source.slices_alone + 1 : 0;
        source.time.cover(when);
        source.extent.cover(bins);
        source.heard = slice_;
        source.silent = 0;
        if (source.past.size() >= SILENT_SLICES) {
            source.past.erase(source.past.begin());
        }
        source.past.emplace_back(slice_, bins);
    }

    void add(Source &source, const Held &held, Span<double> when) {
        Bin &bin = source.row.bins[held.bin];
        Sums &sums = places_[held.bin].fit.count > 1 ? bin.shared : bin.alone;
        sums.add(chunk_.recorded + index(at_, held.bin) * recorded_, recorded_);
        sums.frames += chunk_.frames[at_];
        sums.power += held.power;
        sums.noise += held.noise;
        sums.clipped += chunk_.clipped * chunk_.frames[at_];
        if (held.place >= 0) {
            bin.time.cover(when);
        }
    }

    // Renew a signature, and end the row if the source has moved or has gone on for long.
    void learn(Source &source) {
        if (source.heard != slice_) {
            return;
        }
        source.row.signature = unit(source.response);
        // Only a source that has been alone for as long as its memory has a signature that is its
        // own.
        const bool settled = source.slices_alone * (1 - MEMORY) > 1;
        if (settled && source.anchor.empty()) {
            source.anchor = source.signature();
        }
        const double chance = 2 * gamma_quantile(n_ - 1, NEW_SOURCE_DEVIATES) / source.information;
        const bool turned = settled && apart(source.anchor, source.signature()) > TURNED + chance;
        if (turned || source.time.last - source.time.first >= longest_) {
            source.row.continues = true;
            report(source);
            source.row = {++last_id_, {}, source.signature(), {}, false};
            source.anchor.clear();
            source.time = {};
        }
    }

    void merge(Source &into, Source &from) {
        into.absorb(from);
        merged.emplace_back(from.row.id, into.row.id);
    }

    // Sources that touch and have one signature are one.
    void join_twins() {
        for (auto older = sources_.begin(); older != sources_.end(); ++older) {
            for (auto newer = std::next(older); newer != sources_.end(); ++newer) {
                if (older->gone || newer->gone || !older->offered.near(newer->offered, 0) ||
                    !older->same_signature(*newer)) {
                    continue;
                }
                const bool old = older->information >= newer->information;
                Source &kept = old ? *older : *newer, &lost = old ? *newer : *older;
                if (lost.heard == slice_) {
                    if (kept.heard != slice_) {
                        kept.past.emplace_back(slice_, Span<int>());
                    }
                    kept.past.back().second.cover(lost.past.back().second);
                    kept.heard = slice_;
                    kept.silent = 0;
                }
                kept.offered.cover(lost.offered);
                merge(kept, lost);
            }
        }
        sources_.remove_if([](const Source &source) { return source.gone; });
    }

    // Sidelobes, and the clicks of an edge, may lie apart from their source.
    bool skirt_of(const Source &piece, const Source &whole) const {
        const double margin = 2 * length_;
        const int width = whole.extent.last - whole.extent.first;
        const bool brief = piece.time.last - piece.time.first < margin;
        return piece.peak < SKIRT * whole.peak &&
               piece.extent.near(whole.extent, brief ? bins_ : width) &&
               piece.time.last < whole.time.last + margin &&
               piece.time.first > whole.time.first - margin;
    }

    // A chirp that flies back, or a transmitter that hops, starts again elsewhere at once.
    bool succeeded_by(const Source &first, const Source &second) const {
        return std::abs(second.time.first - first.time.last) < 2 * length_ &&
               second.time.last >= first.time.last &&
               std::min(first.peak, second.peak) > SKIRT * std::max(first.peak, second.peak);
    }

    void report(Source &source) {
        for (Source &other : sources_) {
            if (&other == &source || other.gone || other.time.empty() ||
                !source.same_signature(other)) {
                continue;
            }
            if (skirt_of(source, other)) {
                merged.emplace_back(source.row.id, other.row.id);
                return;
            }
            if (!source.row.continues && succeeded_by(source, other)) {
                merge(other, source);
                return;
            }
        }
        rows.push_back(std::move(source.row));
    }

    // A source waits after its end for the pieces that end with it. The weakest go first.
    void retire(bool all) {
        std::vector<Source *> due;
        for (Source &source : sources_) {
            const auto waits = [&](const Source &piece) {
                return !piece.ended && piece.heard >= 0 && skirt_of(piece, source);
            };
            if (all || (source.ended && std::none_of(sources_.begin(), sources_.end(), waits))) {
                due.push_back(&source);
            }
        }
        std::stable_sort(due.begin(), due.end(),
                         [](const Source *a, const Source *b) { return a->peak < b->peak; });
        for (Source *source : due) {
            if (!source->time.empty()) {
                report(*source);
            }
            source->gone = true;
        }
        sources_.remove_if([](const Source &source) { return source.gone; });
    }

    int bins_;
    size_t recorded_;
    int n_;
    double alone_, among_, longest_;
    Fitter fitter_;
    std::list<Source> sources_;
    int last_id_ = 0;
    long slice_ = 0;           // since the start
    double length_ = INFINITY; // of a whole slice with no gap in it

    Chunk chunk_{};
    int at_ = 0; // the slice's place in the chunk
    std::vector<Cell> cells_;
    std::vector<char> loud_;
    double least_slack_ = 0;
    std::vector<Place> places_;
    std::vector<int> stale_;
    std::vector<Held> held_;
    Vector spare_;
    std::vector<Entry> pool_;
};

} // namespace h2ad::scan
