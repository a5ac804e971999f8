add_library(h2ad_frontend STATIC
  src/capture.c src/effects.c src/hardware.c src/modulation.c
  src/random.c src/response.c src/rows_lanes.c src/waveform.c)
h2ad_strict(h2ad_frontend)
target_include_directories(h2ad_frontend PUBLIC include)
target_link_libraries(h2ad_frontend PUBLIC h2ad_internal)
h2ad_keep_small(src/capture.c src/effects.c src/hardware.c src/random.c src/response.c
  src/waveform.c)
h2ad_add_lanes(h2ad_frontend src/rows_lanes.c)
