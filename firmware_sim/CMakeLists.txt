# The link codec and the firmware. A port adds this folder and links h2ad::firmware.
cmake_minimum_required(VERSION 3.20)
project(h2ad_firmware LANGUAGES C)

if(NOT TARGET h2ad)
  set(H2AD_INSTALL OFF)
  add_subdirectory(../csrc csrc)
endif()
if(NOT TARGET h2ad_frontend)
  add_subdirectory(frontend EXCLUDE_FROM_ALL)
endif()

file(GLOB link CONFIGURE_DEPENDS link/src/*.c)
file(GLOB board CONFIGURE_DEPENDS board/src/*.c)
h2ad_keep_small(${link} ${board} ports/simulated/simulated.c)

add_library(h2ad_link STATIC ${link})
h2ad_strict(h2ad_link)
target_include_directories(h2ad_link PUBLIC link/include)
target_link_libraries(h2ad_link PUBLIC h2ad PRIVATE h2ad_internal)

add_library(h2ad_firmware STATIC ${board})
add_library(h2ad::firmware ALIAS h2ad_firmware)
h2ad_strict(h2ad_firmware)
target_include_directories(h2ad_firmware PUBLIC board/include)
target_link_libraries(h2ad_firmware PUBLIC h2ad_link PRIVATE h2ad_internal)

add_library(h2ad_simulated STATIC EXCLUDE_FROM_ALL ports/simulated/simulated.c)
h2ad_strict(h2ad_simulated)
target_include_directories(h2ad_simulated PUBLIC ports/simulated/include)
target_link_libraries(h2ad_simulated PUBLIC h2ad_firmware h2ad_frontend)

if(UNIX)
  add_library(h2ad_posix STATIC EXCLUDE_FROM_ALL ports/posix/faults.c ports/posix/posix.c)
  h2ad_strict(h2ad_posix)
  target_include_directories(h2ad_posix PUBLIC ports/posix)
  target_link_libraries(h2ad_posix PUBLIC h2ad_simulated)
endif()

if(SKBUILD)
  add_subdirectory(../bindings/abi abi)
endif()
