/* Factor analysis by Fisher scoring, with no use of the responses. */
#include "vector/uneven.h"

#include "decide/policy.h"
#include "h2ad/elementary.h"
#include "numerics/cholesky.h"
#include "numerics/scalar.h"

enum { N = H2AD_FIELDS, MOST_STEPS = 12, LEAST_FREEDOM = 2 };

double h2ad_noise_price(const h2ad_observation *observation) {
    const int further = observation->noise_levels - 1;
    /* Laplace's term, for a prior of about 2 dB. */
    return further ? H2AD_FLAW_PRICE + 0.5 * further * h2ad_log(1.0 + 0.2 * observation->snapshots)
                   : 0.0;
}

/* The relative change of each level. Return the nats that it promises. */
static double score(const h2ad_observation *observation, int rank, const h2ad_fields *vectors,
                    double step[N]) {
    const h2ad_vector_model *model = &observation->model;
    const double level = h2ad_noise_power(observation, rank);
    h2ad_fields outside = h2ad_fields_identity(), left = model->covariance;
    for (size_t k = 0; k < (size_t)rank; k++) {
        const double *re = vectors->re + k * N, *im = vectors->im + k * N;
        h2ad_fields_add_outer(&outside, -1.0, re, im);
        h2ad_fields_add_outer(&left, -observation->eigenvalues[k], re, im);
    }
    double information[N * N] = {0.0}, slope[N] = {0.0}, gain = 0.0;
    for (int i = 0; i < N; i++) {
        const int row = h2ad_noise_level_of(observation->noise_levels, i);
        information[i * N + i] += 4.0 / observation->snapshots + 1e-6;
        for (int j = 0; model->gain[i] > 0.0 && j < N; j++) {
            const double re = outside.re[i * N + j], im = outside.im[i * N + j];
            information[row * N + h2ad_noise_level_of(observation->noise_levels, j)] +=
                re * re + im * im;
            slope[row] += i == j ? left.re[i * N + i] / level - re : 0.0;
        }
    }
    memcpy(step, slope, sizeof slope);
    if (!h2ad_cholesky(N, information)) {
        return 0.0;
    }
    h2ad_cholesky_solve(N, information, step);
    for (int i = 0; i < N; i++) {
        gain += 0.5 * observation->snapshots * slope[i] * step[i];
    }
    return gain;
}

/* Whiten by the changed levels, whose mean stays 1. False once they are further apart than any
 * receiver's. */
static bool take_step(const double step[N], h2ad_observation *observation) {
    h2ad_vector_model *model = &observation->model;
    double change[N], mean = 0.0, least = DBL_MAX, most = 0.0;
    for (int i = 0; i < N; i++) {
        change[i] =
            h2ad_clamp(1.0 + step[h2ad_noise_level_of(observation->noise_levels, i)], 0.3, 3.0);
        if (model->gain[i] > 0.0) {
            const double power = change[i] / (model->gain[i] * model->gain[i]);
            mean += power / model->channels;
            least = h2ad_min(least, power);
            most = h2ad_max(most, power);
        }
    }
    for (int i = 0; i < N; i++) {
        change[i] = sqrt(mean / change[i]);
        model->gain[i] *= change[i];
    }
    h2ad_fields_scale(&model->covariance, change);
    return most <= H2AD_NOISE_RANGE * least;
}

/* Whether that many components and the observation's kind of noise explain it. `vectors` are its
 * eigenvectors at first. */
static bool analyse(int rank, h2ad_fields vectors, const h2ad_vector_work *work,
                    h2ad_observation *observation) {
    const int spare = observation->model.channels - rank;
    const int freedom = spare * spare - observation->noise_levels;
    const double limit = h2ad_chance_deviance(observation, freedom, H2AD_MISFIT_DEVIATES);
    for (int steps = 0; freedom >= LEAST_FREEDOM; steps++) {
        double step[N];
        const double excess = h2ad_rank_deviance(observation, rank) - limit;
        const double gain = score(observation, rank, &vectors, step);
        if (steps == MOST_STEPS || gain < h2ad_max(0.1 * excess, 0.01)) {
            return excess <= 0.0;
        }
        if (!take_step(step, observation) || h2ad_decompose(observation, work, rank, &vectors)) {
            break;
        }
    }
    return false;
}

/* Whether the channels are so little correlated that they might hold noise alone. */
static bool may_be_noise(const h2ad_observation *observation) {
    const h2ad_fields *matrix = &observation->model.covariance;
    double sum = 0.0;
    for (int i = 0; i < N; i++) {
        for (int j = 0; j < i; j++) {
            const double re = matrix->re[i * N + j], im = matrix->im[i * N + j];
            sum += (re * re + im * im) / (matrix->re[i * N + i] * matrix->re[j * N + j] + DBL_MIN);
        }
    }
    return observation->snapshots * sum < 4.0 * N * N;
}

bool h2ad_find_uneven_noise(const h2ad_observation *white, const h2ad_vector_work *work,
                            h2ad_observation *uneven) {
    const int least = white->least, n = white->model.channels;
    const int first = least > 0 && may_be_noise(white) ? 0 : 1;
    if (first >= least || (white->options->sources > 0 && least <= white->options->sources)) {
        return false;
    }
    h2ad_fields vectors;
    h2ad_observation trial = *white;
    if (h2ad_decompose(&trial, work, least - 1, &vectors)) {
        return false;
    }
    const double penalty = h2ad_source_penalty(white);
    double lowest = DBL_MAX;
    for (int rank = first; rank < least && rank * penalty < lowest; rank++) {
        const bool plausible =
            white->eigenvalues[rank] <= 2.0 * H2AD_NOISE_RANGE * white->eigenvalues[n - 1];
        for (int levels = 2; plausible && levels <= n; levels = levels < n ? n : n + 1) {
            trial = *white;
            trial.noise_levels = levels;
            if (!analyse(rank, vectors, work, &trial)) {
                continue;
            }
            const double cost =
                h2ad_rank_deviance(&trial, rank) + rank * penalty + h2ad_noise_price(&trial);
            if (cost < lowest) {
                lowest = cost;
                *uneven = trial;
            }
        }
    }
    return lowest < DBL_MAX;
}

h2ad_error h2ad_observe_whitened(const h2ad_plan *plan, const h2ad_covariance *prepared,
                                 const h2ad_vector_work *work, h2ad_observation *observation) {
    const h2ad_error error = h2ad_observe(plan, prepared, work, observation);
    h2ad_observation uneven = {0};
    if (!error && h2ad_find_uneven_noise(observation, work, &uneven) &&
        uneven.least + 1 < observation->least) {
        *observation = uneven;
    }
    return error;
}
