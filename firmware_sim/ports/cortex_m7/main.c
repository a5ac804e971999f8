/* The paper's array on a Cortex-M7. An emulator has no radio, so the front-end model stands in. */
#include "h2ad/board.h"
#include "h2ad/likelihood.h"
#include "h2ad/simulated.h"
#include "h2ad/stages.h"
#include "port.h"

enum { CHANNELS = 48, MAX_SNAPSHOTS = 256, KB = 1024 };

static const h2ad_method *const methods[] = {&h2ad_likelihood, &h2ad_crlb_ratio,
                                             &h2ad_crlb_weighted, NULL};

static _Alignas(32) int16_t samples[CHANNELS][MAX_SNAPSHOTS][2];
static unsigned char board_memory[(16 + 128) * KB];
static unsigned char radio_memory[40 * KB];
static h2ad_simulation simulation;

/* Not inlined, so that its frame is off the stack while the board runs. */
__attribute__((noinline)) static h2ad_board *start_board(void) {
    h2ad_board_config config = {
        .name = "pyh2ad simulated board (Cortex-M7)",
        .array.line = {3, {7, 11, 13}, {16, 16, 16}, .spacing = 0.5},
        .methods = methods,
        .isa = h2ad_isa_best(),
        .system = start_system(),
        .samples = &samples[0][0][0],
        .max_snapshots = MAX_SNAPSHOTS,
    };
    h2ad_board *board = NULL;
    simulation = h2ad_default_simulation(&config.array, 7);
    if (h2ad_simulation_init(&simulation, radio_memory, sizeof radio_memory, &config) ||
        h2ad_board_init(&config, board_memory, sizeof board_memory, &board)) {
        return NULL;
    }
    return board;
}

int main(void) {
    h2ad_board *board = start_board();
    while (board) {
        h2ad_board_poll(board);
    }
    return 1;
}
