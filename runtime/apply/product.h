// What matmul, convolution and attention have in common. Each is a "product", and takes an element-wise op as a fused
// epilogue: the loop computes the product of the factors, and passes each element of it to that op as its first input.
// Plain matmul uses `copy`, and a convolution with a bias uses `add`.
#ifndef NDT_PRODUCT_H
#define NDT_PRODUCT_H

#include "runtime/apply/apply.h"

typedef struct {
    ndt_call call;
    const char *name;
    ndt_loop_kind kind;
    ndt_dtype dtype; // what the factors are promoted to, as they are loaded
    bool is_mixed, allows_tf32;
    ndt_product_plan plan;
    ndt_plan batches;
} ndt_product;

// A zeroed operand stands for one that was left out.
static inline bool ndt_is_given(ndt_operand operand) {
    return operand.kind != NDT_OPERAND_ARRAY || operand.array;
}

// The functions below are the steps of a call, in order. ndt_product_end must follow whatever the others return.
void ndt_product_begin(ndt_product *p, const char *name, ndt_loop_kind kind, void *stream);
// Refuses an op that cannot end a product of so many factors, or the wrong number of arguments for it.
ndt_status ndt_check_epilogue(ndt_epilogue epilogue, int factor_count);
// Promotes the factors, which must be real, and picks the epilogue's instance. A missing epilogue is `copy`, and
// missing arguments take their defaults.
ndt_status ndt_product_take(ndt_product *p, const ndt_array *const *factors, int count, ndt_epilogue epilogue,
                            ndt_array **output);
// Checks the output or makes it. The result's shape must be set.
ndt_status ndt_product_make_arrays(ndt_product *p, int factor_count);
// These give an axis of the plan, or the next batch axis, its length and each operand's stride.
void ndt_product_set_axis(ndt_product *p, ndt_product_axis axis, int64_t length, const int64_t *strides);
void ndt_product_add_batch(ndt_product *p, int64_t length, const int64_t *strides);
ndt_status ndt_product_run(ndt_product *p);
ndt_status ndt_product_end(const ndt_product *p, ndt_status status, ndt_array **output);

// Broadcasts the batch axes of two arrays into `result`, and says whether that is possible. The batch axes are all but
// the last `a_own` of `a` and the last `b_own` of `b`.
bool ndt_broadcast_batches(const ndt_view *a, int a_own, const ndt_view *b, int b_own, ndt_view *result);

// routines/complex_matmul.c
// As ndt_matmul, where anything is complex. The factors and the epilogue have been checked, and `result` has the shape
// of the product.
ndt_status ndt_complex_matmul(const ndt_array *a, const ndt_array *b, const ndt_view *result,
                              const ndt_matmul_options *options, ndt_array **output, void *stream);

#endif
