// The printer: lowered IR to one self-contained C or CUDA file and its header.
//
// nvcc can build a CUDA file whole. Its device code can also be built by NVRTC, and its host code as C.
#ifndef NDTC_EMIT_H
#define NDTC_EMIT_H

#include "ir/ir.h"

// For Intel's CPUs, C compilers stop at 32-byte vectors unless told, which halves the speed of arithmetic.
#define WIDEST_VECTORS "-mprefer-vector-width=512"
// gcc 12 can give wrong code when it makes conditional moves of several assignments under one test, which it does only
// when tuning for Skylake and later. This is the limit that it has for other CPUs, and clang ignores it.
#define ONE_CONDITIONAL_MOVE " --param=max-rtl-if-conversion-insns=1"
// A loop is vectorised only if its helpers are inlined. gcc counts each fma as a call, so with its usual limit of 200 a
// helper that has one f64 `sin` would be too long.
#define LONG_HELPERS " --param=max-inline-insns-single=600"
// The emitted C is written for these flags.
#define CPU_FLAGS "-O3 -fno-math-errno -fno-trapping-math -fno-strict-aliasing" ONE_CONDITIONAL_MOVE LONG_HELPERS
// This macro is defined for the inner unit of a module that has two.
#define INNER_UNIT "NDT_INNER_UNIT"

typedef struct {
    const char *name; // the module's, as C spells it
    const char *source, *header;
    // The next three fields trace a C compiler's complaints back to the kernel file.
    int first_line;            // where the functions start in `source`
    VEC(Span) lines;           // the origin of each line from there on
    Block assembly;            // each inline PTX statement
    bool needs_hopper;         // one of them has an instruction that no other GPU has
    bool uses_threads;         // the module must be built with OpenMP's library
    bool only_launches;        // a CUDA module's host code has no loop or C of the user's
    const Expr *needs_headers; // the first use by that host code of a name that CUDA's headers declare, or NULL
    Map foreign;               // each C name that the user wrote, to an Expr that uses it
} Emitted;

Emitted emit_program(Context *cx, const Program *program);

// For a module that is a Python extension, these give the code that follows its source, and its .pyi.
const char *emit_python_start(Context *cx, const char *name, ndt_device target);
const char *emit_python_stub(Context *cx, const Program *program);

// Turns any text into a C identifier, which may keep letters beyond ASCII.
const char *emit_module_name(Context *cx, const char *text);

#endif
