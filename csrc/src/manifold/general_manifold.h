/* The manifold of a general array: a chart of its view, and its description laid out in lanes, with
 * the whitener folded in. */
#ifndef H2AD_GENERAL_MANIFOLD_H
#define H2AD_GENERAL_MANIFOLD_H

#include "manifold/chart.h"
#include "manifold/lattice.h"

/* One antenna of each of H2AD_LANES feeds. A feed with fewer than the others has weights of 0. */
typedef struct h2ad_antenna_lanes {
    double x[H2AD_LANES], y[H2AD_LANES], z[H2AD_LANES]; /* from the middle */
    double re[H2AD_LANES], im[H2AD_LANES];
} h2ad_antenna_lanes;

/* How a wave departs from a plane one at the centre frequency. Zeros are not at all. */
typedef struct h2ad_wave {
    double detuning;  /* its frequency over the centre's, less 1 */
    double curvature; /* the inverse of its source's distance from the middle of the antennas */
    double bend;      /* if not 0, it has one more slope: that for this change of the curvature */
} h2ad_wave;

typedef struct h2ad_general_tables {
    h2ad_chart chart;
    int feeds;
    int *first; /* where each block of feeds starts in `antennas`, and the end */
    h2ad_antenna_lanes *antennas;
    /* Where all feeds have one shape, as tiles do: each antenna's step from its feed's first.
     * Otherwise null. */
    h2ad_antenna_lanes *shape;
    h2ad_split mix; /* each feed's part in the response; null if it is the response */
    int order;
    h2ad_split pattern; /* each term's part; null for none */
    /* The responses on the grid: for each stretch of points, each channel's. Null if there are too
     * many to keep. */
    h2ad_split grid;
    const h2ad_lattice *lattice; /* in their place, where it is faster */
    h2ad_wave wave; /* that it responds to, and sweeps for where it has no grid or lattice */
} h2ad_general_tables;

H2AD_VARIANTS(void, h2ad_general_respond,
              (const h2ad_manifold *manifold, int look, h2ad_place place, h2ad_split response,
               h2ad_split slopes));

H2AD_VARIANTS(void, h2ad_respond_to_wave,
              (const h2ad_manifold *manifold, h2ad_place place, h2ad_wave wave, h2ad_split response,
               h2ad_split slopes));

/* The responses at a stretch of a sweep's points, from point `first` on, as `grid` holds them. */
H2AD_VARIANTS(void, h2ad_respond_in_lanes,
              (const h2ad_manifold *manifold, const h2ad_sweep *sweep, size_t first,
               h2ad_split response, h2ad_split block));

/* Its memo is the first form, and its work a response, a stretch of them, the second form, and the
 * lattice's. */
H2AD_VARIANTS(void, h2ad_general_sweep,
              (const h2ad_manifold *manifold, int look, const h2ad_form forms[2],
               const h2ad_sweep *sweep, h2ad_split values));

#endif
