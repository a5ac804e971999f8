/* The last step of add_totals() in simd_tiles.h, for 256-bit vectors. */
#ifndef H2AD_X86_TOTALS_H
#define H2AD_X86_TOTALS_H

#include <immintrin.h>

#include "kernels/formats.h"

H2AD_INLINE void add_four(__m256d totals, double weight, double out[4]) {
    _mm256_storeu_pd(out, _mm256_loadu_pd(out) + totals * weight);
}

H2AD_INLINE __m256d total_doubles(const __m256d s[4]) {
    const __m256d first = _mm256_unpacklo_pd(s[0], s[1]) + _mm256_unpackhi_pd(s[0], s[1]);
    const __m256d second = _mm256_unpacklo_pd(s[2], s[3]) + _mm256_unpackhi_pd(s[2], s[3]);
    return _mm256_blend_pd(first, second, 0xC) + _mm256_permute2f128_pd(first, second, 0x21);
}

/* From two vectors' partial sums, one after the other in each half of a vector. */
H2AD_INLINE __m256d total_floats(__m256 halves) {
    return _mm256_cvtps_pd(_mm256_castps256_ps128(halves) + _mm256_extractf128_ps(halves, 1));
}

#endif
