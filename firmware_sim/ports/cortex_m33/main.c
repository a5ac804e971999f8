#include "example.h"
#include "h2ad/likelihood.h"
#include "ring.h"

enum { SNAPSHOTS = 64 };

static _Alignas(32) int16_t samples[RING_CHANNELS][SNAPSHOTS][2];
static unsigned char memory[27 * 1024];
static h2ad_system uart;
static h2ad_alone alone;

/* Not inlined, so that its frame is off the stack while the board runs. */
__attribute__((noinline)) static h2ad_board *start_board(void) {
    static const h2ad_method *const methods[] = {&h2ad_likelihood, NULL};
    uart = start_system();
    h2ad_board_config config = {.name = "pyh2ad simulated ring (Cortex-M33)",
                                .build = __DATE__ " " __TIME__,
                                .methods = methods,
                                .isa = h2ad_isa_best(),
                                .system = uart,
                                .samples = &samples[0][0][0],
                                .max_snapshots = SNAPSHOTS};
    const h2ad_alone_config loop = {
        .snapshots = SNAPSHOTS, .on_update = print_tracks, .context = &uart};
    h2ad_board *board = NULL;
    ring_configure(&config);
    if (!start_radio(&config) || h2ad_board_init(&config, memory, sizeof memory, &board) ||
        h2ad_board_run_alone(board, &loop, &alone)) {
        return NULL; /* h2ad_board_refusal(&config) names what is wrong with a configuration */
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
