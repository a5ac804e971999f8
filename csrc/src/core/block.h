/* Addressing a block of samples. */
#ifndef H2AD_BLOCK_H
#define H2AD_BLOCK_H

#include "base/arena.h"
#include "base/lanes.h"
#include "h2ad/covariance.h"

static inline size_t h2ad_sample_bytes(const h2ad_block *block) {
    return block->type == H2AD_INT16 ? 4 : block->type == H2AD_COMPLEX64 ? 8 : 16;
}

static inline const void *h2ad_sample_at(const h2ad_block *block, int channel, size_t snapshot) {
    const size_t stride = block->stride ? block->stride : block->snapshots;
    return (const char *)block->samples + (channel * stride + snapshot) * h2ad_sample_bytes(block);
}

/* How many of a channel's samples have an I or Q of at least this magnitude. */
H2AD_VARIANTS(size_t, h2ad_count_clipped,
              (const h2ad_block *block, int channel, double full_scale));

/* Each channel's sum, times `scale`. */
H2AD_VARIANTS(void, h2ad_sum_channels, (const h2ad_block *block, double scale, h2ad_split sums));

/* The same of complex64 samples, in single precision. */
H2AD_VARIANTS(void, h2ad_sum_singles, (const h2ad_block *block, double scale, h2ad_split sums));

typedef struct h2ad_extremes {
    int64_t least, most; /* in the order of the values */
    size_t count;        /* of the I and Q that equal either */
} h2ad_extremes;

/* Of a channel's I and Q; with `outer`, of those strictly between its two values. */
H2AD_VARIANTS(h2ad_extremes, h2ad_find_extremes,
              (const h2ad_block *block, int channel, const h2ad_extremes *outer));

/* As h2ad_covariance_compute(). Where that overflows, it sets `scale` to a power of two and takes
 * the samples times that. Unless they are null, `sums` get each channel's, times the scale, over
 * the root of the snapshots. */
h2ad_error h2ad_covariance_any_scale(h2ad_isa isa, const h2ad_block *block,
                                     h2ad_covariance *covariance, double *scale, h2ad_split sums);

#endif
