#include "filter.h"

#include "spectra.h"

/* The inverse transform is the forward one with the real and imaginary parts exchanged. */
static void filter_segment(const h2ad_filters *filters, const float *restrict h, float *rows,
                           float *restrict out) {
    const ptrdiff_t points = filters->fft.points, reach = filters->reach;
    float *x = rows + 4 * points;
    transform(&filters->fft, rows, x);
    EACH(k, points) {
        rows[points + k] = x[k] * h[k] - x[points + k] * h[points + k];
        rows[k] = x[k] * h[points + k] + x[points + k] * h[k];
    }
    transform(&filters->fft, rows, x);
    EACH(n, points - 2 * reach) {
        out[2 * n] = x[points + reach + n];
        out[2 * n + 1] = x[reach + n];
    }
}

void H2AD_VARIANT(h2ad_filter_block)(const h2ad_filters *filters, const h2ad_stream *block,
                                     ptrdiff_t snapshots, float *scratch, float *out) {
    const ptrdiff_t points = filters->fft.points, lost = 2 * (ptrdiff_t)filters->reach;
    for (ptrdiff_t done = 0; done < snapshots - lost; done += points - lost) {
        const ptrdiff_t first = done + points > snapshots ? snapshots - points : done;
        for (int c = 0; c < filters->channels; c++) {
            gather(block, c, first, points, scratch, scratch + points);
            filter_segment(filters, filters->responses + 2 * points * c, scratch,
                           out + 2 * (c * (snapshots - lost) + first));
        }
    }
}
