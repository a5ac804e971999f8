/* Samples to cells. A slice is up to H2AD_SLICE_FRAMES windowed FFTs, half overlapped, and a cell
 * is one bin's covariance over a slice. Bin k lies at (k + 1/2) / bins - 1/2 cycles a snapshot, so
 * that the spectrum's mirror image is its reversal. */
#ifndef H2AD_SCAN_CELLS_H
#define H2AD_SCAN_CELLS_H

#include <stddef.h>

#include "base/lanes.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    H2AD_SLICE_FRAMES = 64,
    H2AD_SLICE_STEPS = 8, /* the parts of a slice in which power is also kept, to time an edge */
    H2AD_BIN_LANES = 16
};

typedef struct h2ad_filter_bank {
    int channels;
    int bins; /* a power of two, from 2 * H2AD_BIN_LANES up */
    bool keep_dc;
    const float *window;   /* [2][bins], real and imaginary */
    const float *twiddles; /* [pass][3][2][bins / 4], for each radix-4 pass */
    const int *order;      /* the bin in each place of an FFT's output */
} h2ad_filter_bank;

typedef struct h2ad_slice {
    const char *samples; /* (frames + 1) * bins / 2 snapshots of int16 or float pairs */
    bool integer;
    ptrdiff_t channel_bytes, snapshot_bytes;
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
    return (size_t)bank->bins * (H2AD_SLICE_FRAMES * (2 * (size_t)bank->channels + 4) + 32);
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
