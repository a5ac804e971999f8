#include "h2ad/estimator.h"

#define LOOK_UP(names, code)                                                                       \
    ((size_t)(code) < sizeof(names) / sizeof((names)[0]) ? (names)[code] : "unknown")

const char *h2ad_isa_name(h2ad_isa isa) {
    static const char *const NAMES[] = {"generic", "avx2", "avx512", "neon", "arm-dsp"};
    return LOOK_UP(NAMES, isa);
}

const char *h2ad_status_name(h2ad_status status) {
    static const char *const NAMES[] = {"ok", "ambiguous", "mismatch", "no-signal"};
    return LOOK_UP(NAMES, status);
}

const char *h2ad_reason_name(h2ad_reason reason) {
    static const char *const NAMES[] = {"none",       "noise",  "constant", "alias", "count",
                                        "unresolved", "method", "wiring",   "gains", "wavefront",
                                        "crowded",    "slip",   "band"};
    return LOOK_UP(NAMES, reason);
}

const char *h2ad_error_message(h2ad_error error) {
    static const char *const MESSAGES[] = {
        [H2AD_SUCCESS] = "success",
        [H2AD_ERROR_ARGUMENT] = "an argument is missing or out of range",
        [H2AD_ERROR_ARRAY] = "the array is not valid",
        [H2AD_ERROR_OPTIONS] = "the method cannot run with this array and these options",
        [H2AD_ERROR_MEMORY] = "too little memory was supplied",
        [H2AD_ERROR_SHAPE] = "the data is empty, or does not have the array's channels",
        [H2AD_ERROR_NOT_FINITE] = "the data is not finite: it holds NaN or infinity",
        [H2AD_ERROR_COVARIANCE] = "the covariance is not Hermitian and positive semi-definite",
        [H2AD_ERROR_CONVERGENCE] = "an iteration did not converge",
        [H2AD_ERROR_UNSUPPORTED] = "the method or the processor cannot do this",
    };
    return LOOK_UP(MESSAGES, error);
}
