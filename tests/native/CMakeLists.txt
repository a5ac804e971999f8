# Test programs for the C core, built for the host, under the sanitizers, and for AArch64.
cmake_minimum_required(VERSION 3.20)
project(h2ad_tests LANGUAGES C)

add_subdirectory(../../csrc csrc)
foreach(name every_method every_kernel)
  add_executable(${name} ${name}.c)
  h2ad_strict(${name})
  target_link_libraries(${name} PRIVATE h2ad_internal)
endforeach()
