// The driver: a kernel file to text, or to a shared object in the cache.
#ifndef NDTC_BUILD_H
#define NDTC_BUILD_H

#include "check/check.h"
#include "emit/emit.h"
#include "runtime/abi/hint.h"

#define LARGEST_FILE ((size_t)512 << 20) // of those that a build reads or writes, apart from kernel files

typedef VEC(ndt_type_hint) Hints;

// Text that runs in the scope of the module that it names, which any later fragment can import. Functions that a
// running Python program has defined, each with its own globals, reach the compiler so.
typedef struct {
    const char *module, *path;
    Bytes text;
} Fragment;

typedef VEC(Fragment) Fragments;

typedef struct {
    const char *path;
    Bytes content; // if it has data, this stands for the file at `path`
    Strings include_dirs;
    Options options;
    bool target_given;
    const char *arch; // NULL for this machine's
    Wanted wanted;
    const char *function; // if set, only its instances that best suit `hints` need building
    Hints hints;
    bool will_run;                    // so CUDA must start anyway, and can be asked about the GPU for nothing
    void (*log)(const char *message); // may be NULL
    Fragments fragments;              // to run before the file
    Bytes python_binding;             // if it has data: an object file that makes the module a Python extension
    // It is to be linked by its name. The loader would give any other such module for a library of that name.
    bool has_soname;
    bool is_exact; // a module that holds more than is wanted will not do
} Request;

// Points the request at the ops of the standard library, in place of a file.
void request_library(Request *request);
// Returns a request for the standard library, with the target and the log of `given` and none of its other options.
Request library_request(const Request *given);

typedef struct {
    Program *program;
    Probes probes;
} Checked;

// The main file's bytes. These, and not a second reading, are what is hashed and compiled.
Bytes read_kernel_file(Context *cx, const Request *request);
// The module's name unless the file chooses another.
const char *kernel_file_stem(Context *cx, const Request *request);
Strings search_roots(Context *cx, const Request *request);
Checked check_kernel_file(Context *cx, const Request *request, Bytes content);
// Drops the exports that the request does not need. Returns text that stands for the rest, or "" if that is the
// whole file.
const char *select_exports(Context *cx, const Request *request, Program *program);

typedef struct {
    const char *path, *name;
    const char *header;    // or a Python extension's stub
    Bytes library;         // without the cache's own bytes
    Strings dependencies;  // every file that it was built from
    const char *temporary; // with no cache to write to: the folder that holds it, for the caller to remove
    Probes files;          // those of the user's that it looked for, with what they held
    ndt_device target;     // that was chosen; a module that only describes ops is the CPU's all the same
} Built;

bool is_cached(Context *cx, const Request *request);
Built build_module(Context *cx, const Request *request);

#endif
