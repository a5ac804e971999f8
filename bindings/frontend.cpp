// pyh2ad._frontend: the front-end model, over batches of scenes.

#include <array>
#include <cmath>
#include <optional>

#include "h2ad/frontend.h"
#include "plan.hpp"

namespace h2ad {
namespace {

// `flaws` is a pyh2ad.Flaws.
h2ad_flaws native_flaws(py::handle flaws) {
    const auto number = [&](const char *name) { return flaws.attr(name).cast<double>(); };
    const auto whole = [&](const char *name, int absent) {
        return flaws.attr(name).cast<std::optional<int>>().value_or(absent);
    };
    h2ad_flaws c = h2ad_no_flaws();
    c.seed = flaws.attr("seed").cast<uint64_t>();
    c.antenna_gain_db = number("antenna_gain_db");
    c.antenna_phase_deg = number("antenna_phase_deg");
    c.shifter_bits = whole("shifter_bits", 0);
    c.shifter_gain_db = number("shifter_gain_db");
    c.shifter_phase_deg = number("shifter_phase_deg");
    c.group_phase_deg = number("group_phase_deg");
    c.channel_gain_db = number("channel_gain_db");
    c.channel_phase_deg = number("channel_phase_deg");
    c.adc_bits = whole("adc_bits", 0);
    c.dc_offset = number("dc_offset");
    c.iq_gain_db = number("iq_gain_db");
    c.iq_phase_deg = number("iq_phase_deg");
    c.dead_channel = whole("dead_channel", H2AD_NO_FAULT);
    c.stuck_shifter = whole("stuck_shifter", H2AD_NO_FAULT);
    if (const auto swap = flaws.attr("swap_channels").cast<std::optional<std::array<int, 2>>>()) {
        std::copy(swap->begin(), swap->end(), c.swap_channels);
    }
    return c;
}

h2ad_effects native_effects(py::handle flaws) {
    const auto number = [&](const char *name) { return flaws.attr(name).cast<double>(); };
    return {number("coupling"), number("pattern_gain_db"), number("pattern_phase_deg"),
            number("noise_db"), number("noise_correlation")};
}

// The last axis of the emitters that pyh2ad.simulation passes.
enum Field {
    ANGLE,
    ELEVATION,
    ANGLE_TRAVEL,
    ELEVATION_TRAVEL,
    SNR_DB,
    GAMMA,
    ETA,
    CORRELATION_RE,
    CORRELATION_IM,
    WAVEFORM,
    FREQUENCY,
    INJECTED,
    FIELDS
};

struct Scenes {
    Reals emitters; // (blocks, sources, FIELDS); an infinite SNR means power 1 and no noise
    uint64_t seed, first_block;
    std::vector<double> gains_db; // one for all blocks, or one each; none for automatic
    const double *rows = emitters.data();
    size_t blocks = emitters.shape(0);
    int sources = static_cast<int>(emitters.shape(1));

    h2ad_scene block(size_t index, h2ad_emitter *storage) const {
        const double gain_db = gains_db.empty() ? 0.0 : gains_db[index % gains_db.size()];
        h2ad_scene scene = {seed,    first_block + index, sources, storage, false,
                            gain_db, gains_db.empty()};
        for (int k = 0; k < scene.sources; k++) {
            const double *row = rows + (index * scene.sources + k) * FIELDS;
            const bool noise_free = row[SNR_DB] == INFINITY;
            scene.noise_free |= noise_free;
            h2ad_emitter &emitter = storage[k] = {};
            emitter.direction = {row[ANGLE], row[ELEVATION]};
            emitter.travel = {row[ANGLE_TRAVEL], row[ELEVATION_TRAVEL]};
            emitter.snr_db = noise_free ? 0.0 : row[SNR_DB];
            emitter.gamma = row[GAMMA];
            emitter.eta = row[ETA];
            emitter.correlation_re = row[CORRELATION_RE];
            emitter.correlation_im = row[CORRELATION_IM];
            emitter.waveform = static_cast<h2ad_waveform>(static_cast<int>(row[WAVEFORM]));
            emitter.frequency = row[FREQUENCY];
            emitter.injected = row[INJECTED] != 0.0;
        }
        return scene;
    }
};

class Frontend {
  public:
    Frontend(const Array &array, py::handle flaws, int isa)
        : array_(array.c), flaws_(native_flaws(flaws)), effects_(native_effects(flaws)),
          redraw_(flaws.attr("redraw").cast<bool>()), isa_(static_cast<h2ad_isa>(isa)),
          channels_(h2ad_array_channels(&array_)) {
        refuse(h2ad_flaws_refusal(&array_, &flaws_));
        refuse(h2ad_effects_refusal(&array_, &effects_));
        first_unit_ = build(0, memory_);
    }

    py::array capture(const Scenes &scenes, size_t snapshots, int threads) const {
        Shape shape{static_cast<py::ssize_t>(scenes.blocks), channels_,
                    static_cast<py::ssize_t>(snapshots)};
        const bool pairs = flaws_.adc_bits != 0;
        if (pairs) {
            shape.push_back(2);
        }
        py::array samples(py::dtype(pairs ? "int16" : "complex64"), shape);
        char *out = static_cast<char *>(samples.mutable_data());
        const size_t stride = samples.strides(0);
        each_scene(scenes, threads,
                   [&](size_t index, const h2ad_frontend *frontend, const h2ad_scene &scene,
                       void *scratch, size_t bytes) {
                       check(h2ad_frontend_capture(frontend, &scene, snapshots, scratch, bytes,
                                                   out + index * stride));
                   });
        return samples;
    }

    Complexes wishart(const Scenes &scenes, const Reals &snapshots, int threads) const {
        if (static_cast<size_t>(snapshots.size()) != scenes.blocks) {
            throw py::value_error("snapshots must have one entry a block");
        }
        Complexes matrices(Shape{snapshots.size(), channels_, channels_});
        std::complex<double> *out = matrices.mutable_data();
        const double *counts = snapshots.data();
        const size_t entries = static_cast<size_t>(channels_) * channels_;
        each_scene(
            scenes, threads,
            [&](size_t index, const h2ad_frontend *frontend, const h2ad_scene &scene, void *scratch,
                size_t bytes) {
                const double count = counts[index];
                const size_t columns =
                    h2ad_wishart_columns(frontend, scene.sources, static_cast<uint64_t>(count));
                thread_local Buffer sums, samples;
                auto *re = static_cast<double *>(sums.at_least(2 * entries * sizeof(double)));
                auto *factor =
                    static_cast<float *>(samples.at_least(2 * columns * channels_ * sizeof(float)));
                check(h2ad_frontend_wishart(frontend, &scene, static_cast<uint64_t>(count), scratch,
                                            bytes, factor));
                const h2ad_block block = {factor, H2AD_COMPLEX64, channels_, columns, 0};
                h2ad_covariance covariance = {{1, {channels_}}, re, re + entries, 0.0};
                check(h2ad_covariance_compute(isa_, &block, &covariance));
                const double scale = 1.0 / count;
                for (size_t i = 0; i < entries; i++) {
                    out[index * entries + i] = {scale * covariance.re[i], scale * covariance.im[i]};
                }
            });
        return matrices;
    }

    Reals receivers(uint64_t block) const {
        Buffer spare;
        const h2ad_receiver *drawn = h2ad_frontend_receivers(hardware(block, spare));
        Reals table(Shape{channels_, 6});
        for (int c = 0; c < channels_; c++) {
            const h2ad_receiver &r = drawn[c];
            const double row[] = {r.gain_re, r.gain_im, r.i_offset, r.q_offset, r.q_gain, r.q_leak};
            std::copy_n(row, 6, table.mutable_data(c));
        }
        return table;
    }

  private:
    const h2ad_frontend *build(uint64_t unit, Buffer &memory) const {
        h2ad_flaws flaws = flaws_;
        flaws.unit = unit;
        const size_t bytes = h2ad_frontend_bytes(&array_);
        h2ad_frontend *frontend = nullptr;
        const size_t more = h2ad_effects_bytes(&array_, &effects_);
        char *start = static_cast<char *>(memory.at_least(bytes + more));
        check(h2ad_frontend_init(&array_, &flaws, isa_, start, bytes, &frontend));
        check(h2ad_frontend_add_effects(frontend, &effects_, start + bytes, more));
        return frontend;
    }

    const h2ad_frontend *hardware(uint64_t block, Buffer &spare) const {
        return redraw_ ? build(block, spare) : first_unit_;
    }

    template <typename Work>
    void each_scene(const Scenes &scenes, int threads, const Work &work) const {
        const size_t bytes = h2ad_frontend_scratch_bytes(&array_, scenes.sources) +
                             h2ad_effects_scratch_bytes(first_unit_);
        each_block(scenes.blocks != 1, scenes.blocks, threads,
                   [&](size_t index, Workspace &workspace) {
                       h2ad_emitter emitters[H2AD_MAX_SOURCES];
                       const h2ad_scene scene = scenes.block(index, emitters);
                       work(index, hardware(scene.block, workspace.samples), scene,
                            workspace.scratch.at_least(bytes), bytes);
                   });
    }

    const h2ad_array &array_; // Python keeps it alive
    h2ad_flaws flaws_;
    h2ad_effects effects_;
    bool redraw_;
    h2ad_isa isa_;
    int channels_;
    Buffer memory_;
    const h2ad_frontend *first_unit_ = nullptr;
};

Scenes make_scenes(Reals emitters, uint64_t seed, uint64_t first_block,
                   std::vector<double> gains_db) {
    if (emitters.ndim() != 3 || emitters.shape(1) > H2AD_MAX_SOURCES ||
        emitters.shape(2) != FIELDS) {
        throw py::value_error("emitters cannot have shape " + shape_of(emitters));
    }
    return {std::move(emitters), seed, first_block, std::move(gains_db)};
}

Reals uniform(uint64_t seed, uint64_t first_block, py::ssize_t blocks, py::ssize_t count) {
    Reals values(Shape{blocks, count});
    double *out = values.mutable_data();
    for (py::ssize_t b = 0; b < blocks; b++) {
        for (py::ssize_t i = 0; i < count; i++) {
            *out++ = h2ad_scene_uniform(seed, first_block + b, static_cast<uint32_t>(i));
        }
    }
    return values;
}

Reals polarization(uint64_t seed, uint64_t first_block, py::ssize_t blocks, int sources) {
    Reals values(Shape{blocks, sources, 2});
    double *out = values.mutable_data();
    for (py::ssize_t b = 0; b < blocks; b++) {
        for (int k = 0; k < sources; k++, out += 2) {
            h2ad_scene_polarization(seed, first_block + b, k, out, out + 1);
        }
    }
    return values;
}

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_frontend, module) {
    using namespace h2ad;
    py::module_::import("pyh2ad._core");
    py::class_<Scenes>(module, "Scenes").def(py::init(&make_scenes));
    py::class_<Frontend>(module, "Frontend")
        .def(py::init<const Array &, py::handle, int>(), py::keep_alive<1, 2>())
        .def("capture", &Frontend::capture)
        .def("wishart", &Frontend::wishart)
        .def("receivers", &Frontend::receivers);
    module.def("uniform", uniform);
    module.def("polarization", polarization);
}
