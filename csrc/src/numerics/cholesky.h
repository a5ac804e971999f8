/* Small positive definite systems. Matrices are n by n, row by row. */
#ifndef H2AD_CHOLESKY_H
#define H2AD_CHOLESKY_H

#include <stdbool.h>

#include "base/arena.h"

/* Overwrite the lower triangle with L, where the matrix is L L^T or L L^H. False if a pivot is not
 * above 1e-14 of its diagonal entry. */
bool h2ad_cholesky(int n, double *matrix);
bool h2ad_cholesky_complex(int n, h2ad_split matrix);

/* Overwrite `x` with the inverse of the factored matrix times `x`. */
void h2ad_cholesky_solve(int n, const double *factor, double *x);
void h2ad_cholesky_solve_complex(int n, h2ad_split factor, h2ad_split x);

#endif
