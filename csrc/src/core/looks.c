#include "core/looks.h"

#include "core/block.h"
#include "core/gains.h"
#include "core/kind.h"
#include "core/method.h"
#include "numerics/scalar.h"

h2ad_looks h2ad_take_looks(const h2ad_plan *plan, h2ad_arena *arena) {
    const h2ad_options *options = &plan->options;
    h2ad_looks looks = {.covariance = h2ad_take_covariance(arena, &plan->layout)};
    looks.mean = h2ad_take_split(arena, plan->channels);
    if (H2AD_RINGS_ONLY || options->method->vectors == 0 || options->smoothing) {
        return looks;
    }
    looks.known = h2ad_take(arena, plan->layout.apertures * sizeof *looks.known);
    for (int a = 0; a < plan->layout.apertures; a++) {
        const int n = plan->layout.channels[a];
        const int room =
            h2ad_min_int(options->sources ? options->sources : options->method->vectors, n);
        const h2ad_split vectors = h2ad_take_split(arena, (size_t)room * n);
        if (looks.known) {
            looks.known[a].room = room;
            looks.known[a].vector = vectors;
        }
    }
    return looks;
}

void h2ad_keep_eigenpairs(int n, const h2ad_eigenpairs *found, h2ad_eigenpairs *kept) {
    kept->values = found->values;
    kept->vectors = h2ad_min_int(found->vectors, kept->room);
    kept->dominant = found->dominant;
    memcpy(kept->value, found->value, found->values * sizeof(double));
    memcpy(kept->vector.re, found->vector.re, (size_t)kept->vectors * n * sizeof(double));
    memcpy(kept->vector.im, found->vector.im, (size_t)kept->vectors * n * sizeof(double));
}

static void forget_eigenpairs(h2ad_looks *looks) {
    for (int a = 0; looks->known && a < looks->covariance.layout.apertures; a++) {
        looks->known[a].values = looks->known[a].vectors = 0;
        looks->known[a].dominant = false;
    }
}

static void normalise(h2ad_isa isa, bool with_means, h2ad_looks *looks) {
    const double factor = sqrt(h2ad_normalise(isa, &looks->covariance));
    const size_t channels = with_means ? h2ad_layout_channels(&looks->covariance.layout) : 0;
    H2AD_DISPATCH(isa, h2ad_scale)(channels, factor, looks->mean.re);
    H2AD_DISPATCH(isa, h2ad_scale)(channels, factor, looks->mean.im);
    forget_eigenpairs(looks);
}

static void finish_looks(const h2ad_plan *plan, bool with_means, h2ad_looks *looks) {
    h2ad_covariance *covariance = &looks->covariance;
    if (plan->correction.re) {
        const h2ad_layout *layout = &plan->layout;
        for (int a = 0, first = 0; a < layout->apertures; first += layout->channels[a++]) {
            h2ad_scale_channels(layout->channels[a], h2ad_split_at(plan->correction, first),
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
    *looks = h2ad_take_looks(plan, scratch);
    const h2ad_error error = h2ad_covariance_any_scale(
        options->isa, block, &looks->covariance, &scale, wanted ? looks->mean : H2AD_NO_SPLIT);
    if (error) {
        return error;
    }
    normalise(options->isa, wanted, looks);
    finish_looks(plan, wanted, looks);
    looks->block = block;
    looks->clipped = h2ad_share_at_full_scale(options, block);
    return H2AD_SUCCESS;
}

h2ad_error h2ad_looks_of_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                    h2ad_arena *scratch, h2ad_looks *looks) {
    *looks = h2ad_take_looks(plan, scratch);
    const h2ad_error error =
        h2ad_import_covariance(plan->options.isa, covariance, &looks->covariance);
    if (!error) {
        forget_eigenpairs(looks);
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
        const h2ad_split matrix = h2ad_aperture(&looks->covariance, a);
        h2ad_add_outer_product(n, n, sign, m, matrix);
        for (size_t i = 0; i < n * n; i += n + 1) {
            matrix.re[i] = h2ad_max(matrix.re[i], 0.0) + cover;
        }
    }
    looks->covariance.snapshots = h2ad_max(looks->covariance.snapshots + sign, 1.0);
    looks->centred = centred;
    normalise(isa, true, looks);
}
