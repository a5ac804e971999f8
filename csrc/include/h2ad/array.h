/* The description of a sensor: a hybrid line array or a vector sensor. */
#ifndef H2AD_ARRAY_H
#define H2AD_ARRAY_H

#include "h2ad/covariance.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum h2ad_kind { H2AD_LINE_ARRAY = 0, H2AD_VECTOR_SENSOR } h2ad_kind;

/* Groups lie end to end, and channels are numbered along the line. Antenna n sees
 * exp(+j 2 pi spacing n sin(theta)); a subarray of M outputs sum(exp(-j phase[n]) signal[n]) /
 * sqrt(M). */
typedef struct h2ad_line_array {
    int groups;
    int subarray_size[H2AD_MAX_GROUPS]; /* M_q */
    int subarrays[H2AD_MAX_GROUPS];     /* K_q: the group's channels */
    double spacing;                     /* wavelengths */
    const double *phases_rad;           /* one an antenna; NULL for zeros */
    bool coherent;                      /* the groups share a phase reference */
} h2ad_line_array;

/* Channels Ex, Ey, Ez, Hx, Hy, Hz. */
typedef struct h2ad_vector_sensor {
    bool polarization_known; /* and shared by all sources */
    double gamma, eta;       /* degrees */
    bool physical_h; /* the H channels have the physical sign, opposite to the literature's */
} h2ad_vector_sensor;

typedef struct h2ad_array {
    h2ad_kind kind;
    h2ad_line_array line;
    h2ad_vector_sensor vector;
    /* Each channel's complex gain, which the estimators divide out; both NULL for none. */
    const double *calibration_re, *calibration_im;
} h2ad_array;

/* NULL for a valid array, or else a sentence that names the cause. */
const char *h2ad_array_refusal(const h2ad_array *array);

/* The rest take a valid array. */
int h2ad_array_channels(const h2ad_array *array);
/* The runs of channels that share a phase reference. */
h2ad_layout h2ad_array_layout(const h2ad_array *array);
int h2ad_line_channels(const h2ad_line_array *line);
int h2ad_line_antennas(const h2ad_line_array *line);

/* Each channel's response to a unit source at u = sin(theta), subarray gain included, and its
 * derivative by u, unless `slope_re` is NULL. The phase reference is antenna 0. */
void h2ad_line_steering(const h2ad_line_array *line, double u, double *re, double *im,
                        double *slope_re, double *slope_im);

#ifdef __cplusplus
}
#endif
#endif
