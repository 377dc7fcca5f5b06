// What the planners do to a plan's axes. It is inline, since a small op's time is mostly planning.
#ifndef NDT_AXES_H
#define NDT_AXES_H

#include "runtime/base/cpu.h"
#include "runtime/plan/planner.h"

enum {
    TASK_WORK = 48 << 10,   // operations that pay for waking a thread
    TASKS_A_CORE = 8,       // enough to even out the threads, and few enough that each walks far
    CACHE_BYTES = 32 << 20, // about what one core can reach; the system reports a whole socket's
};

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

static inline void advance(const ndt_job *job, ndt_plan *plan, int axis, int64_t steps) {
    for (int k = 0; k < job->count; k++)
        plan->operands[k].address += steps * plan->operands[k].strides[axis] * ndt_dtypes[job->dtypes[k]].size;
}

static inline void flip_axis(const ndt_job *job, ndt_plan *plan, int axis) {
    advance(job, plan, axis, plan->shape[axis] - 1);
    for (int k = 0; k < job->count; k++) plan->operands[k].strides[axis] *= -1;
}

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

static inline int64_t count_tasks(double work, bool wants_spare) {
    if (work < 2 * TASK_WORK) return 1;
    work /= ndt_cpu_pace();
    double most = (double)ndt_get_threads() * (wants_spare ? TASKS_A_CORE : 1);
    return (int64_t)(work < most * TASK_WORK ? work / TASK_WORK : most);
}

#endif
