#include "networks/candidates.h"

#include "core/matrix.h"
#include "manifold/line_steering.h"
#include "numerics/rough_log.h"

enum { DISTANCE, SURPRISE, GAIN, HEARD, EXPECTED, EVIDENCE, OWN, EIGENVALUE, ROOT, FIT, CHANNELS };
enum { TOTAL_EVIDENCE, SHORTFALL, SNAPSHOTS, SINE, PRESENT };

typedef struct scene {
    const h2ad_line_array *line;
    const h2ad_group_fit *fits;
    double snapshots;
    /* At each candidate: a^H R a / (a^H a noise), which is 1 for noise alone, and a^H a. */
    h2ad_split beams[H2AD_MAX_GROUPS];
    float constant[H2AD_MAX_GROUPS][H2AD_BRANCH_COLUMNS]; /* from EIGENVALUE on */
} scene;

int h2ad_candidate_rows(const h2ad_line_array *line) {
    int rows = 0;
    for (int q = 0; q < line->groups; q++) {
        rows += h2ad_group_rows(line, q);
    }
    return rows;
}

/* Linear near zero and logarithmic beyond, up to a limit that the training data reaches. */
static float compress(double x) {
    const double size = h2ad_rough_log(1.0 + h2ad_min(fabs(x), 1e9));
    return (float)(x < 0.0 ? -size : size);
}

static void describe_group(scene *s, int q, h2ad_split matrix) {
    const h2ad_group_fit *fit = &s->fits[q];
    const int n = s->line->subarrays[q];
    const double level = h2ad_trace(n, matrix.re) / fit->noise;
    const double root_snapshots = sqrt(s->snapshots);
    s->constant[q][EIGENVALUE] = compress(root_snapshots * (fit->eigen_share * level - 1.0));
    s->constant[q][ROOT] = compress(root_snapshots * (fit->wave_share * level - 1.0));
    s->constant[q][FIT] = (float)h2ad_clamp(fit->wave_share / (fit->eigen_share + 1e-9), 0.0, 1.0);
    s->constant[q][CHANNELS] = (float)h2ad_rough_log(h2ad_min_int(n, 64));
}

/* The SNR for which 1 + snr gain[q] best fits each heard[q], whose error is in proportion to it. */
static double fitted_snr(int groups, const double *gain, const double *heard) {
    double snr = 0.0;
    for (int pass = 0; pass < 2; pass++) {
        double sum = 0.0;
        double total = 1e-200;
        for (int q = 0; q < groups; q++) {
            const double weight = gain[q] / (pass ? 1.0 + snr * gain[q] : h2ad_max(heard[q], 1.0));
            sum += weight * weight * (heard[q] - 1.0) / gain[q];
            total += weight * weight;
        }
        snr = h2ad_max(sum / total, 0.0);
    }
    return snr;
}

/* Fill the row of group `own`'s candidate at u = sin(theta), and return its log-likelihood ratio.
 */
static double describe(const scene *s, int own, int index, double u, float *row) {
    const h2ad_line_array *line = s->line;
    double gain[H2AD_MAX_GROUPS] = {0};
    double heard[H2AD_MAX_GROUPS] = {0};
    for (int q = 0; q < line->groups; q++) {
        /* No real null is deeper than 50 dB. */
        const double floor = 1e-5 * line->subarray_size[q];
        gain[q] = h2ad_max(s->beams[q].im[index], 0.0) + line->subarrays[q] * floor;
        heard[q] = s->beams[q].re[index];
    }
    const double snr = fitted_snr(line->groups, gain, heard);
    const double root_snapshots = sqrt(s->snapshots);
    double total = 0.0;
    for (int q = 0; q < line->groups; q++, row += H2AD_BRANCH_COLUMNS) {
        const int n = line->subarrays[q];
        const double turns = h2ad_turns_to_nearest(&s->fits[q], h2ad_pitch(line, q), u);
        const double ratio = h2ad_pitch(line, q) / h2ad_pitch(line, own);
        const double variance = s->fits[q].variance + ratio * ratio * s->fits[own].variance;
        const double g = snr * gain[q];
        const double evidence = s->snapshots * (heard[q] * g / (1.0 + g) - h2ad_rough_log(1.0 + g));
        memcpy(row, s->constant[q], sizeof s->constant[q]);
        row[DISTANCE] = (float)h2ad_min(fabs(turns) * n, 2.0);
        row[SURPRISE] = compress(turns * turns / (variance + 1e-14));
        row[GAIN] = (float)h2ad_rough_log(gain[q] / (n * line->subarray_size[q]));
        row[HEARD] = compress(root_snapshots * (heard[q] - 1.0));
        row[EXPECTED] = compress(root_snapshots * g);
        row[EVIDENCE] = compress(evidence);
        row[OWN] = q == own;
        total += evidence;
    }
    row[TOTAL_EVIDENCE] = compress(total);
    row[SINE] = (float)u;
    row[PRESENT] = 1.0F;
    return total;
}

static void measure_beams(const h2ad_manifold *manifold, int q, h2ad_split matrix, double noise,
                          const h2ad_sweep *sweep, h2ad_split beams) {
    const int n = manifold->layout.channels[q];
    const h2ad_form forms[2] = {{.base = {.stride = h2ad_padded(n), .size = n, .matrix = matrix}}};
    manifold->sweep(manifold, q, forms, sweep, beams);
    for (size_t i = 0; i < sweep->count; i++) {
        beams.re[i] = beams.im[i] != 0.0 ? h2ad_max(beams.re[i] / (beams.im[i] * noise), 0.0) : 1.0;
    }
}

void h2ad_describe_candidates(const h2ad_line_array *line, const h2ad_manifold *manifold,
                              const h2ad_covariance *covariance, const h2ad_candidate_table *table,
                              h2ad_arena *scratch, float *features) {
    const int rows = h2ad_candidate_rows(line);
    const size_t columns = h2ad_candidate_columns(line);
    double *evidence = h2ad_take_doubles(scratch, rows);
    h2ad_place *places = h2ad_take(scratch, rows * sizeof *places);
    const h2ad_split padded = h2ad_take_split(scratch, manifold->widest * manifold->widest);
    h2ad_sweep sweep = h2ad_take_sweep(manifold, scratch);
    scene s = {.line = line};
    for (int q = 0; q < line->groups; q++) {
        s.beams[q] = h2ad_take_split(scratch, (size_t)rows + H2AD_GRID_STRETCH);
    }
    if (!scratch->base) {
        return;
    }
    s.fits = table->fits;
    s.snapshots = covariance->snapshots;
    sweep.places = places;
    for (int q = 0, first = 0; q < line->groups; first += h2ad_group_rows(line, q++)) {
        for (int row = first; row < first + table->counts[q]; row++) {
            places[sweep.count++] =
                manifold->locate(manifold, (h2ad_direction){table->angles[row], 0.0});
        }
    }
    for (int q = 0; q < line->groups; q++) {
        const h2ad_split matrix = h2ad_aperture(covariance, q);
        describe_group(&s, q, matrix);
        measure_beams(manifold, q, h2ad_padded_matrix(line->subarrays[q], matrix, padded),
                      s.fits[q].noise, &sweep, s.beams[q]);
    }
    memset(features, 0, rows * columns * sizeof *features);
    double most = -DBL_MAX;
    for (int q = 0, first = 0, index = 0; q < line->groups; first += h2ad_group_rows(line, q++)) {
        for (int row = first; row < first + table->counts[q]; row++, index++) {
            const double u = places[index].at[0] / line->spacing;
            evidence[row] = describe(&s, q, index, u, features + row * columns);
            most = h2ad_max(most, evidence[row]);
        }
    }
    const float log_snapshots = (float)h2ad_rough_log(h2ad_min(s.snapshots, 1e4));
    for (int q = 0, first = 0; q < line->groups; first += h2ad_group_rows(line, q++)) {
        for (int row = first; row < first + table->counts[q]; row++) {
            float *shared = features + (row + 1) * columns - H2AD_SHARED_COLUMNS;
            shared[SHORTFALL] = compress(most - evidence[row]);
            shared[SNAPSHOTS] = log_snapshots;
        }
    }
}
