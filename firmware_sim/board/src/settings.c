/* What a host can learn of the board, and set in its radio. */
#include <float.h>
#include <string.h>

#include "h2ad/elementary.h"
#include "state.h"

static const char radio_failed[] = "the radio did not take the setting";

static void changed(h2ad_board *board) {
    board->settings.serial++;
    board->plan = NULL;
}

static h2ad_array with_calibration(const h2ad_board *board, const double *calibration) {
    h2ad_array array = board->config.array;
    array.line.phases_rad = NULL;
    array.calibration_re = calibration ? calibration + 1 : NULL;
    array.calibration_im = calibration ? calibration + 1 + board->channels : NULL;
    return array;
}

h2ad_array h2ad_board_array(h2ad_board *board) {
    h2ad_array array = with_calibration(board, board->calibrated ? board->calibration : NULL);
    const double step = H2AD_TWO_PI / (double)(1U << board->config.shifter_bits);
    for (size_t n = 0; n < board->antennas; n++) {
        board->phases_rad[n] = step * board->codes[n];
        if (board->codes[n] != 0) {
            array.line.phases_rad = board->phases_rad;
        }
    }
    return array;
}

h2ad_outcome h2ad_board_set_codes(h2ad_board *board, const uint8_t *codes) {
    const h2ad_radio *radio = &board->config.radio;
    for (size_t n = 0; n < board->antennas; n++) {
        if (codes[n] >> board->config.shifter_bits != 0) {
            return H2AD_FAIL(ARGUMENT, "a code has more bits than the shifters");
        }
    }
    if (!radio->set_codes(radio->context, codes)) {
        return H2AD_FAIL(HARDWARE, radio_failed);
    }
    memcpy(board->codes, codes, board->antennas);
    changed(board);
    return H2AD_DONE;
}

h2ad_outcome h2ad_board_set_calibration(h2ad_board *board, const double *calibration) {
    if (calibration) {
        const h2ad_array array = with_calibration(board, calibration);
        const char *reason = h2ad_array_refusal(&array);
        if (reason) {
            return H2AD_FAIL(ARGUMENT, reason);
        }
        if (!(calibration[0] >= 0.0 && calibration[0] <= DBL_MAX)) {
            return H2AD_FAIL(ARGUMENT, "a calibration's frequency must be finite, or 0 if unknown");
        }
        memcpy(board->calibration, calibration, h2ad_board_calibration_bytes(board));
    }
    board->calibrated = calibration != NULL;
    changed(board);
    return H2AD_DONE;
}

static bool set_gain(h2ad_board *board, double gain_db) {
    const h2ad_radio *radio = &board->config.radio;
    if (!radio->set_gain(radio->context, &gain_db)) {
        return false;
    }
    board->settings.gain_db = gain_db;
    board->settings.serial++;
    return true;
}

static bool silence_tone(const h2ad_board *board) {
    const h2ad_radio *radio = &board->config.radio;
    return !radio->set_tone || radio->set_tone(radio->context, H2AD_TONE_OFF);
}

bool h2ad_board_power_on(h2ad_board *board) {
    const h2ad_board_config *config = &board->config;
    const h2ad_radio *radio = &config->radio;
    const double gain_db = config->min_gain_db > 0.0   ? config->min_gain_db
                           : config->max_gain_db < 0.0 ? config->max_gain_db
                                                       : 0.0;
    if (config->array.calibration_re) {
        const size_t bytes = sizeof(double) * board->channels;
        board->calibration[0] = config->frequency;
        memcpy(board->calibration + 1, config->array.calibration_re, bytes);
        memcpy(board->calibration + 1 + board->channels, config->array.calibration_im, bytes);
        board->calibrated = true;
    }
    const uint8_t *codes = config->codes ? config->codes : board->staging; /* still zeros */
    return (board->antennas == 0 || h2ad_board_set_codes(board, codes).code == H2AD_FAIL_NONE) &&
           (!radio->set_gain || set_gain(board, gain_db)) && silence_tone(board);
}

static uint32_t capabilities(const h2ad_radio *radio) {
    return (radio->set_gain ? H2AD_CAN_SET_GAIN : 0U) |
           (radio->set_tone ? H2AD_CAN_TEST_TONE : 0U) |
           (radio->set_tone && radio->routes_tone ? H2AD_CAN_ROUTE_TONE : 0U) |
           (radio->set_scene ? H2AD_CAN_SET_SCENE : 0U);
}

/* Codes, gain and calibration outlive a session. What the last host left running does not. */
h2ad_outcome h2ad_serve_hello(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_board_config *config = &board->config;
    h2ad_description *description = &reply->description;
    (void)request;
    board->stream.running = false;
    board->write_filled = 0;
    description->arithmetic_revision = H2AD_ARITHMETIC_REVISION;
    description->capabilities = capabilities(&config->radio);
    description->array = with_calibration(board, NULL);
    description->shifter_bits = config->shifter_bits;
    description->full_scale = config->full_scale;
    description->max_snapshots = config->max_snapshots;
    description->min_gain_db = config->min_gain_db;
    description->max_gain_db = config->max_gain_db;
    description->sample_rate = config->sample_rate;
    description->frequency = config->frequency;
    h2ad_append_text(description->name, config->name);
    for (size_t i = 0; config->methods[i]; i++) {
        h2ad_append_text(description->methods, i > 0 ? " " : "");
        h2ad_append_text(description->methods, h2ad_method_name(config->methods[i]));
    }
    return silence_tone(board) ? H2AD_DONE : H2AD_FAIL(HARDWARE, radio_failed);
}

h2ad_outcome h2ad_serve_gain(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_board_config *config = &board->config;
    (void)reply;
    if (!config->radio.set_gain) {
        return H2AD_FAIL(UNSUPPORTED, "this board's gain is fixed");
    }
    if (!(request->gain_db >= config->min_gain_db && request->gain_db <= config->max_gain_db)) {
        return H2AD_FAIL(ARGUMENT, "the gain is outside this board's range");
    }
    return set_gain(board, request->gain_db) ? H2AD_DONE : H2AD_FAIL(HARDWARE, radio_failed);
}

h2ad_outcome h2ad_serve_tone(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_radio *radio = &board->config.radio;
    (void)reply;
    if (!radio->set_tone) {
        return H2AD_FAIL(UNSUPPORTED, "this board has no test tone");
    }
    if (request->tone < H2AD_TONE_OFF || request->tone >= (int)board->channels) {
        return H2AD_FAIL(ARGUMENT, "there is no such channel");
    }
    if (request->tone >= 0 && !radio->routes_tone) {
        return H2AD_FAIL(UNSUPPORTED, "this board's test tone feeds all channels at once");
    }
    return radio->set_tone(radio->context, request->tone) ? H2AD_DONE
                                                          : H2AD_FAIL(HARDWARE, radio_failed);
}

h2ad_outcome h2ad_serve_scene(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_radio *radio = &board->config.radio;
    if (!radio->set_scene) {
        return H2AD_FAIL(UNSUPPORTED, "this board has no simulated scene");
    }
    reply->next_block = board->counters.blocks;
    return radio->set_scene(radio->context, &request->scenario, reply->next_block)
               ? H2AD_DONE
               : H2AD_FAIL(ARGUMENT, "a source's direction, rate, level or signal is out of range");
}
