// pyh2ad._recordings: the sums that show a constant offset in a batch.
#include <type_traits>

#include "convert.hpp"

namespace h2ad {
namespace {

constexpr py::ssize_t LANES = 8;

// The sums of `rows` runs of `length` numbers, lane by lane. They only screen blocks, so single
// precision will do, and lets the loops vectorise.
template <typename Number, typename Sum>
void add_runs(const char *data, py::ssize_t rows, py::ssize_t stride, py::ssize_t length,
              Sum *__restrict sums, Sum *__restrict squares) {
    for (py::ssize_t row = 0; row < rows; row++) {
        const Number *__restrict run = reinterpret_cast<const Number *>(data + row * stride);
        py::ssize_t i = 0;
        for (; i + LANES <= length; i += LANES) {
            for (py::ssize_t lane = 0; lane < LANES; lane++) {
                const Sum x = run[i + lane];
                sums[i + lane] += x;
                squares[i + lane] += x * x;
            }
        }
        for (; i < length; i++) {
            const Sum x = run[i];
            sums[i] += x;
            squares[i] += x * x;
        }
    }
}

template <typename Number> struct Moments {
    using Sum = std::conditional_t<std::is_same_v<Number, double>, double, float>;
    std::vector<Sum> sums, squares;
    double offset = 0, power = 0;

    // Channels that lie side by side. Where snapshots do too, several make one run, since a short
    // run would wait for its own last sum.
    void add(const char *data, py::ssize_t channels, py::ssize_t snapshots, py::ssize_t stride) {
        const py::ssize_t width = 2 * channels;
        const bool packed = stride == width * static_cast<py::ssize_t>(sizeof(Number));
        const py::ssize_t fold = packed && channels < 32 ? (31 / (4 * channels) + 1) * 4 : 1;
        const py::ssize_t runs = snapshots / fold, length = fold * width;
        sums.assign(length, 0);
        squares.assign(length, 0);
        add_runs<Number>(data, runs, fold * stride, length, sums.data(), squares.data());
        add_runs<Number>(data + runs * fold * stride, 1, 0, snapshots % fold * width, sums.data(),
                         squares.data());
        for (py::ssize_t part = 0; part < width; part++) {
            double sum = 0;
            for (py::ssize_t i = part; i < length; i += width) {
                sum += sums[i];
                power += squares[i];
            }
            offset += sum * sum;
        }
    }
};

template <typename Number> Reals moments(py::array_t<Number> pairs) {
    constexpr py::ssize_t sample = 2 * sizeof(Number);
    refuse_masked(pairs);
    if (pairs.ndim() != 4 || pairs.shape(3) != 2) {
        throw py::value_error("moments takes (blocks, channels, snapshots, 2)");
    }
    if (pairs.strides(3) != sizeof(Number) ||
        (pairs.strides(1) != sample && pairs.strides(2) != sample)) {
        pairs = pairs.attr("copy")("C");
    }
    const py::ssize_t blocks = pairs.shape(0), channels = pairs.shape(1), count = pairs.shape(2);
    const Shape strides(pairs.strides(), pairs.strides() + 3);
    const char *data = reinterpret_cast<const char *>(pairs.data());
    Reals table(Shape{2, blocks});
    double *out = table.mutable_data();
    {
        const py::gil_scoped_release released;
        Moments<Number> sums;
        for (py::ssize_t b = 0; b < blocks; b++) {
            sums.offset = sums.power = 0;
            if (strides[1] == sample) {
                sums.add(data + b * strides[0], channels, count, strides[2]);
            } else {
                for (py::ssize_t c = 0; c < channels; c++) {
                    sums.add(data + b * strides[0] + c * strides[1], 1, count, sample);
                }
            }
            const auto snapshots = static_cast<double>(count);
            out[b] = sums.offset / (snapshots * snapshots);
            out[blocks + b] = sums.power / snapshots;
        }
    }
    return table;
}

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_recordings, module) {
    const auto exact = pybind11::arg("pairs").noconvert();
    module.def("moments", h2ad::moments<int16_t>, exact);
    module.def("moments", h2ad::moments<float>, exact);
    module.def("moments", h2ad::moments<double>, exact);
}
