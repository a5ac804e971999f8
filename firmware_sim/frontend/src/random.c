#include "random.h"

#include "h2ad/elementary.h"
#include "h2ad/frontend.h"

h2ad_words h2ad_words_at(uint64_t seed, uint64_t block, h2ad_stream stream, int row,
                         uint64_t index) {
    return h2ad_threefry(h2ad_key(seed, block), h2ad_counter(stream, row, index));
}

/* Marsaglia and Tsang (2000). Each try succeeds 95% of the time or more. */
double h2ad_gamma(uint64_t seed, uint64_t block, h2ad_stream stream, int row, double shape) {
    enum { TRIES = 32 };
    const double d = shape - 1.0 / 3.0, c = 1.0 / sqrt(9.0 * d);
    for (uint64_t attempt = 0; attempt < TRIES; attempt++) {
        const h2ad_words words = h2ad_words_at(seed, block, stream, row, attempt);
        float re, im;
        h2ad_gaussian(h2ad_exponential(words.a), words.b, &re, &im);
        const double x = sqrt(2.0) * re, z = x * x;
        const double root = 1.0 + c * x, v = root * root * root, u = h2ad_uniform(words.c);
        if (v > 0.0 &&
            (u < 1.0 - 0.0331 * z * z || h2ad_log(u) < 0.5 * z + d * (1.0 - v + h2ad_log(v)))) {
            return d * v;
        }
    }
    return shape;
}

double h2ad_scene_uniform(uint64_t seed, uint64_t block, uint32_t index) {
    return h2ad_uniform(h2ad_words_at(seed, block, H2AD_STREAM_SCENE, 0, index).a);
}

/* On the Poincare sphere, 2 gamma is a polar angle and eta its longitude. */
void h2ad_scene_polarization(uint64_t seed, uint64_t block, int source, double *gamma,
                             double *eta) {
    const h2ad_words words = h2ad_words_at(seed, block, H2AD_STREAM_POLARIZATION, source, 0);
    *gamma = 45.0 + 0.5 * H2AD_DEGREES_PER_RADIAN * h2ad_asin(h2ad_symmetric(words.a));
    *eta = 180.0 * h2ad_symmetric(words.b);
}
