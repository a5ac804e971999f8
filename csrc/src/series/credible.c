/* What passes for a source and is none: the others' distortion and images, what the antennas'
 * errors scatter of them, and noise that is not white. */
#include "decide/rules.h"
#include "series/survey.h"

/* A source is more than uneven noise if it passes this many deviations of that. */
static const double ABOVE_NOISE = 4.0;
/* Its energy outside another's response must be this many times what that one's distortion has, and
 * what the antennas' errors put in one dimension. */
static const double ABOVE_DISTORTION = 2.0;
static const double ABOVE_ERRORS = 6.0;
/* A tapered segment leaks this share of a tone past its own bin's neighbours: 35 dB down. */
static const double LEAKAGE = 3e-4;
/* Noise that leaks between channels can raise one dimension by this much, over its mean. */
static const double FAINT = 4.0;

/* A false source hides the flaw that it fits. So where a fit has flaws left, those of the sound
 * fits with fewer sources count too, up to `most`. */
static double flaw_beside(const h2ad_survey *survey, const h2ad_scene_fit *fit, int flaw,
                          double most) {
    double variance = fit->merit.flaw[flaw];
    for (int count = 1; !fit->merit.ideal && count < fit->count; count++) {
        const h2ad_merit *fewer = &survey->ranking[count].fit->merit;
        if (survey->ranking[count].count > 0 && !fewer->fault) {
            variance = h2ad_max(variance, h2ad_min(fewer->flaw[flaw], most));
        }
    }
    return variance;
}

/* Of the sources' powers over the epochs: their sums, and the sums of their products. */
typedef struct powers {
    double sum[H2AD_SPOTS], product[H2AD_SPOTS][H2AD_SPOTS];
    double energy[H2AD_SPOTS]; /* in the widest look, over the noise, where the source is heard */
} powers;

static powers powers_of(const h2ad_survey *survey, const h2ad_scene_fit *fit) {
    powers of = {{0.0}, {{0.0}}, {0.0}};
    for (int i = 0; i < fit->count; i++) {
        for (int epoch = 0; epoch < survey->epochs; epoch++) {
            const double *power = h2ad_powers_in(fit, epoch);
            of.sum[i] += power[i];
            for (int j = 0; j < fit->count; j++) {
                of.product[i][j] += power[i] * power[j];
            }
        }
        of.energy[i] =
            of.product[i][i] / of.sum[i] * survey->plan->mean_gain * survey->plan->widest;
    }
    return of;
}

/* Whether a source is much like another's conjugate, in the part at the centre frequency. */
static bool is_image(h2ad_survey *survey, const h2ad_scene_fit *fit, int source, int of) {
    h2ad_load_part(survey, fit, survey->bins / 2 * survey->plan->codes, false);
    const h2ad_arrival *loaded = survey->model.source;
    return H2AD_DISPATCH(survey->problem.isa, h2ad_likeness)(&survey->problem, loaded[of].place,
                                                             loaded[source].place, true) > 0.5;
}

static bool stands_apart(h2ad_survey *survey, const h2ad_scene_fit *fit, const powers *of,
                         int source, int other, double floor) {
    const h2ad_series_plan *plan = survey->plan;
    const double own = of->product[source][source];
    const double theirs = of->product[source][other];
    const double apart = h2ad_spot_distance(plan, fit->spot[source], fit->spot[other]);
    const double turn = H2AD_PI * apart / plan->beam;
    if (h2ad_min(turn * turn / 3.0, 1.0) * own / (own + theirs) <= floor ||
        h2ad_blurred(&plan->chart, apart, own, theirs)) {
        return false;
    }
    const double share = of->sum[source] / of->sum[other];
    return share > H2AD_IMAGE || (share > (survey->bins > 1 ? LEAKAGE : 0.0) &&
                                  (survey->bins > 1 || fit->merit.ideal || plan->codes == 1) &&
                                  !is_image(survey, fit, source, other));
}

/* The real covariance of neighbouring channels, summed over a look. */
static double neighbours_of(const h2ad_hermitian *look) {
    double sum = 0.0;
    for (size_t c = 1; c < (size_t)look->size; c++) {
        sum += look->matrix.re[c * look->stride + c - 1];
    }
    return sum;
}

/* What one correlation between neighbouring channels would gain in the faint sources' place, over
 * what those do. */
static double leak_share(h2ad_survey *survey, const h2ad_scene_fit *fit, const powers *of) {
    const h2ad_series_plan *plan = survey->plan;
    const h2ad_split a = survey->problem.fit.product;
    double neighbours = 0.0;
    double faint = 0.0;
    double gain = 1e-100;
    for (int index = 0; index < survey->parts * plan->layout.apertures; index++) {
        const int part = index / plan->layout.apertures;
        const int look = index % plan->layout.apertures;
        const h2ad_hermitian *data = &survey->problem.data[look];
        if (look == 0) {
            h2ad_load_part(survey, fit, part, false);
        }
        neighbours += neighbours_of(data) / survey->noise[h2ad_epoch_of(survey, part)];
        for (int i = 0; i < fit->count; i++) {
            const h2ad_arrival *source = &survey->model.source[i];
            h2ad_respond(&survey->problem, look, source->place, a, H2AD_NO_SPLIT);
            const double energy =
                of->energy[i] < FAINT ? source->power * h2ad_dot(data->stride, a, a).re : 0.0;
            for (int c = 1; of->energy[i] >= FAINT && c < data->size; c++) {
                neighbours -= source->power * (a.re[c] * a.re[c - 1] + a.im[c] * a.im[c - 1]);
            }
            faint += energy;
            gain += energy - h2ad_log(1.0 + energy);
        }
    }
    const double pairs = (double)survey->parts * (plan->channels - plan->layout.apertures) + 1e-100;
    const double level = 1.0 + faint / ((double)survey->parts * plan->channels);
    return neighbours * neighbours / (pairs * level * gain);
}

bool h2ad_credible(h2ad_survey *survey, const h2ad_scene_fit *fit) {
    const h2ad_series_plan *plan = survey->plan;
    const double noises = fit->merit.flaw[H2AD_NOISES];
    if (fit->count == 0 ||
        (fit->count == 1 && ((noises == 0.0 && plan->widest <= 2) || fit->merit.fault))) {
        return true;
    }
    const powers of = powers_of(survey, fit);
    const double dimensions = h2ad_min(plan->antennas, plan->channels * plan->distinct_codes);
    const double error = flaw_beside(survey, fit, H2AD_ANTENNAS, H2AD_ORDINARY_ERROR);
    const double floor = H2AD_DYNAMIC_RANGE + ABOVE_DISTORTION * survey->distortion +
                         ABOVE_ERRORS * error / dimensions;
    const double unevenness =
        noises > 0.0 && !fit->merit.fault ? flaw_beside(survey, fit, H2AD_NOISES, 1.0) : 0.0;
    int faint = 0;
    for (int i = 0; i < fit->count; i++) {
        if (of.energy[i] < h2ad_min(ABOVE_NOISE * sqrt(unevenness * plan->widest), FAINT)) {
            return false;
        }
        for (int other = 0; other < fit->count; other++) {
            if (other != i && !stands_apart(survey, fit, &of, i, other, floor)) {
                return false;
            }
        }
        faint += of.energy[i] < FAINT;
    }
    /* A leak is the simpler cause of several. */
    return faint == 0 || leak_share(survey, fit, &of) < (faint > 1 ? 0.5 : 1.0);
}
