/* The search's decisions: where a source goes, how many there are, and what the fit is worth. */
#ifndef H2AD_STEPS_H
#define H2AD_STEPS_H

#include "likelihood/search.h"

/* The directions that could stand in for one of the fit's sources. */
typedef struct h2ad_rivals {
    double doubt; /* the posterior's share that is not on the fit, summed over the sources */
    int count;
    double position[H2AD_MAX_ALIASES];
} h2ad_rivals;

/* Add the best source, and refine them all. With none whose gain could reach `least`, return false
 * and leave the fit alone. */
bool h2ad_add_source(h2ad_search *search, h2ad_fit *fit, double least);

/* Remove the sources that the newest one, or with `all` any other, has made needless. */
bool h2ad_drop_needless(const h2ad_search *search, h2ad_fit *fit, bool all);

/* Try each doubtful source's rivals in its place, and keep the likeliest. True if one moved. */
bool h2ad_review(h2ad_search *search, h2ad_fit *fit, h2ad_rivals *rivals);

/* Noise alone lets `sources` more sources gain this, over all snapshots, once in 2,500 blocks. */
double h2ad_threshold(const h2ad_search *search, int sources);

/* Whether the sources that `fit` has beyond those of `base` are more than noise and array errors.
 */
bool h2ad_credible(const h2ad_search *search, const h2ad_fit *base, const h2ad_fit *fit);

/* Add to `fit` as many sources as are credible. True if there were any. */
bool h2ad_count_sources(h2ad_search *search, h2ad_fit *fit);

#endif
