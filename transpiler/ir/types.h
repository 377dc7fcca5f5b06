// The types of run-time values, and the rules by which numbers mix. Equal types are the same pointer.
#ifndef NDTC_TYPES_H
#define NDTC_TYPES_H

#include "base/context.h"
#include "runtime/abi/element.h"

typedef struct Type Type;

typedef enum {
    TYPE_VOID,
    TYPE_NUMBER,
    TYPE_STRING,
    TYPE_POINTER,
    TYPE_ARRAY,  // a strided view
    TYPE_BUFFER, // a C array of fixed length
    TYPE_TUPLE,  // a C struct
    TYPE_VECTOR, // several numbers as one value; their count is a power of two
    TYPE_OPAQUE, // a C type that the support code or CUDA declares, known by its name
} TypeKind;

typedef struct {
    const char *name;
    const Type *type;
} Field;

typedef VEC(Field) Fields;

// How a dataclass differs from a tuple.
enum {
    TRAIT_DATACLASS = 1, // it is not a sequence
    TRAIT_MUTABLE = 2,
    TRAIT_UNORDERED = 4,
    TRAIT_COMPLEX = 8, // it is a complex number, with the fields `real` and `imag`
};

struct Type {
    TypeKind kind;
    const char *name; // as a user writes it
    ndt_dtype dtype;  // of a real or a complex number
    union {
        bool is_support; // of an opaque type: the support code declares it
        struct {
            const Type *element;
            int64_t length; // an array's rank; the length of a buffer, a vector or what a pointer points to, or 0
        };
        struct {
            Fields fields;
            const char *record; // a class's name, or NULL
            unsigned traits;
            int leaves; // of a plain tuple: how many items it has, once the tuples in it are flattened
        };
    };
};

// NUMBER_TYPES has the type of each dtype. The complex ones are structs, and not of the kind TYPE_NUMBER.
extern const Type NUMBER_TYPES[NDT_DTYPE_COUNT], VOID_TYPE, STRING_TYPE, DIM3_TYPE, STREAM_TYPE, TENSOR_MAP_TYPE;
// The type, during inference only, of a local that has so far been given nothing but float literals.
extern const Type WEAK_FLOAT_TYPE;
// The same for complex literals. It is also the type of Python's own complex numbers at compile time.
extern const Type WEAK_COMPLEX_TYPE;

#define T_BOOL (&NUMBER_TYPES[NDT_BOOL])
#define T_I32 (&NUMBER_TYPES[NDT_I32])
#define T_I64 (&NUMBER_TYPES[NDT_I64])
#define T_U32 (&NUMBER_TYPES[NDT_U32])
#define T_U64 (&NUMBER_TYPES[NDT_U64])
#define T_F32 (&NUMBER_TYPES[NDT_F32])
#define T_F64 (&NUMBER_TYPES[NDT_F64])
#define T_C64 (&NUMBER_TYPES[NDT_C64])
#define T_C128 (&NUMBER_TYPES[NDT_C128])
#define T_WEAK_COMPLEX (&WEAK_COMPLEX_TYPE)
#define T_WEAK (&WEAK_FLOAT_TYPE)
#define T_VOID (&VOID_TYPE)
#define T_STRING (&STRING_TYPE)
#define T_DIM3 (&DIM3_TYPE)
#define T_STREAM (&STREAM_TYPE)
#define T_TENSOR_MAP (&TENSOR_MAP_TYPE)

typedef enum {
    QUALIFIER_STATIC = 1 << 0,
    QUALIFIER_EXTERN = 1 << 1,
    QUALIFIER_CONST = 1 << 2,
    QUALIFIER_GRID_CONSTANT = 1 << 3, // a kernel's parameter of which no thread has a copy
    QUALIFIER_SHARED = 1 << 4,
    QUALIFIER_VOLATILE = 1 << 5,
    QUALIFIER_RESTRICT = 1 << 6,
} Qualifier;

// What a variable's declaration says besides its type. The zero value is a plain local.
typedef struct {
    unsigned qualifiers;
    int alignment;       // in bytes, or 0 for the type's own
    const char *cleanup; // the support function to call as the variable goes out of scope, or NULL
    Strings attributes;  // the user's others, which go into the C as they are written
} Storage;

static inline bool is_plain_storage(const Storage *storage) {
    return !storage->qualifiers && !storage->alignment && !storage->cleanup && !storage->attributes.count;
}

const Type *type_pointer(Context *cx, const Type *element);
// Gives the type of a pointer to the start of such a buffer, whose indices can therefore be checked.
const Type *type_buffer_pointer(Context *cx, const Type *buffer);
const Type *type_array(Context *cx, const Type *element, int rank);
const Type *type_buffer(Context *cx, const Type *element, int64_t length);
const Type *type_vector(Context *cx, const Type *element, int64_t lanes);
// Gives the vector of signed integers that a comparison of these vectors yields.
const Type *type_mask(Context *cx, const Type *vector);
// Gives the tuple of these fields' types. Its members are named item0, item1 and so on.
const Type *type_tuple(Context *cx, Fields fields);
// Makes a named struct, which is always a new type.
Type *type_record(Context *cx, const char *name, Fields fields);
// These give a type that C's or CUDA's headers declare, and one that the support code does.
const Type *type_opaque(Context *cx, const char *c_name);
const Type *type_support(Context *cx, const char *c_name);

static inline bool is_number(const Type *type) {
    return type->kind == TYPE_NUMBER;
}

static inline bool is_float(const Type *type) {
    return is_number(type) && ndt_dtypes[type->dtype].kind == 'f';
}

// bool is an integer, as in Python.
static inline bool is_integer(const Type *type) {
    return is_number(type) && !is_float(type);
}

static inline bool is_signed(const Type *type) {
    return is_number(type) && ndt_dtypes[type->dtype].kind == 'i';
}

static inline int type_bits(const Type *type) {
    return ndt_dtypes[type->dtype].size * 8;
}

static inline bool is_half(const Type *type) {
    return is_float(type) && type_bits(type) == 16;
}

static inline bool is_vector(const Type *type) {
    return type->kind == TYPE_VECTOR;
}

enum { HIGHEST_RANK = 6 };
enum { WIDEST_GPU_ACCESS = 16, LARGEST_ALIGNMENT = 4096 }; // bytes

// Whether C has the type as one of its own vector types. Any other vector is a struct that holds an array of lanes.
static inline bool is_native_vector(const Type *type, ndt_device target) {
    return is_vector(type) && target == NDT_CPU && !is_half(type->element);
}

// Gives a vector's element type, or any other type itself.
static inline const Type *lane_type(const Type *type) {
    return is_vector(type) ? type->element : type;
}

static inline bool has_trait(const Type *type, unsigned trait) {
    return type->kind == TYPE_TUPLE && type->traits & trait;
}

static inline bool is_complex(const Type *type) {
    return has_trait(type, TRAIT_COMPLEX);
}

// Whether the type has a dtype.
static inline bool is_real_or_complex_type(const Type *type) {
    return is_number(type) || is_complex(type);
}

static inline const Type *type_of_dtype(ndt_dtype dtype) {
    return &NUMBER_TYPES[dtype];
}

// Gives NDT_STRUCT for a type that is neither a real nor a complex number.
static inline ndt_dtype type_dtype(const Type *type) {
    return is_real_or_complex_type(type) ? type->dtype : NDT_STRUCT;
}

// Gives the type of a complex type's parts, or any other type itself.
static inline const Type *part_type(const Type *type) {
    return is_complex(type) ? type->fields.items[0].type : type;
}

// Gives the complex type that holds a real one: complex64 for a narrow float, and complex128 for an integer.
const Type *type_complex(const Type *real);

#define COMPLEX_TO_REAL_HELP "z.real and z.imag are its parts, and abs(z) is its size"

// Gives the size in bytes, as C lays out a number, a pointer, or a struct of those. A vector has the size of its lanes.
int64_t type_size(const Type *type);
int64_t type_offset(const Type *tuple, int field);
// Whether the type is or holds a dataclass whose fields can be assigned.
bool type_is_mutable(const Type *type);
// Whether the type is a number, or a struct of nothing but numbers.
bool type_is_plain(const Type *type);
// Whether the type can be an element in memory that C reaches through a pointer.
bool type_is_storable(const Type *type);
// Whether a value of this type can lead to memory.
bool type_refers(const Type *type);

BigInt type_lowest(const Type *type);
BigInt type_highest(const Type *type);
bool type_holds(const Type *type, BigInt value);
BigInt type_wrap(const Type *type, BigInt value);
// Converts a float to an integer type: it truncates and saturates, and NaN gives 0.
BigInt type_saturate(const Type *type, double value);
// Gives the nearest value of a float type, rounded once.
double type_round_integer(const Type *type, BigInt value);

// Gives the type that arithmetic on `type` happens in, which has at least 32 bits.
const Type *type_promote(const Type *type);
// Gives the type that holds both, or NULL if there is none.
const Type *type_mix(Context *cx, const Type *a, const Type *b);
// Gives the type that an integer literal takes beside `other`, or NULL if none holds it. `other` is NULL for a literal
// that stands alone.
const Type *type_of_literal(BigInt value, const Type *other);

#endif
