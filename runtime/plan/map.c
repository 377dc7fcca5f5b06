// The planner of element-wise ops. It simplifies the layout, so that a few compiled loops serve every shape and stride:
// - drop the axes of length 1, and flip those on which the first output runs backwards;
// - sort the rest by the first output's strides, innermost first;
// - coalesce the neighbouring axes that are contiguous in every operand;
// - pick the kind of loop that suits what is left.
//
// Here are three calls of add(a, b), where `a` and the output are contiguous f32 of the shape (8, 64, 256):
//
//     b is                     Plan's shape   Strides of b      Loop on the GPU
//     contiguous too           131072         1                 flat
//     a row of 256             256, 512       1, 0              rows
//     a transposed 256 x 64    256, 64, 8     64, 1, 0          wide_tiles
#include "runtime/plan/axes.h"

#include <stdlib.h>

enum {
    SHORT_ROW = 32,     // on the CPU, shorter rows are packed together
    SMALLEST_TILE = 16, // on the GPU, a narrower one leaves most of its threads idle
    HEAVY_COST = 100,   // an op that costs more may contain a loop, and take longer on some elements
};

// Fills in the plan's axes in the order of the first output's memory, by an insertion sort.
static void sort_axes(const ndt_job *job, ndt_plan *plan) {
    const ndt_view *out = job->views[job->input_count];
    const int64_t *order = plan->operands[job->input_count].strides;
    plan->rank = 0;
    for (int from_end = 0; from_end < out->rank; from_end++) {
        int64_t length = out->shape[out->rank - 1 - from_end];
        if (length == 1) continue;
        int axis = (int)plan->rank++;
        plan->shape[axis] = length;
        for (int k = 0; k < job->count; k++) plan->operands[k].strides[axis] = stride_at(job->views[k], from_end);
        if (order[axis] < 0) flip_axis(job, plan, axis);
        for (; axis && order[axis] < order[axis - 1]; axis--) swap_axes(job, plan, axis, axis - 1);
    }
}

// Whether the operand is transposed: its elements are closer together along `axis` than along the first axis.
static bool is_across(const ndt_plan_operand *operand, int axis) {
    return operand->strides[axis] && llabs(operand->strides[axis]) < llabs(operand->strides[0]);
}

// Finds an axis, at least `shortest` long, along which some input is transposed. Returns 0 if there is none.
static int find_crossing(const ndt_job *job, const ndt_plan *plan, int64_t shortest) {
    for (int k = 0; k < job->input_count; k++) {
        const int64_t *strides = plan->operands[k].strides;
        int best = 0;
        for (int axis = 1; axis < plan->rank; axis++)
            if (strides[axis] && llabs(strides[axis]) < llabs(strides[best])) best = axis;
        if (best && plan->shape[best] >= shortest) return best;
    }
    return 0;
}

// Chooses how a job that is too large for the caches reaches memory. On a CPU where non-temporal stores stall the core,
// they pay only in tiles. Prefetching the output stalls it too, so only a cheap op does that instead.
static ndt_traffic choose_traffic(const ndt_job *job, int64_t bytes, bool is_transposed) {
    if (is_transposed || !ndt_cpu_streams_slowly()) return NDT_STREAMED;
    return job->cost <= 2 * bytes ? NDT_FETCHED : NDT_CACHED;
}

// Sets the number of tasks and the traffic. A non-temporal store spares reading the cache line first, which pays unless
// the line is read anyway (in place) or could have stayed in the caches.
static void share_out(const ndt_job *job, ndt_plan *plan, bool is_transposed) {
    int64_t bytes = 0;
    bool in_place = false;
    for (int k = 0; k < job->count; k++) {
        bool repeats = false;
        for (int axis = 0; axis < plan->rank; axis++) repeats |= !plan->operands[k].strides[axis];
        bytes += repeats ? 0 : ndt_dtypes[job->dtypes[k]].size;
        in_place |= k < job->input_count && plan->operands[k].address == plan->operands[job->input_count].address;
    }
    double count = (double)count_elements(plan), work = count * (double)(4 * (int64_t)job->cost + bytes) / 4;
    bool is_large = count * (double)bytes >= CACHE_BYTES;
    // A light job that fits in the caches has one task a core, so that repeated calls find their data there.
    plan->tasks = count_tasks(work, is_large || job->cost > HEAVY_COST);
    plan->traffic = is_large && !in_place ? choose_traffic(job, bytes, is_transposed) : NDT_CACHED;
}

// Each end of a row interrupts the non-temporal stores, most of all inside a cache line. Rows of 100 bytes take twice
// as long with them as without.
static bool has_rows_worth_streaming(const ndt_job *job, const ndt_plan *plan) {
    enum { LINE = 64, SHORTEST_WHOLE = 8 * LINE, SHORTEST_RAGGED = 24 * LINE };
    const ndt_plan_operand *out = &plan->operands[job->input_count];
    int64_t size = ndt_dtypes[job->dtypes[job->input_count]].size, bytes = plan->shape[0] * size;
    bool is_ragged = (out->address | bytes | out->strides[1] * size) % LINE;
    return bytes >= (is_ragged ? SHORTEST_RAGGED : SHORTEST_WHOLE);
}

// Whether rows that are not short are still worth packing together. They are if the only operands that need a buffer
// repeat one row, and so fill their buffer once.
static bool packs_cheaply(const ndt_job *job, const ndt_plan *plan) {
    enum { LONGEST_BYTES = 512, FEWEST_ROWS = 64 };
    bool cheap = plan->shape[1] >= FEWEST_ROWS;
    for (int k = 0; k < job->count && cheap; k++) {
        const int64_t *strides = plan->operands[k].strides;
        cheap = plan->shape[0] <= LONGEST_BYTES / ndt_dtypes[job->dtypes[k]].size &&
                (!strides[1] || (strides[0] == 1 && strides[1] == plan->shape[0]));
    }
    return cheap;
}

static ndt_loop_kind choose_for_cpu(const ndt_job *job, ndt_plan *plan) {
    int second = plan->rank < 2 ? 0 : find_crossing(job, plan, 1);
    share_out(job, plan, second);
    if (plan->rank < 2) return NDT_LOOP_ROWS;
    bool suits_rows = !second && plan->shape[0] >= SHORT_ROW && !packs_cheaply(job, plan);
    if (suits_rows || !has_kind(job, NDT_LOOP_TILES)) {
        if (!has_rows_worth_streaming(job, plan)) plan->traffic = NDT_CACHED;
        return NDT_LOOP_ROWS;
    }
    if (!second) second = 1;
    // Tiny tiles would be all overhead.
    for (int axis = 1; axis < plan->rank && plan->shape[0] * plan->shape[second] < SHORT_ROW; axis++)
        if (plan->shape[axis] > plan->shape[second]) second = axis;
    swap_axes(job, plan, 1, second);
    return NDT_LOOP_TILES;
}

// Whether every operand can be moved in aligned vectors of `lanes` elements, along the axis that it is contiguous on.
static bool has_wide_tiles(const ndt_job *job, const ndt_plan *plan, int lanes) {
    bool wide = plan->shape[0] % lanes == 0 && plan->shape[1] % lanes == 0;
    for (int k = 0; k < job->count && wide; k++) {
        const ndt_plan_operand *operand = &plan->operands[k];
        int along = k < job->input_count && is_across(operand, 1);
        if (!operand->strides[along]) continue;
        wide = operand->strides[along] == 1 && operand->address % (lanes * ndt_dtypes[job->dtypes[k]].size) == 0;
        for (int axis = 0; axis < plan->rank; axis++) wide &= axis == along || operand->strides[axis] % lanes == 0;
    }
    return wide;
}

static ndt_loop_kind choose_for_gpu(const ndt_job *job, ndt_plan *plan) {
    int lanes = NDT_WIDE_ACCESS;
    bool in_rows = true, is_near = true;
    for (int k = 0; k < job->count; k++) {
        const int64_t *strides = plan->operands[k].strides;
        int64_t reach = 0;
        for (int axis = 0; axis < plan->rank; axis++) reach += llabs(strides[axis]) * (plan->shape[axis] - 1);
        is_near &= reach <= INT32_MAX;
        in_rows &= strides[0] == 0 || strides[0] == 1;
        while (lanes * ndt_dtypes[job->dtypes[k]].size > NDT_WIDE_ACCESS) lanes /= 2;
    }
    if (plan->rank <= NDT_FEW_AXES) {
        if (in_rows && plan->rank < 2 && has_kind(job, NDT_LOOP_FLAT)) return NDT_LOOP_FLAT;
        // The ends of a row that are not a whole vector are slow.
        bool has_few_ends = plan->shape[0] % lanes == 0 || plan->shape[0] >= 8 * lanes;
        if (in_rows && has_few_ends && has_kind(job, NDT_LOOP_ROWS)) return NDT_LOOP_ROWS;
        int second = plan->shape[0] >= SMALLEST_TILE ? find_crossing(job, plan, SMALLEST_TILE) : 0;
        if (second && has_kind(job, NDT_LOOP_TILES)) {
            swap_axes(job, plan, 1, second);
            bool is_wide = has_kind(job, NDT_LOOP_WIDE_TILES) && has_wide_tiles(job, plan, lanes);
            return is_wide ? NDT_LOOP_WIDE_TILES : NDT_LOOP_TILES;
        }
        if (is_near && plan->rank <= 2 && has_kind(job, NDT_LOOP_STRIDED2)) return NDT_LOOP_STRIDED2;
        if (is_near && plan->rank <= 4 && has_kind(job, NDT_LOOP_STRIDED4)) return NDT_LOOP_STRIDED4;
    }
    pad_axes(job, plan, NDT_MAX_RANK);
    return NDT_LOOP_GENERAL;
}

ndt_loop_kind ndt_plan_map(const ndt_job *job, ndt_plan *plan) {
    place_operands(job, plan);
    sort_axes(job, plan);
    merge_axes(job, plan);
    pad_axes(job, plan, job->device == NDT_CPU ? 2 : NDT_FEW_AXES);
    return job->device == NDT_CPU ? choose_for_cpu(job, plan) : choose_for_gpu(job, plan);
}
