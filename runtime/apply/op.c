// ndt_op_call, which hands an element-wise op to map.c and a reduction to reduce.c.
#include "runtime/apply/apply.h"

ndt_status ndt_op_call(const ndt_op *op, const ndt_operand *inputs, int input_count, ndt_array **outputs,
                       int output_count, void *stream) {
    NDT_NEED(op, "an op");
    if (!op->reduction.element_count) return ndt_op_map(op, inputs, input_count, outputs, output_count, stream);
    return ndt_op_reduce(op, inputs, input_count, ndt_usual_axes(op), false, outputs, output_count, stream);
}
