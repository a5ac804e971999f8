/* Eigenvalues and eigenvectors of a real symmetric tridiagonal matrix whose norm is at most 2. */
#ifndef H2AD_TRIDIAGONAL_H
#define H2AD_TRIDIAGONAL_H

#include <stdbool.h>

typedef struct h2ad_tridiagonal {
    int n;
    double *diagonal;
    double *beside; /* n long: beside[i] joins i and i + 1, and the last is 0 */
} h2ad_tridiagonal;

/* The largest eigenvalue, from an `upper` bound on it. False where a cluster makes this slow. */
bool h2ad_tridiagonal_largest(h2ad_tridiagonal matrix, double upper, double *value);

/* All n, descending; `work` is n long. False if the iteration does not converge. */
bool h2ad_tridiagonal_values(h2ad_tridiagonal matrix, double *values, double *work);

/* Orthonormal eigenvectors of the `count` descending `values`, as rows of n; `work` is 5n long. */
void h2ad_tridiagonal_vectors(h2ad_tridiagonal matrix, int count, const double *values,
                              double *vectors, double *work);

#endif
