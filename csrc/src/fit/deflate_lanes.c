/* Taking a model's sources out of a look. */
#include "fit/fit.h"

/* x -= share U U^H x, with the first `rank` columns of U. */
static void remove_span(const h2ad_form *form, int rank, double share, h2ad_split x) {
    double re[H2AD_MAX_SOURCES];
    double im[H2AD_MAX_SOURCES];
    const h2ad_split along = {re, im};
    h2ad_dots(form->base.stride, rank, form->u, x, along);
    for (int i = 0; i < rank; i++) {
        re[i] *= -share;
        im[i] *= -share;
    }
    h2ad_add_product(form->base.stride, rank, form->base.stride, form->u, along, x);
}

/* Column i of U, where J = I - U U^H, by Sherman and Morrison's update. Returns the ridge plus
 * a^H J a, for the J before. */
static double extend_basis(const h2ad_form *form, int i, h2ad_split response, double ridge) {
    const size_t stride = form->base.stride;
    const h2ad_split u = h2ad_split_at(form->u, i * stride);
    const double whole = h2ad_dot(stride, response, response).re;
    h2ad_copy(stride, response, u);
    remove_span(form, i, 1.0, u);
    const double square = h2ad_max(h2ad_dot(stride, response, u).re, 0.0) + (ridge + 1e-13 * whole);
    const double scale = 1.0 / sqrt(square);
    for (size_t block = 0; block < stride; block += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            u.re[block + l] *= scale;
            u.im[block + l] *= scale;
        }
    }
    return square;
}

/* J R J = R - U Y^H - Y U^H, where Y = R U - U M / 2 and M = U^H R U. Returns the trace of M. */
static double fill_image(const h2ad_form *form) {
    double explained = 0.0;
    for (size_t j = 0; j < (size_t)form->rank; j++) {
        const h2ad_split u = h2ad_split_at(form->u, j * form->base.stride);
        const h2ad_split y = h2ad_split_at(form->y, j * form->base.stride);
        h2ad_apply(&form->base, u, y);
        explained += h2ad_dot(form->base.stride, u, y).re;
        remove_span(form, form->rank, 0.5, y);
    }
    return explained;
}

h2ad_deflation H2AD_VARIANT(h2ad_deflate)(const h2ad_problem *problem, const h2ad_model *model,
                                          int look, h2ad_form forms[2]) {
    const h2ad_hermitian *data = &problem->data[look];
    const h2ad_scan_space *space = &problem->scan;
    const h2ad_band *whitener = problem->whiteners ? &problem->whiteners[look] : NULL;
    forms[0] = forms[1] = (h2ad_form){*data,
                                      model->count,
                                      space->u,
                                      space->y,
                                      whitener,
                                      space->spare,
                                      h2ad_dead_in(problem, look)};
    forms[1].base = (h2ad_hermitian){.stride = data->stride, .size = data->size};
    forms[1].y = H2AD_NO_SPLIT;
    double determinant = 1.0;
    for (int i = 0; i < model->count; i++) {
        const h2ad_arrival *source = &model->source[i];
        h2ad_respond(problem, look, source->place, space->spare, H2AD_NO_SPLIT);
        const double square = extend_basis(forms, i, space->spare, 1.0 / source->power);
        determinant = h2ad_min(determinant * square * source->power, 1e250);
    }
    return (h2ad_deflation){fill_image(forms), determinant};
}

double H2AD_VARIANT(h2ad_likeness)(const h2ad_problem *problem, h2ad_place a, h2ad_place b,
                                   bool mirrored) {
    const h2ad_manifold *manifold = problem->manifold;
    const h2ad_split first = problem->fit.product;
    const h2ad_split second = problem->fit.error;
    double whole = 1e-100;
    double explained = 0.0;
    for (int look = 0; look < manifold->layout.apertures; look++) {
        const size_t padded = h2ad_look_entries(manifold, look);
        manifold->respond(manifold, look, a, first, H2AD_NO_SPLIT);
        manifold->respond(manifold, look, b, second, H2AD_NO_SPLIT);
        /* With its parts exchanged, a vector is j times its conjugate. */
        const h2ad_complex product =
            h2ad_dot(padded, mirrored ? (h2ad_split){first.im, first.re} : first, second);
        whole += h2ad_dot(padded, first, first).re;
        explained += (product.re * product.re + product.im * product.im) /
                     (h2ad_dot(padded, second, second).re + 1e-100);
    }
    return explained / whole;
}
