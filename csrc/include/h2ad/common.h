/* Limits, error codes and instruction sets: what every part of the core shares. */
#ifndef H2AD_COMMON_H
#define H2AD_COMMON_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* Two builds of one revision give the same bits from the same covariance. */
    H2AD_ARITHMETIC_REVISION = 2,

    H2AD_MAX_GROUPS = 16,
    H2AD_MAX_GROUP_CHANNELS = 256,
    H2AD_MAX_CHANNELS = 1024,
    H2AD_MAX_ANTENNAS = 16384,
    H2AD_MAX_SOURCES = 16,
    H2AD_MAX_ALIASES = 32,
    H2AD_MAX_DEAD = 8, /* channels that one result leaves out */
    H2AD_VECTOR_CHANNELS = 6,
    /* 2^22 products of 2^31 fill a double's 53 bits. */
    H2AD_MAX_EXACT_SNAPSHOTS = 1 << 22
};

/* A board of few channels saves RAM with a lower limit. Every file must then see the same one. */
#ifdef H2AD_FEWER_SOURCES
#define H2AD_MAX_SOURCES H2AD_FEWER_SOURCES
#endif

typedef enum h2ad_error {
    H2AD_SUCCESS = 0,
    H2AD_ERROR_ARGUMENT,   /* a null pointer, or a number out of range */
    H2AD_ERROR_ARRAY,      /* h2ad_array_refusal() says why */
    H2AD_ERROR_OPTIONS,    /* h2ad_plan_refusal() says why */
    H2AD_ERROR_MEMORY,     /* less memory than the size function asked for */
    H2AD_ERROR_SHAPE,      /* the data has not the array's channels, or no snapshots */
    H2AD_ERROR_NOT_FINITE, /* NaN or infinity in the data */
    H2AD_ERROR_COVARIANCE, /* a matrix that no samples could give */
    H2AD_ERROR_CONVERGENCE,
    H2AD_ERROR_UNSUPPORTED /* the method or the processor cannot do this */
} h2ad_error;

const char *h2ad_error_message(h2ad_error error);

typedef enum h2ad_isa {
    H2AD_ISA_GENERIC = 0,
    H2AD_ISA_AVX2,
    H2AD_ISA_AVX512,
    H2AD_ISA_NEON,
    H2AD_ISA_ARM_DSP, /* Cortex-M4 and M7 */
    H2AD_ISA_COUNT
} h2ad_isa;

/* Whether this build holds the instruction set and this processor runs it. */
bool h2ad_isa_available(h2ad_isa isa);
h2ad_isa h2ad_isa_best(void);
const char *h2ad_isa_name(h2ad_isa isa);

#ifdef __cplusplus
}
#endif
#endif
