// Picks the GPU's kernel and tile for a product, and encodes them as a variant (see abi/loop.h). The variant says only
// what the layout allows. The loop picks among those kernels by the GPU's architecture, which the planner does not
// know.
//
// For example, a row-major bf16 matmul of 4096 x 4096 by 4096 x 4096 gets LEFT_DEEP, ALIGNED, TMA, OUT_ALIGNED and
// OUT_TMA, and the 128 x 256 tile. With one row on the left it gets the kind "matvec" instead.
#include "runtime/device/device.h"
#include "runtime/plan/planner.h"

#include <math.h>
#include <stdlib.h>

enum { FEW_SUMS = 128, FEW_QUERIES = 2, NARROW_HEAD = 64, WIDEST_TMA_HEAD = 128, LONGEST_TMA_AXIS = 1 << 30 };
enum { LONG_DEPTH = 8192 };

typedef struct {
    const ndt_job *job;
    const ndt_product_plan *plan;
    const ndt_plan *axes, *batches;
    ndt_loop_kind kind;
} Choice;

// Whether operand `k` is "deep" (K-major): its elements are at least as close along the depth as along the axis
// `other`.
static bool is_deep(const ndt_plan *plan, int k, int other) {
    int64_t along = llabs(stride_of(plan, k, NDT_DEPTH)), across = llabs(stride_of(plan, k, other));
    return !across || (along && along <= across);
}

// Whether operand `k` has a stride of 1 along `unit_axis`, and each line along that axis starts at a multiple of 16
// bytes.
static bool is_aligned(const Choice *c, int k, int unit_axis) {
    int64_t size = ndt_dtypes[c->job->dtypes[k]].size, offsets = c->axes->operands[k].address;
    for (int axis = 0; axis < NDT_PRODUCT_AXES; axis++)
        offsets |= axis == unit_axis ? 0 : stride_of(c->axes, k, axis) * size;
    for (int batch = 0; batch < c->batches->rank; batch++) offsets |= stride_of(c->batches, k, batch) * size;
    for (int i = 0; i < 2 && k == NDT_LEFT; i++) offsets |= c->plan->windows[i].step * size;
    return stride_of(c->axes, k, unit_axis) == 1 && offsets % NDT_WIDE_ACCESS == 0;
}

// Whether the operand is aligned, and each of its lines is also a whole number of 16-byte vectors.
static bool is_packs(const Choice *c, int k, int axis) {
    return is_aligned(c, k, axis) && c->axes->shape[axis] * ndt_dtypes[c->job->dtypes[k]].size % NDT_WIDE_ACCESS == 0;
}

// Whether a TMA tensor map can describe operand `k`. `needed` has a bit for each axis along which it must not be
// broadcast.
static bool fits_tensor_map(const Choice *c, int k, unsigned needed) {
    ndt_dtype dtype = c->job->dtypes[NDT_LEFT];
    bool fits = c->job->dtypes[k] == dtype && (dtype == NDT_F16 || dtype == NDT_BF16);
    for (int axis = 0; axis < NDT_PRODUCT_AXES; axis++) {
        int64_t length = c->axes->shape[axis], step = stride_of(c->axes, k, axis);
        fits &= length > 0 && length <= LONGEST_TMA_AXIS && step >= (needed >> axis & 1 && length > 1);
        fits &= step < (int64_t)1 << 38;
    }
    return fits;
}

// Whether a convolution's input is within the limits of TMA's im2col mode.
static bool fits_pixel_map(const Choice *c) {
    enum { FARTHEST_CORNER = 127, LONGEST_STRIDE = 8, CHANNELS = 64 };
    const int64_t *shape = c->axes->shape;
    bool fits = shape[NDT_BATCH] == 1 || shape[NDT_DEPTH] % CHANNELS == 0; // or a tile would reach the next group
    for (int i = 0; i < 2; i++) {
        ndt_window w = c->plan->windows[i];
        fits &= w.padding <= FARTHEST_CORNER && (shape[NDT_FILTER_COLUMN + i] - 1) * w.dilation <= FARTHEST_CORNER;
        fits &= w.stride <= LONGEST_STRIDE && w.size > 0 && w.step >= (w.size > 1);
    }
    return fits && shape[NDT_DEPTH] >= CHANNELS / 2;
}

static int describe_output(const Choice *c, int of_factors) {
    int out = c->job->input_count;
    const int64_t *shape = c->axes->shape, *strides = c->axes->operands[out].strides;
    if (!is_packs(c, out, NDT_COLUMN)) return 0;
    bool uses_tma = of_factors & NDT_TMA && fits_tensor_map(c, out, 0);
    if (c->kind == NDT_LOOP_CONVOLVE) {
        int64_t line = strides[NDT_ROW] * shape[NDT_ROW];
        uses_tma &= line && (shape[NDT_IMAGE_ROW] == 1 || strides[NDT_IMAGE_ROW] == line) &&
                    (shape[NDT_IMAGE] == 1 || strides[NDT_IMAGE] == line * shape[NDT_IMAGE_ROW]);
    }
    return NDT_OUT_ALIGNED | (uses_tma ? NDT_OUT_TMA : 0);
}

static double count_batches(const ndt_plan *plan) {
    return (double)plan->shape[NDT_BATCH] * (double)plan->shape[NDT_SECOND_BATCH] *
           (double)plan->shape[NDT_THIRD_BATCH];
}

static double count_rows(const ndt_plan *plan) {
    return (double)plan->shape[NDT_ROW] * (double)plan->shape[NDT_IMAGE_ROW] * (double)plan->shape[NDT_IMAGE];
}

static int describe_attention(const Choice *c) {
    const int64_t *shape = c->axes->shape;
    int64_t widest = shape[NDT_DEPTH] > shape[NDT_COLUMN] ? shape[NDT_DEPTH] : shape[NDT_COLUMN];
    int variant = widest <= NARROW_HEAD ? NDT_NARROW_HEADS : 0;
    if (is_packs(c, NDT_LEFT, NDT_DEPTH) && is_packs(c, NDT_RIGHT, NDT_DEPTH) && is_packs(c, NDT_VALUES, NDT_COLUMN))
        variant |= NDT_ALIGNED;
    if (shape[NDT_ROW] <= FEW_QUERIES) return variant | NDT_FEW_QUERIES;
    double scale = ndt_load_real(NDT_F64, &c->plan->alpha);
    if (variant & NDT_ALIGNED && widest <= WIDEST_TMA_HEAD && scale > 0x1p-100 && scale < 0x1p100 &&
        fits_tensor_map(c, NDT_LEFT, 1 << NDT_ROW) && fits_tensor_map(c, NDT_RIGHT, 1 << NDT_KEY) &&
        fits_tensor_map(c, NDT_VALUES, 1 << NDT_KEY) &&
        count_batches(c->axes) * (double)shape[NDT_ROW] <= LONGEST_TMA_AXIS)
        variant |= NDT_TMA;
    return variant | describe_output(c, variant);
}

static int describe_factors(const Choice *c) {
    const int64_t *shape = c->axes->shape;
    bool convolves = c->kind == NDT_LOOP_CONVOLVE;
    bool left = is_deep(c->axes, NDT_LEFT, NDT_ROW), right = convolves || is_deep(c->axes, NDT_RIGHT, NDT_COLUMN);
    int variant = left ? NDT_LEFT_DEEP : 0;
    if (right) variant |= NDT_RIGHT_DEEP;
    // A run that crossed from one pixel to the next would not be evenly spaced.
    if (convolves && (!left || !is_packs(c, NDT_LEFT, NDT_DEPTH) || !is_packs(c, NDT_RIGHT, NDT_DEPTH))) return variant;
    if (!is_aligned(c, NDT_LEFT, left ? NDT_DEPTH : NDT_ROW)) return variant;
    if (!is_aligned(c, NDT_RIGHT, right ? NDT_DEPTH : NDT_COLUMN)) return variant;
    unsigned filter = convolves ? 1 << NDT_BATCH | 3 << NDT_FILTER_COLUMN : 0;
    bool uses_tma =
        fits_tensor_map(c, NDT_LEFT, 1 << NDT_ROW | 1 << NDT_DEPTH | 1 << NDT_IMAGE) &&
        fits_tensor_map(c, NDT_RIGHT, 1 << NDT_COLUMN | 1 << NDT_DEPTH | filter) &&
        count_batches(c->axes) * count_rows(c->axes) * ceil((double)shape[NDT_COLUMN] / 64) <= LONGEST_TMA_AXIS &&
        (!convolves ||
         (fits_pixel_map(c) && (shape[NDT_BATCH] == 1 || stride_of(c->axes, NDT_LEFT, NDT_BATCH) == shape[NDT_DEPTH])));
    return variant | NDT_ALIGNED | (uses_tma ? NDT_TMA : 0);
}

static double count_tiles(const ndt_plan *axes, const ndt_tile_info *tile, bool uses_tma) {
    int blocks = uses_tma ? tile->cluster_blocks : 1;
    return ceil(count_rows(axes) / (tile->rows * blocks)) * blocks *
           ceil((double)axes->shape[NDT_COLUMN] / tile->columns) * count_batches(axes);
}

// Picks the module's tile that should finish first, or returns -1 if it has none of that sort. Blocks run in waves of
// one for each multiprocessor, so a smaller tile can win by leaving fewer of them idle in the last wave.
static int choose_tile(const Choice *c, bool uses_tma, int multiprocessors) {
    const ndt_tuning_info *tuning = c->job->tuning;
    int best = -1;
    double least = INFINITY;
    for (int i = 0; i < tuning->tile_count; i++) {
        if (!ndt_has_tile(tuning, i, uses_tma)) continue;
        const ndt_tile_info *tile = &tuning->tiles[i];
        double waves = ceil(count_tiles(c->axes, tile, uses_tma) / multiprocessors);
        double time = waves * tile->rows * tile->columns / ((uses_tma ? tile->tma_speed : tile->speed) / 100.0);
        if (time < least) best = i, least = time;
    }
    return best;
}

// Whether to use split-K, in which several blocks share the depth of one tile. It pays when the depth is long and even
// the smallest tile would leave most multiprocessors idle. Only the kernel without TMA can do it.
static bool wants_split_k(const Choice *c, int multiprocessors) {
    const int64_t *shape = c->axes->shape;
    bool wants = shape[NDT_DEPTH] * shape[NDT_FILTER_COLUMN] * shape[NDT_FILTER_ROW] >= LONG_DEPTH;
    const ndt_tile_info *tiles = c->job->tuning->tiles, *smallest = tiles;
    for (int i = 1; wants && i < c->job->tuning->tile_count; i++)
        if (tiles[i].rows * tiles[i].columns < smallest->rows * smallest->columns) smallest = &tiles[i];
    return wants && 4 * count_tiles(c->axes, smallest, true) <= multiprocessors;
}

static int describe_vectors(const Choice *c) {
    bool deep = is_deep(c->axes, NDT_RIGHT, NDT_COLUMN);
    bool is_whole =
        is_packs(c, NDT_RIGHT, deep ? NDT_DEPTH : NDT_COLUMN) && (!deep || is_aligned(c, NDT_LEFT, NDT_DEPTH));
    int variant = deep ? NDT_RIGHT_DEEP : 0;
    return is_whole ? variant | NDT_ALIGNED : variant;
}

ndt_status ndt_choose_on_gpu(const ndt_job *job, ndt_loop_kind kind, bool allows_tf32, const ndt_product_plan *plan,
                             const ndt_plan *batches, int *chosen) {
    Choice c = {.job = job, .plan = plan, .axes = &plan->axes, .batches = batches, .kind = kind};
    const int64_t *shape = c.axes->shape;
    int variant = 0, multiprocessors = 0;
    double rows = count_rows(c.axes);
    bool is_thin = rows == 1 || rows * (double)shape[NDT_COLUMN] <= FEW_SUMS;
    if (c.kind == NDT_LOOP_ATTEND) {
        variant = describe_attention(&c);
    } else if (c.kind == NDT_LOOP_MATMUL && is_thin && has_kind(job, NDT_LOOP_MATVEC)) {
        c.kind = NDT_LOOP_MATVEC;
        variant = describe_vectors(&c);
    } else {
        NDT_TRY(ndt_cuda_if_open()->count_multiprocessors(&multiprocessors));
        variant = describe_factors(&c) | (allows_tf32 ? NDT_TF32 : 0);
        bool may_use_tma = variant & NDT_TMA && !wants_split_k(&c, multiprocessors);
        int tile = may_use_tma ? choose_tile(&c, true, multiprocessors) : -1;
        if (tile < 0) {
            variant &= ~NDT_TMA;
            tile = choose_tile(&c, false, multiprocessors);
        }
        variant |= NDT_FIRST_TILE * tile;
        variant |= describe_output(&c, variant);
    }
    *chosen = (int)c.kind + NDT_FIRST_VARIANT * (variant | (c.plan->beta.low ? NDT_READS_OUTPUT : 0));
    return NDT_OK;
}
