/* The largest eigenvalues and eigenvectors of a Hermitian matrix. */
#ifndef H2AD_EIGEN_H
#define H2AD_EIGEN_H

#include "base/arena.h"
#include "base/lanes.h"

/* Doubles of work space. */
static inline size_t h2ad_eigen_work(int n) {
    return h2ad_padded(n) * (2 * (size_t)n + 12);
}

/* `matrix` is n by n, row by row, with entries of magnitude at most about 1; it is only read.
 * `values` gets the `value_count` largest eigenvalues, descending; one alone is the fastest. Row k
 * of `vectors`, n long, gets the unit eigenvector of values[k], for k < vector_count <=
 * value_count. */
H2AD_VARIANTS(h2ad_error, h2ad_eigen,
              (int n, h2ad_split matrix, int value_count, double *values, int vector_count,
               h2ad_split vectors, double *work));

/* More values, and the first `count` eigenvectors, for a caller that chooses how many once it has
 * seen some values. `work` is as h2ad_eigen() left it. */
H2AD_VARIANTS(h2ad_error, h2ad_eigenvalues, (int n, int count, double *values, double *work));
H2AD_VARIANTS(void, h2ad_eigenvectors, (int n, int count, h2ad_split vectors, double *work));

#endif
