/* The likelihood search. In each aperture the model is a Gaussian of covariance
 *
 *     noise * (I + sum of power[i] a[i] a[i]^H),
 *
 * with each source's power shared by all apertures, so that a blind group's silence is evidence
 * too. A `ratio` is a log-likelihood ratio against noise alone, for one snapshot, with the noise
 * level maximised out. Of the array, the search sees only its manifold. */
#ifndef H2AD_FIT_H
#define H2AD_FIT_H

#include "core/method.h"
#include "manifold/manifold.h"
#include "numerics/scalar.h"

enum { H2AD_MOST_PARAMETERS = (H2AD_MOST_AXES + 1) * H2AD_MAX_SOURCES };

/* Lower than any ratio. */
#define H2AD_NO_RATIO (-1e30)

typedef struct h2ad_arrival {
    h2ad_place place;
    double power;     /* over the noise, at one antenna */
    double worth;     /* what the ratio would lose without it */
    double misfit;    /* what it would gain if its power were free in the worst aperture */
    double shared;    /* the share of its waveform that the others have too */
    double sharpness; /* of its peak: the information on its position times that on its power */
    bool doubtful;    /* another peak could stand in for it */
} h2ad_arrival;

typedef struct h2ad_model {
    int count;
    double ratio, noise;
    double slack;       /* the ratio that its last step was expected to gain */
    double correlation; /* squared correlations between the waveforms, summed over apertures */
    /* Assume nothing of the waveforms: the ratio is that of a projection. */
    bool deterministic;
    h2ad_arrival wave[H2AD_MAX_SOURCES];
} h2ad_model;

/* What is left of the covariance outside the span of a model's responses. */
typedef struct h2ad_residual {
    int dimensions;
    double energy;
    /* The number of snapshots at which white noise would be as uneven as this. Array errors,
     * unequal noise and sources not yet found all lower it, and so make the tests that use it
     * stricter. */
    double snapshots;
    double structured; /* the energy that is not white noise */
    double stray;      /* the same, less what unequal noise in the channels could give */
    bool significant;  /* whether noise alone could not have given that */
    struct {
        double energy;
        double unevenness; /* the Frobenius norm of what is not white noise */
    } aperture[H2AD_MAX_GROUPS];
} h2ad_residual;

typedef struct h2ad_fit {
    h2ad_model model;
    h2ad_residual residual;
} h2ad_fit;

/* Where one more source might be. */
typedef struct h2ad_peak {
    h2ad_place place;
    double power;
    double ratio; /* of the model with it, interpolated or refined */
    double bound; /* that ratio is at most this */
    double
        weight; /* the share of the energy that it explains; once a rival, its prior mass's log */
} h2ad_peak;

typedef struct h2ad_peaks {
    int count, capacity;
    int spent;       /* the peaks before this one are taken, or out of date */
    double base;     /* the ratio with none of them */
    h2ad_peak *peak; /* by falling ratio, with room for one over the capacity */
} h2ad_peaks;

/* Work space for scanning. */
typedef struct h2ad_scan_space {
    h2ad_split u, y; /* of one aperture's forms */
    h2ad_split grid; /* each aperture's, one after another */
    h2ad_sweep sweep;
} h2ad_scan_space;

/* Work space for refining. The parameters are the positions, then the logs of the powers. */
typedef struct h2ad_fit_space {
    h2ad_split responses, slopes, weights, product, error;
    h2ad_split inverse, cross;
    double *curvature, *gradient, *information, *factor;
    double *own; /* by aperture, then source: the energy that the other sources cannot explain */
} h2ad_fit_space;

typedef struct h2ad_search {
    const h2ad_manifold *manifold;
    h2ad_isa isa;
    int channels;
    int rows;     /* the most channels of one aperture */
    int capacity; /* sources */
    double snapshots, trace;
    double log_cells;   /* what it costs the ratio to have looked everywhere */
    double distortion;  /* the share of the energy that clipping may have turned into harmonics */
    bool correlated;    /* the channels have something in common, whatever it is */
    double known_noise; /* the noise level, or 0 to maximise it out */
    h2ad_hermitian data[H2AD_MAX_GROUPS];
    h2ad_peaks first_peaks, peaks; /* for a first source, and for any other */
    /* These two share their memory. */
    h2ad_scan_space scan;
    h2ad_fit_space fit;
} h2ad_search;

/* The most sources that this layout can tell apart. */
int h2ad_search_capacity(const h2ad_layout *layout);

h2ad_fit_space h2ad_take_fit_space(const h2ad_manifold *manifold, size_t sources,
                                   h2ad_arena *scratch);

static inline int h2ad_parameters(const h2ad_search *search, const h2ad_model *model) {
    return (search->manifold->axes + 1) * model->count;
}

/* Lay out a search for up to `capacity` sources. */
void h2ad_search_take(const h2ad_plan *plan, const h2ad_manifold *manifold, int capacity,
                      h2ad_arena *scratch, h2ad_search *search);

/* Give it the covariance, which it changes, and the share of the samples that were clipped. */
void h2ad_search_load(h2ad_search *search, h2ad_covariance *covariance, double clipped);

/* How many of the sources from `first` on have no waveform of their own. */
static inline int h2ad_count_entangled(const h2ad_model *model, int first) {
    int count = 0;
    for (int i = 0; i < model->count; i++) {
        count += i >= first && model->wave[i].shared > 0.5;
    }
    return count;
}

/* The model has no correlation in it. Where the sources do, it errs by as much as the noise in this
 * many snapshots, and more of them make it no surer. */
static inline double h2ad_useful_snapshots(const h2ad_search *search, const h2ad_model *model) {
    const double pairs =
        0.5 * model->count * (model->count - 1) * search->manifold->layout.apertures;
    const double excess = model->correlation - 3.0 * pairs / search->snapshots;
    return excess > 0.0 ? 1.0 / (1.0 / search->snapshots + 0.002 * excess) : search->snapshots;
}

/* The least gain that is worth another step. Steps among many sources cost more, and the last one
 * is taken in any case. */
static inline double h2ad_tolerance(const h2ad_search *search, const h2ad_fit *fit) {
    const double fine = 0.02 / fit->residual.snapshots;
    return fit->model.count > 3 ? h2ad_max(fine, 0.2 / search->snapshots) : fine;
}

/* Fill the model's ratio, noise, correlation and worths, and the gradient and the Fisher
 * information of one snapshot in the work space. `noise_share` gets each parameter's information in
 * common with the log of the noise. False if two of the sources cannot be told apart at all. */
H2AD_VARIANTS(bool, h2ad_evaluate,
              (const h2ad_search *search, h2ad_model *model, double *noise_share));

/* Climb until a step would gain less than `tolerance`, or the peak must lie below `hopeless`. A
 * model that cannot be evaluated gets the ratio H2AD_NO_RATIO. */
void h2ad_refine(const h2ad_search *search, h2ad_model *model, double tolerance, double hopeless);

/* Refine as finely as the fit's residual warrants, and measure that. */
void h2ad_settle(const h2ad_search *search, h2ad_fit *fit);

/* `scale` times a source's block of the inverse of a factored information of this `size`. */
h2ad_spread h2ad_spread_of(const h2ad_manifold *manifold, int size, const double *factor,
                           int source, double scale);

void h2ad_place_errors(const h2ad_search *search, const h2ad_model *model, h2ad_spread *errors);

/* The most that a ratio can gain where a parabola through its peak gains `gain`. */
double h2ad_gain_bound(const h2ad_search *search, double gain);

/* An aperture's part in a model's ratio. */
typedef struct h2ad_deflation {
    double explained;   /* tr (I - J) R */
    double determinant; /* of the model's covariance */
} h2ad_deflation;

/* One aperture's R and I, with the model's sources taken out of both: J R J and J, where J is the
 * inverse of the model's covariance, or with `fully` the projection off its responses. They live in
 * the work space. */
H2AD_VARIANTS(h2ad_deflation, h2ad_deflate,
              (const h2ad_search *search, const h2ad_model *model, int aperture, bool fully,
               h2ad_form forms[2]));

H2AD_VARIANTS(void, h2ad_measure_residual, (const h2ad_search *search, h2ad_fit *fit));

/* Only a peak that explains much the same energy as peak `first` competes with it: any other is a
 * further source. This is the next such peak beyond `after` whose bound is over `least`, or -1. */
H2AD_VARIANTS(int, h2ad_next_look_alike,
              (const h2ad_search *search, const h2ad_peaks *peaks, int first, int after,
               double least));

/* The best places for one more source, while the model's own stay as they are. It reads only their
 * positions and powers. */
H2AD_VARIANTS(void, h2ad_find_peaks,
              (const h2ad_search *search, const h2ad_model *model, h2ad_peaks *peaks));

/* The ratio of one source at each of `count` positions, at most the grid's points. */
H2AD_VARIANTS(void, h2ad_ratios_at,
              (const h2ad_search *search, const h2ad_place *places, size_t count, double *ratios));

#endif
