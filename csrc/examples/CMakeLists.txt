# A project of its own, which finds the installed library.
cmake_minimum_required(VERSION 3.20)
project(bearing LANGUAGES C)

find_package(h2ad 0.1 REQUIRED)
add_executable(bearing bearing.c)
target_link_libraries(bearing PRIVATE h2ad::h2ad)
