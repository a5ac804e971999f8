/* Noise that is not white. */
#ifndef H2AD_NOISE_H
#define H2AD_NOISE_H

#include "decide/inquiry.h"

typedef enum h2ad_noise_kind {
    H2AD_WHITE,
    H2AD_UNEQUAL,
    H2AD_CORRELATED, /* between neighbours, and unequal */
    H2AD_DIFFUSE,    /* from all directions, and unequal */
    H2AD_NOISE_KINDS
} h2ad_noise_kind;

typedef enum h2ad_suspicion { H2AD_UNLIKELY, H2AD_POSSIBLE, H2AD_LIKELY } h2ad_suspicion;

/* Whether noise of this kind might explain the looks better, by their signals in white noise. */
h2ad_suspicion h2ad_suspect_noise(const h2ad_inquiry *inquiry, h2ad_noise_kind kind);

/* Estimate such noise by factor analysis, whiten the looks, and find their signals again. Returns
 * the evidence for that noise alone against white. Where the looks ask for nothing of the kind,
 * they are left white. */
double h2ad_adopt_noise(h2ad_inquiry *inquiry, h2ad_noise_kind kind);

/* Undo the whitening. The signals are then out of date. */
void h2ad_restore_noise(h2ad_inquiry *inquiry);

#endif
