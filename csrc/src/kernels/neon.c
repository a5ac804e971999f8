#include "kernels/kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <string.h>

#include "kernels/formats.h"

typedef int64x2_t vector;
typedef struct sum {
    int32x4_t ints;
    float32x4_t floats;
    float64x2_t doubles;
} sum;
enum { LINES = 4 };

H2AD_INLINE vector load(format f, const void *samples, size_t from, size_t to) {
    if (f == WIDENED) {
        return (vector)vcvt_f64_f32(vld1_f32(samples));
    }
    vector loaded = {0};
    const size_t bytes = f == INTS ? 4 : f == FLOATS ? 8 : 16;
    memcpy((char *)&loaded + from * bytes, (const char *)samples + from * bytes,
           (to - from) * bytes);
    return loaded;
}

H2AD_INLINE vector shift_down(vector x, int bits) {
    return (vector)vshlq_s16((int16x8_t)x, vdupq_n_s16((int16_t)-bits));
}

H2AD_INLINE vector rotate(format f, vector x) {
    if (f == INTS) {
        return (vector)vmulq_s16(vrev32q_s16((int16x8_t)x), (int16x8_t)vdupq_n_s32(1 - 0x10000));
    }
    return f == FLOATS ? (vector)vrev64q_s32((int32x4_t)x) ^ (vector) { INT64_MIN, INT64_MIN }
                       : vextq_s64(x, x, 1) ^ (vector) { 0, INT64_MIN };
}

H2AD_INLINE void multiply_add(format f, vector a, vector b, sum *s) {
    if (f == INTS) {
        const int16x8_t x = (int16x8_t)a, y = (int16x8_t)b;
        s->ints = vmlal_high_s16(vmlal_s16(s->ints, vget_low_s16(x), vget_low_s16(y)), x, y);
    } else if (f == FLOATS) {
        s->floats = vfmaq_f32(s->floats, (float32x4_t)a, (float32x4_t)b);
    } else {
        s->doubles = vfmaq_f64(s->doubles, (float64x2_t)a, (float64x2_t)b);
    }
}

H2AD_INLINE void add_totals(format f, const sum s[4], double weight, double out[4]) {
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++) {
        out[i] += weight *
                  (f == INTS ? (double)vaddlvq_s32(s[i].ints)
                   : f == FLOATS
                       ? vaddv_f32(vadd_f32(vget_low_f32(s[i].floats), vget_high_f32(s[i].floats)))
                       : vaddvq_f64(s[i].doubles));
    }
}

#include "kernels/simd_tiles.h"

const h2ad_kernels h2ad_kernels_neon = H2AD_SIMD_KERNELS;
#endif
