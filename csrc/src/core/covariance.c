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

/* Where the samples after these are likely to lie: the next run of each channel, or else the next
 * channels, or the next block of a batch. Asking for a little of that with each tile hides memory's
 * delay behind the arithmetic. A prefetch cannot fault, so a wrong guess is harmless. */
typedef struct lookahead {
    uintptr_t row;
    size_t offset, length, step, rows;
} lookahead;

static void look_ahead(lookahead *ahead, size_t bytes) {
#if defined(__x86_64__) || defined(__aarch64__)
    for (size_t done = 0; done < bytes && ahead->rows > 0; done += 64) {
        __builtin_prefetch((const void *)(ahead->row + ahead->offset), 0, 2);
        ahead->offset += 64;
        if (ahead->offset >= ahead->length) {
            *ahead = (lookahead){ahead->row + ahead->step, 0, ahead->length, ahead->step,
                                 ahead->rows - 1};
        }
    }
#else
    (void)ahead, (void)bytes;
#endif
}

/* Add a run of snapshots to the lower triangle, in 2 by 2 tiles; the first run overwrites it. An
 * odd last channel is paired with itself. */
static void add_tiles(h2ad_tile *tile, const h2ad_block *block, size_t first, h2ad_split sums) {
    const size_t n = block->channels;
    const size_t left = block->snapshots - first;
    const size_t count = left < H2AD_TILE_SNAPSHOTS ? left : H2AD_TILE_SNAPSHOTS;
    const char *start = h2ad_sample_at(block, 0, first);
    const size_t step = n > 1 ? (const char *)h2ad_sample_at(block, 1, first) - start : 0;
    const size_t length = (const char *)h2ad_sample_at(block, 0, first + count) - start;
    const size_t share = 8 * length / (n + 2);
    lookahead ahead = {(uintptr_t)start + (count < left ? length : n * step), 0, length, step, n};
    for (size_t i = 0; i < n; i += 2) {
        const size_t rows = i + 1 < n ? 2 : 1;
        for (size_t j = 0; j <= i; j += 2) {
            const size_t columns = j + 1 < n ? 2 : 1;
            const void *channels[4] = {start + i * step, start + (i + rows - 1) * step,
                                       start + j * step, start + (j + columns - 1) * step};
            double found[8];
            look_ahead(&ahead, share);
            tile(channels, count, found);
            for (size_t pair = 0; pair < 4; pair++) {
                if (pair / 2 < rows && pair % 2 < columns) {
                    const size_t at = (i + pair / 2) * n + j + pair % 2;
                    sums.re[at] = found[2 * pair] + (first ? sums.re[at] : 0.0);
                    sums.im[at] = found[2 * pair + 1] + (first ? sums.im[at] : 0.0);
                }
            }
        }
    }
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
static bool sum_in_single(h2ad_tile *tile, const h2ad_block *block, h2ad_split sums) {
    if (H2AD_RINGS_ONLY || !tile || block->snapshots < LEAST_SINGLE_SNAPSHOTS) {
        return false;
    }
    for (size_t first = 0; first < block->snapshots; first += H2AD_TILE_SNAPSHOTS) {
        add_tiles(tile, block, first, sums);
        const bool last = block->snapshots - first <= H2AD_TILE_SNAPSHOTS;
        if ((first == 0 || last) && !single_sufficed(block->channels, sums)) {
            return false;
        }
    }
    return true;
}

static void compute_aperture(const h2ad_kernels *kernels, const h2ad_block *block,
                             h2ad_split sums) {
    h2ad_tile *const exact[] = {[H2AD_INT16] = kernels->int16,
                                [H2AD_COMPLEX64] = kernels->complex64,
                                [H2AD_COMPLEX128] = kernels->complex128};
    if (block->type != H2AD_COMPLEX64 || !sum_in_single(kernels->complex64_single, block, sums)) {
        for (size_t first = 0; first < block->snapshots; first += H2AD_TILE_SNAPSHOTS) {
            add_tiles(exact[block->type], block, first, sums);
        }
    }
    h2ad_mirror_lower(block->channels, sums);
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

h2ad_error h2ad_covariance_compute(h2ad_isa isa, const h2ad_block *block,
                                   h2ad_covariance *covariance) {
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
        compute_aperture(kernels, &aperture, h2ad_aperture(covariance, a));
    }
    covariance->snapshots = (double)block->snapshots;
    return h2ad_finite(h2ad_covariance_trace(covariance)) ? H2AD_SUCCESS : H2AD_ERROR_NOT_FINITE;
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
                                     h2ad_covariance *covariance, double *scale) {
    const h2ad_error error = h2ad_covariance_compute(isa, block, covariance);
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
    return H2AD_SUCCESS;
}

double h2ad_clipped_share(h2ad_isa isa, const h2ad_block *block, double full_scale) {
    size_t count = 0;
    for (int c = 0; c < block->channels; c++) {
        count += H2AD_DISPATCH(isa, h2ad_count_clipped)(block, c, full_scale);
    }
    return count ? (double)count / ((double)block->snapshots * block->channels) : 0.0;
}
