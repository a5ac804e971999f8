/* An inquiry's memory, and its two views of the looks. */
#include "decide/inquiry.h"

#include "decide/field.h"
#include "decide/leak.h"
#include "h2ad/elementary.h"
#include "numerics/eigen.h"

/* White noise this far below the signal keeps a noise-free block clear of rounding. */
static const double NOISE_FLOOR = 1e-9;
/* Beyond this many, rounding would count as evidence. */
static const double MOST_SNAPSHOTS = 1e8;

static int widest_look(const h2ad_layout *layout) {
    int channels = 0;
    for (int look = 0; look < layout->apertures; look++) {
        channels = h2ad_max_int(channels, layout->channels[look]);
    }
    return channels;
}

int h2ad_most_separable(const h2ad_layout *layout) {
    return h2ad_min_int(widest_look(layout) - 1, H2AD_MAX_SOURCES);
}

static void take_look(h2ad_inquiry *inquiry, int look, h2ad_arena *scratch) {
    const size_t n = h2ad_look_size(inquiry, look);
    const size_t room = h2ad_min_int((int)n, H2AD_MAX_SOURCES);
    h2ad_signal_space *space = &inquiry->signals.look[look];
    space->vectors = h2ad_take_split(scratch, room * h2ad_padded(n));
    space->component = h2ad_take(scratch, room * sizeof *space->component);
    space->weights = h2ad_take_doubles(scratch, room);
    inquiry->padded[look] =
        n % H2AD_LANES ? h2ad_take_split(scratch, n * h2ad_padded(n)) : H2AD_NO_SPLIT;
    inquiry->whitener[look].size = (int)n;
    const size_t diagonals =
        inquiry->problem.manifold->diffuse ? n : h2ad_most_leak_order((int)n) + 1U;
    inquiry->whitener[look].diagonals = h2ad_take_split(scratch, diagonals * n);
}

void h2ad_inquiry_take(const h2ad_plan *plan, const h2ad_manifold *manifold, int sources,
                       h2ad_arena *scratch, h2ad_inquiry *inquiry) {
    const int most = h2ad_most_separable(&manifold->layout);
    /* Several given sources get room for one more, to split one with. */
    const int capacity = sources == 0 ? most : h2ad_min_int(sources + (sources > 1), most);
    h2ad_problem *problem = &inquiry->problem;
    problem->manifold = manifold;
    problem->isa = plan->options.isa;
    problem->channels = plan->channels;
    problem->known_noise = 0.0;
    inquiry->given = h2ad_min_int(sources, most);
    inquiry->capacity = capacity;
    inquiry->hints = NULL;
    for (int look = 0; look < manifold->layout.apertures; look++) {
        take_look(inquiry, look, scratch);
    }
    inquiry->noise_power = h2ad_take_doubles(scratch, plan->channels);
    inquiry->dead = h2ad_take(scratch, plan->channels * sizeof *inquiry->dead);
    inquiry->peaks = h2ad_take_peaks(manifold, scratch);
    inquiry->first_peaks = h2ad_take_peaks(manifold, scratch);
    inquiry->record = h2ad_take(scratch, H2AD_RECORDED * sizeof *inquiry->record);
    h2ad_arena fitting = *scratch;
    h2ad_arena decomposing = *scratch;
    problem->scan = h2ad_take_scan_space(manifold, capacity - 1, scratch);
    problem->fit = h2ad_take_fit_space(
        manifold, capacity, h2ad_weigh_work(manifold->layout.apertures, capacity), &fitting);
    const size_t eigen = h2ad_eigen_work(widest_look(&manifold->layout));
    const size_t field = manifold->diffuse ? h2ad_field_work(plan->channels) : 0;
    inquiry->eigen_work = h2ad_take_doubles(&decomposing, eigen > field ? eigen : field);
    h2ad_cover(scratch, &fitting);
    h2ad_cover(scratch, &decomposing);
}

void h2ad_set_roughness(h2ad_inquiry *inquiry, double times) {
    inquiry->roughness = times;
    inquiry->snapshots = h2ad_min(inquiry->looks->covariance.snapshots, MOST_SNAPSHOTS) / times;
}

void h2ad_inquiry_open(h2ad_inquiry *inquiry, h2ad_looks *looks) {
    const double trace = h2ad_covariance_trace(&looks->covariance);
    const double floor = NOISE_FLOOR * (trace > 0.0 ? trace : 1.0) / inquiry->problem.channels;
    inquiry->looks = looks;
    h2ad_set_roughness(inquiry, 1.0);
    inquiry->log_cells = h2ad_log(inquiry->problem.manifold->cells);
    inquiry->problem.whiteners = NULL;
    inquiry->problem.dead = NULL;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const size_t n = h2ad_look_size(inquiry, look);
        double *matrix = h2ad_aperture(&looks->covariance, look).re;
        for (size_t c = 0; c < n; c++) {
            matrix[c * n + c] += floor;
        }
        inquiry->noise_gain[look] = 1.0;
    }
    h2ad_share_signals(inquiry, floor);
}

static h2ad_hermitian identity_of(const h2ad_inquiry *inquiry, int look) {
    const int n = h2ad_look_size(inquiry, look);
    return (h2ad_hermitian){.stride = h2ad_padded(n), .size = n};
}

void h2ad_view_covariances(h2ad_inquiry *inquiry, h2ad_fit *fit) {
    h2ad_problem *problem = &inquiry->problem;
    const h2ad_covariance *covariance = &inquiry->looks->covariance;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        problem->data[look] = identity_of(inquiry, look);
        problem->data[look].matrix = h2ad_padded_matrix(
            h2ad_look_size(inquiry, look), h2ad_aperture(covariance, look), inquiry->padded[look]);
    }
    problem->snapshots = inquiry->snapshots;
    problem->trace = h2ad_covariance_trace(covariance);
    inquiry->view = fit->view = H2AD_COVARIANCES;
    inquiry->first_peaks.count = 0;
    for (int i = 0; i < fit->model.count; i++) {
        fit->model.source[i].power = h2ad_clamp(fit->snr[i], 1e-15, 1e20);
    }
}

/* Each weighted eigenvector is one snapshot of the sources' responses, in noise of power 1. */
void h2ad_view_subspaces(h2ad_inquiry *inquiry, h2ad_fit *fit, double error, bool all) {
    h2ad_problem *problem = &inquiry->problem;
    int used = 0;
    problem->trace = problem->channels;
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const h2ad_signal_space *space = &inquiry->signals.look[look];
        const int n = h2ad_look_size(inquiry, look);
        for (int j = 0; j < space->rank; j++) {
            const h2ad_component *component = &space->component[j];
            const double variance =
                h2ad_variance_of(component, n, fit->evidence.by_channel || component->stray, error);
            space->weights[j] = all || !component->stray ? H2AD_WEIGHT_SCALE / variance : 0.0;
            problem->trace += space->weights[j];
            used += space->weights[j] > 0.0;
        }
        problem->data[look] = identity_of(inquiry, look);
        problem->data[look].rank = space->rank;
        problem->data[look].vectors = space->vectors;
        problem->data[look].weights = space->weights;
    }
    problem->snapshots = h2ad_max((double)used / h2ad_look_count(inquiry), 1.0);
    inquiry->view = fit->view = H2AD_SUBSPACES;
    inquiry->first_peaks.count = 0;
    for (int i = 0; i < fit->model.count; i++) {
        const double variance = 1.0 / (inquiry->snapshots * fit->snr[i]) + error;
        fit->model.source[i].power = h2ad_clamp(1.0 / (problem->snapshots * variance), 1e-3, 1e12);
    }
}
