/* One estimate from a series of looks: the codes of a schedule, the bins of a wide band, or both;
 * and the distances of near sources. It keeps the rules of estimator.h. A program that never calls
 * these links none of their code. */
#ifndef H2AD_SERIES_H
#define H2AD_SERIES_H

#include "h2ad/estimator.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { H2AD_MAX_CODES = 256, H2AD_MAX_BINS = 256, H2AD_MAX_SERIES_SOURCES = 8 };

typedef struct h2ad_series {
    int codes;
    /* A general array for each code, with the same antennas, channels and view. */
    const h2ad_array *arrays;
    /* NULL; or each code's array again, as the hybrid line along +y that it is. Its groups are then
     * looks of their own unless they are coherent, and it is scanned by FFT. */
    const h2ad_line_array *lines;
    double bandwidth; /* the sample rate over the centre frequency; 0 for narrowband */
    bool near_field;
} h2ad_series;

typedef struct h2ad_series_plan h2ad_series_plan;

/* Wavelengths from the middle of the antennas. Both are infinite for a far source. */
typedef struct h2ad_range {
    double distance, std;
} h2ad_range;

typedef struct h2ad_series_result {
    h2ad_result result;
    h2ad_range ranges[H2AD_MAX_SERIES_SOURCES]; /* one for each of its sources */
} h2ad_series_result;

/* NULL if they can be planned, or else a sentence that names the cause. The method of `options` is
 * not read. */
const char *h2ad_series_refusal(const h2ad_series *series, const h2ad_options *options);

/* For a valid series: the widest band that is still narrow to it, as `bandwidth` measures that. */
double h2ad_series_narrow_band(const h2ad_series *series);

/* As h2ad_plan_size() and h2ad_plan_init(). */
h2ad_error h2ad_series_plan_size(const h2ad_series *series, const h2ad_options *options,
                                 size_t *plan_bytes, size_t *scratch_bytes);
h2ad_error h2ad_series_plan_init(const h2ad_series *series, const h2ad_options *options,
                                 void *memory, size_t bytes, const h2ad_series_plan **plan);

/* `blocks` has one block for each code, and all have one length. */
h2ad_error h2ad_series_estimate(const h2ad_series_plan *plan, const h2ad_block *blocks,
                                void *scratch, size_t bytes, h2ad_series_result *result);

/* The same from a covariance for each code, all at one scale. A band that is split has none. */
h2ad_error h2ad_series_estimate_covariances(const h2ad_series_plan *plan,
                                            const h2ad_covariance *covariances, void *scratch,
                                            size_t bytes, h2ad_series_result *result);

/* What one source in each direction adds to the likelihood of a snapshot, in dB. */
h2ad_error h2ad_series_spectrum(const h2ad_series_plan *plan, const h2ad_block *blocks,
                                const h2ad_direction *directions, size_t count, void *scratch,
                                size_t bytes, double *level_db);

/* The Cramer-Rao bound, as in bound.h, for steady sources that fill the band evenly, and that many
 * `snapshots` a code. The plan must have room for the sources. For the near field it reads each
 * range's distance and sets its std; otherwise `ranges` may be NULL. */
h2ad_error h2ad_series_bound(const h2ad_series_plan *plan, int sources,
                             const h2ad_direction *directions, const double *snr, double snapshots,
                             void *scratch, size_t bytes, h2ad_direction *std, h2ad_range *ranges);

#ifdef __cplusplus
}
#endif
#endif
