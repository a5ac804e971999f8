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
    const double *phases_rad = NULL;
    for (size_t n = 0; n < board->antennas; n++) {
        board->phases_rad[n] = step * board->codes[n];
        if (board->codes[n] != 0) {
            phases_rad = board->phases_rad;
        }
    }
    array.line.phases_rad = array.general ? NULL : phases_rad;
    board->general.phases_rad = phases_rad;
    return array;
}

h2ad_outcome h2ad_board_set_codes(h2ad_board *board, const uint8_t *codes, size_t looks) {
    const h2ad_radio *radio = &board->config.radio;
    for (size_t n = 0; n < looks * board->antennas; n++) {
        if (codes[n] >> board->config.shifter_bits != 0) {
            return H2AD_FAIL(ARGUMENT, "a code has more bits than the shifters");
        }
    }
    h2ad_board_settle(board);
    if (!radio->set_codes(radio->context, codes)) {
        return H2AD_FAIL(HARDWARE, radio_failed);
    }
    memcpy(board->codes, codes, looks * board->antennas);
    board->held_snapshots = looks == board->looks ? board->held_snapshots : 0;
    board->looks = looks;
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

h2ad_outcome h2ad_board_set_gain(h2ad_board *board, double gain_db) {
    const h2ad_radio *radio = &board->config.radio;
    h2ad_board_settle(board);
    if (!radio->set_gain(radio->context, &gain_db)) {
        return H2AD_FAIL(HARDWARE, radio_failed);
    }
    board->settings.gain_db = gain_db;
    board->settings.serial++;
    return H2AD_DONE;
}

static bool silence_tone(const h2ad_board *board) {
    const h2ad_radio *radio = &board->config.radio;
    return (!radio->set_tone || radio->set_tone(radio->context, H2AD_TONE_OFF)) &&
           (!radio->tune_tone || radio->tune_tone(radio->context, false));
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
    return (board->antennas == 0 ||
            h2ad_board_set_codes(board, codes, (size_t)config->looks).code == H2AD_FAIL_NONE) &&
           (!radio->set_gain || h2ad_board_set_gain(board, gain_db).code == H2AD_FAIL_NONE) &&
           silence_tone(board);
}

static uint32_t capabilities(const h2ad_board_config *config) {
    const h2ad_radio *radio = &config->radio;
    return (radio->set_gain ? H2AD_CAN_SET_GAIN : 0U) |
           (radio->set_tone ? H2AD_CAN_TEST_TONE : 0U) |
           (radio->set_tone && radio->routes_tone ? H2AD_CAN_ROUTE_TONE : 0U) |
           (radio->set_scene ? H2AD_CAN_SET_SCENE : 0U) |
           (radio->tune_tone ? H2AD_CAN_TUNE_TONE : 0U) |
           (config->store_calibration ? H2AD_CAN_STORE_CALIBRATION : 0U) |
           (config->schedules ? H2AD_CAN_ESTIMATE_SCHEDULES : 0U);
}

/* Codes, gain and calibration outlive a session. What the last host left running does not. */
h2ad_outcome h2ad_serve_hello(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_board_config *config = &board->config;
    h2ad_description *description = &reply->description;
    (void)request;
    board->stream.running = false;
    board->write_filled = 0;
    description->arithmetic_revision = H2AD_ARITHMETIC_REVISION;
    description->capabilities = capabilities(config);
    description->array = with_calibration(board, NULL);
    description->general = board->general;
    description->max_looks = (int)board->max_looks;
    description->buffer_bytes = config->system.buffer_bytes;
    description->tone_frequency = config->tone_frequency;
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
    return h2ad_board_set_gain(board, request->gain_db);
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

h2ad_outcome h2ad_serve_tune(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_radio *radio = &board->config.radio;
    (void)reply;
    if (!radio->tune_tone) {
        return H2AD_FAIL(UNSUPPORTED, "this board has no second test tone");
    }
    return radio->tune_tone(radio->context, request->second_tone)
               ? H2AD_DONE
               : H2AD_FAIL(HARDWARE, radio_failed);
}

h2ad_outcome h2ad_serve_store(h2ad_board *board, const h2ad_message *request, h2ad_message *reply) {
    const h2ad_board_config *config = &board->config;
    const double *re = board->calibrated ? board->calibration + 1 : NULL;
    (void)request;
    (void)reply;
    if (!config->store_calibration) {
        return H2AD_FAIL(UNSUPPORTED, "this board cannot store a calibration");
    }
    return config->store_calibration(config->system.context, re, re ? re + board->channels : NULL,
                                     board->channels)
               ? H2AD_DONE
               : H2AD_FAIL(HARDWARE, "the calibration was not stored");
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
