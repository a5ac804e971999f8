#include "kernels/kernels.h"

#ifdef H2AD_HAVE_X86
#include "kernels/x86_totals.h"

typedef __m512 floats;
typedef __m512d doubles;
typedef __m512i ints;

static inline ints load_words(const void *samples, size_t count) {
    return count == 16 ? _mm512_loadu_si512(samples)
                       : _mm512_maskz_loadu_epi32((__mmask16)((1U << count) - 1), samples);
}

static inline floats load_floats(const float *samples, size_t count) {
    return _mm512_castsi512_ps(load_words(samples, 2 * count));
}
static inline doubles load_doubles(const double *samples, size_t count) {
    return _mm512_castsi512_pd(load_words(samples, 4 * count));
}
static inline doubles load_widened(const float *samples, size_t count) {
    return _mm512_cvtps_pd(count == 4 ? _mm256_loadu_ps(samples)
                                      : _mm512_castps512_ps256(load_floats(samples, count)));
}
static inline ints load_ints(const int16_t *samples, size_t count) {
    return load_words(samples, count);
}

static inline floats swap_floats(floats x) {
    return _mm512_shuffle_ps(x, x, 0xB1);
}
static inline doubles swap_doubles(doubles x) {
    return _mm512_castps_pd(_mm512_shuffle_ps(_mm512_castpd_ps(x), _mm512_castpd_ps(x), 0x4E));
}
static inline ints high_bytes(ints x) {
    return _mm512_srai_epi16(x, 8);
}
static inline ints low_bytes(ints x) {
    return _mm512_and_si512(x, _mm512_set1_epi16(0xFF));
}
static inline ints rotate_ints(ints x) {
    return _mm512_mullo_epi16(_mm512_rol_epi32(x, 16), _mm512_set1_epi32(1 - 0x10000));
}

static inline floats multiply_add_floats(floats a, floats b, floats s) {
    return _mm512_fmadd_ps(a, b, s);
}
static inline doubles multiply_add_doubles(doubles a, doubles b, doubles s) {
    return _mm512_fmadd_pd(a, b, s);
}
static inline ints multiply_add_ints(ints a, ints b, ints s) {
    return _mm512_add_epi32(s, _mm512_madd_epi16(a, b));
}

static inline void total_floats(const floats s[4], double totals[4]) {
    __m256 folded[4];
    for (int i = 0; i < 4; i++) {
        folded[i] =
            _mm256_add_ps(_mm512_castps512_ps256(s[i]),
                          _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(s[i]), 1)));
    }
    total_floats_256(folded, totals);
}

static inline void total_doubles(const doubles s[4], double totals[4]) {
    __m256d folded[4];
    for (int i = 0; i < 4; i++) {
        folded[i] = _mm256_add_pd(_mm512_castpd512_pd256(s[i]), _mm512_extractf64x4_pd(s[i], 1));
    }
    total_doubles_256(folded, -1, totals);
}

static inline void total_ints(const ints s[4], double totals[4]) {
    __m256i folded[4];
    for (int i = 0; i < 4; i++) {
        folded[i] =
            _mm256_add_epi32(_mm512_castsi512_si256(s[i]), _mm512_extracti64x4_epi64(s[i], 1));
    }
    total_ints_256(folded, totals);
}

#include "kernels/simd_tiles.h"

const h2ad_kernels h2ad_kernels_avx512 = H2AD_SIMD_KERNELS;
#endif
