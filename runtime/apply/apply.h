// Applies an op to operands: everything between a public function such as ndt_op_call and the compiled loop.
//
// call.c has the steps that every call takes. map.c, reduce.c and product.c each put those together for one form of
// loop, and op.c picks between the first two. A call may copy an input, and assign.c copies by calling an op, so those
// two files are mutually recursive.
#ifndef NDT_APPLY_H
#define NDT_APPLY_H

#include "runtime/array/array.h"
#include "runtime/module/module.h"
#include "runtime/plan/promote.h"

// call.c
// Checks the arguments that were given, and adds the defaults of the rest.
ndt_status ndt_op_complete(const ndt_op_info *op, const ndt_operand *given, int count, ndt_operand *args);

// The state of one call of any kind of op. The functions below it are the call's steps, in the order that they are
// taken.
typedef struct {
    const ndt_op *op;
    void *stream;
    bool converts_freely; // the result may be stored in an output of any dtype, as in an assignment
    bool widens_halves;   // f16 and bf16 may compute in f32, to meet an integer that they cannot hold
    int first_in_place;   // an input from this one on may be the same elements as an output
    int instance;
    bool is_empty;   // the result has no elements
    ndt_view result; // only its rank and shape are set
    ndt_job job;
    const ndt_array *arrays[NDT_MOST_OPERANDS];
    unsigned made; // a bit for each of `arrays` that this call allocated
} ndt_call;

ndt_status ndt_call_begin(ndt_call *call, const ndt_op *op, ndt_array **outputs, int output_count, void *stream);
// Fills in the job's operands, once `instance` is set. It may move the call to an instance that computes halves in f32,
// but new outputs keep the dtypes that the first instance gives them.
ndt_status ndt_call_take_operands(ndt_call *call, const ndt_operand *args, const ndt_array *const *outputs);
// Checks the outputs, makes the missing ones, and copies any input that aliases an output. The result's shape and the
// device must be set.
ndt_status ndt_call_make_arrays(ndt_call *call);
// Runs the loop of a reduction or a product, and allocates any scratch memory that it asks for. `scratch` is the first
// field of the plan, and so also points to the plan.
ndt_status ndt_run_loop(const ndt_loop *loop, ndt_scratch *scratch, void *stream);
// Gives the caller the new outputs, or after a failure releases them, and puts the op's name before any message. It
// must follow ndt_call_begin whatever has happened since.
ndt_status ndt_call_end(const ndt_call *call, ndt_status status, ndt_array **outputs);
// These are the two halves of ndt_call_end, for a product, whose messages do not bear its epilogue's name.
void ndt_call_hand_over(const ndt_call *call, ndt_status status, ndt_array **outputs);
ndt_status ndt_name_failure(const char *name, ndt_status status);

// map.c
// As ndt_op_call, for an element-wise op.
ndt_status ndt_op_map(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_array **outputs,
                      int output_count, void *stream);
// As ndt_op_call for an op of one input, except that any dtype converts to the output's. An input that is a number is
// converted before the op sees it.
ndt_status ndt_op_store(const ndt_op *op, ndt_operand input, const ndt_array *output, void *stream);

// assign.c
// Sets every byte of a packed array to zero.
ndt_status ndt_array_clear(const ndt_array *array, void *stream);
// Adds the op `copy` to the NDT_RECORD file, for a view that can be moved as plain bytes now but may need that op at
// another size. A bundle made from the record then serves both sizes.
ndt_status ndt_record_packing(const ndt_view *view);

// reduce.c
// How a caller wants a reduction run.
typedef struct {
    ndt_dims axes;
    bool scans, keeps_axes, includes_initial;
    ndt_dtype dtype; // the elements are converted to this, and the result has it. NDT_STRUCT lets the op choose
} ndt_reducing;

// The axes that a reduction takes when none are named: all of them, or the last for an op that spreads, such as
// softmax.
ndt_dims ndt_usual_axes(const ndt_op *op);
// As ndt_op_reduce and ndt_op_scan, with all their choices in `how`.
ndt_status ndt_op_run_over(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_reducing how,
                           ndt_array **outputs, int output_count, void *stream);

#endif
