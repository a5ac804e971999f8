/* A cursor that either writes fields to bytes or reads them back. Each message's layout is then one
 * function, which serves both directions. Numbers are little-endian. */
#ifndef H2AD_WIRE_H
#define H2AD_WIRE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct h2ad_wire {
    uint8_t *at;
    size_t left;
    bool writing, failed;
} h2ad_wire;

static inline void wire_bytes(h2ad_wire *wire, void *field, size_t count) {
    if (wire->failed || count > wire->left) {
        wire->failed = true;
        return;
    }
    if (wire->writing) {
        memcpy(wire->at, field, count);
    } else {
        memcpy(field, wire->at, count);
    }
    wire->at += count;
    wire->left -= count;
}

/* A field whose C type has its width on the wire. */
#define WIRE(wire, field) wire_bytes(wire, &(field), sizeof(field))

/* An unsigned field of one or two bytes. Out of range, it fails and returns 0, so that a count that
 * it returns is always safe to loop over. */
static inline int wire_small(h2ad_wire *wire, int value, size_t bytes, int most) {
    uint16_t field = wire->writing ? (uint16_t)value : 0;
    wire_bytes(wire, &field, bytes);
    wire->failed |= field > most || (wire->writing && field != value);
    return wire->failed ? 0 : field;
}

static inline void wire_u8(h2ad_wire *wire, int *field, int most) {
    *field = wire_small(wire, *field, 1, most);
}

static inline void wire_u16(h2ad_wire *wire, int *field) {
    *field = wire_small(wire, *field, 2, UINT16_MAX);
}

static inline void wire_flag(h2ad_wire *wire, bool *field) {
    *field = wire_small(wire, *field, 1, 1) != 0;
}

#endif
