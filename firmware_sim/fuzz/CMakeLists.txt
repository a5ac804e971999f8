# libFuzzer on the frame parser and the command handlers, under ASan and UBSan: `make fuzz`.
cmake_minimum_required(VERSION 3.20)
set(CMAKE_BUILD_TYPE Fuzz CACHE STRING "")
project(h2ad_fuzz LANGUAGES C)

set(sanitizers -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)
add_compile_options(-O2 -gline-tables-only ${sanitizers})
add_link_options(${sanitizers})
# The firmware runs generic C here, so the builds for other instruction sets are left out.
set(CMAKE_SYSTEM_PROCESSOR any)
add_subdirectory(.. firmware)

add_executable(fuzz_board fuzz_board.c)
h2ad_strict(fuzz_board)
target_link_libraries(fuzz_board PRIVATE h2ad_simulated)
target_link_options(fuzz_board PRIVATE -fsanitize=fuzzer)
# The estimators are checked, but do not steer the search: it would never leave them.
foreach(target h2ad_link h2ad_firmware h2ad_simulated)
  target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
# To trace the comparisons of its loops over bytes would halve the speed, and teach nothing.
set_source_files_properties(../link/src/frame.c TARGET_DIRECTORY h2ad_link
  PROPERTIES COMPILE_OPTIONS -fno-sanitize-coverage=trace-cmp)
