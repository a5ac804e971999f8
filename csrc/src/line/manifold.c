#include "line/manifold.h"

#include "h2ad/elementary.h"
#include "line/verdict.h"
#include "numerics/scalar.h"

static h2ad_manifold_aperture outline(const h2ad_line_array *line, size_t first_group,
                                      size_t groups) {
    h2ad_manifold_aperture aperture = {.first_group = (int)first_group, .groups = (int)groups};
    for (size_t q = first_group; q < first_group + groups; q++) {
        aperture.channels += line->subarrays[q];
        aperture.antennas += line->subarrays[q] * line->subarray_size[q];
        aperture.longest = h2ad_max_int(aperture.longest, line->subarray_size[q]);
    }
    aperture.padded = h2ad_padded(aperture.channels);
    return aperture;
}

/* With room to read a whole block of subarrays, or of antennas, from the last one. */
static size_t weight_count(const h2ad_line_array *line, const h2ad_manifold_aperture *aperture) {
    size_t excess = 0;
    for (int q = aperture->first_group; q < aperture->first_group + aperture->groups; q++) {
        excess += (h2ad_padded(line->subarrays[q]) - line->subarrays[q]) * line->subarray_size[q];
    }
    return h2ad_padded(aperture->antennas + excess) + H2AD_LANES;
}

static void fill_weights(int size, int subarrays, const double *phases_rad, h2ad_split weights) {
    const double scale = 1.0 / sqrt(size);
    for (int n = 0; n < size * subarrays; n++) {
        double re = 1.0;
        double im = 0.0;
        if (phases_rad) {
            h2ad_cis(-phases_rad[n] / H2AD_TWO_PI, &re, &im);
        }
        weights.re[n] = re * scale;
        weights.im[n] = im * scale;
    }
}

/* Add each subarray's autocorrelation. */
static void add_gain_lags(int size, int subarrays, h2ad_split weights, h2ad_split lags) {
    for (int k = 0; k < subarrays; k++, weights = h2ad_split_at(weights, size)) {
        for (int m = 0; m < size; m++) {
            const h2ad_split w = h2ad_split_at(weights, m);
            for (int d = 0; d < size - m; d++) {
                lags.re[d] += w.re[0] * w.re[d] + w.im[0] * w.im[d];
                lags.im[d] += w.re[0] * w.im[d] - w.im[0] * w.re[d];
            }
        }
    }
}

static bool repeats(h2ad_split weights, int count, int period) {
    bool same = true;
    for (int n = period; same && n < count; n++) {
        same = fabs(weights.re[n] - weights.re[n - period]) < 1e-14 &&
               fabs(weights.im[n] - weights.im[n - period]) < 1e-14;
    }
    return same;
}

static void fill_aperture(h2ad_manifold *manifold, h2ad_manifold_aperture *aperture,
                          const double *phases_rad) {
    const h2ad_line_array *line = manifold->line;
    h2ad_clear(weight_count(line, aperture), aperture->weights);
    h2ad_clear(h2ad_padded(aperture->longest), aperture->gain_lags);
    size_t first = 0;
    for (int q = aperture->first_group; q < aperture->first_group + aperture->groups; q++) {
        const int size = line->subarray_size[q];
        const h2ad_split weights = h2ad_split_at(aperture->weights, first);
        fill_weights(size, line->subarrays[q], phases_rad ? phases_rad + first : NULL, weights);
        add_gain_lags(size, line->subarrays[q], weights, aperture->gain_lags);
        manifold->uniform[q] = repeats(weights, size * line->subarrays[q], size);
        if (aperture->groups > 1) {
            manifold->seam = h2ad_max(manifold->seam, 2.0 / (size * line->subarrays[q]));
        }
        first += (size_t)size * line->subarrays[q];
    }
    aperture->uniform = aperture->groups == 1 && manifold->uniform[aperture->first_group];
    for (int n = 0; n < aperture->antennas; n++) {
        manifold->symmetric = manifold->symmetric && fabs(aperture->weights.im[n]) < 1e-9;
    }
}

/* Two uniform groups repeat every 1 / M and 1 / N. If M and N are coprime, their aliases are at
 * least 1 / (M N) apart, which must be more than a beam. */
static bool resolve_aliases(const h2ad_manifold_aperture *a, const h2ad_manifold_aperture *b) {
    for (int factor = 2; factor <= a->longest; factor++) {
        if (a->longest % factor == 0 && b->longest % factor == 0) {
            return false;
        }
    }
    return a->uniform && b->uniform && a->channels > b->longest && b->channels > a->longest;
}

static void survey_aliases(h2ad_manifold *manifold) {
    const h2ad_manifold_aperture *aperture = manifold->aperture;
    manifold->vernier = true;
    for (int a = 0; manifold->apertures > 1 && a < manifold->apertures; a++) {
        manifold->aliased = manifold->aliased || (aperture[a].uniform && aperture[a].longest > 1);
        for (int b = 0; b < a; b++) {
            manifold->vernier = manifold->vernier && resolve_aliases(&aperture[a], &aperture[b]);
        }
    }
}

h2ad_manifold h2ad_manifold_plan(const h2ad_line_array *line, int apertures, int density,
                                 h2ad_arena *memory) {
    h2ad_manifold manifold = {.line = line, .apertures = apertures, .symmetric = true};
    manifold.aperture = h2ad_take(memory, manifold.apertures * sizeof *manifold.aperture);
    const int groups = line->groups / manifold.apertures;
    for (int a = 0, first = 0; a < manifold.apertures; a++) {
        h2ad_manifold_aperture aperture = outline(line, a * groups, groups);
        aperture.weights = h2ad_take_split(memory, weight_count(line, &aperture));
        aperture.gain_lags = h2ad_take_split(memory, h2ad_padded(aperture.longest));
        if (manifold.aperture) {
            fill_aperture(&manifold, &aperture, line->phases_rad ? line->phases_rad + first : NULL);
            manifold.aperture[a] = aperture;
        }
        first += aperture.antennas;
        manifold.widest = aperture.padded > manifold.widest ? aperture.padded : manifold.widest;
        manifold.antennas = h2ad_max_int(manifold.antennas, aperture.antennas);
        manifold.longest = h2ad_max_int(manifold.longest, aperture.longest);
    }
    if (manifold.aperture) {
        survey_aliases(&manifold);
    }
    manifold.beam = 1.0 / manifold.antennas;
    manifold.edge = line->spacing;
    manifold.blur = h2ad_manifold_position(&manifold, 0.25);
    for (int q = 0; q < line->groups; q++) {
        manifold.blur =
            h2ad_min(manifold.blur, 0.3 / (line->subarray_size[q] * line->subarrays[q]));
    }
    manifold.cells = h2ad_max(h2ad_min(2.0 * line->spacing, 1.0) * manifold.antennas, 1.0);
    manifold.fft = h2ad_fft_plan((size_t)density * manifold.antennas, memory);
    return manifold;
}

h2ad_sweep h2ad_take_sweep(const h2ad_manifold *manifold, h2ad_arena *scratch) {
    h2ad_sweep sweep = {.lags = h2ad_take_split(scratch, h2ad_padded(manifold->antennas))};
    sweep.column = h2ad_take_split(scratch, 2 * manifold->widest + H2AD_LANES);
    sweep.row = h2ad_take_split(scratch, h2ad_row_length(manifold->antennas, manifold->longest) +
                                             manifold->longest);
    return sweep;
}

double h2ad_manifold_confine(const h2ad_manifold *manifold, double position) {
    return h2ad_clamp(position - h2ad_round(position), -manifold->edge, manifold->edge);
}

double h2ad_manifold_distance(double a, double b) {
    return fabs((a - b) - h2ad_round(a - b));
}

double h2ad_manifold_position(const h2ad_manifold *manifold, double angle) {
    double cosine;
    double sine;
    h2ad_cis(angle / 360.0, &cosine, &sine);
    return manifold->edge * sine;
}

h2ad_source h2ad_manifold_source(const h2ad_manifold *manifold, double position, double error,
                                 double snr) {
    const double u = position / manifold->edge;
    const double std = error / manifold->edge;
    return h2ad_line_source(H2AD_DEGREES_PER_RADIAN * h2ad_asin(u), u, std * std, snr);
}

void h2ad_manifold_aliases(const h2ad_manifold *manifold, double position, double error,
                           bool itself, h2ad_result *result) {
    const double std = error / manifold->edge;
    if (itself) {
        h2ad_add_alias(position / manifold->edge, std * std, result);
    }
    for (int turns = 1; turns <= (int)(manifold->edge + 0.5) + 1; turns++) {
        h2ad_add_alias((position + turns) / manifold->edge, std * std, result);
        h2ad_add_alias((position - turns) / manifold->edge, std * std, result);
    }
}
