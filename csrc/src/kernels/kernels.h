/* The covariance's inner loops, which are the only code with intrinsics. generic.c is the
 * definition. */
#ifndef H2AD_KERNELS_H
#define H2AD_KERNELS_H

#include "base/arena.h"
#include "h2ad/common.h"

/* 512 snapshots keep float sums good to about 1e-7. */
enum { H2AD_RUN_SNAPSHOTS = 512 };

/* At most H2AD_RUN_SNAPSHOTS successive snapshots of every channel of a look. */
typedef struct h2ad_run {
    const char *start;
    size_t step; /* bytes from one channel to the next */
    size_t channels, snapshots;
    uintptr_t next; /* where the samples that follow these are likely to start */
} h2ad_run;

/* Add the sum of x[i] conj(x[j]) to entry i * channels + j, for each j <= i. */
typedef void h2ad_kernel(const h2ad_run *run, h2ad_split sums);

typedef struct h2ad_kernels {
    h2ad_kernel *int16;            /* exact */
    h2ad_kernel *complex64_single; /* sums in float; NULL where that is no faster */
    h2ad_kernel *complex64;
    h2ad_kernel *complex128;
} h2ad_kernels;

/* A kernel without vectors takes a pair of channels at a time: a conj(b), real part first. */
typedef void h2ad_correlator(const void *a, const void *b, size_t snapshots, double sum[2]);

static inline void h2ad_add_pairs(h2ad_correlator *correlate, const h2ad_run *run,
                                  h2ad_split sums) {
    for (size_t i = 0; i < run->channels; i++) {
        for (size_t j = 0; j <= i; j++) {
            double sum[2];
            correlate(run->start + i * run->step, run->start + j * run->step, run->snapshots, sum);
            sums.re[i * run->channels + j] += sum[0];
            sums.im[i * run->channels + j] += sum[1];
        }
    }
}

h2ad_kernel h2ad_add_complex64, h2ad_add_complex128;

/* How many samples have an I or Q of at least this magnitude, where no vectoriser can help. */
size_t h2ad_count_clipped_arm_dsp(const int16_t *parts, size_t snapshots, double full_scale);

extern const h2ad_kernels h2ad_kernels_generic, h2ad_kernels_avx2, h2ad_kernels_avx512,
    h2ad_kernels_neon, h2ad_kernels_arm_dsp;

/* NULL unless this build holds the instruction set and this processor runs it. */
const h2ad_kernels *h2ad_kernels_for(h2ad_isa isa);

#endif
