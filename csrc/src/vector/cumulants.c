/* The block is cut into pieces, which go by turns to two halves. What the halves' cumulants share
 * is signal, and what parts them measures the error, whatever the modulation and its bandwidth. */
#include "vector/cumulants.h"

#include "core/block.h"
#include "decide/policy.h"
#include "numerics/scalar.h"

enum {
    N = H2AD_FIELDS,
    M = H2AD_PRODUCTS,
    LEAST_PIECES = 8,
    BEAM_PIECES = 4,
    LEAST_SNAPSHOTS = 200
};

/* Of an entry over one snapshot, for white Gaussian samples: 2! orders on either side. */
#define GAUSSIAN_VARIANCE 4.0

/* A beam's is taken for no less than this, which is that of a steady envelope 19 dB over noise. */
#define LEAST_BEAM_VARIANCE 0.025

typedef struct square {
    double re[M][M], im[M][M];
} square;

typedef struct moments {
    square fourth;
    h2ad_fields second;
    double pseudo_re[M], pseudo_im[M]; /* the products' own sums */
    double snapshots;
} moments;

typedef struct workspace {
    h2ad_piece piece;
    h2ad_whitening whitening;
    moments part, halves[2];
} workspace;

void h2ad_take_cumulant_scratch(h2ad_arena *scratch) {
    h2ad_take(scratch, sizeof(workspace));
}

static const uint8_t FIRST[M] = {0, 1, 1, 2, 2, 2, 3, 3, 3, 3, 4, 4, 4, 4, 4, 5, 5, 5, 5, 5, 5};
static const uint8_t SECOND[M] = {0, 0, 1, 0, 1, 2, 0, 1, 2, 3, 0, 1, 2, 3, 4, 0, 1, 2, 3, 4, 5};

static double orders(int product) {
    return FIRST[product] == SECOND[product] ? 1.0 : 2.0;
}

/* A_ik A_jl + A_il A_jk, for the products (i, j) and (k, l). */
static void pair_up(const h2ad_fields *matrix, square *out) {
    const double *re = matrix->re, *im = matrix->im;
    for (int a = 0; a < M; a++) {
        for (int b = 0; b < M; b++) {
            const int ik = FIRST[a] * N + FIRST[b], jl = SECOND[a] * N + SECOND[b];
            const int il = FIRST[a] * N + SECOND[b], jk = SECOND[a] * N + FIRST[b];
            out->re[a][b] = re[ik] * re[jl] - im[ik] * im[jl] + re[il] * re[jk] - im[il] * im[jk];
            out->im[a][b] = re[ik] * im[jl] + im[ik] * re[jl] + re[il] * im[jk] + im[il] * re[jk];
        }
    }
}

static bool factor(const h2ad_vector_model *model, h2ad_cumulants *cumulants) {
    const h2ad_fields adjoint = h2ad_fields_adjoint(&model->root);
    cumulants->factor = model->root;
    h2ad_fields_multiply(&model->root, &adjoint, &cumulants->whitener);
    return h2ad_fields_whitener(&cumulants->whitener);
}

/* From the block's own channels and scale to the model's whitened fields. */
static bool find_whitening(const h2ad_plan *plan, const h2ad_looks *looks,
                           const h2ad_vector_model *model, const h2ad_fields *whitener,
                           h2ad_whitening *whitening) {
    const h2ad_block *block = looks->block;
    const size_t n = (size_t)block->channels;
    h2ad_fields sums, fields = {{0.0}, {0.0}};
    h2ad_covariance raw = {.layout = plan->layout, .re = sums.re, .im = sums.im};
    h2ad_field_vector mean = {{0.0}, {0.0}};
    double scale = 1.0, power = 0.0;
    if (h2ad_covariance_any_scale(plan->options.isa, block, &raw, &scale, H2AD_NO_SPLIT)) {
        return false;
    }
    if (looks->centred) {
        H2AD_DISPATCH(plan->options.isa, h2ad_sum_channels)(block, -1.0 / raw.snapshots,
                                                            (h2ad_split){mean.re, mean.im});
    }
    for (size_t c = 0; c < n; c++) {
        const int field = h2ad_vector_field(&plan->array.vector, (int)c);
        const double gain = h2ad_field_sign(&plan->array.vector, field) * model->gain[field];
        const double re = plan->correction.re ? plan->correction.re[c] : 1.0;
        const double im = plan->correction.re ? plan->correction.im[c] : 0.0;
        const double dc_re = scale * mean.re[c], dc_im = scale * mean.im[c];
        fields.re[(size_t)field * N + c] = gain * re;
        fields.im[(size_t)field * N + c] = gain * im;
        power += (re * re + im * im) *
                 (sums.re[c * (n + 1)] / raw.snapshots - dc_re * dc_re - dc_im * dc_im);
    }
    scale *= sqrt(h2ad_covariance_trace(&looks->covariance)) / sqrt(power);
    for (int i = 0; i < H2AD_FIELD_PAIRS; i++) {
        fields.re[i] *= scale;
        fields.im[i] *= scale;
    }
    h2ad_fields_multiply(whitener, &fields, &whitening->matrix);
    whitening->offset = h2ad_fields_apply(&whitening->matrix, &mean);
    return h2ad_finite(scale);
}

static void add_scaled(size_t count, double factor, const double *values, double *sums) {
    for (size_t i = 0; i < count; i++) {
        sums[i] += factor * values[i];
    }
}

/* Add a piece's sums to a half. Return the sum of squares of its covariance, times its snapshots.
 */
static double add_piece(h2ad_isa isa, size_t count, workspace *work, moments *half) {
    moments *part = &work->part;
    const h2ad_block samples = {work->piece.samples, H2AD_INT16, N, count, H2AD_PIECE};
    const h2ad_block products = {work->piece.products, H2AD_INT16, M, count, H2AD_PIECE};
    h2ad_covariance second = {{1, {N}}, part->second.re, part->second.im, 0.0};
    h2ad_covariance fourth = {{1, {M}}, (double *)part->fourth.re, (double *)part->fourth.im, 0.0};
    (void)h2ad_covariance_compute(isa, &samples, &second);
    (void)h2ad_covariance_compute(isa, &products, &fourth);
    H2AD_DISPATCH(isa, h2ad_sum_channels)(&products, 1.0 / H2AD_PRODUCT_STEPS,
                                          (h2ad_split){part->pseudo_re, part->pseudo_im});
    const double step = 1.0 / (H2AD_SAMPLE_STEPS * H2AD_SAMPLE_STEPS);
    const double product_step = 1.0 / (H2AD_PRODUCT_STEPS * H2AD_PRODUCT_STEPS);
    add_scaled((size_t)M * M, product_step, fourth.re, (double *)half->fourth.re);
    add_scaled((size_t)M * M, product_step, fourth.im, (double *)half->fourth.im);
    add_scaled(H2AD_FIELD_PAIRS, step, second.re, half->second.re);
    add_scaled(H2AD_FIELD_PAIRS, step, second.im, half->second.im);
    add_scaled(M, 1.0, part->pseudo_re, half->pseudo_re);
    add_scaled(M, 1.0, part->pseudo_im, half->pseudo_im);
    half->snapshots += (double)count;
    double energy = 0.0;
    for (int i = 0; i < H2AD_FIELD_PAIRS; i++) {
        energy += second.re[i] * second.re[i] + second.im[i] * second.im[i];
    }
    return energy * step * step / (double)count;
}

/* Turn the fourth moments' sums into cumulants. */
static void take_out_gaussian(moments *half, square *paired) {
    const double share = 1.0 / half->snapshots, *re = half->pseudo_re, *im = half->pseudo_im;
    pair_up(&half->second, paired);
    for (int a = 0; a < M; a++) {
        for (int b = 0; b < M; b++) {
            const double gaussian_re = paired->re[a][b] + re[a] * re[b] + im[a] * im[b];
            const double gaussian_im = paired->im[a][b] + im[a] * re[b] - re[a] * im[b];
            half->fourth.re[a][b] = share * (half->fourth.re[a][b] - share * gaussian_re);
            half->fourth.im[a][b] = share * (half->fourth.im[a][b] - share * gaussian_im);
        }
    }
}

static void find_energy(h2ad_cumulants *cumulants) {
    cumulants->energy = 0.0;
    for (int a = 0; a < M; a++) {
        for (int b = 0; b < M; b++) {
            const double re = cumulants->re[a][b], im = cumulants->im[a][b];
            cumulants->energy += orders(a) * orders(b) * (re * re + im * im);
        }
    }
}

/* Set the cumulants to the mean of the first half's and this multiple of the second's. */
static void combine(const moments *halves, double sign, h2ad_cumulants *cumulants) {
    for (int a = 0; a < M; a++) {
        for (int b = 0; b < M; b++) {
            cumulants->re[a][b] =
                0.5 * (halves[0].fourth.re[a][b] + sign * halves[1].fourth.re[a][b]);
            cumulants->im[a][b] =
                0.5 * (halves[0].fourth.im[a][b] + sign * halves[1].fourth.im[a][b]);
        }
    }
    find_energy(cumulants);
}

/* Sum both halves. Return how many times more the pieces' covariances scatter than those of white
 * Gaussian samples would. */
static double gather(h2ad_isa isa, const h2ad_block *block, const h2ad_whitening *whitening,
                     workspace *work) {
    const size_t twice = 2 * (size_t)H2AD_PIECE,
                 needed = (block->snapshots + twice - 1) / twice * 2;
    const size_t pieces = needed > LEAST_PIECES ? needed : LEAST_PIECES;
    double scatter = 0.0;
    memset(work->halves, 0, sizeof work->halves);
    for (size_t i = 0, first = 0; i < pieces; i++) {
        const size_t count = (block->snapshots - first) / (pieces - i);
        H2AD_DISPATCH(isa, h2ad_fill_piece)(block, first, count, whitening, &work->piece);
        scatter += add_piece(isa, count, work, &work->halves[i % 2]);
        first += count;
    }
    for (int i = 0; i < H2AD_FIELD_PAIRS; i++) {
        const double re = work->halves[0].second.re[i] + work->halves[1].second.re[i];
        const double im = work->halves[0].second.im[i] + work->halves[1].second.im[i];
        scatter -= (re * re + im * im) / (double)block->snapshots;
    }
    return scatter / ((double)(pieces - 1) * block->channels * block->channels);
}

bool h2ad_observe_cumulants(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                            h2ad_cumulants *cumulants, h2ad_observation *observation) {
    workspace *work = h2ad_take(&scratch, sizeof *work);
    if (!looks->block || observation->snapshots < LEAST_SNAPSHOTS ||
        !factor(&observation->model, cumulants) ||
        !find_whitening(plan, looks, &observation->model, &cumulants->whitener, &work->whitening)) {
        return false;
    }
    const double scatter = gather(plan->options.isa, looks->block, &work->whitening, work);
    take_out_gaussian(&work->halves[0], &work->part.fourth);
    take_out_gaussian(&work->halves[1], &work->part.fourth);
    combine(work->halves, -1.0, cumulants);
    const int n = observation->model.channels, products = n * (n + 1) / 2;
    const double entries = products * products, snapshots = (double)looks->block->snapshots;
    /* Tones have next to no error, and the fit should not trust that. */
    const double variance =
        h2ad_max(cumulants->energy / entries, 0.25 * GAUSSIAN_VARIANCE / snapshots);
    combine(work->halves, 1.0, cumulants);
    /* The log of the two energies' ratio has a variance of 4 / entries, or twice that as the
     * entries' errors differ. */
    if (cumulants->energy <
        entries * variance * (1.0 + H2AD_SUSPECT_DEVIATES * sqrt(8.0 / entries))) {
        return false;
    }
    h2ad_set_snapshots(observation,
                       h2ad_min(observation->snapshots, snapshots / h2ad_max(scatter, 1.0)));
    cumulants->weight = 1.0 / (variance * observation->snapshots);
    cumulants->ridge = variance / h2ad_max(cumulants->energy, 1.0);
    cumulants->beam_count = 0;
    observation->model.cumulants = cumulants;
    return true;
}

static double likeness(const h2ad_field_vector *first, const h2ad_field_vector *second) {
    double re = 0.0, im = 0.0;
    for (int i = 0; i < N; i++) {
        re += first->re[i] * second->re[i] + first->im[i] * second->im[i];
        im += first->re[i] * second->im[i] - first->im[i] * second->re[i];
    }
    return re * re + im * im;
}

/* All of a beam on the wave but its scale. */
static h2ad_beam beam_on(const h2ad_vector_model *model, const h2ad_wave *wave) {
    const h2ad_cumulants *cumulants = model->cumulants;
    const h2ad_field_vector response = h2ad_model_response(model, wave);
    h2ad_beam beam = {.unit = h2ad_fields_apply(&cumulants->whitener, &response)};
    double *re = beam.unit.re, *im = beam.unit.im;
    const double length = sqrt(sqrt(likeness(&beam.unit, &beam.unit))) + DBL_MIN;
    for (int i = 0; i < N; i++) {
        re[i] /= length;
        im[i] /= length;
    }
    h2ad_fields folded; /* C (f f) */
    for (int a = 0; a < M; a++) {
        double sum_re = 0.0, sum_im = 0.0;
        for (int b = 0; b < M; b++) {
            const int k = FIRST[b], l = SECOND[b];
            const double both_re = orders(b) * (re[k] * re[l] - im[k] * im[l]);
            const double both_im = orders(b) * (re[k] * im[l] + im[k] * re[l]);
            sum_re += cumulants->re[a][b] * both_re - cumulants->im[a][b] * both_im;
            sum_im += cumulants->re[a][b] * both_im + cumulants->im[a][b] * both_re;
        }
        folded.re[FIRST[a] * N + SECOND[a]] = folded.re[SECOND[a] * N + FIRST[a]] = sum_re;
        folded.im[FIRST[a] * N + SECOND[a]] = folded.im[SECOND[a] * N + FIRST[a]] = sum_im;
    }
    h2ad_field_vector turned = beam.unit;
    for (int i = 0; i < N; i++) {
        turned.im[i] = -im[i];
    }
    beam.pull = h2ad_fields_apply(&folded, &turned);
    for (int i = 0; i < N; i++) {
        beam.kurtosis += re[i] * beam.pull.re[i] + im[i] * beam.pull.im[i];
    }
    const h2ad_fields adjoint = h2ad_fields_adjoint(&cumulants->whitener);
    turned = h2ad_fields_apply(&adjoint, &beam.unit);
    beam.hiss = h2ad_fields_apply(&cumulants->whitener, &turned);
    return beam;
}

void h2ad_form_beams(const h2ad_observation *observation, const h2ad_block *block, int sources,
                     const h2ad_vector_fit *fit, h2ad_arena scratch, h2ad_cumulants *cumulants) {
    const h2ad_isa isa = observation->options->isa;
    workspace *work = h2ad_take(&scratch, sizeof *work);
    h2ad_beam *beams = cumulants->beams;
    h2ad_beam_sums sums[H2AD_VECTOR_MAX_SOURCES] = {0};
    for (int k = 0; k < sources; k++) {
        beams[k] = beam_on(&observation->model, &fit->waves[k]);
    }
    /* A few pieces, spread over the block, measure a variance well enough. */
    const size_t stride = block->snapshots / BEAM_PIECES,
                 count = stride < H2AD_PIECE ? stride : H2AD_PIECE;
    for (size_t i = 0; i < BEAM_PIECES; i++) {
        H2AD_DISPATCH(isa, h2ad_fill_piece)(block, i * stride, count, &work->whitening,
                                            &work->piece);
        for (int k = 0; k < sources; k++) {
            H2AD_DISPATCH(isa, h2ad_sum_beam)(&work->piece, count, &beams[k].unit, &sums[k]);
        }
    }
    double variances[H2AD_VECTOR_MAX_SOURCES];
    for (int k = 0; k < sources; k++) {
        const double mean = 2.0 + beams[k].kurtosis, *across = sums[k].across;
        variances[k] = h2ad_max((across[2] - 2.0 * mean * across[1] + mean * mean * across[0]) /
                                    (double)(BEAM_PIECES * count * (size_t)(block->channels - 1)),
                                LEAST_BEAM_VARIANCE);
        /* A bursty source's entries err far more than the mean one, and they are those that count.
         * One whose error is within half of the mean's leaves the weight as it is. */
        cumulants->weight = h2ad_min(cumulants->weight, 0.75 / variances[k]);
    }
    for (int k = 0; k < sources; k++) {
        /* Beams that overlap tell the same, and C has already counted each as four entries. */
        double twins = DBL_MIN;
        for (int l = 0; l < sources; l++) {
            const double overlap = likeness(&beams[k].unit, &beams[l].unit);
            twins += overlap * overlap;
        }
        const double entries = 2.0 / (variances[k] * cumulants->weight);
        beams[k].scale = sqrt(h2ad_max(entries - 4.0, 0.0) / h2ad_max(twins, 1.0));
    }
    cumulants->beam_count = sources;
}

/* (map * from)^H, for a map that is lower triangular. */
static void map_and_turn(const square *map, const square *from, square *to) {
    for (int a = 0; a < M; a++) {
        double re[M] = {0.0}, im[M] = {0.0};
        for (int k = 0; k <= a; k++) {
            for (int b = 0; b < M; b++) {
                re[b] += map->re[a][k] * from->re[k][b] - map->im[a][k] * from->im[k][b];
                im[b] += map->re[a][k] * from->im[k][b] + map->im[a][k] * from->re[k][b];
            }
        }
        for (int b = 0; b < M; b++) {
            to->re[b][a] = re[b];
            to->im[b][a] = -im[b];
        }
    }
}

void h2ad_follow_loading(h2ad_vector_model *model, h2ad_cumulants *place) {
    if (!model->cumulants) {
        return;
    }
    const h2ad_fields before = model->cumulants->factor;
    h2ad_fields change;
    square map, whole, half;
    memcpy(whole.re, model->cumulants->re, sizeof whole.re);
    memcpy(whole.im, model->cumulants->im, sizeof whole.im);
    place->weight = model->cumulants->weight;
    place->ridge = model->cumulants->ridge;
    place->beam_count = 0;
    factor(model, place);
    h2ad_fields_multiply(&place->whitener, &before, &change);
    pair_up(&change, &map);
    for (int a = 0; a < M; a++) {
        for (int b = 0; b < M; b++) {
            map.re[a][b] *= 0.5 * orders(b);
            map.im[a][b] *= 0.5 * orders(b);
        }
    }
    map_and_turn(&map, &whole, &half);
    map_and_turn(&map, &half, &whole);
    memcpy(place->re, whole.re, sizeof whole.re);
    memcpy(place->im, whole.im, sizeof whole.im);
    find_energy(place);
    model->cumulants = place;
}
