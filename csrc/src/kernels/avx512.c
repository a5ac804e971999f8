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

H2AD_INLINE vector load(format f, const void *samples, size_t from, size_t to) {
    const size_t words = f == INTS ? 1 : f == DOUBLES ? 4 : 2;
    const unsigned mask = (1U << words * to) - (1U << words * from);
    if (f == WIDENED) {
        return (vector)_mm512_cvtps_pd(_mm256_maskz_loadu_ps((__mmask8)mask, samples));
    }
    return _mm512_maskz_loadu_epi32((__mmask16)mask, samples);
}

H2AD_INLINE vector shift_down(vector x, int bits) {
    return _mm512_srav_epi16(x, _mm512_set1_epi16((short)bits));
}

H2AD_INLINE vector rotate(format f, vector x) {
    if (f == INTS) {
        const vector swapped = _mm512_rol_epi32(x, 16);
        return _mm512_mask_sub_epi16(swapped, 0xAAAAAAAA, _mm512_setzero_si512(), swapped);
    }
    return f == FLOATS ? (vector)_mm512_shuffle_ps((__m512)x, (__m512)x, 0xB1) ^
                             _mm512_set1_epi64(INT64_MIN)
                       : (vector)_mm512_shuffle_ps((__m512)x, (__m512)x, 0x4E) ^
                             _mm512_maskz_set1_epi64(0xAA, INT64_MIN);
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
        const __m512 ac = _mm512_shuffle_f32x4(a, c, 0x44) + _mm512_shuffle_f32x4(a, c, 0xEE);
        const __m512 bd = _mm512_shuffle_f32x4(b, d, 0x44) + _mm512_shuffle_f32x4(b, d, 0xEE);
        const __m512 all = _mm512_shuffle_f32x4(ac, bd, 0x88) + _mm512_shuffle_f32x4(ac, bd, 0xDD);
        add_four(total_floats(_mm512_castps512_ps256(all),
                              (__m256)_mm512_extractf64x4_pd((__m512d)all, 1)),
                 weight, out);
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
