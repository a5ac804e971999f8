/* A filter for each channel of a block, by overlap-save. */
#ifndef H2AD_SCAN_FILTER_H
#define H2AD_SCAN_FILTER_H

#include "streams.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h2ad_filters {
    int channels;
    h2ad_transform fft;
    int reach;              /* of an impulse response, each way: under half the FFT's points */
    const float *responses; /* [channels][2][points], over the points */
} h2ad_filters;

/* In floats. */
static inline size_t h2ad_filter_scratch(const h2ad_filters *filters) {
    return 6 * (size_t)filters->fft.points;
}

/* The block has at least the FFT's points. `out` is complex [channels][snapshots - 2 reach]. */
H2AD_VARIANTS(void, h2ad_filter_block,
              (const h2ad_filters *filters, const h2ad_stream *block, ptrdiff_t snapshots,
               float *scratch, float *out));

#ifdef __cplusplus
}
#endif
#endif
