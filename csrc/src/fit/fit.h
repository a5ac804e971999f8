/* Fitting places to looks. In each look the model is a Gaussian of covariance
 *
 *     noise * (I + sum of power[i] a[i] a[i]^H),
 *
 * with each source's power shared by all looks, so that a blind group's silence is evidence too. A
 * `ratio` is a log-likelihood ratio against noise alone, for one snapshot, with the noise level
 * maximised out. Of the array, a fit sees only its manifold. */
#ifndef H2AD_FIT_H
#define H2AD_FIT_H

#include "manifold/manifold.h"
#include "numerics/inverse.h"
#include "numerics/scalar.h"

enum { H2AD_MOST_PARAMETERS = (H2AD_MOST_AXES + 1) * H2AD_MAX_SOURCES };

/* Lower than any ratio. */
#define H2AD_NO_RATIO (-1e30)

typedef struct h2ad_arrival {
    h2ad_place place;
    double power; /* over the noise, at one antenna */
    double worth; /* what the ratio would lose without it */
    /* A search holds many models on a board's stack, so these are single. */
    float misfit;   /* what it would gain if its power were free in the worst look */
    float least;    /* its power as the look that hears least of it has it, over `power` */
    float variance; /* for one snapshot, of a lone source on one axis that was refined; or 0 */
    bool doubtful;  /* another peak could stand in for it */
} h2ad_arrival;

typedef struct h2ad_model {
    int count;
    double ratio, noise;
    h2ad_arrival source[H2AD_MAX_SOURCES];
} h2ad_model;

/* Where one more source might be. */
typedef struct h2ad_peak {
    h2ad_place place;
    double gain;  /* of the ratio, interpolated */
    double bound; /* that gain is at most this */
    float power;
    float share; /* of the energy left, that it explains */
} h2ad_peak;

typedef struct h2ad_peaks {
    int count, capacity;
    double base;     /* the ratio with none of them */
    h2ad_peak *peak; /* by falling gain, with room for one over the capacity */
} h2ad_peaks;

/* Work space for scanning. */
typedef struct h2ad_scan_space {
    h2ad_split u, y, spare; /* of one look's forms */
    h2ad_split grid;        /* each look's, one after another */
    h2ad_sweep sweep;
} h2ad_scan_space;

/* Work space for refining. The parameters are the places, then the logs of the powers. */
typedef struct h2ad_fit_space {
    h2ad_split responses, slopes, weights, product, error;
    h2ad_split inverse, cross;
    double *curvature, *gradient, *information, *factor;
    double *between; /* `spare` doubles of the caller's, which each evaluation overwrites */
} h2ad_fit_space;

typedef struct h2ad_problem {
    const h2ad_manifold *manifold;
    h2ad_isa isa;
    int channels;
    double snapshots, trace;
    double known_noise; /* the noise level, or 0 to maximise it out */
    h2ad_hermitian data[H2AD_MAX_GROUPS];
    const h2ad_band *whiteners; /* what each look's data went through; NULL for nothing */
    const bool *dead;           /* for each channel, whether it hears no source; NULL for none */
    /* These two may share their memory. */
    h2ad_scan_space scan;
    h2ad_fit_space fit;
} h2ad_problem;

h2ad_scan_space h2ad_take_scan_space(const h2ad_manifold *manifold, size_t sources,
                                     h2ad_arena *scratch);
h2ad_fit_space h2ad_take_fit_space(const h2ad_manifold *manifold, size_t sources, size_t spare,
                                   h2ad_arena *scratch);
h2ad_peaks h2ad_take_peaks(const h2ad_manifold *manifold, h2ad_arena *scratch);

/* Keep a peak if it is among the highest. */
void h2ad_insert_peak(h2ad_peaks *peaks, h2ad_peak peak);

/* That look's part of the problem's `dead`. */
const bool *h2ad_dead_in(const h2ad_problem *problem, int look);

/* The manifold's response and slopes, without the dead channels, and whitened as the data are. */
void h2ad_respond(const h2ad_problem *problem, int look, h2ad_place place, h2ad_split response,
                  h2ad_split slopes);

static inline int h2ad_parameters(const h2ad_problem *problem, const h2ad_model *model) {
    return (problem->manifold->axes + 1) * model->count;
}

/* The transpose of A^H A, for `count` responses that lie one after another, in the rows that
 * h2ad_invert() takes. So row j of its inverse is column j of (A^H A)^-1. */
static inline void h2ad_gram(size_t padded, size_t count, h2ad_split responses, h2ad_split gram) {
    const size_t stride = h2ad_inverse_stride(count);
    for (size_t i = 0; i < count; i++) {
        const h2ad_split row = h2ad_split_at(gram, i * stride);
        h2ad_clear(H2AD_AT_ONCE(stride, 0), row);
        h2ad_dots(padded, i + 1, responses, h2ad_split_at(responses, i * padded), row);
        for (size_t j = 0; j < i; j++) {
            gram.re[j * stride + i] = row.re[j];
            gram.im[j * stride + i] = -row.im[j];
        }
    }
}

/* Whether the pivots of a Gram matrix are more than the rounding of its `diagonal`. */
static inline bool h2ad_independent(size_t count, const double *diagonal, const double *pivots) {
    bool all = true;
    for (size_t i = 0; i < count; i++) {
        all &= pivots[i] > 1e-14 * diagonal[i];
    }
    return all;
}

/* Fill the model's ratio, noise, worths and misfits, and the gradient and the Fisher information of
 * one snapshot in the work space. `noise_share` gets each parameter's information in common with
 * the log of the noise. False if two of the sources cannot be told apart at all. */
H2AD_VARIANTS(bool, h2ad_evaluate,
              (const h2ad_problem *problem, h2ad_model *model, double *noise_share));

/* Climb until a step would gain less than `tolerance`, or the peak must lie below `hopeless`. A
 * model that cannot be evaluated gets the ratio H2AD_NO_RATIO. */
void h2ad_refine(const h2ad_problem *problem, h2ad_model *model, double tolerance, double hopeless);

/* `scale` times a source's block of the inverse of a factored information of this `size`. */
h2ad_spread h2ad_spread_of(const h2ad_manifold *manifold, int size, const double *factor,
                           int source, double scale);

/* Each place's error. With a `scale`, it assumes nothing of the waveforms, and takes the data over
 * that scale for the weights of a subspace fit. No error is much wider than the view. */
void h2ad_place_errors(const h2ad_problem *problem, const h2ad_model *model, double scale,
                       h2ad_spread *errors);

/* The most that a ratio can gain where a parabola through its peak gains `gain`. */
double h2ad_gain_bound(const h2ad_problem *problem, double gain);

/* A look's part in a model's ratio. */
typedef struct h2ad_deflation {
    double explained;   /* tr (I - J) R */
    double determinant; /* of the model's covariance */
} h2ad_deflation;

/* One look's R and I, with the model's sources taken out of both: J R J and J, where J is the
 * inverse of the model's covariance. They live in the work space. */
H2AD_VARIANTS(h2ad_deflation, h2ad_deflate,
              (const h2ad_problem *problem, const h2ad_model *model, int look, h2ad_form forms[2]));

/* The share of a source's energy at place `a` that one at `b` could explain, from 0 to 1. With
 * `mirrored`, of its complex conjugate. */
H2AD_VARIANTS(double, h2ad_likeness,
              (const h2ad_problem *problem, h2ad_place a, h2ad_place b, bool mirrored));

/* The best places for one more source, while the model's own stay as they are. It reads only their
 * places and powers. Peaks that gain under `least` may be left out. */
H2AD_VARIANTS(void, h2ad_find_peaks,
              (const h2ad_problem *problem, const h2ad_model *model, double least,
               h2ad_peaks *peaks));

/* What one more source would add to the ratio at each of `count` places, at most the grid's points.
 */
H2AD_VARIANTS(void, h2ad_gains_at,
              (const h2ad_problem *problem, const h2ad_model *model, const h2ad_place *places,
               size_t count, double *gains));

#endif
