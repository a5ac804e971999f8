#include "h2ad/covariance.h"

#include "core/block.h"
#include "core/matrix.h"
#include "kernels/kernels.h"
#include "numerics/cholesky.h"
#include "numerics/scalar.h"

/* With fewer snapshots, double costs little more than float and the check that float sufficed. */
enum { LEAST_SINGLE_SNAPSHOTS = 32, MOST_PROBED = H2AD_MAX_SOURCES + 1 };

size_t h2ad_layout_entries(const h2ad_layout *layout) {
    size_t entries = 0;
    for (int a = 0; a < layout->apertures; a++) {
        entries += (size_t)layout->channels[a] * layout->channels[a];
    }
    return entries;
}

int h2ad_layout_channels(const h2ad_layout *layout) {
    int channels = 0;
    for (int a = 0; a < layout->apertures; a++) {
        channels += layout->channels[a];
    }
    return channels;
}

/* Add a run of snapshots to the lower triangle; the first run overwrites it. After the last come
 * the next channels, or the next block of a batch. */
static void add_run(h2ad_kernel *kernel, const h2ad_block *block, size_t first, h2ad_split sums) {
    const size_t n = block->channels;
    const size_t left = block->snapshots - first;
    const size_t count = left < H2AD_RUN_SNAPSHOTS ? left : H2AD_RUN_SNAPSHOTS;
    const char *start = h2ad_sample_at(block, 0, first);
    const size_t step = block->stride * h2ad_sample_bytes(block);
    const size_t next = count < left ? count * h2ad_sample_bytes(block) : n * step;
    if (first == 0) {
        memset(sums.re, 0, n * n * sizeof(double));
        memset(sums.im, 0, n * n * sizeof(double));
    }
    kernel(&(h2ad_run){start, step, n, count, (uintptr_t)start + next}, sums);
}

/* Float sums will do if no channel nears the ends of float's range, and the noise floor is at most
 * 50 dB down. Cholesky pivots fall to that floor once they pass the number of sources. */
H2AD_OWN_FRAME static bool single_sufficed(int n, h2ad_split sums) {
    for (int i = 0; i < n; i++) {
        const double power = sums.re[(size_t)i * n + i];
        if (!(power > 1e-24 && power < 1e37)) {
            return false;
        }
    }
    const int probed = h2ad_min_int(n, n < 32 ? 8 : MOST_PROBED);
    double re[MOST_PROBED * MOST_PROBED];
    double im[MOST_PROBED * MOST_PROBED];
    for (int i = 0; i < probed; i++) {
        for (int j = 0; j <= i; j++) {
            re[i * probed + j] = sums.re[i * n + j] * (i == j ? 1.0 - 1e-5 : 1.0);
            im[i * probed + j] = sums.im[i * n + j];
        }
    }
    return h2ad_cholesky_complex(probed, (h2ad_split){re, im});
}

/* A long block's first run is tried alone, so that little is summed twice. */
static bool sum_in_single(h2ad_kernel *kernel, const h2ad_block *block, h2ad_split sums) {
    if (!kernel || block->snapshots < LEAST_SINGLE_SNAPSHOTS) {
        return false;
    }
    for (size_t first = 0; first < block->snapshots; first += H2AD_RUN_SNAPSHOTS) {
        add_run(kernel, block, first, sums);
        const bool last = block->snapshots - first <= H2AD_RUN_SNAPSHOTS;
        if ((first == 0 || last) && !single_sufficed(block->channels, sums)) {
            return false;
        }
    }
    return true;
}

/* The channels' `totals` come next, while their samples are still in the cache. */
static void compute_aperture(h2ad_isa isa, const h2ad_kernels *kernels, const h2ad_block *block,
                             h2ad_split sums, h2ad_split totals) {
    h2ad_kernel *const exact[] = {[H2AD_INT16] = kernels->int16,
                                  [H2AD_COMPLEX64] = kernels->complex64,
                                  [H2AD_COMPLEX128] = kernels->complex128};
    const bool single = H2AD_VECTORISED && block->type == H2AD_COMPLEX64 &&
                        sum_in_single(kernels->complex64_single, block, sums);
    for (size_t first = 0; !single && first < block->snapshots; first += H2AD_RUN_SNAPSHOTS) {
        add_run(exact[block->type], block, first, sums);
    }
    h2ad_mirror_lower(block->channels, sums);
    if (totals.re) {
        (single ? H2AD_DISPATCH(isa, h2ad_sum_singles) : H2AD_DISPATCH(isa, h2ad_sum_channels))(
            block, 1.0 / sqrt((double)block->snapshots), totals);
    }
}

static h2ad_error check_arguments(const h2ad_block *block, const h2ad_covariance *covariance) {
    if (!block || !block->samples || (unsigned)block->type > H2AD_COMPLEX128 ||
        !h2ad_covariance_valid(covariance)) {
        return H2AD_ERROR_ARGUMENT;
    }
    if (block->snapshots == 0 || block->channels != h2ad_layout_channels(&covariance->layout)) {
        return H2AD_ERROR_SHAPE;
    }
    return H2AD_SUCCESS;
}

static h2ad_error compute(h2ad_isa isa, const h2ad_block *block, h2ad_covariance *covariance,
                          h2ad_split totals) {
    const h2ad_kernels *kernels = h2ad_kernels_for(isa);
    const h2ad_error error = kernels ? check_arguments(block, covariance) : H2AD_ERROR_UNSUPPORTED;
    if (error) {
        return error;
    }
    h2ad_block aperture = *block;
    aperture.stride = block->stride ? block->stride : block->snapshots;
    for (int a = 0, first = 0; a < covariance->layout.apertures; a++, first += aperture.channels) {
        aperture.samples = h2ad_sample_at(block, first, 0);
        aperture.channels = covariance->layout.channels[a];
        compute_aperture(isa, kernels, &aperture, h2ad_aperture(covariance, a),
                         totals.re ? h2ad_split_at(totals, first) : totals);
    }
    covariance->snapshots = (double)block->snapshots;
    return h2ad_finite(h2ad_covariance_trace(covariance)) ? H2AD_SUCCESS : H2AD_ERROR_NOT_FINITE;
}

h2ad_error h2ad_covariance_compute(h2ad_isa isa, const h2ad_block *block,
                                   h2ad_covariance *covariance) {
    return compute(isa, block, covariance, H2AD_NO_SPLIT);
}

/* The largest I or Q, or NaN if there is one. */
static double peak_complex128(const h2ad_block *block) {
    double peak = 0.0;
    for (int c = 0; c < block->channels; c++) {
        const double *parts = h2ad_sample_at(block, c, 0);
        for (size_t i = 0; i < 2 * block->snapshots; i++) {
            if (!h2ad_finite(parts[i])) {
                return NAN;
            }
            peak = h2ad_max(peak, fabs(parts[i]));
        }
    }
    return peak;
}

static void sum_scaled(const h2ad_block *block, int first, int n, double scale, h2ad_split sums) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++) {
            const double *a = h2ad_sample_at(block, first + i, 0);
            const double *b = h2ad_sample_at(block, first + j, 0);
            double re = 0.0;
            double im = 0.0;
            for (size_t t = 0; t < 2 * block->snapshots; t += 2) {
                re += (a[t] * scale) * (b[t] * scale) + (a[t + 1] * scale) * (b[t + 1] * scale);
                im += (a[t + 1] * scale) * (b[t] * scale) - (a[t] * scale) * (b[t + 1] * scale);
            }
            sums.re[(size_t)i * n + j] = re;
            sums.im[(size_t)i * n + j] = im;
        }
    }
    h2ad_mirror_lower(n, sums);
}

h2ad_error h2ad_covariance_any_scale(h2ad_isa isa, const h2ad_block *block,
                                     h2ad_covariance *covariance, double *scale, h2ad_split sums) {
    const h2ad_error error = compute(isa, block, covariance, sums);
    const bool out_of_range =
        error == H2AD_ERROR_NOT_FINITE || (!error && h2ad_covariance_trace(covariance) < 1e-250);
    if (H2AD_RINGS_ONLY || !out_of_range || block->type != H2AD_COMPLEX128) {
        return error;
    }
    const double peak = peak_complex128(block);
    if (!h2ad_finite(peak)) {
        return H2AD_ERROR_NOT_FINITE;
    }
    const h2ad_layout *layout = &covariance->layout;
    *scale = peak > 0.0 ? h2ad_normaliser(peak) : 1.0;
    for (int a = 0, first = 0; peak > 0.0 && a < layout->apertures;
         first += layout->channels[a++]) {
        sum_scaled(block, first, layout->channels[a], *scale, h2ad_aperture(covariance, a));
    }
    if (sums.re) {
        H2AD_DISPATCH(isa, h2ad_sum_channels)(block, *scale / sqrt(covariance->snapshots), sums);
    }
    return H2AD_SUCCESS;
}

double h2ad_clipped_share(h2ad_isa isa, const h2ad_block *block, double full_scale) {
    size_t count = 0;
    /* Channels with no gap between them are as one. */
    h2ad_block joined = *block;
    if (block->stride == 0 || block->stride == block->snapshots) {
        joined.snapshots *= block->channels;
        joined.channels = 1;
    }
    for (int c = 0; c < joined.channels; c++) {
        count += H2AD_DISPATCH(isa, h2ad_count_clipped)(&joined, c, full_scale);
    }
    return count ? (double)count / ((double)block->snapshots * block->channels) : 0.0;
}
