/* Tail probabilities as Chernoff's exponents: a chance of at most exp(-nats). */
#ifndef H2AD_TAILS_H
#define H2AD_TAILS_H

#include "h2ad/elementary.h"
#include "numerics/scalar.h"

/* That one complex degree of freedom has this many times its expected power, or as few. */
static inline double h2ad_gamma_nats(double times) {
    return times - 1.0 - h2ad_log(times);
}

/* That `some` degrees of freedom have at least this many times the mean power of `others`. */
static inline double h2ad_fisher_nats(double some, double others, double times) {
    if (!(times > 1.0 && others > 0.0)) {
        return 0.0;
    }
    const double all = some + others;
    return all * h2ad_log((some * times + others) / all) - some * h2ad_log(times);
}

/* A sum of logarithms that takes few of them. It starts as H2AD_NO_LOGS. */
typedef struct h2ad_logs {
    double product, sum;
} h2ad_logs;

#define H2AD_NO_LOGS ((h2ad_logs){1.0, 0.0})

/* For factors from 1e-100 to 1e100. */
static inline void h2ad_add_log(h2ad_logs *logs, double factor) {
    logs->product *= factor;
    if (logs->product > 1e200 || logs->product < 1e-200) {
        *logs = (h2ad_logs){1.0, logs->sum + h2ad_log(logs->product)};
    }
}

static inline double h2ad_sum_of_logs(h2ad_logs logs) {
    return logs.product == 1.0 ? logs.sum : logs.sum + h2ad_log(logs.product);
}

#endif
