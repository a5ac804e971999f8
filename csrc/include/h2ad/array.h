/* The description of a sensor: a hybrid line array, a vector sensor, or any other array. */
#ifndef H2AD_ARRAY_H
#define H2AD_ARRAY_H

#include "h2ad/covariance.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum h2ad_kind { H2AD_LINE_ARRAY = 0, H2AD_VECTOR_SENSOR, H2AD_GENERAL_ARRAY } h2ad_kind;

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

/* The fields are Ex, Ey, Ez, Hx, Hy and Hz, numbered from 0. */
typedef struct h2ad_vector_sensor {
    bool polarization_known; /* and shared by all sources */
    double gamma, eta;       /* degrees */
    bool physical_h;  /* the H channels have the physical sign, opposite to the literature's */
    uint8_t channels; /* 3 to 6; or 0 for all the fields, in order */
    uint8_t fields[H2AD_VECTOR_CHANNELS]; /* each channel's */
} h2ad_vector_sensor;

/* The directions in which a general array looks, in degrees: azimuth from +x toward +y, and
 * elevation above the x-y plane. */
typedef struct h2ad_view {
    int angles;          /* 2; or 1, for the azimuth at elevation[0] */
    double azimuth[2];   /* {least, most}, at most 360 apart */
    double elevation[2]; /* {least, most} */
    /* A unit vector across a plane that holds the antennas, whose two sides they hear alike; or
     * zeros. For one angle it is horizontal. */
    double normal[3];
    bool one_side;        /* the view is all that lies on the normal's side, whatever the ranges */
    double first_azimuth; /* results lie in the 360 degrees from here on */
} h2ad_view;

/* Antennas at any places, behind any combiner; or a table of responses, which has no antennas and
 * only a pattern. An antenna at p sees a source in the direction u as exp(+j 2 pi (p - m) . u),
 * where m is the mean of the positions. Each belongs to one feed, which is a weighted sum, and
 *
 *     response = coupling * combiner * feeds + pattern * terms(u).
 *
 * Matrices lie row by row. Any part may be left NULL. */
typedef struct h2ad_general_array {
    int channels, antennas, feeds;
    const double *positions;                 /* x, y and z of each antenna, in wavelengths */
    const int *feed;                         /* each antenna's; NULL for one each, in order */
    const double *weights_re, *weights_im;   /* each antenna's in its feed */
    const double *phases_rad;                /* a shifter multiplies by exp(-j phase) */
    const double *combiner_re, *combiner_im; /* channels by feeds; NULL if the feeds are those */
    /* Each channel has noise of its own, of one power. Otherwise each antenna has, and it passes
     * through the weights and the combiner. */
    bool channel_noise;
    const double *coupling_re, *coupling_im; /* channels by channels */
    const double *pattern_re, *pattern_im;   /* channels by h2ad_pattern_terms() */
    int pattern_order;
    /* The width and the height, in wavelengths, of an array whose beams are as narrow as the
     * pattern's. They set the search's grid. Zeros leave that to the antennas. */
    double pattern_aperture[2];
    h2ad_view view;
} h2ad_general_array;

typedef struct h2ad_array {
    h2ad_kind kind;
    h2ad_line_array line;
    h2ad_vector_sensor vector;
    /* Each channel's complex gain, which the estimators divide out; both NULL for none. */
    const double *calibration_re, *calibration_im;
    /* The rms relative error that is known to be left in the responses; 0 for unknown. */
    double error;
    /* Both are set by h2ad_array_of(). */
    const h2ad_general_array *general;
    const struct h2ad_kind_functions *functions;
} h2ad_array;

/* The array that `general` describes, which must stay in place until plans have been made of it.
 * Only a program that calls this links the code for general arrays. */
h2ad_array h2ad_array_of(const h2ad_general_array *general);

/* NULL for a valid array, or else a sentence that names the cause. */
const char *h2ad_array_refusal(const h2ad_array *array);

/* The rest take a valid array. */
int h2ad_array_channels(const h2ad_array *array);
/* Those that can have a shifter: none for a vector sensor or a table. */
int h2ad_array_antennas(const h2ad_array *array);
/* The runs of channels that share a phase reference. */
h2ad_layout h2ad_array_layout(const h2ad_array *array);
int h2ad_line_channels(const h2ad_line_array *line);
int h2ad_line_antennas(const h2ad_line_array *line);

/* Each channel's response to a unit source at u = sin(theta), subarray gain included, and its
 * derivative by u, unless `slope_re` is NULL. The phase reference is antenna 0. */
void h2ad_line_steering(const h2ad_line_array *line, double u, double *re, double *im,
                        double *slope_re, double *slope_im);

/* A pattern is a series in real terms whose mean square is 1, by rising order. For one angle they
 * are 1, then the cosine and the sine of each multiple of the azimuth. For two they are the
 * spherical harmonics, and those of one degree follow that same sequence. */
int h2ad_pattern_terms(int angles, int order);
void h2ad_pattern_basis(int angles, int order, double azimuth, double elevation, double *terms);

/* Each channel's response to a unit source, by the equation above. `work` holds 2 (antennas +
 * feeds + channels) doubles. */
void h2ad_general_steering(const h2ad_general_array *general, double azimuth, double elevation,
                           double *work, double *re, double *im);

#ifdef __cplusplus
}
#endif
#endif
