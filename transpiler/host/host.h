// The compiler inside a running program: building, then loading, and going on to build what an op turns out to need.
#ifndef NDTC_HOST_H
#define NDTC_HOST_H

#include "build/build.h"
#include "runtime/module/supplier.h"

// Runs `step` in `cx`, which this sets up and the caller frees, on a stack that is deep enough whichever thread asks.
// A failure becomes this thread's message.
ndt_status run_compiler(Context *cx, void (*step)(void *data), void *data);

// What a host does before and after the compiler runs, in the thread that waits for it.
void set_waiting_hooks(void *(*before)(void), void (*after)(void *state));

// Opens what has been built for `request`. A module that has ops gets the means to compile more of itself.
ndt_status open_built(const Request *request, const Built *built, ndt_module **module);
// Builds, and then does that.
ndt_status load_module(Request request, ndt_module **module);
// The same for more of a file: another device or other instances. It fails if an import has changed since `first`.
ndt_status load_more(Request request, const ndt_module *first, ndt_module **module);

#endif
