/* What the host's filters share: samples in any layout, and the plan of an FFT. */
#ifndef H2AD_SCAN_STREAMS_H
#define H2AD_SCAN_STREAMS_H

#include <stddef.h>

#include "base/lanes.h"

enum { H2AD_BIN_LANES = 16 };

typedef struct h2ad_stream {
    const char *samples; /* pairs of int16 or of float */
    bool integer;
    ptrdiff_t channel_bytes, snapshot_bytes;
} h2ad_stream;

typedef struct h2ad_transform {
    int points;            /* a power of two, from 2 * H2AD_BIN_LANES up */
    const float *twiddles; /* [pass][3][2][points / 4], for each radix-4 pass */
} h2ad_transform;

#endif
