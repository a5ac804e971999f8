/* What an estimator supplies. A new one is one file that defines an h2ad_method, and one row in its
 * sensor's table. */
#ifndef H2AD_METHOD_H
#define H2AD_METHOD_H

#include "core/looks.h"
#include "h2ad/estimator.h"

/* Any call may take this many vectors of one look's length before its method runs. */
enum { H2AD_MEAN_WORK = 3 };

struct h2ad_plan {
    h2ad_array
        array; /* it keeps phases for a groupwise method; its calibration is in `correction` */
    h2ad_options options;
    h2ad_layout layout;
    int channels;
    h2ad_split correction;                /* the inverse of each channel's gain; NULL for none */
    const struct h2ad_whitener *whitener; /* for noise that a combiner colours; NULL for none */
    size_t scratch_bytes;
    const void *tables; /* the method's own */
};

/* A method's looks have the plan's layout, and it leaves them as it found them, to rounding. */
struct h2ad_method {
    const char *name;
    h2ad_kind kind;
    bool groupwise; /* reads each group's own covariance, even on a coherent array */
    bool general;   /* serves general arrays too */
    bool smooths;   /* takes the `smoothing` option */
    /* The most eigenvectors that it takes of a look. It shares them with the verdict. */
    uint8_t vectors;

    /* NULL if the method can serve this valid array with these options, or else the reason. */
    const char *(*refusal)(const h2ad_array *array, const h2ad_options *options);

    /* Take the method's tables from `memory` and return them, filled unless the arena only counts.
     * Take from `scratch`, which always only counts, the most that a call will. */
    const void *(*plan)(const h2ad_plan *plan, h2ad_arena *memory, h2ad_arena *scratch);

    /* `result` arrives with no sources and no aliases, and is sorted afterwards. */
    h2ad_error (*estimate)(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           h2ad_result *result);

    /* NULL for a method without a spectrum. */
    h2ad_error (*spectrum)(const h2ad_plan *plan, h2ad_looks *looks, h2ad_arena scratch,
                           const h2ad_direction *directions, size_t count, double *level_db);
};

/* The looks that this method reads of a valid array. */
h2ad_layout h2ad_method_layout(const h2ad_array *array, const h2ad_method *method);

#endif
