# A ring of five that runs alone, for QEMU's mps2-an505. A copy builds anywhere, given H2AD_ROOT.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_TOOLCHAIN_FILE ${CMAKE_CURRENT_LIST_DIR}/toolchain.cmake CACHE FILEPATH "")
set(CMAKE_BUILD_TYPE Release CACHE STRING "")
project(h2ad_cortex_m33 LANGUAGES C)

set(H2AD_ROOT ${CMAKE_CURRENT_LIST_DIR}/../../.. CACHE PATH "A checkout of pyh2ad")
set(H2AD_RINGS_ONLY ON CACHE BOOL "")
set(H2AD_FEWER_SOURCES 5 CACHE STRING "")
add_subdirectory(${H2AD_ROOT}/firmware_sim firmware)

# Every MPS2 board has the same UART and timer. A real part brings its vendor's in their place.
set(mps2 ${H2AD_ROOT}/firmware_sim/ports/cortex_m7)
set_source_files_properties(exact_add.c PROPERTIES COMPILE_OPTIONS -fno-lto)
function(add_image name radio)
  add_executable(${name}.elf main.c exact_add.c print.c ${radio} ${mps2}/startup.c ${mps2}/system.c)
  h2ad_strict(${name}.elf)
  target_include_directories(${name}.elf PRIVATE ${mps2})
  target_compile_definitions(${name}.elf PRIVATE
    UART_BASE=0x50200000 UART_INTERRUPT=32 CLOCK_HZ=20000000)
  target_link_libraries(${name}.elf PRIVATE h2ad::firmware)
  target_link_options(${name}.elf PRIVATE -nostartfiles -Wl,--wrap=__aeabi_dadd,--wrap=__aeabi_dsub
    -Wl,--defsym=flash_start=0x10000000,--defsym=flash_bytes=256K
    -Wl,--defsym=ram_start=0x38000000,--defsym=stack_bytes=15104
    -Wl,-T${mps2}/memory.ld,-Map=${name}.map,--print-memory-usage)
endfunction()

add_image(board radio.c)
target_link_libraries(board.elf PRIVATE h2ad_simulated)
add_image(bare no_radio.c)
