/* The samples' fourth-order cumulants, and their errors. */
#ifndef H2AD_CUMULANTS_H
#define H2AD_CUMULANTS_H

#include "vector/observation.h"

enum { H2AD_PIECE = 512 }; /* the most snapshots that are whitened at a time */

/* z = matrix * x + offset, for the channels x as they lie in the block. */
typedef struct h2ad_whitening {
    h2ad_fields matrix;
    h2ad_field_vector offset;
} h2ad_whitening;

/* Rounded to these steps, z and its products are summed exactly, and so alike on every target. */
#define H2AD_SAMPLE_STEPS 2048.0
#define H2AD_PRODUCT_STEPS 256.0

typedef struct h2ad_piece {
    int16_t samples[H2AD_FIELDS][2 * H2AD_PIECE], products[H2AD_PRODUCTS][2 * H2AD_PIECE];
} h2ad_piece;

/* From `count` snapshots of the block, from `first` on. */
H2AD_VARIANTS(void, h2ad_fill_piece,
              (const h2ad_block *block, size_t first, size_t count, const h2ad_whitening *whitening,
               h2ad_piece *piece));

/* Sums over a piece's samples, for one beam. With u = |z|^2 - |y|^2, `across[n]` is that of
 * u |y|^(2n + 2). */
typedef struct h2ad_beam_sums {
    double across[3];
} h2ad_beam_sums;

H2AD_VARIANTS(void, h2ad_sum_beam,
              (const h2ad_piece *piece, size_t count, const h2ad_field_vector *unit,
               h2ad_beam_sums *sums));

void h2ad_take_cumulant_scratch(h2ad_arena *scratch);

/* If the looks have samples whose cumulants stand out from their errors, put those in `cumulants`,
 * give them to the observation's model, and return true. */
bool h2ad_observe_cumulants(const h2ad_plan *plan, const h2ad_looks *looks, h2ad_arena scratch,
                            h2ad_cumulants *cumulants, h2ad_observation *observation);

/* Give those cumulants a beam on each of a fit's sources. `scratch` is as they left it. */
void h2ad_form_beams(const h2ad_observation *observation, const h2ad_block *block, int sources,
                     const h2ad_vector_fit *fit, h2ad_arena scratch, h2ad_cumulants *cumulants);

/* After the model's covariance has been loaded: whiten its cumulants, if it has any, to match. They
 * then lie in `place`, and have no beams. */
void h2ad_follow_loading(h2ad_vector_model *model, h2ad_cumulants *place);

#endif
