// A C plan with its memory.
#pragma once

#include "batch.hpp"
#include "convert.hpp"
#include "result.hpp"

namespace h2ad {

// One covariance of all channels, or a batch of them. Construction and destruction need the GIL;
// nothing else touches the Python object.
class Covariances {
  public:
    Covariances(Complexes matrices, int channels, double snapshots)
        : matrices_(std::move(matrices)), values_(matrices_.data()), batch_(matrices_.ndim() == 3),
          blocks_(batch_ ? matrices_.shape(0) : 1), channels_(channels), snapshots_(snapshots) {
        const py::ssize_t axes = matrices_.ndim();
        if ((axes != 2 && axes != 3) || matrices_.shape(axes - 1) != channels ||
            matrices_.shape(axes - 2) != channels) {
            const std::string side = std::to_string(channels);
            throw py::value_error("the array has " + side + " channels, so a covariance must be (" +
                                  side + ", " + side + "), not " + shape_of(matrices_));
        }
        if (!(snapshots >= 1.0 && snapshots <= 1e18)) {
            throw py::value_error("snapshots must be a finite number of at least 1");
        }
    }

    bool batch() const { return batch_; }
    size_t blocks() const { return blocks_; }

    h2ad_covariance block(size_t index, Buffer &spare) const {
        const size_t entries = static_cast<size_t>(channels_) * channels_;
        auto *re = static_cast<double *>(spare.at_least(2 * entries * sizeof(double)));
        double *im = re + entries;
        const std::complex<double> *values = values_ + index * entries;
        for (size_t i = 0; i < entries; i++) {
            re[i] = values[i].real();
            im[i] = values[i].imag();
        }
        return {{1, {channels_}}, re, im, snapshots_};
    }

  private:
    Complexes matrices_;
    const std::complex<double> *values_;
    bool batch_;
    size_t blocks_;
    int channels_;
    double snapshots_;
};

class Plan {
  public:
    // `options` comes from Python as pyh2ad._core.Options, without its method.
    Plan(const Array &array, h2ad_options options, const h2ad_method *method, int threads)
        : kind(array.c.kind), axes(array.axes()), channels(h2ad_array_channels(&array.c)),
          sources(options.sources), threads(threads) {
        options.method = method;
        refuse(h2ad_plan_refusal(&array.c, &options));
        size_t bytes = 0;
        check(h2ad_plan_size(&array.c, &options, &bytes, &scratch_bytes));
        check(h2ad_plan_init(&array.c, &options, memory_.at_least(bytes), bytes, &c));
    }

    void *scratch(Workspace &workspace) const { return workspace.scratch.at_least(scratch_bytes); }

    // `input` is Samples or Covariances, and `estimate` the C function for its blocks.
    template <typename Input, typename Estimate>
    Result run(const Input &input, Estimate estimate) const {
        Result result(kind, input.batch(), input.blocks(), sources);
        result.axes = axes;
        each_block(input.batch(), input.blocks(), threads, [&](size_t index, Workspace &workspace) {
            const auto block = input.block(index, workspace.samples);
            check(estimate(c, &block, scratch(workspace), scratch_bytes, &result.blocks[index]));
        });
        return result;
    }

    const h2ad_plan *c = nullptr;
    size_t scratch_bytes = 0;
    h2ad_kind kind;
    int axes, channels, sources, threads;

  private:
    Buffer memory_;
};

} // namespace h2ad
