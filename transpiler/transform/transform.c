// Runs the transformations on a checked program, in this order: dataclass sharing, the fusion of operations on arrays,
// repeated subexpressions, accurate sums, reductions, races, the guards that stand for checks, and the scheduling of
// loops. It then verifies the result.
#include "transform/passes.h"

// Drops each root that an export calls, so that it is emitted only in the form that the export needs.
static void drop_called_roots(Context *cx, Program *program) {
    Functions exported = {0}, kept = {0};
    Map called = {0};
    EACH(export, program->exports) PUSH(&cx->arena, exported, export.function);
    EACH(function, ir_reachable(cx, exported)) map_set_at(&cx->arena, &called, function, function);
    EACH(function, program->functions)
        if (!map_get_at(&called, function)) PUSH(&cx->arena, kept, function);
    program->functions = kept;
}

static Functions roots_of(Context *cx, const Program *program) {
    Functions roots = {0};
    EACH(export, program->exports) PUSH(&cx->arena, roots, export.function);
    EACH(export, program->exports)
        if (export.as_written) PUSH(&cx->arena, roots, export.as_written);
    EACH(function, program->functions) PUSH(&cx->arena, roots, function);
    EACH(op, program->ops)
        EACH(instance, op.instances) PUSH(&cx->arena, roots, instance);
    return roots;
}

// Works out the effects of recursive functions afresh. While one was being checked, its calls of itself had to be taken
// to write memory.
static void summarize_recursion(Context *cx, Functions roots) {
    Functions recursive = {0};
    EACH(function, ir_reachable(cx, roots))
        if (function->effects & EFFECT_RECURSES) PUSH(&cx->arena, recursive, function);
    EACH(function, recursive) function->effects &= ~(unsigned)EFFECT_WRITES;
    ir_summarize_all(cx, recursive);
}

void transform_program(Context *cx, Program *program) {
    Functions roots = roots_of(cx, program);
    int errors = cx->diagnostics.count;
    EACH(root, roots)
        if (errors && root->effects & EFFECT_RECURSES) unwind(cx); // it may call a function that has not been checked

    if (program->changes_fields) {
        export_changed_arguments(cx, program);
        share_dataclasses(cx, roots = roots_of(cx, program));
    }
    if (cx->diagnostics.count > errors) unwind(cx);

    summarize_recursion(cx, roots);
    flatten_arguments(cx, program);
    Assumptions *assumed = NEW_ARRAY(&cx->arena, Assumptions, program->exports.count);
    fuse_arrays(cx, program, assumed);
    roots = roots_of(cx, program);
    bool has_prange = false;
    EACH(root, roots) has_prange |= root->effects & EFFECT_PARALLEL;
    EACH(function, ir_reachable(cx, roots)) {
        if (has_prange && !ir_is_library(function)) merge_repeats(cx, function);
        mark_terms(cx, function);
        find_reductions(cx, function);
        if (!function->no_check && !ir_is_library(function)) check_narrowed_reductions(cx, function);
    }
    if (has_prange) ir_summarize_all(cx, ir_reachable(cx, roots));
    remove_races(cx, program, roots);
    if (cx->diagnostics.count) unwind(cx);

    if (program->functions.count) drop_called_roots(cx, program);
    Map copies = {0};
    for (int i = 0; i < program->exports.count; i++) {
        guard_export(cx, &program->exports.items[i], &copies);
        schedule_export(cx, program, &program->exports.items[i], assumed[i]);
    }

    program->stage = STAGE_TRANSFORMED;
    EACH(function, ir_reachable(cx, ir_roots(cx, program))) ir_verify(cx, function, STAGE_TRANSFORMED);
}
