cmake_minimum_required(VERSION 3.20)
project(h2ad VERSION 0.1.0 LANGUAGES C)

include(CheckCCompilerFlag)
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

option(H2AD_INSTALL "Install the library, its headers and its CMake package" ON)
option(H2AD_WERROR "Treat warnings as errors" OFF)
option(H2AD_RINGS_ONLY "Take only bare antennas that find azimuths all around, which saves flash" OFF)
set(H2AD_FEWER_SOURCES "" CACHE STRING "A limit of under 16 sources, which saves RAM")
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR
    AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

# Bit-exactness rests on -ffp-contract=off. The other two let loops vectorise and change no result.
function(h2ad_strict target)
  set_target_properties(${target} PROPERTIES C_STANDARD 11 C_EXTENSIONS OFF)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Generic")
    set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
  endif()
  target_compile_options(${target} PRIVATE
    -ffp-contract=off -fno-math-errno -fno-trapping-math
    -Wall -Wextra -Wpedantic -Wshadow -Wvla $<$<BOOL:${H2AD_WERROR}>:-Werror>)
  # The build type is a parent project's to choose. If it has chosen neither one nor an -O level,
  # only our own targets take the release flags, ahead of any options that it adds.
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES AND NOT CMAKE_C_FLAGS MATCHES "(^| )-O")
    target_compile_options(${target} BEFORE PRIVATE "SHELL:${CMAKE_C_FLAGS_RELEASE}")
  endif()
endfunction()

# On a microcontroller, these sources of the calling folder's targets are worth more small than fast.
function(h2ad_keep_small)
  if(CMAKE_SYSTEM_NAME STREQUAL "Generic")
    set_property(SOURCE ${ARGN} APPEND PROPERTY COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-Os>)
  endif()
endfunction()

# Add the plain C `sources` to `target` again for each x86 instruction set: see src/base/lanes.h.
function(h2ad_add_lanes target)
  if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    return()
  endif()
  target_compile_definitions(${target} PRIVATE H2AD_HAVE_X86)
  # Lanes that are copied in narrower pieces stall the wide loads that follow.
  set(AVX2_flags -mavx2 -mtune=znver2)
  set(AVX512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl
    -mtune=skylake-avx512 -mprefer-vector-width=512)
  check_c_compiler_flag(-mmove-max=512 H2AD_WIDE_MOVES)
  if(H2AD_WIDE_MOVES)
    list(APPEND AVX2_flags -mmove-max=256 -mstore-max=256)
    list(APPEND AVX512_flags -mmove-max=512 -mstore-max=512)
  endif()
  foreach(isa AVX2 AVX512)
    string(TOLOWER ${target}_${isa} objects)
    add_library(${objects} OBJECT ${ARGN})
    h2ad_strict(${objects})
    target_include_directories(${objects} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${objects} PRIVATE H2AD_HAVE_X86 H2AD_BUILD_${isa})
    target_compile_options(${objects} PRIVATE ${${isa}_flags}
      $<$<C_COMPILER_ID:GNU>:-fno-loop-unroll-and-jam -fno-tree-loop-distribute-patterns>)
    target_sources(${target} PRIVATE $<TARGET_OBJECTS:${objects}>)
  endforeach()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS src/*/*.c)
file(GLOB lanes CONFIGURE_DEPENDS src/*/*_lanes.c)
add_library(h2ad ${sources})
add_library(h2ad::h2ad ALIAS h2ad)
h2ad_strict(h2ad)
target_include_directories(h2ad PRIVATE src PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(h2ad PUBLIC m)
target_compile_definitions(h2ad PRIVATE $<$<BOOL:${H2AD_RINGS_ONLY}>:H2AD_RINGS_ONLY=1>)
if(H2AD_FEWER_SOURCES)
  target_compile_definitions(h2ad PUBLIC H2AD_FEWER_SOURCES=${H2AD_FEWER_SOURCES})
endif()
h2ad_add_lanes(h2ad ${lanes})
file(GLOB cold src/decide/*.c src/manifold/diffuse.c src/manifold/line.c src/core/array.c src/core/plan.c src/fit/space.c
  src/manifold/grid.c src/methods/*.c)
list(REMOVE_ITEM cold ${lanes})
# Only then does gcc use the instruction that multiplies singles and adds them, unfused.
h2ad_keep_small(${cold} src/manifold/line_lags_lanes.c)
if(TARGET h2ad_avx2)
  set_source_files_properties(src/kernels/avx2.c PROPERTIES COMPILE_OPTIONS "-mavx2;-mfma")
  set_source_files_properties(src/kernels/avx512.c PROPERTIES
    COMPILE_OPTIONS "-mavx512f;-mavx512dq;-mavx512bw;-mavx512vl")
endif()

# For the rest of this project, which may use the private headers.
add_library(h2ad_internal INTERFACE)
target_include_directories(h2ad_internal INTERFACE src)
target_link_libraries(h2ad_internal INTERFACE h2ad)

if(H2AD_INSTALL)
  set(package ${CMAKE_INSTALL_LIBDIR}/cmake/h2ad)
  install(TARGETS h2ad EXPORT h2ad)
  install(DIRECTORY include/h2ad TYPE INCLUDE)
  install(EXPORT h2ad NAMESPACE h2ad:: FILE h2adConfig.cmake DESTINATION ${package})
  write_basic_package_version_file(h2adConfigVersion.cmake COMPATIBILITY SameMinorVersion)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/h2adConfigVersion.cmake DESTINATION ${package})
endif()
