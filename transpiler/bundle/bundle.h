// Compiles ahead of time: into the cache, or into a bundle, which is a folder that libndt runs with no compiler.
//
// An op has many loops, one for each dtype and layout, and a program compiles each on first use. The functions here
// choose which of these parts (see runtime/abi/part.h) to build now, and build many in each run of the compiler. For
// example, a task with the op "hypot", the dtype "f32" and the layout "contiguous" builds one loop:
//
//     Warmed warmed = warm_cache(&task);                 // {.built = 1, .cached = 0}
//     Bundled bundled = make_bundle(&task, "out", NULL); // writes out/ndt-bundle.txt and the modules that it lists
//
// Nothing here prints. A function that cannot finish unwinds the task's context.
#ifndef NDTC_BUNDLE_H
#define NDTC_BUNDLE_H

#include "base/diagnostics.h"
#include "build/build.h"

// A task, which says what to compile.
typedef struct {
    Context *cx;
    Request request;         // gives the target and the options
    Strings ops;             // the names of ops, kernels and products of the standard library
    Strings files;           // the paths of kernel files
    bool has_library;        // whether all of the standard library's ops are wanted
    Strings dtypes, layouts; // an empty list allows all
    Strings archs;           // the CPUs and GPUs that a bundle is for
    Strings records;         // the paths of records, whose parts a bundle also holds
    int jobs;                // how many compilers may run at once, or 0 for one a core

    // Fails with an error for a name in `ops` that the library lacks. `nearest` was offered every name that it has.
    void (*refuse_op)(Context *cx, const Suggestion *nearest);
    // These two are called from any thread, one call at a time. After a failure is shown, `cx` is unwound.
    void (*show_progress)(int built, int total);
    void (*show_failure)(const char *message);
} Precompile;

// Each part counts as one, and so does each whole file.
typedef struct {
    int built, cached;
} Warmed;

// Builds into the cache whatever it lacks of the task.
Warmed warm_cache(const Precompile *task);

typedef struct {
    int modules;
    size_t bytes;
} Bundled;

// Writes a bundle to `folder`, in place of any that is there. `depfile` may be NULL.
Bundled make_bundle(const Precompile *task, const char *folder, const char *depfile);

// Says whether the name is "matmul" or that of another product, which a task's `ops` may hold though it is no op.
bool is_product_name(const char *name);

#endif
