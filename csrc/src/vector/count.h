/* The best fits of independent, wholly polarized sources: as many as are given, or as pay. */
#ifndef H2AD_VECTOR_COUNT_H
#define H2AD_VECTOR_COUNT_H

#include "vector/multistart.h"

typedef struct h2ad_count_work {
    h2ad_vector_work fitting;
    h2ad_vector_fit *starts;
    h2ad_modes *chosen, *other;
} h2ad_count_work;

h2ad_count_work h2ad_take_count_work(h2ad_isa isa, h2ad_arena *scratch);

/* Leave them in `chosen`. `least` is the number that the eigenvalues show. */
void h2ad_choose_modes(const h2ad_observation *observation, int least, h2ad_count_work *work);

/* The same in two steps: roughly the fewest sources, and then more while each pays for itself. */
void h2ad_begin_modes(const h2ad_observation *observation, int least, h2ad_count_work *work);
void h2ad_grow_modes(const h2ad_observation *observation, h2ad_count_work *work);

/* With a prior that the sources' powers are within a few decibels. */
h2ad_observation h2ad_with_like_powers(const h2ad_observation *observation);

/* Whether the chosen fit gains these nats by one more source about as strong as the others. Those
 * fits are left in `other`. */
bool h2ad_peer_gains(const h2ad_observation *observation, double nats, const h2ad_count_work *work);

/* `fewer` is as for h2ad_vector_search(), and `sources` may be 0. */
void h2ad_find_modes(const h2ad_observation *observation, int sources, const h2ad_vector_fit *fewer,
                     const h2ad_count_work *work, h2ad_modes *modes);

bool h2ad_modes_explain(const h2ad_observation *observation, const h2ad_modes *modes);

#endif
