/* Frames on a byte stream: a zero, then the COBS encoding of a message and its CRC-32, then a zero.
 * No zero occurs inside a frame, so a receiver is in step again at the next one after any damage.
 */
#ifndef H2AD_FRAME_H
#define H2AD_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    H2AD_MAX_MESSAGE = 1520,
    /* The CRC, a COBS code for each 254 bytes begun, and the two zeros. */
    H2AD_MAX_FRAME = 1533
};

/* The CRC of Ethernet and zlib. */
uint32_t h2ad_crc32(const uint8_t *bytes, size_t count);

/* Fill `frame`, of H2AD_MAX_FRAME bytes, and return its length: 0 for too long a message. */
size_t h2ad_frame_encode(const uint8_t *message, size_t length, uint8_t *frame);

/* A receiver's state, which starts as zeros. */
typedef struct h2ad_deframer {
    uint8_t bytes[H2AD_MAX_FRAME];
    size_t filled; /* H2AD_MAX_FRAME once the frame is too long to be one of ours */
    size_t length; /* of the message in `bytes`, after H2AD_FRAME_WHOLE */
} h2ad_deframer;

typedef enum h2ad_frame_event {
    H2AD_FRAME_PENDING = 0,
    H2AD_FRAME_WHOLE,
    H2AD_FRAME_DAMAGED
} h2ad_frame_event;

/* Take bytes up to the end of the first frame, or all of them, and set `taken` to how many. */
h2ad_frame_event h2ad_deframe(h2ad_deframer *deframer, const uint8_t *bytes, size_t count,
                              size_t *taken);

#ifdef __cplusplus
}
#endif
#endif
