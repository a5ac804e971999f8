#include "methods/subspace.h"

#include "core/matrix.h"
#include "numerics/dominant.h"
#include "numerics/eigen.h"
#include "numerics/scalar.h"

const char *h2ad_group_refusal(int channels, int smoothing, int sources) {
    if (channels < 2) {
        return "a subspace method needs at least 2 subarrays in each group";
    }
    if (smoothing != 0 && (smoothing < 2 || smoothing > channels)) {
        return "the smoothing window must be from 2 to the group's number of channels";
    }
    if (sources >= (smoothing ? smoothing : channels)) {
        return smoothing ? "too many sources: the limit is one fewer than the smoothing window"
                         : "too many sources: the limit is one fewer than the group's channels";
    }
    return sources > H2AD_MAX_SOURCES ? "the limit is 16 sources" : NULL;
}

/* The mean of every window's covariance and of its conjugate, reversed. Along a diagonal, each
 * entry's sum differs from the one before in only its first and last terms. */
static void smooth_part(size_t n, const double *part, size_t window, double *out) {
    const size_t shifts = n - window + 1;
    const double scale = 0.5 / (double)shifts;
    for (size_t lag = 0; lag < window; lag++) {
        const double *diagonal = part + lag * n;
        double *smoothed = out + lag * window;
        const size_t length = window - lag;
        double sum = 0.0;
        for (size_t s = 0; s < shifts; s++) {
            sum += diagonal[s * (n + 1)];
        }
        for (size_t i = 0; i < length; i++) {
            if (i > 0) {
                sum += diagonal[(i - 1 + shifts) * (n + 1)] - diagonal[(i - 1) * (n + 1)];
            }
            smoothed[i * (window + 1)] = sum;
        }
        for (size_t i = 0; 2 * i < length; i++) {
            double *ahead = smoothed + i * (window + 1);
            double *behind = smoothed + (length - 1 - i) * (window + 1);
            *ahead = *behind = (*ahead + *behind) * scale;
        }
    }
}

static void smooth(const h2ad_group *group, h2ad_split out) {
    smooth_part(group->channels, group->matrix.re, group->smoothing, out.re);
    smooth_part(group->channels, group->matrix.im, group->smoothing, out.im);
    h2ad_mirror_lower(group->smoothing, out);
}

/* As many vectors as there is room for. Beyond the first value, the others come at no cost. */
static bool decompose(h2ad_isa isa, int n, h2ad_split matrix, double *work, h2ad_eigenpairs *out) {
    out->vectors = out->room;
    out->values = out->room == 1 ? 1 : h2ad_min_int(n, H2AD_MAX_SOURCES + 1);
    out->dominant = out->room == 1 && H2AD_DISPATCH(isa, h2ad_dominant_eigenpair)(
                                          n, matrix, out->value, out->vector, work);
    return out->dominant || !H2AD_DISPATCH(isa, h2ad_eigen)(n, matrix, out->values, out->value,
                                                            out->vectors, out->vector, work);
}

h2ad_error h2ad_signal_subspace(const h2ad_group *group, h2ad_arena *scratch,
                                h2ad_subspace *subspace) {
    const int window = h2ad_window(group);
    const int most = group->sources;
    *subspace = (h2ad_subspace){.window = window, .matrix = group->matrix, .count = most};
    if (group->smoothing) {
        subspace->matrix = h2ad_take_split(scratch, (size_t)window * window);
    }
    subspace->vectors = h2ad_take_split(scratch, (size_t)most * window);
    double *work = h2ad_take_doubles(scratch, h2ad_eigen_work(window));
    if (!scratch->base) {
        return H2AD_SUCCESS;
    }
    if (group->smoothing) {
        smooth(group, subspace->matrix);
    }
    h2ad_eigenpairs found = {.room = most, .vector = subspace->vectors};
    if (group->known && group->known->vectors >= most) {
        h2ad_keep_eigenpairs(window, group->known, &found);
    } else if (!decompose(group->isa, window, subspace->matrix, work, &found)) {
        return H2AD_ERROR_CONVERGENCE;
    } else if (group->known) {
        h2ad_keep_eigenpairs(window, &found, group->known);
    }
    subspace->trace = h2ad_trace(window, subspace->matrix.re);
    for (int k = 0; k < most; k++) {
        subspace->energy += found.value[k];
    }
    return H2AD_SUCCESS;
}
