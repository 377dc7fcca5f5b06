// A part is the unit that is compiled on first use: one instance of a kernel, or one loop of an op. Records and bundles
// list parts, spelt as here.
#ifndef NDT_PART_H
#define NDT_PART_H

#include "runtime/abi/plan.h"

#define NDT_LIBRARY_NAME "ndt_ops" // the standard library's, as a module
#define NDT_RECORD_HEADING "ndt record 1"

enum { NDT_NO_GROUP = 255 }; // an input whose dtype follows from the others' choice of instance

// An instance's row: its inputs' dtypes, its options' values and its outputs' dtypes.
static inline const uint8_t *ndt_op_instance(const ndt_op_info *op, int instance) {
    return op->instances + (size_t)instance * (size_t)(op->input_count + op->option_count + op->output_count);
}

// An instance of a @kernel, or one loop of an op.
typedef struct {
    const char *name;
    int operand_count; // 0 for a kernel, which needs none of what follows
    int instance, kind;
    uint8_t dtypes[NDT_MOST_OPERANDS];
} ndt_part;

typedef struct {
    char text[1024];
} ndt_line;

static inline const char *ndt_device_word(ndt_device device) {
    return device == NDT_CPU ? "cpu" : "cuda";
}

// The ndt_loop_kind with a name such as "rows", or -1 if there is none.
int ndt_loop_kind_named(const char *name);
// The dtypes and options that pick an instance, as in "f32,True". Its number changes when the op gains another.
ndt_line ndt_show_instance(const ndt_op_info *op, int instance);
// "MODULE KERNEL", or "MODULE OP KIND[:VARIANT] INSTANCE DTYPES". `op` is NULL for a kernel.
ndt_line ndt_show_part(const char *module, const ndt_op_info *op, const ndt_part *part);
// Whether its first line, after any comments, is the heading. The text is as ndt_clean_text leaves it.
bool ndt_is_record(const char *text);

#endif
