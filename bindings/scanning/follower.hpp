// Cells in, transmissions out: what each source keeps of a slice, and when its row ends.
#pragma once

#include <numeric>

#include "cells.h"
#include "sharing.hpp"

namespace h2ad::scan {

class Follower {
  public:
    std::vector<Row> rows;                   // finished
    std::vector<std::pair<int, int>> merged; // a label, and the one that it has become

    // Of the `channels` that were recorded, `live` are left once they are whitened.
    Follower(int bins, int channels, int live, double alone, double among, double longest)
        : bins_(bins), n_(live), recorded_(static_cast<size_t>(channels) * channels), among_(among),
          longest_(longest), sharing_(bins, live, {alone, among}), prominence_(bins), spare_(live) {
    }

    void follow(const Chunk &chunk) {
        chunk_ = chunk;
        sharing_.survey(chunk);
        for (at_ = 0; at_ < chunk.slices; at_++, slice_++) {
            const double seconds = std::abs(chunk.ends[at_] - chunk.starts[at_]);
            length_ = std::min(length_, seconds * H2AD_SLICE_FRAMES / chunk.frames[at_]);
            sharing_.share_out(at_, slice_);
            std::fill(prominence_.begin(), prominence_.end(), 0);
            for (Source &source : sharing_.sources) {
                if (!source.ended) {
                    listen(source);
                }
            }
            for (Source &source : sharing_.sources) {
                if (source.heard == slice_) {
                    learn(source);
                }
            }
            join_twins();
            retire(false);
        }
    }

    void finish() { retire(true); }

  private:
    using Steps = std::array<double, H2AD_SLICE_STEPS>;

    // One of a source's cells. `place` is its place in the fit, or -1 if it was too weak to claim.
    struct Held {
        int bin, place;
        double power, noise;
    };

    size_t index(int bin) const { return static_cast<size_t>(at_) * bins_ + bin; }

    void listen(Source &source) {
        Hearing hearing = gather(source);
        const double cells = static_cast<double>(held_.size());
        const auto strong = [&](const Held &held) {
            return held.power > FADED * source.level * chunk_.frames[at_];
        };
        const bool heard = hearing.evidence > HEARD_PRICE + std::log(cells + 1) &&
                           std::any_of(held_.begin(), held_.end(), strong);
        const bool awaited = slice_ <= source.pooled_until;
        if (heard) {
            locate(source, hearing);
        } else if (!awaited && !masked(source)) {
            source.ended = ++source.silent > source.patience();
        }
        if (heard || (awaited && source.heard >= 0 && source.faint())) {
            auto bin = source.row.bins.lower_bound(source.offered.first);
            for (const Held &held : held_) {
                bin = source.row.bins.try_emplace(bin, held.bin);
                add(bin++->second, held, hearing.time);
            }
        }
        if (heard) {
            source.hear(std::move(hearing), slice_);
        }
    }

    // Fill `held_`, and weigh what those cells say of the source's signature.
    Hearing gather(const Source &source) {
        Hearing hearing;
        hearing.estimate.sum.resize(n_);
        held_.clear();
        for (int bin = source.offered.first; bin <= source.offered.last; bin++) {
            const auto &[offered, fit, stale, drifted] = sharing_.place(bin);
            const Cell &cell = sharing_.cell(bin);
            const auto candidate = std::find(offered.begin(), offered.end(), &source);
            const int at = fit.place_of(static_cast<int>(candidate - offered.begin()));
            if (at < fit.count) {
                held_.push_back({bin, at, fit.power[at], fit.noise});
                if (!drifted) {
                    weigh(source, held_.back(), hearing);
                }
            } else if (fit.count == 0 && fit.explained) {
                // Cells chosen for their likeness to the signature would flatter its bearing.
                const Complex *v = source.signature().data();
                cell.apply(v, 0, spare_.data());
                const double along = dot(v, spare_.data(), n_).real();
                const double noise = (cell.trace - along) / (n_ - 1);
                held_.push_back({bin, -1, along - noise, noise});
            }
        }
        return hearing;
    }

    // Add a claimed cell's evidence, and its estimate of the signature.
    void weigh(const Source &source, const Held &held, Hearing &hearing) {
        const Fit &fit = sharing_.place(held.bin).fit;
        const Cell &cell = sharing_.cell(held.bin);
        const double evidence =
            std::max(fit.evidence(cell, held.place) - source.price(held.bin), 0.0);
        hearing.evidence += evidence;
        // The far skirts of a strong source would add nothing.
        if (held.power < CORE * source.level * chunk_.frames[at_] &&
            hearing.estimate.information > 0) {
            return;
        }
        // An eigenvector's inverse variance, with the other sources as further noise.
        const double noise = fit.noise + cell.slack;
        const double others = std::max((cell.trace - held.power) / n_ + cell.slack, noise);
        const double blurred = held.power + noise * fit.dual[held.place][held.place].real();
        // A cell that only just earns its price was chosen for agreeing with the signature.
        const double earned = (evidence + 1) / (evidence + 1 + CLAIM_PRICE);
        const double weight =
            earned * among_ * chunk_.counted_frames(at_) * held.power / (blurred * others);
        sharing_.fitter(held.bin).response(fit, held.place, spare_.data());
        for (int i = 0; i < n_; i++) {
            hearing.estimate.sum[i] += weight * spare_[i];
        }
        hearing.estimate.information += weight * held.power;
    }

    // Where in the slice the source is, and who is beside it.
    void locate(Source &source, Hearing &hearing) {
        const Held &peak = *std::max_element(held_.begin(), held_.end(), [](auto &a, auto &b) {
            return std::pair(a.place >= 0, a.power) < std::pair(b.place >= 0, b.power);
        });
        hearing.peak_bin = peak.bin;
        hearing.peak = peak.power / chunk_.frames[at_];
        hearing.snr = peak.power / (n_ * peak.noise + DYNAMIC_RANGE * peak.power);
        const auto &[offered, fit, stale, drifted] = sharing_.place(peak.bin);
        hearing.alone = offered.size() == 1;
        source.distinct.clear();
        for (int m = 0; m < fit.count; m++) {
            source.distinct.insert(offered[fit.chosen[m]]->row.id);
        }
        Steps steps{};
        int drifted_cells = 0;
        double own = 0, all = 0;
        for (const Held &held : held_) {
            if (held.place < 0) {
                continue;
            }
            hearing.bins.cover({held.bin, held.bin});
            drifted_cells += static_cast<int>(sharing_.place(held.bin).drifted &&
                                              held.power > CORE * peak.power);
            if (held.power / peak.power > prominence_[held.bin]) {
                prominence_[held.bin] = held.power / peak.power;
                chunk_.labels[index(held.bin)] = source.row.id;
            }
            if (held.power < CORE * peak.power) {
                continue;
            }
            hearing.core.cover({held.bin, held.bin});
            // A cell that is mostly another's has that one's edges.
            const double trace = sharing_.cell(held.bin).trace, share = held.power / trace;
            own += share * held.power;
            all += share * trace;
            for (int s = 0; s < H2AD_SLICE_STEPS; s++) {
                steps[s] += share * chunk_.steps[index(held.bin) * H2AD_SLICE_STEPS + s];
            }
        }
        source.slices_drifting += static_cast<int>(drifted_cells >= WIDE_BINS);
        hearing.time = part_heard(steps, own / all);
        for (const Source &other : sharing_.sources) {
            if (&other != &source && !other.ended &&
                (other.heard < 0 ? other.claimed : other.surroundings()).near(hearing.core, 0)) {
                source.meet(other, hearing.core);
            }
        }
    }

    // The steps that stand out the most, where the share `own` of all their power is the source's.
    Span<double> part_heard(const Steps &steps, double own) const {
        const int count = H2AD_SLICE_STEPS;
        const double total = std::accumulate(steps.begin(), steps.end(), 0.0);
        double best = PART_OF_SLICE * own * total / std::sqrt(count);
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

    // Whether something so much stronger lies on a source that it could not be heard.
    bool masked(const Source &source) const {
        return !source.past.empty() && slice_ - source.heard < MOST_MASKED_SLICES &&
               sharing_.cell(source.past.back().peak_bin).slack >
                   MASKING * source.level * chunk_.frames[at_];
    }

    void add(Bin &bin, const Held &held, Span<double> when) {
        const Fit &fit = sharing_.place(held.bin).fit;
        const double all = std::accumulate(fit.power.begin(), fit.power.begin() + fit.count, 0.0);
        Sums &sums = fit.count > 1 && all > (1 + ALONE) * held.power ? bin.shared : bin.alone;
        // A crack of noise would outweigh many steady slices.
        const double weight = std::pow(chunk_.steadiness(at_), 2), noise = weight * held.noise;
        sums.add(chunk_.recorded + index(held.bin) * recorded_, recorded_, weight);
        sums.frames += chunk_.frames[at_];
        sums.power += weight * held.power;
        sums.noise += noise;
        sums.variance += noise * noise / chunk_.counted_frames(at_);
        sums.clipped += chunk_.clipped[at_] * chunk_.frames[at_];
        if (held.place >= 0) {
            bin.cover(when, held.power / chunk_.frames[at_]);
        }
    }

    // Renew a signature, and end the row if the source has moved or has gone on for long.
    void learn(Source &source) {
        source.row.signature = unit(source.recent.sum);
        if (source.turned(length_) || source.time.length() >= longest_) {
            source.row.continues = true;
            report(source);
            source.row = {++sharing_.last_id, {}, unit(source.recent.sum), {}};
            source.whole = source.recent;
            source.anchor = {};
            source.time = {};
        }
    }

    void relabel(const Source &from, const Source &into) {
        merged.emplace_back(from.row.id, into.row.id);
        for (Source &source : sharing_.sources) {
            source.row.companions.erase(from.row.id);
        }
    }

    // Sources with one signature are one if their cores touch, or if one is in the other's skirt.
    void join_twins() {
        for (Source &kept : sharing_.sources) {
            for (Source &lost : sharing_.sources) {
                if (&kept == &lost || kept.gone || lost.gone || lost.peak > kept.peak ||
                    !kept.offered.near(lost.offered, 0)) {
                    continue;
                }
                if (!twins(kept, lost)) {
                    continue;
                }
                if (lost.heard == slice_ && kept.heard != slice_) {
                    kept.hear(lost.past.back(), slice_);
                } else if (lost.heard == slice_ && lost.peak > CORE * kept.peak) {
                    kept.past.back().core.cover(lost.past.back().core);
                }
                if (lost.heard == slice_) {
                    kept.past.back().bins.cover(lost.past.back().bins);
                }
                kept.offered.cover(lost.offered);
                kept.absorb(lost);
                lost.gone = true;
                relabel(lost, kept);
            }
        }
        sharing_.sources.remove_if([](const Source &source) { return source.gone; });
    }

    bool twins(const Source &stronger, const Source &weaker) const {
        const auto core = [](const Source &source) {
            Span<int> bins = source.core;
            if (!source.past.empty()) {
                bins.cover(source.past.back().core);
            }
            return bins;
        };
        // A click's core may be anywhere, and a neighbour's own skirt may reach far.
        const bool touch =
            core(stronger).near(core(weaker), 1) &&
            (weaker.peak > CORE * stronger.peak || weaker.slices < 2 || stronger.past.empty() ||
             stronger.past.back().core.near(weaker.past.back().core, 0));
        const bool skirt = !weaker.time.empty() && weaker.skirt_of(stronger, bins_, length_);
        const bool earlier =
            weaker.peak < CORE * stronger.peak && weaker.slices > stronger.slices + SILENT_SLICES;
        return (touch || skirt) && !earlier && !stronger.told_from(weaker) &&
               stronger.recent.agrees(weaker.recent, SAME_SIGNATURE);
    }

    void report(Source &source) {
        for (Source &other : sharing_.sources) {
            if (&other == &source || other.gone || other.time.empty()) {
                continue;
            }
            const bool follows =
                !source.row.continues &&
                (source.succeeded_by(other, length_) || other.succeeded_by(source, length_)) &&
                source.recent.agrees(other.recent, SAME_SIGNATURE);
            if (follows) {
                other.absorb(source);
                other.row.common.narrow(source.row.common);
            } else if (!source.piece_of(other, length_) &&
                       !(source.skirt_of(other, bins_, length_) && source.echoes(other, length_))) {
                continue;
            }
            relabel(source, other);
            return;
        }
        rows.push_back(std::move(source.row));
    }

    // A source waits after its end for the pieces that end with it. The weakest go first.
    void retire(bool all) {
        std::list<Source> &sources = sharing_.sources;
        std::vector<Source *> due;
        for (Source &source : sources) {
            const auto waits = [&](const Source &piece) {
                return !piece.ended && !piece.time.empty() && !source.time.empty() &&
                       piece.skirt_of(source, bins_, length_);
            };
            if (all || (source.ended && std::none_of(sources.begin(), sources.end(), waits))) {
                due.push_back(&source);
            }
        }
        std::sort(due.begin(), due.end(), [](const Source *a, const Source *b) {
            return std::pair(a->rank(), a->born) < std::pair(b->rank(), b->born);
        });
        for (Source *source : due) {
            if (!source->time.empty()) {
                report(*source);
            }
            source->gone = true;
        }
        sources.remove_if([](const Source &source) { return source.gone; });
    }

    int bins_, n_;
    size_t recorded_;
    double among_, longest_;
    Sharing sharing_;
    long slice_ = 0;           // since the start
    double length_ = INFINITY; // of a whole slice with no gap in it

    Chunk chunk_{};
    int at_ = 0; // the slice's place in the chunk
    std::vector<Held> held_;
    std::vector<double> prominence_;
    Vector spare_;
};

} // namespace h2ad::scan
