/* A model of a receiver: scene, phase shifters, combiners, noise, channel gains and ADC.
 *
 * It keeps the core's rules: no heap, no global state, and the same bits on every target. Every
 * random number is a function of a seed, a block index and its place in the block. */
#ifndef H2AD_FRONTEND_H
#define H2AD_FRONTEND_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { H2AD_NO_FAULT = -1 };

/* One piece of hardware. Each error is drawn once, from `seed`, uniformly within plus or minus the
 * figure given. A vector sensor has no antennas or shifters, and only a line array has groups. */
typedef struct h2ad_flaws {
    uint64_t seed;
    uint64_t unit; /* units of one seed are drawn independently */
    double antenna_gain_db, antenna_phase_deg;
    int shifter_bits;                          /* 0 for any phase; at most 16 */
    double shifter_gain_db, shifter_phase_deg; /* differ from code to code */
    double group_phase_deg;                    /* each group's local oscillator */
    double channel_gain_db, channel_phase_deg; /* act on signal and noise alike */
    int adc_bits;                              /* 2 to 16 for int16 samples; 0 for complex64 */
    double dc_offset;                          /* of I and of Q, as a share of full scale */
    double iq_gain_db, iq_phase_deg;           /* of Q against I */
    /* Faults, each H2AD_NO_FAULT or an index from 0. */
    int dead_channel;     /* passes neither signal nor noise */
    int stuck_shifter;    /* this antenna's stays at code 0 */
    int swap_channels[2]; /* these two subarrays' cables are exchanged */
} h2ad_flaws;

/* Perfect hardware with no ADC. Start from this: zeros would name faults at index 0. */
h2ad_flaws h2ad_no_flaws(void);

typedef enum h2ad_waveform {
    H2AD_GAUSSIAN = 0,
    H2AD_TONE,
    H2AD_QPSK,        /* a symbol a snapshot */
    H2AD_QAM16,       /* likewise */
    H2AD_SHAPED_QPSK, /* root-raised-cosine pulses of roll-off 0.35, four snapshots a symbol */
    H2AD_FM,          /* of a smooth random message; 0.06 cycles a snapshot rms */
} h2ad_waveform;

#if defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define H2AD_LAST_WAVEFORM H2AD_QPSK /* a microcontroller has no flash for the others */
#else
#define H2AD_LAST_WAVEFORM H2AD_FM
#endif

typedef struct h2ad_emitter {
    h2ad_direction direction; /* at the middle of the block */
    h2ad_direction travel;    /* how far it moves from the block's start to its end */
    double snr_db;            /* at one antenna */
    double gamma, eta;        /* polarization in degrees, for a vector sensor */
    h2ad_waveform waveform;
    double frequency; /* a tone's, in cycles a snapshot, from -0.5 to 0.5 */
    /* With the scene's first emitter; a magnitude of 1 is a fully coherent echo. */
    double correlation_re, correlation_im;
    /* The test tone: fed to every antenna in phase, whatever the direction and polarization. */
    bool injected;
    bool one_channel; /* an injected signal reaches only the antennas of `channel` */
    int channel;
} h2ad_emitter;

/* What one block sees. Zeros are noise alone, of power 1 in each channel. */
typedef struct h2ad_scene {
    uint64_t seed;
    uint64_t block; /* below 2^48 */
    int sources;    /* at most H2AD_MAX_SOURCES */
    const h2ad_emitter *emitters;
    bool noise_free;
    /* The ADC's full scale is 1, so this is also the noise's level in dBFS. */
    double gain_db;
    /* In place of `gain_db`, put the strongest channel 12 dB under full scale. */
    bool automatic_gain;
} h2ad_scene;

typedef struct h2ad_frontend h2ad_frontend;

/* NULL if this valid array can have these flaws, or else a sentence that names the cause. */
const char *h2ad_flaws_refusal(const h2ad_array *array, const h2ad_flaws *flaws);

/* For a valid array: 16 bytes an antenna and 32 a channel. */
size_t h2ad_frontend_bytes(const h2ad_array *array);
/* For scenes of up to `sources`: 4 KB, and for each source 1 KB and 8 bytes a channel. */
size_t h2ad_frontend_scratch_bytes(const h2ad_array *array, int sources);

/* Build a front end in `memory`, which must then stay in place. The shifters start at the array's
 * phases. The array's calibration gives the channels' gains, unless `flaws` has gain or phase
 * errors of its own, of which a calibration is only a measurement. */
h2ad_error h2ad_frontend_init(const h2ad_array *array, const h2ad_flaws *flaws, h2ad_isa isa,
                              void *memory, size_t bytes, h2ad_frontend **frontend);

/* What makes antennas, or channels' noise, depend on each other. Like flaws, they are drawn from
 * the flaws' seed and unit. Zeros are none. */
typedef struct h2ad_effects {
    /* The share of an antenna's signal, in amplitude, that the nearest one hears too. It falls with
     * the distance, lags as a wave does, and differs by a fifth from pair to pair. */
    double coupling;
    /* Each antenna's gain and phase change with the direction, by up to plus or minus these. */
    double pattern_gain_db, pattern_phase_deg;
    double noise_db;          /* each channel's noise power is within plus or minus this */
    double noise_correlation; /* that of channels k apart is this to the power k */
} h2ad_effects;

/* NULL if this valid array can have these effects, or else a sentence that names the cause. */
const char *h2ad_effects_refusal(const h2ad_array *array, const h2ad_effects *effects);
size_t h2ad_effects_bytes(const h2ad_array *array, const h2ad_effects *effects);
/* What they add to h2ad_frontend_scratch_bytes(). */
size_t h2ad_effects_scratch_bytes(const h2ad_frontend *frontend);

/* Add effects to a front end, in `memory`, which must then stay in place. That of a general array
 * captures nothing without this call, and its description must stay in place too. A program that
 * never makes the call links none of their code. */
h2ad_error h2ad_frontend_add_effects(h2ad_frontend *frontend, const h2ad_effects *effects,
                                     void *memory, size_t bytes);

/* Set one antenna's shifter to its code nearest `phase_rad`. Code k is 2 pi k / 2^bits. */
h2ad_error h2ad_frontend_set_phase(h2ad_frontend *frontend, int antenna, double phase_rad);

/* What was drawn for one channel. */
typedef struct h2ad_receiver {
    double gain_re, gain_im; /* what a calibration would measure */
    /* The ADC converts I + i_offset, and q_gain Q + q_leak I + q_offset. */
    float i_offset, q_offset, q_gain, q_leak;
} h2ad_receiver;

/* One for each channel. */
const h2ad_receiver *h2ad_frontend_receivers(const h2ad_frontend *frontend);

/* Fill `samples` with one block, channel after channel, I before Q: left-justified int16 if there
 * is an ADC, or else floats. Threads may share a front end, but not scratch. */
h2ad_error h2ad_frontend_capture(const h2ad_frontend *frontend, const h2ad_scene *scene,
                                 size_t snapshots, void *scratch, size_t bytes, void *samples);

/* The columns that h2ad_frontend_wishart() writes: at most the channels plus the sources. */
size_t h2ad_wishart_columns(const h2ad_frontend *frontend, int sources, uint64_t snapshots);

/* Fill `factor`, laid out as a block of floats, so that its covariance has the distribution of
 * that of a block of `snapshots`. It takes still Gaussian sources and no ADC. */
h2ad_error h2ad_frontend_wishart(const h2ad_frontend *frontend, const h2ad_scene *scene,
                                 uint64_t snapshots, void *scratch, size_t bytes, float *factor);

/* For random scenes: a block's `index`th number in (0, 1), independent of its signals and noise. */
double h2ad_scene_uniform(uint64_t seed, uint64_t block, uint32_t index);
/* A polarization, in degrees, uniform on the Poincare sphere. */
void h2ad_scene_polarization(uint64_t seed, uint64_t block, int source, double *gamma, double *eta);

#ifdef __cplusplus
}
#endif
#endif
