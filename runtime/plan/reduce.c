// The planner of reductions, scans and spreads. A spread is a reduction that then maps each element, as softmax does.
//
// It divides the axes into kept and reduced ones, sorts each set by the first input's strides, and coalesces what it
// can. If a reduced axis is innermost in memory the loop walks along rows, and if a kept one is, it takes many columns
// at once. When there are too few results to occupy the device, each result's elements are cut into splits, which are
// reduced in parallel and then merged. Here are three sums of a contiguous f32 array of the shape (4096, 4096), on the
// CPU:
//
//     Axes   Kept (length, stride)   Reduced        Loop             Splits
//     1      4096, 4096              4096, 1        reduce_rows      1
//     0      4096, 1                 4096, 4096     reduce_columns   32
//     all    none                    16777216, 1    reduce_rows      256
//
// The order in which elements are combined follows from sizes and strides alone, and never from the number of threads.
// So a call gives the same bits on every run.
#include "runtime/array/view.h"
#include "runtime/plan/axes.h"

#include <stdlib.h>

enum {
    SHORT_LINE = 16,                  // a reduced axis that is shorter makes way for a longer one
    CPU_SHORT_ROW = 48,               // shorter rows are transposed in tiles, and reduced as columns
    CPU_NARROW = 8,                   // fewer columns than this are each walked as a strided row
    CPU_SPLIT = 16 << 10,             // the fewest elements in a split
    CPU_ITEMS = 256,                  // work items to aim for, whatever the number of threads
    CPU_SPLIT_ROWS = 128,             // the fewest rows in a split, or partial results would be much of the traffic
    GPU_SPLIT = 64 << 10,             // the fewest bytes in a block's split
    GPU_BLOCKS = 1024,                // enough to fill a GPU, and few enough to merge at once
    GPU_LONG_SCAN = 8192,             // elements in a row, beyond which its scan takes larger tiles
    GPU_WARP_ROW = 512,               // elements, beyond which a row that is held in registers takes whole warps
    GPU_STRIP = 32 * NDT_WIDE_ACCESS, // bytes across that one block of columns takes
    LONGEST_SPLIT = 1 << 24,          // elements, beyond which a thread's running sum would lose precision
};

typedef struct {
    const ndt_job *job; // with the index as its last operand
    ndt_reduction_info op;
    ndt_form form;
    ndt_plan *kept, *reduced;
    int64_t results, count, widest; // how many results, how many elements each, and the largest dtype's size
} Planner;

// The key that axes are sorted by, which is the size of the first input's stride. A broadcast axis reads nothing new,
// so it goes last.
static int64_t distance(const ndt_plan *plan, int axis) {
    int64_t stride = plan->operands[0].strides[axis];
    return stride && plan->shape[axis] > 1 ? llabs(stride) : INT64_MAX;
}

// Fills in `plan` with the axes that have a bit in `axes`, sorted and coalesced. A scan must keep its direction, so it
// may not flip its axis.
static void take_axes(const ndt_job *job, ndt_plan *plan, unsigned axes, bool may_flip) {
    const ndt_view *shape = job->views[0];
    plan->rank = 0;
    for (int from_end = 0; from_end < shape->rank; from_end++) {
        int own = shape->rank - 1 - from_end;
        if (!(axes >> own & 1) || (shape->shape[own] == 1 && may_flip)) continue; // a scan may need its one step
        int axis = (int)plan->rank++;
        plan->shape[axis] = shape->shape[own];
        for (int k = 0; k < job->count; k++) plan->operands[k].strides[axis] = stride_at(job->views[k], from_end);
        if (may_flip && plan->operands[0].strides[axis] < 0) flip_axis(job, plan, axis);
        for (; axis && distance(plan, axis) < distance(plan, axis - 1); axis--) swap_axes(job, plan, axis, axis - 1);
    }
    merge_axes(job, plan);
    if (!count_elements(plan)) plan->rank = 1, plan->shape[0] = 0;
    pad_axes(job, plan, 2);
    if (!plan->rank) plan->rank = 1;
}

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest) {
    if (value < lowest || highest < lowest) return lowest;
    return value > highest ? highest : value;
}

static bool has_unit_columns(const Planner *p) {
    bool unit = true;
    for (int k = 0; k < p->job->count - 1; k++) unit &= !p->job->views[k] || p->kept->operands[k].strides[0] == 1;
    return unit;
}

static bool has_dense_rows(const Planner *p) {
    bool dense = p->reduced->rank == 1;
    for (int k = 0; k < p->job->count - 1; k++) {
        int64_t step = p->reduced->operands[k].strides[0];
        dense &= step == 1 || (!step && k >= p->op.element_count && k < p->job->input_count);
    }
    return dense;
}

// Addresses may decide this, because it only picks between two loops that combine in the same order.
static bool has_aligned_rows(const Planner *p) {
    int64_t lanes = NDT_WIDE_ACCESS / p->widest;
    bool aligned = p->count % lanes == 0;
    for (int k = 0; k < p->job->count - 1; k++) {
        const ndt_plan_operand *operand = &p->kept->operands[k];
        if (!p->job->views[k]) continue;
        aligned &= p->reduced->operands[k].strides[0] == 1 &&
                   operand->address % (lanes * ndt_dtypes[p->job->dtypes[k]].size) == 0;
        for (int axis = 0; axis < p->kept->rank; axis++) aligned &= operand->strides[axis] % lanes == 0;
    }
    return aligned;
}

// The two kinds of loop that each form has on both devices.
static const ndt_loop_kind BY_ROWS[] = {
    [NDT_REDUCES] = NDT_LOOP_REDUCE_ROWS, [NDT_SCANS] = NDT_LOOP_SCAN_ROWS, [NDT_SPREADS] = NDT_LOOP_SPREAD_ROWS};
static const ndt_loop_kind BY_COLUMNS[] = {[NDT_REDUCES] = NDT_LOOP_REDUCE_COLUMNS,
                                           [NDT_SCANS] = NDT_LOOP_SCAN_COLUMNS,
                                           [NDT_SPREADS] = NDT_LOOP_SPREAD_COLUMNS};

static bool suits_columns(const Planner *p) {
    if (!has_kind(p->job, BY_COLUMNS[p->form])) return false;
    bool is_nearer = distance(p->kept, 0) < distance(p->reduced, 0);
    int64_t width = p->kept->shape[0], line = p->reduced->shape[0];
    if (p->job->device == NDT_CUDA) return is_nearer;
    if (p->form == NDT_SCANS) return is_nearer && width >= CPU_NARROW && has_unit_columns(p);
    if (is_nearer) return width >= CPU_NARROW || line < CPU_SHORT_ROW;
    return line < CPU_SHORT_ROW && width > line;
}

static void lengthen_lines(const Planner *p) {
    for (int axis = 1; axis < p->reduced->rank && p->reduced->shape[0] < SHORT_LINE; axis++)
        if (p->reduced->shape[axis] > p->reduced->shape[0]) swap_axes(p->job, p->reduced, 0, axis);
}

// Sets the CPU's number of tasks and its traffic, neither of which changes the result.
static void share_out(const Planner *p) {
    const ndt_job *job = p->job;
    int64_t bytes = 0;
    for (int k = 0; k < job->count - 1; k++)
        if (k < p->op.element_count || (k >= job->input_count && p->form != NDT_REDUCES))
            bytes += ndt_dtypes[job->dtypes[k]].size;
    double elements = (double)p->results * (double)(p->count + 1);
    bool is_large = elements * (double)bytes >= CACHE_BYTES;
    bool writes_past = p->form != NDT_REDUCES && !ndt_cpu_streams_slowly() &&
                       p->kept->operands[0].address != p->kept->operands[job->input_count].address;
    p->kept->tasks =
        count_tasks(elements * (double)(4 * (int64_t)job->cost + bytes) / 4, is_large && p->form != NDT_SCANS);
    if (is_large)
        p->kept->traffic = writes_past ? NDT_STREAMED : NDT_FETCHED;
    else
        p->kept->traffic = NDT_CACHED;
}

static ndt_loop_kind choose_for_cpu(const Planner *p, int64_t *splits) {
    bool in_columns = suits_columns(p);
    if (!in_columns) lengthen_lines(p);
    share_out(p);
    int64_t items = in_columns ? p->results / clamp(p->kept->shape[0], 1, CPU_SPLIT) : p->results;
    int64_t each = in_columns ? clamp(CPU_SPLIT / p->kept->shape[0], CPU_SPLIT_ROWS, CPU_SPLIT) : CPU_SPLIT;
    *splits = clamp(p->count / each, 1, CPU_ITEMS / items);
    return (in_columns ? BY_COLUMNS : BY_ROWS)[p->form];
}

// Whether the module has this kind of loop, with room in its registers for a row of elements of this size.
static bool holds_row(const Planner *p, ndt_loop_kind kind, int64_t size) {
    return has_kind(p->job, kind) && p->count <= p->job->tuning->kinds[kind].longest_row / size;
}

static ndt_loop_kind choose_gpu_rows(const Planner *p) {
    if (p->form == NDT_REDUCES) {
        bool is_matrix = p->kept->rank == 1 && p->reduced->rank == 1;
        if (is_matrix && holds_row(p, NDT_LOOP_REDUCE_SHORT, p->widest)) return NDT_LOOP_REDUCE_SHORT;
    } else if (has_dense_rows(p) && p->form == NDT_SCANS) {
        ndt_loop_kind kind = p->count > GPU_LONG_SCAN ? NDT_LOOP_SCAN_LONG : NDT_LOOP_SCAN_DENSE;
        if (has_kind(p->job, kind)) return kind;
    } else if (has_dense_rows(p)) {
        int64_t size = clamp(p->widest, 4, 8);
        if (p->count > GPU_WARP_ROW && holds_row(p, NDT_LOOP_SPREAD_ALIGNED, size) && has_aligned_rows(p))
            return NDT_LOOP_SPREAD_ALIGNED;
        if (holds_row(p, NDT_LOOP_SPREAD_HELD, size)) return NDT_LOOP_SPREAD_HELD;
        if (holds_row(p, NDT_LOOP_SPREAD_CLUSTERED, size)) return NDT_LOOP_SPREAD_CLUSTERED;
    }
    return BY_ROWS[p->form];
}

static ndt_loop_kind choose_for_gpu(const Planner *p, int64_t *splits) {
    bool in_columns = suits_columns(p);
    int64_t width = in_columns ? clamp(p->kept->shape[0], 1, GPU_STRIP / p->widest) : 1;
    int64_t items = p->results / width;
    // Many items get more blocks, or the multiprocessors would finish unevenly. Both limits are powers of two, because
    // argmax is slower in splits whose length is not a power of two.
    int64_t blocks = items > GPU_BLOCKS / 8 ? 4 * GPU_BLOCKS : GPU_BLOCKS;
    *splits = clamp(p->count / (GPU_SPLIT / p->widest / width), 1, blocks / items);
    if (*splits <= p->count / LONGEST_SPLIT) *splits = p->count / LONGEST_SPLIT + 1;
    return in_columns ? BY_COLUMNS[p->form] : choose_gpu_rows(p);
}

// Adds the elements' index as one more operand. It poses as an array of bytes at the address 0, so that an element's
// "address" is its index however the axes are flipped, sorted and merged.
static void add_index(ndt_job *job, ndt_view *index, unsigned axes) {
    *index = *job->views[0];
    index->data = NULL;
    for (int64_t axis = index->rank - 1, step = 1; axis >= 0; axis--) {
        index->strides[axis] = axes >> axis & 1 ? step : 0;
        if (axes >> axis & 1) step *= index->shape[axis];
    }
    job->dtypes[job->count] = NDT_U8;
    job->views[job->count++] = index;
}

ndt_loop_kind ndt_plan_reduction(const ndt_job *job, ndt_reduction_info op, ndt_form form, unsigned axes,
                                 ndt_reduction_plan *plan) {
    ndt_job indexed = *job;
    ndt_view index;
    add_index(&indexed, &index, op.takes_index ? axes : 0);
    place_operands(&indexed, &plan->kept);
    for (int k = 0; k < indexed.count; k++) plan->reduced.operands[k].address = 0;
    take_axes(&indexed, &plan->kept, ~axes, true);
    take_axes(&indexed, &plan->reduced, axes, form != NDT_SCANS && ndt_view_count(job->views[0]));
    for (int k = 0; k < indexed.count; k++) plan->kept.operands[k].address += plan->reduced.operands[k].address;
    Planner p = {
        .job = &indexed,
        .op = op,
        .form = form,
        .kept = &plan->kept,
        .reduced = &plan->reduced,
        .results = count_elements(&plan->kept),
        .count = count_elements(&plan->reduced),
    };
    for (int k = 0; k < op.element_count; k++)
        p.widest = clamp(ndt_dtypes[job->dtypes[k]].size, p.widest, NDT_WIDE_ACCESS);
    return job->device == NDT_CPU ? choose_for_cpu(&p, &plan->splits) : choose_for_gpu(&p, &plan->splits);
}
