/* Draws one piece of hardware from its flaws. */
#include "model.h"

h2ad_flaws h2ad_no_flaws(void) {
    return (h2ad_flaws){.dead_channel = H2AD_NO_FAULT,
                        .stuck_shifter = H2AD_NO_FAULT,
                        .swap_channels = {H2AD_NO_FAULT, H2AD_NO_FAULT}};
}

static bool has_line_errors(const h2ad_flaws *flaws) {
    return flaws->antenna_gain_db > 0.0 || flaws->antenna_phase_deg > 0.0 ||
           flaws->shifter_gain_db > 0.0 || flaws->shifter_phase_deg > 0.0 ||
           flaws->group_phase_deg > 0.0;
}

static const char *fault_refusal(const h2ad_array *array, const h2ad_flaws *flaws) {
    const int last = h2ad_array_channels(array) - 1;
    const int *swap = flaws->swap_channels;
    if (!h2ad_within(flaws->dead_channel, H2AD_NO_FAULT, last)) {
        return "dead_channel is not one of the array's channels, which count from 0";
    }
    if (!h2ad_within(flaws->stuck_shifter, H2AD_NO_FAULT, h2ad_array_antennas(array) - 1)) {
        return "stuck_shifter is not one of the array's antennas, which count from 0";
    }
    if ((swap[0] != H2AD_NO_FAULT || swap[1] != H2AD_NO_FAULT) &&
        (!h2ad_within(swap[0], 0, last) || !h2ad_within(swap[1], 0, last) || swap[0] == swap[1])) {
        return "swap_channels must be two of the array's channels, which count from 0";
    }
    return NULL;
}

const char *h2ad_flaws_refusal(const h2ad_array *array, const h2ad_flaws *flaws) {
    if (!h2ad_plausible(flaws->antenna_gain_db, flaws->antenna_phase_deg) ||
        !h2ad_plausible(flaws->shifter_gain_db, flaws->shifter_phase_deg) ||
        !h2ad_plausible(flaws->channel_gain_db, flaws->channel_phase_deg) ||
        !h2ad_plausible(flaws->iq_gain_db, flaws->iq_phase_deg) ||
        !h2ad_plausible(0.0, flaws->group_phase_deg) || !h2ad_within(flaws->dc_offset, 0.0, 1.0)) {
        return "errors must be from 0 to 20 dB of gain, 180 degrees of phase and 1 of DC offset";
    }
    if (!h2ad_within(flaws->shifter_bits, 0, 16)) {
        return "shifter_bits must be from 1 to 16";
    }
    if (flaws->adc_bits != 0 && !h2ad_within(flaws->adc_bits, 2, 16)) {
        return "adc_bits must be from 2 to 16";
    }
    if (array->kind == H2AD_GENERAL_ARRAY && flaws->group_phase_deg > 0.0) {
        return "only a hybrid line array has groups: use channel_phase_deg";
    }
    if (h2ad_array_antennas(array) == 0 && (has_line_errors(flaws) || flaws->shifter_bits != 0 ||
                                            flaws->stuck_shifter != H2AD_NO_FAULT)) {
        return "a vector sensor has only channels, as a table has: it takes no antenna, shifter or "
               "group flaws";
    }
    if (flaws->shifter_bits == 0 && flaws->shifter_gain_db + flaws->shifter_phase_deg > 0.0) {
        return "shifter errors differ from code to code, so they need shifter_bits";
    }
    if (flaws->adc_bits == 0 && flaws->dc_offset + flaws->iq_gain_db + flaws->iq_phase_deg > 0.0) {
        return "dc_offset and I/Q imbalance are the ADC's, so they need adc_bits";
    }
    return fault_refusal(array, flaws);
}

static h2ad_complex gain_error(const h2ad_flaws *flaws, h2ad_stream stream, int part,
                               uint64_t setting, double gain_db, double phase_deg) {
    if (gain_db == 0.0 && phase_deg == 0.0) {
        return (h2ad_complex){1.0, 0.0};
    }
    const h2ad_words words = h2ad_draw(flaws, stream, part, setting);
    const double gain = h2ad_amplitude(gain_db * h2ad_symmetric(words.a));
    const h2ad_complex unit = h2ad_turned(phase_deg / 360.0 * h2ad_symmetric(words.b));
    return (h2ad_complex){gain * unit.re, gain * unit.im};
}

static h2ad_receiver draw_receiver(const h2ad_flaws *flaws, int group, int channel) {
    const h2ad_complex gain =
        h2ad_times(gain_error(flaws, H2AD_STREAM_GROUP, group, 0, 0.0, flaws->group_phase_deg),
                   gain_error(flaws, H2AD_STREAM_CHANNEL, channel, 0, flaws->channel_gain_db,
                              flaws->channel_phase_deg));
    const h2ad_complex q =
        gain_error(flaws, H2AD_STREAM_ADC, channel, 0, flaws->iq_gain_db, flaws->iq_phase_deg);
    const h2ad_words offsets = h2ad_draw(flaws, H2AD_STREAM_ADC, channel, 1);
    return (h2ad_receiver){.gain_re = gain.re,
                           .gain_im = gain.im,
                           .i_offset = (float)(flaws->dc_offset * h2ad_symmetric(offsets.a)),
                           .q_offset = (float)(flaws->dc_offset * h2ad_symmetric(offsets.b)),
                           .q_gain = (float)q.re,
                           .q_leak = (float)q.im};
}

static void draw_receivers(h2ad_frontend *frontend, const h2ad_array *array) {
    const h2ad_flaws *flaws = &frontend->flaws;
    const bool calibrated = array->calibration_re != NULL && !has_line_errors(flaws) &&
                            flaws->channel_gain_db + flaws->channel_phase_deg == 0.0;
    int group = 0, start = 0;
    for (int c = 0; c < frontend->channels; c++) {
        if (array->kind == H2AD_LINE_ARRAY && c - start == array->line.subarrays[group]) {
            group++;
            start = c;
        }
        h2ad_receiver *receiver = &frontend->receivers[c];
        *receiver = draw_receiver(flaws, group, c);
        if (c == flaws->dead_channel) {
            receiver->gain_re = receiver->gain_im = 0.0;
        } else if (calibrated) {
            receiver->gain_re = array->calibration_re[c];
            receiver->gain_im = array->calibration_im[c];
        }
    }
}

h2ad_error h2ad_frontend_set_phase(h2ad_frontend *frontend, int antenna, double phase_rad) {
    if (frontend == NULL || antenna < 0 || antenna >= frontend->antennas ||
        !h2ad_within(phase_rad, -1e9, 1e9)) {
        return H2AD_ERROR_ARGUMENT;
    }
    const h2ad_flaws *flaws = &frontend->flaws;
    double turns = antenna == flaws->stuck_shifter ? 0.0 : phase_rad / H2AD_TWO_PI;
    h2ad_complex weight = gain_error(flaws, H2AD_STREAM_ANTENNA, antenna, 0, flaws->antenna_gain_db,
                                     flaws->antenna_phase_deg);
    if (flaws->shifter_bits != 0) {
        const uint32_t codes = 1U << flaws->shifter_bits;
        const double nearest = h2ad_round(turns * codes);
        const uint32_t code = (uint32_t)(int64_t)nearest % codes;
        turns = (double)code / codes;
        weight = h2ad_times(weight, gain_error(flaws, H2AD_STREAM_SHIFTER, antenna, code,
                                               flaws->shifter_gain_db, flaws->shifter_phase_deg));
    }
    if (turns != 0.0) {
        weight = h2ad_times(weight, h2ad_turned(-turns));
    }
    frontend->weights.re[antenna] = weight.re;
    frontend->weights.im[antenna] = weight.im;
    return H2AD_SUCCESS;
}

static h2ad_frontend *lay_out(h2ad_arena *arena, const h2ad_array *array, h2ad_frontend *parts) {
    h2ad_frontend *frontend = h2ad_take(arena, sizeof *frontend);
    parts->channels = h2ad_array_channels(array);
    parts->antennas = h2ad_array_antennas(array);
    parts->weights = h2ad_take_split(arena, (size_t)parts->antennas);
    parts->receivers = h2ad_take(arena, (size_t)parts->channels * sizeof(h2ad_receiver));
    return frontend;
}

size_t h2ad_frontend_bytes(const h2ad_array *array) {
    h2ad_arena arena = h2ad_arena_over(NULL);
    h2ad_frontend parts;
    lay_out(&arena, array, &parts);
    return h2ad_arena_bytes(&arena);
}

h2ad_error h2ad_frontend_init(const h2ad_array *array, const h2ad_flaws *flaws, h2ad_isa isa,
                              void *memory, size_t bytes, h2ad_frontend **frontend) {
    if (array == NULL || flaws == NULL || memory == NULL || frontend == NULL) {
        return H2AD_ERROR_ARGUMENT;
    }
    if (h2ad_array_refusal(array) != NULL) {
        return H2AD_ERROR_ARRAY;
    }
    if (h2ad_flaws_refusal(array, flaws) != NULL) {
        return H2AD_ERROR_ARGUMENT;
    }
    if (!h2ad_isa_available(isa)) {
        return H2AD_ERROR_UNSUPPORTED;
    }
    if (bytes < h2ad_frontend_bytes(array)) {
        return H2AD_ERROR_MEMORY;
    }
    h2ad_frontend parts = {.array = *array, .flaws = *flaws, .isa = isa};
    parts.array.line.phases_rad = parts.array.calibration_re = parts.array.calibration_im = NULL;
    h2ad_arena arena = h2ad_arena_over(memory);
    h2ad_frontend *built = lay_out(&arena, array, &parts);
    draw_receivers(&parts, array);
    const double *phases =
        array->kind == H2AD_GENERAL_ARRAY ? array->general->phases_rad : array->line.phases_rad;
    for (int n = 0; n < parts.antennas; n++) {
        const h2ad_error error = h2ad_frontend_set_phase(&parts, n, phases ? phases[n] : 0.0);
        if (error != H2AD_SUCCESS) {
            return error;
        }
    }
    *built = parts;
    *frontend = built;
    return H2AD_SUCCESS;
}

const h2ad_receiver *h2ad_frontend_receivers(const h2ad_frontend *frontend) {
    return frontend->receivers;
}
