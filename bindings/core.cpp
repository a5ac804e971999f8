// pyh2ad._core: arrays, options, plans and results.

#include <array>
#include <cmath>
#include <optional>

#include "general.hpp"
#include "h2ad/bound.h"
#include "plan.hpp"
#include "series.hpp"

namespace h2ad {
namespace {
using namespace py::literals;

std::unique_ptr<Array> validated(std::unique_ptr<Array> array,
                                 const std::optional<Complexes> &gains, double error) {
    array->c.error = error;
    refuse(h2ad_array_refusal(&array->c));
    if (gains) {
        const int channels = h2ad_array_channels(&array->c);
        if (gains->size() != channels) {
            throw py::value_error("the calibration has " + std::to_string(gains->size()) +
                                  " channels, but the array has " + std::to_string(channels));
        }
        array->calibration = Split(*gains);
        array->c.calibration_re = array->calibration.re.data();
        array->c.calibration_im = array->calibration.im.data();
        refuse(h2ad_array_refusal(&array->c));
    }
    return array;
}

std::unique_ptr<Array> line_array(const std::vector<int> &sizes, const std::vector<int> &subarrays,
                                  double spacing, const std::optional<Reals> &phases, bool coherent,
                                  const std::optional<Complexes> &gains, double error) {
    auto array = std::make_unique<Array>();
    h2ad_line_array &line = array->c.line;
    line.groups = static_cast<int>(sizes.size());
    for (int q = 0; q < std::min<int>(line.groups, H2AD_MAX_GROUPS); q++) {
        line.subarray_size[q] = sizes[q];
        line.subarrays[q] = subarrays.at(q);
    }
    line.spacing = spacing;
    line.coherent = coherent;
    if (phases) {
        refuse(h2ad_array_refusal(&array->c));
        if (phases->ndim() != 1 || phases->size() != h2ad_line_antennas(&line)) {
            throw py::value_error("phases_rad must be flat, with one phase for each of the " +
                                  std::to_string(h2ad_line_antennas(&line)) +
                                  " antennas, not shape " + shape_of(*phases));
        }
        array->phases.assign(phases->data(), phases->data() + phases->size());
        line.phases_rad = array->phases.data();
    }
    return validated(std::move(array), gains, error);
}

std::unique_ptr<Array> vector_sensor(std::optional<std::pair<double, double>> polarization,
                                     bool physical_h, const std::vector<uint8_t> &fields,
                                     const std::optional<Complexes> &gains, double error) {
    auto array = std::make_unique<Array>();
    const auto [gamma, eta] = polarization.value_or(std::pair(0.0, 0.0));
    array->c.kind = H2AD_VECTOR_SENSOR;
    array->c.vector = {polarization.has_value(), gamma, eta, physical_h, 0, {}};
    refuse(fields.size() <= H2AD_VECTOR_CHANNELS ? nullptr : "a vector sensor has six fields");
    array->c.vector.channels = static_cast<uint8_t>(fields.size());
    std::copy(fields.begin(), fields.end(), array->c.vector.fields);
    return validated(std::move(array), gains, error);
}

const h2ad_method *const *methods_of(const Array &array) {
    return array.c.kind == H2AD_LINE_ARRAY      ? h2ad_line_methods
           : array.c.kind == H2AD_VECTOR_SENSOR ? h2ad_vector_methods
                                                : h2ad_general_methods;
}

void bind_array(py::module_ &module) {
    py::class_<Array>(module, "Array")
        .def_static("line", line_array)
        .def_static("vector", vector_sensor)
        .def_static("general",
                    [](py::handle parts, const std::optional<Complexes> &gains, double error) {
                        return validated(general_array(parts), gains, error);
                    })
        .def("methods", [](const Array &array) {
            std::vector<std::string> names;
            for (const auto *method = methods_of(array); *method != nullptr; method++) {
                names.emplace_back(h2ad_method_name(*method));
            }
            return names;
        });
    module.def("line_steering", [](const Array &array, const Reals &sines) {
        const int channels = h2ad_array_channels(&array.c);
        Split out(sines.size() * channels);
        for (py::ssize_t i = 0; i < sines.size(); i++) {
            const h2ad_split row = h2ad_split_at(out.view(), i * channels);
            h2ad_line_steering(&array.c.line, sines.data()[i], row.re, row.im, nullptr, nullptr);
        }
        return out.joined({sines.size(), channels});
    });
    module.def("line_bound",
               [](const Array &array, const Reals &angles, const Reals &snr, double snapshots) {
                   const int sources = bound_sources(angles.size(), snr);
                   const size_t bytes = h2ad_line_bound_scratch(&array.c.line, sources);
                   Reals std(sources);
                   check(h2ad_line_bound(&array.c.line, sources, angles.data(), snr.data(),
                                         snapshots, Workspace::local().scratch.at_least(bytes),
                                         bytes, std.mutable_data()));
                   return std;
               });
}

using Range = std::array<double, 2>;

h2ad_options make_options(int isa, int sources, int smoothing, double noise_bandwidth,
                          double full_scale, std::optional<double> power_spread_db,
                          std::optional<std::pair<Range, Range>> view, bool keep_dc) {
    h2ad_options options = h2ad_default_options(nullptr);
    options.isa = static_cast<h2ad_isa>(isa);
    options.sources = sources;
    options.smoothing = smoothing;
    options.noise_bandwidth = noise_bandwidth;
    options.full_scale = full_scale;
    options.keep_dc = keep_dc;
    options.power_spread_db = power_spread_db.value_or(options.power_spread_db);
    if (view) {
        options.view_known = true;
        std::copy_n(view->first.begin(), 2, options.view_azimuth);
        std::copy_n(view->second.begin(), 2, options.view_elevation);
    }
    return options;
}

Reals spectrum(const Plan &plan, py::handle x, const Reals &angles) {
    const Samples samples(x, plan.channels);
    const bool pairs = plan.axes == 2;
    std::vector<h2ad_direction> directions(angles.size() / (pairs ? 2 : 1));
    for (size_t i = 0; i < directions.size(); i++) {
        directions[i] = pairs ? h2ad_direction{angles.data()[2 * i], angles.data()[2 * i + 1]}
                              : h2ad_direction{angles.data()[i], 0.0};
    }
    Shape shape(angles.shape(), angles.shape() + angles.ndim() - (pairs ? 1 : 0));
    if (samples.batch()) {
        shape.insert(shape.begin(), static_cast<py::ssize_t>(samples.blocks()));
    }
    Reals levels(shape);
    double *out = levels.mutable_data();
    each_block(
        samples.batch(), samples.blocks(), plan.threads, [&](size_t index, Workspace &workspace) {
            const h2ad_block block = samples.block(index, workspace.samples);
            const h2ad_error error = h2ad_spectrum(
                plan.c, &block, directions.data(), directions.size(), plan.scratch(workspace),
                plan.scratch_bytes, out + index * directions.size());
            refuse(error == H2AD_ERROR_UNSUPPORTED ? "this method has no spectrum" : nullptr);
            check(error);
        });
    return levels;
}

void bind_plan(py::module_ &module) {
    py::class_<h2ad_options>(module, "Options")
        .def(py::init(&make_options), py::kw_only(), "isa"_a, "sources"_a, "smoothing"_a,
             "noise_bandwidth"_a, "full_scale"_a, "power_spread_db"_a, "view"_a, "keep_dc"_a)
        .def_readonly("sources", &h2ad_options::sources);
    py::class_<Plan>(module, "Plan")
        .def(py::init(
            [](const Array &array, const h2ad_options &options, const char *method, int threads) {
                return std::make_unique<Plan>(array, options,
                                              h2ad_find_method(methods_of(array), method), threads);
            }))
        .def("estimate",
             [](const Plan &plan, py::handle x) {
                 return plan.run(Samples(x, plan.channels), h2ad_estimate);
             })
        .def("from_covariance",
             [](const Plan &plan, Complexes matrices, double snapshots) {
                 return plan.run(Covariances(std::move(matrices), plan.channels, snapshots),
                                 h2ad_estimate_covariance);
             })
        .def("spectrum", spectrum);
}

// One row of `width` numbers for each source or alias; a batch is padded with NaN.
template <typename Fill>
Reals table(const Result &result, int h2ad_result::*count, size_t rows, int width, Fill fill) {
    for (size_t b = 0; b < result.size; b++) {
        rows = std::max<size_t>(rows, result.blocks[b].*count);
    }
    Shape shape{static_cast<py::ssize_t>(rows)};
    if (result.batch) {
        shape.insert(shape.begin(), static_cast<py::ssize_t>(result.size));
    }
    if (width > 1) {
        shape.push_back(width);
    }
    Reals values(shape);
    double *out = values.mutable_data();
    std::fill_n(out, values.size(), NAN);
    for (size_t b = 0; b < result.size; b++) {
        for (int i = 0; i < result.blocks[b].*count; i++) {
            const h2ad_direction pair = fill(result.blocks[b], i);
            const double row[2] = {pair.angle, pair.elevation};
            std::copy_n(row, width, out + (b * rows + i) * width);
        }
    }
    return values;
}

template <typename Fill> Reals per_source(const Result &result, int width, Fill fill) {
    return table(result, &h2ad_result::count, result.batch ? result.width : 0, width,
                 [fill](const h2ad_result &block, int i) { return fill(block.sources[i]); });
}

std::optional<Reals> per_range(const Result &result, double h2ad_range::*field) {
    if (result.ranges.size() != result.size || result.size == 0) {
        return std::nullopt;
    }
    return table(result, &h2ad_result::count, result.batch ? result.width : 0, 1,
                 [&](const h2ad_result &block, int i) {
                     return h2ad_direction{result.ranges[&block - result.blocks.get()][i].*field,
                                           0.0};
                 });
}

template <typename Number, typename Field> py::object per_block(const Result &result, Field field) {
    if (!result.batch) {
        return py::cast(static_cast<Number>(result.blocks[0].*field));
    }
    py::array_t<Number> values(static_cast<py::ssize_t>(result.size));
    Number *out = values.mutable_data();
    for (size_t b = 0; b < result.size; b++) {
        out[b] = static_cast<Number>(result.blocks[b].*field);
    }
    return std::move(values);
}

Result one_block(const Result &result, py::ssize_t index) {
    if (!result.batch) {
        throw py::type_error("only a batch's result can be indexed");
    }
    const auto size = static_cast<py::ssize_t>(result.size);
    if (index < -size || index >= size) {
        throw py::index_error("the batch has " + std::to_string(size) + " blocks");
    }
    Result one(result.kind, false, 1, result.width);
    one.axes = result.axes;
    index += index < 0 ? size : 0;
    one.blocks[0] = result.blocks[index];
    if (!result.ranges.empty()) {
        one.ranges = {result.ranges[index]};
    }
    return one;
}

Result copy_of(const Result &result) {
    Result copy(result.kind, result.batch, result.size, result.width);
    copy.axes = result.axes;
    copy.ranges = result.ranges;
    std::copy_n(result.blocks.get(), result.size, copy.blocks.get());
    return copy;
}

// For what only the samples show, and not their covariance. The bearings stay as a best guess.
Result mismatched(const Result &result, const std::vector<size_t> &blocks, unsigned reason) {
    refuse(reason <= H2AD_REASON_LAST ? nullptr : "unknown reason");
    Result copy = copy_of(result);
    for (const size_t b : blocks) {
        refuse(b < copy.size ? nullptr : "there is no such block");
        copy.blocks[b].status = H2AD_STATUS_MISMATCH;
        copy.blocks[b].reason = static_cast<h2ad_reason>(reason);
    }
    return copy;
}

Result with_clipped(const Result &result, const std::vector<double> &shares) {
    refuse(shares.size() == result.size ? nullptr : "there must be a share for each block");
    Result copy = copy_of(result);
    for (size_t b = 0; b < copy.size; b++) {
        copy.blocks[b].clipped = shares[b];
    }
    return copy;
}

// Only what the counts cover, so that a pickle holds no stale memory.
py::tuple result_state(const Result &result) {
    std::vector<h2ad_result> blocks(result.size);
    for (size_t b = 0; b < result.size; b++) {
        const h2ad_result &from = result.blocks[b];
        blocks[b].status = from.status;
        blocks[b].reason = from.reason;
        blocks[b].count = from.count;
        blocks[b].alias_count = from.alias_count;
        blocks[b].clipped = from.clipped;
        std::copy_n(from.sources, from.count, blocks[b].sources);
        blocks[b].dead_count = from.dead_count;
        std::copy_n(from.dead, from.dead_count, blocks[b].dead);
        std::copy_n(from.aliases, from.alias_count, blocks[b].aliases);
    }
    return py::make_tuple(static_cast<int>(result.kind), result.batch, result.width,
                          py::bytes(reinterpret_cast<const char *>(blocks.data()),
                                    blocks.size() * sizeof(h2ad_result)),
                          result.axes,
                          py::bytes(reinterpret_cast<const char *>(result.ranges.data()),
                                    result.ranges.size() * sizeof(Result::Ranges)));
}

Result restored_result(const py::tuple &state) {
    const auto bytes = state[3].cast<std::string_view>();
    Result result(static_cast<h2ad_kind>(state[0].cast<int>()), state[1].cast<bool>(),
                  bytes.size() / sizeof(h2ad_result), state[2].cast<size_t>());
    result.axes = state.size() > 4 ? state[4].cast<int>() : result.axes;
    std::memcpy(result.blocks.get(), bytes.data(), result.size * sizeof(h2ad_result));
    const auto ranges = state.size() > 5 ? state[5].cast<std::string_view>() : std::string_view();
    if (!ranges.empty() && ranges.size() == result.size * sizeof(Result::Ranges)) {
        result.ranges.resize(result.size);
        std::memcpy(result.ranges.data(), ranges.data(), ranges.size());
    }
    return result;
}

Result from_struct(const Array &array, std::string_view bytes) {
    Result result(array.c.kind, false, 1, 0);
    result.axes = array.axes();
    h2ad_result &block = result.blocks[0];
    refuse(bytes.size() == sizeof block ? nullptr : "the bytes are not the size of an h2ad_result");
    std::memcpy(&block, bytes.data(), sizeof block);
    refuse(static_cast<unsigned>(block.count) <= H2AD_MAX_SOURCES &&
                   static_cast<unsigned>(block.alias_count) <= H2AD_MAX_ALIASES &&
                   static_cast<unsigned>(block.dead_count) <= H2AD_MAX_DEAD
               ? nullptr
               : "the result has too many sources, aliases or dead channels");
    refuse(static_cast<unsigned>(block.reason) <= H2AD_REASON_LAST ? nullptr : "unknown reason");
    return result;
}

h2ad_direction systematic_std(const h2ad_source &source) {
    const double part = std::sqrt(source.systematic);
    return {part * source.std.angle, part * source.std.elevation};
}

// A tuple for one block, and a list of them for a batch.
py::object dead_channels(const Result &result) {
    py::list blocks;
    for (size_t b = 0; b < result.size; b++) {
        py::tuple channels(result.blocks[b].dead_count);
        for (size_t i = 0; i < channels.size(); i++) {
            channels[i] = result.blocks[b].dead[i];
        }
        blocks.append(channels);
    }
    return result.batch ? py::object(blocks) : py::object(blocks[0]);
}

void bind_result(py::module_ &module) {
    // Indexed by one code it gives a Status, and by a batch's codes an array of them.
    const py::module_ names = py::module_::import("pyh2ad.base.status");
    const py::object statuses = names.attr("BY_CODE"), reasons = names.attr("REASON_BY_CODE");
    py::class_<Result>(module, "Result",
                       "What an estimator found in one block, or in each of a batch.")
        .def_property_readonly("angles",
                               [](const Result &result) {
                                   return per_source(result, result.axes, [](const h2ad_source &s) {
                                       return s.direction;
                                   });
                               })
        .def_property_readonly("std",
                               [](const Result &result) {
                                   return per_source(result, result.axes,
                                                     [](const h2ad_source &s) { return s.std; });
                               })
        .def_property_readonly(
            "systematic_std",
            [](const Result &result) { return per_source(result, result.axes, systematic_std); })
        .def_property_readonly("snr_db",
                               [](const Result &result) {
                                   return per_source(result, 1, [](const h2ad_source &s) {
                                       return h2ad_direction{s.snr_db, 0.0};
                                   });
                               })
        .def_property_readonly("polarization",
                               [](const Result &result) -> std::optional<Reals> {
                                   if (result.kind != H2AD_VECTOR_SENSOR) {
                                       return std::nullopt;
                                   }
                                   return per_source(result, 2, [](const h2ad_source &s) {
                                       return h2ad_direction{s.gamma, s.eta};
                                   });
                               })
        .def_property_readonly(
            "polarization_degree",
            [](const Result &result) -> std::optional<Reals> {
                if (result.kind != H2AD_VECTOR_SENSOR) {
                    return std::nullopt;
                }
                return table(result, &h2ad_result::count, result.batch ? result.width : 0, 1,
                             [](const h2ad_result &block, int i) {
                                 const bool held = i < H2AD_VECTOR_MAX_SOURCES;
                                 return h2ad_direction{held ? 1.0 - block.unpolarized[i] : 1.0,
                                                       0.0};
                             });
            })
        .def_property_readonly(
            "aliases",
            [](const Result &result) {
                return table(result, &h2ad_result::alias_count, 0, result.axes,
                             [](const h2ad_result &block, int i) { return block.aliases[i]; });
            })
        .def_property_readonly(
            "distance",
            [](const Result &result) { return per_range(result, &h2ad_range::distance); })
        .def_property_readonly(
            "distance_std",
            [](const Result &result) { return per_range(result, &h2ad_range::std); })
        .def_property_readonly("dead_channels", dead_channels)
        .def_property_readonly(
            "status",
            [statuses](const Result &result) -> py::object {
                return statuses[per_block<py::ssize_t>(result, &h2ad_result::status)];
            })
        .def_property_readonly(
            "reason",
            [reasons](const Result &result) -> py::object {
                return reasons[per_block<py::ssize_t>(result, &h2ad_result::reason)];
            })
        .def_property_readonly("count",
                               [](const Result &result) {
                                   return per_block<py::ssize_t>(result, &h2ad_result::count);
                               })
        .def_property_readonly(
            "clipped",
            [](const Result &result) { return per_block<double>(result, &h2ad_result::clipped); })
        .def_static("from_struct", from_struct)
        .def("_mismatched", mismatched)
        .def("_with_clipped", with_clipped)
        .def("__getitem__", one_block)
        .def("__repr__",
             [](const py::object &self) {
                 return py::str("Result(angles={}, std={}, status={}, reason={})")
                     .format(self.attr("angles"), self.attr("std"), self.attr("status"),
                             self.attr("reason"));
             })
        .def(py::pickle(&result_state, &restored_result));
}

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_core, module) {
    module.attr("ARITHMETIC_REVISION") = static_cast<int>(H2AD_ARITHMETIC_REVISION);
    module.attr("MAX_SOURCES") = static_cast<int>(H2AD_MAX_SOURCES);
#ifdef PYBIND11_ASSERT_GIL_HELD_INCREF_DECREF
    module.attr("CHECKS_THE_GIL") = true;
#else
    module.attr("CHECKS_THE_GIL") = false;
#endif
    module.def("best_isa", [] { return static_cast<int>(h2ad_isa_best()); });
    module.def("available_isas", [] {
        std::map<std::string, int> codes;
        for (int code = 0; code < H2AD_ISA_COUNT; code++) {
            if (h2ad_isa_available(static_cast<h2ad_isa>(code))) {
                codes[h2ad_isa_name(static_cast<h2ad_isa>(code))] = code;
            }
        }
        return codes;
    });
    h2ad::bind_array(module);
    h2ad::bind_general(module);
    h2ad::bind_plan(module);
    h2ad::bind_result(module);
    h2ad::bind_series(module);
}
