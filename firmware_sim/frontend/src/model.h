/* What the parts of the front end share. */
#ifndef H2AD_FRONTEND_MODEL_H
#define H2AD_FRONTEND_MODEL_H

#include "base/arena.h"
#include "h2ad/elementary.h"
#include "numerics/products.h"
#include "numerics/scalar.h"
#include "rows.h"

struct h2ad_frontend {
    h2ad_array array; /* without its phases and calibration */
    h2ad_flaws flaws;
    h2ad_isa isa;
    int channels, antennas;
    h2ad_split weights; /* each antenna with its shifter, as one complex gain */
    h2ad_receiver *receivers;
};

static inline h2ad_complex h2ad_turned(double turns) {
    h2ad_complex unit;
    h2ad_cis(turns, &unit.re, &unit.im);
    return unit;
}

static inline double h2ad_amplitude(double decibels) {
    return decibels == 0.0 ? 1.0 : h2ad_exp(decibels / (2.0 * H2AD_DB_PER_NEPER));
}

/* False for NaN. */
static inline bool h2ad_within(double x, double least, double most) {
    return x >= least && x <= most;
}

/* Set responses[channel * sources + source] to what each ADC sees of each source's unit waveform,
 * at `progress` from -0.5 to 0.5 through the block. */
void h2ad_scene_responses(const h2ad_frontend *frontend, const h2ad_scene *scene, double progress,
                          double gain, h2ad_sample *responses);

/* Snapshots `first` to `first + count` of a block of `snapshots`. */
typedef struct h2ad_run {
    uint64_t first, snapshots;
    size_t count;
    bool bartlett; /* draw the columns of a Wishart factor in place of snapshots */
} h2ad_run;

/* Each source's waveform, of power 1. */
void h2ad_scene_waveforms(h2ad_isa isa, const h2ad_scene *scene, const h2ad_run *run,
                          h2ad_word_rows *words, h2ad_row *waveforms);

/* One channel's noise, of power 1. Two channels share `words`, so call it for each in turn. */
void h2ad_channel_noise(h2ad_isa isa, const h2ad_scene *scene, const h2ad_run *run, int channel,
                        h2ad_word_rows *words, h2ad_row *noise);

#endif
