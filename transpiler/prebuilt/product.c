// The prebuilt matmul, convolution and attention. Their steps are the tuned loops' own code, but only for the dtypes
// that sums are kept in, and with no epilogue. The rest is done before and after, in scratch memory:
//
//     gelu(a @ b), for f16      convert `a` and `b` to f32, multiply them into f32 sums, and map gelu over those
#include "prebuilt/walk.h"

#include <stdlib.h>
#include <string.h>

enum { NO_AXIS = -1 };

// An array on the axes of a product.
typedef struct {
    ndt_plan_operand operand;
    uint8_t dtype;
} Array;

typedef struct {
    const PrebuiltLoop *loop;
    ndt_product_plan *given;
    ndt_product_plan own; // what the step gets
    int team;
    char *memory;  // NULL in the first pass, which only counts the bytes
    int64_t bytes; // how many have been taken so far
    int64_t taken; // the counter by which threads claim their pieces
} Job;

static int64_t take_memory(Job *job, int64_t bytes) {
    int64_t address = (intptr_t)job->memory + job->bytes;
    job->bytes += ceiling(bytes, 64) * 64;
    return address;
}

// Lists the axes along which the operand moves, by the size of its strides, and returns how many there are.
static int sort_axes(const ndt_plan_operand *operand, const int64_t *shape, int *order) {
    int count = 0;
    for (int axis = 0; axis < NDT_PRODUCT_AXES; axis++) {
        if (!operand->strides[axis] || shape[axis] <= 1) continue;
        int at = count++;
        for (; at && llabs(operand->strides[axis]) < llabs(operand->strides[order[at - 1]]); at--)
            order[at] = order[at - 1];
        order[at] = axis;
    }
    return count;
}

// Runs an element-wise loop over the axes of its one output.
static void map_over(const Job *job, const PrebuiltLoop *loop, const int64_t *shape,
                     const ndt_plan_operand *const *operands) {
    if (!job->memory) return;
    int order[NDT_PRODUCT_AXES];
    ndt_plan plan;
    plan.rank = sort_axes(operands[loop->input_count], shape, order);
    for (int axis = 0; axis < greater(plan.rank, 2); axis++) {
        plan.shape[axis] = axis < plan.rank ? shape[order[axis]] : 1;
        for (int k = 0; k < loop->count; k++)
            plan.operands[k].strides[axis] = axis < plan.rank ? operands[k]->strides[order[axis]] : 0;
    }
    for (int k = 0; k < loop->count; k++) plan.operands[k].address = operands[k]->address;
    plan.tasks = job->team;
    run_map(loop, &plan);
}

// Makes a packed array whose axes are in the same order as those of `like`. A matrix-vector product adds in another
// order if its stride along the axis `deep` is 1, so that stride stays 1 or stays something else.
static Array array_like(Job *job, const Array *like, const int64_t *shape, int deep, ndt_dtype dtype) {
    Array made = {.dtype = (uint8_t)dtype};
    int order[NDT_PRODUCT_AXES], count = sort_axes(&like->operand, shape, order);
    bool is_dense = deep != NO_AXIS && like->operand.strides[deep] == 1;
    int64_t size = 1;
    if (is_dense) made.operand.strides[deep] = 1, size = shape[deep];
    for (int i = 0; i < count; i++) {
        if (deep != NO_AXIS && order[i] == deep) {
            if (is_dense) continue;
            if (size == 1) size = 2;
        }
        made.operand.strides[order[i]] = size;
        size *= shape[order[i]];
    }
    made.operand.address = take_memory(job, size * ndt_dtypes[dtype].size);
    return made;
}

static Array converted(Job *job, const Array *from, const int64_t *shape, int deep, ndt_dtype dtype) {
    Array to = array_like(job, from, shape, deep, dtype);
    PrebuiltLoop copy = {.pace = 1,
                         .step = copies.convert[from->dtype][dtype],
                         .input_count = 1,
                         .count = 2,
                         .held = {from->dtype, dtype},
                         .own = {from->dtype, dtype}};
    map_over(job, &copy, shape, (const ndt_plan_operand *[]){&from->operand, &to.operand});
    return to;
}

static bool is_integer(ndt_dtype dtype) {
    return dtype != NDT_BOOL && ndt_dtypes[dtype].kind != 'f';
}

// Integers wrap, so their signs do not matter to a product.
static bool has_same_bits(ndt_dtype a, ndt_dtype b) {
    return a == b || (is_integer(a) && is_integer(b) && ndt_dtypes[a].size == ndt_dtypes[b].size);
}

// Whether a factor has no elements. Only a depth, the keys, a filter or an image can be empty, since the output is not.
static bool is_empty(ndt_loop_kind kind, int k, const int64_t *shape) {
    int lacked = NO_AXIS;
    if (kind == NDT_LOOP_ATTEND && k != NDT_RIGHT) lacked = k == NDT_LEFT ? NDT_KEY : NDT_DEPTH;
    for (int axis = 0; axis < NDT_PRODUCT_AXES; axis++)
        if (!shape[axis] && axis != lacked) return true;
    return false;
}

static void take_factor(Job *job, int k) {
    const PrebuiltLoop *loop = job->loop;
    ndt_dtype wanted = k == NDT_KEY_COUNT ? NDT_I64 : loop->summed;
    Array factor = {job->given->axes.operands[k], loop->factors[k]};
    job->own.axes.operands[k] = factor.operand;
    if (has_same_bits(factor.dtype, wanted)) return;

    // A convolution's plan has the input as its filters meet it, and the windows have the images' own axes.
    int64_t shape[NDT_PRODUCT_AXES], *strides = factor.operand.strides;
    const int along[] = {NDT_ROW, NDT_IMAGE_ROW};
    bool is_image = loop->kind == NDT_LOOP_CONVOLVE && k == NDT_LEFT;
    memcpy(shape, job->given->axes.shape, sizeof shape);
    for (int i = 0; is_image && i < 2; i++) {
        shape[along[i]] = job->given->windows[i].size, strides[along[i]] = job->given->windows[i].step;
        strides[NDT_FILTER_COLUMN + i] = 0;
    }
    if (k != NDT_KEY_COUNT && is_empty(loop->kind, k, shape)) return;

    int deep = NO_AXIS;
    if (k != NDT_LEFT && loop->kind != NDT_LOOP_MATMUL && loop->kind != NDT_LOOP_CONVOLVE)
        deep = k == NDT_RIGHT ? NDT_DEPTH : NDT_KEY;
    bool is_half = loop->promoted == NDT_F16 || loop->promoted == NDT_BF16;
    if (is_half && k != NDT_KEY_COUNT && is_integer(factor.dtype))
        factor = converted(job, &factor, shape, deep, loop->promoted);
    factor = converted(job, &factor, shape, deep, wanted);
    job->own.axes.operands[k] = factor.operand;
    for (int i = 0; is_image && i < 2; i++) job->own.windows[i].step = strides[along[i]];
}

static void multiply(void *data, int task) {
    Job *job = data;
    job->loop->multiply(&(ndt_step){.plan = (intptr_t)&job->own, .task = task, .taken = (intptr_t)&job->taken});
}

// Whether the sums can be kept in the output. They cannot if the epilogue has yet to read what is there.
static bool sums_in_output(const Job *job, const Array *out) {
    const PrebuiltLoop *loop = job->loop;
    for (int k = 1; k < loop->input_count; k++)
        if (job->given->axes.operands[loop->factor_count + k - 1].address == out->operand.address) return false;
    return has_same_bits(out->dtype, loop->summed);
}

static void apply_epilogue(Job *job, Array sums, bool is_in_output) {
    const ndt_plan *axes = &job->given->axes;
    PrebuiltLoop epilogue = *job->loop;
    if (epilogue.only_copies && is_in_output && has_same_bits(epilogue.own[0], sums.dtype)) return;
    if (has_same_bits(sums.dtype, epilogue.promoted))
        sums.dtype = epilogue.promoted;
    else if (ndt_dtypes[epilogue.promoted].kind != 'f')
        sums = converted(job, &sums, axes->shape, NO_AXIS, epilogue.promoted);

    const ndt_plan_operand *operands[NDT_STEP_OPERANDS] = {&sums.operand};
    for (int k = 1; k < epilogue.count; k++) operands[k] = &axes->operands[epilogue.factor_count + k - 1];
    epilogue.held[0] = sums.dtype;
    epilogue.pace = 1;
    map_over(job, &epilogue, axes->shape, operands);
}

// Does the whole product. With no memory, it only counts the bytes that it would take.
static void run_pass(Job *job, int64_t step_bytes) {
    const PrebuiltLoop *loop = job->loop;
    const ndt_plan *axes = &job->given->axes;
    job->bytes = 0;
    job->own.scratch = (ndt_scratch){take_memory(job, step_bytes), step_bytes};
    for (int k = 0; k < loop->factor_count; k++) take_factor(job, k);

    Array out = {axes->operands[loop->factor_count + loop->input_count - 1], loop->held[loop->input_count]}, sums = out;
    bool is_in_output = sums_in_output(job, &out);
    if (!is_in_output)
        sums = (job->given->beta.low ? converted : array_like)(job, &out, axes->shape, NO_AXIS, loop->summed);
    sums.dtype = loop->summed;
    job->own.axes.operands[loop->factor_count] = sums.operand;
    if (job->memory) run_team(job->team, multiply, job);
    apply_epilogue(job, sums, is_in_output);
}

bool run_product(const PrebuiltLoop *loop, void *plan) {
    Job job;
    job.loop = loop, job.given = plan, job.memory = NULL, job.taken = 0;
    memcpy(&job.own, plan, offsetof(ndt_product_plan, axes.operands));
    job.own.axes.tasks = job.team =
        count_team(job.own.axes.tasks, loop->pace * ndt_count_products(loop->kind, &job.own.axes));
    job.own.scratch = (ndt_scratch){0};
    multiply(&job, -1);

    int64_t step_bytes = job.own.scratch.wanted;
    run_pass(&job, step_bytes);
    ndt_scratch *scratch = &job.given->scratch;
    scratch->wanted = job.bytes > scratch->bytes ? job.bytes : 0;
    if (scratch->wanted) return true;
    job.memory = (char *)scratch->address;
    run_pass(&job, step_bytes);
    return true;
}
