// pyh2ad._vector: the vector sensor's manifold and bound.

#include "h2ad/vector.h"
#include "convert.hpp"

namespace h2ad {
namespace {

// `directions` and `polarizations` are (n, 2).
Complexes steering(const Array &array, const Reals &directions, const Reals &polarizations) {
    const auto direction = directions.unchecked<2>(), polarization = polarizations.unchecked<2>();
    Split out(direction.shape(0) * H2AD_VECTOR_CHANNELS);
    for (py::ssize_t i = 0; i < direction.shape(0); i++) {
        const h2ad_split row = h2ad_split_at(out.view(), i * H2AD_VECTOR_CHANNELS);
        h2ad_vector_steering(&array.c.vector, {direction(i, 0), direction(i, 1)},
                             polarization(i, 0), polarization(i, 1), row.re, row.im);
    }
    return out.joined({direction.shape(0), H2AD_VECTOR_CHANNELS});
}

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_vector, module) {
    module.attr("MAX_SOURCES") = static_cast<int>(H2AD_VECTOR_MAX_SOURCES);
    module.def("steering", h2ad::steering);
}
