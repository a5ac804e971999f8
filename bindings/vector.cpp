// pyh2ad._vector: the vector sensor's manifold and bound.

#include "h2ad/vector.h"
#include "convert.hpp"

namespace h2ad {
namespace {

// `directions` and `polarizations` are (n, 2).
Complexes steering(const Array &array, const Reals &directions, const Reals &polarizations) {
    const auto direction = directions.unchecked<2>(), polarization = polarizations.unchecked<2>();
    const int channels = h2ad_array_channels(&array.c);
    Split out(direction.shape(0) * channels);
    for (py::ssize_t i = 0; i < direction.shape(0); i++) {
        const h2ad_split row = h2ad_split_at(out.view(), i * channels);
        h2ad_vector_steering(&array.c.vector, {direction(i, 0), direction(i, 1)},
                             polarization(i, 0), polarization(i, 1), row.re, row.im);
    }
    return out.joined({direction.shape(0), channels});
}

Reals bound(const Array &array, const Reals &directions, const Reals &polarizations,
            const Reals &snr_db, double snapshots, double power_spread_db) {
    const auto direction = directions.unchecked<2>(), polarization = polarizations.unchecked<2>();
    const py::ssize_t count = direction.shape(0);
    if (count < 1 || count > H2AD_VECTOR_MAX_SOURCES) {
        throw py::value_error("a vector sensor's bound takes 1 to 5 sources");
    }
    h2ad_source sources[H2AD_VECTOR_MAX_SOURCES];
    for (py::ssize_t k = 0; k < count; k++) {
        if (snr_db.at(k) > H2AD_VECTOR_BOUND_MAX_SNR_DB) {
            throw py::value_error("a vector sensor's bound takes an snr_db of at most 100");
        }
        sources[k] = {{direction(k, 0), direction(k, 1)},
                      {},
                      snr_db.at(k),
                      polarization(k, 0),
                      polarization(k, 1),
                      0.0};
    }
    std::vector<unsigned char> scratch(h2ad_vector_bound_scratch());
    check(h2ad_vector_bound(&array.c.vector, static_cast<int>(count), sources, snapshots,
                            power_spread_db, scratch.data(), scratch.size()));
    Reals std(Shape{count, 2});
    for (py::ssize_t k = 0; k < count; k++) {
        std.mutable_at(k, 0) = sources[k].std.angle;
        std.mutable_at(k, 1) = sources[k].std.elevation;
    }
    return std;
}

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_vector, module) {
    module.attr("MAX_SOURCES") = static_cast<int>(H2AD_VECTOR_MAX_SOURCES);
    module.def("steering", h2ad::steering);
    module.def("bound", h2ad::bound);
}
