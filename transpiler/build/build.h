// The driver, which takes a kernel file through the compiler's stages to a checked program, or to a shared object in
// the cache.
#ifndef NDTC_BUILD_H
#define NDTC_BUILD_H

#include "check/check.h"
#include "emit/emit.h"
#include "runtime/abi/hint.h"

// The largest file that a build reads or writes. Kernel files have a lower limit.
#define LARGEST_FILE ((size_t)512 << 20)

typedef VEC(ndt_type_hint) Hints;

// Text that runs in the scope of the module that it names, which any later fragment can import. Fragments are how the
// compiler gets the functions that a running Python program has defined, each with its own globals.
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
    Strings arguments;                // describes the call's arguments, in case `function` is an open kernel
    bool will_run;                    // if set, CUDA starts in any case, so asking it about the GPU costs nothing
    void (*log)(const char *message); // may be NULL
    Fragments fragments;              // these run before the file
    Bytes python_binding;             // if it has data, this object file makes the module a Python extension
    // Whether the module gets a soname, so that a program can link to it. Other modules have none, since the dynamic
    // loader takes two libraries with one soname for the same library.
    bool has_soname;
    bool is_exact;         // if set, a cached module that holds more than is wanted is not used
    bool skips_transforms; // if set, the program is given as the checker leaves it, and is fit only for a dump
} Request;

// Points the request at the ops of the standard library, in place of a file.
void request_library(Request *request);
// Returns a request for the standard library, with the target and the log of `given` and none of its other options.
Request library_request(const Request *given);

typedef struct {
    Program *program;
    Probes probes;
    Specialized specialized;
    const char *open_kernels; // as open_kernels_text gives them
    Strings open_names;
} Checked;

// Returns the main file's bytes. A build reads them once, so that it hashes and compiles the same text.
Bytes read_kernel_file(Context *cx, const Request *request);
// Returns the file's name without its suffix, which is the module's name unless the file chooses another.
const char *kernel_file_stem(Context *cx, const Request *request);
// Returns the folders in which imports and headers are looked for: the file's own, then the request's.
Strings search_roots(Context *cx, const Request *request);
Checked check_kernel_file(Context *cx, const Request *request, Bytes content);
// Drops the exports that the request does not need. Returns text that identifies those that are kept, or "" if they
// are the whole file.
const char *select_exports(Context *cx, const Request *request, const Checked *checked);

typedef struct {
    const char *path, *name;
    const char *summary;      // what it holds and is for, in a line
    const char *header;       // the C header, or a Python extension's stub
    const char *open_kernels; // as open_kernels_text gives them
    Bytes library;            // the shared object, without what the cache appends to it
    Strings dependencies;     // every file that it was built from
    const char *temporary;    // if the cache could not be written, the folder that holds it, which the caller removes
    Probes files;             // the user's files that the build looked for, with what they held
    ndt_device target;        // the chosen device, though a module that only describes ops is always built for the CPU
} Built;

// From now on, a wait of over a second for builds says what is being built, if standard error is a terminal. This is
// for the command and for Python, since a library that another program embeds prints nothing.
void show_long_waits(void);

bool is_cached(Context *cx, const Request *request);
Built build_module(Context *cx, const Request *request);

#endif
