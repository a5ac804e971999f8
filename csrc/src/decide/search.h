/* The search for the fit with the most evidence. The likelihood of the present view proposes each
 * move, and the evidence decides. */
#ifndef H2AD_SEARCH_H
#define H2AD_SEARCH_H

#include "decide/evidence.h"

/* The places that could stand in for one of a fit's sources. */
typedef struct h2ad_rivals {
    double doubt; /* the posterior's share that is not on the fit, summed over the sources */
    int count;
    h2ad_place place[H2AD_MAX_ALIASES];
} h2ad_rivals;

typedef struct h2ad_finding {
    h2ad_fit fit;
    h2ad_rivals rivals;
} h2ad_finding;

/* The best fit of any count up to the capacity. It leaves the inquiry in that fit's view. */
void h2ad_search(h2ad_inquiry *inquiry, h2ad_finding *finding);

/* Whether one source on channels of any phases is about as likely as the fit. */
bool h2ad_miswired(const h2ad_inquiry *inquiry, const h2ad_fit *fit);

/* Add or drop sources until there are this many, whatever the evidence. */
void h2ad_force_count(h2ad_inquiry *inquiry, int count, h2ad_finding *finding);

/* Weigh the fit, and put the inquiry in its view. */
void h2ad_return_to(h2ad_inquiry *inquiry, h2ad_fit *fit);

/* Moves. */

/* Nats that a fit may leave ungained: one that is only compared, and one that is reported. */
#define H2AD_COARSE_FIT 0.1
#define H2AD_FINE_FIT 0.02

/* The least gain of the ratio that is worth another step. */
static inline double h2ad_tolerance(const h2ad_inquiry *inquiry, const h2ad_model *model) {
    return (model->count > 3 ? 2.0 * H2AD_COARSE_FIT : H2AD_FINE_FIT) / inquiry->problem.snapshots;
}

void h2ad_refit(const h2ad_inquiry *inquiry, h2ad_model *model);

/* Put a source on a peak, and refine the model. */
void h2ad_try_peak(const h2ad_inquiry *inquiry, int source, const h2ad_peak *peak, double tolerance,
                   double hopeless, h2ad_model *model);

/* Add the best source, or up to `room` that stand out alike, and refine. With none that could gain
 * `least` nats, return false and leave the model alone. */
bool h2ad_add_sources(h2ad_inquiry *inquiry, int room, double least, h2ad_model *model);

/* The same for one source, where no fit explains the signal. */
bool h2ad_add_guess(h2ad_inquiry *inquiry, h2ad_model *model);

void h2ad_remove_source(int source, h2ad_model *model);

int h2ad_least_worthy(const h2ad_model *model);

/* Remove the source that is worth least, and refine the others. */
void h2ad_drop_least(const h2ad_inquiry *inquiry, h2ad_model *model);

/* Remove the sources that the newest one, or with `all` any other, has made needless. */
bool h2ad_drop_needless(const h2ad_inquiry *inquiry, bool all, h2ad_model *model);

/* Without components, nothing tells a faint source beside a strong one from what ordinary errors
 * scatter of that. Remove such sources, and return whether there were any. */
bool h2ad_drop_skirts(const h2ad_inquiry *inquiry, h2ad_model *model);

/* The peaks for a source's place, while the others stay. */
h2ad_peaks *h2ad_peaks_without(h2ad_inquiry *inquiry, const h2ad_model *model, int source);

/* Comparing. */

/* Weigh a fit, and keep it if it is among the best. */
void h2ad_consider(h2ad_inquiry *inquiry, h2ad_fit *fit);

/* The same; in the subspaces' view, after fitting it with the weights that it implies. */
void h2ad_settle(h2ad_inquiry *inquiry, h2ad_fit *fit);

/* The source of `trial` that `model` does not have, or -1. Refining can reorder them. */
int h2ad_newcomer(const h2ad_inquiry *inquiry, const h2ad_model *trial, const h2ad_model *model);

bool h2ad_same_sources(const h2ad_inquiry *inquiry, const h2ad_model *a, const h2ad_model *b);

/* Whether the search should go on from `trial` in the place of `fit`. */
bool h2ad_improves(const h2ad_inquiry *inquiry, const h2ad_fit *trial, const h2ad_fit *fit);

/* The nats by which a rival is behind a fit, if the hardware may be ordinary. */
double h2ad_margin(const h2ad_evidence *fit, const h2ad_evidence *rival);

/* Try each doubtful source's rivals in its place, and keep the likeliest. True if one moved. */
bool h2ad_review(h2ad_inquiry *inquiry, h2ad_finding *finding);

/* How far below a fit's ratio a rival can lie and still matter. */
double h2ad_reach_of(const h2ad_inquiry *inquiry, const h2ad_fit *fit);

/* What a source is worth, over about what it must be. */
static inline double h2ad_thresholds_of(const h2ad_inquiry *inquiry, const h2ad_model *model,
                                        int source) {
    return model->source[source].worth * inquiry->problem.snapshots / h2ad_threshold(inquiry);
}

/* Untangling aliases. */

/* The doubtful source whose strength is most wrong in some look, or -1 if none is beyond chance. */
int h2ad_suspect(const h2ad_inquiry *inquiry, const h2ad_model *model);

/* Try a suspect's best rival in its place, before more sources are added to make up for it. */
void h2ad_correct_suspect(h2ad_inquiry *inquiry, h2ad_model *model);

/* Whether a fit of several sources still has the signs of a false alias in it. */
bool h2ad_tangled(h2ad_inquiry *inquiry, h2ad_fit *fit);

/* Take out the least convincing sources, and find others. True if that gave a better fit. */
bool h2ad_rebuild(h2ad_inquiry *inquiry, h2ad_finding *finding);

#endif
