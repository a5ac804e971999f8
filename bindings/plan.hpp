// A C plan with its memory, run over blocks and batches without the GIL.
#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <thread>

#include "convert.hpp"
#include "result.hpp"
#include "samples.hpp"

namespace h2ad {

// What each thread keeps between calls.
struct Workspace {
    Buffer scratch, samples;

    static Workspace &local() {
        thread_local Workspace workspace;
        return workspace;
    }
};

// Call work(index, workspace) for each block with the GIL released. A batch is shared among
// `threads`, stops at Ctrl-C, and names the block in an error.
template <typename Work> void each_block(bool batch, size_t blocks, int threads, const Work &work) {
    py::gil_scoped_release released;
    if (!batch) {
        Workspace &workspace = Workspace::local();
        work(size_t{0}, workspace);
        workspace.samples.release_if_huge();
        return;
    }
    std::atomic<size_t> next{0};
    std::mutex mutex;
    std::exception_ptr failure;
    size_t failed_block = blocks;
    const auto drain = [&](bool watches_signals) {
        using clock = std::chrono::steady_clock;
        auto watched = clock::now();
        Workspace &workspace = Workspace::local();
        for (size_t index = next++; index < blocks; index = next++) {
            try {
                try {
                    work(index, workspace);
                } catch (const std::invalid_argument &error) {
                    throw std::invalid_argument("block " + std::to_string(index) + ": " +
                                                error.what());
                }
                if (watches_signals && clock::now() - watched > std::chrono::milliseconds(50)) {
                    const py::gil_scoped_acquire acquired;
                    if (PyErr_CheckSignals() != 0) {
                        throw py::error_already_set();
                    }
                    watched = clock::now();
                }
            } catch (...) {
                const std::lock_guard<std::mutex> lock(mutex);
                next = blocks;
                if (index < failed_block) {
                    failed_block = index;
                    failure = std::current_exception();
                }
            }
        }
        workspace.samples.release_if_huge();
    };
    std::vector<std::thread> helpers;
    for (size_t i = 1; i < std::min(static_cast<size_t>(threads), blocks); i++) {
        helpers.emplace_back(drain, false);
    }
    drain(true);
    for (std::thread &helper : helpers) {
        helper.join();
    }
    if (failure) {
        std::rethrow_exception(failure);
    }
}

// One covariance of all channels, or a batch of them. Construction needs the GIL.
class Covariances {
  public:
    Covariances(Complexes matrices, int channels, double snapshots)
        : matrices_(std::move(matrices)), channels_(channels), snapshots_(snapshots) {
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

    bool batch() const { return matrices_.ndim() == 3; }
    size_t blocks() const { return batch() ? matrices_.shape(0) : 1; }

    h2ad_covariance block(size_t index, Buffer &spare) const {
        const size_t entries = static_cast<size_t>(channels_) * channels_;
        auto *re = static_cast<double *>(spare.at_least(2 * entries * sizeof(double)));
        double *im = re + entries;
        const std::complex<double> *values = matrices_.data() + index * entries;
        for (size_t i = 0; i < entries; i++) {
            re[i] = values[i].real();
            im[i] = values[i].imag();
        }
        return {{1, {channels_}}, re, im, snapshots_};
    }

  private:
    Complexes matrices_;
    int channels_;
    double snapshots_;
};

class Plan {
  public:
    // `options` comes from Python as pyh2ad._core.Options, without its method.
    Plan(const Array &array, h2ad_options options, const h2ad_method *method, int threads)
        : kind(array.c.kind), channels(h2ad_array_channels(&array.c)), sources(options.sources),
          threads(threads) {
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
        each_block(input.batch(), input.blocks(), threads, [&](size_t index, Workspace &workspace) {
            const auto block = input.block(index, workspace.samples);
            check(estimate(c, &block, scratch(workspace), scratch_bytes, &result.blocks[index]));
        });
        return result;
    }

    const h2ad_plan *c = nullptr;
    size_t scratch_bytes = 0;
    h2ad_kind kind;
    int channels, sources, threads;

  private:
    Buffer memory_;
};

} // namespace h2ad
