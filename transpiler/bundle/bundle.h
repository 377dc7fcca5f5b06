// Compiling ahead of time: into the cache, or into a bundle that libndt runs with no compiler.
#ifndef NDTC_BUNDLE_H
#define NDTC_BUNDLE_H

#include "base/diagnostics.h"
#include "build/build.h"

// What to compile. An empty list of dtypes or layouts allows all of them.
typedef struct {
    Context *cx;
    Request request; // the target and options
    Strings ops, files;
    bool has_library; // all of the standard library's ops are wanted
    Strings dtypes, layouts;
    Strings archs, records; // only for a bundle
    int jobs;               // how many compilers may run at once, or 0 for one a core
    // These two are called from any thread, one call at a time. A failure's message is followed by unwinding.
    void (*show_progress)(int built, int total);
    void (*show_failure)(const char *message);
} Precompile;

typedef struct {
    int built, cached; // parts and whole files
} Warmed;

typedef struct {
    int modules;
    size_t bytes;
} Bundled;

// warm.c
Warmed warm_cache(const Precompile *task);

// targets.c
// `depfile` may be NULL.
Bundled make_bundle(const Precompile *task, const char *folder, const char *depfile);

// parts.c
// A request for the standard library, for the target of `given`.
Request library_request(const Request *given);
// Help for a name that is no op's, after those of the ops were offered to `suggestion`.
const char *unknown_op_help(Context *cx, const Suggestion *suggestion);

#endif
