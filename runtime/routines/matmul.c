// ndt_matmul, with NumPy's rules for vectors and batches. This file checks the shapes, alpha and beta, and tells the
// planner which axis is which. The loops are in stdlib/_products.
#include "runtime/apply/product.h"
#include "runtime/plan/axes.h"

#include <string.h>

// How many of a factor's axes are not batches: 2 for a matrix, and 1 for a vector.
static int count_own(const ndt_view *factor) {
    return factor->rank > 1 ? 2 : 1;
}

static ndt_status find_result(const ndt_view *a, const ndt_view *b, ndt_view *result) {
    if (!a->rank || !b->rank)
        return NDT_REFUSE("each factor needs an axis, and the shapes are %s and %s", NDT_SHOW_SHAPE(a),
                          NDT_SHOW_SHAPE(b));
    int64_t depth = a->shape[a->rank - 1], other = b->shape[b->rank - count_own(b)];
    if (depth != other)
        return NDT_REFUSE("the shapes %s and %s disagree on the inner size: %lld and %lld", NDT_SHOW_SHAPE(a),
                          NDT_SHOW_SHAPE(b), (long long)depth, (long long)other);
    if (!ndt_broadcast_batches(a, count_own(a), b, count_own(b), result))
        return NDT_REFUSE("the batches of the shapes %s and %s do not broadcast", NDT_SHOW_SHAPE(a), NDT_SHOW_SHAPE(b));
    if (a->rank > 1) result->shape[result->rank++] = a->shape[a->rank - 2];
    if (b->rank > 1) result->shape[result->rank++] = b->shape[b->rank - 1];
    return NDT_OK;
}

// Stores alpha or beta as the plan holds it: an f64 for a product of floats, and otherwise an i64.
static ndt_status store_factor(const char *name, ndt_operand number, ndt_dtype dtype, ndt_scalar *bits) {
    NDT_TRY(ndt_operand_check(number));
    bool is_real = ndt_dtypes[dtype].kind == 'f';
    if (number.kind == NDT_OPERAND_ARRAY || (!is_real && number.kind == NDT_OPERAND_REAL))
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "'%s' must be %s for a product of %s", name,
                             is_real ? "a number" : "an integer", ndt_dtypes[dtype].name);
    double real = ndt_operand_real(number);
    bits->low = (uint64_t)number.integer;
    if (is_real) memcpy(bits, &real, sizeof real);
    return NDT_OK;
}

static ndt_status take_factors(ndt_product *p, const ndt_matmul_options *options) {
    const ndt_job *job = &p->call.job;
    ndt_dtype dtype = p->dtype;
    NDT_TRY(store_factor("alpha", ndt_is_given(options->alpha) ? options->alpha : ndt_int(1), dtype, &p->plan.alpha));
    if (ndt_is_given(options->beta)) NDT_TRY(store_factor("beta", options->beta, dtype, &p->plan.beta));
    if (ndt_operand_real(options->beta) == 0) p->plan.beta.low = 0; // and not -0
    const ndt_view *out = job->views[job->input_count];
    if (p->plan.beta.low && !out) return NDT_REFUSE("'beta' is not 0, so it needs an output to read");
    bool is_real = ndt_dtypes[dtype].kind == 'f';
    if (p->plan.beta.low && (is_real ? out->dtype == NDT_F64 && dtype != NDT_F64 : out->dtype != dtype))
        return NDT_REFUSE_AS(
            NDT_BAD_TYPE,
            "'beta' would narrow an output of %s to the sums of %s; pass it to the epilogue 'add' instead",
            ndt_dtypes[out->dtype].name, ndt_dtypes[dtype].name);
    if (dtype != NDT_BOOL) return NDT_OK;
    // A product of bools counts its true terms in 32 bits, which must not wrap.
    const ndt_view *a = job->views[NDT_LEFT];
    if ((p->plan.alpha.low | p->plan.beta.low) > 1 || a->shape[a->rank - 1] >= UINT32_MAX)
        return NDT_REFUSE("for bools, 'alpha' and 'beta' must be 0 or 1, and the inner size below 2**32 - 1");
    return NDT_OK;
}

static void name_axes(ndt_product *p) {
    const ndt_job *job = &p->call.job;
    const ndt_view *a = job->views[NDT_LEFT], *b = job->views[NDT_RIGHT], *result = &p->call.result;
    int has_columns = b->rank > 1, own = has_columns + (a->rank > 1);
    int64_t strides[NDT_MOST_OPERANDS] = {stride_at(a, 0), stride_at(b, has_columns)};
    ndt_product_set_axis(p, NDT_DEPTH, a->shape[a->rank - 1], strides);
    for (int from_end = 0; from_end < result->rank; from_end++) {
        int64_t length = result->shape[result->rank - 1 - from_end];
        bool is_column = from_end < has_columns, is_row = !is_column && from_end < own;
        for (int k = 0; k < job->count; k++) strides[k] = stride_at(job->views[k], from_end);
        strides[NDT_LEFT] = is_column ? 0 : stride_at(a, from_end - own + count_own(a));
        int axis_of_b = is_column ? 0 : from_end - own + count_own(b);
        strides[NDT_RIGHT] = is_row ? 0 : stride_at(b, axis_of_b);
        if (from_end < own)
            ndt_product_set_axis(p, is_column ? NDT_COLUMN : NDT_ROW, length, strides);
        else
            ndt_product_add_batch(p, length, strides);
    }
}

static bool meets_complex(const ndt_array *const *factors, const ndt_matmul_options *options, const ndt_array *output) {
    const ndt_epilogue *epilogue = &options->epilogue;
    const ndt_op_info *op = epilogue->op ? epilogue->op->info : NULL;
    bool meets = ndt_is_complex(factors[0]->view.dtype) || ndt_is_complex(factors[1]->view.dtype) ||
                 (output && ndt_is_complex(output->view.dtype)) || options->alpha.kind == NDT_OPERAND_COMPLEX ||
                 options->beta.kind == NDT_OPERAND_COMPLEX ||
                 (op && ndt_is_complex(ndt_op_instance(op, 0)[op->input_count + op->option_count]));
    for (int k = 0; k < epilogue->arg_count; k++) meets |= ndt_operand_is_complex(epilogue->args[k]);
    return meets;
}

static ndt_status run(ndt_product *p, const ndt_array *const *factors, const ndt_matmul_options *options,
                      ndt_array **output) {
    NDT_NEED(output, "the place for the output");
    for (int k = 0; k < 2; k++) NDT_TRY(ndt_array_begin(factors[k], NULL));
    NDT_TRY(ndt_check_epilogue(options->epilogue, 2));
    if (meets_complex(factors, options, *output)) {
        NDT_TRY(find_result(&factors[0]->view, &factors[1]->view, &p->call.result));
        return ndt_complex_matmul(factors[0], factors[1], &p->call.result, options, output, p->call.stream);
    }
    p->allows_tf32 = options->allows_tf32;
    NDT_TRY(ndt_product_take(p, factors, 2, options->epilogue, output));
    NDT_TRY(find_result(&factors[0]->view, &factors[1]->view, &p->call.result));
    NDT_TRY(take_factors(p, options));
    NDT_TRY(ndt_product_make_arrays(p, 2));
    name_axes(p);
    return ndt_product_run(p);
}

ndt_status ndt_matmul(const ndt_array *a, const ndt_array *b, const ndt_matmul_options *options, ndt_array **output,
                      void *stream) {
    static const ndt_matmul_options usual;
    ndt_product p;
    ndt_product_begin(&p, "matmul", NDT_LOOP_MATMUL, stream);
    return ndt_product_end(&p, run(&p, (const ndt_array *[]){a, b}, options ? options : &usual, output), output);
}
