// The operations on a plan's axes that the planners share. They are inline, since a small op's time is mostly planning.
#ifndef NDT_AXES_H
#define NDT_AXES_H

#include "runtime/base/cpu.h"
#include "runtime/plan/planner.h"

// A job of less than two TASK_WORKs stays on one thread. An add of 32K f32 is such a job: it runs from one core's
// cache, and gains nothing from a second thread, even one that waits by spinning.
enum {
    TASK_WORK = 48 << 10,   // operations that pay for waking a thread
    TASKS_A_CORE = 8,       // enough to balance the threads, and few enough that each task is long
    CACHE_BYTES = 32 << 20, // about the cache that one core can reach; the system reports a whole socket's
};

// The stride of an axis counted from the last. It is 0 where the operand is broadcast, and for a number (a NULL view).
static inline int64_t stride_at(const ndt_view *view, int from_end) {
    int axis = view ? view->rank - 1 - from_end : -1;
    return axis >= 0 && view->shape[axis] > 1 ? view->strides[axis] : 0;
}

static inline void swap_axes(const ndt_job *job, ndt_plan *plan, int a, int b) {
    for (int k = -1; k < job->count; k++) {
        int64_t *row = k < 0 ? plan->shape : plan->operands[k].strides, held = row[a];
        row[a] = row[b];
        row[b] = held;
    }
}

// Moves every operand's address along an axis.
static inline void advance(const ndt_job *job, ndt_plan *plan, int axis, int64_t steps) {
    for (int k = 0; k < job->count; k++)
        plan->operands[k].address += steps * plan->operands[k].strides[axis] * ndt_dtypes[job->dtypes[k]].size;
}

// Reverses the direction in which an axis is walked, for every operand.
static inline void flip_axis(const ndt_job *job, ndt_plan *plan, int axis) {
    advance(job, plan, axis, plan->shape[axis] - 1);
    for (int k = 0; k < job->count; k++) plan->operands[k].strides[axis] *= -1;
}

// Gives each operand its address. A number is stored in the plan itself, with its bits repeated to fill the slot.
static inline void place_operands(const ndt_job *job, ndt_plan *plan) {
    for (int k = 0; k < job->count; k++) {
        ndt_plan_operand *operand = &plan->operands[k];
        operand->value = (ndt_scalar){0};
        if (job->views[k]) {
            operand->address = (intptr_t)job->views[k]->data;
            continue;
        }
        operand->address = job->device == NDT_CPU ? (intptr_t)&operand->value : 0;
        operand->value = job->numbers[k];
        int size = ndt_dtypes[job->dtypes[k]].size;
        for (int bits = 8 * size; bits < 64; bits *= 2) operand->value.low |= operand->value.low << bits;
        if (size < (int)sizeof operand->value) operand->value.high = operand->value.low;
    }
}

// Coalesces neighbouring axes wherever, for every operand, a step along the outer one equals a whole walk along the
// inner one. A contiguous array of any rank so becomes one axis.
static inline void merge_axes(const ndt_job *job, ndt_plan *plan) {
    int last = 0;
    for (int axis = 1; axis < plan->rank; axis++) {
        bool continues = true;
        for (int k = 0; k < job->count; k++)
            continues &= plan->operands[k].strides[axis] == plan->operands[k].strides[last] * plan->shape[last];
        if (continues)
            plan->shape[last] *= plan->shape[axis];
        else
            swap_axes(job, plan, ++last, axis);
    }
    if (plan->rank) plan->rank = last + 1;
}

// Sets the axes past the plan's rank, up to `count`, to length 1 and stride 0, so that a loop can read them untested.
static inline void pad_axes(const ndt_job *job, ndt_plan *plan, int count) {
    for (int64_t axis = plan->rank; axis < count; axis++) {
        plan->shape[axis] = 1;
        for (int k = 0; k < job->count; k++) plan->operands[k].strides[axis] = 0;
    }
}

static inline int64_t count_elements(const ndt_plan *plan) {
    int64_t count = 1;
    for (int axis = 0; axis < plan->rank; axis++) count *= plan->shape[axis];
    return count;
}

// How many tasks a CPU job of so many operations is cut into. There is at most one for each thread, or with
// `wants_spare` several, to balance the threads' loads.
static inline int64_t count_tasks(double work, bool wants_spare) {
    if (work < 2 * TASK_WORK) return 1;
    work /= ndt_cpu_pace();
    double most = (double)ndt_get_threads() * (wants_spare ? TASKS_A_CORE : 1);
    return (int64_t)(work < most * TASK_WORK ? work / TASK_WORK : most);
}

#endif
