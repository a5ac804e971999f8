/* The manifold of a hybrid line array. A place is its position, spacing * sin(theta): the phase
 * from one antenna to the next, in turns. Responses repeat with each whole turn. */
#ifndef H2AD_LINE_H
#define H2AD_LINE_H

#include "manifold/manifold.h"
#include "numerics/fft.h"

/* One group, or all of a coherent array. */
typedef struct h2ad_line_look {
    int first_group, groups, channels, antennas;
    int longest;        /* subarray */
    bool uniform;       /* one group, with the same phases on every subarray */
    size_t padded;      /* entries in a response */
    h2ad_split weights; /* each antenna's exp(-j phase) / sqrt(M) */
    /* Of |a|^2 as a polynomial: `longest` of them. For one group, a second padded row has the
     * negative ones, from -longest on. */
    h2ad_split gain_lags;
} h2ad_line_look;

typedef struct h2ad_line_tables {
    const h2ad_line_array *line;
    bool uniform[H2AD_MAX_GROUPS]; /* all of the group's subarrays have the same phases */
    h2ad_fft fft;                  /* grid point n is at position n / fft.points */
    h2ad_fft folded_fft;           /* over the phase from one channel to the next */
    /* A memo has this many entries for each form's lags, and then each look's channels' lags. */
    size_t lags;
    h2ad_line_look *look;
} h2ad_line_tables;

h2ad_manifold h2ad_line_manifold(const h2ad_manifold_request *request, h2ad_arena *memory);

/* The slope holds the phase still at the look's middle. */
H2AD_VARIANTS(void, h2ad_line_respond,
              (const h2ad_manifold *manifold, int look, h2ad_place place, h2ad_split response,
               h2ad_split slope));

H2AD_VARIANTS(void, h2ad_line_sweep,
              (const h2ad_manifold *manifold, int look, const h2ad_form forms[2],
               const h2ad_sweep *sweep, h2ad_split values));

/* A form's lags, one for each antenna, in any look. */
H2AD_VARIANTS(void, h2ad_line_lags,
              (const h2ad_manifold *manifold, const h2ad_line_look *look, const h2ad_form *form,
               const h2ad_sweep *sweep, h2ad_split lags));

/* To whole vectors of singles. */
static inline size_t h2ad_doubly_padded(size_t count) {
    return 2 * h2ad_padded((count + 1) / 2);
}

/* The lags take work for a column of the form, and then for a row of antennas. That has room to
 * pass the last one by two subarrays, and by three vectors of singles. */
static inline size_t h2ad_row_length(int antennas, int longest) {
    return h2ad_doubly_padded((size_t)antennas + 2 * (size_t)longest + 6 * (size_t)H2AD_LANES);
}

#endif
