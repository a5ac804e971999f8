/* An emulator has no radio, so the front-end model stands in, with a circling source. */
#include "example.h"
#include "h2ad/simulated.h"

static struct {
    h2ad_simulation simulation;
    unsigned char memory[28 * 1024], general_memory[32 * 1024];
} radio;

bool start_radio(h2ad_board_config *config) {
    radio.simulation = h2ad_default_simulation(&config->array, 7);
    radio.simulation.scene.sources[0].direction.angle = 350.0;
    radio.simulation.scene.sources[0].rate.angle = 0.5;
    return !h2ad_simulation_init(&radio.simulation, radio.memory, sizeof radio.memory, config) &&
           !h2ad_simulation_add_general(radio.general_memory, sizeof radio.general_memory, config);
}
