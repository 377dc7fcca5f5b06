// Type promotion: from the dtypes of an op's inputs to the instance that runs.
#ifndef NDT_PROMOTE_H
#define NDT_PROMOTE_H

#include "runtime/abi/part.h"
#include "runtime/array/array.h"

// The common dtype of some arrays. `dtypes` has a bit for the dtype of each.
ndt_status ndt_promote(unsigned dtypes, ndt_dtype *common);
// Picks the instance. `args` has every input and option, and of an array only the dtype matters.
ndt_status ndt_op_resolve(const ndt_op_info *op, const ndt_operand *args, int *instance);
// Whether `dtype` is f16 or bf16, and the operand is an integer, or an array of integers, that it may not hold exactly.
bool ndt_half_would_round(ndt_operand operand, ndt_dtype dtype);
// If `instance` would round an integer operand in that way, returns the instance that computes in f32 instead.
// Otherwise, or if there is none, it returns `instance`.
int ndt_op_widen_halves(const ndt_op_info *op, const ndt_operand *args, int instance);

#endif
