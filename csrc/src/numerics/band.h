/* A lower triangular band matrix L, which whitens noise that is correlated between neighbours. */
#ifndef H2AD_BAND_H
#define H2AD_BAND_H

#include <stdbool.h>

#include "base/arena.h"

typedef struct h2ad_band {
    int size;
    int order;            /* the diagonals below the main one, which is real */
    h2ad_split diagonals; /* entry (c, c - m) is at m * size + c */
} h2ad_band;

/* Each overwrites x, whose entries lie `step` apart: with L x, L^-1 x and L^H x. */
void h2ad_band_apply(const h2ad_band *band, h2ad_split x, size_t step);
void h2ad_band_solve(const h2ad_band *band, h2ad_split x, size_t step);
void h2ad_band_adjoint(const h2ad_band *band, h2ad_split x);

/* Overwrite a Hermitian matrix M with L M L^H, or to `undo` that. */
void h2ad_band_transform(const h2ad_band *band, h2ad_split matrix, bool undo);

#endif
