#include "methods/group_fit.h"

#include "core/matrix.h"
#include "h2ad/elementary.h"
#include "manifold/line_steering.h"
#include "methods/wave_fit.h"
#include "numerics/scalar.h"

static const double SQUARE_TURN = H2AD_TWO_PI * H2AD_TWO_PI;
/* The variance of a phase that could be anything. */
static const double UNKNOWN_PHASE = 1.0 / 12.0;
/* The share of the signal that plane waves may leave unexplained: 23 degrees rms of phase error. */
static const double MOST_MISFIT = 0.15;

double h2ad_evidence_threshold(int cells) {
    return 8.5 + 0.7 * h2ad_exponent(cells);
}

/* The log-likelihood ratio for one dimension `strength` times as strong as `others` of noise. */
static double evidence_of(double strength, int others, double snapshots) {
    if (!(strength > 1.0)) {
        return 0.0;
    }
    return snapshots *
           ((others + 1) * h2ad_log((strength + others) / (others + 1)) - h2ad_log(strength));
}

/* How many times the whole line's variance smoothing has. Its estimate of the phase slope weighs
 * each channel by the sum of that channel's distances from the middles of the windows it is in. */
static double smoothing_loss(int channels, int window) {
    double squares = 0.0;
    double moment = 0.0;
    for (int i = 0; i < channels; i++) {
        const int first = h2ad_max_int(i - window + 1, 0);
        const int last = h2ad_min_int(i, channels - window);
        const double weight = (last - first + 1) * (i - 0.5 * (first + last + window - 1));
        squares += weight * weight;
        moment += weight * i;
    }
    return squares / (moment * moment) * channels * (channels * (double)channels - 1.0) / 12.0;
}

/* Set each wave's power and variance (Stoica and Nehorai's, for MUSIC), and the evidence. Return
 * how many waves are more than noise, each beside the others. */
static int weigh_waves(const h2ad_group *group, const h2ad_wave_fit *waves, h2ad_group_fit *fit) {
    const int others = group->channels - fit->count;
    const double loss = group->smoothing ? smoothing_loss(group->channels, group->smoothing) : 1.0;
    int detected = 0;
    fit->evidence = fit->count > 1 ? evidence_of(waves->captured / (fit->count * fit->noise),
                                                 others, group->snapshots)
                                   : 0.0;
    for (int k = 0; k < fit->count; k++) {
        const double floor = fit->noise * waves->leverage[k];
        const double evidence = evidence_of(waves->power[k] / floor, others, group->snapshots);
        const double power = h2ad_max(waves->power[k] - floor, 1e-6 * floor);
        const double information = 2.0 * SQUARE_TURN * group->snapshots * waves->curvature[k];
        const double variance = loss * (fit->noise / power) * (1.0 + floor / power) / information;
        fit->power[k] = power;
        fit->variance[k] = h2ad_min(variance, UNKNOWN_PHASE);
        fit->evidence = h2ad_max(fit->evidence, evidence);
        detected += evidence > h2ad_evidence_threshold(group->channels);
    }
    return detected;
}

/* At most the strongest wavefront's power: |R|^2 / tr R, less what few snapshots add to that. */
static double strongest_wavefront(const h2ad_group *group, double trace) {
    double square = 0.0;
    for (int i = 0; i < group->channels * group->channels; i++) {
        square +=
            group->matrix.re[i] * group->matrix.re[i] + group->matrix.im[i] * group->matrix.im[i];
    }
    return square / (trace + 1e-100) - trace / group->snapshots;
}

void h2ad_judge_phases(const h2ad_group *group, const h2ad_subspace *subspace, h2ad_arena *scratch,
                       h2ad_group_fit *fit) {
    const int n = group->channels;
    const int count = fit->count;
    h2ad_arena reused = *scratch;
    h2ad_wave_fit waves;
    H2AD_DISPATCH(group->isa, h2ad_fit_waves)(n, group->matrix, count, fit->phase, scratch, &waves);
    if (!scratch->base) {
        return;
    }
    const double trace = h2ad_trace(n, group->matrix.re);
    fit->noise = h2ad_max(trace - waves.captured, 1e-15 * trace + 1e-100) / (n - count);
    const int detected = weigh_waves(group, &waves, fit);

    /* Smoothing makes plane waves of any wavefront, so they must account for the unsmoothed one. */
    const bool invented =
        group->smoothing && waves.captured < 0.7 * strongest_wavefront(group, trace);

    /* The eigenvectors are those of the smoothed matrix, so compare the waves with them there. */
    const int window = subspace->window;
    if (group->smoothing) {
        H2AD_DISPATCH(group->isa, h2ad_fit_waves)(window, subspace->matrix, count, fit->phase,
                                                  &reused, &waves);
    }
    const double total = subspace->trace + 1e-100;
    fit->eigen_share = subspace->energy / total;
    fit->wave_share = waves.captured / total;
    const double unexplained = h2ad_max(fit->eigen_share - fit->wave_share, 0.0);
    const double noise_share = count * (1.0 - fit->wave_share) / (window - count);
    const double spread = (n - 1.0) * (n * (double)n - 1.0) / 6.0;
    fit->misfit = unexplained / (h2ad_max(fit->wave_share, 1e-6) * spread * SQUARE_TURN);

    const double allowed =
        MOST_MISFIT * (fit->eigen_share - noise_share) + noise_share * (subspace->edge - 1.0);
    if (fit->evidence <= h2ad_evidence_threshold(n)) {
        fit->status = subspace->stands_out ? H2AD_STATUS_MISMATCH : H2AD_STATUS_NO_SIGNAL;
    } else if (invented || (subspace->stands_out && unexplained > allowed)) {
        fit->status = H2AD_STATUS_MISMATCH;
    } else {
        fit->status = detected == count ? H2AD_STATUS_OK : H2AD_STATUS_AMBIGUOUS;
    }
}

/* 0, 1, -1, 2, -2 and so on: outward from broadside. */
static int outward(int step) {
    return step % 2 ? (step + 1) / 2 : -step / 2;
}

/* A source is likeliest where the subarray hears best, and among equals nearest to broadside. */
static int likeliest_turn(const h2ad_line_array *line, double pitch, double turns, int steps) {
    int best = 0;
    double best_gain = 0.0;
    for (int step = 0; line->subarray_size[0] > 1 && step < steps; step++) {
        const double u = (turns + outward(step)) / pitch;
        const double gain = fabs(u) <= 1.0 ? h2ad_subarray_gain(line, 0, u) : 0.0;
        if (gain > best_gain * (1.0 + 1e-9)) {
            best = outward(step);
            best_gain = gain;
        }
    }
    return best;
}

void h2ad_report_group(const h2ad_line_array *line, const h2ad_group_fit *fit, bool keep,
                       h2ad_result *result) {
    const double pitch = h2ad_pitch(line, 0);
    const int steps = 2 * (int)pitch + 3;
    const bool signal = fit->status != H2AD_STATUS_NO_SIGNAL;
    result->status = fit->status;
    result->count = signal || keep ? fit->count : 0;
    for (int k = 0; k < result->count; k++) {
        const double turns = fit->phase[k] / 360.0;
        const int best = likeliest_turn(line, pitch, turns, steps);
        const double u = (turns + best) / pitch;
        const double variance = fit->variance[k] / (pitch * pitch);
        const double doubt = h2ad_max(fit->variance[k], fit->misfit) / (pitch * pitch);
        const double gain = h2ad_max(h2ad_subarray_gain(line, 0, u), 1e-30);
        result->sources[k] = h2ad_line_source(H2AD_DEGREES_PER_RADIAN * h2ad_asin(u), u, variance,
                                              fit->power[k] / (gain * fit->noise));
        if (signal && !h2ad_visible(u, doubt)) {
            result->status = H2AD_STATUS_MISMATCH;
        }
        for (int step = 0; signal && step < steps; step++) {
            if (outward(step) != best) {
                h2ad_add_alias((turns + outward(step)) / pitch, doubt, result);
            }
        }
    }
    if (result->status == H2AD_STATUS_OK && result->alias_count > 0) {
        result->status = H2AD_STATUS_AMBIGUOUS;
    }
}
