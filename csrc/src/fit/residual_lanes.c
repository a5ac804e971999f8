/* Taking a model's sources out of the covariance, and describing what is left. */
#include "fit/fit.h"

#include "numerics/scalar.h"

/* Of the wide code's false peaks, none explains this share of a source's energy. */
static const double ALIKE = 0.35;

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

/* Column i of U, where J = I - U U^H: Sherman and Morrison's update, which at infinite power is a
 * step of Gram and Schmidt. Returns the ridge plus a^H J a, for the J before. */
static double extend_basis(const h2ad_form *form, int i, h2ad_split response, double ridge) {
    const h2ad_split u = h2ad_split_at(form->u, i * form->base.stride);
    const double whole = h2ad_dot(form->base.stride, response, response).re;
    h2ad_copy(form->base.stride, response, u);
    remove_span(form, i, 1.0, u);
    double square = h2ad_dot(form->base.stride, response, u).re;
    if (ridge == 0.0 && square < 1e-3 * whole) {
        remove_span(form, i, 1.0, u);
        square = h2ad_dot(form->base.stride, u, u).re;
    }
    square = h2ad_max(square, 0.0) + (ridge == 0.0 ? 0.0 : ridge + 1e-13 * whole);
    const double scale = square > 1e-20 * whole + 1e-100 ? 1.0 / sqrt(square) : 0.0;
    for (size_t block = 0; block < form->base.stride; block += H2AD_LANES) {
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

h2ad_deflation H2AD_VARIANT(h2ad_deflate)(const h2ad_search *search, const h2ad_model *model,
                                          int aperture, bool fully, h2ad_form forms[2]) {
    const h2ad_hermitian *data = &search->data[aperture];
    const int rank = fully ? h2ad_min_int(model->count, data->size) : model->count;
    /* A scan is for one more source, so only a residual can have them all. */
    const h2ad_split u = fully ? search->fit.responses : search->scan.u;
    const h2ad_split y = fully ? search->fit.slopes : search->scan.y;
    const h2ad_split response = fully ? search->fit.product : search->scan.sweep.work;
    forms[0] = (h2ad_form){*data, rank, u, y};
    forms[1] =
        (h2ad_form){.base = {.stride = data->stride, .size = data->size}, .rank = rank, .u = u};
    double determinant = 1.0;
    for (int i = 0; i < rank; i++) {
        const h2ad_arrival *wave = &model->wave[i];
        search->manifold->respond(search->manifold, aperture, wave->place, response, H2AD_NO_SPLIT);
        const double square = extend_basis(forms, i, response, fully ? 0.0 : 1.0 / wave->power);
        determinant = h2ad_min(determinant * square * wave->power, 1e250);
    }
    return (h2ad_deflation){fill_image(forms), determinant};
}

/* The trace of a form, that of its square, and the sum of its diagonal's squares. */
static void moments(const h2ad_form *form, int channels, h2ad_split column, double sums[3]) {
    double squares[H2AD_LANES] = {0};
    sums[0] = sums[2] = 0.0;
    for (int k = 0; k < channels; k++) {
        const size_t first = (size_t)k / H2AD_LANES * H2AD_LANES;
        h2ad_form_column(form, k, first, column);
        sums[0] += column.re[k];
        sums[2] += column.re[k] * column.re[k];
        for (size_t i = first; i < form->base.stride; i += H2AD_LANES) {
            const double copies = i == first ? 1.0 : 2.0;
            H2AD_EACH_LANE(l) {
                const double re = column.re[i + l];
                squares[l] += copies * (re * re + column.im[i + l] * column.im[i + l]);
            }
        }
    }
    sums[1] = h2ad_lane_sum(squares);
}

/* For white noise in d dimensions over T snapshots, the purity tr(R^2) / tr(R)^2 has the mean
 * (d + T) / (d T + 1), and a variance that gives the estimate of 1 / T here d^2 - 1 degrees of
 * freedom. */
static double inverse_snapshots(double purity, double d) {
    return h2ad_min((d * purity - 1.0) / (d - h2ad_min(purity, 1.0)), 1.0);
}

/* Sums over the apertures. */
typedef struct tally {
    double freedom;
    double excess; /* of 1 / T, weighted by the freedom and the squared noise level */
    double levels; /* the squared noise levels, weighted by the dimensions */
    int apertures;
} tally;

static void add_aperture(const h2ad_search *search, int a, int dimensions, const double sums[3],
                         h2ad_residual *residual, tally *t) {
    const double d = dimensions;
    const double energy = h2ad_max(sums[0], 1e-10 * search->trace * d / search->channels);
    const double chance = 1.0 / search->snapshots;
    const double level = energy / d;
    residual->dimensions += dimensions;
    residual->energy += energy;
    residual->aperture[a].energy = energy;
    /* White noise's own unevenness is known, but only to within a few parts in the channels. */
    const double channels = search->manifold->layout.channels[a];
    const double white = energy * (energy - level) * chance;
    residual->aperture[a].unevenness = sqrt(h2ad_max(sums[1] - energy * level - white, 0.0) +
                                            white * h2ad_min(2.0 / channels, 1.0));
    t->levels += energy * level;
    t->apertures++;
    if (dimensions > 1) {
        const double excess = inverse_snapshots(sums[1] / (energy * energy), d) - chance;
        t->freedom += d * d - 1.0;
        t->excess += (d * d - 1.0) * level * level * excess;
        const double square = energy * energy * h2ad_max(excess, 0.0) / (1.0 - chance + 1e-9);
        const double diagonal = sums[2] - energy * energy / channels;
        residual->structured += sqrt(square);
        residual->stray += sqrt(h2ad_max(square - diagonal, 0.0));
    }
}

static void conclude(const h2ad_search *search, const tally *t, h2ad_fit *fit) {
    h2ad_residual *residual = &fit->residual;
    const double chance = 1.0 / search->snapshots;
    const double noise = residual->energy / residual->dimensions;
    double doubt = 0.0;
    if (t->freedom > 0.0) {
        const double excess = t->excess / (t->freedom * noise * noise);
        const double spread = chance * sqrt(2.0 * (1.0 - chance * chance) / t->freedom) + 1e-12;
        residual->significant = excess > spread * (4.0 + 7.0 / sqrt(t->freedom));
        doubt = h2ad_max(excess - 2.0 * spread, 0.0);
    }
    /* One noise level serves all apertures, so any real difference between theirs is an error. */
    const double variance = t->levels / (residual->energy * noise) - 1.0;
    doubt += h2ad_max(variance - 4.0 * chance * (t->apertures - 1) / residual->dimensions, 0.0);
    residual->snapshots =
        h2ad_max(1.0 / (1.0 / h2ad_useful_snapshots(search, &fit->model) + doubt), 0.5);
}

void H2AD_VARIANT(h2ad_measure_residual)(const h2ad_search *search, h2ad_fit *fit) {
    h2ad_residual *residual = &fit->residual;
    tally t = {0.0, 0.0, 0.0, 0};
    *residual = (h2ad_residual){0};
    for (int a = 0; a < search->manifold->layout.apertures; a++) {
        const int channels = search->manifold->layout.channels[a];
        h2ad_form forms[2];
        H2AD_VARIANT(h2ad_deflate)(search, &fit->model, a, true, forms);
        if (channels > fit->model.count) {
            double sums[3];
            moments(forms, channels, search->fit.product, sums);
            add_aperture(search, a, channels - fit->model.count, sums, residual, &t);
        }
    }
    conclude(search, &t, fit);
}

/* The energy of the responses in the work space that those at `position` could explain. */
static double overlap(const h2ad_search *search, h2ad_place position) {
    const h2ad_manifold *manifold = search->manifold;
    const h2ad_split other = search->fit.product;
    double explained = 0.0;
    for (int a = 0; a < manifold->layout.apertures; a++) {
        const size_t padded = h2ad_look_entries(manifold, a);
        manifold->respond(manifold, a, position, other, H2AD_NO_SPLIT);
        const h2ad_complex product =
            h2ad_dot(padded, h2ad_split_at(search->fit.responses, a * manifold->widest), other);
        explained += (product.re * product.re + product.im * product.im) /
                     (h2ad_dot(padded, other, other).re + 1e-100);
    }
    return explained;
}

/* Put every aperture's response in the work space, and return their energy. */
static double hold_responses(const h2ad_search *search, h2ad_place position) {
    const h2ad_manifold *manifold = search->manifold;
    double whole = 1e-100;
    for (int a = 0; a < manifold->layout.apertures; a++) {
        const h2ad_split response = h2ad_split_at(search->fit.responses, a * manifold->widest);
        manifold->respond(manifold, a, position, response, H2AD_NO_SPLIT);
        whole += h2ad_dot(h2ad_look_entries(manifold, a), response, response).re;
    }
    return whole;
}

int H2AD_VARIANT(h2ad_next_look_alike)(const h2ad_search *search, const h2ad_peaks *peaks,
                                       int first, int after, double least) {
    const h2ad_peak *peak = peaks->peak;
    double whole = 0.0;
    for (int i = after + 1; i < peaks->count; i++) {
        if (peak[i].bound > least && peak[i].weight > ALIKE * peak[first].weight) {
            whole = whole > 0.0 ? whole : hold_responses(search, peak[first].place);
            if (overlap(search, peak[i].place) > ALIKE * whole) {
                return i;
            }
        }
    }
    return -1;
}
