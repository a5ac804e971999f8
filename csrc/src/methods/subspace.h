/* The signal subspace of a uniform line of channels: smoothing and eigenvectors. */
#ifndef H2AD_SUBSPACE_H
#define H2AD_SUBSPACE_H

#include "core/looks.h"

/* One aperture of a prepared covariance, and how to treat it. */
typedef struct h2ad_group {
    h2ad_isa isa;
    int channels;
    h2ad_split matrix;
    double snapshots;
    int smoothing;          /* the window; 0 for none */
    int sources;            /* at least 1, and fewer than the window */
    h2ad_eigenpairs *known; /* of the matrix; NULL if none are kept */
} h2ad_group;

typedef struct h2ad_subspace {
    int window;        /* the group's channels, unless it is smoothed */
    h2ad_split matrix; /* window by window */
    int count;
    h2ad_split vectors; /* `count` rows of `window` */
    double energy;      /* the sum of their eigenvalues */
    double trace;
} h2ad_subspace;

static inline int h2ad_window(const h2ad_group *group) {
    return group->smoothing ? group->smoothing : group->channels;
}

/* NULL if the window fits the channels and the sources fit the window, or else the reason. */
const char *h2ad_group_refusal(int channels, int smoothing, int sources);

/* Takes what `subspace` points to from `scratch`. An arena that only counts gets the same taken
 * from it, and nothing else happens; the functions that build on this one work the same way. */
h2ad_error h2ad_signal_subspace(const h2ad_group *group, h2ad_arena *scratch,
                                h2ad_subspace *subspace);

#endif
