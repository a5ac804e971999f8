/* The rules of the verdict that hold whatever searched for the fit: one block, or a series. */
#ifndef H2AD_RULES_H
#define H2AD_RULES_H

#include "decide/policy.h"
#include "h2ad/elementary.h"
#include "manifold/manifold.h"
#include "numerics/scalar.h"

static inline h2ad_status h2ad_status_of(h2ad_reason reason) {
    switch (reason) {
    case H2AD_REASON_NONE:
        return H2AD_STATUS_OK;
    case H2AD_REASON_NOISE:
        return H2AD_STATUS_NO_SIGNAL;
    case H2AD_REASON_WIRING:
    case H2AD_REASON_GAINS:
    case H2AD_REASON_WAVEFRONT:
    case H2AD_REASON_CROWDED:
        return H2AD_STATUS_MISMATCH;
    default:
        return H2AD_STATUS_AMBIGUOUS;
    }
}

/* Those of a rival that is so many nats behind. */
static inline double h2ad_odds_of(double behind) {
    return h2ad_exp(h2ad_min(-behind, 50.0));
}

/* Whether a bearing's errors are narrow enough for it to mean something. */
static inline bool h2ad_resolved(int axes, double beam, h2ad_spread spread, h2ad_direction std) {
    const double widest = H2AD_WIDEST_ERROR * beam;
    return h2ad_max(spread.variance[0], spread.variance[1]) <= widest * widest &&
           (axes == 1 ? std.angle : std.elevation) <= H2AD_WIDEST_DEGREES;
}

/* The covariance of a source that moves is that of two, on either side of its mean place. Only
 * their spread is well determined, so a weaker twin may lie further out. */
static inline bool h2ad_blurred(const h2ad_manifold *manifold, double distance, double power,
                                double other) {
    const double balance = 2.0 * sqrt(power * other) / (power + other);
    return distance * h2ad_max(balance, H2AD_LEAST_BALANCE) < manifold->blur;
}

#endif
