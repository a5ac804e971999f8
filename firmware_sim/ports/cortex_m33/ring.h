/* Written by pyh2ad header, format 1:
 * array of 5 antennas, 0.761 wavelengths across, at an elevation of 0°. */
#ifndef RING_HEADER_H
#define RING_HEADER_H

#include "h2ad/board.h"

enum { RING_CHANNELS = 5, RING_ANTENNAS = 5, RING_LOOKS = 1 };

/* clang-format off */
static inline void ring_configure(h2ad_board_config *config) {
    static const double positions[] = {0.4, 0.0, 0.0, 0.1236067977499788, 0.3804226065180616, 0.0,
        -0.3236067977499788, 0.23511410091698923, 0.0, -0.32360679774997925, -0.23511410091698923,
        0.0, 0.1236067977499788, -0.3804226065180616, 0.0};
    static const h2ad_general_array general = {.channels = 5, .antennas = 5, .feeds = 5, .positions
        = positions, .channel_noise = false, .view = {.angles = 1, .azimuth = {0.0, 360.0},
        .elevation = {0.0, 0.0}, .normal = {0.0, 0.0, 0.0}, .one_side = false, .first_azimuth =
        0.0}};
    config->array = h2ad_array_of(&general);
}
/* clang-format on */

#endif
