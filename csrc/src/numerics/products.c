#include "numerics/products.h"

#if !H2AD_VECTORISED
void h2ad_product(size_t padded, int rows, size_t stride, h2ad_split matrix, h2ad_split x,
                  h2ad_split out, bool conjugate, bool add) {
    if (H2AD_RINGS_ONLY) {
        h2ad_inline_product(padded, rows, stride, matrix, x, out, conjugate, add);
    } else if (conjugate) {
        h2ad_inline_product(padded, rows, stride, matrix, x, out, true, add);
    } else {
        h2ad_inline_product(padded, rows, stride, matrix, x, out, false, add);
    }
}
#endif
