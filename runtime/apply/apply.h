// One call of an op. call.c has the steps that every call takes; map.c, reduce.c and product.c each put them together
// for one form of loop; and op.c picks between the first two. A call may copy an input, and assign.c copies by calling
// an op, so those two are recursive.
#ifndef NDT_APPLY_H
#define NDT_APPLY_H

#include "runtime/array/array.h"
#include "runtime/module/module.h"
#include "runtime/plan/promote.h"

// call.c
// Checks the arguments that were given, and adds the defaults of the rest.
ndt_status ndt_op_complete(const ndt_op_info *op, const ndt_operand *given, int count, ndt_operand *args);

// The steps that a call of any kind of op takes, in this order.
typedef struct {
    const ndt_op *op;
    void *stream;
    bool converts_freely, widens_halves;
    int first_in_place; // an input from this one on may be the same elements as an output
    int instance;
    bool is_empty;   // the result is
    ndt_view result; // only its shape
    ndt_job job;
    const ndt_array *arrays[NDT_MOST_OPERANDS];
    unsigned made; // a bit for each of those that is this call's own
} ndt_call;

ndt_status ndt_call_begin(ndt_call *call, const ndt_op *op, ndt_array **outputs, int output_count, void *stream);
// For the instance that has been set. It may then take a wider one, whose new outputs keep the first one's dtypes.
ndt_status ndt_call_take_operands(ndt_call *call, const ndt_operand *args, const ndt_array *const *outputs);
// Once the result and the device are set: checks the outputs, makes the missing ones, and copies inputs that
// alias an output.
ndt_status ndt_call_make_arrays(ndt_call *call);
// Runs the loop of a reduction or a product, given the scratch with which its plan starts, and provides that scratch.
ndt_status ndt_run_loop(const ndt_loop *loop, ndt_scratch *scratch, void *stream);
// Hands over or releases what the call made, whatever has happened since it began, and names the op in any message.
ndt_status ndt_call_end(const ndt_call *call, ndt_status status, ndt_array **outputs);
// Its two halves.
void ndt_call_hand_over(const ndt_call *call, ndt_status status, ndt_array **outputs);
ndt_status ndt_name_failure(const char *name, ndt_status status);

// map.c
// As ndt_op_call, for an element-wise op.
ndt_status ndt_op_map(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_array **outputs,
                      int output_count, void *stream);
// As ndt_op_call for an op of one input, but anything converts to the output's dtype, and a number does so first.
ndt_status ndt_op_store(const ndt_op *op, ndt_operand input, const ndt_array *output, void *stream);

// assign.c
// Of a packed array.
ndt_status ndt_array_clear(const ndt_array *array, void *stream);
// For a view that can be moved as a run of bytes now, but may need the op `copy` at another size: records that op.
ndt_status ndt_record_packing(const ndt_view *view);

// reduce.c
typedef struct {
    ndt_dims axes;
    bool scans, keeps_axes, includes_initial;
    ndt_dtype dtype; // that the elements are converted to and the result has, or NDT_STRUCT for the op's own choice
} ndt_reducing;

// All of them, or for an op that spreads the last.
ndt_dims ndt_usual_axes(const ndt_op *op);
ndt_status ndt_op_run_over(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_reducing how,
                           ndt_array **outputs, int output_count, void *stream);

#endif
