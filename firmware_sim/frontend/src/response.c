/* Folds antennas, shifters, combiner, cable and receiver into one response a channel and source. */
#include "core/vector_channels.h"
#include "h2ad/vector.h"
#include "manifold/subarrays.h"
#include "model.h"

enum { RUN = 2 * H2AD_LANES };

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
    const h2ad_complex seen = h2ad_times((h2ad_complex){receiver->gain_re, receiver->gain_im},
                                         (h2ad_complex){amplitude * re, amplitude * im});
    to->entries[(size_t)input * to->stride] = (h2ad_sample){(float)seen.re, (float)seen.im};
}

static void line_response(const column *to, double angle) {
    const h2ad_line_array *line = &to->frontend->array.line;
    const double u = to->emitter->injected ? 0.0 : h2ad_turned(angle / 360.0).im;
    const h2ad_complex step = h2ad_turned(line->spacing * u);
    h2ad_subarrays run = {0};
    for (int q = 0, channel = 0; q < line->groups; q++) {
        const double scale = 1.0 / sqrt(line->subarray_size[q]);
        for (int left = line->subarrays[q]; left > 0; left -= run.count) {
            double re[RUN], im[RUN];
            run.count = h2ad_min_int(left, RUN);
            run.size = line->subarray_size[q];
            run.weights = h2ad_split_at(to->frontend->weights, run.first);
            H2AD_DISPATCH(to->frontend->isa, h2ad_subarrays_respond)(
                &run, step, (h2ad_split){re, im}, (h2ad_split){NULL, NULL});
            for (int k = 0; k < run.count; k++) {
                deliver(to, channel++, scale * re[k], scale * im[k]);
            }
            run.first += run.count * run.size;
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
    for (int channel = 0; channel < h2ad_vector_channels(&to->frontend->array.vector); channel++) {
        deliver(to, channel, re[channel], im[channel]);
    }
}

void h2ad_scene_responses(const h2ad_frontend *frontend, const h2ad_scene *scene, double progress,
                          double gain, void *scratch, h2ad_sample *responses) {
    for (int k = 0; k < scene->sources; k++) {
        const h2ad_emitter *emitter = &scene->emitters[k];
        const column to = {frontend, emitter, responses + k, (size_t)scene->sources,
                           gain * h2ad_amplitude(emitter->snr_db)};
        const h2ad_direction now = {emitter->direction.angle + progress * emitter->travel.angle,
                                    emitter->direction.elevation +
                                        progress * emitter->travel.elevation};
        if (frontend->effects && frontend->effects->respond) {
            const h2ad_split heard = frontend->effects->respond(frontend, emitter, now, scratch);
            for (int channel = 0; channel < frontend->channels; channel++) {
                deliver(&to, channel, heard.re[channel], heard.im[channel]);
            }
        } else if (frontend->array.kind == H2AD_LINE_ARRAY) {
            line_response(&to, now.angle);
        } else {
            vector_response(&to, now);
        }
    }
}
