// Loaded modules, with their functions (@kernel), their ops (@elementwise and @reduction), and the ops' compiled loops.
// The files of this folder are listed below from the lowest layer up, and each calls only earlier ones.
#ifndef NDT_MODULE_H
#define NDT_MODULE_H

#include "runtime/module/supplier.h"
#include "runtime/plan/planner.h"

#include <ffi.h>

// The most parameters and results of a function together, and the highest rank of an array parameter. The compiler
// refuses more.
enum { NDT_MOST_PARAMS = 127, NDT_ARRAY_RANKS = 6 };

struct ndt_function {
    const ndt_module_info *module;
    const ndt_function_info *info;
    ffi_cif interface;
    ffi_type **types;
    int split; // the struct parameter that libffi is given as two numbers, or -1
};

typedef struct ndt_loop ndt_loop;

// Runs a loop on the plan that suits its kind, and says whether it succeeded.
typedef bool ndt_loop_caller(const ndt_loop *loop, void *plan, void *stream);

struct ndt_loop {
    const ndt_loop *next;
    const ndt_module_info *module;
    const ndt_loop_info *info;
    ndt_loop_caller *call;
    ndt_stand_in *stand_in; // may be NULL
    _Atomic bool has_run;   // it has been used, and so is already in any NDT_RECORD file
};

struct ndt_op {
    ndt_module *module;
    const ndt_op_info *info;
    const ndt_loop *_Atomic *loops; // a list for each instance
    ndt_reduction_info reduction;
};

// A module's lists only grow until it is closed, so they are read without a lock.
struct ndt_module {
    void *library;
    ndt_module_info info; // always of this ABI version
    ndt_loop_caller *call_loop;
    ndt_function *functions;
    ndt_op *ops;
    ndt_loop *loops;
    ndt_supplier *supplier;       // may be NULL
    ndt_stand_in *stand_in;       // set if the module's one part is prebuilt
    ndt_module *_Atomic supplied; // the modules that hold the parts that it has asked for
    _Atomic bool is_library;      // it is a standard library, so any other one can supply it too
    ndt_module *next_supplied, *next_library;
    ndt_module *next_fallible;
    int visitors; // threads that are asking it for device errors; under the lock
};

// faults.c
// From now until ndt_unwatch_faults, a wait for any stream reports the errors that this module's device code raises.
void ndt_watch_faults(ndt_module *module);
void ndt_unwatch_faults(ndt_module *module);
// Notes whether the call that has just returned queued device code that can fail. It must follow every call of a
// module.
void ndt_note_call(const ndt_module_info *module);
// Whether this thread has queued device code that can fail, since it last asked.
bool ndt_may_yet_fail(void);

// record.c
// Adds "DEVICE PART" as a line to the file that NDT_RECORD names, if there is one and it lacks the line.
ndt_status ndt_record_part(ndt_device device, const char *module, const ndt_op_info *op, const ndt_part *part);

// loops.c
// Calls a loop that was built for this ABI version. migrate.c has the caller for older ones.
ndt_loop_caller ndt_call_loop;
// Makes the ops of `module`, and lists its own loops under them.
ndt_status ndt_prepare_ops(ndt_module *module);
// The module's op of that name, or NULL.
ndt_op *ndt_op_named(const ndt_module *module, const char *name);
// The loop for the job's device and dtypes, or NULL if it has not been listed yet.
const ndt_loop *ndt_listed_loop(const ndt_op *op, int instance, int kind, const ndt_job *job);
// Lists the parts that `built` holds under `owner`, ahead of any that it had, and makes it the module's owner.
void ndt_list_parts(ndt_module *owner, ndt_module *built);
// Gets a part of `owner` from the supplier of `source`, which is that module or another library, and lists it.
ndt_status ndt_add_part(ndt_module *owner, const ndt_module *source, const ndt_part *part, ndt_device device);

// services.c
extern const ndt_services ndt_module_services;

// call.c
// Prepares the call interface for `info`. The caller frees `types`.
ndt_status ndt_function_prepare(ndt_function *function, const ndt_module_info *module, const ndt_function_info *info);
// Describes an array that a function has returned. `info` is that result's row of the descriptor.
ndt_view ndt_view_of_result(const ndt_module_info *module, const ndt_param_info *info, const ndt_result *result);

// migrate.c
enum { NDT_OLDEST_ABI = 5 };
// Fills in the module's `info` and `call_loop` from a descriptor of version NDT_OLDEST_ABI.
void ndt_migrate(const ndt_module_info *old, ndt_module *module);

// library.c
// Adds a bundle's standard library, which is never closed.
void ndt_add_library(ndt_module *library);
// Steps through the libraries that are open. NULL comes before the first and after the last.
ndt_module *ndt_next_library(const ndt_module *library);
// Gets a part of `owner` from the first library that has it.
ndt_status ndt_add_library_part(ndt_module *owner, const ndt_part *part, ndt_device device);
// Finds one of the library's kernels, for a call on `size` elements.
ndt_status ndt_find_library_function(const char *name, ndt_device device, int64_t size, const ndt_function **function);
// Whether libndtc has been started, so that any loop of the standard library can be compiled.
bool ndt_has_compiler(void);

// dispatch.c
// Gives the listed loop, after asking a supplier for it if need be. `size` is the call's, as a stand-in counts it.
ndt_status ndt_find_loop(const ndt_op *op, int instance, int kind, const ndt_job *job, double size,
                         const ndt_loop **loop);

#endif
