// Masked arrays. Converting one to a plain array drops its mask and keeps the values beneath it.
#pragma once

#include <pybind11/numpy.h>

namespace h2ad {
namespace py = pybind11;

// No argument has more axes than a batch of int16 pairs, so no mask lies deeper in its lists.
constexpr int MOST_AXES = 4;

// Raise ValueError if `values`, or an array in its lists, has a masked entry.
template <int Axes = MOST_AXES> void refuse_masked(py::handle values) {
    if (Py_TYPE(values.ptr()) == py::detail::npy_api::get().PyArray_Type_) {
        return;
    }
    if (py::isinstance<py::list>(values) || py::isinstance<py::tuple>(values)) {
        if constexpr (Axes > 0) {
            for (const py::handle item : values) {
                refuse_masked<Axes - 1>(item);
            }
        }
    } else if (py::isinstance<py::array>(values) && py::hasattr(values, "mask") &&
               py::module_::import("numpy.ma").attr("is_masked")(values).cast<bool>()) {
        throw py::value_error("masked entries cannot be used: leave them out, or fill them");
    }
}

// Converts an argument as pybind11 does for a py::array_t, once no entry is masked.
template <typename Typed> struct UnmaskedCaster : py::detail::pyobject_caster<Typed> {
    bool load(py::handle values, bool convert) {
        refuse_masked(values);
        return py::detail::pyobject_caster<Typed>::load(values, convert);
    }
};

} // namespace h2ad
