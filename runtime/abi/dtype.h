// The one table of dtypes, which are the number types that an array can hold. libndt and the compiler both use it.
#ifndef NDT_DTYPE_H
#define NDT_DTYPE_H

#include "ndt.h"

// The columns are the enum's suffix, the name, NumPy's name, NumPy's kind, the size in bytes, the precision in bits,
// the type in generated C, and the `typecode` and `ctype` of the PythonModule dialect.
// clang-format off
#define NDT_REAL_DTYPES(X)                                               \
    X(BOOL, "bool", "bool",     'b', 1,  1, "bool",     "?", "bool")               \
    X(I8,   "i8",   "int8",     'i', 1,  7, "int8_t",   "b", "char")               \
    X(I16,  "i16",  "int16",    'i', 2, 15, "int16_t",  "h", "short")              \
    X(I32,  "i32",  "int32",    'i', 4, 31, "int32_t",  "i", "int")                \
    X(I64,  "i64",  "int64",    'i', 8, 63, "int64_t",  "q", "long long")          \
    X(U8,   "u8",   "uint8",    'u', 1,  8, "uint8_t",  "B", "unsigned char")      \
    X(U16,  "u16",  "uint16",   'u', 2, 16, "uint16_t", "H", "unsigned short")     \
    X(U32,  "u32",  "uint32",   'u', 4, 32, "uint32_t", "I", "unsigned int")       \
    X(U64,  "u64",  "uint64",   'u', 8, 64, "uint64_t", "Q", "unsigned long long") \
    X(F16,  "f16",  "float16",  'f', 2, 11, "ndt_f16",  "e", "half")               \
    X(BF16, "bf16", "bfloat16", 'f', 2,  8, "ndt_bf16", "E", "bfloat16")           \
    X(F32,  "f32",  "float32",  'f', 4, 24, "float",    "f", "float")              \
    X(F64,  "f64",  "float64",  'f', 8, 53, "double",   "d", "double")

// A complex number is two floats, and its precision is theirs.
#define NDT_COMPLEX_DTYPES(X)                                                             \
    X(C64,  "complex64",  "complex64",  'c',  8, 24, "ndt_complex64",  "F", "complex64") \
    X(C128, "complex128", "complex128", 'c', 16, 53, "ndt_complex128", "D", "complex128")
// clang-format on

enum { NDT_DTYPE_COUNT = NDT_C128 + 1 };
_Static_assert(NDT_DTYPE_COUNT <= 32, "a set of dtypes is a mask of 32 bits");

typedef struct {
    const char *constant, *name, *numpy_name;
    char kind;
    int size, precision;
    const char *c_type, *typecode, *ctype;
} ndt_dtype_info;

extern const ndt_dtype_info ndt_dtypes[NDT_DTYPE_COUNT];

static inline bool ndt_is_complex(ndt_dtype dtype) {
    return dtype == NDT_C64 || dtype == NDT_C128;
}

// Whether the dtype is a float or is complex.
static inline bool ndt_is_inexact(ndt_dtype dtype) {
    return dtype >= NDT_F16 && dtype <= NDT_C128;
}

// The dtype of a complex dtype's parts. Any other dtype is its own.
static inline ndt_dtype ndt_part_dtype(ndt_dtype dtype) {
    return ndt_is_complex(dtype) ? dtype - NDT_C64 + NDT_F32 : dtype;
}

// The dtype with a name such as "f32", or -1 if there is none.
int ndt_dtype_named(const char *name);

// The set of dtypes that an op's parameter takes, with a bit for each.
static inline uint32_t ndt_param_dtypes(const ndt_op_param *param) {
    return (uint32_t)param->high_dtypes << 16 | param->dtypes;
}

// The layout of one element of a parameter. A number has a layout with no fields, and no type's name after its own.
ndt_layout ndt_element_layout(const ndt_module_info *module, const ndt_param_info *param);

// The limit on the length of an axis. Generated code relies on lengths being this far from overflow.
#define NDT_LONGEST_AXIS ((int64_t)1 << 48)

#endif
