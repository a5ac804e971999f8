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

/* The snapshots that the decomposed matrix sums, smoothing's included. */
static double columns(const h2ad_group *group) {
    return group->snapshots *
           (group->smoothing ? 2.0 * (group->channels - group->smoothing + 1) : 1.0);
}

/* The largest noise eigenvalue over their mean, with `found` sources taken out: the
 * Marchenko-Pastur edge and two Tracy-Widom widths. Overlapping windows behave more like a
 * periodogram's peak. */
static double noise_edge(const h2ad_group *group, int found) {
    const double rows = sqrt(h2ad_window(group) - found);
    const double looks = h2ad_max(columns(group) - found, 1.0);
    const double both = rows + sqrt(looks);
    const double edge = both * (both + 2.0 * sqrt(sqrt(both / (rows * sqrt(looks))))) / looks;
    if (!group->smoothing) {
        return edge;
    }
    const double peak = 1.0 + sqrt(8.0 * group->smoothing / (group->snapshots * group->channels));
    return h2ad_max(edge, peak * peak);
}

/* Whether the eigenvalue of source `count` is more than noise, given the sum of those after it. */
static bool significant(const h2ad_group *group, int count, double value, double rest,
                        double unevenness) {
    const double rows = h2ad_window(group) - count;
    const double looks = columns(group) - count;
    const double freedom = h2ad_min(rows * looks, group->channels * group->snapshots - 2.0 * count);
    if (!(freedom >= 1.0)) {
        return false;
    }
    /* The noise level is itself an estimate, and a poor one with few degrees of freedom. */
    const double t = 1.0 / freedom;
    const double doubt = 1.0 + 4.0 * sqrt(t) + 20.0 * t + 1000.0 * t * t * t;
    return value * rows * looks >
           rest * (looks + 1.0) * noise_edge(group, count - 1) * doubt * unevenness;
}

/* The last of the first `known` eigenvalues that is more than noise, or 0. */
static int count_sources(const h2ad_group *group, const h2ad_subspace *subspace, int known,
                         const double *values) {
    const size_t n = subspace->window;
    const double floor = 1e-11 * subspace->trace + DBL_MIN;
    double strongest = 0.0;
    double weakest = DBL_MAX;
    for (size_t i = 0; i < n; i++) {
        strongest = h2ad_max(strongest, subspace->matrix.re[i * n + i]);
        weakest = h2ad_min(weakest, subspace->matrix.re[i * n + i]);
    }
    const double typical = (subspace->trace - strongest) / (subspace->window - 1);
    /* Smoothing spreads one source's wavefront errors over further eigenvalues, at any SNR. */
    const double least = group->smoothing ? 0.02 * values[0] : 0.0;
    double rest = subspace->trace;
    int count = 0;
    for (int k = 0; k < known && values[k] >= least; k++) {
        /* Unequal channel gains alone could lift an eigenvalue this far above those after it. */
        const double unevenness = strongest / h2ad_max(k == 0 ? typical : weakest, floor);
        rest -= values[k];
        if (significant(group, k + 1, values[k], h2ad_max(rest, floor), unevenness)) {
            count = k + 1;
        }
    }
    return count;
}

h2ad_error h2ad_signal_subspace(const h2ad_group *group, h2ad_arena *scratch,
                                h2ad_subspace *subspace) {
    const int window = h2ad_window(group);
    const int most = group->sources ? group->sources : h2ad_min_int(window - 1, H2AD_MAX_SOURCES);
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
    double values[H2AD_MAX_SOURCES];
    const bool dominant =
        most == 1 && H2AD_DISPATCH(group->isa, h2ad_dominant_eigenpair)(
                         window, subspace->matrix, values, subspace->vectors, work);
    if (!dominant && H2AD_DISPATCH(group->isa, h2ad_eigen)(window, subspace->matrix, most, values,
                                                           0, subspace->vectors, work)) {
        return H2AD_ERROR_CONVERGENCE;
    }
    subspace->trace = h2ad_trace(window, subspace->matrix.re);
    const int counted = count_sources(group, subspace, most, values);
    subspace->stands_out = counted > 0;
    subspace->count = group->sources ? group->sources : h2ad_max_int(counted, 1);
    subspace->edge = noise_edge(group, 0);
    for (int k = 0; k < subspace->count; k++) {
        subspace->energy += values[k];
    }
    if (!dominant) {
        H2AD_DISPATCH(group->isa, h2ad_eigenvectors)(window, subspace->count, subspace->vectors,
                                                     work);
    }
    return H2AD_SUCCESS;
}
