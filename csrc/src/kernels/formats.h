/* What a vector holds, for simd_tiles.h and the files that include it. It is always a constant,
 * which inlining removes. */
#ifndef H2AD_FORMATS_H
#define H2AD_FORMATS_H

#include "kernels/kernels.h"

typedef enum format {
    INTS,    /* int16 samples, or their int32 sums */
    FLOATS,  /* complex64 */
    WIDENED, /* complex64, loaded as doubles */
    DOUBLES
} format;

#endif
