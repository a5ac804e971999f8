// pyh2ad._networks: the C halves of the neural estimators, around a Python call to the network.

#include "h2ad/networks.h"

#include <optional>

#include "plan.hpp"

namespace h2ad {
namespace {

using Floats = py::array_t<float, py::array::c_style | py::array::forcecast>;
using Counts = py::array_t<int, py::array::c_style | py::array::forcecast>;

// A block's scratch must last from its features to its result, so a batch goes through the network
// in chunks whose scratch stays in cache.
constexpr size_t CHUNK_BYTES = size_t{1} << 22;
constexpr size_t CHUNK_BLOCKS = 128;

class Network : public Plan {
  public:
    Network(const Array &array, const h2ad_options &options, const char *method, int threads)
        : Plan(array, options, h2ad_find_method(h2ad_network_methods, method), threads),
          shape(h2ad_network_shape_of(c)),
          chunk_(std::clamp<size_t>(CHUNK_BYTES / scratch_bytes, 1, CHUNK_BLOCKS)) {}

    // `input` is Samples or Covariances, and `begin` the C function for its blocks. `infer` takes
    // (blocks, features), and gives the outputs with either None or each block's source count.
    template <typename Input, typename Begin>
    Result run(const Input &input, Begin begin, const py::function &infer) const {
        Result result(kind, input.batch(), input.blocks(), sources);
        const size_t chunks = (input.blocks() + chunk_ - 1) / chunk_;
        each_block(input.batch(), chunks, threads, [&](size_t chunk, Workspace &workspace) {
            const size_t first = chunk * chunk_;
            const size_t blocks = std::min(chunk_, input.blocks() - first);
            auto *scratch = static_cast<char *>(workspace.scratch.at_least(blocks * scratch_bytes));
            std::vector<float> features(blocks * shape.features);
            for (size_t b = 0; b < blocks; b++) {
                const auto block = input.block(first + b, workspace.samples);
                const h2ad_error error = begin(c, &block, scratch + b * scratch_bytes,
                                               scratch_bytes, &features[b * shape.features]);
                fail(error, h2ad_error_message(error), input.batch(), first + b);
            }
            const Answer answer = ask(infer, features, blocks);
            for (size_t b = 0; b < blocks; b++) {
                const h2ad_error error = h2ad_network_finish(
                    c, &answer.outputs[b * answer.stride], answer.sources[b],
                    scratch + b * scratch_bytes, scratch_bytes, &result.blocks[first + b]);
                fail(error,
                     error == H2AD_ERROR_NOT_FINITE ? "the model's output is not finite"
                                                    : h2ad_error_message(error),
                     input.batch(), first + b);
            }
        });
        return result;
    }

    Floats features(Complexes matrices, const Reals &snapshots) const {
        const Covariances input(std::move(matrices), channels, 1.0);
        if (static_cast<size_t>(snapshots.size()) != input.blocks()) {
            throw py::value_error("give one snapshot count for each covariance");
        }
        Floats features({snapshots.size(), static_cast<py::ssize_t>(shape.features)});
        float *out = features.mutable_data();
        const double *counts = snapshots.data();
        each_block(true, input.blocks(), threads, [&](size_t index, Workspace &workspace) {
            h2ad_covariance block = input.block(index, workspace.samples);
            block.snapshots = counts[index];
            check(h2ad_network_features_covariance(c, &block, scratch(workspace), scratch_bytes,
                                                   out + index * shape.features));
        });
        return features;
    }

    h2ad_network_shape shape;

  private:
    struct Answer {
        std::vector<float> outputs;
        size_t stride;
        std::vector<int> sources;
    };

    // Not check(): each_block would name the chunk, where the user needs the block.
    static void fail(h2ad_error error, const char *message, bool batch, size_t block) {
        if (error != H2AD_SUCCESS) {
            throw py::value_error((batch ? "block " + std::to_string(block) + ": " : "") + message);
        }
    }

    Answer ask(const py::function &infer, const std::vector<float> &features, size_t blocks) const {
        const py::gil_scoped_acquire acquired;
        const auto rows = static_cast<py::ssize_t>(blocks);
        const auto [outputs, counts] = infer(Floats(Shape{rows, shape.features}, features.data()))
                                           .cast<std::pair<Floats, std::optional<Counts>>>();
        Answer answer{{outputs.data(), outputs.data() + outputs.size()},
                      outputs.size() / blocks,
                      std::vector<int>(blocks, std::max(sources, 1))};
        if (counts) {
            answer.sources.assign(counts->data(), counts->data() + counts->size());
        }
        const size_t most = counts ? answer.stride / shape.outputs : answer.sources[0];
        if (answer.sources.size() != blocks || answer.stride != most * shape.outputs ||
            static_cast<size_t>(*std::max_element(answer.sources.begin(), answer.sources.end())) >
                most) {
            throw py::value_error("the model gave outputs of shape " + shape_of(outputs) +
                                  ", not " + std::to_string(shape.outputs) + " for each source");
        }
        return answer;
    }

    size_t chunk_;
};

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_networks, module) {
    using namespace h2ad;
    py::module_::import("pyh2ad._core");
    py::class_<Network>(module, "Network")
        .def(py::init<const Array &, const h2ad_options &, const char *, int>())
        .def_property_readonly("width", [](const Network &self) { return self.shape.features; })
        .def_property_readonly("outputs", [](const Network &self) { return self.shape.outputs; })
        .def("estimate",
             [](const Network &self, const py::function &infer, py::handle x) {
                 return self.run(Samples(x, self.channels), h2ad_network_features, infer);
             })
        .def("from_covariance",
             [](const Network &self, const py::function &infer, Complexes matrices,
                double snapshots) {
                 return self.run(Covariances(std::move(matrices), self.channels, snapshots),
                                 h2ad_network_features_covariance, infer);
             })
        .def("features", &Network::features);
}
