// Support code for CUDA: what lets three compilers read one file.
//
// nvcc builds all of a module's text. Otherwise NVRTC builds the device's code, with no headers, and a C compiler
// builds the host's. Each of those two is given here what it lacks. The printer puts this piece first.

//: ndt_dialects
#ifdef __CUDACC_RTC__
typedef signed char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, intptr_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned uint32_t;
typedef unsigned long uint64_t, uintptr_t;
#define INT64_C(digits) digits##L
#define UINT64_C(digits) digits##UL
#define INT8_MAX 127
#define INT16_MAX 32767
#define INT32_MAX 2147483647
#define INT64_MAX 9223372036854775807L
#define INT8_MIN (-INT8_MAX - 1)
#define INT16_MIN (-INT16_MAX - 1)
#define INT32_MIN (-INT32_MAX - 1)
#define INT64_MIN (-INT64_MAX - 1)
#define UINT8_MAX 255
#define UINT16_MAX 65535
#define UINT32_MAX 4294967295U
#define UINT64_MAX 18446744073709551615UL
#if __CUDACC_VER_MAJOR__ >= 13
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fc00000)
#else
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)
#endif
#define __builtin_memcpy memcpy
#else
#include <dlfcn.h>
#include <math.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#endif
#ifndef __CUDACC__
typedef struct CUstream_st *cudaStream_t;
typedef struct {
    unsigned x, y, z;
} dim3;
#define __host__
#define __device__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define rsqrt(x) (1 / sqrt(x))
#define rsqrtf(x) ((float)rsqrt(x))
#endif

//: NDT_NEW
// NDT_NEW(type){...} makes a struct in C and in C++.
#ifdef __cplusplus
#define NDT_NEW(type) type
#else
#define NDT_NEW(type) (type)
#endif

//: ndt_TensorMap
typedef struct __attribute__((aligned(64))) {
    uint64_t words[16];
} ndt_TensorMap;
