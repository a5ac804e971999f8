/* Addressing a block of samples. */
#ifndef H2AD_BLOCK_H
#define H2AD_BLOCK_H

#include "base/lanes.h"
#include "h2ad/covariance.h"

static inline const void *h2ad_sample_at(const h2ad_block *block, int channel, size_t snapshot) {
    const size_t size = block->type == H2AD_INT16 ? 4 : block->type == H2AD_COMPLEX64 ? 8 : 16;
    const size_t stride = block->stride ? block->stride : block->snapshots;
    return (const char *)block->samples + (channel * stride + snapshot) * size;
}

/* How many of a channel's samples have an I or Q of at least this magnitude. */
H2AD_VARIANTS(size_t, h2ad_count_clipped,
              (const h2ad_block *block, int channel, double full_scale));

/* As h2ad_covariance_compute(), but times any power of two that keeps the sums in range. */
h2ad_error h2ad_covariance_any_scale(h2ad_isa isa, const h2ad_block *block,
                                     h2ad_covariance *covariance);

#endif
