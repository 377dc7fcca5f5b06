// Runs the transformations on a program.
#include "transform/passes.h"

// A compiled function that an export calls is emitted in the form that the export needs, and not a second time.
static void drop_called_roots(Context *cx, Program *program) {
    Functions exported = {0}, kept = {0};
    Map called = {0};
    EACH(export, program->exports) PUSH(&cx->arena, exported, export.function);
    EACH(function, ir_reachable(cx, exported)) map_set_at(&cx->arena, &called, function, function);
    EACH(function, program->functions)
        if (!map_get_at(&called, function)) PUSH(&cx->arena, kept, function);
    program->functions = kept;
}

void transform_program(Context *cx, Program *program) {
    if (cx->diagnostics.count) unwind(cx);
    if (program->functions.count) drop_called_roots(cx, program);
    Map copies = {0};
    for (int i = 0; i < program->exports.count; i++) guard_export(cx, &program->exports.items[i], &copies);
}
