# clang-tidy on all the C and C++, tests included, each file for a target that it builds for.
tidy() {
    xargs -P 2 -I {} clang-tidy --quiet {} "$@" -Icsrc/include -Icsrc/src \
        $(find firmware_sim -type d -printf '-I%p ') 2> >(grep -v 'warnings generated' >&2)
}
newlib=$(dirname "$(arm-none-eabi-gcc -print-file-name=libc.a)")/../include
python_headers=$(python -m pybind11 --includes | sed 's/-I/-isystem /g')

git ls-files '*.c' | grep -v -e cortex_m -e kernels/ | tidy -- -std=c11
git ls-files '*/kernels/*.c' | tidy -- -std=c11 --target=x86_64-linux-gnu -DH2AD_HAVE_X86 -march=skylake-avx512
git ls-files '*/neon.c' | tidy -- -std=c11 --target=aarch64-linux-gnu
git ls-files '*/arm_dsp.c' '*/cortex_m*/*.c' | tidy -- -std=c11 --target=arm-none-eabi -mcpu=cortex-m7 -isystem "$newlib"
# The analyser would spend minutes inside pybind11.
git ls-files '*.cpp' | tidy '--checks=-clang-analyzer-*' -- -std=c++17 $python_headers
