// pyh2ad._tracking: the C core's tracker, fed with a block's result or a batch's, and the
// follower that closes the loop over one.
#include "h2ad/tracking.h"
#include "convert.hpp"
#include "h2ad/following.h"
#include "result.hpp"

namespace h2ad {
namespace {

py::dict default_options() {
    const h2ad_tracker_options options = h2ad_default_tracker_options();
    return py::dict(py::arg("acceleration") = options.acceleration,
                    py::arg("initial_rate") = options.initial_rate, py::arg("gate") = options.gate,
                    py::arg("least_gate") = options.least_gate,
                    py::arg("confirm") = options.confirm, py::arg("coast") = options.coast,
                    py::arg("hold") = options.hold, py::arg("drift") = options.drift);
}

h2ad_tracker create(const Array &array, double acceleration, double initial_rate, double gate,
                    double least_gate, int confirm, int coast, double hold, double drift) {
    const h2ad_tracker_options options{acceleration, initial_rate, gate, least_gate,
                                       confirm,      coast,        hold, drift};
    h2ad_tracker tracker{};
    check(h2ad_tracker_init_for(&tracker, &array.c, &options));
    return tracker;
}

py::object direction(int angles, h2ad_direction value) {
    if (angles == 2) {
        return py::make_tuple(value.angle, value.elevation);
    }
    return py::float_(value.angle);
}

py::list tracks_of(const h2ad_tracker &tracker) {
    py::list tracks;
    for (int t = 0; t < tracker.count; t++) {
        const h2ad_track &track = tracker.tracks[t];
        tracks.append(py::make_tuple(track.id, static_cast<int>(track.state), track.source,
                                     direction(tracker.angles, track.direction),
                                     direction(tracker.angles, track.rate), track.std,
                                     track.snr_db));
    }
    return tracks;
}

// For each block, its tracks as tuples.
py::list update(h2ad_tracker &tracker, const Result &result, const Reals &elapsed) {
    if (result.axes != tracker.angles) {
        throw py::value_error("the result is from another kind of sensor than the tracker's");
    }
    if (static_cast<size_t>(elapsed.size()) != result.size) {
        throw py::value_error("elapsed must have one number for each block");
    }
    py::list blocks;
    for (size_t b = 0; b < result.size; b++) {
        check(h2ad_tracker_update(&tracker, &result.blocks[b], elapsed.data()[b]));
        blocks.append(tracks_of(tracker));
    }
    return blocks;
}

h2ad_follower create_follower(const Array &array, h2ad_tracker &tracker, int shifter_bits,
                              bool prove, int search_every, double least_gain_db,
                              double most_gain_db) {
    const h2ad_follower_options options{shifter_bits, prove, search_every, least_gain_db,
                                        most_gain_db};
    h2ad_follower follower{};
    check(h2ad_follower_init(&follower, &array.c, &tracker, &options));
    return follower;
}

py::object aim(const h2ad_follower &follower) {
    return follower.steering ? direction(follower.tracker->angles, follower.aim) : py::none();
}

py::array_t<uint8_t> steered_codes(const h2ad_follower &follower) {
    py::array_t<uint8_t> codes(h2ad_array_antennas(&follower.array));
    h2ad_follower_codes(&follower, codes.mutable_data());
    return codes;
}

py::list follow(h2ad_follower &follower, const Result &result, double elapsed) {
    refuse(result.axes == follower.tracker->angles && result.size == 1
               ? nullptr
               : "a follower takes one block's result, from its tracker's kind of sensor");
    check(h2ad_follower_update(&follower, &result.blocks[0], elapsed));
    return tracks_of(*follower.tracker);
}

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_tracking, module) {
    namespace py = pybind11;
    py::module_::import("pyh2ad._core");
    module.def("default_options", h2ad::default_options);
    py::class_<h2ad_tracker>(module, "Tracker")
        .def(py::init(&h2ad::create), py::arg("array"), py::arg("acceleration"),
             py::arg("initial_rate"), py::arg("gate"), py::arg("least_gate"), py::arg("confirm"),
             py::arg("coast"), py::arg("hold"), py::arg("drift"))
        .def("update", h2ad::update);
    py::class_<h2ad_follower>(module, "Follower")
        .def(py::init(&h2ad::create_follower), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
        .def_property_readonly("aim", h2ad::aim)
        .def_readonly("gain_db", &h2ad_follower::gain_db)
        .def("codes", h2ad::steered_codes)
        .def("update", h2ad::follow);
}
