/* Find one source with the paper's array. The block is made up: a noise-free tone from 41 degrees.
 */
#include <h2ad/elementary.h>
#include <h2ad/stages.h>
#include <stdio.h>

enum { CHANNELS = 48, SNAPSHOTS = 200 };

static int16_t samples[CHANNELS][SNAPSHOTS][2];
static unsigned char plan_memory[24 * 1024], scratch[104 * 1024];

static void receive(const h2ad_line_array *line, double degrees) {
    double re[CHANNELS], im[CHANNELS], c, s;
    h2ad_cis(degrees / 360.0, &c, &s);
    h2ad_line_steering(line, s, re, im, NULL, NULL);
    for (int t = 0; t < SNAPSHOTS; t++) {
        h2ad_cis(0.0123 * t, &c, &s);
        for (int channel = 0; channel < CHANNELS; channel++) {
            samples[channel][t][0] = (int16_t)(8000.0 * (re[channel] * c - im[channel] * s));
            samples[channel][t][1] = (int16_t)(8000.0 * (re[channel] * s + im[channel] * c));
        }
    }
}

int main(void) {
    const h2ad_array array = {
        .line = {
            .groups = 3, .subarray_size = {7, 11, 13}, .subarrays = {16, 16, 16}, .spacing = 0.5}};
    const h2ad_options options = h2ad_default_options(&h2ad_crlb_ratio);
    const h2ad_block block = {samples, H2AD_INT16, CHANNELS, SNAPSHOTS, 0};
    const h2ad_plan *plan = NULL;
    h2ad_result result;
    receive(&array.line, 41.0);

    /* h2ad_plan_size() gives the two sizes for any array. */
    h2ad_error error = h2ad_plan_init(&array, &options, plan_memory, sizeof plan_memory, &plan);
    if (!error) {
        error = h2ad_estimate(plan, &block, scratch, sizeof scratch, &result);
    }
    if (error) {
        puts(h2ad_error_message(error));
        return 1;
    }
    for (int i = 0; i < result.count; i++) {
        printf("%.3f degrees\n", result.sources[i].direction.angle);
    }
    puts(h2ad_status_name(result.status));
    return 0;
}
