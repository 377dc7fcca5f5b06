// A part is the unit that is compiled on first use: one instance of a kernel, or one loop of an op. Records and bundles
// list parts as text. This line is the "rows" loop of `add` in the standard library, in its instance for two f32
// inputs, where both inputs and the output are f32 in memory:
//
//     ndt_ops add rows f32,f32 f32,f32,f32
#ifndef NDT_PART_H
#define NDT_PART_H

#include "runtime/abi/plan.h"

#define NDT_LIBRARY_NAME "ndt_ops" // the name of the standard library as a module
#define NDT_RECORD_HEADING "ndt record 1"

// A group is the inputs of an op that share a type parameter. An input in no group takes whatever dtype it has in the
// instance that the other inputs choose.
enum { NDT_NO_GROUP = 255 };

// The row of the op's table that describes an instance: its inputs' dtypes, its options' values and its outputs'
// dtypes.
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
// Spells the dtypes and options that pick an instance, as in "f32,True". Files name an instance so, because its number
// changes when the op gains another instance.
ndt_line ndt_show_instance(const ndt_op_info *op, int instance);
// Spells a part as "MODULE KERNEL", or as "MODULE OP KIND[:VARIANT] INSTANCE DTYPES". `op` is NULL for a kernel.
ndt_line ndt_show_part(const char *module, const ndt_op_info *op, const ndt_part *part);
// Whether the first line of `text`, after any comments, is a record's heading. The text must have been through
// ndt_clean_text.
bool ndt_is_record(const char *text);

#endif
