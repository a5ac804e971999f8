/* One block as the decisions see it: its looks, their noise and their signal subspaces. Evidence is
 * in nats over all snapshots, against noise alone. docs/model.md has the equations. */
#ifndef H2AD_INQUIRY_H
#define H2AD_INQUIRY_H

#include "core/method.h"
#include "decide/policy.h"
#include "fit/fit.h"

/* An eigenpair that is more than noise. Powers are over the noise. */
typedef struct h2ad_component {
    double value;
    double energy;   /* of its signal, without the bias of a sample eigenvalue */
    double variance; /* that noise gives the unit eigenvector, in each other dimension */
    double gain;     /* the evidence for it, if its direction were known */
    /* The rest are of the fit that was last weighed. */
    double misfit;       /* the eigenvector's energy outside the span of the responses */
    double phase_misfit; /* the part of that which turns the channels' phases */
    double exposure;     /* what errors of variance 1 in the antennas add to `variance` */
    bool stray;          /* it is no wavefront of the fit */
} h2ad_component;

typedef struct h2ad_signal_space {
    int rank;
    double squares;     /* of all the look's eigenvalues, summed */
    h2ad_split vectors; /* in padded rows */
    h2ad_component *component;
    double *weights; /* in a subspace fit */
} h2ad_signal_space;

typedef struct h2ad_signals {
    h2ad_signal_space look[H2AD_MAX_GROUPS];
    int total, most; /* of the ranks */
    bool plain;      /* every look is white noise and at most one component */
    bool overflowed; /* some look has more components than there is room for */
    double noise;
    double harmonics; /* the share of the power that clipping may have put elsewhere */
    double evidence;  /* of all components, if their directions were known */
} h2ad_signals;

/* What the model with the real world in it makes of a fit. */
typedef struct h2ad_evidence {
    double total;
    double exact; /* of the ideal model's own likelihood, if that model holds; or H2AD_NO_RATIO */
    double
        cautious;   /* for comparing rivals, if the hardware is ordinary until measured otherwise */
    double caution; /* the variance that this adds, over that of noise; 0 with channels enough */
    double sensitivity; /* the same, for errors of variance 1 */
    double freedom;     /* the complex degrees of freedom that measure the array's errors */
    double error;       /* their likeliest variance */
    double phase_error; /* the variance of their phases */
    double flawed;      /* the posterior that there are any */
    bool by_channel;    /* they arise after the subarrays' sums, and grow with those */
    bool correlated;    /* the sources' waveforms are */
    double strain;      /* the normal deviates by which the waveforms' misfits pass chance */
    bool witnessed;     /* some look hears each source apart from the others' aliases */
    bool strays;        /* some component is no wavefront */
    bool ideal;         /* independent sources and a flawless array explain everything */
    h2ad_reason fault;  /* why the fit does not explain the signal, or none */
} h2ad_evidence;

/* The fit is of the covariances themselves, or of their signal subspaces, each eigenvector weighted
 * by its precision. The second assumes next to nothing of the waveforms. */
typedef enum h2ad_data_view { H2AD_COVARIANCES, H2AD_SUBSPACES } h2ad_data_view;

typedef struct h2ad_fit {
    h2ad_data_view view;
    h2ad_model model; /* its ratio and powers are the view's */
    h2ad_evidence evidence;
    double snr[H2AD_MAX_SOURCES];
} h2ad_fit;

enum { H2AD_RECORDED = 3 };

typedef struct h2ad_inquiry {
    h2ad_problem problem; /* in the present view */
    h2ad_data_view view;
    h2ad_looks *looks;
    int given;                   /* sources, or 0 */
    int capacity;                /* sources */
    const h2ad_direction *hints; /* where another method puts the given sources; or NULL */
    double snapshots;            /* of smooth noise that would be as uneven as the looks'... */
    double roughness;            /* ...which have this many times as many */
    double log_cells;
    h2ad_split padded[H2AD_MAX_GROUPS]; /* copies of the covariances, where they need padding */
    h2ad_signals signals;
    h2ad_band whitener[H2AD_MAX_GROUPS];
    double noise_gain[H2AD_MAX_GROUPS]; /* what it does to white errors */
    double *noise_power;                /* each channel's, over their mean */
    bool *dead;                         /* room for the problem's */
    h2ad_peaks peaks;
    h2ad_peaks first_peaks; /* for a source alone, in the present view, unless there are none */
    double wrong_gains;     /* the evidence for one source at the wrong levels, or H2AD_NO_RATIO */
    int recorded;
    h2ad_fit *record;   /* the best distinct fits so far, in order */
    double *eigen_work; /* it shares its memory with the scan's */
} h2ad_inquiry;

static inline int h2ad_look_count(const h2ad_inquiry *inquiry) {
    return inquiry->problem.manifold->layout.apertures;
}

static inline int h2ad_look_size(const h2ad_inquiry *inquiry, int look) {
    return inquiry->problem.manifold->layout.channels[look];
}

/* A look's whole covariance, once it has been viewed. */
static inline h2ad_hermitian h2ad_covariance_of(const h2ad_inquiry *inquiry, int look) {
    const int n = h2ad_look_size(inquiry, look);
    const h2ad_split padded = inquiry->padded[look];
    return (h2ad_hermitian){.stride = h2ad_padded(n),
                            .size = n,
                            .matrix = padded.re ? padded
                                                : h2ad_aperture(&inquiry->looks->covariance, look)};
}

/* The most sources that this layout can tell apart. */
int h2ad_most_separable(const h2ad_layout *layout);

/* Lay out an inquiry into that many sources or, with 0, as many as there are. */
void h2ad_inquiry_take(const h2ad_plan *plan, const h2ad_manifold *manifold, int sources,
                       h2ad_arena *scratch, h2ad_inquiry *inquiry);

/* Give it the looks, and find their signals in white noise. */
void h2ad_inquiry_open(h2ad_inquiry *inquiry, h2ad_looks *looks);

/* The signals are then out of date. */
void h2ad_set_roughness(h2ad_inquiry *inquiry, double times);

/* Fill in the signals, from looks that lack only this `floor` of being as the method has them. */
void h2ad_share_signals(h2ad_inquiry *inquiry, double floor);

/* Fill in the signals, from the looks as they are now. */
void h2ad_find_signals(h2ad_inquiry *inquiry);

/* The largest eigenvalue that noise of power 1 is likely to give. */
double h2ad_noise_edge(double dimensions, double snapshots);

/* Both set the problem's data, and the model's powers from the fit's SNRs. */
void h2ad_view_covariances(h2ad_inquiry *inquiry, h2ad_fit *fit);
/* The fit must be the one last weighed. The array's `error` sets the weights, which for stray
 * components are 0 unless they are `all` wanted. */
void h2ad_view_subspaces(h2ad_inquiry *inquiry, h2ad_fit *fit, double error, bool all);

/* In that view, the data are this many times the weights, so that their floor counts for little. */
#define H2AD_WEIGHT_SCALE 10.0

/* The variance of a component in each dimension, with errors of this variance in the array. */
static inline double h2ad_variance_of(const h2ad_component *component, int channels,
                                      bool by_channel, double error) {
    const double exposure = by_channel
                                ? h2ad_max(1.0 / channels, H2AD_ANTENNA_SHARE * component->exposure)
                                : component->exposure;
    return component->variance + error * exposure;
}

#endif
