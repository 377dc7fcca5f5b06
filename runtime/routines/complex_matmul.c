// A matmul of complex numbers, as one real product on the tuned loops. A row of complex numbers is a row of twice as
// many real ones, and each element of the right factor becomes a block of two by two:
//
//     (x + yj) * (u + vj)    is    [x y] @ [ u v]
//                                          [-v u]
//
// Ops then apply alpha, beta and the epilogue to that product.
#include "runtime/apply/product.h"

typedef struct {
    void *stream;
    ndt_device device;
    ndt_array *left, *right, *product, *scaled; // the temporary arrays, each of which may be NULL
} Work;

static ndt_status apply(const Work *w, const char *name, const ndt_operand *inputs, int count, ndt_array **output) {
    const ndt_op *op = NULL;
    NDT_TRY(ndt_op_find(name, &op));
    return ndt_op_call(op, inputs, count, output, 1, w->stream);
}

// Views complex numbers, which are neighbours along the last axis, as twice as many real ones.
static ndt_array as_reals(const ndt_array *array) {
    ndt_array reals = ndt_array_part(array, 0);
    reals.view.shape[reals.view.rank - 1] *= 2;
    reals.view.strides[reals.view.rank - 1] = 1;
    return reals;
}

// Gives a factor as rows of real numbers, which takes a copy unless it has `dtype` and is dense along its rows.
static ndt_status as_real_rows(const Work *w, const ndt_array *factor, ndt_dtype dtype, ndt_array **copy,
                               ndt_array *rows) {
    const ndt_view *view = &factor->view;
    if (view->dtype != dtype || (view->strides[view->rank - 1] != 1 && view->shape[view->rank - 1] > 1))
        NDT_TRY(ndt_array_convert(factor, (ndt_target){dtype, w->device, w->stream}, copy));
    *rows = as_reals(*copy ? *copy : factor);
    return NDT_OK;
}

// Makes `w->right`, in which each row of `b` is followed by that row times 1j. Only real ops are needed for that.
static ndt_status expand(Work *w, const ndt_array *b, ndt_dtype dtype) {
    ndt_view doubled = b->view;
    int rows = doubled.rank - 2;
    doubled.shape[rows] *= 2;
    NDT_TRY(ndt_array_empty(NDT_SHAPE_OF(&doubled), (ndt_target){dtype, w->device, w->stream}, &w->right));
    for (int turned = 0; turned < 2 && ndt_view_count(&doubled); turned++) {
        ndt_array half = *w->right;
        half.view.data = (char *)half.view.data + turned * half.view.strides[rows] * ndt_dtypes[dtype].size;
        half.view.shape[rows] /= 2;
        half.view.strides[rows] *= 2;
        for (int part = 0; part < 2; part++) {
            ndt_array from = ndt_array_part(b, part != turned), to = ndt_array_part(&half, part);
            const char *op = turned && !part && ndt_is_complex(b->view.dtype) ? "negative" : "copy";
            bool is_zero = part != turned && !ndt_is_complex(b->view.dtype);
            NDT_TRY(is_zero ? ndt_array_assign(&to, ndt_int(0), w->stream)
                            : apply(w, op, (ndt_operand[]){ndt_of(&from)}, 1, (ndt_array *[]){&to}));
        }
    }
    return NDT_OK;
}

// Adds a last axis of length 1.
static void add_column(ndt_view *view) {
    view->shape[view->rank] = 1;
    view->strides[view->rank++] = 1;
}

// Sets `w->product` to a @ b, which has the shape of `result`.
static ndt_status multiply(Work *w, const ndt_array *a, const ndt_array *b, const ndt_view *result, bool allows_tf32) {
    ndt_matmul_options plain = {.allows_tf32 = allows_tf32};
    ndt_dtype dtype = NDT_C128;
    NDT_TRY(ndt_promote(1U << a->view.dtype | 1U << b->view.dtype, &dtype));
    if (!ndt_is_complex(dtype)) return ndt_matmul(a, b, &plain, &w->product, w->stream);

    NDT_TRY(ndt_array_empty(NDT_SHAPE_OF(result), (ndt_target){dtype, w->device, w->stream}, &w->product));
    ndt_array left = *a, right = *b, product = *w->product;
    if (right.view.rank == 1) {
        add_column(&right.view);
        add_column(&product.view);
    }
    if (ndt_is_complex(a->view.dtype)) {
        NDT_TRY(as_real_rows(w, a, dtype, &w->left, &left));
        NDT_TRY(expand(w, &right, dtype));
        right = as_reals(w->right);
    } else {
        NDT_TRY(as_real_rows(w, &right, dtype, &w->right, &right));
    }
    product = as_reals(&product);
    return ndt_matmul(&left, &right, &plain, (ndt_array *[]){&product}, w->stream);
}

static ndt_status check_options(const ndt_matmul_options *options, const ndt_view *result, const ndt_array *output) {
    const ndt_epilogue *epilogue = &options->epilogue;
    if (output && !ndt_same_shape(&output->view, result))
        return NDT_REFUSE("the output has the shape %s, and the result %s", NDT_SHOW_SHAPE(&output->view),
                          NDT_SHOW_SHAPE(result));
    if ((!options->alpha.kind && options->alpha.array) || (!options->beta.kind && options->beta.array))
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "'alpha' and 'beta' must be numbers");
    if (ndt_is_given(options->alpha)) NDT_TRY(ndt_operand_check(options->alpha));
    if (ndt_is_given(options->beta)) NDT_TRY(ndt_operand_check(options->beta));
    for (int k = 0; k < epilogue->arg_count; k++) {
        NDT_TRY(ndt_operand_check(epilogue->args[k]));
        ndt_view view = epilogue->args[k].kind ? *result : epilogue->args[k].array->view;
        if (!ndt_view_broadcast(&view, NDT_SHAPE_OF(result)))
            return NDT_REFUSE("'%s' has the shape %s, which does not broadcast to the result's, %s",
                              epilogue->op->info->params[k + 1].name, NDT_SHOW_SHAPE(&epilogue->args[k].array->view),
                              NDT_SHOW_SHAPE(result));
    }
    return NDT_OK;
}

static ndt_status run(Work *w, const ndt_array *a, const ndt_array *b, const ndt_view *result,
                      const ndt_matmul_options *options, ndt_array **output) {
    NDT_TRY(ndt_check_devices("", a->view.device, b->view.device));
    NDT_TRY(check_options(options, result, *output));
    bool reads_output = ndt_operand_real(options->beta) != 0 || ndt_operand_imag(options->beta) != 0;
    if (reads_output && !*output) return NDT_REFUSE("'beta' is not 0, so it needs an output to read");
    NDT_TRY(multiply(w, a, b, result, options->allows_tf32));

    ndt_operand alpha = ndt_is_given(options->alpha) ? options->alpha : ndt_int(1);
    ndt_operand args[NDT_MOST_OPERANDS] = {ndt_of(w->product), alpha};
    if (ndt_operand_real(alpha) != 1 || ndt_operand_imag(alpha) != 0)
        NDT_TRY(apply(w, "multiply", args, 2, &w->scaled));
    ndt_array **last = w->scaled ? &w->scaled : &w->product;
    if (reads_output) {
        ndt_array *sum = NULL, *kept = NULL;
        ndt_status status = apply(w, "multiply", (ndt_operand[]){ndt_of(*output), options->beta}, 2, &kept);
        if (!status) status = apply(w, "add", (ndt_operand[]){ndt_of(*last), ndt_of(kept)}, 2, &sum);
        ndt_array_release(kept);
        ndt_array_release(*last);
        *last = sum;
        NDT_TRY(status);
    }

    args[0] = ndt_of(*last);
    const ndt_epilogue *epilogue = &options->epilogue;
    for (int k = 0; k < epilogue->arg_count; k++) args[k + 1] = epilogue->args[k];
    if (epilogue->op) return ndt_op_call(epilogue->op, args, epilogue->arg_count + 1, output, 1, w->stream);
    return *output ? apply(w, "copy", args, 1, output) : ndt_array_share(*last, &(*last)->view, output);
}

ndt_status ndt_complex_matmul(const ndt_array *a, const ndt_array *b, const ndt_view *result,
                              const ndt_matmul_options *options, ndt_array **output, void *stream) {
    Work w = {.stream = stream, .device = a->view.device};
    ndt_status status = run(&w, a, b, result, options, output);
    ndt_array_release(w.left), ndt_array_release(w.right), ndt_array_release(w.product), ndt_array_release(w.scaled);
    return status;
}
