/* The plan of a series. Each code has a manifold of all the channels, and all share one chart. */
#ifndef H2AD_SERIES_PLAN_H
#define H2AD_SERIES_PLAN_H

#include "h2ad/series.h"
#include "manifold/general_manifold.h"
#include "manifold/whitener.h"
#include "numerics/fft.h"

/* The scan tries the wavefront's curvature in steps of this share of a beam. */
#define H2AD_RING_STEP 0.25

typedef struct h2ad_code {
    h2ad_manifold manifold;
    h2ad_whitener whitener;
    h2ad_split correction; /* the inverse of each channel's gain; NULL for none */
    h2ad_manifold *lines;  /* for each ring, a line that is focused on it; or NULL */
} h2ad_code;

struct h2ad_series_plan {
    h2ad_options options;
    int codes, distinct_codes;
    h2ad_code *code;
    h2ad_layout layout; /* the looks of one code in one bin */
    int channels, widest, antennas;
    int capacity; /* sources */
    int lobes;    /* a subarray's grating lobes: peaks that only the looks' levels tell apart */

    /* A source's numbers are the chart's, and in the near field then its depth: a curvature in
     * steps that count as the chart's do. Three numbers take four slots. */
    h2ad_manifold chart;
    int axes, slots;
    double beam, cells;
    double bend;    /* the curvature at a depth of 1, in inverse wavelengths; 0 for the far field */
    double deepest; /* depth */
    int rings;      /* of the scan */

    double bandwidth;
    double delay; /* samples across the widest look */
    int bins;     /* for a block that is long enough */
    h2ad_fft fft; /* of a segment, for H2AD_LANES channels at once */

    const h2ad_line_array *line; /* NULL unless the codes have lines */
    size_t line_points, memo, work;
    double error;     /* the variance that the responses are known to have; 0 for unknown */
    double mean_gain; /* of a channel, over the view */
    size_t scratch_bytes;
};

#endif
