// The part of pyh2ad._core that plans and runs a series of looks.
#pragma once

#include "general.hpp"
#include "h2ad/series.h"
#include "plan.hpp"

namespace h2ad {

// An h2ad_series, for as long as Python holds its arrays.
struct SeriesParts {
    std::vector<h2ad_array> arrays;
    std::vector<h2ad_line_array> lines;
    h2ad_series c{};

    SeriesParts(const std::vector<const Array *> &general, const std::vector<const Array *> &hybrid,
                double bandwidth, bool near_field) {
        for (const Array *array : general) {
            arrays.push_back(array->c);
        }
        for (const Array *array : hybrid) {
            lines.push_back(array->c.line);
        }
        refuse(lines.empty() || lines.size() == arrays.size() ? nullptr : "a look has no line");
        c = {static_cast<int>(arrays.size()), arrays.data(), lines.empty() ? nullptr : lines.data(),
             bandwidth, near_field};
    }
};

// Its inputs are batches whose blocks are one code each, and `batch` says whether they are more
// than one series.
class Series {
  public:
    Series(const std::vector<const Array *> &general, const std::vector<const Array *> &hybrid,
           double bandwidth, bool near_field, const h2ad_options &options, int threads)
        : codes_(general.size()), sources_(options.sources), threads_(threads),
          near_field_(near_field) {
        const SeriesParts parts(general, hybrid, bandwidth, near_field);
        refuse(h2ad_series_refusal(&parts.c, &options));
        size_t bytes = 0;
        check(h2ad_series_plan_size(&parts.c, &options, &bytes, &scratch_bytes_));
        check(h2ad_series_plan_init(&parts.c, &options, memory_.at_least(bytes), bytes, &c_));
        kind_ = hybrid.empty() ? H2AD_GENERAL_ARRAY : H2AD_LINE_ARRAY;
        axes_ = general[0]->axes();
        channels_ = general[0]->general.channels;
    }

    Result estimate(py::handle x, bool batch) const {
        return run(Samples(x, channels_), batch, h2ad_series_estimate);
    }

    Result from_covariance(Complexes matrices, double snapshots, bool batch) const {
        return run(Covariances(std::move(matrices), channels_, snapshots), batch,
                   h2ad_series_estimate_covariances);
    }

    // (series, directions)
    Reals spectrum(py::handle x, bool batch, const Reals &pairs) const {
        const Samples samples(x, channels_);
        const std::vector<h2ad_direction> directions = directions_of(pairs);
        Reals levels(Shape{static_cast<py::ssize_t>(samples.blocks() / codes_), pairs.shape(0)});
        double *out = levels.mutable_data();
        each_series(samples, batch, [&](size_t index, const h2ad_block *blocks, void *scratch) {
            check(h2ad_series_spectrum(c_, blocks, directions.data(), directions.size(), scratch,
                                       scratch_bytes_, out + index * directions.size()));
        });
        return levels;
    }

    // Each source's least errors of azimuth, elevation and distance.
    Reals bound(const Reals &pairs, const Reals &distances, const Reals &snr,
                double snapshots) const {
        const std::vector<h2ad_direction> directions = directions_of(pairs);
        const int sources = bound_sources(pairs.shape(0), snr);
        h2ad_direction std[H2AD_MAX_SOURCES];
        h2ad_range ranges[H2AD_MAX_SOURCES];
        for (int k = 0; k < sources; k++) {
            ranges[k] = {distances.at(k), INFINITY};
        }
        check(h2ad_series_bound(c_, sources, directions.data(), snr.data(), snapshots,
                                Workspace::local().scratch.at_least(scratch_bytes_), scratch_bytes_,
                                std, ranges));
        Reals errors(Shape{sources, 3});
        for (int k = 0; k < sources; k++) {
            const double row[] = {std[k].angle, std[k].elevation, ranges[k].std};
            std::copy_n(row, 3, errors.mutable_data(k));
        }
        return errors;
    }

  private:
    template <typename Input, typename Work>
    void each_series(const Input &input, bool batch, const Work &work) const {
        refuse(input.blocks() % codes_ == 0 && (batch || input.blocks() == codes_)
                   ? nullptr
                   : "the samples do not hold every look");
        each_block(batch, input.blocks() / codes_, threads_, [&](size_t index, Workspace &space) {
            std::vector<Buffer> copies(codes_ - 1);
            std::vector<decltype(input.block(0, space.samples))> blocks(codes_);
            for (size_t code = 0; code < codes_; code++) {
                blocks[code] =
                    input.block(index * codes_ + code, code ? copies[code - 1] : space.samples);
            }
            work(index, blocks.data(), space.scratch.at_least(scratch_bytes_));
        });
    }

    template <typename Input, typename Estimate>
    Result run(const Input &input, bool batch, Estimate estimate) const {
        Result result(kind_, batch, input.blocks() / codes_, sources_);
        result.axes = axes_;
        result.ranges.resize(near_field_ ? result.size : 0);
        each_series(input, batch, [&](size_t index, const auto *blocks, void *scratch) {
            h2ad_series_result found;
            const h2ad_error error = estimate(c_, blocks, scratch, scratch_bytes_, &found);
            refuse(error == H2AD_ERROR_UNSUPPORTED
                       ? "a wide band is split by its samples, and a covariance has none"
                       : nullptr);
            check(error);
            result.blocks[index] = found.result;
            if (near_field_) {
                std::copy_n(found.ranges, found.result.count, result.ranges[index].begin());
            }
        });
        return result;
    }

    const h2ad_series_plan *c_ = nullptr;
    size_t codes_, scratch_bytes_ = 0;
    int sources_, threads_, axes_ = 1, channels_ = 0;
    bool near_field_;
    h2ad_kind kind_ = H2AD_GENERAL_ARRAY;
    Buffer memory_;
};

inline void bind_series(py::module_ &module) {
    using Arrays = const std::vector<const Array *> &;
    py::class_<Series>(module, "Series")
        .def(py::init<Arrays, Arrays, double, bool, const h2ad_options &, int>())
        .def("estimate", &Series::estimate)
        .def("from_covariance", &Series::from_covariance)
        .def("spectrum", &Series::spectrum)
        .def("bound", &Series::bound);
    module.def("narrow_band", [](Arrays general, Arrays hybrid) {
        refuse(!general.empty() && general[0]->c.general ? nullptr : "a series needs antennas");
        const SeriesParts parts(general, hybrid, 0.0, false);
        return h2ad_series_narrow_band(&parts.c);
    });
    module.attr("MAX_LOOKS") = static_cast<int>(H2AD_MAX_CODES);
}

} // namespace h2ad
