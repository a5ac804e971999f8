// pyh2ad._scan: a recording's cells in time and frequency, and the transmissions in them.
#include <memory>

#include "convert.hpp"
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

class FilterBank {
  public:
    FilterBank(int isa, int channels, bool keep_dc, const Dense<float> &window,
               const Dense<float> &twiddles, std::vector<int> order)
        : isa_(static_cast<h2ad_isa>(isa)), window_(window), twiddles_(twiddles),
          order_(std::move(order)), c_{channels,         static_cast<int>(order_.size()),
                                       keep_dc,          window_.data(),
                                       twiddles_.data(), order_.data()},
          scratch_(h2ad_cells_scratch(&c_)) {}

    // `pairs` is (channels, snapshots, 2), of int16 or float32.
    std::pair<double, double> cells(const py::array &pairs, float rail, Dense<Entry> cells,
                                    Dense<float> steps) {
        const bool integer = py::isinstance<py::array_t<int16_t>>(pairs);
        const py::ssize_t frames = pairs.ndim() == 3 ? 2 * pairs.shape(1) / c_.bins - 1 : 0;
        const bool fits = (integer || py::isinstance<py::array_t<float>>(pairs)) && frames > 0 &&
                          frames <= H2AD_SLICE_FRAMES && pairs.shape(0) == c_.channels &&
                          pairs.shape(2) == 2 && pairs.strides(2) == pairs.itemsize() &&
                          cells.size() == py::ssize_t{c_.bins} * c_.channels * c_.channels &&
                          steps.size() == py::ssize_t{c_.bins} * H2AD_SLICE_STEPS;
        refuse(fits ? nullptr : "the samples or the cells are not of one slice");
        const h2ad_slice slice{static_cast<const char *>(pairs.data()),
                               integer,
                               pairs.strides(0),
                               pairs.strides(1),
                               static_cast<int>(frames),
                               rail};
        float *out = reinterpret_cast<float *>(cells.mutable_data()), *power = steps.mutable_data();
        const py::gil_scoped_release released;
        const h2ad_slice_facts facts =
            H2AD_DISPATCH(isa_, h2ad_cells)(&c_, &slice, scratch_.data(), out, power);
        return {facts.clipped, facts.steady};
    }

  private:
    h2ad_isa isa_;
    Lines window_, twiddles_;
    std::vector<int> order_;
    h2ad_filter_bank c_;
    Lines scratch_;
};

// The keywords of pyh2ad.analysis.scanning.rows.Heard.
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
        .def(py::init<int, int, bool, Dense<float>, Dense<float>, std::vector<int>>())
        .def("cells", &FilterBank::cells, py::arg(), py::arg(), py::arg().noconvert(),
             py::arg().noconvert());
    py::class_<Follower>(module, "Follower")
        .def(py::init<int, int, int, double, double, double>())
        .def("follow", follow)
        .def("finish", &Follower::finish)
        .def("harvest", harvest);
}
