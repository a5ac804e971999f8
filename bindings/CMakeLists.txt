find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

option(H2AD_ASSERTS "Build without NDEBUG, so that pybind11 checks that the GIL is held" OFF)

# NAME.cpp becomes the extension module pyh2ad._NAME, whose stub is pyh2ad/_NAME.pyi.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  pybind11_add_module(_${name} NO_EXTRAS ${source})
  pybind11_strip(_${name})
  target_compile_features(_${name} PRIVATE cxx_std_17)
  target_compile_options(_${name} PRIVATE -O2 -Wall -Wextra
    $<$<BOOL:${H2AD_WERROR}>:-Werror> $<$<BOOL:${H2AD_ASSERTS}>:-UNDEBUG>)
  target_link_libraries(_${name} PRIVATE h2ad_internal h2ad_frontend)
  install(TARGETS _${name} DESTINATION pyh2ad)
endforeach()

# Only the host scans, so its filters are no part of the core.
set(filters scanning/cells_lanes.c scanning/filter_lanes.c)
add_library(h2ad_cells STATIC ${filters})
h2ad_strict(h2ad_cells)
target_link_libraries(h2ad_cells PUBLIC h2ad_internal)
h2ad_add_lanes(h2ad_cells ${filters})
target_link_libraries(_scan PRIVATE h2ad_cells)
target_compile_options(_scan PRIVATE -O3)
# They work on samples, and not from given sums, so they may fuse operations.
target_compile_options(h2ad_cells PRIVATE -ffp-contract=fast)
if(TARGET h2ad_cells_avx2)
  target_compile_options(h2ad_cells_avx2 PRIVATE -ffp-contract=fast -mfma)
  target_compile_options(h2ad_cells_avx512 PRIVATE -ffp-contract=fast -mfma)
  target_compile_definitions(_scan PRIVATE H2AD_HAVE_X86)
endif()
