/* The eigenvalues of a small complex matrix that need not be Hermitian. */
#ifndef H2AD_SCHUR_H
#define H2AD_SCHUR_H

#include <stdbool.h>

#include "base/arena.h"

/* Make the n by n matrix, row by row, upper triangular by unitary similarities, so that its
 * diagonal holds the eigenvalues. Its entries are at most about 1e70. False if that did not
 * converge; the entries are then still finite. */
bool h2ad_schur(int n, h2ad_split matrix);

#endif
