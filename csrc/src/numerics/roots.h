/* Roots of D(z) = sum of c[l] z^l over l = -m..m, where c[-l] = conj(c[l]) and D is positive on the
 * unit circle. They come in mirrored pairs, z and 1 / conj(z), so only the m inner ones are sought.
 */
#ifndef H2AD_ROOTS_H
#define H2AD_ROOTS_H

#include "base/arena.h"
#include "base/lanes.h"

/* Doubles of work space. */
static inline size_t h2ad_roots_work(int m) {
    return 2 * h2ad_padded(m);
}

/* `lags` holds c[0..m]. `roots`, h2ad_padded(m) long, holds distinct guesses inside the circle, and
 * gets the roots. Its first `wanted` are then those nearest the circle, in order and good to about
 * 1e-10; the rest are only good enough to be ruled out. Without convergence they are the last
 * iterates, still finite. With `alone`, the first guess is known to lead to the one that is wanted,
 * and the others are left out. */
H2AD_VARIANTS(h2ad_error, h2ad_mirrored_roots,
              (int m, h2ad_split lags, int wanted, bool alone, h2ad_split roots, double *work));

#endif
