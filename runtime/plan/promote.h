// Type promotion: from the dtypes of an op's inputs to the instance that runs.
#ifndef NDT_PROMOTE_H
#define NDT_PROMOTE_H

#include "runtime/abi/part.h"
#include "runtime/array/array.h"

// The dtype of some arrays together, given a bit for each of theirs.
ndt_status ndt_promote(unsigned dtypes, ndt_dtype *common);
// `args` has every input and option. Only the dtypes of the arrays among them are looked at.
ndt_status ndt_op_resolve(const ndt_op_info *op, const ndt_operand *args, int *instance);
// Whether `dtype` is f16 or bf16, and this is an integer or an array of them that it may not hold.
bool ndt_half_would_round(ndt_operand operand, ndt_dtype dtype);
// The instance that computes in f32 where `instance` would round an integer so, if there is one; or else `instance`.
int ndt_op_widen_halves(const ndt_op_info *op, const ndt_operand *args, int instance);

#endif
