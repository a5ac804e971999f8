// Errors and small arrays, between C and Python.
#pragma once

#include <pybind11/complex.h>
#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <complex>
#include <stdexcept>
#include <string>
#include <vector>

#include "base/arena.h"
#include "h2ad/array.h"
#include "masks.hpp"

namespace h2ad {
namespace py = pybind11;

using Reals = py::array_t<double, py::array::c_style | py::array::forcecast>;
using Complexes = py::array_t<std::complex<double>, py::array::c_style | py::array::forcecast>;
using Shape = std::vector<py::ssize_t>;
} // namespace h2ad

namespace pybind11::detail {
template <> struct type_caster<h2ad::Reals> : h2ad::UnmaskedCaster<h2ad::Reals> {};
template <> struct type_caster<h2ad::Complexes> : h2ad::UnmaskedCaster<h2ad::Complexes> {};
} // namespace pybind11::detail

namespace h2ad {

// Both raise ValueError, and need no GIL.
inline void check(h2ad_error error) {
    if (error != H2AD_SUCCESS) {
        throw std::invalid_argument(h2ad_error_message(error));
    }
}

inline void refuse(const char *reason) {
    if (reason != nullptr) {
        throw std::invalid_argument(reason);
    }
}

inline std::string shape_of(const py::array &array) {
    return py::str(array.attr("shape"));
}

// Complex numbers as the core holds them.
struct Split {
    std::vector<double> re, im;

    explicit Split(size_t count = 0) : re(count), im(count) {}
    Split(const std::complex<double> *values, size_t count) : Split(count) {
        for (size_t i = 0; i < count; i++) {
            re[i] = values[i].real();
            im[i] = values[i].imag();
        }
    }
    explicit Split(const Complexes &values) : Split(values.data(), values.size()) {}

    h2ad_split view() { return {re.data(), im.data()}; }

    Complexes joined(const Shape &shape) const {
        Complexes values(shape);
        std::complex<double> *out = values.mutable_data();
        for (py::ssize_t i = 0; i < values.size(); i++) {
            out[i] = {re[i], im[i]};
        }
        return values;
    }
};

// A valid h2ad_array that owns what it points to: pyh2ad._core.Array, from Sensor._native.
struct Array {
    h2ad_array c{};
    std::vector<double> phases;
    Split calibration;
    h2ad_general_array general{};
    std::vector<double> positions;
    std::vector<int> feed;
    Split weights, combiner, coupling, pattern;

    int axes() const {
        return c.kind == H2AD_GENERAL_ARRAY   ? general.view.angles
               : c.kind == H2AD_VECTOR_SENSOR ? 2
                                              : 1;
    }

    Array() = default;
    Array(const Array &) = delete;
    Array &operator=(const Array &) = delete;
};

} // namespace h2ad
