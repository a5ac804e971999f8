// pyh2ad._scan: a recording's cells in time and frequency, and the transmissions in them.
#include <memory>

#include "convert.hpp"
#include "scanning/follower.hpp"

namespace h2ad::scan {
namespace {
using namespace py::literals;

template <typename Number> using Dense = py::array_t<Number, py::array::c_style>;

class FilterBank {
  public:
    FilterBank(int isa, int channels, bool keep_dc, Dense<float> window, Dense<float> twiddles,
               Dense<int> order)
        : isa_(static_cast<h2ad_isa>(isa)), window_(std::move(window)),
          twiddles_(std::move(twiddles)), order_(std::move(order)),
          c_{channels,         static_cast<int>(order_.size()),
             keep_dc,          window_.data(),
             twiddles_.data(), order_.data()},
          scratch_(h2ad_cells_scratch(&c_) + H2AD_BIN_LANES) {}

    // `pairs` is (channels, snapshots, 2), of int16 or float32.
    void cells(const py::array &pairs, Dense<Entry> cells, Dense<float> steps) {
        const bool integer = py::isinstance<py::array_t<int16_t>>(pairs);
        const py::ssize_t frames = pairs.ndim() == 3 ? 2 * pairs.shape(1) / c_.bins - 1 : 0;
        const bool fits = (integer || py::isinstance<py::array_t<float>>(pairs)) && frames > 0 &&
                          frames <= H2AD_SLICE_FRAMES && pairs.shape(0) == c_.channels &&
                          pairs.shape(2) == 2 && pairs.strides(2) == pairs.itemsize() &&
                          cells.size() == py::ssize_t{c_.bins} * c_.channels * c_.channels &&
                          steps.size() == py::ssize_t{c_.bins} * H2AD_SLICE_STEPS;
        refuse(fits ? nullptr : "the samples or the cells are not of one slice");
        const h2ad_slice slice{static_cast<const char *>(pairs.data()), integer, pairs.strides(0),
                               pairs.strides(1), static_cast<int>(frames)};
        void *scratch = scratch_.data();
        size_t bytes = scratch_.size() * sizeof(float);
        std::align(H2AD_BIN_LANES * sizeof(float), 1, scratch, bytes);
        float *out = reinterpret_cast<float *>(cells.mutable_data()), *power = steps.mutable_data();
        const py::gil_scoped_release released;
        H2AD_DISPATCH(isa_, h2ad_cells)(&c_, &slice, static_cast<float *>(scratch), out, power);
    }

  private:
    h2ad_isa isa_;
    Dense<float> window_, twiddles_;
    Dense<int> order_;
    h2ad_filter_bank c_;
    std::vector<float> scratch_;
};

// The keywords of pyh2ad.analysis.scanning.rows.Heard.
py::dict heard(const Row &row) {
    const auto count = static_cast<py::ssize_t>(row.bins.size());
    size_t entries = 0;
    for (const auto &[bin, held] : row.bins) {
        entries = std::max({entries, held.alone.covariance.size(), held.shared.covariance.size()});
    }
    Dense<int> bins(count);
    Reals times(Shape{count, 2}), totals(Shape{4, count, 2});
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
            for (const double total : {sums.frames, sums.power, sums.noise, sums.clipped}) {
                totals.mutable_at(field++, at, shared) = total;
            }
        }
        at++;
    }
    return py::dict("label"_a = row.id, "bins"_a = bins, "times"_a = times, "totals"_a = totals,
                    "covariances"_a = covariances, "signature"_a = row.signature,
                    "companions"_a = row.companions, "continues"_a = row.continues);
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
                  const Reals &ends, double clipped) {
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
                      clipped,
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
    module.attr("LEAST_BINS") = static_cast<int>(H2AD_BIN_LANES);
    py::class_<FilterBank>(module, "FilterBank")
        .def(py::init<int, int, bool, Dense<float>, Dense<float>, Dense<int>>())
        .def("cells", &FilterBank::cells, py::arg(), py::arg().noconvert(), py::arg().noconvert());
    py::class_<Follower>(module, "Follower")
        .def(py::init<int, int, int, double, double, double>())
        .def("follow", follow)
        .def("finish", &Follower::finish)
        .def("harvest", harvest);
}
