#include "core/looks.h"

#include "core/block.h"
#include "core/kind.h"
#include "core/method.h"
#include "numerics/scalar.h"

/* The top code of a left-justified 8-bit ADC; those of finer ones lie above it. */
static const double INT16_RAIL = 127 * 256;

/* R[i][j] c[i] conj(c[j]) */
static void calibrate(int n, h2ad_split c, h2ad_split matrix) {
    for (int i = 0; i < n; i++) {
        const h2ad_split row = h2ad_split_at(matrix, (size_t)i * n);
        for (int j = 0; j <= i; j++) {
            const double c_re = c.re[i] * c.re[j] + c.im[i] * c.im[j];
            const double c_im = c.im[i] * c.re[j] - c.re[i] * c.im[j];
            const double re = row.re[j];
            row.re[j] = re * c_re - row.im[j] * c_im;
            row.im[j] = re * c_im + row.im[j] * c_re;
        }
    }
    h2ad_mirror_lower(n, matrix);
}

static void normalise(h2ad_isa isa, bool with_means, h2ad_looks *looks) {
    const double factor = sqrt(h2ad_normalise(isa, &looks->covariance));
    const size_t channels = with_means ? h2ad_layout_channels(&looks->covariance.layout) : 0;
    H2AD_DISPATCH(isa, h2ad_scale)(channels, factor, looks->mean.re);
    H2AD_DISPATCH(isa, h2ad_scale)(channels, factor, looks->mean.im);
}

static void finish_looks(const h2ad_plan *plan, bool with_means, h2ad_looks *looks) {
    h2ad_covariance *covariance = &looks->covariance;
    if (plan->correction.re) {
        const h2ad_layout *layout = &plan->layout;
        for (int a = 0, first = 0; a < layout->apertures; first += layout->channels[a++]) {
            calibrate(layout->channels[a], h2ad_split_at(plan->correction, first),
                      h2ad_aperture(covariance, a));
        }
        for (int c = 0; with_means && c < plan->channels; c++) {
            const double re = looks->mean.re[c];
            const double im = looks->mean.im[c];
            looks->mean.re[c] = re * plan->correction.re[c] - im * plan->correction.im[c];
            looks->mean.im[c] = re * plan->correction.im[c] + im * plan->correction.re[c];
        }
        normalise(plan->options.isa, with_means, looks);
    }
    if (plan->whitener) {
        plan->array.functions->whiten(plan->whitener, h2ad_aperture(covariance, 0),
                                      with_means ? looks->mean : H2AD_NO_SPLIT);
        normalise(plan->options.isa, with_means, looks);
    }
    covariance->snapshots = h2ad_max(covariance->snapshots * plan->options.noise_bandwidth, 1.0);
}

h2ad_error h2ad_looks_of_block(const h2ad_plan *plan, const h2ad_block *block, bool wanted,
                               h2ad_arena *scratch, h2ad_looks *looks) {
    const h2ad_options *options = &plan->options;
    double scale = 1.0;
    *looks = h2ad_take_looks(scratch, &plan->layout);
    const h2ad_error error =
        h2ad_covariance_any_scale(options->isa, block, &looks->covariance, &scale);
    if (error) {
        return error;
    }
    if (wanted) {
        H2AD_DISPATCH(options->isa, h2ad_sum_channels)(
            block, scale / sqrt((double)block->snapshots), looks->mean);
    }
    normalise(options->isa, wanted, looks);
    finish_looks(plan, wanted, looks);
    const bool rail_known = options->full_scale > 0.0;
    looks->clipped =
        rail_known || block->type == H2AD_INT16
            ? h2ad_clipped_share(options->isa, block, rail_known ? options->full_scale : INT16_RAIL)
            : 0.0;
    return H2AD_SUCCESS;
}

h2ad_error h2ad_looks_of_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                    h2ad_arena *scratch, h2ad_looks *looks) {
    *looks = h2ad_take_looks(scratch, &plan->layout);
    const h2ad_error error =
        h2ad_import_covariance(plan->options.isa, covariance, &looks->covariance);
    if (!error) {
        finish_looks(plan, false, looks);
    }
    return error;
}

void h2ad_centre(h2ad_isa isa, bool centred, h2ad_looks *looks) {
    const h2ad_layout *layout = &looks->covariance.layout;
    const double sign = centred ? -1.0 : 1.0;
    /* White noise covers what rounding leaves of a constant that had none. */
    const double cover = 1e-12 * h2ad_covariance_trace(&looks->covariance);
    for (int a = 0, first = 0; a < layout->apertures; first += layout->channels[a++]) {
        const size_t n = layout->channels[a];
        const h2ad_split m = h2ad_split_at(looks->mean, first);
        for (size_t i = 0; i < n; i++) {
            const h2ad_split row = h2ad_split_at(h2ad_aperture(&looks->covariance, a), i * n);
            for (size_t j = 0; j < n; j++) {
                row.re[j] += sign * (m.re[i] * m.re[j] + m.im[i] * m.im[j]);
                row.im[j] += sign * (m.im[i] * m.re[j] - m.re[i] * m.im[j]);
            }
            row.re[i] = h2ad_max(row.re[i], 0.0) + cover;
        }
    }
    looks->covariance.snapshots = h2ad_max(looks->covariance.snapshots + sign, 1.0);
    looks->centred = centred;
    normalise(isa, true, looks);
}
