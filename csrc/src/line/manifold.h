/* All that a search needs to know of a line array: the response to a direction, and quadratic forms
 * in that response over all directions at once.
 *
 * A direction is a `position`, spacing * sin(theta): the phase from one antenna to the next, in
 * turns. Responses repeat with each whole turn. */
#ifndef H2AD_LINE_MANIFOLD_H
#define H2AD_LINE_MANIFOLD_H

#include "h2ad/estimator.h"
#include "numerics/fft.h"
#include "numerics/form.h"

/* Channels that share a phase reference: one group, or all of a coherent array. */
typedef struct h2ad_manifold_aperture {
    int first_group, groups, channels, antennas;
    int longest;          /* subarray */
    bool uniform;         /* one group, with the same phases on every subarray */
    size_t padded;        /* entries in a response, whose excess is zeros */
    h2ad_split weights;   /* each antenna's exp(-j phase) / sqrt(M) */
    h2ad_split gain_lags; /* of |a|^2 as a polynomial: `longest` of them */
} h2ad_manifold_aperture;

typedef struct h2ad_manifold {
    const h2ad_line_array *line;
    int apertures;
    h2ad_manifold_aperture *aperture;
    size_t widest; /* the most entries of one aperture */
    int antennas;  /* the most antennas of one aperture */
    int longest;   /* subarray */
    double beam;   /* from the narrowest beam's peak to its first null */
    double blur;   /* sources closer than this are taken for one that moves during the block */
    double seam;  /* phase steps between an aperture's groups smear a source this far; 0 for none */
    double edge;  /* no direction has a position beyond this */
    double cells; /* how many beams fill the view */
    bool symmetric; /* a conjugated response is that of the opposite position */
    bool aliased; /* there are several apertures, and one of them hears several directions alike */
    bool vernier; /* but no two of them do */
    bool uniform[H2AD_MAX_GROUPS]; /* all of the group's subarrays have the same phases */
    h2ad_fft fft;                  /* grid point n is at position n / fft.points */
} h2ad_manifold;

/* For one aperture a group, or one in all. The grid has at least `density` points a beam. `line`
 * must stay in place. While the arena only counts, only the sizes are set. */
h2ad_manifold h2ad_manifold_plan(const h2ad_line_array *line, int apertures, int density,
                                 h2ad_arena *memory);

/* An aperture's response and its derivative by position. Their common phase is arbitrary, and the
 * derivative holds it still at the aperture's middle. A null `slope` is left out. */
H2AD_VARIANTS(void, h2ad_manifold_respond,
              (const h2ad_manifold *manifold, int aperture, double position, h2ad_split response,
               h2ad_split slope));

/* Whole blocks of lanes may be read, or written, from any antenna of a subarray on. */
static inline size_t h2ad_row_length(int antennas, int longest) {
    return h2ad_padded((size_t)antennas + longest + H2AD_LANES);
}

/* Where forms are wanted: at `count` positions, at most fft.points, or with none on the grid. */
typedef struct h2ad_sweep {
    const double *positions;
    size_t count;
    h2ad_split lags, column, row; /* work space */
    /* The second form is the identity, and `lags` still has the first one's from an earlier sweep.
     */
    bool repeated;
} h2ad_sweep;

h2ad_sweep h2ad_take_sweep(const h2ad_manifold *manifold, h2ad_arena *scratch);

/* a^H H a for one aperture and two forms H: the first into values.re, and the second into
 * values.im. `values` is fft.points long. */
H2AD_VARIANTS(void, h2ad_manifold_sweep,
              (const h2ad_manifold *manifold, int aperture, const h2ad_form forms[2],
               const h2ad_sweep *sweep, h2ad_split values));

/* The same direction within half a turn of broadside, or else the nearest one that exists. */
double h2ad_manifold_confine(const h2ad_manifold *manifold, double position);

/* How far apart two positions are, the short way round. */
double h2ad_manifold_distance(double a, double b);

double h2ad_manifold_position(const h2ad_manifold *manifold, double angle);

/* The source at a position with this standard error; `snr` is a power ratio. */
h2ad_source h2ad_manifold_source(const h2ad_manifold *manifold, double position, double error,
                                 double snr);

/* Add to the aliases the other directions that have this position's response, within its error.
 * With `itself`, add this one too. */
void h2ad_manifold_aliases(const h2ad_manifold *manifold, double position, double error,
                           bool itself, h2ad_result *result);

#endif
