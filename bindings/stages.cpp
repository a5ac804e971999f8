// pyh2ad._stages: the estimators' steps, one at a time.
#include "h2ad/stages.h"
#include "plan.hpp"

extern "C" {
#include "methods/subspace.h"
#include "numerics/eigen.h"
}

namespace h2ad {
namespace {

Complexes covariance(int isa, py::handle x) {
    const Samples samples(x, 0);
    const int n = samples.channels();
    refuse(n > H2AD_MAX_CHANNELS ? "the limit is 1,024 channels, which come before snapshots"
                                 : nullptr);
    const size_t entries = static_cast<size_t>(n) * n;
    Complexes sums(samples.batch() ? Shape{static_cast<py::ssize_t>(samples.blocks()), n, n}
                                   : Shape{n, n});
    std::complex<double> *out = sums.mutable_data();
    each_block(samples.batch(), samples.blocks(), 1, [&](size_t index, Workspace &workspace) {
        const h2ad_block block = samples.block(index, workspace.samples);
        auto *re = static_cast<double *>(workspace.scratch.at_least(2 * entries * sizeof(double)));
        h2ad_covariance found = {{1, {n}}, re, re + entries, 0.0};
        check(h2ad_covariance_compute(static_cast<h2ad_isa>(isa), &block, &found));
        for (size_t i = 0; i < entries; i++) {
            out[index * entries + i] = {found.re[i], found.im[i]};
        }
    });
    return sums;
}

int side_of(const Complexes &matrix) {
    if (matrix.ndim() != 2 || matrix.shape(0) != matrix.shape(1) || matrix.size() == 0) {
        throw py::value_error("a covariance must be a square matrix, not shape " +
                              shape_of(matrix));
    }
    refuse(matrix.shape(0) > H2AD_MAX_CHANNELS ? "the limit is 1,024 channels" : nullptr);
    return static_cast<int>(matrix.shape(0));
}

// The vectors are rows.
py::tuple eigen(int isa, const Complexes &matrix, int count) {
    const int n = side_of(matrix);
    refuse(count < 1 || count > n ? "count must be from 1 to the size of the matrix" : nullptr);
    Split given(matrix), vectors(static_cast<size_t>(count) * n);
    Reals values(count);
    std::vector<double> work(h2ad_eigen_work(n));
    check(H2AD_DISPATCH(isa, h2ad_eigen)(n, given.view(), count, values.mutable_data(), count,
                                         vectors.view(), work.data()));
    return py::make_tuple(values, vectors.joined({count, n}));
}

Complexes roots(int isa, const Complexes &matrix, int sources, int smoothing, bool all) {
    const int n = side_of(matrix);
    refuse(n > H2AD_MAX_GROUP_CHANNELS ? "the limit is 256 channels a group" : nullptr);
    refuse(h2ad_group_refusal(n, smoothing, sources));
    const int wanted = all ? (smoothing != 0 ? smoothing : n) - 1 : sources;
    const size_t bytes = h2ad_group_roots_scratch(n);
    Split given(matrix), found(wanted);
    const h2ad_covariance group = {{1, {n}}, given.re.data(), given.im.data(), 1.0};
    {
        const py::gil_scoped_release released;
        check(h2ad_group_roots(static_cast<h2ad_isa>(isa), &group, sources, smoothing, wanted,
                               Workspace::local().scratch.at_least(bytes), bytes, found.re.data(),
                               found.im.data()));
    }
    return found.joined({wanted});
}

Reals candidates(double pitch, double phase) {
    std::vector<double> angles(h2ad_most_candidates(pitch));
    return Reals(h2ad_candidates(pitch, phase, angles.data()), angles.data());
}

Reals select_nearest(const std::vector<Reals> &lists) {
    refuse(lists.empty() || lists.size() > H2AD_MAX_GROUPS ? "there must be 1 to 16 groups"
                                                           : nullptr);
    std::vector<h2ad_candidate_set> sets;
    for (const Reals &angles : lists) {
        refuse(angles.size() == 0 ? "each group needs at least one candidate" : nullptr);
        sets.push_back({angles.data(), static_cast<int>(angles.size())});
    }
    Reals chosen(static_cast<py::ssize_t>(sets.size()));
    h2ad_select(static_cast<int>(sets.size()), sets.data(), chosen.mutable_data());
    return chosen;
}

double fuse(const Reals &angles, const Reals &weights) {
    refuse(angles.size() == 0 || angles.size() != weights.size() ? "each angle needs one weight"
                                                                 : nullptr);
    return h2ad_fuse(static_cast<int>(angles.size()), angles.data(), weights.data());
}

Reals ratio_weights(const Array &array) {
    Reals weights(array.c.line.groups);
    for (int q = 0; q < array.c.line.groups; q++) {
        weights.mutable_at(q) = h2ad_ratio_weight(&array.c.line, q);
    }
    return weights;
}

} // namespace
} // namespace h2ad

PYBIND11_MODULE(_stages, module) {
    module.def("covariance", h2ad::covariance);
    module.def("eigen", h2ad::eigen);
    module.def("roots", h2ad::roots);
    module.def("root_phase", h2ad_root_phase);
    module.def("candidates", h2ad::candidates);
    module.def("select", h2ad::select_nearest);
    module.def("fuse", h2ad::fuse);
    module.def("ratio_weights", h2ad::ratio_weights);
}
