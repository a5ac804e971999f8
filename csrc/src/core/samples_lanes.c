/* Passes over the samples, other than the covariance's. */
#include "core/block.h"

#include "kernels/kernels.h"
#include "numerics/products.h"
#include "numerics/scalar.h"

#ifdef __ARM_FEATURE_SIMD32
#define count_int16 h2ad_count_clipped_arm_dsp
#else
/* Clipping is rare, so look for any at all, which vectorises well, before counting. */
static size_t count_int16(const int16_t *parts, size_t snapshots, double full_scale) {
    int16_t least = 0;
    int16_t most = 0;
    for (size_t i = 0; i < 2 * snapshots; i++) {
        least = parts[i] < least ? parts[i] : least;
        most = parts[i] > most ? parts[i] : most;
    }
    size_t count = 0;
    if (most >= full_scale || -least >= full_scale) {
        for (size_t i = 0; i < 2 * snapshots; i += 2) {
            count += h2ad_max(fabs((double)parts[i]), fabs((double)parts[i + 1])) >= full_scale;
        }
    }
    return count;
}
#endif

size_t H2AD_VARIANT(h2ad_count_clipped)(const h2ad_block *block, int channel, double full_scale) {
    const void *samples = h2ad_sample_at(block, channel, 0);
    if (block->type == H2AD_INT16) {
        return count_int16(samples, block->snapshots, full_scale);
    }
    const float *narrow = samples;
    const double *wide = samples;
    size_t count = 0;
    for (size_t i = 0; i < 2 * block->snapshots; i += 2) {
        const double re = block->type == H2AD_COMPLEX64 ? narrow[i] : wide[i];
        const double im = block->type == H2AD_COMPLEX64 ? narrow[i + 1] : wide[i + 1];
        count += h2ad_max(fabs(re), fabs(im)) >= full_scale;
    }
    return count;
}

enum { WIDTH = 2 * H2AD_LANES };

/* I or Q. The callers' `type` is a constant, which inlining removes. */
static inline double part_at(const void *samples, h2ad_sample_type type, size_t index) {
    return type == H2AD_INT16       ? (double)((const int16_t *)samples)[index]
           : type == H2AD_COMPLEX64 ? (double)((const float *)samples)[index]
                                    : ((const double *)samples)[index];
}

/* Even lanes sum I, and odd ones Q. */
static inline h2ad_complex sum_floating(const void *samples, h2ad_sample_type type, size_t parts,
                                        double scale) {
    double first[H2AD_LANES] = {0};
    double second[H2AD_LANES] = {0};
    const double factor = type == H2AD_COMPLEX128 ? scale : 1.0;
    size_t i = 0;
    for (; i + WIDTH <= parts; i += WIDTH) {
        H2AD_EACH_LANE(l) {
            first[l] += factor * part_at(samples, type, i + l);
            second[l] += factor * part_at(samples, type, i + H2AD_LANES + l);
        }
    }
    H2AD_EACH_LANE(l) {
        first[l] += second[l];
    }
    double re = (first[0] + first[4]) + (first[2] + first[6]);
    double im = (first[1] + first[5]) + (first[3] + first[7]);
    for (; i < parts; i += 2) {
        re += factor * part_at(samples, type, i);
        im += factor * part_at(samples, type, i + 1);
    }
    return type == H2AD_COMPLEX128 ? (h2ad_complex){re, im}
                                   : (h2ad_complex){re * scale, im * scale};
}

/* 2^15 samples keep the sums within 32 bits. */
static h2ad_complex sum_int16(const int16_t *parts, size_t snapshots, double scale) {
    double sums[2] = {0.0, 0.0};
    for (size_t first = 0; first < snapshots; first += 1U << 15U) {
        const size_t last = snapshots - first > 1U << 15U ? first + (1U << 15U) : snapshots;
        int32_t re = 0;
        int32_t im = 0;
        for (size_t t = first; t < last; t++) {
            re += parts[2 * t];
            im += parts[2 * t + 1];
        }
        sums[0] += re;
        sums[1] += im;
    }
    return (h2ad_complex){sums[0] * scale, sums[1] * scale};
}

void H2AD_VARIANT(h2ad_sum_channels)(const h2ad_block *block, double scale, h2ad_split sums) {
    const size_t parts = 2 * block->snapshots;
    for (int c = 0; c < block->channels; c++) {
        const void *samples = h2ad_sample_at(block, c, 0);
        const h2ad_complex sum =
            block->type == H2AD_INT16       ? sum_int16(samples, block->snapshots, scale)
            : block->type == H2AD_COMPLEX64 ? sum_floating(samples, H2AD_COMPLEX64, parts, scale)
                                            : sum_floating(samples, H2AD_COMPLEX128, parts, scale);
        sums.re[c] = sum.re;
        sums.im[c] = sum.im;
    }
}

/* Each lane's highest value below `bound`, and how often it came. */
typedef struct summit {
    double value[H2AD_LANES], count[H2AD_LANES];
} summit;

static inline void climb(summit *s, int l, double x, double bound) {
    x = x < bound ? x : -DBL_MAX;
    s->count[l] = x > s->value[l] ? 1.0 : x == s->value[l] ? s->count[l] + 1.0 : s->count[l];
    s->value[l] = h2ad_max(x, s->value[l]);
}

static double top_of(const summit *s, size_t *count) {
    double top = -DBL_MAX;
    for (int l = 0; l < H2AD_LANES; l++) {
        top = h2ad_max(top, s->value[l]);
    }
    for (int l = 0; l < H2AD_LANES; l++) {
        *count += s->value[l] == top && top > -DBL_MAX ? (size_t)s->count[l] : 0;
    }
    return top;
}

static inline h2ad_extremes extremes_of(const void *samples, h2ad_sample_type type, size_t parts,
                                        double above, double below) {
    summit high;
    summit low;
    H2AD_EACH_LANE(l) {
        high.value[l] = low.value[l] = -DBL_MAX;
        high.count[l] = low.count[l] = 0.0;
    }
    size_t i = 0;
    for (; i + H2AD_LANES <= parts; i += H2AD_LANES) {
        H2AD_EACH_LANE(l) {
            climb(&high, l, part_at(samples, type, i + l), below);
            climb(&low, l, -part_at(samples, type, i + l), -above);
        }
    }
    for (; i < parts; i++) {
        climb(&high, 0, part_at(samples, type, i), below);
        climb(&low, 0, -part_at(samples, type, i), -above);
    }
    h2ad_extremes found = {.count = 0};
    found.most = top_of(&high, &found.count);
    found.least = -top_of(&low, &found.count);
    return found;
}

h2ad_extremes H2AD_VARIANT(h2ad_find_extremes)(const h2ad_block *block, int channel,
                                               const h2ad_extremes *outer) {
    const void *samples = h2ad_sample_at(block, channel, 0);
    const size_t parts = 2 * block->snapshots;
    const double above = outer ? outer->least : -DBL_MAX;
    const double below = outer ? outer->most : DBL_MAX;
    return block->type == H2AD_INT16 ? extremes_of(samples, H2AD_INT16, parts, above, below)
           : block->type == H2AD_COMPLEX64
               ? extremes_of(samples, H2AD_COMPLEX64, parts, above, below)
               : extremes_of(samples, H2AD_COMPLEX128, parts, above, below);
}
