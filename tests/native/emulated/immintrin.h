/* AVX-512 in portable C, from SIMDe, to test those kernels on a processor without it. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#include <string.h>

/* What older SIMDe releases lack, or misspell. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
#define __mmask8 simde__mmask8
#define __mmask16 simde__mmask16

#ifndef _mm512_maskz_loadu_epi32
static inline __m512i _mm512_maskz_loadu_epi32(__mmask16 mask, const void *from) {
    int32_t words[16] = {0};
    for (int i = 0; i < 16; i++) {
        if (mask >> i & 1) {
            memcpy(&words[i], (const char *)from + 4 * i, 4);
        }
    }
    return _mm512_loadu_si512(words);
}
#endif

#ifndef _mm512_cvtps_pd
static inline __m512d _mm512_cvtps_pd(__m256 x) {
    float narrow[8];
    double wide[8];
    _mm256_storeu_ps(narrow, x);
    for (int i = 0; i < 8; i++) {
        wide[i] = narrow[i];
    }
    return _mm512_loadu_pd(wide);
}
#endif

#ifndef _mm512_cvtepi32_pd
static inline __m512d _mm512_cvtepi32_pd(__m256i x) {
    int32_t whole[8];
    double wide[8];
    memcpy(whole, &x, sizeof whole);
    for (int i = 0; i < 8; i++) {
        wide[i] = whole[i];
    }
    return _mm512_loadu_pd(wide);
}
#endif

#ifndef _mm256_maskz_loadu_ps
#define _mm256_maskz_loadu_ps(mask, from)                                                          \
    _mm512_castps512_ps256((__m512)_mm512_maskz_loadu_epi32(mask, from))
#endif

#ifndef _mm512_mask_sub_epi16
#define _mm512_mask_sub_epi16(others, mask, a, b)                                                  \
    _mm512_mask_mov_epi16(others, mask, _mm512_sub_epi16(a, b))
#endif

#ifndef _mm512_shuffle_f32x4
static inline __m512 _mm512_shuffle_f32x4(__m512 a, __m512 b, int order) {
    float from[2][16];
    float to[16];
    _mm512_storeu_ps(from[0], a);
    _mm512_storeu_ps(from[1], b);
    for (int i = 0; i < 4; i++) {
        memcpy(to + 4 * i, from[i / 2] + 4 * (order >> 2 * i & 3), 4 * sizeof(float));
    }
    return _mm512_loadu_ps(to);
}
#endif
