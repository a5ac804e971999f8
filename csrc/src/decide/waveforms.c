/* Whether the waveforms that each look gives the sources are of one strength, and independent. */
#include "decide/evidence.h"

#include "numerics/tails.h"

/* What blurs a waveform whose leverage is 1, in powers over the noise. */
typedef struct blur {
    double chance; /* 1 / T */
    double errors; /* the array's, acting on all the sources */
    double gain;   /* the variance of a look's power gain */
} blur;

static blur blur_of(const h2ad_inquiry *inquiry, int look, double error, int sources,
                    const double *snr) {
    double total = 0.0;
    for (int i = 0; i < sources; i++) {
        total += snr[i];
    }
    return (blur){1.0 / inquiry->snapshots, error * total * inquiry->noise_gain[look],
                  H2AD_GROUP_GAIN_VARIANCE + error + inquiry->looks->clipped};
}

/* Of the measured covariance of two waveforms, or with both the same, of one's power. */
static double variance_of(const blur *b, double power, double leverage, double other_power,
                          double other_leverage) {
    return (power + leverage) * (other_power + other_leverage) * b->chance +
           b->errors * (leverage * other_power + other_leverage * power +
                        leverage * other_leverage * b->errors);
}

static double level_variance(const blur *b, double power, double leverage) {
    return variance_of(b, power, leverage, power, leverage) + b->gain * power * power;
}

static int neighbour_of(const h2ad_manifold *manifold, const h2ad_model *model, int source,
                        double beams) {
    for (int i = 0; i < model->count; i++) {
        if (i != source && h2ad_distance(manifold, model->source[i].place,
                                         model->source[source].place) < beams * manifold->beam) {
            return i;
        }
    }
    return source;
}

int h2ad_twin_of(const h2ad_inquiry *inquiry, const h2ad_model *model, int source) {
    const bool shared = inquiry->signals.most > 0 && inquiry->signals.most < model->count;
    return h2ad_look_count(inquiry) > 1 && shared
               ? neighbour_of(inquiry->problem.manifold, model, source, H2AD_PARALLAX)
               : source;
}

/* One step of weighted least squares, from these powers. */
static void pool(const h2ad_inquiry *inquiry, int sources, double error, double *snr) {
    double sums[H2AD_MAX_SOURCES] = {0};
    double weights[H2AD_MAX_SOURCES] = {0};
    for (int look = 0; look < h2ad_look_count(inquiry); look++) {
        const h2ad_projection p = h2ad_projection_of(inquiry, look, sources);
        const blur b = blur_of(inquiry, look, error, sources, snr);
        for (int i = 0; i < sources; i++) {
            const double weight = 1.0 / level_variance(&b, snr[i], p.leverage[i]);
            sums[i] += weight * p.power[i];
            weights[i] += weight;
        }
    }
    for (int i = 0; i < sources; i++) {
        snr[i] = h2ad_clamp(sums[i] / weights[i], 1e-15, 1e20);
    }
}

void h2ad_first_powers(const h2ad_inquiry *inquiry, int sources, double *snr) {
    for (int i = 0; i < sources; i++) {
        double sum = 0.0;
        double total = 0.0;
        for (int look = 0; look < h2ad_look_count(inquiry); look++) {
            const h2ad_projection p = h2ad_projection_of(inquiry, look, sources);
            sum += p.component_power[i] / p.leverage[i];
            total += 1.0 / p.leverage[i];
        }
        snr[i] = h2ad_clamp(sum / total, 1e-15, 1e20);
    }
}

/* A group's gain may be far off now and then, so the levels' deviations are Student's, with three
 * degrees of freedom. Each deviation also pays for the tolerance that it gets. */
static void weigh_levels(const h2ad_projection *p, const blur *b, int sources, const double *snr,
                         const bool *twin, h2ad_logs logs[2], h2ad_waveforms *found) {
    const blur flawless = {b->chance, 0.0, 0.0};
    const blur ungained = {b->chance, b->errors, b->gain - H2AD_GROUP_GAIN_VARIANCE};
    for (int i = 0; i < sources; i++) {
        if (twin[i]) {
            continue;
        }
        /* In amplitude, a waveform's deviations are nearly normal. */
        const double h = p->leverage[i];
        const double expected = sqrt(snr[i] + h);
        const double off = 2.0 * expected * fabs(sqrt(h2ad_max(p->power[i] + h, 0.0)) - expected);
        const double variance = level_variance(b, snr[i], h);
        h2ad_add_log(&logs[0], 1.0 + off * off / (3.0 * variance));
        h2ad_add_log(&logs[1], variance / level_variance(&flawless, snr[i], h));
        /* All looks hear one waveform, so its own sampling does not part them. */
        const double beyond = off - 2.0 * H2AD_MOST_GROUP_GAIN * snr[i];
        const double blurred = level_variance(&ungained, snr[i], h) - snr[i] * snr[i] * b->chance;
        found->wrong_gains |= beyond > H2AD_SURE_DEVIATES * sqrt(h2ad_max(blurred, 0.0));
    }
}

static void weigh_pairs(const h2ad_projection *p, const blur *b, int sources, const double *snr,
                        h2ad_logs *room, h2ad_waveforms *found) {
    const blur flawless = {b->chance, 0.0, 0.0};
    const double *cross = p->cross;
    for (int i = 0; i < sources; i++) {
        for (int j = 0; j < i; j++) {
            const double variance = variance_of(b, snr[i], p->leverage[i], snr[j], p->leverage[j]);
            found->pair_misfit += *cross++ / variance;
            if (b->errors > 0.0) {
                h2ad_add_log(room, variance / variance_of(&flawless, snr[i], p->leverage[i], snr[j],
                                                          p->leverage[j]));
            }
        }
    }
}

/* Alternating least squares of each level's relative excess, as a look's part plus a source's. */
double h2ad_disparity(const h2ad_inquiry *inquiry, const h2ad_fit *fit) {
    enum { ROUNDS = 4 };
    const int sources = fit->model.count;
    const double error = fit->evidence.error;
    double own[H2AD_MAX_SOURCES] = {0};
    double misfit[H2AD_MAX_SOURCES];
    H2AD_DISPATCH(inquiry->problem.isa, h2ad_project)(inquiry, &fit->model);
    for (int round = 0; round < ROUNDS; round++) {
        double pull[H2AD_MAX_SOURCES] = {0};
        double total[H2AD_MAX_SOURCES] = {0};
        memset(misfit, 0, sizeof misfit);
        for (int look = 0; look < h2ad_look_count(inquiry); look++) {
            const h2ad_projection p = h2ad_projection_of(inquiry, look, sources);
            blur b = blur_of(inquiry, look, error, sources, fit->snr);
            b.gain += H2AD_LEVEL_VARIANCE - H2AD_GROUP_GAIN_VARIANCE - b.chance;
            double weight[H2AD_MAX_SOURCES];
            double gain = 0.0;
            double precision = 1.0 / H2AD_GROUP_GAIN_VARIANCE;
            for (int i = 0; i < sources; i++) {
                const double snr = fit->snr[i];
                weight[i] = snr * snr / level_variance(&b, snr, p.leverage[i]);
                gain += weight[i] * (p.power[i] / snr - 1.0 - own[i]);
                precision += weight[i];
            }
            for (int i = 0; i < sources; i++) {
                const double off = p.power[i] / fit->snr[i] - 1.0 - own[i] - gain / precision;
                pull[i] += weight[i] * off;
                total[i] += weight[i];
                misfit[i] += weight[i] * off * off;
            }
        }
        for (int i = 0; i < sources; i++) {
            own[i] += pull[i] / total[i];
            misfit[i] -= pull[i] * pull[i] / total[i];
        }
    }
    double most = 0.0;
    for (int i = 0; i < sources; i++) {
        most = h2ad_max(most, 0.5 * misfit[i]);
    }
    return most;
}

h2ad_waveforms h2ad_weigh_waveforms(const h2ad_inquiry *inquiry, const h2ad_model *model,
                                    double error, double *snr) {
    const int looks = h2ad_look_count(inquiry);
    const int sources = model->count;
    h2ad_waveforms found = {.all_heard = true, .all_witnessed = true};
    double pooled[H2AD_MAX_SOURCES];
    memcpy(pooled, snr, sources * sizeof *snr);
    pool(inquiry, sources, error, pooled);
    pool(inquiry, sources, error, pooled);
    bool heard[H2AD_MAX_SOURCES] = {false};
    bool witnessed[H2AD_MAX_SOURCES] = {false};
    bool twin[H2AD_MAX_SOURCES];
    for (int i = 0; i < sources; i++) {
        twin[i] = h2ad_twin_of(inquiry, model, i) != i;
    }
    h2ad_logs levels[2] = {H2AD_NO_LOGS, H2AD_NO_LOGS};
    h2ad_logs pairs = H2AD_NO_LOGS;
    for (int look = 0; look < looks; look++) {
        const h2ad_projection p = h2ad_projection_of(inquiry, look, sources);
        const blur b = blur_of(inquiry, look, error, sources, pooled);
        /* Half the energy that lifts an eigenvalue to the edge of the noise's. */
        const double audible = sqrt(h2ad_look_size(inquiry, look) * b.chance);
        for (int i = 0; i < sources; i++) {
            heard[i] |= h2ad_min(p.component_power[i], pooled[i]) > audible * p.leverage[i];
            witnessed[i] |= p.leverage[i] * p.energy[i] < H2AD_MOST_OVERLAP &&
                            p.power[i] > H2AD_SURE_DEVIATES * p.leverage[i] * sqrt(b.chance);
        }
        if (looks > 1) {
            weigh_levels(&p, &b, sources, pooled, twin, levels, &found);
        }
        weigh_pairs(&p, &b, sources, pooled, &pairs, &found);
    }
    /* A faint echo is better measured by the component that it shares. */
    for (int i = 0; i < sources; i++) {
        found.all_heard &= heard[i];
        found.all_witnessed &=
            witnessed[i] || neighbour_of(inquiry->problem.manifold, model, i, 2.0) != i;
        snr[i] = heard[i] ? pooled[i] : snr[i];
    }
    found.level_misfit = 2.0 * h2ad_sum_of_logs(levels[0]);
    found.levels = found.level_misfit + 0.5 * h2ad_sum_of_logs(levels[1]) * (looks - 1) / looks;
    found.independent = found.pair_misfit + h2ad_sum_of_logs(pairs);
    return found;
}
