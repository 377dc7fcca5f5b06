// How libndt asks for code that it lacks, without depending on the compiler.
#ifndef NDT_HOOK_H
#define NDT_HOOK_H

#include "plan.h"
#include "status.h"

enum { NDT_NO_GROUP = 255 }; // an input whose dtype follows from the others' choice of instance

// An instance's row: its inputs' dtypes, its options' values and its outputs' dtypes.
static inline const uint8_t *ndt_op_instance(const ndt_op_info *op, int instance) {
    return op->instances + (size_t)instance * (size_t)(op->input_count + op->option_count + op->output_count);
}

// What is compiled on first use: an instance of a @kernel, or one loop of an op.
typedef struct {
    const char *name;
    int operand_count; // 0 for a kernel, which needs none of what follows
    int instance, kind;
    uint8_t dtypes[NDT_MOST_OPERANDS];
} ndt_part;

typedef struct ndt_compiler {
    // Gives a module that holds the part, and perhaps others of the same file.
    ndt_status (*build)(const struct ndt_compiler *self, const ndt_part *part, ndt_device device, ndt_module **module);
    void (*release)(struct ndt_compiler *self);
} ndt_compiler;

// The module releases the compiler when it is closed.
NDT_PRIVATE void ndt_module_set_compiler(ndt_module *module, ndt_compiler *compiler);
NDT_PRIVATE const ndt_compiler *ndt_module_compiler(const ndt_module *module);
// Says how to open the standard library when it is first needed.
NDT_PRIVATE void ndt_set_library(ndt_status (*open)(ndt_module **library));

#endif
