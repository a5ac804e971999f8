#include "kernels/kernels.h"

#ifdef __aarch64__
#include <arm_neon.h>
#include <string.h>

typedef float32x4_t floats;
typedef float64x2_t doubles;
typedef int32x4_t ints;

static inline floats load_floats(const float *samples, size_t count) {
    return count == 2 ? vld1q_f32(samples) : vcombine_f32(vld1_f32(samples), vdup_n_f32(0));
}
static inline doubles load_doubles(const double *samples, size_t count) {
    (void)count;
    return vld1q_f64(samples);
}
static inline doubles load_widened(const float *samples, size_t count) {
    (void)count;
    return vcvt_f64_f32(vld1_f32(samples));
}
static inline ints load_ints(const int16_t *samples, size_t count) {
    ints loaded = vdupq_n_s32(0);
    memcpy(&loaded, samples, 2 * count * sizeof(int16_t));
    return loaded;
}

static inline int16x8_t parts(ints x) {
    return vreinterpretq_s16_s32(x);
}

static inline floats swap_floats(floats x) {
    return vrev64q_f32(x);
}
static inline doubles swap_doubles(doubles x) {
    return vextq_f64(x, x, 1);
}
static inline ints high_bytes(ints x) {
    return vreinterpretq_s32_s16(vshrq_n_s16(parts(x), 8));
}
static inline ints low_bytes(ints x) {
    return vandq_s32(x, vdupq_n_s32(0x00FF00FF));
}
static inline ints rotate_ints(ints x) {
    return vreinterpretq_s32_s16(vmulq_s16(vrev32q_s16(parts(x)), parts(vdupq_n_s32(1 - 0x10000))));
}

static inline floats multiply_add_floats(floats a, floats b, floats s) {
    return vfmaq_f32(s, a, b);
}
static inline doubles multiply_add_doubles(doubles a, doubles b, doubles s) {
    return vfmaq_f64(s, a, b);
}
static inline ints multiply_add_ints(ints a, ints b, ints s) {
    return vmlal_high_s16(vmlal_s16(s, vget_low_s16(parts(a)), vget_low_s16(parts(b))), parts(a),
                          parts(b));
}

static inline void total_doubles(const doubles s[4], double totals[4]) {
    for (int i = 0; i < 4; i++) {
        totals[i] = vgetq_lane_f64(s[i], 0) + (i % 2 == 0 ? 1 : -1) * vgetq_lane_f64(s[i], 1);
    }
}

static inline void total_floats(const floats s[4], double totals[4]) {
    doubles wide[4];
    for (int i = 0; i < 4; i++) {
        wide[i] = vcvt_f64_f32(vadd_f32(vget_low_f32(s[i]), vget_high_f32(s[i])));
    }
    total_doubles(wide, totals);
}

static inline void total_ints(const ints s[4], double totals[4]) {
    for (int i = 0; i < 4; i++) {
        totals[i] = (double)vaddlvq_s32(s[i]);
    }
}

#include "kernels/simd_tiles.h"

const h2ad_kernels h2ad_kernels_neon = H2AD_SIMD_KERNELS;
#endif
