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
