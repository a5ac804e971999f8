/* Where a real port starts. The sizes of its image are those of the firmware alone. */
#include "example.h"

/* Fill this in with the functions of h2ad/hardware.h. While it is empty, the board cannot start. */
static volatile h2ad_radio radio;

bool start_radio(h2ad_board_config *config) {
    config->full_scale = 32752; /* 12 bits, left-justified */
    config->radio = radio;
    return true;
}
