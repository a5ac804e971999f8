/* A radio made of the front-end model, for ports that have no real one. */
#ifndef H2AD_SIMULATED_H
#define H2AD_SIMULATED_H

#include "h2ad/board.h"
#include "h2ad/frontend.h"

typedef struct h2ad_simulation {
    h2ad_flaws flaws; /* with an ADC */
    uint64_t seed;    /* of the signals and the noise */
    h2ad_scenario scene;
    bool scene_fixed; /* as on a real bench, the host cannot change it */
    bool test_tone;
    bool one_tone;   /* it cannot be tuned to a second frequency */
    bool calibrated; /* an array with no calibration starts with its receivers' true gains */
} h2ad_simulation;

/* The errors of a sound board. An array gets shifters if it has more antennas than channels. */
h2ad_flaws h2ad_ordinary_flaws(const h2ad_array *array, uint64_t seed);

/* A sound board of this seed, which sees one source. */
h2ad_simulation h2ad_default_simulation(const h2ad_array *array, uint64_t seed);

/* The kind of array whose directions this one's are: a general line's are a line array's. */
h2ad_kind h2ad_direction_kind(const h2ad_array *array);

/* Where a source is in the middle of `block`. An azimuth goes round. A line array's angle, or an
 * elevation, turns back at 60 degrees either way, or as far out as it starts. */
h2ad_direction h2ad_source_direction(const h2ad_scene_source *source, h2ad_kind kind,
                                     uint32_t block);

/* NULL, or a sentence that names the cause. The array is valid. */
const char *h2ad_simulation_refusal(const h2ad_array *array, const h2ad_simulation *simulation);
size_t h2ad_simulation_bytes(const h2ad_array *array);

/* Build the radio in `memory`, and fill in what `config` says of a radio. Its array and its
 * instruction set are already set. `simulation` must stay in place. */
h2ad_error h2ad_simulation_init(const h2ad_simulation *simulation, void *memory, size_t bytes,
                                h2ad_board_config *config);

/* A general array's radio hears nothing without this call, which follows that one. Only a program
 * that makes it links their model. */
size_t h2ad_simulation_general_bytes(const h2ad_array *array);
h2ad_error h2ad_simulation_add_general(void *memory, size_t bytes, h2ad_board_config *config);

#endif
