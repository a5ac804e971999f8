#include "kernels/kernels.h"

const h2ad_kernels *h2ad_kernels_for(h2ad_isa isa) {
    switch (isa) {
    case H2AD_ISA_GENERIC:
        return &h2ad_kernels_generic;
#ifdef H2AD_HAVE_X86
    case H2AD_ISA_AVX2:
        return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &h2ad_kernels_avx2
                                                                               : NULL;
    case H2AD_ISA_AVX512:
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                       __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl")
                   ? &h2ad_kernels_avx512
                   : NULL;
#endif
#ifdef __aarch64__
    case H2AD_ISA_NEON:
        return &h2ad_kernels_neon;
#endif
#ifdef __ARM_FEATURE_SIMD32
    case H2AD_ISA_ARM_DSP:
        return &h2ad_kernels_arm_dsp;
#endif
    default:
        return NULL;
    }
}

bool h2ad_isa_available(h2ad_isa isa) {
    return h2ad_kernels_for(isa) != NULL;
}

h2ad_isa h2ad_isa_best(void) {
    int isa = H2AD_ISA_COUNT - 1;
    while (!h2ad_isa_available((h2ad_isa)isa)) {
        isa--;
    }
    return (h2ad_isa)isa;
}
