/* The work done for every sample, on runs of up to H2AD_RUN snapshots of one channel or source. */
#ifndef H2AD_FRONTEND_ROWS_H
#define H2AD_FRONTEND_ROWS_H

#include "base/lanes.h"
#include "h2ad/frontend.h"
#include "random.h"

/* Runs start at multiples of their length, so a counter's low word never carries within one. */
enum { H2AD_RUN = 128 };

typedef struct h2ad_sample {
    float re, im;
} h2ad_sample;

/* The functions below also touch the entries up to h2ad_padded(count). */
typedef struct h2ad_row {
    float re[H2AD_RUN], im[H2AD_RUN];
} h2ad_row;

typedef struct h2ad_word_rows {
    uint32_t a[H2AD_RUN], b[H2AD_RUN], c[H2AD_RUN], d[H2AD_RUN];
} h2ad_word_rows;

/* The words of `count` successive counters. */
H2AD_VARIANTS(void, h2ad_draw_words,
              (h2ad_words key, h2ad_words counter, size_t count, h2ad_word_rows *words));

H2AD_VARIANTS(void, h2ad_gaussian_row,
              (const uint32_t *radius_words, const uint32_t *angle_words, size_t count,
               h2ad_row *row));

/* row = own * row + the sum of weights[k] * others[k]. */
H2AD_VARIANTS(void, h2ad_mix_rows,
              (h2ad_sample own, int terms, const h2ad_sample *weights, const h2ad_row *others,
               size_t count, h2ad_row *row));

/* Write exactly `count` samples, I before Q. */
H2AD_VARIANTS(void, h2ad_store_row, (const h2ad_row *row, size_t count, float *samples));
H2AD_VARIANTS(void, h2ad_convert_row,
              (const h2ad_row *row, size_t count, const h2ad_receiver *receiver, int bits,
               int16_t *samples));

#endif
