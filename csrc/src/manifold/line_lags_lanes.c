/* The lags of a^H H a, for subarrays whose phases differ: each channel's weights, correlated with
 * its row of H times every later antenna's weight. */
#include "manifold/line.h"

/* A channel, with its group, its number in the group, and its first antenna. */
typedef struct channel {
    int index, group, subarray, antenna;
} channel;

typedef struct task {
    const h2ad_line_array *line;
    const h2ad_line_look *look;
    const h2ad_form *form;
    h2ad_split column, row, lags;
} task;

static channel first_channel(const task *t) {
    return (channel){0, t->look->first_group, 0, 0};
}

static channel next_channel(const h2ad_line_array *line, channel c) {
    const bool last = c.subarray + 1 == line->subarrays[c.group];
    return (channel){c.index + 1, c.group + last, last ? 0 : c.subarray + 1,
                     c.antenna + line->subarray_size[c.group]};
}

static void load_column(const task *t, channel c) {
    h2ad_form_column(t->form, c.index, (size_t)c.index / H2AD_LANES * H2AD_LANES, t->column);
}

/* Add a channel's row, from its diagonal on. */
static void add_row(const task *t, channel c) {
    load_column(t, c);
    for (const int first = c.antenna; c.index < t->look->channels; c = next_channel(t->line, c)) {
        const h2ad_complex h = {t->column.re[c.index], t->column.im[c.index]};
        const h2ad_split w = h2ad_split_at(t->look->weights, c.antenna);
        const h2ad_split row = h2ad_split_at(t->row, c.antenna - first);
        const int size = t->line->subarray_size[c.group];
        H2AD_EACH(m, size) {
            row.re[m] += h.re * w.re[m] + h.im * w.im[m];
            row.im[m] += h.re * w.im[m] - h.im * w.re[m];
        }
    }
}

/* Channels with the same weights add their rows first. Returns the channel after those. */
static channel add_alike(const task *t, channel c, bool alike) {
    const int size = t->line->subarray_size[c.group];
    const int antennas = t->look->antennas - c.antenna;
    const size_t length = h2ad_padded((size_t)antennas + size + H2AD_LANES);
    const h2ad_split mirror = h2ad_split_at(t->row, length);
    h2ad_clear(length, t->row);
    for (int m = 0; m < size; m++) {
        mirror.re[m] = t->look->weights.re[c.antenna + m];
        mirror.im[m] = -t->look->weights.im[c.antenna + m];
    }
    do {
        add_row(t, c);
        c = next_channel(t->line, c);
    } while (alike && c.subarray > 0);
    h2ad_product(h2ad_padded(antennas), size, 1, t->row, mirror, t->lags, false, true);
    return c;
}

/* The same in single precision, which takes half as long. */

typedef struct singles {
    float *re, *im;
} singles;

static singles singles_at(singles array, size_t offset) {
    return (singles){array.re + offset, array.im + offset};
}

/* A vector of singles, and as many as leave their four sums in registers. */
enum { WIDTH = H2AD_AT_ONCE(2 * H2AD_LANES, 1) };
#ifdef H2AD_BUILD_AVX512
enum { SPAN = 2 * WIDTH };
#else
enum { SPAN = H2AD_AT_ONCE(WIDTH, 4) };
#endif

/* Each channel writes whole blocks, and the next one overwrites the excess. */
static void spread_row(const task *t, channel c, singles weights, singles row) {
    const int size = t->line->subarray_size[c.group];
    const h2ad_split column = t->column;
    singles w = singles_at(weights, c.antenna);
    for (const int channels = t->look->channels; c.index < channels; c.subarray = 0, c.group++) {
        const int step = t->line->subarray_size[c.group];
        for (const int end = c.index + t->line->subarrays[c.group] - c.subarray; c.index < end;
             c.index++, w = singles_at(w, step), row = singles_at(row, step)) {
            const float re = (float)column.re[c.index];
            const float im = (float)column.im[c.index];
            for (int m = 0; m < step; m += WIDTH) {
                H2AD_EACH(l, WIDTH) {
                    const float w_re = w.re[m + l];
                    const float w_im = w.im[m + l];
                    row.re[m + l] = re * w_re + im * w_im;
                    row.im[m + l] = re * w_im - im * w_re;
                }
            }
        }
    }
    for (int m = 0; m < size + SPAN; m += WIDTH) {
        H2AD_EACH(l, WIDTH) {
            row.re[m + l] = row.im[m + l] = 0.0F;
        }
    }
}

/* `width` lags gain the row's correlation with the taps. A load that is not aligned is slow, so
 * each serves two taps: the even ones sum into the first lags, and the odd ones into the second,
 * where they lie an entry late. */
H2AD_INLINE void correlate(int width, int size, singles taps, singles row, singles even,
                           singles odd) {
    float even_re[SPAN], even_im[SPAN], odd_re[SPAN], odd_im[SPAN];
    H2AD_UNROLLED(l, width) {
        even_re[l] = even.re[l];
        even_im[l] = even.im[l];
        odd_re[l] = odd.re[l];
        odd_im[l] = odd.im[l];
    }
    int m = 0;
    for (; m + 1 < size; m += 2) {
        const float re[] = {taps.re[m], taps.re[m + 1]};
        const float im[] = {taps.im[m], taps.im[m + 1]};
        H2AD_UNROLLED(l, width) {
            even_re[l] = (even_re[l] + row.re[m + l] * re[0]) + row.im[m + l] * im[0];
            even_im[l] = (even_im[l] + row.im[m + l] * re[0]) - row.re[m + l] * im[0];
            odd_re[l] = (odd_re[l] + row.re[m + l] * re[1]) + row.im[m + l] * im[1];
            odd_im[l] = (odd_im[l] + row.im[m + l] * re[1]) - row.re[m + l] * im[1];
        }
    }
    const float re = m < size ? taps.re[m] : 0.0F;
    const float im = m < size ? taps.im[m] : 0.0F;
    H2AD_UNROLLED(l, width) {
        even.re[l] = (even_re[l] + row.re[m + l] * re) + row.im[m + l] * im;
        even.im[l] = (even_im[l] + row.im[m + l] * re) - row.re[m + l] * im;
        odd.re[l] = odd_re[l];
        odd.im[l] = odd_im[l];
    }
}

/* A span of the `count` lags from d on, or the half of one that reaches the last. */
H2AD_INLINE void correlate_from(int d, int size, int count, singles taps, singles row, singles even,
                                singles odd) {
    if (SPAN == 2 * WIDTH && d + WIDTH >= count) {
        correlate(WIDTH, size, taps, singles_at(row, d), singles_at(even, d), singles_at(odd, d));
    } else {
        correlate(SPAN, size, taps, singles_at(row, d), singles_at(even, d), singles_at(odd, d));
    }
}

static void add_channel(const task *t, channel c, singles weights, singles row, singles even,
                        singles odd) {
    const int size = t->line->subarray_size[c.group];
    const int antennas = t->look->antennas - c.antenna;
    const singles taps = singles_at(weights, c.antenna);
    load_column(t, c);
    spread_row(t, c, weights, row);
    for (int d = 0; d < antennas; d += SPAN) {
        correlate_from(d, size, antennas, taps, row, even, odd);
    }
}

/* For I - u u^H, every row is a multiple of one: the antennas' weights, times conj(u). So the whole
 * of that correlates with itself, and the sums stay in registers throughout. */
static void add_projection(const task *t, singles weights, singles row, singles even, singles odd) {
    const int antennas = t->look->antennas;
    h2ad_copy(t->form->base.stride, t->form->u, t->column);
    spread_row(t, first_channel(t), weights, row);
    for (int d = 0; d < antennas; d += SPAN) {
        /* The odd taps' sums lie an entry late, and so need one tap more. */
        correlate_from(d, antennas - d + (d > 0), antennas, row, row, even, odd);
    }
}

static bool is_projection(const h2ad_form *form) {
    h2ad_form rest = *form;
    rest.rank = 0;
    return form->rank == 1 && !form->y.re && h2ad_is_identity(&rest);
}

/* Set the lags to those of the groups whose subarrays differ, or of a projection's u u^H. The
 * singles borrow the memory of the row and of the lags themselves, two to each entry. */
static void rough_lags(const task *t, const bool *uniform) {
    const int antennas = t->look->antennas;
    const int length = (int)h2ad_row_length(antennas, t->look->longest);
    const int count = (int)h2ad_doubly_padded(antennas);
    const singles row = {(float *)t->row.re, (float *)t->row.im};
    const singles weights = singles_at(row, length);
    const singles lags = {(float *)t->lags.re, (float *)t->lags.im};
    H2AD_EACH(i, antennas) {
        weights.re[i] = (float)t->look->weights.re[i];
        weights.im[i] = (float)t->look->weights.im[i];
    }
    H2AD_EACH(i, WIDTH) {
        weights.re[antennas + i] = weights.im[antennas + i] = 0.0F;
    }
    H2AD_EACH(i, 2 * count) {
        lags.re[i] = lags.im[i] = 0.0F;
    }
    if (is_projection(t->form)) {
        add_projection(t, weights, row, lags, singles_at(lags, count));
    }
    for (channel c = first_channel(t); !is_projection(t->form) && c.index < t->look->channels;
         c = next_channel(t->line, c)) {
        if (!uniform[c.group]) {
            add_channel(t, c, weights, row, lags, singles_at(lags, count));
        }
    }
    H2AD_EACH(i, count - 1) {
        row.re[i] = lags.re[i] + lags.re[count + i + 1];
        row.im[i] = lags.im[i] + lags.im[count + i + 1];
    }
    row.re[count - 1] = lags.re[count - 1];
    row.im[count - 1] = lags.im[count - 1];
    H2AD_EACH(i, count) {
        t->lags.re[i] = row.re[i];
        t->lags.im[i] = row.im[i];
    }
}

void H2AD_VARIANT(h2ad_line_lags)(const h2ad_manifold *manifold, const h2ad_line_look *look,
                                  const h2ad_form *form, const h2ad_sweep *sweep, h2ad_split lags) {
    const h2ad_line_tables *tables = manifold->tables;
    const task t = {
        tables->line, look, form, sweep->work, h2ad_split_at(sweep->work, manifold->widest), lags};
    if (sweep->rough) {
        rough_lags(&t, tables->uniform);
    } else {
        h2ad_clear(h2ad_padded(look->antennas), lags);
    }
    if (sweep->rough && is_projection(form)) {
        H2AD_EACH(d, look->antennas) {
            lags.re[d] = -lags.re[d];
            lags.im[d] = -lags.im[d];
        }
        H2AD_EACH(d, look->longest) {
            lags.re[d] += look->gain_lags.re[d];
            lags.im[d] += look->gain_lags.im[d];
        }
        return;
    }
    for (channel c = first_channel(&t); c.index < look->channels;) {
        const bool uniform = tables->uniform[c.group];
        c = uniform || !sweep->rough ? add_alike(&t, c, uniform) : next_channel(t.line, c);
    }
}
