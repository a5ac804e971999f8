#include "faults.h"

#include <math.h>

#include "base/arena.h"
#include "h2ad/elementary.h"

typedef struct faulty {
    h2ad_radio_faults faults;
    h2ad_radio sound;
    int channels, antennas, levels, full_scale;
    int16_t *samples; /* the sound radio's, longer by the skew */
    uint8_t *codes;
} faulty;

typedef struct sample {
    double i, q;
} sample;

static double amplitude(double decibels) {
    return h2ad_exp(decibels / (2.0 * H2AD_DB_PER_NEPER));
}

static sample at_input(const faulty *self, int channel, size_t length, size_t time) {
    if (channel < 0 || channel >= self->channels) {
        return (sample){0.0, 0.0};
    }
    const int16_t *pair = self->samples + 2 * ((size_t)channel * length + time);
    double cosine = 1.0, sine = 0.0;
    if (self->faults.uncalibrated && channel % 2 != 0) {
        h2ad_cis(-1.0 / 3.0, &cosine, &sine);
    }
    return (sample){cosine * pair[0] - sine * pair[1], sine * pair[0] + cosine * pair[1]};
}

static int16_t convert(const faulty *self, double level) {
    const double top = self->full_scale, offset = rint(level + self->faults.dc * top);
    const int value = (int)(offset > top ? top : offset < INT16_MIN ? INT16_MIN : offset);
    return (int16_t)(!self->faults.offset_binary ? value
                     : value < 0                 ? value - INT16_MIN
                                                 : value + INT16_MIN);
}

static bool capture(void *context, uint32_t block, int16_t *samples, size_t snapshots) {
    const faulty *self = context;
    const h2ad_radio_faults *faults = &self->faults;
    const int skew = faults->skew[1], latest = skew > 0 ? skew : 0;
    const size_t length = snapshots + (size_t)(skew < 0 ? -skew : skew);
    if (!self->sound.capture(self->sound.context, block, self->samples, length)) {
        return false;
    }
    const double leak = faults->crosstalk != 0.0 ? amplitude(faults->crosstalk) : 0.0;
    const double q_gain = amplitude(faults->iq_imbalance);
    for (int c = 0; c < self->channels; c++) {
        const size_t first = (size_t)(c == faults->skew[0] ? latest - skew : latest);
        for (size_t t = 0; t < snapshots; t++, samples += 2) {
            const size_t time = faults->stopped_adc ? first : first + t;
            const sample own = at_input(self, c, length, time);
            const sample before = at_input(self, c - 1, length, time);
            const sample after = at_input(self, c + 1, length, time);
            samples[faults->conjugate] = convert(self, own.i + leak * (before.i + after.i));
            samples[!faults->conjugate] =
                convert(self, q_gain * (own.q + leak * (before.q + after.q)));
        }
    }
    return true;
}

static bool set_codes(void *context, const uint8_t *codes) {
    const faulty *self = context;
    for (int n = 0; n < self->antennas; n++) {
        const int reversed = (self->levels - codes[n]) % self->levels;
        self->codes[n] = self->faults.reversed_shifters ? (uint8_t)reversed : codes[n];
    }
    return self->sound.set_codes(self->sound.context, self->codes);
}

static bool set_gain(void *context, double *gain_db) {
    const h2ad_radio *sound = &((const faulty *)context)->sound;
    return sound->set_gain(sound->context, gain_db);
}

static bool set_tone(void *context, int channel) {
    const h2ad_radio *sound = &((const faulty *)context)->sound;
    return sound->set_tone(sound->context, channel);
}

static bool tune_tone(void *context, bool second) {
    const h2ad_radio *sound = &((const faulty *)context)->sound;
    return sound->tune_tone(sound->context, second);
}

static bool set_scene(void *context, const h2ad_scenario *scenario, uint32_t block) {
    const h2ad_radio *sound = &((const faulty *)context)->sound;
    return sound->set_scene(sound->context, scenario, block);
}

static faulty *lay_out(const h2ad_board_config *config, h2ad_arena *arena) {
    const int channels = h2ad_array_channels(&config->array);
    const int antennas = h2ad_array_antennas(&config->array);
    const size_t pairs = (size_t)channels * (config->max_snapshots + H2AD_MOST_SKEW);
    faulty *self = h2ad_take(arena, sizeof *self);
    int16_t *samples = h2ad_take(arena, 2 * sizeof(int16_t) * pairs);
    uint8_t *codes = h2ad_take(arena, (size_t)antennas);
    if (self) {
        *self = (faulty){.sound = config->radio,
                         .channels = channels,
                         .antennas = antennas,
                         .levels = 1 << config->shifter_bits,
                         .full_scale = config->full_scale,
                         .samples = samples,
                         .codes = codes};
    }
    return self;
}

size_t h2ad_faults_bytes(const h2ad_board_config *config) {
    h2ad_arena counter = {NULL, 0};
    lay_out(config, &counter);
    return h2ad_arena_bytes(&counter);
}

static bool is_sound(const h2ad_radio_faults *faults) {
    return !faults->conjugate && faults->skew[1] == 0 && faults->iq_imbalance == 0.0 &&
           faults->crosstalk == 0.0 && faults->dc == 0.0 && !faults->offset_binary &&
           !faults->stopped_adc && !faults->reversed_shifters && !faults->uncalibrated;
}

void h2ad_add_faults(const h2ad_radio_faults *faults, void *memory, h2ad_board_config *config) {
    h2ad_arena arena = h2ad_arena_over(memory);
    faulty *self = is_sound(faults) ? NULL : lay_out(config, &arena);
    if (self) {
        const h2ad_radio *sound = &self->sound;
        self->faults = *faults;
        config->radio = (h2ad_radio){.context = self,
                                     .capture = capture,
                                     .set_codes = sound->set_codes ? set_codes : NULL,
                                     .set_gain = sound->set_gain ? set_gain : NULL,
                                     .set_tone = sound->set_tone ? set_tone : NULL,
                                     .routes_tone = sound->routes_tone,
                                     .set_scene = sound->set_scene ? set_scene : NULL,
                                     .tune_tone = sound->tune_tone ? tune_tone : NULL};
    }
}
