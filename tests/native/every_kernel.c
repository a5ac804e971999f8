/* Check an instruction set's tile kernels against the generic ones, at every length and at extreme
 * values. The channels are allocated exactly, so that AddressSanitizer sees any read past them. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/kernels.h"
#include "random.h"

typedef enum kind { INT16, SINGLE, COMPLEX64, COMPLEX128 } kind;

static void *make_channel(kind type, size_t snapshots, int pattern, uint64_t *state) {
    static const int16_t EXTREMES[] = {-32768, 32767, 255, -1};
    void *channel = malloc(snapshots * (type == INT16 ? 4 : type == COMPLEX128 ? 16 : 8));
    for (size_t i = 0; channel && i < 2 * snapshots; i++) {
        const double x = uniform(state);
        if (type == INT16) {
            ((int16_t *)channel)[i] =
                (int16_t)(pattern == 0   ? (int)(32768.0 * x)
                          : pattern == 1 ? -32768
                          : pattern == 2 ? EXTREMES[(int)(2.0 * x + 2.0)]
                                         : EXTREMES[*state >> 63 ? 0 : 1] | 255);
        } else if (type == COMPLEX128) {
            ((double *)channel)[i] = x;
        } else {
            ((float *)channel)[i] = (float)x;
        }
    }
    return channel;
}

static int check(h2ad_tile *tile, h2ad_tile *definition, kind type, double tolerance) {
    uint64_t state = type;
    int failures = 0;
    for (size_t snapshots = 1; tile && snapshots <= H2AD_TILE_SNAPSHOTS; snapshots++) {
        for (int pattern = 0; pattern < (type == INT16 ? 4 : 1); pattern++) {
            void *channels[4];
            double found[8], expected[8];
            for (int c = 0; c < 4; c++) {
                channels[c] = make_channel(type, snapshots, pattern, &state);
            }
            tile((const void *const *)channels, snapshots, found);
            definition((const void *const *)channels, snapshots, expected);
            for (int i = 0; i < 8; i++) {
                failures += !(fabs(found[i] - expected[i]) <= tolerance * (double)snapshots);
            }
            for (int c = 0; c < 4; c++) {
                free(channels[c]);
            }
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
