/* The likelihood of one more source, everywhere. With q = a^H J R J a and s = a^H J a in each
 * aperture, a source of power p explains the energy p q / (1 + p s), and multiplies the
 * covariance's determinant by 1 + p s. */
#include "likelihood/search.h"

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* A parabola through four points a beam falls short of the peak by at most 0.9% of its energy. */
static const double INTERPOLATION_ERROR = 0.015;

/* A logarithm that vectorises, for x >= 1e-300. It is good to 1e-7 of itself, which ranks peaks. */
static inline double rough_log(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    const uint64_t exponent = (bits + 0x00095F6200000000U) >> 52U; /* rounds at sqrt(2) */
    const uint64_t mantissa_bits = bits - ((exponent - 1023U) << 52U);
    const uint64_t exponent_bits = exponent | 0x4330000000000000U; /* 2^52 + exponent */
    double mantissa;
    double shifted;
    memcpy(&mantissa, &mantissa_bits, sizeof mantissa);
    memcpy(&shifted, &exponent_bits, sizeof shifted);
    const double z = (mantissa - 1.0) / (mantissa + 1.0);
    const double z2 = z * z;
    return (shifted - (0x1p52 + 1023.0)) * 0.69314718055994531 +
           z * (2.0 + z2 * (2.0 / 3.0 + z2 * (2.0 / 5.0 + z2 * (2.0 / 7.0))));
}

enum { STRETCH = 32 };

/* A stretch of points, after the last two of the stretch before. */
typedef struct window {
    double gain[H2AD_LANES + STRETCH];  /* of the ratio */
    double share[H2AD_LANES + STRETCH]; /* of the energy left */
    double power[H2AD_LANES + STRETCH];
} window;

/* The noise level of a projection, then two steps of weighted least squares for the power. */
static void score(const h2ad_search *search, double energy, size_t first, window *w) {
    const size_t apertures = search->manifold->apertures;
    const size_t points = search->manifold->fft.points;
    const h2ad_split grid = h2ad_split_at(search->scan.grid, first);
    const double dimensions = h2ad_max(search->channels - (double)apertures, 1.0);
    double *restrict power = w->power + H2AD_LANES;
    double projected[STRETCH] = {0};
    double sum_q[STRETCH] = {0};
    double sum_s[STRETCH] = {0};
    double squares[STRETCH] = {0};
    for (size_t a = 0; a < apertures; a++) {
        double *restrict q = grid.re + a * points;
        double *restrict s = grid.im + a * points;
        for (int i = 0; i < STRETCH; i++) {
            q[i] = h2ad_max(q[i], 0.0);
            s[i] = h2ad_max(s[i], 1e-9);
            projected[i] += q[i] / s[i];
            sum_q[i] += q[i];
            sum_s[i] += s[i];
            squares[i] += s[i] * s[i];
        }
    }
    double precision[STRETCH];
    double top[STRETCH];
    for (int i = 0; i < STRETCH; i++) {
        precision[i] = dimensions / h2ad_max(energy - projected[i], 1e-6 * energy);
        power[i] = h2ad_max((sum_q[i] * precision[i] - sum_s[i]) / squares[i], 0.0);
        top[i] = squares[i] = 0.0;
    }
    for (size_t a = 0; apertures > 1 && a < apertures; a++) {
        const h2ad_split at = h2ad_split_at(grid, a * points);
        for (int i = 0; i < STRETCH; i++) {
            const double growth = 1.0 + power[i] * at.im[i];
            const double weight = 1.0 / (growth * growth);
            top[i] += weight * (at.re[i] * precision[i] - at.im[i]);
            squares[i] += weight * (at.im[i] * at.im[i]);
        }
    }
    double explained[STRETCH] = {0};
    double determinant[STRETCH];
    for (int i = 0; i < STRETCH; i++) {
        power[i] = apertures > 1 ? h2ad_max(top[i] / squares[i], 0.0) : power[i];
        determinant[i] = 1.0;
    }
    for (size_t a = 0; a < apertures; a++) {
        const h2ad_split at = h2ad_split_at(grid, a * points);
        for (int i = 0; i < STRETCH; i++) {
            const double growth = 1.0 + power[i] * at.im[i];
            explained[i] += power[i] * at.re[i] / growth;
            determinant[i] = h2ad_min(determinant[i] * growth, 1e250);
        }
    }
    const double channels = search->channels;
    const double scale = 1.0 / energy;
    for (int i = 0; i < STRETCH; i++) {
        const double share = h2ad_min(explained[i] * scale, 1.0 - 1e-9);
        w->share[H2AD_LANES + i] = share;
        w->gain[H2AD_LANES + i] = -channels * rough_log(1.0 - share) - rough_log(determinant[i]);
    }
}

/* A neighbour's gain less the centre's, with the noise level held at the centre's. That makes the
 * peak a parabola at any SNR. */
static double drop(const h2ad_search *search, const window *w, int centre, int neighbour) {
    const double left = (1.0 - w->share[neighbour]) / (1.0 - w->share[centre]);
    return w->gain[neighbour] - w->gain[centre] + search->channels * (1.0 - left + rough_log(left));
}

static h2ad_peak interpolate(const h2ad_search *search, const window *w, int i, double point) {
    const double before = drop(search, w, i, i - 1);
    const double after = drop(search, w, i, i + 1);
    const double bend = h2ad_max(-(before + after), 1e-100);
    const double offset = h2ad_clamp(0.5 * (after - before) / bend, -0.5, 0.5);
    const double rise = h2ad_max(offset * (0.5 * (after - before) - 0.5 * bend * offset), 0.0);
    const double margin =
        INTERPOLATION_ERROR * search->channels * w->share[i] / (1.0 - w->share[i]);
    const double left = h2ad_max(1.0 - rise / search->channels, 0.05);
    const double position = (point + offset) / (double)search->manifold->fft.points;
    return (h2ad_peak){.position = h2ad_manifold_confine(search->manifold, position),
                       .power = h2ad_clamp(w->power[i] / left, 1e-15, 1e20),
                       .ratio = w->gain[i] - search->channels * rough_log(left),
                       .bound = w->gain[i] + h2ad_gain_bound(search, rise + margin),
                       .weight = w->share[i]};
}

static void insert(h2ad_peaks *peaks, h2ad_peak peak) {
    int place = peaks->count;
    for (; place > 0 && peaks->peak[place - 1].ratio < peak.ratio; place--) {
        peaks->peak[place] = peaks->peak[place - 1];
    }
    peaks->peak[place] = peak;
    peaks->count = h2ad_min_int(peaks->count + 1, peaks->capacity);
}

/* Fill the grid with q and s. Returns the energy that the model leaves, and gives its ratio. */
static double sweep_apertures(const h2ad_search *search, const h2ad_model *model,
                              const h2ad_sweep *sweep, double *ratio) {
    const h2ad_manifold *manifold = search->manifold;
    double energy = search->trace;
    *ratio = 0.0;
    for (int a = 0; a < manifold->apertures; a++) {
        h2ad_form forms[2];
        const h2ad_deflation taken = H2AD_VARIANT(h2ad_deflate)(search, model, a, false, forms);
        H2AD_VARIANT(h2ad_manifold_sweep)(
            manifold, a, forms, sweep, h2ad_split_at(search->scan.grid, a * manifold->fft.points));
        energy -= taken.explained;
        *ratio -= h2ad_log(taken.determinant);
    }
    energy = h2ad_max(energy, 1e-10 * search->trace);
    *ratio += search->channels * h2ad_log(search->trace / energy);
    return energy;
}

/* Keep the window's local maxima that could matter. Its first is at grid point `first`. */
static void collect(const h2ad_search *search, const window *w, int first, double *highest,
                    h2ad_peaks *peaks) {
    const int points = (int)search->manifold->fft.points;
    /* The first point past endfire stands for endfire. */
    const int last = (int)(h2ad_min(search->manifold->edge, 1.0) * points) + 1;
    for (int i = H2AD_LANES - 1; i < H2AD_LANES + STRETCH - 1; i++) {
        const double gain = w->gain[i];
        if (gain <= 0.2 * *highest) {
            continue;
        }
        const int point = (first + i - H2AD_LANES + points + points / 2) % points - points / 2;
        if (point >= -last && point <= last && (gain > w->gain[i - 1] || point == -last) &&
            (gain >= w->gain[i + 1] || point == last)) {
            *highest = h2ad_max(*highest, h2ad_min(gain, search->channels));
            insert(peaks, interpolate(search, w, i, point));
        }
    }
}

void H2AD_VARIANT(h2ad_find_peaks)(const h2ad_search *search, const h2ad_model *model,
                                   h2ad_peaks *peaks) {
    const size_t points = search->manifold->fft.points;
    const double energy = sweep_apertures(search, model, &search->scan.sweep, &peaks->base);
    window w;
    double highest = 0.0;
    peaks->count = 0;
    score(search, energy, points - STRETCH, &w);
    for (size_t first = 0; first < points; first += STRETCH) {
        for (int i = H2AD_LANES - 2; i < H2AD_LANES; i++) {
            w.gain[i] = w.gain[STRETCH + i];
            w.share[i] = w.share[STRETCH + i];
            w.power[i] = w.power[STRETCH + i];
        }
        score(search, energy, first, &w);
        collect(search, &w, (int)first, &highest, peaks);
    }
    for (int i = 0; i < peaks->count; i++) {
        peaks->peak[i].ratio += peaks->base;
        peaks->peak[i].bound += peaks->base;
    }
}

void H2AD_VARIANT(h2ad_ratios_at)(const h2ad_search *search, const double *positions, size_t count,
                                  double *ratios) {
    const h2ad_manifold *manifold = search->manifold;
    const h2ad_model none = {0};
    h2ad_sweep sweep = search->scan.sweep;
    sweep.positions = positions;
    sweep.count = count;
    h2ad_clear(manifold->apertures * manifold->fft.points, search->scan.grid);
    double base;
    const double energy = sweep_apertures(search, &none, &sweep, &base);
    for (size_t first = 0; first < count; first += STRETCH) {
        window w;
        score(search, energy, first, &w);
        for (size_t i = 0; i < STRETCH && first + i < count; i++) {
            ratios[first + i] = h2ad_max(w.gain[H2AD_LANES + i], 0.0);
        }
    }
}
