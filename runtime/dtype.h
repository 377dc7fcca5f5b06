// The one table of number types, which the compiler shares.
#ifndef NDT_DTYPE_H
#define NDT_DTYPE_H

#include "ndt.h"

// Enum suffix, name, NumPy's name, NumPy's kind, bytes, precision in bits, type in generated C, and the `typecode`
// and `ctype` of the PythonModule dialect.
// clang-format off
#define NDT_DTYPES(X)                                                    \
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
// clang-format on

enum { NDT_DTYPE_COUNT = NDT_F64 + 1 };

typedef struct {
    const char *constant, *name, *numpy_name;
    char kind;
    int size, precision;
    const char *c_type, *typecode, *ctype;
} ndt_dtype_info;

extern const ndt_dtype_info ndt_dtypes[NDT_DTYPE_COUNT];

// The nearest value of a float type, ties to even.
double ndt_round_real(ndt_dtype dtype, double value);

bool ndt_dtype_holds(ndt_dtype integers, __int128 value);

// One element at `place`. The `real` pair takes float types, and the `integer` pair the rest, wrapping.
double ndt_load_real(ndt_dtype dtype, const void *place);
void ndt_store_real(ndt_dtype dtype, void *place, double value);
__int128 ndt_load_integer(ndt_dtype dtype, const void *place);
void ndt_store_integer(ndt_dtype dtype, void *place, __int128 value);

// What a caller knows of an argument before it has chosen among a generic kernel's instances.
typedef struct {
    ndt_dtype dtype; // NDT_STRUCT if it tells nothing
    bool exact;      // otherwise it is a literal, and `dtype` is the one that suits it best
    bool is_number;  // so for a pointer it is an address, which tells nothing of the elements
} ndt_wish;

// How well a parameter, whose numbers have this dtype, suits; higher is better.
int ndt_wish_score(ndt_wish wish, ndt_dtype dtype, bool is_scalar);

// The layout of a parameter's struct, or one with no fields for its number.
ndt_layout ndt_element_layout(const ndt_module_info *module, const ndt_param_info *param);

// Generated code relies on lengths being this far from overflow.
#define NDT_LONGEST_AXIS ((int64_t)1 << 48)

// Gives `view` row-major strides for its shape and returns its size in bytes, or -1 if that overflows. A struct
// counts as one byte.
int64_t ndt_view_pack(ndt_view *view);
bool ndt_view_is_packed(const ndt_view *view);
int64_t ndt_view_count(const ndt_view *view);
// Of its elements, which are numbers.
size_t ndt_view_bytes(const ndt_view *view);

#endif
