/* What the parts of the front end share. */
#ifndef H2AD_FRONTEND_MODEL_H
#define H2AD_FRONTEND_MODEL_H

#include "base/arena.h"
#include "h2ad/elementary.h"
#include "numerics/products.h"
#include "numerics/scalar.h"
#include "rows.h"

/* The effects, as functions that share `scratch_bytes` of their own. Either may be null. */
typedef struct h2ad_effect_stages {
    size_t scratch_bytes;
    const void *tables;
    /* Each channel's response, ahead of its cable, in the scratch. */
    h2ad_split (*respond)(const h2ad_frontend *frontend, const h2ad_emitter *emitter,
                          h2ad_direction direction, void *scratch);
    /* Turn white noise into a channel's own. Call it for each channel in turn. */
    void (*colour)(const h2ad_frontend *frontend, int channel, size_t count, void *scratch,
                   h2ad_row *noise);
    const double *noise_power; /* each channel's, with `colour` */
} h2ad_effect_stages;

struct h2ad_frontend {
    h2ad_array array; /* without its phases and calibration */
    h2ad_flaws flaws;
    h2ad_isa isa;
    int channels, antennas;
    h2ad_split weights; /* each antenna with its shifter, as one complex gain */
    h2ad_receiver *receivers;
    const h2ad_effect_stages *effects; /* null for none */
};

/* The random words of one part of the hardware, at one of its settings. */
static inline h2ad_words h2ad_draw(const h2ad_flaws *flaws, h2ad_stream stream, int part,
                                   uint64_t setting) {
    return h2ad_words_at(flaws->seed, flaws->unit, stream, part, setting);
}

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

static inline bool h2ad_plausible(double gain_db, double phase_deg) {
    return h2ad_within(gain_db, 0.0, 20.0) && h2ad_within(phase_deg, 0.0, 180.0);
}

/* Set responses[channel * sources + source] to what each ADC sees of each source's unit waveform,
 * at `progress` from -0.5 to 0.5 through the block. `scratch` is the effects'. */
void h2ad_scene_responses(const h2ad_frontend *frontend, const h2ad_scene *scene, double progress,
                          double gain, void *scratch, h2ad_sample *responses);

/* Snapshots `first` to `first + count` of a block of `snapshots`. */
typedef struct h2ad_run {
    uint64_t first, snapshots;
    size_t count;
    bool bartlett; /* draw the columns of a Wishart factor in place of snapshots */
} h2ad_run;

/* Each source's waveform, of power 1. */
void h2ad_scene_waveforms(h2ad_isa isa, const h2ad_scene *scene, const h2ad_run *run,
                          h2ad_word_rows *words, h2ad_row *waveforms);

/* That of a source past H2AD_QPSK, whose `words` have been drawn. */
void h2ad_modulate(const h2ad_scene *scene, const h2ad_run *run, int source,
                   const h2ad_word_rows *words, h2ad_row *row);

/* One channel's noise, of power 1. Two channels share `words`, so call it for each in turn. */
void h2ad_channel_noise(h2ad_isa isa, const h2ad_scene *scene, const h2ad_run *run, int channel,
                        h2ad_word_rows *words, h2ad_row *noise);

#endif
