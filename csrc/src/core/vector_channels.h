/* Which fields a valid vector sensor's channels are. */
#ifndef H2AD_VECTOR_CHANNELS_H
#define H2AD_VECTOR_CHANNELS_H

#include "h2ad/array.h"

static inline int h2ad_vector_channels(const h2ad_vector_sensor *sensor) {
    return sensor->channels ? (int)sensor->channels : (int)H2AD_VECTOR_CHANNELS;
}

static inline int h2ad_vector_field(const h2ad_vector_sensor *sensor, int channel) {
    return sensor->channels ? sensor->fields[channel] : channel;
}

#endif
