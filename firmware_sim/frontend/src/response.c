/* Folds antennas, shifters, combiner, cable and receiver into one response a channel and source. */
#include "h2ad/vector.h"
#include "model.h"

/* One source's column of the responses. */
typedef struct column {
    const h2ad_frontend *frontend;
    const h2ad_emitter *emitter;
    h2ad_sample *entries;
    size_t stride;
    double amplitude;
} column;

/* Carry what the antennas of `channel` give down their cable. */
static void deliver(const column *to, int channel, double re, double im) {
    const int *swap = to->frontend->flaws.swap_channels;
    const int input = channel == swap[0] ? swap[1] : channel == swap[1] ? swap[0] : channel;
    const h2ad_emitter *emitter = to->emitter;
    const bool fed = !emitter->injected || !emitter->one_channel || emitter->channel == channel;
    const double amplitude = fed ? to->amplitude : 0.0;
    const h2ad_receiver *receiver = &to->frontend->receivers[input];
    const h2ad_phasor seen = h2ad_times((h2ad_phasor){receiver->gain_re, receiver->gain_im},
                                        (h2ad_phasor){amplitude * re, amplitude * im});
    to->entries[(size_t)input * to->stride] = (h2ad_sample){(float)seen.re, (float)seen.im};
}

static void line_response(const column *to, double angle) {
    const h2ad_line_array *line = &to->frontend->array.line;
    const h2ad_split weights = to->frontend->weights;
    const double u = to->emitter->injected ? 0.0 : h2ad_turned(angle / 360.0).im;
    const h2ad_phasor step = h2ad_turned(line->spacing * u);
    /* The recurrence drifts by 1e-16 an antenna, far below a float's rounding. */
    h2ad_phasor wave = {1.0, 0.0};
    for (int q = 0, channel = 0, n = 0; q < line->groups; q++) {
        const double scale = 1.0 / sqrt(line->subarray_size[q]);
        for (int k = 0; k < line->subarrays[q]; k++, channel++) {
            double re = 0.0, im = 0.0;
            for (int m = 0; m < line->subarray_size[q]; m++, n++) {
                const h2ad_phasor term =
                    h2ad_times((h2ad_phasor){weights.re[n], weights.im[n]}, wave);
                re += term.re;
                im += term.im;
                wave = h2ad_times(wave, step);
            }
            deliver(to, channel, scale * re, scale * im);
        }
    }
}

static void vector_response(const column *to, h2ad_direction direction) {
    const h2ad_emitter *emitter = to->emitter;
    double re[H2AD_VECTOR_CHANNELS] = {1.0, 1.0, 1.0, 1.0, 1.0, 1.0};
    double im[H2AD_VECTOR_CHANNELS] = {0.0};
    if (!emitter->injected) {
        h2ad_vector_steering(&to->frontend->array.vector, direction, emitter->gamma, emitter->eta,
                             re, im);
    }
    for (int channel = 0; channel < H2AD_VECTOR_CHANNELS; channel++) {
        deliver(to, channel, re[channel], im[channel]);
    }
}

void h2ad_scene_responses(const h2ad_frontend *frontend, const h2ad_scene *scene, double progress,
                          double gain, h2ad_sample *responses) {
    for (int k = 0; k < scene->sources; k++) {
        const h2ad_emitter *emitter = &scene->emitters[k];
        const column to = {frontend, emitter, responses + k, (size_t)scene->sources,
                           gain * h2ad_amplitude(emitter->snr_db)};
        const h2ad_direction now = {emitter->direction.angle + progress * emitter->travel.angle,
                                    emitter->direction.elevation +
                                        progress * emitter->travel.elevation};
        if (frontend->array.kind == H2AD_LINE_ARRAY) {
            line_response(&to, now.angle);
        } else {
            vector_response(&to, now);
        }
    }
}
