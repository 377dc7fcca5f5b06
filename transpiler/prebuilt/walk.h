// What the walks share. The files are listed from the lowest layer up.
#ifndef NDTC_WALK_H
#define NDTC_WALK_H

#include "prebuilt/prebuilt.h"
#include "runtime/abi/dtype.h"

static inline int64_t lesser(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t greater(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t ceiling(int64_t count, int64_t each) {
    return count <= each ? count > 0 : (count + each - 1) / each;
}

// The product of a plan's lengths from this axis on.
static inline int64_t size_from(const ndt_plan *plan, int first) {
    int64_t size = 1;
    for (int axis = first; axis < plan->rank; axis++) size *= plan->shape[axis];
    return size;
}

typedef struct {
    int64_t start, stop;
} Range;

// Cuts a count into `ways` ranges at multiples of `unit`, and gives one of them.
static inline Range cut_evenly(int64_t count, int64_t ways, int64_t which, int64_t unit) {
    if (ways == 1) return (Range){0, count};
    int64_t each = ceiling(count, ways * unit) * unit;
    return (Range){lesser(which * each, count), lesser((which + 1) * each, count)};
}

// file.c
// The steps of `copy` that the walks use, once the library is open.
typedef struct {
    Step *convert[NDT_F64 + 1][NDT_F64 + 1]; // from the first real dtype to the second
    Step *move[sizeof(uint64_t) + 1];        // by the size of an element
    const ndt_services *services;
} Copies;

extern Copies copies;

// Returns the descriptor of the batch that has the ops' descriptions and the kernels.
const ndt_module_info *described_library(void);
// Returns the step of an op's instance that stands in for this kind of loop, or NULL.
Step *find_step(const char *op, int instance, ndt_loop_kind kind);

// team.c
// Returns how many threads should share a job for which the planner wants `tasks`, and which takes one so long.
int count_team(int64_t tasks, double nanoseconds);
// Calls `run` for each task from 0 to `count`, each on a thread of its own.
void run_team(int count, void (*run)(void *job, int task), void *job);

// tiles.c
// A number for each operand, and in a reduction one more for the element's index.
typedef struct {
    int64_t of[NDT_STEP_OPERANDS];
} Offsets;

// Some of each operand's elements: `height` rows that are `down` apart, of `width` elements that are `across` apart.
typedef struct {
    Offsets corner, across, down;
    int64_t width, height;
} Tile;

// One thread's means of running a step on tiles of any layout and dtypes.
typedef struct {
    const PrebuiltLoop *loop;
    const ndt_plan *plan; // which has the operands' addresses
    char *buffers;        // one for each operand, and a spare one
    int64_t buffer_bytes;
    ndt_step step;
} Walker;

// These take the offsets of the first `count` operands.
Offsets strides_on(const ndt_plan *plan, int count, int axis);
// Moves the offsets to a flat position over the plan's axes from `first_axis` on.
void move_to(Offsets *offsets, const ndt_plan *plan, int count, int first_axis, int64_t position);

static inline void move_by(Offsets *offsets, const Offsets *strides, int64_t steps) {
    for (int k = 0; k < NDT_STEP_OPERANDS; k++) offsets->of[k] += strides->of[k] * steps;
}

static inline char *buffer_of(const Walker *w, int k) {
    return w->buffers + k * w->buffer_bytes;
}

// Points the step at the tile of input `k` as dense rows of `dtype`, in its buffer unless it is such rows already.
void take_input(Walker *w, int k, ndt_dtype dtype, const Tile *tile);
// Runs the step on a tile whose inputs have been taken, and stores its outputs.
void run_into_outputs(Walker *w, const Tile *tile);

// map.c
bool run_map(const PrebuiltLoop *loop, void *plan);

// reduce.c, spread.c and scan.c, which build on folds.h
bool run_reduction(const PrebuiltLoop *loop, void *plan);
bool run_spread(const PrebuiltLoop *loop, void *plan);
bool run_scan(const PrebuiltLoop *loop, void *plan);

// product.c
bool run_product(const PrebuiltLoop *loop, void *plan);

#endif
