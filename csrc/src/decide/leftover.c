#include "decide/leftover.h"

void h2ad_set_leftover(const h2ad_inquiry *inquiry, int look, int rank, h2ad_leftover *r) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    r->n = h2ad_look_size(inquiry, look);
    r->rank = rank;
    r->stride = h2ad_padded(r->n);
    r->matrix = h2ad_aperture(&inquiry->looks->covariance, look);
    r->vectors = space->vectors;
    const double trace = h2ad_trace(r->n, r->matrix.re);
    double rest = trace;
    for (int j = 0; j < rank; j++) {
        r->signal[j] = space->component[j].value * inquiry->signals.noise;
        rest -= r->signal[j];
    }
    r->level = h2ad_max(rest, 1e-12 * trace) / (r->n - rank);
    for (int j = 0; j < rank; j++) {
        r->signal[j] -= r->level;
    }
}

h2ad_complex h2ad_leftover_entry(const h2ad_leftover *r, size_t row, size_t column) {
    double re = r->matrix.re[row * r->n + column];
    double im = r->matrix.im[row * r->n + column];
    for (int j = 0; j < r->rank; j++) {
        const h2ad_split v = h2ad_split_at(r->vectors, j * r->stride);
        re -= r->signal[j] * (v.re[row] * v.re[column] + v.im[row] * v.im[column]);
        im -= r->signal[j] * (v.im[row] * v.re[column] - v.re[row] * v.im[column]);
    }
    return (h2ad_complex){re, im};
}

h2ad_complex h2ad_leftover_lag(const h2ad_leftover *r, size_t below) {
    const size_t n = r->n;
    h2ad_complex sum = {0.0, 0.0};
    for (size_t at = below * n; at < n * n; at += n + 1) {
        sum = (h2ad_complex){sum.re + r->matrix.re[at], sum.im + r->matrix.im[at]};
    }
    for (int j = 0; j < r->rank; j++) {
        const h2ad_split v = h2ad_split_at(r->vectors, j * r->stride);
        h2ad_complex own = {0.0, 0.0};
        for (size_t c = below; c < n; c++) {
            own.re += v.re[c] * v.re[c - below] + v.im[c] * v.im[c - below];
            own.im += v.im[c] * v.re[c - below] - v.re[c] * v.im[c - below];
        }
        sum = (h2ad_complex){sum.re - r->signal[j] * own.re, sum.im - r->signal[j] * own.im};
    }
    return sum;
}

int h2ad_most_factors(int channels) {
    int factors = 0;
    while ((channels - factors - 1) * (channels - factors - 1) >= channels) {
        factors++;
    }
    return factors;
}

bool h2ad_in_one_channel(const h2ad_inquiry *inquiry, int look, int component) {
    const int n = h2ad_look_size(inquiry, look);
    const h2ad_split v =
        h2ad_split_at(inquiry->signals.look[look].vectors, component * h2ad_padded(n));
    double most = 0.0;
    for (int c = 0; c < n; c++) {
        most = h2ad_max(most, v.re[c] * v.re[c] + v.im[c] * v.im[c]);
    }
    return most > 0.5 + 1.0 / n;
}

int h2ad_sure_factors(const h2ad_inquiry *inquiry, int look) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    int count = 0;
    while (count < space->rank && space->component[count].value > H2AD_NOISE_RANGE &&
           !h2ad_in_one_channel(inquiry, look, count)) {
        count++;
    }
    return count;
}

double h2ad_loss_of(const h2ad_inquiry *inquiry, int look, const h2ad_leftover *r) {
    const h2ad_signal_space *space = &inquiry->signals.look[look];
    const int others = r->n - space->rank;
    h2ad_logs logs = H2AD_NO_LOGS;
    double rest = r->n - r->rank;
    for (int j = r->rank; j < space->rank; j++) {
        const double value = space->component[j].value * inquiry->signals.noise / r->level;
        h2ad_add_log(&logs, value);
        rest -= value;
    }
    const double level = others > 0 && r->rank < space->rank ? h2ad_log(rest / others) : 0.0;
    return -inquiry->snapshots * (h2ad_sum_of_logs(logs) + others * level);
}

double h2ad_unevenness(const h2ad_inquiry *inquiry, int look, const h2ad_leftover *r) {
    double squares = inquiry->signals.look[look].squares;
    for (int j = 0; j < r->rank; j++) {
        squares -= (r->signal[j] + r->level) * (r->signal[j] + r->level);
    }
    return 0.5 * inquiry->snapshots *
           h2ad_max(squares / (r->level * r->level) - (r->n - r->rank), 0.0);
}
