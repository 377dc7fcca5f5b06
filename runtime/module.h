// Modules, with their functions and ops.
#ifndef NDT_MODULE_H
#define NDT_MODULE_H

#include "hook.h"

#include <ffi.h>

// Parameters and results together. The compiler refuses more.
enum { NDT_MOST_PARAMS = 127, NDT_ARRAY_RANKS = 6 };

struct ndt_function {
    const ndt_module_info *module;
    const ndt_function_info *info;
    ffi_cif interface;
    ffi_type **types;
    int split; // the struct parameter that libffi is given as two numbers, or -1
};

typedef struct ndt_loop {
    const struct ndt_loop *next;
    const ndt_module_info *module;
    const ndt_loop_info *info;
    _Atomic bool has_run; // so it is in any record
} ndt_loop;

struct ndt_op {
    ndt_module *module;
    const ndt_op_info *info;
    const ndt_loop *_Atomic *loops; // a list for each instance
    ndt_reduction_info reduction;
};

// The lists in it only grow until it is closed, so they are read with no lock.
struct ndt_module {
    void *library;
    ndt_module_info info; // a copy, since an older module's is shorter
    ndt_function *functions;
    ndt_op *ops;
    ndt_loop *loops;
    ndt_supplier *supplier;    // may be NULL
    ndt_module *_Atomic parts; // the modules that have been supplied to it
    bool is_library;           // any other that is can supply it too
    ndt_module *next_part, *next_library;
    ndt_module *next_fallible;
    int visitors; // threads that are asking it for device errors; under the lock
};

// call.c
// Prepares the call interface for `info`. The caller frees `types`.
ndt_status ndt_function_prepare(ndt_function *function, const ndt_module_info *module, const ndt_function_info *info);

// module.c
// As ndt_module_open, for one that is linked into the caller.
ndt_status ndt_module_adopt(const ndt_module_info *info, ndt_module **module);
// Follows each call of a module's code.
void ndt_note_call(const ndt_module_info *module);
// Whether this thread has queued device code that can fail, since it last asked.
bool ndt_may_yet_fail(void);
// Asks each open module whose device code can fail. The stream has been waited for.
ndt_status ndt_collect_device_errors(void *stream);

// services.c
extern const ndt_services ndt_module_services;

// dispatch.c
// Makes the ops of `module`, and lists its own loops under them.
ndt_status ndt_prepare_ops(ndt_module *module);
// NULL if there is none.
ndt_op *ndt_op_named(const ndt_module *module, const char *name);
// Gets a part of `owner` from the supplier of `source`, which is that module or another library.
ndt_status ndt_add_part(ndt_module *owner, const ndt_module *source, const ndt_part *part, ndt_device device);
ndt_status ndt_find_loop(const ndt_op *op, int instance, int kind, const ndt_job *job, const ndt_loop **loop);

// library.c
// A bundle's, which is never closed.
void ndt_add_library(ndt_module *library);
// Of those that are open; NULL comes before the first and after the last.
ndt_module *ndt_next_library(const ndt_module *library);
// From the first library that has it.
ndt_status ndt_add_library_part(ndt_module *owner, const ndt_part *part, ndt_device device);
ndt_status ndt_find_library_function(const char *name, ndt_device device, const ndt_function **function);
// If so, any loop of the library can be had.
bool ndt_has_compiler(void);

#endif
