// pyh2ad._scan: a recording's cells in time and frequency, the transmissions in them, and the
// filters that share their FFT.
#include <memory>

#include "convert.hpp"
#include "scanning/filter.h"
#include "scanning/follower.hpp"

namespace h2ad::scan {
namespace {
using namespace py::literals;

template <typename Number> using Dense = py::array_t<Number, py::array::c_style>;

// Floats that start on a cache line.
class Lines {
  public:
    explicit Lines(size_t count) : memory_(count + H2AD_BIN_LANES) {}
    explicit Lines(const Dense<float> &values) : Lines(values.size()) {
        std::copy_n(values.data(), values.size(), data());
    }

    float *data() {
        void *start = memory_.data();
        size_t bytes = memory_.size() * sizeof(float);
        return static_cast<float *>(std::align(H2AD_BIN_LANES * sizeof(float), 0, start, bytes));
    }

  private:
    std::vector<float> memory_;
};

class Transform {
  public:
    h2ad_transform c{};

    explicit Transform(py::ssize_t points) : twiddles_(checked_size(points)) {
        std::vector<Entry> turns(points);
        for (py::ssize_t k = 0; k < points; k++) {
            turns[k] = std::polar(1.0, -2 * M_PI * static_cast<double>(k) / points);
        }
        float *w = twiddles_.data();
        for (py::ssize_t run = 1; 4 * run <= points; run *= 4) {
            for (int m = 1; m < 4; m++, w += points / 2) {
                for (py::ssize_t j = 0; j < points / 4; j++) {
                    w[j] = turns[j / run * run * m].real();
                    w[points / 4 + j] = turns[j / run * run * m].imag();
                }
            }
        }
        c = {static_cast<int>(points), twiddles_.data()};
    }

  private:
    static size_t checked_size(py::ssize_t points) {
        const bool fits = points >= 2 * H2AD_BIN_LANES && (points & (points - 1)) == 0;
        refuse(fits ? nullptr : "an FFT's points must be a power of two, from 32");
        return 6 * (points / 4) * (std::ilogb(points) / 2);
    }

    Lines twiddles_;
};

// Of an array that has this many axes and ends in (channels, snapshots, 2).
h2ad_stream stream_of(const py::array &pairs, int axes, int channels) {
    const bool integer = py::isinstance<py::array_t<int16_t>>(pairs);
    const bool fits = (integer || py::isinstance<py::array_t<float>>(pairs)) &&
                      pairs.ndim() == axes && pairs.shape(axes - 3) == channels &&
                      pairs.shape(axes - 1) == 2 && pairs.strides(axes - 1) == pairs.itemsize();
    refuse(fits ? nullptr : "the samples must be pairs of int16 or float32, for each channel");
    return {static_cast<const char *>(pairs.data()), integer, pairs.strides(axes - 3),
            pairs.strides(axes - 2)};
}

class FilterBank {
  public:
    // `window` is (2, bins).
    FilterBank(int isa, int channels, bool keep_dc, const Dense<float> &window)
        : isa_(static_cast<h2ad_isa>(isa)), window_(window), fft_(window.size() / 2),
          c_{channels, fft_.c, keep_dc, window_.data()}, scratch_(h2ad_cells_scratch(&c_)) {}

    std::pair<double, double> cells(const py::array &pairs, float rail, Dense<Entry> cells,
                                    Dense<float> steps) {
        const h2ad_stream stream = stream_of(pairs, 3, c_.channels);
        const py::ssize_t bins = c_.fft.points, frames = 2 * pairs.shape(1) / bins - 1;
        const bool fits = frames > 0 && frames <= H2AD_SLICE_FRAMES &&
                          cells.size() == bins * c_.channels * c_.channels &&
                          steps.size() == bins * H2AD_SLICE_STEPS;
        refuse(fits ? nullptr : "the samples or the cells are not of one slice");
        const h2ad_slice slice{stream, static_cast<int>(frames), rail};
        float *out = reinterpret_cast<float *>(cells.mutable_data()), *power = steps.mutable_data();
        const py::gil_scoped_release released;
        const h2ad_slice_facts facts =
            H2AD_DISPATCH(isa_, h2ad_cells)(&c_, &slice, scratch_.data(), out, power);
        return {facts.clipped, facts.steady};
    }

  private:
    h2ad_isa isa_;
    Lines window_;
    Transform fft_;
    h2ad_filter_bank c_;
    Lines scratch_;
};

// Threads may share it.
class Filters {
  public:
    // `responses` is (channels, 2, points).
    Filters(int isa, const Dense<float> &responses, int reach)
        : isa_(static_cast<h2ad_isa>(isa)), responses_(responses), fft_(responses.shape(2)),
          c_{static_cast<int>(responses.shape(0)), fft_.c, reach, responses_.data()} {
        const bool fits = responses.shape(1) == 2 && reach >= 0 && 2 * reach < c_.fft.points;
        refuse(fits ? nullptr : "the filters do not fit their FFT");
    }

    Dense<Entry> apply(const py::array &pairs) const {
        h2ad_stream block = stream_of(pairs, 4, c_.channels);
        const py::ssize_t blocks = pairs.shape(0), snapshots = pairs.shape(2);
        const py::ssize_t stride = pairs.strides(0), kept = snapshots - 2 * py::ssize_t{c_.reach};
        refuse(snapshots >= c_.fft.points ? nullptr : "the blocks are shorter than the FFT");
        Dense<Entry> filtered(Shape{blocks, c_.channels, kept});
        Entry *out = filtered.mutable_data();
        {
            const py::gil_scoped_release released;
            Lines scratch(h2ad_filter_scratch(&c_));
            for (py::ssize_t b = 0; b < blocks; b++, block.samples += stride) {
                float *rows = reinterpret_cast<float *>(out + b * c_.channels * kept);
                H2AD_DISPATCH(isa_, h2ad_filter_block)(&c_, &block, snapshots, scratch.data(),
                                                       rows);
            }
        }
        return filtered;
    }

  private:
    h2ad_isa isa_;
    Lines responses_;
    Transform fft_;
    h2ad_filters c_;
};

// The keywords of pyh2ad.analysis.scanning.heard.Heard.
py::dict heard(const Row &row) {
    const auto count = static_cast<py::ssize_t>(row.bins.size());
    size_t entries = 0;
    for (const auto &[bin, held] : row.bins) {
        entries = std::max({entries, held.alone.covariance.size(), held.shared.covariance.size()});
    }
    Dense<int> bins(count);
    Reals times(Shape{count, 2}), totals(Shape{5, count, 2});
    Complexes covariances(Shape{count, 2, static_cast<py::ssize_t>(entries)});
    std::fill_n(covariances.mutable_data(), covariances.size(), Complex());
    py::ssize_t at = 0;
    for (const auto &[bin, held] : row.bins) {
        bins.mutable_at(at) = bin;
        times.mutable_at(at, 0) = held.time.first;
        times.mutable_at(at, 1) = held.time.last;
        for (const int shared : {0, 1}) {
            const Sums &sums = shared ? held.shared : held.alone;
            std::copy(sums.covariance.begin(), sums.covariance.end(),
                      covariances.mutable_data(at, shared, 0));
            int field = 0;
            for (const double total :
                 {sums.frames, sums.power, sums.noise, sums.variance, sums.clipped}) {
                totals.mutable_at(field++, at, shared) = total;
            }
        }
        at++;
    }
    std::vector<Vector> companions;
    std::vector<double> snrs;
    std::vector<bool> covers;
    for (const auto &[id, companion] : row.companions) {
        companions.push_back(companion.signature);
        covers.push_back(companion.covers);
        snrs.push_back(companion.snr);
    }
    return py::dict("label"_a = row.id, "bins"_a = bins, "times"_a = times, "totals"_a = totals,
                    "covariances"_a = covariances, "signature"_a = row.signature,
                    "companions"_a = companions, "covered"_a = covers, "companion_snrs"_a = snrs,
                    "sweeps"_a = row.common.empty(), "continues"_a = row.continues);
}

py::tuple harvest(Follower &follower) {
    py::list rows;
    for (const Row &row : std::exchange(follower.rows, {})) {
        rows.append(heard(row));
    }
    return py::make_tuple(rows, std::exchange(follower.merged, {}));
}

Dense<int> follow(Follower &follower, const Dense<Entry> &recorded, const Dense<Entry> &whitened,
                  const Dense<float> &steps, const Dense<int> &frames, const Reals &starts,
                  const Reals &ends, const Reals &clipped, const Reals &steady) {
    const py::ssize_t slices = frames.size();
    Dense<int> labels(Shape{slices, whitened.shape(1)});
    std::fill_n(labels.mutable_data(), labels.size(), 0);
    const Chunk chunk{static_cast<int>(slices),
                      recorded.data(),
                      whitened.data(),
                      steps.data(),
                      frames.data(),
                      starts.data(),
                      ends.data(),
                      clipped.data(),
                      steady.data(),
                      labels.mutable_data()};
    {
        const py::gil_scoped_release released;
        follower.follow(chunk);
    }
    return labels;
}

} // namespace
} // namespace h2ad::scan

PYBIND11_MODULE(_scan, module) {
    namespace py = pybind11;
    using namespace h2ad::scan;
    module.attr("FRAMES") = static_cast<int>(H2AD_SLICE_FRAMES);
    module.attr("STEPS") = static_cast<int>(H2AD_SLICE_STEPS);
    module.attr("LEAST_BINS") = 2 * H2AD_BIN_LANES;
    py::class_<FilterBank>(module, "FilterBank")
        .def(py::init<int, int, bool, Dense<float>>())
        .def("cells", &FilterBank::cells, py::arg(), py::arg(), py::arg().noconvert(),
             py::arg().noconvert());
    py::class_<Filters>(module, "Filters")
        .def(py::init<int, Dense<float>, int>())
        .def("apply", &Filters::apply);
    py::class_<Follower>(module, "Follower")
        .def(py::init<int, int, int, double, double, double>())
        .def("follow", follow)
        .def("finish", &Follower::finish)
        .def("harvest", harvest);
}
