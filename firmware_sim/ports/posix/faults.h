/* Faults of a receiver's digital side, laid over any radio. */
#ifndef H2AD_POSIX_FAULTS_H
#define H2AD_POSIX_FAULTS_H

#include "h2ad/board.h"

enum { H2AD_MOST_SKEW = 15 };

/* Zeros are a sound radio. */
typedef struct h2ad_radio_faults {
    bool conjugate;      /* I and Q are swapped */
    int skew[2];         /* this channel is late by this many samples */
    double iq_imbalance; /* Q's gain over I's, in dB */
    double crosstalk;    /* what a channel hears of each neighbour, in dB; 0 for none */
    double dc;           /* added to I and to Q, as a share of full scale */
    bool offset_binary;
    bool stopped_adc; /* it repeats its first sample */
    bool reversed_shifters;
    bool uncalibrated; /* odd channels' cables are a third of a wavelength longer */
} h2ad_radio_faults;

/* For a configuration whose array and most snapshots are set. */
size_t h2ad_faults_bytes(const h2ad_board_config *config);

/* Replace the configuration's radio by one that has these faults, in `memory`. */
void h2ad_add_faults(const h2ad_radio_faults *faults, void *memory, h2ad_board_config *config);

#endif
