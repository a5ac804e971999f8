/* Noise that neighbouring channels share: an autoregression along the channels. */
#ifndef H2AD_LEAK_H
#define H2AD_LEAK_H

#include "decide/leftover.h"

enum { H2AD_MOST_LEAK_ORDER = 4 };

/* An order for every four channels leaves most lags to the sources. */
static inline int h2ad_most_leak_order(int channels) {
    return h2ad_min_int((channels + 1) / 4, H2AD_MOST_LEAK_ORDER);
}

typedef struct h2ad_leak {
    int order;
    double evidence, price; /* against white noise */
    h2ad_complex reflection[H2AD_MOST_LEAK_ORDER + 1];
} h2ad_leak;

/* The channels' noise is `level` times their `powers`, or with none that level. */
h2ad_leak h2ad_fit_leak(const h2ad_leftover *r, const double *powers, double level,
                        double snapshots);

/* Returns log det (L L^H). */
double h2ad_leak_whitener(const h2ad_leak *ar, const double *powers, h2ad_band *band);

#endif
