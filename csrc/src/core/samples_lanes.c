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

/* As precise as a covariance in single precision. */
static h2ad_complex sum_singles(const float *parts, size_t snapshots) {
    enum { SINGLES = 2 * WIDTH };
    h2ad_complex sum = {0.0, 0.0};
    for (size_t first = 0; first < snapshots; first += H2AD_RUN_SNAPSHOTS) {
        const size_t left = snapshots - first;
        const size_t end = 2 * (first + (left < H2AD_RUN_SNAPSHOTS ? left : H2AD_RUN_SNAPSHOTS));
        float lanes[WIDTH] = {0};
        size_t i = 2 * first;
        for (; i + SINGLES <= end; i += SINGLES) {
            H2AD_EACH(l, WIDTH) {
                lanes[l] += parts[i + l] + parts[i + WIDTH + l];
            }
        }
        if (i + WIDTH <= end) {
            H2AD_EACH(l, WIDTH) {
                lanes[l] += parts[i + l];
            }
            i += WIDTH;
        }
        float half[H2AD_LANES];
        H2AD_EACH_LANE(l) {
            half[l] = lanes[l] + lanes[l + H2AD_LANES];
        }
        sum.re += (half[0] + half[4]) + (half[2] + half[6]);
        sum.im += (half[1] + half[5]) + (half[3] + half[7]);
        for (; i < end; i += 2) {
            sum = (h2ad_complex){sum.re + parts[i], sum.im + parts[i + 1]};
        }
    }
    return sum;
}

void H2AD_VARIANT(h2ad_sum_singles)(const h2ad_block *block, double scale, h2ad_split sums) {
    for (int c = 0; c < block->channels; c++) {
        const h2ad_complex sum = sum_singles(h2ad_sample_at(block, c, 0), block->snapshots);
        sums.re[c] = sum.re * scale;
        sums.im[c] = sum.im * scale;
    }
}

static inline bool little_endian(void) {
    const uint16_t one = 1;
    return *(const unsigned char *)&one;
}

/* 2^15 samples keep the sums within 32 bits. */
static h2ad_complex sum_int16(const int16_t *parts, size_t snapshots, double scale) {
    double sums[2] = {0.0, 0.0};
    for (size_t first = 0; first < snapshots; first += 1U << 15U) {
        const size_t last = snapshots - first > 1U << 15U ? first + (1U << 15U) : snapshots;
        int32_t low = 0;
        int32_t high = 0;
        for (size_t t = first; t < last; t++) {
            uint32_t both; /* as one word, I and Q need no sorting into vectors of their own */
            memcpy(&both, parts + 2 * t, sizeof both);
            low += (int32_t)(both << 16U) >> 16;
            high += (int32_t)both >> 16;
        }
        sums[0] += little_endian() ? low : high;
        sums[1] += little_endian() ? high : low;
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

/* Integers in the order of the values, since only their extremes vectorise. */
static inline int32_t key_of_single(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits < 0 ? -(bits & INT32_MAX) : bits;
}

static inline int64_t key_of_double(double x) {
    int64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

/* First the extremes, and then how often they come. Rails are rare, and so are `outer` ones. */
#define FIND_EXTREMES(type, most_of_type, key)                                                     \
    type least = (most_of_type), most = -(most_of_type);                                           \
    uint32_t count = 0;                                                                            \
    for (size_t i = 0; !outer && i < parts; i++) {                                                 \
        least = (key) < least ? (key) : least;                                                     \
        most = (key) > most ? (key) : most;                                                        \
    }                                                                                              \
    for (size_t i = 0; outer && i < parts; i++) {                                                  \
        const bool within = (key) > outer->least && (key) < outer->most;                           \
        least = within && (key) < least ? (key) : least;                                           \
        most = within && (key) > most ? (key) : most;                                              \
    }                                                                                              \
    for (size_t i = 0; i < parts; i++) {                                                           \
        count += ((key) == least) + ((key) == most);                                               \
    }                                                                                              \
    return (h2ad_extremes) {                                                                       \
        least, most, count                                                                         \
    }

h2ad_extremes H2AD_VARIANT(h2ad_find_extremes)(const h2ad_block *block, int channel,
                                               const h2ad_extremes *outer) {
    const void *samples = h2ad_sample_at(block, channel, 0);
    const size_t parts = 2 * block->snapshots;
    if (block->type == H2AD_INT16) {
        FIND_EXTREMES(int32_t, INT32_MAX, ((const int16_t *)samples)[i]);
    }
    if (block->type == H2AD_COMPLEX64) {
        FIND_EXTREMES(int32_t, INT32_MAX, key_of_single(((const float *)samples)[i]));
    }
    FIND_EXTREMES(int64_t, INT64_MAX, key_of_double(((const double *)samples)[i]));
}
