#include "core/matrix.h"

void H2AD_VARIANT(h2ad_scale)(size_t count, double factor, double *values) {
    for (size_t i = 0; i < count; i++) {
        values[i] *= factor;
    }
}
