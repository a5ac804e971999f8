#include "core/matrix.h"

#include "numerics/scalar.h"

bool h2ad_covariance_valid(const h2ad_covariance *covariance) {
    if (!covariance || !covariance->re || !covariance->im) {
        return false;
    }
    const h2ad_layout *layout = &covariance->layout;
    bool valid = layout->apertures >= 1 && layout->apertures <= H2AD_MAX_GROUPS;
    for (int a = 0; valid && a < layout->apertures; a++) {
        valid = layout->channels[a] >= 1 && layout->channels[a] <= H2AD_MAX_CHANNELS;
    }
    return valid;
}

h2ad_covariance h2ad_take_covariance(h2ad_arena *arena, const h2ad_layout *layout) {
    const h2ad_split storage = h2ad_take_split(arena, h2ad_layout_entries(layout));
    return (h2ad_covariance){*layout, storage.re, storage.im, 0.0};
}

h2ad_split h2ad_aperture(const h2ad_covariance *covariance, int aperture) {
    size_t offset = 0;
    for (int a = 0; a < aperture; a++) {
        offset += (size_t)covariance->layout.channels[a] * covariance->layout.channels[a];
    }
    return (h2ad_split){covariance->re + offset, covariance->im + offset};
}

double h2ad_covariance_trace(const h2ad_covariance *covariance) {
    double trace = 0.0;
    for (int a = 0; a < covariance->layout.apertures; a++) {
        trace += h2ad_trace(covariance->layout.channels[a], h2ad_aperture(covariance, a).re);
    }
    return trace;
}

void h2ad_mirror_lower(int n, h2ad_split matrix) {
    for (size_t i = 0; i < (size_t)n; i++) {
        for (size_t j = 0; j < i; j++) {
            matrix.re[j * n + i] = matrix.re[i * n + j];
            matrix.im[j * n + i] = -matrix.im[i * n + j];
        }
        matrix.im[i * n + i] = 0.0;
    }
}

double h2ad_normalise(h2ad_isa isa, h2ad_covariance *covariance) {
    const size_t entries = h2ad_layout_entries(&covariance->layout);
    const double factor = h2ad_normaliser(h2ad_covariance_trace(covariance));
    H2AD_DISPATCH(isa, h2ad_scale)(entries, factor, covariance->re);
    H2AD_DISPATCH(isa, h2ad_scale)(entries, factor, covariance->im);
    return factor;
}

/* Copy one aperture, times `scale`. Every 2 by 2 minor must be that of a covariance, up to the
 * rounding of single precision; that keeps the entries bounded, at a fraction of a full test's
 * cost. */
static h2ad_error import_aperture(int n, size_t stride, h2ad_split from, double scale,
                                  h2ad_split to) {
    bool finite = true;
    bool plausible = true;
    for (size_t i = 0; i < (size_t)n; i++) {
        const double power = from.re[i * stride + i] * scale;
        plausible &= power >= 0.0;
        for (size_t j = 0; j <= i; j++) {
            const size_t lower = i * stride + j;
            const size_t upper = j * stride + i;
            const double re = to.re[i * n + j] = from.re[lower] * scale;
            const double im = to.im[i * n + j] = from.im[lower] * scale;
            const double skew_re = re - from.re[upper] * scale;
            const double skew_im = im + from.im[upper] * scale;
            const double most = power * to.re[j * n + j] + 1e-30;
            finite &= (from.re[lower] * 0.0 + from.im[lower] * 0.0) +
                          (from.re[upper] * 0.0 + from.im[upper] * 0.0) ==
                      0.0;
            plausible &= re * re + im * im <= 1.001 * most;
            plausible &= skew_re * skew_re + skew_im * skew_im <= 1e-8 * most;
        }
    }
    h2ad_mirror_lower(n, to);
    return !finite ? H2AD_ERROR_NOT_FINITE : plausible ? H2AD_SUCCESS : H2AD_ERROR_COVARIANCE;
}

static double largest_power(const h2ad_covariance *covariance) {
    double largest = 0.0;
    for (int a = 0; a < covariance->layout.apertures; a++) {
        const size_t n = covariance->layout.channels[a];
        const double *re = h2ad_aperture(covariance, a).re;
        for (size_t i = 0; i < n; i++) {
            largest = h2ad_max(re[i * n + i], largest);
        }
    }
    return largest;
}

h2ad_error h2ad_import_covariance(h2ad_isa isa, const h2ad_covariance *given,
                                  h2ad_covariance *copy) {
    if (!h2ad_covariance_valid(given) || !(given->snapshots >= 1.0 && given->snapshots <= 1e18)) {
        return H2AD_ERROR_ARGUMENT;
    }
    const h2ad_layout *layout = &copy->layout;
    const size_t channels = h2ad_layout_channels(layout);
    const bool whole = given->layout.apertures == 1 && given->layout.channels[0] == (int)channels;
    if (!whole &&
        (given->layout.apertures != layout->apertures ||
         memcmp(given->layout.channels, layout->channels, layout->apertures * sizeof(int)) != 0)) {
        return H2AD_ERROR_SHAPE;
    }
    const double scale = h2ad_normaliser(largest_power(given));
    size_t first = 0;
    for (int a = 0; a < layout->apertures; first += layout->channels[a++]) {
        const int n = layout->channels[a];
        const h2ad_split from = whole
                                    ? h2ad_split_at(h2ad_aperture(given, 0), first * (channels + 1))
                                    : h2ad_aperture(given, a);
        const h2ad_error error =
            import_aperture(n, whole ? channels : (size_t)n, from, scale, h2ad_aperture(copy, a));
        if (error) {
            return error;
        }
    }
    copy->snapshots = given->snapshots;
    h2ad_normalise(isa, copy);
    return H2AD_SUCCESS;
}
