// Makes a module of ABI version 5 look like one of version 6, so that the rest of libndt knows only the latter.
//
// The descriptor is converted once, at load time:
//
//     Version 5                                Version 6
//     a field's names are "x\0f32"             name = "x", type_name = "f32"
//     a parameter's dtypes are a 16-bit mask   a 32-bit mask
//     a default value has 8 bytes              16 bytes
//     the loops and tiles are implied          `tuning` lists them
//
// The module's loops still read version 5's plans, so each call of one converts its plan on the stack.
#include "runtime/base/memory.h"
#include "runtime/module/module.h"

#include <string.h>

// ---- Version 5's descriptor, where it differs

typedef struct Layout {
    const char *names; // the field's name, a NUL, and its type's name
    uint32_t dtype, offset, size;
    int32_t field_count;
    const struct Layout *fields;
} Layout;

typedef struct {
    const char *name;
    uint16_t dtypes;
    uint8_t group, fallback_dtype;
    uint64_t fallback;
} OpParam;

typedef struct {
    char unchanged[offsetof(ndt_module_info, reductions)];
    uint32_t device_can_fail;
    int (*may_yet_fail)(void);
    const ndt_reduction_info *reductions;
} Descriptor;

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

// A descriptor does not say how many layouts it has. But each is a parameter's, or a field of an earlier layout, so
// following those finds the last.
static int count_layouts(const ndt_module_info *info) {
    const Layout *rows = (const Layout *)info->layouts;
    int count = 0;
    for (const ndt_function_info *f = info->functions; rows && f < info->functions + info->function_count; f++)
        for (int k = 0; k < f->param_count + f->result_count; k++)
            if ((int)f->params[k].layout >= count) count = (int)f->params[k].layout + 1;
    for (int i = 0; i < count; i++)
        if (rows[i].field_count && rows[i].fields + rows[i].field_count > rows + count)
            count = (int)(rows[i].fields - rows) + rows[i].field_count;
    return count;
}

static ndt_status migrate_descriptor(const Descriptor *old, ndt_module *module) {
    ndt_module_info *info = &module->info;
    memcpy(info, old->unchanged, sizeof old->unchanged);
    info->abi_version = NDT_ABI_VERSION;
    info->reductions = old->reductions;
    info->may_yet_fail = old->may_yet_fail;
    info->tuning = info->op_count ? &TUNING : NULL;

    size_t layout_count = (size_t)count_layouts(info), op_count = (size_t)info->op_count, param_count = 0;
    for (size_t i = 0; i < op_count; i++) param_count += (size_t)info->ops[i].input_count + info->ops[i].option_count;
    ndt_layout *layouts = module->migrated = ndt_allocate(
        layout_count * sizeof(ndt_layout) + op_count * sizeof(ndt_op_info) + param_count * sizeof(ndt_op_param));
    if (!layouts) return NDT_ERROR_MEMORY;
    ndt_op_info *ops = (ndt_op_info *)(layouts + layout_count);
    ndt_op_param *params = (ndt_op_param *)(ops + op_count);

    const Layout *rows = (const Layout *)info->layouts;
    for (size_t i = 0; i < layout_count; i++) {
        Layout row = rows[i];
        layouts[i] = (ndt_layout){
            .name = row.names,
            .type_name = strchr(row.names, 0) + 1,
            .dtype = row.dtype,
            .offset = row.offset,
            .size = row.size,
            .field_count = row.field_count,
        };
        if (row.field_count) layouts[i].fields = layouts + (row.fields - rows);
    }
    for (size_t i = 0; i < op_count; i++) {
        const OpParam *param = (const OpParam *)info->ops[i].params;
        ops[i] = info->ops[i];
        ops[i].params = params;
        for (int k = 0; k < ops[i].input_count + ops[i].option_count; k++, param++)
            *params++ = (ndt_op_param){
                .name = param->name,
                .dtypes = param->dtypes,
                .group = param->group,
                .fallback_dtype = param->fallback_dtype,
                .fallback = param->fallback,
            };
    }
    info->layouts = layout_count ? layouts : NULL;
    info->ops = op_count ? ops : NULL;
    return NDT_OK;
}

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

ndt_status ndt_migrate(const void *descriptor, ndt_module *module) {
    module->call_loop = call_loop;
    return migrate_descriptor(descriptor, module);
}
