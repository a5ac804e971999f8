/* The descent in single precision, which has twice the lanes. */
#define PACK_SINGLE
#include "vector/descent.h"

size_t H2AD_VARIANT(h2ad_coarse_descent_work)(void) {
    return sizeof(descent_work);
}

void H2AD_VARIANT(h2ad_coarse_descend)(const h2ad_vector_model *model, const h2ad_descent *descent,
                                       int sources, int count, h2ad_vector_fit *fits, void *work) {
    descend(model, descent, sources, count, fits, work);
}
