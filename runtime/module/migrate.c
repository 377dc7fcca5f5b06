// Makes a module of ABI version 5 look like one of version 6, so that the rest of libndt knows only the latter.
//
// Version 5's descriptor ends after `reductions`, and has no table of services. It does not list its loops and tiles,
// so it is given that list as it is loaded. Its loops read plans in which a number has 8 bytes and not 16, so each call
// of one converts its plan on the stack.
#include "runtime/module/module.h"

#include <string.h>

// Every module of version 5 was built for these loops and tiles, though its descriptor does not list them.
enum { GPU = 1 << NDT_CUDA, BOTH = 1 << NDT_CPU | GPU };
static const ndt_kind_info KINDS[] = {
    [NDT_LOOP_FLAT] = {GPU},
    [NDT_LOOP_ROWS] = {BOTH},
    [NDT_LOOP_TILES] = {BOTH},
    [NDT_LOOP_WIDE_TILES] = {GPU},
    [NDT_LOOP_STRIDED2] = {GPU},
    [NDT_LOOP_STRIDED4] = {GPU},
    [NDT_LOOP_GENERAL] = {GPU},
    [NDT_LOOP_REDUCE_ROWS] = {BOTH},
    [NDT_LOOP_REDUCE_SHORT] = {GPU, .longest_row = 256},
    [NDT_LOOP_REDUCE_COLUMNS] = {BOTH},
    [NDT_LOOP_SCAN_DENSE] = {GPU},
    [NDT_LOOP_SCAN_LONG] = {GPU},
    [NDT_LOOP_SCAN_ROWS] = {BOTH},
    [NDT_LOOP_SCAN_COLUMNS] = {BOTH},
    [NDT_LOOP_SPREAD_HELD] = {GPU, .longest_row = 96 << 10},
    [NDT_LOOP_SPREAD_ALIGNED] = {GPU, .longest_row = 96 << 10},
    [NDT_LOOP_SPREAD_CLUSTERED] = {GPU, .longest_row = 1 << 20},
    [NDT_LOOP_SPREAD_ROWS] = {BOTH},
    [NDT_LOOP_SPREAD_COLUMNS] = {BOTH},
    [NDT_LOOP_MATMUL] = {BOTH},
    [NDT_LOOP_MATVEC] = {BOTH},
    [NDT_LOOP_CONVOLVE] = {BOTH},
    [NDT_LOOP_ATTEND] = {BOTH},
};
static const ndt_tile_info TILES[] = {
    {.rows = 128, .columns = 256, .cluster_blocks = 2, .speed = 100, .tma_speed = 100},
    {.rows = 256, .columns = 128, .cluster_blocks = 2, .speed = 97, .tma_speed = 97},
    {.rows = 128, .columns = 128, .cluster_blocks = 1, .speed = 90, .tma_speed = 80},
    {.rows = 64, .columns = 64, .cluster_blocks = 1, .speed = 75, .tma_speed = 35},
    {.rows = 192, .columns = 128, .cluster_blocks = 2, .speed = 0, .tma_speed = 88},
};
static const ndt_tuning_info TUNING = {
    .kind_count = sizeof KINDS / sizeof *KINDS,
    .tile_count = sizeof TILES / sizeof *TILES,
    .kinds = KINDS,
    .tiles = TILES,
    .widens_halves = false,
};

// ---- Version 5's plans, in which a number has 8 bytes and the scratch comes third

typedef struct {
    int64_t head[offsetof(ndt_plan, operands) / sizeof(int64_t)];
    struct {
        int64_t address;
        uint64_t value;
        int64_t strides[NDT_MAX_RANK];
    } operands[NDT_MOST_OPERANDS];
} Plan;

typedef struct {
    int64_t splits, includes_initial;
    ndt_scratch scratch;
    Plan kept, reduced;
} ReductionPlan;

typedef struct {
    uint64_t alpha, beta;
    ndt_scratch scratch;
    int64_t is_causal;
    ndt_window windows[2];
    Plan axes;
} ProductPlan;

// Copies a plan to version 5's layout, which keeps only the low 8 bytes of each number.
static void narrow_plan(const ndt_loop *loop, const ndt_plan *plan, Plan *old) {
    enum { MOST_ADDED = 3 }; // operands that a plan has beyond its op's: an attention's, or a reduction's index
    const ndt_op_info *op = &loop->module->ops[loop->info->op];
    memcpy(old->head, plan, sizeof old->head);
    for (int k = 0; k < op->input_count + op->output_count + MOST_ADDED && k < NDT_MOST_OPERANDS; k++) {
        memcpy(&old->operands[k], &plan->operands[k], sizeof(int64_t) + sizeof(uint64_t));
        memcpy(old->operands[k].strides, plan->operands[k].strides, sizeof old->operands[k].strides);
    }
}

static bool call_map(const ndt_loop *loop, const ndt_plan *plan, void *stream) {
    Plan old;
    narrow_plan(loop, plan, &old);
    return ndt_call_loop(loop, &old, stream);
}

static bool call_reduction(const ndt_loop *loop, ndt_reduction_plan *plan, void *stream) {
    ReductionPlan old;
    old.splits = plan->splits;
    old.includes_initial = plan->includes_initial;
    old.scratch = plan->scratch;
    narrow_plan(loop, &plan->kept, &old.kept);
    narrow_plan(loop, &plan->reduced, &old.reduced);
    bool has_run = ndt_call_loop(loop, &old, stream);
    plan->scratch = old.scratch;
    return has_run;
}

static bool call_product(const ndt_loop *loop, ndt_product_plan *plan, void *stream) {
    ProductPlan old = {
        .alpha = plan->alpha.low,
        .beta = plan->beta.low,
        .scratch = plan->scratch,
        .is_causal = plan->is_causal,
        .windows = {plan->windows[0], plan->windows[1]},
    };
    narrow_plan(loop, &plan->axes, &old.axes);
    bool has_run = ndt_call_loop(loop, &old, stream);
    plan->scratch = old.scratch;
    return has_run;
}

static bool call_loop(const ndt_loop *loop, void *plan, void *stream) {
    switch (ndt_loop_form(loop->info->kind)) {
    case NDT_MAPS: return call_map(loop, plan, stream);
    case NDT_MULTIPLIES: return call_product(loop, plan, stream);
    default: return call_reduction(loop, plan, stream);
    }
}

void ndt_migrate(const ndt_module_info *old, ndt_module *module) {
    ndt_module_info *info = &module->info;
    memcpy(info, old, offsetof(ndt_module_info, tuning));
    info->abi_version = NDT_ABI_VERSION;
    info->services = NULL; // version 5 has a flag there
    info->tuning = info->op_count ? &TUNING : NULL;
    module->call_loop = call_loop;
}
