/* The search's decisions: where a source goes, how many there are, and what the fit is worth. */
#ifndef H2AD_STEPS_H
#define H2AD_STEPS_H

#include "fit/fit.h"

/* Noise alone seldom gives a source this misfit, over all snapshots. */
#define H2AD_SUSPECT 4.0

/* The misfit of a source in a group whose gain is 1.4 dB off, as that of a real array may be. */
#define H2AD_GAIN_ERROR 0.05

/* The directions that could stand in for one of the fit's sources. */
typedef struct h2ad_rivals {
    h2ad_status status; /* by the wavefronts alone */
    double doubt;       /* the posterior's share that is not on the fit, summed over the sources */
    int count;
    h2ad_place place[H2AD_MAX_ALIASES];
} h2ad_rivals;

/* Whether the sources take up most of an aperture's dimensions. */
static inline bool h2ad_crowded(const h2ad_search *search, const h2ad_fit *fit) {
    return 2 * fit->model.count > search->rows;
}

/* The fit of no sources. */
void h2ad_start(const h2ad_search *search, h2ad_fit *fit);

/* Put a source on a peak, and refine the model. */
void h2ad_try_peak(const h2ad_search *search, size_t source, const h2ad_peak *peak,
                   double tolerance, double hopeless, h2ad_model *model);

/* Refine a fit whose sources have changed. */
void h2ad_refit(const h2ad_search *search, h2ad_fit *fit);

/* Add the best source, or several as good until there are `most`, and refine them all. With none
 * whose gain could reach `least`, return false and leave the fit alone. */
bool h2ad_add_source(h2ad_search *search, h2ad_fit *fit, int most, double least);

void h2ad_remove_source(int source, h2ad_model *model);

int h2ad_least_worthy(const h2ad_model *model);

/* Remove the source that is worth least, of two or more, and refit. */
void h2ad_drop_least(const h2ad_search *search, h2ad_fit *fit);

/* Remove the sources that the newest one, or with `all` any other, has made needless. */
bool h2ad_drop_needless(const h2ad_search *search, h2ad_fit *fit, bool all);

/* Make one source of any that are as close as the ends of a moving source's path. True if so. */
bool h2ad_merge_twins(const h2ad_search *search, h2ad_model *model);

/* The peaks for a source's place, while the others stay. */
h2ad_peaks *h2ad_peaks_without(h2ad_search *search, const h2ad_fit *fit, int source);

/* Try two sources in the place of a suspect, or of the two faintest. Only `counting` may change
 * their number. True if that gave a likelier fit. */
bool h2ad_split_source(h2ad_search *search, h2ad_fit *fit, bool counting);

/* The doubtful source that misfits most, or -1 if none does beyond chance. */
int h2ad_suspect(const h2ad_fit *fit);

/* Try a suspect's best rival in its place, before more sources are added to make up for it. True if
 * it moved. */
bool h2ad_correct_suspect(h2ad_search *search, h2ad_fit *fit);

/* What the wavefronts alone say of the fit: ambiguous if only the apertures' gains speak for some
 * source, and a mismatch if they are clearly those of one source with the wrong gains. `witnesses`
 * start at zero, and get how many apertures clearly hear each of several sources. */
h2ad_status h2ad_hear_witnesses(const h2ad_search *search, const h2ad_fit *fit, int *witnesses);

/* Try each doubtful source's rivals in its place, and keep the likeliest. True if one moved. */
bool h2ad_review(h2ad_search *search, h2ad_fit *fit, h2ad_rivals *rivals);

/* Noise alone lets `sources` more sources gain this, over all snapshots, once in 1,200 blocks. */
double h2ad_threshold(const h2ad_search *search, int sources);

/* Whether a source has rivals in the noise, whatever the array's sidelobes. */
static inline bool h2ad_weak(const h2ad_search *search, const h2ad_fit *fit, int source) {
    return fit->model.wave[source].worth * fit->residual.snapshots <
           4.0 * h2ad_threshold(search, 1);
}

/* The ratio of one dimension that is `strength` times as strong as the noise. */
double h2ad_dimension_ratio(double strength);

/* Whether the whole fit is more than noise. */
bool h2ad_detected(const h2ad_search *search, const h2ad_fit *fit);

/* Whether the sources that `fit` has beyond those of `base` are more than noise and array errors,
 * and not a crowd that could fit any signal. */
bool h2ad_believable(const h2ad_search *search, const h2ad_fit *base, const h2ad_fit *fit);

/* Add to `fit` as many sources as are believable. */
void h2ad_count_sources(h2ad_search *search, h2ad_fit *fit);

#endif
