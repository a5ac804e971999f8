#include "numerics/form.h"

static void whitened_column(const h2ad_form *form, int k, h2ad_split column) {
    const h2ad_band *band = form->whitener;
    h2ad_clear(form->base.stride, column);
    for (int m = 0; m <= band->order && k + m < band->size; m++) {
        h2ad_plain_column(form, k + m, 0, form->work);
        h2ad_add_product(form->base.stride, 1, 0, form->work,
                         h2ad_split_at(band->diagonals, (size_t)m * band->size + k + m), column);
    }
    h2ad_band_adjoint(band, column);
}

void h2ad_weighted_column(const h2ad_form *form, int k, h2ad_split column) {
    if (form->muted && form->muted[k]) {
        h2ad_clear(form->base.stride, column);
        return;
    }
    if (form->whitener) {
        whitened_column(form, k, column);
    } else {
        h2ad_plain_column(form, k, 0, column);
    }
    h2ad_mute(form->base.size, form->muted, column);
}
