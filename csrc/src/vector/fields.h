/* Matrices over the vector sensor's six channels. */
#ifndef H2AD_FIELDS_H
#define H2AD_FIELDS_H

#include "h2ad/common.h"

enum { H2AD_FIELDS = H2AD_VECTOR_CHANNELS, H2AD_FIELD_PAIRS = H2AD_FIELDS * H2AD_FIELDS };

/* Row by row. */
typedef struct h2ad_fields {
    double re[H2AD_FIELD_PAIRS], im[H2AD_FIELD_PAIRS];
} h2ad_fields;

typedef struct h2ad_field_vector {
    double re[H2AD_FIELDS], im[H2AD_FIELDS];
} h2ad_field_vector;

h2ad_fields h2ad_fields_identity(void);
void h2ad_fields_add_diagonal(h2ad_fields *matrix, double value);
/* Add weight * v v^H. */
void h2ad_fields_add_outer(h2ad_fields *matrix, double weight, const double *re, const double *im);
void h2ad_fields_multiply(const h2ad_fields *left, const h2ad_fields *right, h2ad_fields *product);
h2ad_fields h2ad_fields_adjoint(const h2ad_fields *matrix);
/* outer * inner * outer^H */
h2ad_fields h2ad_fields_sandwich(const h2ad_fields *outer, const h2ad_fields *inner);
/* G M G, for the diagonal G of `gain`. */
void h2ad_fields_scale(h2ad_fields *matrix, const double *gain);
h2ad_field_vector h2ad_fields_apply(const h2ad_fields *matrix, const h2ad_field_vector *vector);
/* Overwrite a Hermitian matrix L L^H with the lower triangle L, or with its inverse. False unless
 * it is positive definite. */
bool h2ad_fields_factor(h2ad_fields *matrix);
bool h2ad_fields_whitener(h2ad_fields *matrix);
/* The inverse of a Hermitian matrix, which is overwritten; the identity unless it is positive
 * definite. */
void h2ad_fields_invert(h2ad_fields *matrix, h2ad_fields *inverse);

#endif
