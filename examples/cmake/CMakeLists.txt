# With ndtc installed:
#
#     cmake -B build [-DKERNEL_ARCH=x86-64-v3] && cmake --build build && build/host
cmake_minimum_required(VERSION 3.20)
project(smooth LANGUAGES CXX)

find_package(ndtc 0.1 REQUIRED)
set(KERNEL_ARCH native CACHE STRING "The CPU that the kernels need, such as x86-64-v3")
ndtc_add_module(kernels kernels.py ARCH "${KERNEL_ARCH}")

add_executable(host host.cpp)
target_link_libraries(host PRIVATE kernels)
