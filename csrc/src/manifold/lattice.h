/* A faster sweep for antennas on a rectangular lattice, which may have gaps. There a^H H a is a
 * trigonometric polynomial in the two cosines, whose coefficients are its lags. Arrays of two have
 * the grid's columns first, and then its rows. */
#ifndef H2AD_LATTICE_H
#define H2AD_LATTICE_H

#include "manifold/chart.h"

typedef struct h2ad_site {
    h2ad_complex weight;
    int at; /* its row times the stride of the lags, plus its column */
} h2ad_site;

typedef struct h2ad_lattice {
    int channels;
    int size[H2AD_MOST_AXES]; /* in sites */
    size_t stride;            /* of the lags' rows */
    h2ad_site *sites;         /* one an antenna, by channel */
    int *first;               /* each channel's first site, and the end */
    int *corner;              /* the `at` of the least row and column of each channel's sites */
    /* For each pair of channels, as a form's lower triangle has them column by column, the lags of
     * their weights about their corners'. Null where they would be too many, or save nothing. */
    h2ad_split pairs;
    int tile[H2AD_MOST_AXES]; /* the most sites that one channel spans */
    /* The cosine and the sine of each lag's phase: for each lag along a row, at each column; and
     * for each row of the grid's first half, at each lag across. */
    h2ad_split waves[H2AD_MOST_AXES];
    double *gain; /* a^H a on the grid */
} h2ad_lattice;

/* Null unless the array lies on a lattice, and that is the faster way. The channels are the feeds,
 * each times its `scale` if there are any. The manifold's `work` grows by what a sweep needs. While
 * the arena only counts, `suits` alone tells. */
const h2ad_lattice *h2ad_lattice_plan(const h2ad_general_array *array, const h2ad_chart *chart,
                                      const double *scale, h2ad_manifold *manifold,
                                      h2ad_arena *memory, bool *suits);

/* A pair's lags are added in whole rows and lanes, even at the lattice's edges, so there is room
 * for them to overhang. */
static inline size_t h2ad_lag_rows(const h2ad_lattice *lattice) {
    return 2 * ((size_t)lattice->size[1] + lattice->tile[1]) - 3;
}

static inline size_t h2ad_lag_entries(const h2ad_lattice *lattice) {
    return h2ad_lag_rows(lattice) * lattice->stride;
}

/* From the start of a pair's lags to that between the corners, in rows of the lattice's stride. */
static inline ptrdiff_t h2ad_pair_middle(const h2ad_lattice *lattice) {
    return (lattice->tile[1] - 1) * (ptrdiff_t)lattice->stride + lattice->tile[0] - 1;
}

static inline size_t h2ad_pair_stride(const h2ad_lattice *lattice) {
    return h2ad_padded(2 * (size_t)lattice->tile[0] - 1);
}

/* The lags, those of one row folded about 0, and each row's sums along it. */
static inline size_t h2ad_lattice_work(const h2ad_lattice *lattice, const h2ad_manifold *manifold) {
    return h2ad_lag_entries(lattice) + 2 * lattice->stride + lattice->size[1] * manifold->columns;
}

/* Add `entry` times the lags of channel `later` against channel `earlier`, about entry `zero`. */
static inline void h2ad_add_pair(const h2ad_lattice *lattice, int earlier, int later,
                                 h2ad_complex entry, ptrdiff_t zero, h2ad_split lags) {
    for (int m = lattice->first[earlier]; m < lattice->first[earlier + 1]; m++) {
        const h2ad_site *from = &lattice->sites[m];
        const h2ad_complex factor =
            h2ad_times(entry, (h2ad_complex){from->weight.re, -from->weight.im});
        for (int n = lattice->first[later]; n < lattice->first[later + 1]; n++) {
            const h2ad_site *to = &lattice->sites[n];
            const ptrdiff_t lag = zero + (to->at - from->at);
            lags.re[lag] += factor.re * to->weight.re - factor.im * to->weight.im;
            lags.im[lag] += factor.re * to->weight.im + factor.im * to->weight.re;
        }
    }
}

/* 2 Re a^H L a on the grid, for a form's lower triangle L as h2ad_general_sweep() stores it; or
 * with no L, a^H a. */
H2AD_VARIANTS(void, h2ad_lattice_sweep,
              (const h2ad_lattice *lattice, const h2ad_manifold *manifold, h2ad_split half,
               h2ad_split work, double *values));

#endif
