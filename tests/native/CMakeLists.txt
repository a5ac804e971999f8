# Test programs for the C core, built for the host, under the sanitizers, and for Arm.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(h2ad_tests LANGUAGES C)

add_subdirectory(../../csrc csrc)

# Run the AVX-512 build's source on any x86 processor: its kernels through SIMDe, and the rest, whose
# widths and sizes may differ from AVX2's, in narrower instructions.
if(EMULATE_AVX512 AND TARGET h2ad_avx512)
  target_compile_options(h2ad_avx512 PRIVATE -mno-avx512f -Wno-psabi)
  set_source_files_properties(../../csrc/src/kernels/avx512.c TARGET_DIRECTORY h2ad PROPERTIES
    COMPILE_OPTIONS "-isystem;${CMAKE_CURRENT_SOURCE_DIR}/emulated;-Wno-psabi")
  set_source_files_properties(../../csrc/src/kernels/isa.c TARGET_DIRECTORY h2ad PROPERTIES
    COMPILE_OPTIONS "-D__builtin_cpu_supports(feature)=1;-Wno-constant-logical-operand")
endif()

foreach(name every_method every_series every_kernel)
  add_executable(${name} ${name}.c)
  h2ad_strict(${name})
  target_link_libraries(${name} PRIVATE h2ad_internal)
endforeach()
