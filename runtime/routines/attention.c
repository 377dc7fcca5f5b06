// ndt_attention, which is softmax(scale * q @ k.T) @ v in one fused loop. This file checks the shapes, and tells the
// planner which axis is which. The loops are in stdlib/_products.
#include "runtime/apply/product.h"
#include "runtime/plan/axes.h"

#include <math.h>
#include <string.h>

enum { FACTORS = 3, OUTPUT = NDT_KEY_COUNT + 1, HEADS = 2 }; // HEADS is an axis, counted from the end

static int64_t count_heads(const ndt_view *view) {
    return length_at(view, HEADS);
}

static ndt_status find_result(const ndt_view *q, const ndt_view *k, const ndt_view *v, ndt_view *result) {
    const char *fault = NULL;
    ndt_view keys = *k, values = *v;
    if (q->rank < 2 || k->rank < 2 || v->rank < 2) {
        fault = "need two axes each";
    } else {
        values.shape[v->rank - 1] = k->shape[k->rank - 1];
        // In grouped-query attention, several heads of queries share one head of keys.
        bool is_grouped = count_heads(k) > 1 && count_heads(q) % count_heads(k) == 0;
        if (is_grouped) keys.shape[k->rank - 1 - HEADS] = 1;
        if (q->shape[q->rank - 1] != k->shape[k->rank - 1])
            fault = "disagree on the size of a query and a key";
        else if (!ndt_same_shape(k, &values))
            fault = "must have keys and values that differ only in their last axis";
        else if (!ndt_broadcast_batches(q, 2, &keys, 2, result))
            fault = "have batches that do not broadcast, or heads of keys that do not divide those of queries";
    }
    if (fault)
        return NDT_REFUSE("the shapes %s, %s and %s %s", NDT_SHOW_SHAPE(q), NDT_SHOW_SHAPE(k), NDT_SHOW_SHAPE(v),
                          fault);
    result->shape[result->rank++] = q->shape[q->rank - 2];
    result->shape[result->rank++] = v->shape[v->rank - 1];
    return NDT_OK;
}

// Checks the key length, which is an array or a number, and inserts it among the operands just before the output.
static ndt_status take_key_count(ndt_call *call, ndt_operand given) {
    ndt_job *job = &call->job;
    const ndt_view *keys = job->views[NDT_RIGHT], *view = given.kind || !given.array ? NULL : &given.array->view;
    int64_t most = keys->shape[keys->rank - 2];
    if (!ndt_is_given(given)) given = ndt_int(most);
    NDT_TRY(ndt_operand_check(given));
    if (view ? view->dtype != NDT_I32 && view->dtype != NDT_I64 : given.kind >= NDT_OPERAND_REAL)
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "the key length must be an integer, or an array of i32 or i64");
    if (!view && (given.integer < 0 || given.integer > most))
        return NDT_REFUSE("the key length must be from 0 to the number of keys, whose shape is %s",
                          NDT_SHOW_SHAPE(keys));
    ndt_dims batches = {call->result.rank > HEADS ? call->result.rank - 1 - HEADS : 0, call->result.shape};
    if (view && !ndt_view_broadcast((ndt_view[]){*view}, batches))
        return NDT_REFUSE("the key lengths have the shape %s, which does not broadcast to the batches', %s",
                          NDT_SHOW_SHAPE(view), ndt_show_dims(batches).text);
    call->arrays[OUTPUT] = call->arrays[NDT_KEY_COUNT], call->arrays[NDT_KEY_COUNT] = view ? given.array : NULL;
    job->views[OUTPUT] = job->views[NDT_KEY_COUNT], job->views[NDT_KEY_COUNT] = view;
    job->dtypes[OUTPUT] = job->dtypes[NDT_KEY_COUNT], job->dtypes[NDT_KEY_COUNT] = view ? view->dtype : NDT_I64;
    job->numbers[NDT_KEY_COUNT] = (ndt_scalar){(uint64_t)given.integer};
    call->first_in_place = ++job->input_count, job->count++;
    return NDT_OK;
}

// Each list of strides is for the queries, keys, values, key length and output. The heads become two batch axes: those
// that share a head of keys, and the heads of keys.
static void name_axes(ndt_product *p) {
    const ndt_view *const *views = p->call.job.views, *result = &p->call.result;
    const ndt_view *q = views[NDT_LEFT], *k = views[NDT_RIGHT], *v = views[NDT_VALUES], *out = views[OUTPUT];
    ndt_product_set_axis(p, NDT_COLUMN, v->shape[v->rank - 1],
                         (int64_t[]){0, 0, stride_at(v, 0), 0, stride_at(out, 0)});
    ndt_product_set_axis(p, NDT_ROW, q->shape[q->rank - 2], (int64_t[]){stride_at(q, 1), 0, 0, 0, stride_at(out, 1)});
    ndt_product_set_axis(p, NDT_DEPTH, q->shape[q->rank - 1], (int64_t[]){stride_at(q, 0), stride_at(k, 0), 0, 0, 0});
    ndt_product_set_axis(p, NDT_KEY, k->shape[k->rank - 2], (int64_t[]){0, stride_at(k, 1), stride_at(v, 1), 0, 0});
    for (int from_end = HEADS; from_end < result->rank; from_end++) {
        int64_t length = result->shape[result->rank - 1 - from_end];
        int64_t group = from_end == HEADS && count_heads(k) ? length / count_heads(k) : 1;
        int64_t of_q = stride_at(q, from_end), of_out = stride_at(out, from_end);
        int64_t of_count = from_end > HEADS ? stride_at(views[NDT_KEY_COUNT], from_end - HEADS - 1) : 0;
        ndt_product_add_batch(p, group, (int64_t[]){of_q, 0, 0, 0, of_out});
        ndt_product_add_batch(
            p, group ? length / group : 0,
            (int64_t[]){of_q * group, stride_at(k, from_end), stride_at(v, from_end), of_count, of_out * group});
    }
}

static ndt_status run(ndt_product *p, const ndt_array *const *factors, const ndt_attention_options *options,
                      ndt_array **output) {
    const ndt_job *job = &p->call.job;
    NDT_TRY(ndt_product_take(p, factors, FACTORS, (ndt_epilogue){0}, output));
    if (ndt_dtypes[p->dtype].kind != 'f')
        return NDT_REFUSE_AS(NDT_BAD_TYPE, "it takes floats, not %s", ndt_dtypes[p->dtype].name);
    const ndt_view *q = job->views[NDT_LEFT];
    NDT_TRY(find_result(q, job->views[NDT_RIGHT], job->views[NDT_VALUES], &p->call.result));
    NDT_TRY(take_key_count(&p->call, options->key_length));
    double scale = 1 / sqrt(fmax((double)q->shape[q->rank - 1], 1));
    if (ndt_is_given(options->scale)) {
        NDT_TRY(ndt_operand_check(options->scale));
        if (!options->scale.kind || options->scale.kind == NDT_OPERAND_COMPLEX)
            return NDT_REFUSE_AS(NDT_BAD_TYPE, "the scale must be a number that is real");
        scale = ndt_operand_real(options->scale);
    }
    memcpy(&p->plan.alpha, &scale, sizeof scale);
    p->plan.is_causal = options->is_causal;
    NDT_TRY(ndt_product_make_arrays(p, FACTORS));
    name_axes(p);
    return ndt_product_run(p);
}

ndt_status ndt_attention(const ndt_array *q, const ndt_array *k, const ndt_array *v,
                         const ndt_attention_options *options, ndt_array **output, void *stream) {
    static const ndt_attention_options usual;
    ndt_product p;
    ndt_product_begin(&p, "attention", NDT_LOOP_ATTEND, stream);
    return ndt_product_end(&p, run(&p, (const ndt_array *[]){q, k, v}, options ? options : &usual, output), output);
}
