// Makes a prebuilt loop or kernel for a part of the standard library, and estimates how long it takes.
#include "prebuilt/walk.h"

#include <string.h>

// These are rough times in nanoseconds on one core. They only decide when a tuned loop is worth compiling.
static const double KERNEL_PACE = 2, PRODUCT_PACE = 0.008, MATVEC_PACE = 0.04; // the last two for each byte of a sum
static const double OPERATION_PACE = 0.02, BYTE_PACE = 0.02, FOLD_PACE = 0.25, SCAN_PACE = 2;

static bool find_kernel(const char *name, PrebuiltPart *found) {
    const ndt_module_info *library = described_library();
    found->loop.pace = KERNEL_PACE;
    found->module.op_count = 0, found->module.function_count = 1;
    for (int i = 0; i < library->function_count; i++) {
        found->module.functions = &library->functions[i];
        if (!strcmp(library->functions[i].name, name)) return true;
    }
    return false;
}

static int instance_of_copy(ndt_dtype dtype) {
    const ndt_op_info *copy = described_library()->ops;
    while (strcmp(copy->name, "copy") != 0) copy++;
    int instance = 0;
    while (*ndt_op_instance(copy, instance) != dtype) instance++;
    return instance;
}

static void prepare_map(PrebuiltLoop *loop, const ndt_op_info *op, int instance) {
    loop->run = run_map;
    loop->only_copies = !strcmp(op->name, "copy");
    if (loop->only_copies) loop->own[1] = loop->held[1];
    loop->step =
        loop->only_copies ? copies.convert[loop->own[0]][loop->own[1]] : find_step(op->name, instance, NDT_LOOP_ROWS);
    for (int k = 0; k < loop->count; k++)
        loop->pace += BYTE_PACE * (ndt_dtypes[loop->held[k]].size + 4 * (loop->held[k] != loop->own[k]));
}

static void prepare_reduction(PrebuiltLoop *loop, const ndt_op_info *op, int instance) {
    ndt_form form = ndt_loop_form(loop->kind);
    loop->step = find_step(op->name, instance, form == NDT_SPREADS ? NDT_LOOP_SPREAD_ROWS : NDT_LOOP_REDUCE_ROWS);
    loop->run = form == NDT_SPREADS ? run_spread : run_reduction;
    if (form == NDT_SCANS) loop->run = run_scan;
    loop->pace = 2 * loop->pace + (form == NDT_SCANS ? SCAN_PACE : FOLD_PACE);
    for (int stage = 0; stage < NDT_STAGE_COUNT; stage++) {
        int64_t sizes[2] = {0};
        loop->step(&(ndt_step){.action = NDT_DESCRIBE, .stage = stage, .results = (intptr_t)sizes});
        loop->state_bytes[stage] = (int)sizes[0];
        loop->result_bytes = (int)greater(loop->result_bytes, sizes[1]);
    }
}

// The dtypes are those of `Promoted` and `Sum` in stdlib/_products/plan.py.
static void prepare_product(PrebuiltLoop *loop, const ndt_part *part) {
    int promoted = part->kind / NDT_FIRST_VARIANT / NDT_FIRST_DTYPE;
    memcpy(loop->factors, part->dtypes, (size_t)loop->factor_count);
    loop->promoted = promoted ? (uint8_t)promoted : part->dtypes[0];
    bool is_wide = ndt_dtypes[loop->promoted].size == 8;
    if (ndt_dtypes[loop->promoted].kind == 'f')
        loop->summed = is_wide ? NDT_F64 : NDT_F32;
    else
        loop->summed = is_wide ? NDT_U64 : NDT_U32;
    loop->multiply = find_step("copy", instance_of_copy(loop->summed), loop->kind);
    loop->run = run_product;
    loop->pace = (loop->kind == NDT_LOOP_MATVEC ? MATVEC_PACE : PRODUCT_PACE) * ndt_dtypes[loop->summed].size;
}

static bool find_loop(const ndt_part *part, PrebuiltPart *found) {
    ndt_module_info *module = &found->module;
    const ndt_op_info *end = module->ops + module->op_count;
    while (module->ops < end && strcmp(module->ops->name, part->name) != 0) module->ops++, module->reductions++;
    if (module->ops == end) return false;

    const ndt_op_info *op = module->ops;
    PrebuiltLoop *loop = &found->loop;
    *loop = (PrebuiltLoop){
        .pace = OPERATION_PACE * op->cost,
        .input_count = op->input_count,
        .count = op->input_count + op->output_count,
        .kind = part->kind % NDT_FIRST_VARIANT,
        .reduction = *module->reductions,
    };
    loop->factor_count = part->operand_count - loop->count + 1;
    for (int k = 0; k < loop->count; k++) {
        loop->held[k] = part->dtypes[k + loop->factor_count - 1];
        loop->own[k] = ndt_op_instance(op, part->instance)[k < op->input_count ? k : k + op->option_count];
    }
    // The prebuilt library has no steps for complex numbers, so their loops are compiled.
    bool has_complex = false;
    for (int k = 0; k < loop->count; k++) has_complex |= ndt_is_complex(loop->held[k]) || ndt_is_complex(loop->own[k]);
    if (has_complex) return false;
    (loop->reduction.element_count ? prepare_reduction : prepare_map)(loop, op, part->instance);
    if (ndt_loop_form(loop->kind) == NDT_MULTIPLIES) prepare_product(loop, part);

    memcpy(found->dtypes, part->dtypes, sizeof found->dtypes);
    found->listed = (ndt_loop_info){0, part->instance, part->kind, found->dtypes, (void (*)(void))loop->step};
    module->function_count = 0, module->op_count = module->loop_count = 1;
    module->loops = &found->listed;
    return true;
}

bool find_prebuilt(const ndt_part *part, PrebuiltPart *found) {
    *found = (PrebuiltPart){.module = *described_library()};
    return part->operand_count ? find_loop(part, found) : find_kernel(part->name, found);
}
