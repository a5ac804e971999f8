// Running work over a block or a batch, without the GIL.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <thread>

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

// Hands out a batch's blocks to threads, and keeps the error of the earliest block that fails.
class Batch {
  public:
    // Runs of neighbours let one block prefetch the next, and short ones keep the threads even.
    Batch(size_t blocks, size_t threads)
        : run_(std::clamp<size_t>(blocks / (16 * threads), 1, 32)), end_(blocks) {}

    template <typename Work> void drain(const Work &work, bool watches_signals) {
        Workspace &workspace = Workspace::local();
        for (size_t first = next_.fetch_add(run_); first < end_; first = next_.fetch_add(run_)) {
            for (size_t index = first; index < std::min(first + run_, end_.load()); index++) {
                try {
                    work(index, workspace);
                    if (watches_signals) {
                        watch_signals();
                    }
                } catch (const std::invalid_argument &error) {
                    const std::string cause =
                        "block " + std::to_string(index) + ": " + error.what();
                    fail(index, std::make_exception_ptr(std::invalid_argument(cause)));
                } catch (...) {
                    fail(0, std::current_exception());
                }
            }
        }
        workspace.samples.release_if_huge();
    }

    void raise_failure() const {
        if (failure_) {
            std::rethrow_exception(failure_);
        }
    }

  private:
    using Clock = std::chrono::steady_clock;

    void watch_signals() {
        if (Clock::now() - watched_ > std::chrono::milliseconds(50)) {
            const py::gil_scoped_acquire acquired;
            if (PyErr_CheckSignals() != 0) {
                throw py::error_already_set();
            }
            watched_ = Clock::now();
        }
    }

    // No block from `end` on is started.
    void fail(size_t end, std::exception_ptr failure) {
        const std::lock_guard<std::mutex> lock(mutex_);
        if (end < end_) {
            end_ = end;
            failure_ = std::move(failure);
        }
    }

    const size_t run_;
    std::atomic<size_t> next_{0}, end_;
    std::mutex mutex_;
    std::exception_ptr failure_;
    Clock::time_point watched_ = Clock::now();
};

// Call work(index, workspace) for each block with the GIL released. A batch is shared among
// `threads`, stops at Ctrl-C, and names the block in an error. `work` may call nothing on a Python
// object, not even an array's data(), shape() or itemsize(): take those beforehand.
template <typename Work> void each_block(bool batch, size_t blocks, int threads, const Work &work) {
    const py::gil_scoped_release released;
    if (!batch) {
        Workspace &workspace = Workspace::local();
        work(size_t{0}, workspace);
        workspace.samples.release_if_huge();
        return;
    }
    Batch shared(blocks, threads);
    std::vector<std::thread> others;
    for (size_t i = 1; i < std::min(static_cast<size_t>(threads), blocks); i++) {
        others.emplace_back([&] { shared.drain(work, false); });
    }
    shared.drain(work, true);
    for (std::thread &thread : others) {
        thread.join();
    }
    shared.raise_failure();
}

} // namespace h2ad
