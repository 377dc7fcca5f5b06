// What a matmul, a convolution and an attention share: each is a call of an element-wise op, its epilogue, whose first
// input is computed from several factors.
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

// The steps, in this order. ndt_product_end must follow whatever the others return.
void ndt_product_begin(ndt_product *p, const char *name, ndt_loop_kind kind, void *stream);
// Promotes the factors, and picks the epilogue's instance. Those that are left out are `copy`, and its defaults.
ndt_status ndt_product_take(ndt_product *p, const ndt_array *const *factors, int count, ndt_epilogue epilogue,
                            ndt_array **output);
// Once the result's shape is set: checks or makes the output.
ndt_status ndt_product_make_arrays(ndt_product *p, int factor_count);
// Gives an axis of the plan, or the next batch axis, its length and each operand's stride.
void ndt_product_set_axis(ndt_product *p, ndt_product_axis axis, int64_t length, const int64_t *strides);
void ndt_product_add_batch(ndt_product *p, int64_t length, const int64_t *strides);
ndt_status ndt_product_run(ndt_product *p);
ndt_status ndt_product_end(const ndt_product *p, ndt_status status, ndt_array **output);

// Gives the result the axes of two arrays, broadcast, without the last `a_own` and `b_own` of theirs. Says whether they
// do broadcast.
bool ndt_broadcast_batches(const ndt_view *a, int a_own, const ndt_view *b, int b_own, ndt_view *result);

#endif
