/* What a vector holds, for simd_tiles.h and the files that include it. */
#ifndef H2AD_FORMATS_H
#define H2AD_FORMATS_H

#include "kernels/kernels.h"

typedef enum format {
    INTS,    /* int16 samples, or their int32 sums */
    FLOATS,  /* complex64 */
    WIDENED, /* complex64, loaded as doubles */
    DOUBLES
} format;

/* Every `format` is a constant, which inlining removes. */
#define INLINE __attribute__((always_inline)) static inline

#endif
