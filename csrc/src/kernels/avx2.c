#include "kernels/kernels.h"

#ifdef H2AD_HAVE_X86
#include "kernels/x86_totals.h"

typedef __m256 floats;
typedef __m256d doubles;
typedef __m256i ints;

static inline __m256i first_words(size_t count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)count),
                              _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

static inline floats load_floats(const float *samples, size_t count) {
    return count == 4 ? _mm256_loadu_ps(samples)
                      : _mm256_maskload_ps(samples, first_words(2 * count));
}
static inline doubles load_doubles(const double *samples, size_t count) {
    return count == 2 ? _mm256_loadu_pd(samples) : _mm256_setr_pd(samples[0], samples[1], 0, 0);
}
static inline doubles load_widened(const float *samples, size_t count) {
    return _mm256_cvtps_pd(count == 2 ? _mm_loadu_ps(samples)
                                      : _mm_setr_ps(samples[0], samples[1], 0, 0));
}
static inline ints load_ints(const int16_t *samples, size_t count) {
    return count == 8 ? _mm256_loadu_si256((const void *)samples)
                      : _mm256_maskload_epi32((const void *)samples, first_words(count));
}

static inline floats swap_floats(floats x) {
    return _mm256_permute_ps(x, 0xB1);
}
static inline doubles swap_doubles(doubles x) {
    return _mm256_permute_pd(x, 0x5);
}
static inline ints high_bytes(ints x) {
    return _mm256_srai_epi16(x, 8);
}
static inline ints low_bytes(ints x) {
    return _mm256_and_si256(x, _mm256_set1_epi16(0xFF));
}
static inline ints rotate_ints(ints x) {
    const ints order = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13));
    return _mm256_sign_epi16(_mm256_shuffle_epi8(x, order), _mm256_set1_epi32(1 - 0x10000));
}

static inline floats multiply_add_floats(floats a, floats b, floats s) {
    return _mm256_fmadd_ps(a, b, s);
}
static inline doubles multiply_add_doubles(doubles a, doubles b, doubles s) {
    return _mm256_fmadd_pd(a, b, s);
}
static inline ints multiply_add_ints(ints a, ints b, ints s) {
    return _mm256_add_epi32(s, _mm256_madd_epi16(a, b));
}

static inline void total_floats(const floats s[4], double totals[4]) {
    total_floats_256(s, totals);
}
static inline void total_doubles(const doubles s[4], double totals[4]) {
    total_doubles_256(s, -1, totals);
}
static inline void total_ints(const ints s[4], double totals[4]) {
    total_ints_256(s, totals);
}

#include "kernels/simd_tiles.h"

const h2ad_kernels h2ad_kernels_avx2 = H2AD_SIMD_KERNELS;
#endif
