#include "kernels/kernels.h"

#ifdef H2AD_HAVE_X86
#include "kernels/x86_totals.h"

typedef __m512i vector;
typedef struct sum {
    __m512i ints;
    __m512 floats;
    __m512d doubles;
} sum;
enum { LINES = 4 };

H2AD_INLINE vector load_words(const void *samples, size_t count) {
    return count == 16 ? _mm512_loadu_si512(samples)
                       : _mm512_maskz_loadu_epi32((__mmask16)((1U << count) - 1), samples);
}

H2AD_INLINE vector load(format f, const void *samples, size_t count) {
    if (f == WIDENED) {
        return (vector)_mm512_cvtps_pd(
            count == 4 ? _mm256_loadu_ps(samples)
                       : _mm512_castps512_ps256((__m512)load_words(samples, 2 * count)));
    }
    return load_words(samples, count * (f == INTS ? 1 : f == FLOATS ? 2 : 4));
}

H2AD_INLINE vector shift_down(vector x, int bits) {
    return _mm512_srav_epi16(x, _mm512_set1_epi16((short)bits));
}

H2AD_INLINE vector rotate(format f, vector x) {
    if (f == INTS) {
        const vector swapped = _mm512_rol_epi32(x, 16);
        return _mm512_mask_sub_epi16(swapped, 0xAAAAAAAA, _mm512_setzero_si512(), swapped);
    }
    return f == FLOATS ? _mm512_shuffle_epi32(x, 0xB1) ^ _mm512_set1_epi64(INT64_MIN)
                       : _mm512_shuffle_epi32(x, 0x4E) ^ _mm512_maskz_set1_epi64(0xAA, INT64_MIN);
}

H2AD_INLINE void multiply_add(format f, vector a, vector b, sum *s) {
    if (f == INTS) {
        s->ints = _mm512_add_epi32(s->ints, _mm512_madd_epi16(a, b));
    } else if (f == FLOATS) {
        s->floats = _mm512_fmadd_ps((__m512)a, (__m512)b, s->floats);
    } else {
        s->doubles = _mm512_fmadd_pd((__m512d)a, (__m512d)b, s->doubles);
    }
}

H2AD_INLINE __m512d as_doubles(format f, sum s) {
    if (f == INTS) {
        return _mm512_cvtepi32_pd(_mm512_castsi512_si256(s.ints)) +
               _mm512_cvtepi32_pd(_mm512_extracti64x4_epi64(s.ints, 1));
    }
    return s.doubles;
}

H2AD_INLINE void add_totals(format f, const sum s[4], double weight, double out[4]) {
    if (f == FLOATS) {
        const __m512 a = s[0].floats, b = s[1].floats, c = s[2].floats, d = s[3].floats;
        const __m512 ab = _mm512_unpacklo_ps(a, b) + _mm512_unpackhi_ps(a, b);
        const __m512 cd = _mm512_unpacklo_ps(c, d) + _mm512_unpackhi_ps(c, d);
        const __m512 all = _mm512_shuffle_ps(ab, cd, 0x44) + _mm512_shuffle_ps(ab, cd, 0xEE);
        add_four(total_floats(_mm512_castps512_ps256(all) + _mm512_extractf32x8_ps(all, 1)), weight,
                 out);
        return;
    }
    __m256d folded[4];
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        const __m512d wide = as_doubles(f, s[i]);
        folded[i] = _mm512_castpd512_pd256(wide) + _mm512_extractf64x4_pd(wide, 1);
    }
    add_four(total_doubles(folded), weight, out);
}

#include "kernels/simd_tiles.h"

const h2ad_kernels h2ad_kernels_avx512 = H2AD_SIMD_KERNELS;
#endif
