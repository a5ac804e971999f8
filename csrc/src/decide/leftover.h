/* What is left of a look without its strongest components. The noise's models are fitted to it. */
#ifndef H2AD_LEFTOVER_H
#define H2AD_LEFTOVER_H

#include "decide/evidence.h"
#include "numerics/tails.h"

/* A look's covariance, less the signal in its first `rank` eigenpairs. */
typedef struct h2ad_leftover {
    int n, rank;
    size_t stride;
    h2ad_split matrix, vectors;
    double level; /* the mean of the other eigenvalues */
    double signal[H2AD_MAX_SOURCES];
} h2ad_leftover;

void h2ad_set_leftover(const h2ad_inquiry *inquiry, int look, int rank, h2ad_leftover *r);

h2ad_complex h2ad_leftover_entry(const h2ad_leftover *r, size_t row, size_t column);

/* The sum of its entries that lie this far below the diagonal. */
h2ad_complex h2ad_leftover_lag(const h2ad_leftover *r, size_t below);

/* The nats that it loses by taking the look's other components for white noise. */
double h2ad_loss_of(const h2ad_inquiry *inquiry, int look, const h2ad_leftover *r);

/* John's statistic of its eigenvalues, (T / 2) sum (value / level - 1)^2. In white noise of d
 * dimensions it is about (d^2 - 1) / 2. */
double h2ad_unevenness(const h2ad_inquiry *inquiry, int look, const h2ad_leftover *r);

/* Ledermann's bound: more factors than this could mimic any powers of the noise. */
int h2ad_most_factors(int channels);

/* A component that lies mostly in one channel is likelier that channel's noise than a source. */
bool h2ad_in_one_channel(const h2ad_inquiry *inquiry, int look, int component);

/* The leading components that no noise of the receiver's could give. */
int h2ad_sure_factors(const h2ad_inquiry *inquiry, int look);

/* The evidence that values differ, if their squared deviations sum to `chi_square` times what
 * chance gives each. Their own spread is taken for the prior's, as in empirical Bayes. */
static inline double h2ad_evidence_of_spread(double chi_square, double freedom) {
    return chi_square > freedom ? 0.5 * freedom * h2ad_gamma_nats(chi_square / freedom) : 0.0;
}

#endif
