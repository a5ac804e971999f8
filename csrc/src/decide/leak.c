#include "decide/leak.h"

enum { ORDERS = H2AD_MOST_LEAK_ORDER + 1 };

/* Levinson's step to order m: `taps` predict a channel from those before it. */
static void extend(int m, h2ad_complex reflection, h2ad_complex *taps) {
    h2ad_complex before[ORDERS];
    memcpy(before, taps, sizeof before);
    for (int i = 1; i < m; i++) {
        const h2ad_complex back = before[m - i];
        taps[i].re -= reflection.re * back.re + reflection.im * back.im;
        taps[i].im -= reflection.im * back.re - reflection.re * back.im;
    }
    taps[m] = reflection;
}

/* The mean correlation of channels m apart. With `powers` they may differ, else all have `level`.
 */
static h2ad_complex lag_of(const h2ad_leftover *r, const double *powers, double level, int m) {
    h2ad_complex sum = powers ? (h2ad_complex){0.0, 0.0} : h2ad_leftover_lag(r, m);
    for (int c = m; powers && c < r->n; c++) {
        const h2ad_complex entry = h2ad_leftover_entry(r, c, c - m);
        const double scale = 1.0 / sqrt(powers[c] * powers[c - m]);
        sum = (h2ad_complex){sum.re + entry.re * scale, sum.im + entry.im * scale};
    }
    return (h2ad_complex){sum.re / ((r->n - m) * level), sum.im / ((r->n - m) * level)};
}

/* Keep one part of a reflection coefficient only if it earns its price. */
static double keep_part(double part, double pairs, double surcharge, double *price) {
    if (pairs * part * part < 1.0) {
        return 0.0;
    }
    const double own = 0.5 * h2ad_log(1.0 + 2.0 * pairs * H2AD_CORRELATION) +
                       0.5 * part * part / H2AD_CORRELATION + surcharge;
    *price += pairs * part * part > own ? own : 0.0;
    return pairs * part * part > own ? part : 0.0;
}

h2ad_leak h2ad_fit_leak(const h2ad_leftover *r, const double *powers, double level,
                        double snapshots) {
    h2ad_leak best = {0};
    h2ad_leak trial = {.price = H2AD_FAULT_PRICE};
    h2ad_complex lags[ORDERS];
    h2ad_complex taps[ORDERS] = {{0.0, 0.0}};
    double left = 1.0;
    double gain = 0.0;
    for (int m = 1; m <= h2ad_most_leak_order(r->n); m++) {
        h2ad_complex k = lags[m] = lag_of(r, powers, level, m);
        for (int i = 1; i < m; i++) {
            k.re -= taps[i].re * lags[m - i].re - taps[i].im * lags[m - i].im;
            k.im -= taps[i].re * lags[m - i].im + taps[i].im * lags[m - i].re;
        }
        const double pairs = snapshots * (r->n - m);
        const double most = m == 1 ? H2AD_MOST_LEAK : H2AD_MOST_FURTHER_LEAK;
        const double scale = 1.0 / h2ad_max(left, sqrt(k.re * k.re + k.im * k.im) / most);
        k.re = keep_part(k.re * scale, pairs, 0.0, &trial.price);
        /* Leaks go both ways, and noise fields lie on both sides, so most correlations are real. */
        k.im = keep_part(k.im * scale, pairs, H2AD_FAULT_PRICE, &trial.price);
        const double kept = 1.0 - (k.re * k.re + k.im * k.im);
        if (kept == 1.0 && m > 1) {
            break;
        }
        extend(m, k, taps);
        left *= kept;
        gain -= kept < 1.0 ? pairs * h2ad_log(kept) : 0.0;
        trial.order = m;
        trial.reflection[m] = k;
        trial.evidence = gain - trial.price;
        best = trial.evidence > best.evidence ? trial : best;
    }
    return best;
}

/* Row c predicts its channel from as many before it as there are. */
double h2ad_leak_whitener(const h2ad_leak *ar, const double *powers, h2ad_band *band) {
    const size_t n = band->size;
    h2ad_complex taps[ORDERS] = {{0.0, 0.0}};
    h2ad_logs determinant = H2AD_NO_LOGS;
    double left = 1.0;
    band->order = ar->order;
    for (int c = 0; c < band->size; c++) {
        if (c > 0 && c <= ar->order) {
            const h2ad_complex k = ar->reflection[c];
            extend(c, k, taps);
            left *= 1.0 - (k.re * k.re + k.im * k.im);
        }
        for (int m = 0; m <= ar->order; m++) {
            const double scale = m <= c ? 1.0 / sqrt(left * powers[c - m]) : 0.0;
            band->diagonals.re[m * n + c] = m ? -taps[m].re * scale : scale;
            band->diagonals.im[m * n + c] = m ? -taps[m].im * scale : 0.0;
        }
        h2ad_add_log(&determinant, 1.0 / (left * powers[c]));
    }
    return h2ad_sum_of_logs(determinant);
}
