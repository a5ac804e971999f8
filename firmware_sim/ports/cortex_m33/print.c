/* Lines such as "block 12 track 1 angle 356.04 bits 407640a3d70a3d71", without printf's heap. */
#include <string.h>

#include "example.h"

static void print(const h2ad_system *uart, const char *text) {
    uart->send(uart->context, (const uint8_t *)text, strlen(text));
}

static void print_number(const h2ad_system *uart, const char *label, uint32_t number, uint32_t base,
                         int least_digits) {
    char digits[11] = {0};
    char *first = digits + sizeof digits - 1;
    for (; number > 0 || least_digits > 0; number /= base, least_digits--) {
        *--first = "0123456789abcdef"[number % base];
    }
    print(uart, label);
    print(uart, first);
}

void print_tracks(void *context, const h2ad_update *update) {
    const h2ad_system *uart = context;
    if (update->failure) {
        print(uart, update->failure);
        print(uart, "\r\n");
        return;
    }
    for (int t = 0; t < update->tracker->count; t++) {
        const h2ad_track *track = &update->tracker->tracks[t];
        const uint32_t hundredths = (uint32_t)(100.0 * track->direction.angle + 0.5);
        uint32_t words[2];
        memcpy(words, &track->direction.angle, sizeof words);
        if (track->state != H2AD_TRACK_TENTATIVE) {
            print_number(uart, "block ", update->report->block, 10, 1);
            print_number(uart, " track ", track->id, 10, 1);
            print_number(uart, " angle ", hundredths / 100, 10, 1);
            print_number(uart, ".", hundredths % 100, 10, 2);
            print_number(uart, " bits ", words[1], 16, 8);
            print_number(uart, "", words[0], 16, 8);
            print(uart, "\r\n");
        }
    }
}
