#include "rows.h"

void H2AD_VARIANT(h2ad_draw_words)(h2ad_words key, h2ad_words counter, size_t count,
                                   h2ad_word_rows *restrict words) {
    const size_t padded = h2ad_padded(count);
    for (size_t t = 0; t < padded; t++, counter.a++) {
        const h2ad_words drawn = h2ad_threefry(key, counter);
        words->a[t] = drawn.a;
        words->b[t] = drawn.b;
        words->c[t] = drawn.c;
        words->d[t] = drawn.d;
    }
}

void H2AD_VARIANT(h2ad_gaussian_row)(const uint32_t *restrict radius_words,
                                     const uint32_t *restrict angle_words, size_t count,
                                     h2ad_row *restrict row) {
    const size_t padded = h2ad_padded(count);
    /* Two short dependency chains overlap better than one long one. */
    for (size_t t = 0; t < padded; t++) {
        row->re[t] = h2ad_exponential(radius_words[t]);
    }
    for (size_t t = 0; t < padded; t++) {
        h2ad_gaussian(row->re[t], angle_words[t], &row->re[t], &row->im[t]);
    }
}

void H2AD_VARIANT(h2ad_mix_rows)(h2ad_sample own, int terms, const h2ad_sample *weights,
                                 const h2ad_row *restrict others, size_t count,
                                 h2ad_row *restrict row) {
    const size_t padded = h2ad_padded(count);
    if (own.re != 1.0F || own.im != 0.0F) {
        for (size_t t = 0; t < padded; t++) {
            const float re = row->re[t], im = row->im[t];
            row->re[t] = own.re * re - own.im * im;
            row->im[t] = own.re * im + own.im * re;
        }
    }
    for (int k = 0; k < terms; k++) {
        const h2ad_sample weight = weights[k];
        const h2ad_row *other = &others[k];
        for (size_t t = 0; t < padded; t++) {
            row->re[t] += weight.re * other->re[t] - weight.im * other->im[t];
            row->im[t] += weight.re * other->im[t] + weight.im * other->re[t];
        }
    }
}

void H2AD_VARIANT(h2ad_store_row)(const h2ad_row *restrict row, size_t count,
                                  float *restrict samples) {
    for (size_t t = 0; t < count; t++) {
        samples[2 * t] = row->re[t];
        samples[2 * t + 1] = row->im[t];
    }
}

/* Clip, then round to the nearest code, ties to even: adding 1.5 * 2^23 leaves no fraction. */
static inline int32_t nearest_code(float level, float codes_a_side) {
    const float scaled = level * codes_a_side;
    const float above = scaled < -codes_a_side ? -codes_a_side : scaled;
    const float clipped = above > codes_a_side - 1.0F ? codes_a_side - 1.0F : above;
    const float shifted = clipped + 0x1.8p23F;
    return (int32_t)(shifted - 0x1.8p23F);
}

void H2AD_VARIANT(h2ad_convert_row)(const h2ad_row *restrict row, size_t count,
                                    const h2ad_receiver *receiver, int bits,
                                    int16_t *restrict samples) {
    const h2ad_receiver adc = *receiver;
    const float codes_a_side = (float)(1 << (bits - 1));
    const int32_t step = 1 << (16 - bits);
    for (size_t t = 0; t < count; t++) {
        const float i = row->re[t] + adc.i_offset;
        const float q = (adc.q_gain * row->im[t] + adc.q_leak * row->re[t]) + adc.q_offset;
        samples[2 * t] = (int16_t)(nearest_code(i, codes_a_side) * step);
        samples[2 * t + 1] = (int16_t)(nearest_code(q, codes_a_side) * step);
    }
}
