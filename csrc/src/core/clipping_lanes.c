#include "core/block.h"

#include "kernels/kernels.h"
#include "numerics/scalar.h"

#ifdef __ARM_FEATURE_SIMD32
#define count_int16 h2ad_count_clipped_arm_dsp
#else
/* Clipping is rare, so look for any at all, which vectorises well, before counting. */
static size_t count_int16(const int16_t *parts, size_t snapshots, double full_scale) {
    int16_t least = 0;
    int16_t most = 0;
    for (size_t i = 0; i < 2 * snapshots; i++) {
        least = parts[i] < least ? parts[i] : least;
        most = parts[i] > most ? parts[i] : most;
    }
    size_t count = 0;
    if (most >= full_scale || -least >= full_scale) {
        for (size_t i = 0; i < 2 * snapshots; i += 2) {
            count += h2ad_max(fabs((double)parts[i]), fabs((double)parts[i + 1])) >= full_scale;
        }
    }
    return count;
}
#endif

size_t H2AD_VARIANT(h2ad_count_clipped)(const h2ad_block *block, int channel, double full_scale) {
    const void *samples = h2ad_sample_at(block, channel, 0);
    if (block->type == H2AD_INT16) {
        return count_int16(samples, block->snapshots, full_scale);
    }
    const float *narrow = samples;
    const double *wide = samples;
    size_t count = 0;
    for (size_t i = 0; i < 2 * block->snapshots; i += 2) {
        const double re = block->type == H2AD_COMPLEX64 ? narrow[i] : wide[i];
        const double im = block->type == H2AD_COMPLEX64 ? narrow[i + 1] : wide[i + 1];
        count += h2ad_max(fabs(re), fabs(im)) >= full_scale;
    }
    return count;
}
