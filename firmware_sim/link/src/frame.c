#include "h2ad/frame.h"

#include <string.h>

enum { CRC_BYTES = 4, LONGEST_RUN = 0xFF };

_Static_assert(H2AD_MAX_FRAME ==
                   H2AD_MAX_MESSAGE + CRC_BYTES + (H2AD_MAX_MESSAGE + CRC_BYTES) / 254 + 1 + 2,
               "a frame must hold the longest message");

/* The CRC is linear, so a byte's table entry is the sum of its two halves' entries. */
uint32_t h2ad_crc32(const uint8_t *bytes, size_t count) {
    static const uint32_t low[16] = {0x00000000, 0x77073096, 0xEE0E612C, 0x990951BA,
                                     0x076DC419, 0x706AF48F, 0xE963A535, 0x9E6495A3,
                                     0x0EDB8832, 0x79DCB8A4, 0xE0D5E91E, 0x97D2D988,
                                     0x09B64C2B, 0x7EB17CBD, 0xE7B82D07, 0x90BF1D91};
    static const uint32_t high[16] = {0x00000000, 0x1DB71064, 0x3B6E20C8, 0x26D930AC,
                                      0x76DC4190, 0x6B6B51F4, 0x4DB26158, 0x5005713C,
                                      0xEDB88320, 0xF00F9344, 0xD6D6A3E8, 0xCB61B38C,
                                      0x9B64C2B0, 0x86D3D2D4, 0xA00AE278, 0xBDBDF21C};
    uint32_t crc = UINT32_MAX;
    for (size_t i = 0; i < count; i++) {
        crc ^= bytes[i];
        crc = (crc >> 8) ^ low[crc & 15U] ^ high[(crc >> 4) & 15U];
    }
    return ~crc;
}

size_t h2ad_frame_encode(const uint8_t *message, size_t length, uint8_t *frame) {
    if (length > H2AD_MAX_MESSAGE) {
        return 0;
    }
    const uint32_t crc = h2ad_crc32(message, length);
    size_t code = 1, end = 2;
    frame[0] = 0;
    for (size_t i = 0; i < length + CRC_BYTES; i++) {
        const uint8_t byte = i < length ? message[i] : (uint8_t)(crc >> 8 * (i - length));
        if (byte != 0) {
            frame[end++] = byte;
        }
        if (byte == 0 || end - code == LONGEST_RUN) {
            frame[code] = (uint8_t)(end - code);
            code = end++;
        }
    }
    frame[code] = (uint8_t)(end - code);
    frame[end] = 0;
    return end + 1;
}

/* Undo COBS in place. Returns the decoded length, or 0 if a run passes the end. */
static size_t unstuff(uint8_t *bytes, size_t count) {
    size_t length = 0;
    for (size_t at = 0; at < count;) {
        const size_t code = bytes[at];
        if (code > count - at) {
            return 0;
        }
        memmove(bytes + length, bytes + at + 1, code - 1);
        length += code - 1;
        at += code;
        if (code != LONGEST_RUN && at < count) {
            bytes[length++] = 0;
        }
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
    uint32_t crc = 0;
    for (size_t i = 0; i < CRC_BYTES; i++) {
        crc |= (uint32_t)deframer->bytes[deframer->length + i] << 8 * i;
    }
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
