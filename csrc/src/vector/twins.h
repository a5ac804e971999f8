/* Choosing among fits that are about as good, and naming the directions on which they disagree. */
#ifndef H2AD_TWINS_H
#define H2AD_TWINS_H

#include "vector/multistart.h"
#include "vector/precision.h"

/* The mode with the least expected error, when each is as likely as its cost and its volume say. */
const h2ad_vector_fit *h2ad_safest_mode(const h2ad_observation *observation,
                                        const h2ad_modes *modes, const h2ad_vector_work *work);

/* These take `best`, which `result` and `precision` describe, and add to the result's aliases. */

/* Wherever a rival of at least as many sources moves one beyond its reach, and beyond `least`
 * radians. */
void h2ad_list_rival(const h2ad_vector_fit *best, const h2ad_precision *precision, int sources,
                     const h2ad_vector_fit *rival, double least, h2ad_result *result);

/* From the other modes. */
void h2ad_list_twins(const h2ad_modes *modes, const h2ad_vector_fit *best,
                     const h2ad_precision *precision, h2ad_result *result);

/* From fits in which one source is really two, which a count can miss. `starts` is as for a search.
 */
void h2ad_list_splits(const h2ad_observation *observation, const h2ad_vector_fit *best,
                      const h2ad_precision *precision, const h2ad_vector_work *work,
                      h2ad_vector_fit *starts, h2ad_result *result);

#endif
