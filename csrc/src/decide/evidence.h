/* The evidence for a fit, under a model with correlated sources and the array's own errors in it.
 */
#ifndef H2AD_EVIDENCE_H
#define H2AD_EVIDENCE_H

#include "decide/inquiry.h"

/* What one look says of the sources, by least squares. Each array has an entry a source. */
typedef struct h2ad_projection {
    double *power;           /* of its waveform, over the noise */
    double *component_power; /* the part of that which the components hold */
    double *leverage;        /* the noise in that waveform: the diagonal of (A^H A)^-1 */
    double *pivot;           /* the energy of its response, beside those before it */
    double *energy;          /* of its response alone */
    double *cross; /* for each pair, the squared magnitude of their waveforms' covariance */
} h2ad_projection;

/* Doubles of work space. */
static inline size_t h2ad_weigh_work(size_t looks, size_t sources) {
    return looks * (5 * sources + sources * (sources - 1) / 2);
}

static inline h2ad_projection h2ad_projection_of(const h2ad_inquiry *inquiry, size_t look,
                                                 size_t sources) {
    double *start = inquiry->problem.fit.between + h2ad_weigh_work(look, sources);
    return (h2ad_projection){start,
                             start + sources,
                             start + 2 * sources,
                             start + 3 * sources,
                             start + 4 * sources,
                             start + 5 * sources};
}

/* Project each look's components on the model's responses, and fill in their misfits. */
H2AD_VARIANTS(void, h2ad_project, (const h2ad_inquiry *inquiry, const h2ad_model *model));

/* What the waveforms cost, in nats beyond the components' own evidence. */
typedef struct h2ad_waveforms {
    double levels;                    /* for a source's power to be the same in every look */
    double independent;               /* for the sources to be uncorrelated */
    double level_misfit, pair_misfit; /* the parts of those that are not the price of tolerance */
    bool all_heard; /* each source is strong enough to have a component of its own in some look */
    bool all_witnessed;
    bool wrong_gains; /* some look's is beyond all tolerance */
} h2ad_waveforms;

/* A near source lies in a slightly different direction from each look, and so passes for several
 * with one waveform. The first other source that may be this one so, or else itself. */
int h2ad_twin_of(const h2ad_inquiry *inquiry, const h2ad_model *model, int source);

/* Each source's power in the components. */
void h2ad_first_powers(const h2ad_inquiry *inquiry, int sources, double *snr);

/* For an array with errors of this variance. It improves those first powers. */
h2ad_waveforms h2ad_weigh_waveforms(const h2ad_inquiry *inquiry, const h2ad_model *model,
                                    double error, double *snr);

/* All looks hear the same waveforms, so beside a gain for each look, only noise parts a source's
 * levels. These are the nats by which the worst source's differ. */
double h2ad_disparity(const h2ad_inquiry *inquiry, const h2ad_fit *fit);

/* Fill in the evidence and the SNRs of a fit whose model has been refined in the present view. */
void h2ad_weigh(const h2ad_inquiry *inquiry, h2ad_fit *fit);

/* The nats by which one fit is ahead of another. The subspaces miss what is faint, so two fits for
 * which the ideal model holds are compared by its likelihood. */
static inline double h2ad_lead(const h2ad_evidence *a, const h2ad_evidence *b) {
    return h2ad_min(a->exact, b->exact) > H2AD_NO_RATIO ? a->exact - b->exact : a->total - b->total;
}

/* The evidence for one source on channels of equal gains and any phases; H2AD_NO_RATIO unless the
 * signals could be that. */
double h2ad_wiring_evidence(const h2ad_inquiry *inquiry);

/* About what a source must gain in the present view, to be worth its price. */
static inline double h2ad_threshold(const h2ad_inquiry *inquiry) {
    return 2.0 * H2AD_SOURCE_PRICE + inquiry->log_cells;
}

/* What a look's component loses as a source: that, and what its eigenvector fitted of the noise. */
static inline double h2ad_component_price(const h2ad_inquiry *inquiry, int look) {
    return h2ad_threshold(inquiry) + h2ad_look_size(inquiry, look);
}

#endif
