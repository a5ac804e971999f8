# Any Cortex-M7 with a double-precision FPU, such as an STM32H7.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_AR arm-none-eabi-gcc-ar) # for -flto
set(CMAKE_RANLIB arm-none-eabi-gcc-ranlib)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS_INIT
  "-mcpu=cortex-m7 -mthumb -mfpu=fpv5-d16 -mfloat-abi=hard -ffunction-sections -fdata-sections")
set(CMAKE_C_FLAGS_RELEASE "-O2 -g" CACHE STRING "-O3 costs much flash and gains little")
# Not newlib-nano, whose memset and memmove go a byte at a time.
set(CMAKE_EXE_LINKER_FLAGS_INIT "-Wl,--gc-sections")
