// The part of pyh2ad._core that describes general arrays.
#pragma once

#include <array>
#include <optional>

#include "convert.hpp"
#include "h2ad/bound.h"

namespace h2ad {

inline int bound_sources(py::ssize_t sources, const Reals &snr) {
    if (sources != snr.size() || sources < 1 || sources > H2AD_MAX_SOURCES) {
        throw py::value_error("the bound takes 1 to 16 sources, each with its SNR");
    }
    return static_cast<int>(sources);
}

// A copy of the attribute `name`, which is None or has `count` entries.
template <typename Values>
std::optional<Values> part_of(py::handle parts, const char *name, py::ssize_t count) {
    auto values = parts.attr(name).cast<std::optional<Values>>();
    if (values && values->size() != count) {
        throw py::value_error(std::string(name) + " cannot have shape " + shape_of(*values));
    }
    return values;
}

template <typename Number>
const Number *own(py::handle parts, const char *name, py::ssize_t count, std::vector<Number> &to) {
    using Values = py::array_t<Number, py::array::c_style | py::array::forcecast>;
    const auto values = part_of<Values>(parts, name, count);
    if (values) {
        to.assign(values->data(), values->data() + count);
    }
    return values ? to.data() : nullptr;
}

inline void own(py::handle parts, const char *name, py::ssize_t count, Split &to, const double *&re,
                const double *&im) {
    if (const auto values = part_of<Complexes>(parts, name, count)) {
        to = Split(*values);
        re = to.re.data();
        im = to.im.data();
    }
}

template <size_t N> void copy_numbers(py::handle from, const char *name, double (&to)[N]) {
    std::copy_n(from.attr(name).cast<std::array<double, N>>().begin(), N, to);
}

inline h2ad_view native_view(py::handle view) {
    h2ad_view c{};
    c.angles = view.attr("angles").cast<int>();
    copy_numbers(view, "azimuth", c.azimuth);
    copy_numbers(view, "elevation", c.elevation);
    copy_numbers(view, "normal", c.normal);
    c.one_side = view.attr("one_side").cast<bool>();
    c.first_azimuth = view.attr("first_azimuth").cast<double>();
    return c;
}

inline std::unique_ptr<Array> general_array(py::handle parts) {
    auto array = std::make_unique<Array>();
    h2ad_general_array &c = array->general;
    const py::ssize_t channels = c.channels = parts.attr("channels").cast<int>();
    const py::ssize_t antennas = c.antennas = parts.attr("antennas").cast<int>();
    c.feeds = parts.attr("feeds").cast<int>();
    c.channel_noise = parts.attr("channel_noise").cast<bool>();
    c.pattern_order = parts.attr("pattern_order").cast<int>();
    c.view = native_view(parts.attr("view"));
    copy_numbers(parts, "pattern_aperture", c.pattern_aperture);
    c.positions = own(parts, "positions", 3 * antennas, array->positions);
    c.feed = own(parts, "feed", antennas, array->feed);
    c.phases_rad = own(parts, "phases_rad", antennas, array->phases);
    own(parts, "weights", antennas, array->weights, c.weights_re, c.weights_im);
    own(parts, "combiner", channels * c.feeds, array->combiner, c.combiner_re, c.combiner_im);
    own(parts, "coupling", channels * channels, array->coupling, c.coupling_re, c.coupling_im);
    own(parts, "pattern", channels * h2ad_pattern_terms(c.view.angles, c.pattern_order),
        array->pattern, c.pattern_re, c.pattern_im);
    array->c = h2ad_array_of(&c);
    return array;
}

inline std::vector<h2ad_direction> directions_of(const Reals &pairs) {
    refuse(pairs.ndim() == 2 && pairs.shape(1) == 2 ? nullptr : "directions must be (n, 2)");
    std::vector<h2ad_direction> directions(pairs.shape(0));
    for (size_t i = 0; i < directions.size(); i++) {
        directions[i] = {pairs.data()[2 * i], pairs.data()[2 * i + 1]};
    }
    return directions;
}

inline Complexes general_steering(const Array &array, const Reals &pairs) {
    const h2ad_general_array &c = array.general;
    const std::vector<h2ad_direction> directions = directions_of(pairs);
    std::vector<double> work(2 * static_cast<size_t>(c.antennas + c.feeds + c.channels));
    Split out(directions.size() * c.channels);
    for (size_t i = 0; i < directions.size(); i++) {
        const h2ad_split row = h2ad_split_at(out.view(), i * c.channels);
        h2ad_general_steering(&c, directions[i].angle, directions[i].elevation, work.data(), row.re,
                              row.im);
    }
    return out.joined({pairs.shape(0), c.channels});
}

inline Reals general_bound(const Array &array, const Reals &pairs, const Reals &snr,
                           double snapshots) {
    const std::vector<h2ad_direction> directions = directions_of(pairs);
    const int sources = bound_sources(pairs.shape(0), snr);
    std::vector<char> scratch(h2ad_general_bound_scratch(&array.general, sources));
    h2ad_direction std[H2AD_MAX_SOURCES];
    check(h2ad_general_bound(&array.general, sources, directions.data(), snr.data(), snapshots,
                             scratch.data(), scratch.size(), std));
    Reals errors(Shape{sources, 2});
    for (int k = 0; k < sources; k++) {
        errors.mutable_at(k, 0) = std[k].angle;
        errors.mutable_at(k, 1) = std[k].elevation;
    }
    return errors;
}

inline Reals pattern_basis(int angles, int order, const Reals &pairs) {
    refuse((angles == 1 || angles == 2) && order >= 0 && order <= 1024
               ? nullptr
               : "a pattern has one angle or two, and an order from 0 to 1,024");
    const std::vector<h2ad_direction> directions = directions_of(pairs);
    const py::ssize_t terms = h2ad_pattern_terms(angles, order);
    Reals basis(Shape{pairs.shape(0), terms});
    for (size_t i = 0; i < directions.size(); i++) {
        h2ad_pattern_basis(angles, order, directions[i].angle, directions[i].elevation,
                           basis.mutable_data() + i * terms);
    }
    return basis;
}

inline void bind_general(py::module_ &module) {
    module.def("general_steering", general_steering);
    module.def("general_bound", general_bound);
    module.def("pattern_basis", pattern_basis);
}

} // namespace h2ad
