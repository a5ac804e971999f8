/* Estimators: an immutable plan, and scratch for each call, both in the caller's memory. Memory
 * needs no particular alignment. Threads may share a plan, but not scratch. */
#ifndef H2AD_ESTIMATOR_H
#define H2AD_ESTIMATOR_H

#include "h2ad/array.h"
#include "h2ad/covariance.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h2ad_method h2ad_method;
typedef struct h2ad_plan h2ad_plan;

/* Each kind of sensor's methods, the default first, ended by NULL. */
extern const h2ad_method *const h2ad_line_methods[];
extern const h2ad_method *const h2ad_vector_methods[];
extern const h2ad_method *const h2ad_general_methods[];

const char *h2ad_method_name(const h2ad_method *method);
/* NULL if `methods` has none of that name. */
const h2ad_method *h2ad_find_method(const h2ad_method *const *methods, const char *name);

typedef struct h2ad_options {
    const h2ad_method *method;
    h2ad_isa isa;
    int sources;   /* 0: count them */
    int smoothing; /* forward-backward smoothing window in channels; 0: none */
    /* The share of the sample rate that the noise fills, in (0, 1]. Detection and standard errors
     * count only this share of the snapshots as independent. */
    double noise_bandwidth;
    /* The magnitude at which I or Q counts as clipped. 0: for int16 the rail of any left-justified
     * ADC of 8 bits or more, and for floating point no limit. */
    double full_scale;
    /* Vector sensor: the sources' powers lie within this of the first one's; negative: unknown. */
    double power_spread_db;
    /* Vector sensor: prefer this field of view, as {minimum, maximum} degrees. */
    bool view_known;
    double view_azimuth[2], view_elevation[2];
    /* A constant is a source. Otherwise a mean that stands out is taken for the receiver's DC. */
    bool keep_dc;
} h2ad_options;

/* `method` with the best instruction set, counting the sources and assuming nothing. */
h2ad_options h2ad_default_options(const h2ad_method *method);

typedef enum h2ad_status {
    H2AD_STATUS_OK = 0,    /* believe it */
    H2AD_STATUS_AMBIGUOUS, /* other directions fit about as well */
    H2AD_STATUS_MISMATCH,  /* a signal that this array description does not explain */
    H2AD_STATUS_NO_SIGNAL
} h2ad_status;

const char *h2ad_status_name(h2ad_status status);

/* Why a status is not ok. The codes cross the wire, so new ones go at the end. */
typedef enum h2ad_reason {
    H2AD_REASON_NONE = 0,
    H2AD_REASON_NOISE,      /* nothing stands out from the noise */
    H2AD_REASON_CONSTANT,   /* only a constant does, as a receiver's DC would */
    H2AD_REASON_ALIAS,      /* other directions fit about as well */
    H2AD_REASON_COUNT,      /* so does another number of sources */
    H2AD_REASON_UNRESOLVED, /* a bearing's error is too wide for it to mean anything */
    H2AD_REASON_METHOD,     /* the method's bearing is not the likeliest one */
    H2AD_REASON_WIRING,     /* one source fits better, if the channels' phases are wrong */
    H2AD_REASON_GAINS,      /* the groups hear a source at the wrong strengths */
    H2AD_REASON_WAVEFRONT,  /* no directions explain the signal */
    H2AD_REASON_CROWDED,    /* there are more signals than the result has sources */
    H2AD_REASON_SLIP,       /* a channel has gained or lost samples; only a host says so */
    H2AD_REASON_BAND,       /* the calibration does not reach this frequency; likewise */
    H2AD_REASON_LAST = H2AD_REASON_BAND
} h2ad_reason;

const char *h2ad_reason_name(h2ad_reason reason);

/* Degrees. */
typedef struct h2ad_direction {
    double angle;     /* from broadside for a line array; azimuth for any other */
    double elevation; /* 0 for a line array */
} h2ad_direction;

typedef struct h2ad_source {
    h2ad_direction direction;
    h2ad_direction std; /* the standard error, from noise and from the array's own errors */
    double snr_db;
    double gamma, eta; /* polarization in degrees; 0 for a line array */
    /* The share of the variance that is the array's, and so is the same in every block. */
    double systematic;
} h2ad_source;

enum { H2AD_VECTOR_MAX_SOURCES = 5 };

/* Every number is finite. Entries past the counts are not set. */
typedef struct h2ad_result {
    h2ad_status status;
    int count;
    int alias_count;
    double clipped;                        /* share of the samples */
    h2ad_source sources[H2AD_MAX_SOURCES]; /* by ascending angle */
    h2ad_direction aliases[H2AD_MAX_ALIASES];
    h2ad_reason reason;
    int dead_count;
    uint16_t dead[H2AD_MAX_DEAD]; /* the channels that were left out, ascending */
    /* The share of each source's power that a vector sensor finds unpolarized. It is kept here, and
     * short, since a board has results on its stack. */
    float unpolarized[H2AD_VECTOR_MAX_SOURCES];
} h2ad_result;

/* NULL if the array and options can be planned, or else a sentence that names the cause. */
const char *h2ad_plan_refusal(const h2ad_array *array, const h2ad_options *options);

h2ad_error h2ad_plan_size(const h2ad_array *array, const h2ad_options *options, size_t *plan_bytes,
                          size_t *scratch_bytes);

/* Build a plan in `memory`, which must then stay in place. The plan copies all that it needs. */
h2ad_error h2ad_plan_init(const h2ad_array *array, const h2ad_options *options, void *memory,
                          size_t bytes, const h2ad_plan **plan);

/* The layout of the covariance that this plan reads. */
const h2ad_layout *h2ad_plan_layout(const h2ad_plan *plan);

h2ad_error h2ad_estimate(const h2ad_plan *plan, const h2ad_block *block, void *scratch,
                         size_t bytes, h2ad_result *result);

/* The covariance has the plan's layout, or one aperture of all channels, at any scale. */
h2ad_error h2ad_estimate_covariance(const h2ad_plan *plan, const h2ad_covariance *covariance,
                                    void *scratch, size_t bytes, h2ad_result *result);

/* The method's spectrum at `count` directions, in dB, up to an additive constant. Fails with
 * H2AD_ERROR_UNSUPPORTED for a method that has none. */
h2ad_error h2ad_spectrum(const h2ad_plan *plan, const h2ad_block *block,
                         const h2ad_direction *directions, size_t count, void *scratch,
                         size_t bytes, double *level_db);

#ifdef __cplusplus
}
#endif
#endif
