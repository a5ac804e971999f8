#include "kernels/kernels.h"

#ifdef H2AD_HAVE_X86
#include "kernels/x86_totals.h"

typedef __m256i vector;
typedef struct sum {
    __m256i ints;
    __m256 floats;
    __m256d doubles;
} sum;
enum { LINES = 2 };

H2AD_INLINE vector load(format f, const void *samples, size_t from, size_t to) {
    const int words = f == INTS ? 1 : f == DOUBLES ? 4 : 2;
    const vector word = _mm256_setr_epi32(1, 2, 3, 4, 5, 6, 7, 8);
    const vector mask = _mm256_cmpgt_epi32(word, _mm256_set1_epi32(words * (int)from)) &
                        ~_mm256_cmpgt_epi32(word, _mm256_set1_epi32(words * (int)to));
    if (f == WIDENED) {
        return (vector)_mm256_cvtps_pd(
            to - from == 2 ? _mm_loadu_ps(samples)
                           : _mm_maskload_ps(samples, _mm256_castsi256_si128(mask)));
    }
    return words * (to - from) == 8 ? _mm256_loadu_si256(samples)
                                    : _mm256_maskload_epi32(samples, mask);
}

H2AD_INLINE vector shift_down(vector x, int bits) {
    return _mm256_srai_epi16(x, bits);
}

H2AD_INLINE vector rotate(format f, vector x) {
    if (f == INTS) {
        const vector order = _mm256_broadcastsi128_si256(
            _mm_setr_epi8(2, 3, 0, 1, 6, 7, 4, 5, 10, 11, 8, 9, 14, 15, 12, 13));
        return _mm256_sign_epi16(_mm256_shuffle_epi8(x, order), _mm256_set1_epi32(1 - 0x10000));
    }
    return f == FLOATS
               ? _mm256_shuffle_epi32(x, 0xB1) ^ _mm256_set1_epi64x(INT64_MIN)
               : _mm256_shuffle_epi32(x, 0x4E) ^ _mm256_setr_epi64x(0, INT64_MIN, 0, INT64_MIN);
}

H2AD_INLINE void multiply_add(format f, vector a, vector b, sum *s) {
    if (f == INTS) {
        s->ints = _mm256_add_epi32(s->ints, _mm256_madd_epi16(a, b));
    } else if (f == FLOATS) {
        s->floats = _mm256_fmadd_ps((__m256)a, (__m256)b, s->floats);
    } else {
        s->doubles = _mm256_fmadd_pd((__m256d)a, (__m256d)b, s->doubles);
    }
}

H2AD_INLINE __m256d as_doubles(format f, sum s) {
    if (f == INTS) {
        return _mm256_cvtepi32_pd(_mm256_castsi256_si128(s.ints)) +
               _mm256_cvtepi32_pd(_mm256_extracti128_si256(s.ints, 1));
    }
    return s.doubles;
}

/* The sum of a's halves, and then that of b's. */
H2AD_INLINE __m256 fold(__m256 a, __m256 b) {
    return _mm256_blend_ps(a, b, 0xF0) + _mm256_permute2f128_ps(a, b, 0x21);
}

H2AD_INLINE void add_totals(format f, const sum s[4], double weight, double out[4]) {
    if (f == FLOATS) {
        const __m256 a = s[0].floats, b = s[1].floats, c = s[2].floats, d = s[3].floats;
        add_four(total_floats(fold(a, c), fold(b, d)), weight, out);
        return;
    }
    const __m256d wide[4] = {as_doubles(f, s[0]), as_doubles(f, s[1]), as_doubles(f, s[2]),
                             as_doubles(f, s[3])};
    add_four(total_doubles(wide), weight, out);
}

#include "kernels/simd_tiles.h"

const h2ad_kernels h2ad_kernels_avx2 = H2AD_SIMD_KERNELS;
#endif
