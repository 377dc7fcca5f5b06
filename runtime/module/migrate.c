// Makes a module of ABI version 5 look like one of version 6, so that the rest of libndt knows only the latter.
#include "runtime/base/memory.h"
#include "runtime/module/module.h"

#include <string.h>

// ---- Version 5's descriptor, where it differs

typedef struct Layout {
    const char *names; // its own, a NUL, and its type's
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

// Every module of version 5 was built for these loops, and did not say so.
enum { GPU = 1 << NDT_CUDA, BOTH = 1 << NDT_CPU | GPU };
static const ndt_kind_info KINDS[] = {
    {GPU},           {BOTH},          {BOTH},         {GPU},  {GPU},  {GPU}, {GPU}, // maps
    {BOTH},          {GPU, 256},      {BOTH},                                       // reductions
    {GPU},           {GPU},           {BOTH},         {BOTH},                       // scans
    {GPU, 96 << 10}, {GPU, 96 << 10}, {GPU, 1 << 20}, {BOTH}, {BOTH},               // spreads
    {BOTH},          {BOTH},          {BOTH},         {BOTH},                       // products
};
static const ndt_tile_info TILES[] = {
    {128, 256, 2, 100, 100}, {256, 128, 2, 97, 97}, {128, 128, 1, 90, 80}, {64, 64, 1, 75, 35}, {192, 128, 2, 0, 88}};
static const ndt_tuning_info TUNING = {sizeof KINDS / sizeof *KINDS, sizeof TILES / sizeof *TILES, KINDS, TILES};

// A descriptor does not give the number of its layouts, but each is a parameter's or a later field of one.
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
        layouts[i] =
            (ndt_layout){row.names, strchr(row.names, 0) + 1, row.dtype, row.offset, row.size, row.field_count};
        if (row.field_count) layouts[i].fields = layouts + (row.fields - rows);
    }
    for (size_t i = 0; i < op_count; i++) {
        const OpParam *param = (const OpParam *)info->ops[i].params;
        ops[i] = info->ops[i];
        ops[i].params = params;
        for (int k = 0; k < ops[i].input_count + ops[i].option_count; k++, param++)
            *params++ =
                (ndt_op_param){param->name, param->dtypes, param->group, param->fallback_dtype, param->fallback};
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
        plan->alpha.low, plan->beta.low, plan->scratch, plan->is_causal, {plan->windows[0], plan->windows[1]}};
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
