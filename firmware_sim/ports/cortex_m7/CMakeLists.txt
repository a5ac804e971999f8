# The bare-metal port, for QEMU's mps2-an500. A copy of this folder builds anywhere, given H2AD_ROOT.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake CACHE FILEPATH "")
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(h2ad_cortex_m7 LANGUAGES C)

set(H2AD_ROOT ${CMAKE_CURRENT_LIST_DIR}/../../.. CACHE PATH "A checkout of pyh2ad")
# Optimising at the link saves 8 KB. It lists the calls and frames, from which a test bounds the stack.
add_compile_options(-flto --param=large-stack-frame-growth=100)
add_link_options(-flto -flto-partition=one -fcallgraph-info=su)
add_subdirectory(${H2AD_ROOT}/firmware_sim firmware)

add_executable(board.elf main.c startup.c system.c)
h2ad_strict(board.elf)
h2ad_keep_small(main.c startup.c)
target_link_libraries(board.elf PRIVATE h2ad::firmware h2ad_simulated)
target_link_options(board.elf PRIVATE
  -nostartfiles -T${CMAKE_CURRENT_LIST_DIR}/memory.ld -Wl,-Map=board.map,--print-memory-usage)
set_target_properties(board.elf PROPERTIES LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/memory.ld)
