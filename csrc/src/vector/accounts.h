/* What a covariance may be, besides independent and wholly polarized waves on a flawless sensor. */
#ifndef H2AD_ACCOUNTS_H
#define H2AD_ACCOUNTS_H

#include "vector/precision.h"

enum { H2AD_MOST_PARENTS = 12 };

/* Fits of independent waves, from which the others start. */
typedef struct h2ad_parents {
    int count, sources[H2AD_MOST_PARENTS];
    h2ad_vector_fit fits[H2AD_MOST_PARENTS];
} h2ad_parents;

void h2ad_add_parent(int sources, const h2ad_vector_fit *fit, h2ad_parents *parents);

/* One explanation of an observation, with its verdict. */
typedef struct h2ad_account {
    h2ad_observation observation;
    h2ad_vector_fit fit;
    h2ad_precision precision;
    double cost; /* nats: the deviance, and the price of all that was fitted */
    bool plain;  /* the waves are independent and wholly polarized */
    h2ad_result *result;
} h2ad_account;

/* Whether two waves are so close that they may be one source's polarizations. */
bool h2ad_has_near_pair(const h2ad_account *account);

/* Whether a fit of independent waves has such a pair, or leaves so much, that the accounts below
 * are worth trying. */
bool h2ad_invites_doubt(const h2ad_account *account);

/* Both find `wanted` sources, or with 0 the likeliest number. If that explains the account's
 * observation at less than its cost, they replace the account and return true. */

/* Sources that are partly polarized, or correlated. */
bool h2ad_account_for_paths(const h2ad_parents *parents, int wanted, h2ad_account *account);

/* Those too, on a sensor whose responses have errors of a size that hardware may have. */
bool h2ad_account_for_errors(const h2ad_parents *parents, int wanted, const h2ad_vector_work *work,
                             h2ad_account *account);

/* A plain fit of several sources takes up most of what the channels' errors do, and moves by it.
 * Where the rest shows in `observation`, which has no loading, widen `std` to match. */
void h2ad_widen_for_errors(const h2ad_observation *observation, h2ad_account *account);

/* Why no account holds. */
h2ad_reason h2ad_mismatch_reason(const h2ad_observation *observation, int sources);

#endif
