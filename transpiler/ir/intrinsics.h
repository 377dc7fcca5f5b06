// The one table of functions that the language provides by calling C: libm, atomics and CUDA's own.
#ifndef NDTC_INTRINSICS_H
#define NDTC_INTRINSICS_H

#include <stdbool.h>

// What running a piece of code may do.
typedef enum {
    EFFECT_READS = 1 << 0,    // reads memory
    EFFECT_WRITES = 1 << 1,   // changes memory, or anything else that can be seen from outside
    EFFECT_FAILS = 1 << 2,    // raises an error
    EFFECT_LOOPS = 1 << 3,    // holds a loop
    EFFECT_PARALLEL = 1 << 4, // holds a prange
    EFFECT_HOST = 1 << 5,     // runs only in the host code of a CUDA module
    EFFECT_DEVICE = 1 << 6,   // runs only on a CUDA device
    EFFECT_SCALAR = 1 << 7,   // calls code that the C compiler cannot vectorise
    EFFECT_STREAMS = 1 << 8,  // stores past the cache, which another thread is sure to see only after a fence
    EFFECT_RECURSES = 1 << 9,
    EFFECT_CHANGES = 1 << 10, // assigns to a field of a variable's dataclass, until transform/objects.c has shared that
    EFFECT_ALLOCATES = 1 << 11, // makes an array
    EFFECT_ARRAYS = 1 << 12, // holds operations on whole arrays, until transform/arrays/ has made plain loops of them
} Effect;

// Code with these effects stands alone as a statement, and is never dropped or moved.
#define EFFECTS_ORDERED                                                                                                \
    (EFFECT_WRITES | EFFECT_CHANGES | EFFECT_FAILS | EFFECT_PARALLEL | EFFECT_HOST | EFFECT_ALLOCATES | EFFECT_ARRAYS)

// What a C function of which nothing is known may do.
#define C_EFFECTS (EFFECT_READS | EFFECT_WRITES | EFFECT_SCALAR)

// How a call of the intrinsic is spelt in C.
typedef enum {
    FORM_PLAIN,   // by its own name
    FORM_LIBM,    // by its own name, with an `f` added for f32
    FORM_INLINE,  // as FORM_TYPED on the CPU, so that it vectorises, and as FORM_LIBM on CUDA
    FORM_TYPED,   // support code named ndt_NAME_TYPE
    FORM_SUPPORT, // support code named ndt_NAME
} IntrinsicForm;

// What the passes know an intrinsic by. One that no pass treats specially is MEANS_OTHER.
typedef enum {
    MEANS_OTHER,
    MEANS_MIN,
    MEANS_MAX,
    MEANS_POSITION,    // index, length: the index as counted from the start
    MEANS_RANGE_COUNT, // start, stop, step: len(range(...))
    MEANS_SLICE_FIRST, // start, stop, step, length: the first position that the slice picks
    MEANS_SLICE_COUNT, // the same arguments: how many positions it picks
    // A length for each axis, none negative: a new array in C's order, whose elements are not set. It is always the
    // whole value of an assignment to a variable, and the array lasts for as long as any variable leads to it.
    MEANS_ALLOCATE,
    MEANS_CAN_RESHAPE,   // an array, then lengths: whether a view can have that shape. With none, whether it is packed
    MEANS_RESHAPE,       // the same arguments: that view
    MEANS_MAY_OVERLAP,   // two arrays: whether the memory between the first and the last byte of each overlaps
    MEANS_IS_TRANSPOSED, // a matrix: whether it was made by swapping axes, which transform/arrays/ finds out
    MEANS_CAN_LAUNCH,    // an array: whether the host works on it, and not as one of many. transform/arrays/ finds that
                         // out
    MEANS_ADDRESS_OF,    // an array: the address of its first element as an integer, through which nothing is written
    MEANS_IS_SMALL,      // a length: whether it is a small constant, which transform/arrays/ finds out
    MEANS_CLASH,         // two lengths: whether they do not broadcast together
    MEANS_MISFIT,        // two lengths: whether the second does not broadcast to the first
    MEANS_BROADCAST,     // two lengths: the length that they broadcast to, if they do
    MEANS_STRETCH,       // position, length: that position, or 0 if the length is 1
    MEANS_QUOTIENT,      // the reciprocal of b, a, b: a // b
    MEANS_REMAINDER,     // the same arguments: a % b
    MEANS_ABS,           // Python's abs, as against C's fabs
    MEANS_SQRT,
    MEANS_POW,
    MEANS_EXP2,
    MEANS_LOG,
    MEANS_HYPOT,
    MEANS_ISNAN,
    MEANS_WHERE,
    MEANS_BITCAST,
    MEANS_WARP_SHUFFLE,
    MEANS_DIM3,       // x, y, z: the extents of a grid or a block
    MEANS_STACK_TEST, // bytes: whether the stack has less room than that
    MEANS_ATOMIC_ADD,
    MEANS_ATOMIC_MIN,
    MEANS_ATOMIC_MAX,
    MEANS_ATOMIC_AND,
    MEANS_ATOMIC_OR,
    MEANS_ATOMIC_XOR,
    MEANS_OTHER_ATOMIC,
} Meaning;

static inline bool means_atomic(Meaning meaning) {
    return meaning >= MEANS_ATOMIC_ADD;
}

typedef struct {
    const char *name;
    const char *modules; // where it can be imported from
    // The result, then each parameter, with a `?` before a last one that may be left out:
    //   F  the mix of the F arguments, made a float    N  the mix of the N arguments
    //   P  a pointer to 32- or 64-bit numbers          Q  to such integers    H  as P, or to 16-bit floats
    //   E  that pointer's element                      c  an integer, cut off at the ends of i32
    //   v  nothing   b  bool   i  i32   u  u32   l  i64   z  u64   s  str   p  any pointer   D  dim3
    //   a  the address of a pointer   I  that of an i32   e  cudaError_t   k  cudaMemcpyKind   S  cudaStream_t
    const char *signature;
    IntrinsicForm form;
    unsigned effects;
    double (*fold1)(double);
    double (*fold2)(double, double);
    const char *c_name;  // its name in C, or NULL if that is `name`
    bool is_costly;      // loops are planned as if it were a call of libm
    bool is_long_on_gpu; // CUDA's code for it has over a hundred instructions, and branches
    Meaning meaning;
    bool spreads_nan; // a NaN in either operand of a minimum or maximum is the result
    bool is_not_c;    // C's library has no function of this name and meaning, so a stub that names one is the user's
} Intrinsic;

// The table ends with a row that has no name.
extern const Intrinsic INTRINSICS[];

// Finds the intrinsic that a kernel file calls by this name, or gives NULL.
const Intrinsic *intrinsic_find(const char *name);
// Gives the first row with that meaning, which for a minimum or a maximum is Python's min or max.
const Intrinsic *intrinsic_for(Meaning meaning);

#endif
