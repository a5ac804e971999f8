/* One block of a series, and the fits to it. A part is one code in one bin, and has the looks of
 * the plan's layout. The parts of an epoch share the sources' powers: an epoch is a bin where there
 * are several, and otherwise a code. Each bin has its own noise. docs/looks.md has the model. */
#ifndef H2AD_SURVEY_H
#define H2AD_SURVEY_H

#include "decide/policy.h"
#include "fit/fit.h"
#include "numerics/tails.h"
#include "series/plan.h"

enum {
    H2AD_SPOTS = H2AD_MAX_SERIES_SOURCES,
    H2AD_MOST_SLOTS = 4,
    H2AD_MOST_SHARED = (H2AD_MOST_SLOTS + 1) * H2AD_SPOTS + 1,
    H2AD_RANKS = 12
};

typedef struct h2ad_spot {
    h2ad_place place;
    double depth;
} h2ad_spot;

/* What the real world adds to the looks' sampling errors: errors of the antennas, noise that is not
 * white, and waveforms that are not steady and independent. */
enum { H2AD_ANTENNAS, H2AD_NOISES, H2AD_WAVEFORMS, H2AD_FLAWS };

typedef struct h2ad_merit {
    double total;            /* nats against noise alone */
    double cautious;         /* the same, if the hardware is ordinary until measured otherwise */
    double deviance;         /* the most that any other model could add to the likelihood */
    double freedom;          /* the complex degrees of freedom that measure the antennas' errors */
    double flaw[H2AD_FLAWS]; /* the variance of each */
    /* What the flaws add to a place's variance, over that of noise: by chance in each look, and
     * alike in many. */
    double scatter, systematic;
    double shared;  /* how many times the evidence counts an error that many looks share */
    double quieter; /* the noise, over that which the fit takes the errors for too */
    bool ideal;
    h2ad_reason fault; /* why the fit does not explain the signal, or none */
} h2ad_merit;

typedef struct h2ad_scene_fit {
    int count;
    bool varying; /* each power is log-normal over the epochs, and not the same in all */
    h2ad_spot spot[H2AD_SPOTS];
    double spread[H2AD_SPOTS]; /* the variance of the log of that power */
    double *power;             /* H2AD_SPOTS for each epoch, over its noise */
    double ratio;              /* nats over all snapshots, with the prior of the powers */
    double prior;              /* what that prior costs */
    h2ad_merit merit;
} h2ad_scene_fit;

/* The best distinct fits of one count, in order. */
typedef struct h2ad_ranking {
    int count;
    h2ad_scene_fit fit[H2AD_RANKS];
} h2ad_ranking;

/* One independent part of a look's deviance. A flaw widens it by its variance times `exposure`. */
typedef struct h2ad_term {
    double misfit, freedom;
    double exposure[H2AD_FLAWS];
    double weight; /* about its part in a place's information */
} h2ad_term;

typedef struct h2ad_lead_peak {
    h2ad_spot spot;
    double power, gain; /* the gain is in nats */
} h2ad_lead_peak;

typedef struct h2ad_survey {
    const h2ad_series_plan *plan;
    int bins, parts, epochs;
    double kept_band;  /* the share of the band that the bins divide */
    double snapshots;  /* of each look */
    double distortion; /* the share of a source that bins and rails may put elsewhere */
    double clipped;

    size_t entries;                 /* of one part's matrices, whose rows are padded */
    size_t offset[H2AD_MAX_GROUPS]; /* of each look's among them */
    h2ad_split data, moments;       /* sums of x x^H, and of that times its frequency in its bin */
    double *trace;                  /* of each part */
    bool determined;
    double *log_det;  /* of each look */
    double *detuning; /* H2AD_SPOTS for each bin: that source's frequency over the centre, less 1 */

    /* The engine's view of the part last loaded. Its places are the sources' numbers. */
    h2ad_manifold loaded;
    h2ad_problem problem;
    h2ad_model model;
    h2ad_split responses; /* each source's, and its slopes, for all channels */

    /* Of the fit last evaluated. */
    double evaluated;          /* its ratio */
    double *records, *systems; /* for each epoch */
    double *noise;             /* of each epoch */
    double *system;            /* the shared parameters' information, then their gradient */
    double *certainty; /* H2AD_SPOTS for each epoch: its log power's precision, over the prior's */
    double *saved, *changes; /* the powers where a step starts, and its relative changes */

    h2ad_term *terms;
    h2ad_lead_peak *peaks; /* of the last scan */
    h2ad_ranking *ranking; /* for each count */
    h2ad_scene_fit trial, base, kept;
    h2ad_arena spare; /* for the one of gathering and scanning that is at work */
} h2ad_survey;

static inline int h2ad_epoch_of(const h2ad_survey *survey, int part) {
    return survey->bins > 1 ? part / survey->plan->codes : part;
}

/* The detuning at a place from -1/2 to 1/2 within a bin. */
static inline double h2ad_detuning_at(const h2ad_survey *survey, int bin, double within) {
    return survey->plan->bandwidth * survey->kept_band *
           ((bin + 0.5 + within) / survey->bins - 0.5);
}

static inline double *h2ad_powers_in(const h2ad_scene_fit *fit, int epoch) {
    return fit->power + (size_t)epoch * H2AD_SPOTS;
}

/* The places, the logs of the powers, and that of the noise. */
static inline size_t h2ad_shared_count(const h2ad_series_plan *plan, size_t sources) {
    return (plan->slots + 1U) * sources + 1;
}

static inline size_t h2ad_record_size(const h2ad_series_plan *plan, size_t sources) {
    const size_t n = h2ad_shared_count(plan, sources);
    return 2 * n * n + 2 * n + 1;
}

static inline size_t h2ad_system_size(const h2ad_series_plan *plan, size_t sources) {
    const size_t n = h2ad_shared_count(plan, sources) + sources + 1;
    return n * (n + 1);
}

static inline h2ad_hermitian h2ad_look_of(const h2ad_survey *survey, h2ad_split matrices, int part,
                                          int look) {
    const int n = survey->plan->layout.channels[look];
    return (h2ad_hermitian){
        .stride = h2ad_padded(n),
        .size = n,
        .matrix = h2ad_split_at(matrices, part * survey->entries + survey->offset[look])};
}

/* survey.c */

void h2ad_take_survey(const h2ad_series_plan *plan, h2ad_arena *scratch, h2ad_survey *survey);

/* Choose the bins for a block of this length. */
void h2ad_divide_band(h2ad_survey *survey, double snapshots);

/* Give the problem and the model one part of a fit; the responses' slopes only if `sloped`. */
void h2ad_load_part(h2ad_survey *survey, const h2ad_scene_fit *fit, int part, bool sloped);

void h2ad_copy_fit(const h2ad_survey *survey, const h2ad_scene_fit *from, h2ad_scene_fit *to);
double h2ad_mean_power(const h2ad_survey *survey, const h2ad_scene_fit *fit, int source);
double h2ad_spot_distance(const h2ad_series_plan *plan, h2ad_spot a, h2ad_spot b);
h2ad_spot h2ad_move_spot(const h2ad_series_plan *plan, h2ad_spot spot, const double *step);

/* gather.c and bins_lanes.c */

void h2ad_size_gathering(const h2ad_series_plan *plan, h2ad_arena *scratch);

/* Fill in the looks. With `centred` the means are taken out, and `constant` says whether they were
 * more than chance. */
h2ad_error h2ad_gather_blocks(h2ad_survey *survey, const h2ad_block *blocks, bool centred,
                              bool *constant);
h2ad_error h2ad_gather_covariances(h2ad_survey *survey, const h2ad_covariance *covariances);

/* Fill in the looks' determinants, unless they are known. */
void h2ad_find_determinants(h2ad_survey *survey);

void h2ad_size_bins(const h2ad_series_plan *plan, h2ad_arena *scratch);

/* Add one code's block, less `mean`, to its looks in every bin, and to their moments. */
H2AD_VARIANTS(void, h2ad_fill_bins,
              (h2ad_survey * survey, int code, const h2ad_block *block, h2ad_split mean,
               h2ad_arena scratch));

/* Set each source's frequency in each bin to the centroid of its own spectrum there. */
void h2ad_retune(h2ad_survey *survey, const h2ad_scene_fit *fit);

/* climb.c */

/* Set the fit's ratio, and all that the survey keeps of the fit last evaluated. */
bool h2ad_evaluate_series(h2ad_survey *survey, h2ad_scene_fit *fit);

/* Climb until a step would gain next to nothing, or little of the way to the ratio `ahead`. The fit
 * is then the one last evaluated. False if it cannot be evaluated. */
bool h2ad_climb(h2ad_survey *survey, h2ad_scene_fit *fit, double ahead);

/* The same, with powers that vary from epoch to epoch by as much as the looks show. */
bool h2ad_climb_varying(h2ad_survey *survey, h2ad_scene_fit *fit, double ahead);

/* Each source's spread and the variance of its depth, for the fit last evaluated. With `bounded`
 * none is much wider than the view. False if the data cannot tell. */
bool h2ad_series_errors(h2ad_survey *survey, int sources, bool bounded, h2ad_spread *spreads,
                        double *depths);

/* scan_lanes.c */

void h2ad_size_scan(const h2ad_series_plan *plan, h2ad_arena *scratch);

/* Fill the survey's peaks with the best places for one more source, by falling gain. Returns how
 * many, up to `most`, which is at most H2AD_RANKS or the plan's lobes. */
H2AD_VARIANTS(int, h2ad_scan_series, (h2ad_survey * survey, const h2ad_scene_fit *base, int most));

/* What one more source would add to the ratio of a snapshot, at up to the grid's points. */
H2AD_VARIANTS(void, h2ad_series_gains,
              (h2ad_survey * survey, const h2ad_scene_fit *base, const h2ad_place *places,
               size_t count, double *gains));

/* terms_lanes.c and merit.c */

typedef struct h2ad_terms {
    size_t count;
    double surprise;           /* the nats by which noise alone is likelier than their model */
    h2ad_logs determinant;     /* of that model, over its noise */
    bool partial;              /* they leave out some of the deviance */
    double quieter;            /* its noise over the fit's, in the mean of the bins */
    double rest, rest_freedom; /* the last bin's energy outside the span, and what noise gives */
    /* Of the deviance outside the sources' span: what passes chance, and what flaws may leave. */
    double excess, excess_freedom, allowed;
} h2ad_terms;

static inline size_t h2ad_terms_a_look(size_t sources) {
    return sources * (sources + 3) / 2 + 1;
}

/* Split the deviance of the fit last evaluated into the survey's terms. */
H2AD_VARIANTS(h2ad_terms, h2ad_split_deviance, (h2ad_survey * survey, const h2ad_scene_fit *fit));

/* Fill in the merit of the fit last evaluated. */
void h2ad_weigh_series(h2ad_survey *survey, h2ad_scene_fit *fit);

/* credible.c */

/* Whether each of a weighed fit's sources is more than a flaw of the hardware could make. */
bool h2ad_credible(h2ad_survey *survey, const h2ad_scene_fit *fit);

/* explore.c */

/* Fill the rankings, and return the fit with the most evidence. */
const h2ad_scene_fit *h2ad_explore(h2ad_survey *survey);

/* The source of `trial` that `fit` does not have, or -1. */
int h2ad_new_spot(const h2ad_series_plan *plan, const h2ad_scene_fit *trial,
                  const h2ad_scene_fit *fit);

/* conclude.c */

void h2ad_conclude_series(h2ad_survey *survey, h2ad_series_result *result);

#endif
