// The descriptor by which a built module tells a loader what it holds. A module carries its own copy of this text.
#ifndef NDT_ABI_H
#define NDT_ABI_H

#include <stdint.h>

// Version 2 added NDT_STRUCT, `layout` and `layouts`, and moved nothing.
#define NDT_ABI_VERSION 2

typedef enum {
    NDT_BOOL = 0,
    NDT_I8 = 1,
    NDT_I16 = 2,
    NDT_I32 = 3,
    NDT_I64 = 4,
    NDT_U8 = 5,
    NDT_U16 = 6,
    NDT_U32 = 7,
    NDT_U64 = 8,
    NDT_F16 = 9,
    NDT_BF16 = 10,
    NDT_F32 = 11,
    NDT_F64 = 12,
    NDT_STRUCT = 255 // laid out as the parameter's ndt_layout says
} ndt_dtype;

typedef enum { NDT_CPU, NDT_CUDA } ndt_device;

typedef enum {
    NDT_PARAM_SCALAR,
    NDT_PARAM_ARRAY,   // passed by value as {data, shape[rank], strides[rank]}, with strides in elements
    NDT_PARAM_POINTER, // to elements of the dtype
    NDT_PARAM_ADDRESS, // a pointer to anything else
    NDT_PARAM_STRING
} ndt_param_kind;

enum {
    NDT_PARAM_WRITTEN = 1, // the function may store through it
    NDT_PARAM_ON_HOST = 2  // host code in a CUDA module reads or writes through it
};

// A struct or tuple as C lays it out, or one of its fields.
typedef struct ndt_layout {
    const char *name;
    uint32_t dtype, offset, size; // the offset is in bytes from the start of the struct around it
    int32_t field_count;
    const struct ndt_layout *fields;
} ndt_layout;

typedef struct {
    const char *name;
    uint8_t kind, dtype, rank, flags;
    uint32_t layout;      // for NDT_STRUCT, its row in the module's `layouts`
    const char *fallback; // the default value as a Python literal, or NULL
} ndt_param_info;

// The entry takes the parameters, a pointer for each result, and on CUDA a stream. It returns 0 on success.
typedef struct {
    const char *name;   // of this instance
    const char *family; // of the Python function, which a generic kernel's instances share
    void (*entry)(void);
    int32_t param_count, result_count;
    const ndt_param_info *params; // the parameters, then the results
    const char *result_layout;    // how the results nest in Python, with a `_` for each: "(_, (_, _))"
} ndt_function_info;

// Exported as `ndt_module_descriptor`.
typedef struct {
    uint32_t abi_version;
    uint32_t device;
    const char *name;
    const char *cpu_features; // each followed by a space
    uint32_t gpu_arch;        // the lowest compute capability that it runs on: 90 for sm_90
    int32_t function_count;
    const ndt_function_info *functions;
    const char *(*error)(void);
    int (*synchronize)(void *stream); // NULL on the CPU
    const ndt_layout *layouts;
} ndt_module_info;

#endif
