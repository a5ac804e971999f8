/* Check an instruction set's kernels against the generic ones, at many sizes and at extreme
 * values. The samples are allocated exactly, so that AddressSanitizer sees any read past them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/kernels.h"
#include "random.h"

typedef enum kind { INT16, SINGLE, COMPLEX64, COMPLEX128 } kind;

enum { PATTERNS = 11, MOST_CHANNELS = 11 };

static int16_t make_int16(int pattern, double x) {
    static const int16_t EXTREMES[] = {-32768, 32767, 255, -1};
    switch (pattern) {
    case 0:
        return (int16_t)(32768.0 * x);
    case 1:
        return -32768;
    case 2:
        return EXTREMES[(int)(2.0 * x + 2.0)];
    case 3:
        return x < 0.0 ? -32513 : 32767;
    case 4: /* 14 bits at full scale, justified either way; 15 bits; and 12 */
        return x < 0.95 ? -32768 : 32764;
    case 5:
        return x < 0.95 ? -8192 : 8191;
    case 6:
        return x < 0.95 ? -16384 : 16383;
    case 7:
        return (int16_t)(16 * (int)(2048.0 * x));
    case 8: /* sums that pass 32 bits part of the way through the sizes */
        return x < 0.99 ? -3000 : -32768;
    case 9:
        return x < 0.0 ? 12000 : 12004;
    default:
        return x < 0.0 ? -1 : 0;
    }
}

static void *make_samples(kind type, size_t count, int pattern, uint64_t *state) {
    void *samples = malloc(count * (type == INT16 ? 4 : type == COMPLEX128 ? 16 : 8));
    for (size_t i = 0; samples && i < 2 * count; i++) {
        const double x = uniform(state);
        if (type == INT16) {
            ((int16_t *)samples)[i] = make_int16(pattern, x);
        } else if (type == COMPLEX128) {
            ((double *)samples)[i] = x;
        } else {
            ((float *)samples)[i] = (float)x;
        }
    }
    return samples;
}

static int check(h2ad_kernel *kernel, h2ad_kernel *definition, kind type, double tolerance) {
    uint64_t state = type;
    int failures = 0;
    for (size_t snapshots = 1; kernel && snapshots <= H2AD_RUN_SNAPSHOTS; snapshots++) {
        for (int pattern = 0; pattern < (type == INT16 ? PATTERNS : 1); pattern++) {
            const size_t n = 1 + (snapshots + pattern) % MOST_CHANNELS;
            char *samples = make_samples(type, n * snapshots, pattern, &state);
            const size_t step = snapshots * (type == INT16 ? 4 : type == COMPLEX128 ? 16 : 8);
            const h2ad_run run = {samples, step, n, snapshots, (uintptr_t)samples + n * step};
            double found[2][MOST_CHANNELS * MOST_CHANNELS] = {{0.0}};
            double expected[2][MOST_CHANNELS * MOST_CHANNELS] = {{0.0}};
            kernel(&run, (h2ad_split){found[0], found[1]});
            definition(&run, (h2ad_split){expected[0], expected[1]});
            for (size_t i = 0; i < 2 * n * n; i++) {
                const double error = found[i % 2][i / 2] - expected[i % 2][i / 2];
                /* A channel's own products have one sign, so their sum rounds more coarsely. */
                const double scale = i / 2 % (n + 1) == 0 ? 4.0 : 1.0;
                failures += !(fabs(error) <= tolerance * scale * (double)snapshots);
            }
            free(samples);
        }
    }
    return failures;
}

static int check_all(const char *name, const h2ad_kernels *kernels) {
    const h2ad_kernels *generic = &h2ad_kernels_generic;
    const int failures = check(kernels->int16, generic->int16, INT16, 0.0) +
                         check(kernels->complex64_single, generic->complex64, SINGLE, 2e-7) +
                         check(kernels->complex64, generic->complex64, COMPLEX64, 1e-15) +
                         check(kernels->complex128, generic->complex128, COMPLEX128, 1e-15);
    printf("%s: %d wrong\n", name, failures);
    return failures;
}

int main(void) {
    int failures = 0;
    for (h2ad_isa isa = H2AD_ISA_AVX2; isa < H2AD_ISA_COUNT; isa++) {
        failures +=
            h2ad_isa_available(isa) ? check_all(h2ad_isa_name(isa), h2ad_kernels_for(isa)) : 0;
    }
    return failures != 0;
}
