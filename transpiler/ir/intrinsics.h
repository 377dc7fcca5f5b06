// The one table of functions that the language provides by calling C: libm, atomics and CUDA's own.
#ifndef NDTC_INTRINSICS_H
#define NDTC_INTRINSICS_H

#include <stdbool.h>

// What running a piece of code may do.
typedef enum {
    EFFECT_READS = 1 << 0,    // memory
    EFFECT_WRITES = 1 << 1,   // memory, or anything else that can be seen from outside
    EFFECT_FAILS = 1 << 2,    // raises an error
    EFFECT_LOOPS = 1 << 3,    // holds a loop
    EFFECT_PARALLEL = 1 << 4, // holds a prange
    EFFECT_HOST = 1 << 5,     // runs only in the host code of a CUDA module
    EFFECT_DEVICE = 1 << 6,   // runs only on a CUDA device
    EFFECT_SCALAR = 1 << 7,   // calls code that the C compiler cannot vectorise
    EFFECT_STREAMS = 1 << 8,  // stores past the cache, which another thread is sure to see only after a fence
    EFFECT_RECURSES = 1 << 9,
    EFFECT_CHANGES = 1 << 10, // assigns to a field of a variable's dataclass, until transform/objects.c has shared that
} Effect;

// Code with these effects stands alone as a statement, and is never dropped or moved.
#define EFFECTS_ORDERED (EFFECT_WRITES | EFFECT_CHANGES | EFFECT_FAILS | EFFECT_PARALLEL | EFFECT_HOST)

typedef enum {
    FORM_PLAIN,   // called by its own name
    FORM_LIBM,    // likewise, with an `f` added for f32
    FORM_INLINE,  // support code on the CPU, so that it vectorises; libm's form on CUDA
    FORM_SUPPORT, // support code named ndt_NAME_TYPE
} IntrinsicForm;

// The intrinsics that analyses and transformations reason about.
typedef enum {
    MEANS_OTHER,
    MEANS_MIN,
    MEANS_MAX,
    MEANS_POSITION,
    MEANS_RANGE_COUNT,
    MEANS_SLICE_FIRST,
    MEANS_SLICE_COUNT,
    MEANS_ATOMIC,
} Meaning;

typedef struct {
    const char *name;
    const char *modules; // where it can be imported from
    // The result, then each parameter, with a `?` before a last one that may be left out:
    //   F  the mix of the F arguments, made a float    N  the mix of the N arguments
    //   P  a pointer to 32- or 64-bit numbers          Q  to such integers    H  as P, or to 16-bit floats
    //   E  that pointer's element                      c  an integer, cut off at the ends of i32
    //   v  nothing   b  bool   i  i32   u  u32   l  i64   z  u64   s  str   p  any pointer
    //   a  the address of a pointer   I  that of an i32   e  cudaError_t   k  cudaMemcpyKind   S  cudaStream_t
    const char *signature;
    IntrinsicForm form;
    unsigned effects;
    double (*fold1)(double);
    double (*fold2)(double, double);
    const char *c_name; // where it differs
    bool is_costly;     // loops are planned as for a call of libm, though it vectorises
    Meaning meaning;
    bool spreads_nan; // from either operand of a minimum or maximum
} Intrinsic;

// Ends with a row that has no name.
extern const Intrinsic INTRINSICS[];

const Intrinsic *intrinsic_find(const char *name);

#endif
