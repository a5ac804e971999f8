#include "h2ad/frame.h"

#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "fields, samples and covariances are sent as they lie in a little-endian memory"
#endif

enum { CRC_BYTES = 4, LONGEST_RUN = 0xFF };

_Static_assert(H2AD_MAX_FRAME ==
                   H2AD_MAX_MESSAGE + CRC_BYTES + (H2AD_MAX_MESSAGE + CRC_BYTES) / 254 + 1 + 2,
               "a frame must hold the longest message");

enum { WORD = sizeof(uint64_t), CARRIES = 5 };

/* The CRC is linear, so a byte's table entry is the sum of its two halves' entries. */
static uint32_t crc_step(uint32_t crc, uint8_t byte) {
    static const uint32_t low[16] = {0x00000000, 0x77073096, 0xEE0E612C, 0x990951BA,
                                     0x076DC419, 0x706AF48F, 0xE963A535, 0x9E6495A3,
                                     0x0EDB8832, 0x79DCB8A4, 0xE0D5E91E, 0x97D2D988,
                                     0x09B64C2B, 0x7EB17CBD, 0xE7B82D07, 0x90BF1D91};
    static const uint32_t high[16] = {0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC,
                                      0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
                                      0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
                                      0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};
    crc ^= byte;
    return (crc >> 8) ^ low[crc & 15U] ^ high[(crc >> 4) & 15U];
}

/* The CRC's polynomial divides x^300 + x^155 + x^117 + x^89 + 1. So a bit may be moved to the four
 * that are 145, 183, 211 and 300 later, and a word at a time, until only a short tail is left. */
uint32_t h2ad_crc32(const uint8_t *bytes, size_t count) {
    uint64_t carry[CARRIES] = {0};
    uint32_t crc = UINT32_MAX;
    for (; count >= (1 + CARRIES) * WORD; bytes += WORD, count -= WORD) {
        uint64_t word;
        memcpy(&word, bytes, WORD);
        word ^= carry[0] ^ crc;
        crc = 0;
        carry[0] = carry[1];
        carry[1] = carry[2] ^ word << 17 ^ word << 55;
        carry[2] = carry[3] ^ word >> 47 ^ word >> 9 ^ word << 19;
        carry[3] = carry[4] ^ word >> 45 ^ word << 44;
        carry[4] = word >> 20;
    }
    const uint64_t tail[1 + CARRIES] = {carry[0], carry[1], carry[2], carry[3], carry[4]};
    for (size_t i = 0; i < count; i++) {
        crc = crc_step(crc, bytes[i] ^ ((const uint8_t *)tail)[i]);
    }
    return ~crc;
}

/* Zeros fall at random in samples, so neither this nor `unstuff` branches on one. `run` bytes have
 * been written since the last code's place, which is rewritten until its run ends. */
static uint8_t *stuff(const uint8_t *bytes, size_t count, uint8_t *end, size_t *open_run) {
    size_t run = *open_run;
    for (size_t i = 0; i < count; i++) {
        const uint8_t byte = bytes[i];
        run++;
        *(end - run) = (uint8_t)run;
        *end++ = byte;
        run &= 0U - (size_t)(byte != 0);
        if (run == LONGEST_RUN - 1) {
            *(end++ - LONGEST_RUN) = LONGEST_RUN;
            run = 0;
        }
    }
    *open_run = run;
    return end;
}

size_t h2ad_frame_encode(const uint8_t *message, size_t length, uint8_t *frame) {
    if (length > H2AD_MAX_MESSAGE) {
        return 0;
    }
    const uint32_t crc = h2ad_crc32(message, length);
    size_t run = 0;
    uint8_t *end = stuff(message, length, frame + 2, &run);
    end = stuff((const uint8_t *)&crc, CRC_BYTES, end, &run);
    *(end - run - 1) = (uint8_t)(run + 1);
    *frame = *end = 0;
    return (size_t)(end + 1 - frame);
}

/* Undo COBS in place. Returns the decoded length, or 0 if a run passes the end. A code stands where
 * its zero belongs, so bytes move only in stretches that end with a longest run. */
static size_t unstuff(uint8_t *bytes, size_t count) {
    size_t length = 0;
    for (size_t at = 0; at < count;) {
        const size_t first = at + 1;
        size_t code = 0;
        while (at < count && code != LONGEST_RUN) {
            code = bytes[at];
            bytes[at] = 0;
            at += code;
        }
        if (at > count || at < first) {
            return 0;
        }
        memmove(bytes + length, bytes + first, at - first);
        length += at - first;
    }
    return length;
}

static h2ad_frame_event finish(h2ad_deframer *deframer) {
    const size_t filled = deframer->filled;
    deframer->filled = 0;
    const size_t length = filled < H2AD_MAX_FRAME ? unstuff(deframer->bytes, filled) : 0;
    if (length <= CRC_BYTES || length > H2AD_MAX_MESSAGE + CRC_BYTES) {
        return H2AD_FRAME_DAMAGED;
    }
    deframer->length = length - CRC_BYTES;
    uint32_t crc;
    memcpy(&crc, deframer->bytes + deframer->length, CRC_BYTES);
    return crc == h2ad_crc32(deframer->bytes, deframer->length) ? H2AD_FRAME_WHOLE
                                                                : H2AD_FRAME_DAMAGED;
}

h2ad_frame_event h2ad_deframe(h2ad_deframer *deframer, const uint8_t *bytes, size_t count,
                              size_t *taken) {
    size_t start = 0;
    while (deframer->filled == 0 && start < count && bytes[start] == 0) {
        start++;
    }
    const uint8_t *zero = memchr(bytes + start, 0, count - start);
    const size_t run = zero ? (size_t)(zero - bytes) - start : count - start;
    const size_t room = H2AD_MAX_FRAME - deframer->filled;
    const size_t kept = run < room ? run : room;
    memcpy(deframer->bytes + deframer->filled, bytes + start, kept);
    deframer->filled += kept;
    *taken = start + run + (zero != NULL);
    return zero ? finish(deframer) : H2AD_FRAME_PENDING;
}
