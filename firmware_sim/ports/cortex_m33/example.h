#ifndef EXAMPLE_H
#define EXAMPLE_H

#include "h2ad/alone.h"
#include "port.h"

/* radio.c: fill in what the configuration says of the radio. */
bool start_radio(h2ad_board_config *config);

/* print.c: a line of text for each track, through the h2ad_system that is the context. */
void print_tracks(void *context, const h2ad_update *update);

#endif
