/* Channels that hear no source, as with a broken antenna or receiver. */
#ifndef H2AD_DEAD_H
#define H2AD_DEAD_H

#include "decide/inquiry.h"

typedef struct h2ad_dead {
    int count;
    int channel[H2AD_MAX_DEAD];
    double added[H2AD_MAX_DEAD]; /* the noise that it was given, if it had none */
    bool silent;                 /* some channel has less noise than a live one can */
} h2ad_dead;

/* Leave out the channels that share far less with the others than this result's sources would
 * give them, and find the signals again. With none, the inquiry is left alone. Without a result,
 * only those are left out that are too quiet for any fit to be tried beside them. */
h2ad_dead h2ad_leave_out_dead(h2ad_inquiry *inquiry, const h2ad_result *result);

/* Undo that. The signals are then out of date. */
void h2ad_restore_dead(h2ad_inquiry *inquiry, const h2ad_dead *dead);

#endif
