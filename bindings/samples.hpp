// NumPy arrays as blocks of samples.
#pragma once

#include <pybind11/numpy.h>

#include <algorithm>
#include <complex>
#include <cstring>
#include <string>
#include <vector>

#include "convert.hpp"
#include "gather.hpp"
#include "h2ad/covariance.h"
#include "masks.hpp"

namespace h2ad {
namespace py = pybind11;

// Memory that grows to the largest request and is never cleared.
class Buffer {
  public:
    void *at_least(size_t bytes) {
        if (bytes > size_) {
            data_.reset(new unsigned char[bytes]);
            size_ = bytes;
        }
        return data_.get();
    }

    // One huge block must not hold its copy's memory for the rest of the thread's life.
    void release_if_huge() {
        if (size_ > size_t{64} << 20) {
            *this = Buffer();
        }
    }

  private:
    std::unique_ptr<unsigned char[]> data_;
    size_t size_ = 0;
};

// One block or a batch, with either order of channels and snapshots. Construction and
// destruction need the GIL; nothing else touches the Python object.
class Samples {
  public:
    // With `channels` 0, the first axis is taken to be the channels.
    Samples(py::handle samples, py::ssize_t channels)
        : array_(typed(samples)), data_(static_cast<const char *>(array_.data())),
          sample_bytes_(type_ == H2AD_INT16 ? 2 * array_.itemsize() : array_.itemsize()) {
        const bool pairs = type_ == H2AD_INT16;
        const py::ssize_t axes = array_.ndim() - (pairs ? 1 : 0);
        if (pairs && (axes < 1 || array_.shape(axes) != 2)) {
            throw py::value_error(
                "int16 samples need a last axis of length 2, for I and Q, not shape " +
                shape_of(array_));
        }
        if (axes < 1 || axes > 3) {
            throw py::value_error("samples must be (channels, snapshots) or (blocks, channels, "
                                  "snapshots), not shape " +
                                  shape_of(array_));
        }
        batch_ = axes == 3;
        if (batch_) {
            blocks_ = axis(0);
        }
        channels_ = axis(batch_ ? 1 : 0);
        if (axes > 1) {
            snapshots_ = axis(axes - 1);
        }
        if (channels != 0 && channels_.length != channels) {
            if (axes == 1 || snapshots_.length != channels) {
                throw py::value_error("the array has " + std::to_string(channels) +
                                      " channels, but the samples have shape " + shape_of(array_));
            }
            std::swap(channels_, snapshots_);
        }
        if (snapshots_.length == 0 || channels_.length == 0) {
            throw py::value_error("the block is empty: the samples have shape " + shape_of(array_));
        }
    }

    bool batch() const { return batch_; }
    size_t blocks() const { return blocks_.length; }
    int channels() const { return static_cast<int>(channels_.length); }

    // A view where each channel is contiguous, or else a copy in `spare`.
    h2ad_block block(size_t index, Buffer &spare) const {
        const py::ssize_t size = sample_bytes_;
        const char *start = data_ + static_cast<py::ssize_t>(index) * blocks_.stride;
        h2ad_block block = {start, type_, channels(), static_cast<size_t>(snapshots_.length), 0};
        if ((snapshots_.stride == size || snapshots_.length == 1) && channels_.stride > 0 &&
            channels_.stride % size == 0 && channels_.stride >= snapshots_.length * size) {
            block.stride = channels_.stride / size;
            return block;
        }
        // Rows an odd number of cache lines apart do not evict each other.
        const py::ssize_t row = ((snapshots_.length * size + 63) / 64 | 1) * 64;
        char *copy = static_cast<char *>(spare.at_least(channels_.length * row));
        const auto copier = size == 4 ? gather<4> : size == 8 ? gather<8> : gather<16>;
        copier(start, channels_, snapshots_, copy, row);
        block.stride = row / size;
        block.samples = copy;
        return block;
    }

  private:
    Axis axis(py::ssize_t index) const { return {array_.shape(index), array_.strides(index)}; }

    py::array typed(py::handle samples) {
        refuse_masked(samples);
        py::array array = py::isinstance<py::array>(samples)
                              ? py::reinterpret_borrow<py::array>(samples)
                              : py::array::ensure(samples);
        if (!array) {
            throw py::type_error("samples must be an array of numbers");
        }
        const py::dtype dtype = array.dtype();
        const char *native = nullptr;
        if (dtype.kind() == 'c') {
            type_ = dtype.itemsize() == 8 ? H2AD_COMPLEX64 : H2AD_COMPLEX128;
            native = type_ == H2AD_COMPLEX64 ? "complex64" : "complex128";
        } else if (dtype.kind() == 'i' && dtype.itemsize() == 2) {
            type_ = H2AD_INT16;
            native = "int16";
        } else {
            const bool real = std::strchr("fiub", dtype.kind()) != nullptr;
            throw py::type_error(std::string(real ? "real-valued samples" : "samples") +
                                 " of type " + std::string(py::str(py::handle(dtype))) +
                                 " carry no phase: give complex samples, or int16 I and Q pairs");
        }
        const bool parted =
            type_ == H2AD_INT16 && array.ndim() > 0 && array.strides(array.ndim() - 1) != 2;
        if (parted || dtype.byteorder() != '=' || dtype.itemsize() > 16 ||
            (array.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) == 0) {
            return array.attr("astype")(native, "C");
        }
        return array;
    }

    h2ad_sample_type type_{}; // set while array_ is
    py::array array_;
    const char *data_;
    py::ssize_t sample_bytes_;
    bool batch_ = false;
    Axis blocks_, channels_, snapshots_;
};

} // namespace h2ad
