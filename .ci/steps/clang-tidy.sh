# clang-tidy on all the C that builds for the host, tests included. A file that is compiled once for
# each instruction set is checked once.
git ls-files '*.c' | grep -v -e cortex -e kernels/avx | xargs -P 2 -n 8 sh -c 'clang-tidy --quiet "$@" -- -std=c11 \
    -Icsrc/include -Icsrc/src -Ifirmware_sim $(printf -- "-I%s " $(find firmware_sim -name include)) 2>&1 \
    || exit 255' sh
