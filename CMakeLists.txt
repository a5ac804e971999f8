# The Python package's native parts. C users build csrc/ alone.
cmake_minimum_required(VERSION 3.20)
project(pyh2ad LANGUAGES C CXX)

set(H2AD_INSTALL OFF)
add_subdirectory(csrc)
add_subdirectory(firmware_sim)
add_subdirectory(bindings)
install(DIRECTORY models DESTINATION pyh2ad)
