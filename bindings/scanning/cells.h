/* Samples to cells. A slice is up to H2AD_SLICE_FRAMES windowed FFTs, half overlapped, and a cell
 * is one bin's covariance over a slice. Bin k lies at (k + 1/2) / bins - 1/2 cycles a snapshot, so
 * that the spectrum's mirror image is its reversal. */
#ifndef H2AD_SCAN_CELLS_H
#define H2AD_SCAN_CELLS_H

#include "streams.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    H2AD_SLICE_FRAMES = 64,
    H2AD_SLICE_STEPS = 8 /* the parts of a slice in which power is also kept, to time an edge */
};

typedef struct h2ad_filter_bank {
    int channels;
    h2ad_transform fft; /* it has a point for each bin */
    bool keep_dc;
    const float *window; /* [2][bins], real and imaginary */
} h2ad_filter_bank;

typedef struct h2ad_slice {
    h2ad_stream stream; /* (frames + 1) * bins / 2 snapshots */
    int frames;
    float rail; /* the magnitude at which I or Q is clipped */
} h2ad_slice;

typedef struct h2ad_slice_facts {
    double clipped; /* the share of the samples */
    /* The share of the frames that count, by Kish's formula. It is under 1 where the whole band's
     * level changes, at a step of gain or a crack of noise. */
    double steady;
} h2ad_slice_facts;

/* In floats. The scratch and the tables should start on cache lines. */
static inline size_t h2ad_cells_scratch(const h2ad_filter_bank *bank) {
    const size_t bins = bank->fft.points, channels = bank->channels;
    const size_t row = 2 * bins + H2AD_BIN_LANES, block = 2 * H2AD_BIN_LANES * H2AD_SLICE_FRAMES;
    const size_t held = H2AD_SLICE_FRAMES * row + 3 * bins + H2AD_BIN_LANES;
    return (H2AD_SLICE_FRAMES + 5) * bins + channels * (block + held);
}

/* `cells` is complex [bins][channels][channels], and `steps` is [bins][H2AD_SLICE_STEPS]. Both are
 * sums over frames. DC and I/Q images are taken out. */
H2AD_VARIANTS(h2ad_slice_facts, h2ad_cells,
              (const h2ad_filter_bank *bank, const h2ad_slice *slice, float *scratch, float *cells,
               float *steps));

#ifdef __cplusplus
}
#endif
#endif
