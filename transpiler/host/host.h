// Runs the compiler inside a running program. It builds a module and loads it, and later builds each loop that one of
// the module's ops turns out to need.
#ifndef NDTC_HOST_H
#define NDTC_HOST_H

#include "build/build.h"
#include "runtime/module/supplier.h"

#include <pthread.h>

// Runs `step` in `cx`, which this sets up and the caller frees, on a stack that is deep enough whichever thread asks.
// After a failure, ndt_error_message in the calling thread gives the diagnostics.
ndt_status run_compiler(Context *cx, void (*step)(void *data), void *data);

// These are the two halves of run_compiler. The first gives an error number, as pthread_create does. The second is for
// a thread that the first has started, and says whether the step finished.
int start_compiler_thread(pthread_t *thread, void *(*start)(void *data), void *data);
bool run_compiler_here(Context *cx, void (*step)(void *data), void *data);

// Sets what the waiting thread does before and after the compiler runs, such as releasing and taking Python's GIL.
void set_waiting_hooks(void *(*before)(void), void (*after)(void *state));

// Opens what has been built for `request`. A module that has ops gets the means to compile more of itself.
ndt_status open_built(const Request *request, const Built *built, ndt_module **module);
// Builds the request, and opens the result as open_built does.
ndt_status load_module(Request request, ndt_module **module);
// Does the same, and gives the file's open kernels as Built has them, in memory that the caller frees.
ndt_status load_file(Request request, ndt_module **module, char **open_kernels);
// Builds and opens a request for parts, whose module is supplied to another and so needs no compiler of its own.
ndt_status load_part(Request request, ndt_module **module);
// Says whether the cache has the request's module.
bool is_in_cache(const Request *request);
// Loads more of the file that `first` came from, for another device or other instances. It fails if an import has
// changed since `first` was loaded.
ndt_status load_more(Request request, const ndt_module *first, ndt_module **module);

// Opens the standard library, as ndt_set_library asks.
ndt_status open_library(ndt_module **library);

#endif
