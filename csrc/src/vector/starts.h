/* Where a descent begins. */
#ifndef H2AD_STARTS_H
#define H2AD_STARTS_H

#include "vector/observation.h"

/* The direction of the mean of E x conj(H), to which white noise adds nothing. */
h2ad_direction h2ad_poynting_direction(const h2ad_observation *observation);

/* Waves in these directions, with Capon's polarizations and powers. */
void h2ad_start_toward(const h2ad_observation *observation, int sources,
                       const h2ad_direction *directions, h2ad_vector_fit *fit);

/* Scattered waves lie in the view, and share the power that the covariance has above its noise. */
typedef struct h2ad_scattering {
    int sources;
    double west, span; /* in turns */
    double low, high;  /* the elevations' sines */
    bool polarized;
    h2ad_wave wave; /* their level, and their polarization if that is so */
} h2ad_scattering;

h2ad_scattering h2ad_scattering_for(const h2ad_observation *observation, int sources);

/* The waves of start number `index`, from `first` on: the same on every call. */
void h2ad_start_scattered(const h2ad_scattering *over, int index, int first, h2ad_vector_fit *fit);

/* Degrees by which a direction lies outside the options' view, along a meridian and a parallel. */
double h2ad_outside_view(const h2ad_options *options, h2ad_direction direction);

#endif
