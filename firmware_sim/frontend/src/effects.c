/* The part of the model that follows each antenna on its own: general arrays, coupling and element
 * patterns. And noise that differs from channel to channel, or that channels share. */
#include "manifold/general.h"
#include "manifold/whitener.h"
#include "model.h"
#include "numerics/cholesky.h"

enum { MOST_COUPLED_ANTENNAS = 1024 };

/* The rms share by which one pair's coupling differs from the law of distance. */
static const double COUPLING_SCATTER = 0.2;

/* An antenna's error in a direction is that direction's inner product with these. */
typedef struct lean {
    h2ad_vector gain_db, turns;
} lean;

typedef struct tables {
    h2ad_effect_stages stages;
    h2ad_general_array antennas; /* the array's own description, or one made of its line */
    lean *leans;
    h2ad_split coupling;  /* antennas by antennas, with ones on the diagonal */
    h2ad_sample *colours; /* the lower triangle of the noise covariance's Cholesky factor */
    double *noise_power;
    /* These serve only while the rest is drawn. */
    double *positions, *powers;
    int *feed;
    h2ad_split weights, factor;
} tables;

static bool bends_wavefronts(const h2ad_effects *effects) {
    return effects->coupling + effects->pattern_gain_db + effects->pattern_phase_deg > 0.0;
}

static bool combiner_colours(const h2ad_array *array) {
    return array->kind == H2AD_GENERAL_ARRAY && h2ad_colours_noise(array->general);
}

const char *h2ad_effects_refusal(const h2ad_array *array, const h2ad_effects *effects) {
    if (!h2ad_plausible(effects->pattern_gain_db, effects->pattern_phase_deg) ||
        !h2ad_plausible(effects->noise_db, 0.0) || !h2ad_within(effects->coupling, 0.0, 1.0) ||
        !h2ad_within(effects->noise_correlation, 0.0, 0.99)) {
        return "effects must be from 0 to 20 dB of gain or noise, 180 degrees of phase, 1 of "
               "coupling and 0.99 of correlation";
    }
    if (h2ad_array_antennas(array) == 0 && bends_wavefronts(effects)) {
        return "a vector sensor has only channels, as a table has: it takes no coupling or "
               "patterns";
    }
    return effects->coupling > 0.0 && h2ad_array_antennas(array) > MOST_COUPLED_ANTENNAS
               ? "the limit of coupling is 1,024 antennas"
               : NULL;
}

static tables lay_out(const h2ad_array *array, const h2ad_effects *effects, h2ad_arena *arena) {
    const size_t antennas = h2ad_array_antennas(array);
    const size_t channels = h2ad_array_channels(array);
    tables t = {0};
    if (array->kind == H2AD_LINE_ARRAY && bends_wavefronts(effects)) {
        t.positions = h2ad_take_doubles(arena, 3 * antennas);
        t.feed = h2ad_take(arena, antennas * sizeof(int));
        t.weights = h2ad_take_split(arena, antennas);
    }
    if (effects->pattern_gain_db + effects->pattern_phase_deg > 0.0) {
        t.leans = h2ad_take(arena, antennas * sizeof(lean));
    }
    if (effects->coupling > 0.0) {
        t.coupling = h2ad_take_split(arena, antennas * antennas);
    }
    if (combiner_colours(array) || effects->noise_db + effects->noise_correlation > 0.0) {
        t.colours = h2ad_take(arena, channels * channels * sizeof(h2ad_sample));
        t.noise_power = h2ad_take_doubles(arena, channels);
        t.powers = h2ad_take_doubles(arena, antennas);
        t.factor = h2ad_take_split(arena, channels * channels);
    }
    return t;
}

size_t h2ad_effects_bytes(const h2ad_array *array, const h2ad_effects *effects) {
    h2ad_arena arena = h2ad_arena_over(NULL);
    h2ad_take(&arena, sizeof(tables));
    lay_out(array, effects, &arena);
    return h2ad_arena_bytes(&arena);
}

static void describe_line(const h2ad_line_array *line, tables *t) {
    int n = 0;
    int channel = 0;
    for (int q = 0; q < line->groups; q++) {
        const int size = line->subarray_size[q];
        for (int m = 0; m < size * line->subarrays[q]; m++, n++) {
            memcpy(t->positions + 3 * (size_t)n, (double[]){0.0, n * line->spacing, 0.0},
                   3 * sizeof(double));
            t->feed[n] = channel + m / size;
            t->weights.re[n] = 1.0 / sqrt(size);
            t->weights.im[n] = 0.0;
        }
        channel += line->subarrays[q];
    }
    t->antennas = (h2ad_general_array){.channels = channel,
                                       .antennas = n,
                                       .feeds = channel,
                                       .positions = t->positions,
                                       .feed = t->feed,
                                       .weights_re = t->weights.re,
                                       .weights_im = t->weights.im,
                                       .view.angles = 1};
}

/* Uniform on the sphere, with a length that is uniform up to `most`. */
static h2ad_vector draw_vector(h2ad_words words, double most) {
    const double height = h2ad_symmetric(words.a);
    const double level = sqrt(1.0 - height * height);
    const h2ad_complex turned = h2ad_turned(h2ad_uniform(words.b));
    return h2ad_scaled(most * h2ad_uniform(words.c),
                       (h2ad_vector){level * turned.re, level * turned.im, height});
}

static void draw_leans(const h2ad_flaws *flaws, const h2ad_effects *effects, const tables *t) {
    for (int n = 0; n < t->antennas.antennas; n++) {
        t->leans[n] = (lean){
            draw_vector(h2ad_draw(flaws, H2AD_STREAM_PATTERN, n, 0), effects->pattern_gain_db),
            draw_vector(h2ad_draw(flaws, H2AD_STREAM_PATTERN, n, 1),
                        effects->pattern_phase_deg / 360.0)};
    }
}

static double distance(const h2ad_general_array *array, int i, int j) {
    const h2ad_vector apart = h2ad_plus(h2ad_position(array, i), -1.0, h2ad_position(array, j));
    return h2ad_max(sqrt(h2ad_inner(apart, apart)), 1e-9);
}

/* Reciprocal, as any passive network is. */
static void draw_coupling(const h2ad_flaws *flaws, double coupling, const tables *t) {
    const size_t n = t->antennas.antennas;
    double nearest = DBL_MAX;
    for (int i = 0; i < (int)n; i++) {
        for (int j = 0; j < i; j++) {
            nearest = h2ad_min(nearest, distance(&t->antennas, i, j));
        }
    }
    const double common = h2ad_uniform(h2ad_draw(flaws, H2AD_STREAM_COUPLING, 0, 0).a);
    for (size_t i = 0; i < n; i++) {
        t->coupling.re[i * n + i] = 1.0;
        t->coupling.im[i * n + i] = 0.0;
        for (size_t j = 0; j < i; j++) {
            const h2ad_words words = h2ad_draw(flaws, H2AD_STREAM_COUPLING, (int)i, j);
            const double apart = distance(&t->antennas, (int)i, (int)j);
            float re;
            float im;
            h2ad_gaussian(h2ad_exponential(words.a), words.b, &re, &im);
            const h2ad_complex pair =
                h2ad_times(h2ad_turned(common - apart),
                           (h2ad_complex){1.0 + COUPLING_SCATTER * re, COUPLING_SCATTER * im});
            const double strength = coupling * nearest / apart;
            t->coupling.re[i * n + j] = t->coupling.re[j * n + i] = strength * pair.re;
            t->coupling.im[i * n + j] = t->coupling.im[j * n + i] = strength * pair.im;
        }
    }
}

/* The product of three lower triangles: each channel's level, the combiner's own factor, and that
 * of a first-order autoregression along the channels. */
static void draw_colours(const h2ad_frontend *frontend, const h2ad_effects *effects,
                         const tables *t) {
    const size_t n = frontend->channels;
    const double leak = effects->noise_correlation;
    const h2ad_general_array white = {.channels = frontend->channels};
    h2ad_noise_covariance(combiner_colours(&frontend->array) ? &t->antennas : &white, t->powers,
                          t->factor);
    h2ad_cholesky_complex((int)n, t->factor);
    for (size_t i = 0; i < n; i++) {
        const h2ad_words words = h2ad_draw(&frontend->flaws, H2AD_STREAM_NOISE_LEVEL, (int)i, 0);
        const double level = h2ad_amplitude(effects->noise_db * h2ad_symmetric(words.a));
        h2ad_complex sum = {0.0, 0.0};
        t->noise_power[i] = 0.0;
        for (size_t j = i + 1; j-- > 0;) {
            sum.re = leak * sum.re + t->factor.re[i * n + j];
            sum.im = leak * sum.im + t->factor.im[i * n + j];
            const double scale = level * (j ? sqrt(1.0 - leak * leak) : 1.0);
            t->colours[i * n + j] = (h2ad_sample){(float)(scale * sum.re), (float)(scale * sum.im)};
            t->noise_power[i] += scale * scale * (sum.re * sum.re + sum.im * sum.im);
        }
    }
}

static void colour(const h2ad_frontend *frontend, int channel, size_t count, void *scratch,
                   h2ad_row *noise) {
    const tables *t = frontend->effects->tables;
    const h2ad_sample *weights = t->colours + (size_t)channel * frontend->channels;
    h2ad_row *white = scratch;
    white[channel] = *noise;
    int first = 0;
    while (first < channel && weights[first].re == 0.0F && weights[first].im == 0.0F) {
        first++;
    }
    H2AD_DISPATCH(frontend->isa, h2ad_mix_rows)(weights[channel], channel - first, weights + first,
                                                white + first, count, noise);
}

typedef struct workspace {
    h2ad_split heard, coupled, work, channels;
} workspace;

static workspace take_workspace(const h2ad_general_array *array, h2ad_arena *arena) {
    workspace space;
    space.heard = h2ad_take_split(arena, array->antennas);
    space.coupled = h2ad_take_split(arena, array->antennas);
    space.work = h2ad_take_split(arena, (size_t)array->feeds + array->channels);
    space.channels = h2ad_take_split(arena, array->channels);
    return space;
}

static void scale_entry(h2ad_split x, int n, h2ad_complex factor) {
    const h2ad_complex product = h2ad_times((h2ad_complex){x.re[n], x.im[n]}, factor);
    x.re[n] = product.re;
    x.im[n] = product.im;
}

/* What leaves each antenna's port. */
static h2ad_split listen(const tables *t, h2ad_vector unit, const workspace *space) {
    const int antennas = t->antennas.antennas;
    h2ad_antenna_signals(&t->antennas, unit, space->heard);
    for (int n = 0; t->leans && n < antennas; n++) {
        const double gain = h2ad_amplitude(h2ad_inner(t->leans[n].gain_db, unit));
        const h2ad_complex turned = h2ad_turned(h2ad_inner(t->leans[n].turns, unit));
        scale_entry(space->heard, n, (h2ad_complex){gain * turned.re, gain * turned.im});
    }
    h2ad_multiply(antennas, antennas, t->coupling.re, t->coupling.im, space->heard, space->coupled);
    return space->coupled;
}

static h2ad_split respond(const h2ad_frontend *frontend, const h2ad_emitter *emitter,
                          h2ad_direction direction, void *scratch) {
    const tables *t = frontend->effects->tables;
    h2ad_general_array array = t->antennas;
    h2ad_arena arena = h2ad_arena_over(scratch);
    const workspace space = take_workspace(&array, &arena);
    direction.elevation = array.view.angles == 2 ? direction.elevation : array.view.elevation[0];
    const h2ad_vector unit = h2ad_ray_toward(direction).unit;
    const h2ad_split signals = listen(t, unit, &space);
    for (int n = 0; n < array.antennas; n++) {
        /* The test tone enters at the ports. */
        signals.re[n] = emitter->injected ? 1.0 : signals.re[n];
        signals.im[n] = emitter->injected ? 0.0 : signals.im[n];
        scale_entry(signals, n, (h2ad_complex){frontend->weights.re[n], frontend->weights.im[n]});
    }
    if (emitter->injected) {
        array.coupling_re = array.pattern_re = NULL;
    }
    h2ad_combine(&array, unit, signals, space.work, space.channels);
    for (int c = 0; emitter->injected && array.antennas == 0 && c < array.channels; c++) {
        space.channels.re[c] = 1.0;
    }
    return space.channels;
}

h2ad_error h2ad_frontend_add_effects(h2ad_frontend *frontend, const h2ad_effects *effects,
                                     void *memory, size_t bytes) {
    if (!frontend || !effects || !memory || h2ad_effects_refusal(&frontend->array, effects)) {
        return H2AD_ERROR_ARGUMENT;
    }
    const h2ad_array *array = &frontend->array;
    if (bytes < h2ad_effects_bytes(array, effects)) {
        return H2AD_ERROR_MEMORY;
    }
    h2ad_arena arena = h2ad_arena_over(memory);
    tables *t = h2ad_take(&arena, sizeof *t);
    *t = lay_out(array, effects, &arena);
    if (t->positions) {
        describe_line(&array->line, t);
    } else if (array->kind == H2AD_GENERAL_ARRAY) {
        t->antennas = *array->general;
    }
    if (t->leans) {
        draw_leans(&frontend->flaws, effects, t);
    }
    if (t->coupling.re) {
        draw_coupling(&frontend->flaws, effects->coupling, t);
    }
    h2ad_arena scratch = h2ad_arena_over(NULL);
    h2ad_arena rows = scratch;
    take_workspace(&t->antennas, &scratch);
    if (t->colours) {
        draw_colours(frontend, effects, t);
        h2ad_take(&rows, frontend->channels * sizeof(h2ad_row));
    }
    h2ad_cover(&scratch, &rows);
    t->stages = (h2ad_effect_stages){scratch.used, t, t->antennas.channels ? respond : NULL,
                                     t->colours ? colour : NULL, t->noise_power};
    frontend->effects = &t->stages;
    return H2AD_SUCCESS;
}
