/* The totals of simd_tiles.h, for 256-bit vectors. */
#ifndef H2AD_X86_TOTALS_H
#define H2AD_X86_TOTALS_H

#include <immintrin.h>

static inline void total_floats_256(const __m256 s[4], double totals[4]) {
    const __m256 signs = _mm256_setr_ps(1, 1, 1, -1, 1, 1, 1, -1);
    /* Even and odd lanes of two vectors, in each half. */
    const __m256 first =
        _mm256_add_ps(_mm256_shuffle_ps(s[0], s[1], 0x44), _mm256_shuffle_ps(s[0], s[1], 0xEE));
    const __m256 second =
        _mm256_add_ps(_mm256_shuffle_ps(s[2], s[3], 0x44), _mm256_shuffle_ps(s[2], s[3], 0xEE));
    const __m256 halves = _mm256_hadd_ps(_mm256_mul_ps(first, signs), _mm256_mul_ps(second, signs));
    _mm256_storeu_pd(totals, _mm256_cvtps_pd(_mm_add_ps(_mm256_castps256_ps128(halves),
                                                        _mm256_extractf128_ps(halves, 1))));
}

static inline void total_doubles_256(const __m256d s[4], double odd_sign, double totals[4]) {
    const __m256d signs = _mm256_setr_pd(1, odd_sign, 1, odd_sign);
    const __m256d first = _mm256_hadd_pd(s[0], _mm256_mul_pd(s[1], signs));
    const __m256d second = _mm256_hadd_pd(s[2], _mm256_mul_pd(s[3], signs));
    _mm256_storeu_pd(totals, _mm256_add_pd(_mm256_blend_pd(first, second, 0xC),
                                           _mm256_permute2f128_pd(first, second, 0x21)));
}

/* Each lane holds at most 64 samples of a tile, so two lanes add within 32 bits. */
static inline void total_ints_256(const __m256i s[4], double totals[4]) {
    __m256d wide[4];
    for (int i = 0; i < 4; i++) {
        wide[i] = _mm256_cvtepi32_pd(
            _mm_add_epi32(_mm256_castsi256_si128(s[i]), _mm256_extracti128_si256(s[i], 1)));
    }
    total_doubles_256(wide, 1, totals);
}

#endif
