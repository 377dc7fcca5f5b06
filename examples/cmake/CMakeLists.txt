# With ndtc on the PATH:
#
#     cmake -B build [-DKERNEL_ARCH=x86-64-v3] && cmake --build build && build/host
cmake_minimum_required(VERSION 3.20) # the first whose Makefiles read a DEPFILE
project(smooth LANGUAGES CXX)

find_program(NDTC ndtc REQUIRED)
set(KERNEL_ARCH native CACHE STRING "The CPU that the kernels need, such as x86-64-v3")

set(source "${CMAKE_CURRENT_SOURCE_DIR}/kernels.py")
set(out "${CMAKE_CURRENT_BINARY_DIR}")

# The library comes first, since the depfile's rule is for it.
add_custom_command(
  OUTPUT "${out}/libkernels.so" "${out}/kernels.h"
  COMMAND "${NDTC}" build "${source}" -o "${out}" --depfile "${out}/kernels.d" --arch "${KERNEL_ARCH}"
  DEPENDS "${source}" "${NDTC}"
  DEPFILE "${out}/kernels.d"
  VERBATIM)
add_custom_target(build_kernels DEPENDS "${out}/libkernels.so")

# The library has no soname, so linking it by its path would fix that path in the host.
add_library(kernels SHARED IMPORTED)
set_target_properties(kernels PROPERTIES IMPORTED_LOCATION "${out}/libkernels.so" IMPORTED_NO_SONAME TRUE)
target_include_directories(kernels INTERFACE "${out}")
add_dependencies(kernels build_kernels)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE kernels)
