/* What a port supplies: see docs/porting.md. No function is called from an interrupt, and each gets
 * its table's `context` first. Those of the radio return false if the hardware fails. */
#ifndef H2AD_HARDWARE_H
#define H2AD_HARDWARE_H

#include "h2ad/message.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct h2ad_system {
    void *context;
    /* Copy out up to `capacity` received bytes and return how many. With none at hand it may sleep
     * for up to `wait_ns`. Nothing is received while a command runs, so buffer H2AD_MAX_FRAME. */
    size_t (*receive)(void *context, uint8_t *bytes, size_t capacity, uint64_t wait_ns);
    /* Send one whole frame, waiting for room. The bytes may change once it returns. */
    void (*send)(void *context, const uint8_t *frame, size_t length);
    /* Never goes back. */
    uint64_t (*clock_ns)(void *context);
    /* Optional: the most stack used so far, in bytes. */
    size_t (*stack_used)(void *context);
    /* Optional: the received bytes that the port holds without loss, however long `receive` is not
     * called. A host sends that much ahead of the replies. With 0 it waits after each frame. */
    uint32_t buffer_bytes;
} h2ad_system;

typedef struct h2ad_radio {
    void *context;
    /* Fill int16 samples[channels][snapshots][2], I before Q, all taken after this call began.
     * `block` counts blocks, dropped ones included; only a simulation needs it. */
    bool (*capture)(void *context, uint32_t block, int16_t *samples, size_t snapshots);
    /* With shifters: one code an antenna. Code k multiplies by exp(-j 2 pi k / 2^bits). Return once
     * they have settled. */
    bool (*set_codes)(void *context, const uint8_t *codes);
    /* Optional: set all channels to the gain nearest `*gain_db`, and store the gain set. */
    bool (*set_gain)(void *context, double *gain_db);
    /* Optional: feed a test tone, in phase, to the antenna inputs. `channel` is H2AD_TONE_OFF,
     * H2AD_TONE_ALL or, if `routes_tone`, the one channel whose antennas get it. */
    bool (*set_tone)(void *context, int channel);
    bool routes_tone;
    /* Only in a simulation: play this from `block` on. False refuses it. */
    bool (*set_scene)(void *context, const h2ad_scenario *scenario, uint32_t block);
    /* Optional: move the test tone to a second frequency, or back. It shows channels that are a
     * sample apart. Between 0.02 and 0.05 cycles a snapshot from the first is best. */
    bool (*tune_tone)(void *context, bool second);
    /* Optional, both or neither: `capture` in two halves, between which a DMA fills the samples
     * while the firmware estimates the last block. It calls nothing else of the radio meanwhile. */
    bool (*begin_capture)(void *context, uint32_t block, int16_t *samples, size_t snapshots);
    bool (*end_capture)(void *context);
} h2ad_radio;

#ifdef __cplusplus
}
#endif
#endif
