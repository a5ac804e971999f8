/* The last step of add_totals() in simd_tiles.h, for 256-bit vectors. */
#ifndef H2AD_X86_TOTALS_H
#define H2AD_X86_TOTALS_H

#include <immintrin.h>

#include "kernels/formats.h"

H2AD_INLINE void add_four(__m256d totals, double weight, double out[4]) {
    _mm256_storeu_pd(out, _mm256_loadu_pd(out) + totals * weight);
}

H2AD_INLINE __m256d total_doubles(const __m256d s[4]) {
    const __m256d even =
        _mm256_blend_pd(s[0], s[2], 0xC) + _mm256_permute2f128_pd(s[0], s[2], 0x21);
    const __m256d odd = _mm256_blend_pd(s[1], s[3], 0xC) + _mm256_permute2f128_pd(s[1], s[3], 0x21);
    return _mm256_unpacklo_pd(even, odd) + _mm256_unpackhi_pd(even, odd);
}

/* From four floats of each sum: the first and the third in `even`, and the others in `odd`. */
H2AD_INLINE __m256d total_floats(__m256 even, __m256 odd) {
    const __m256 pairs = _mm256_unpacklo_ps(even, odd) + _mm256_unpackhi_ps(even, odd);
    const __m128 low = _mm256_castps256_ps128(pairs);
    const __m128 high = _mm256_extractf128_ps(pairs, 1);
    return _mm256_cvtps_pd(_mm_movelh_ps(low, high) + _mm_movehl_ps(high, low));
}

#endif
