// A Choice: the set of one file's parts that are to be built, in the order in which they were first chosen.
//
// Two parts are the same if a record would spell them alike. For example, naming the op `negative` and giving a record
// with the line "cpu ndt_ops negative rows f32 f32,f32" both choose that loop, and it is built once.
#include "bundle/internal.h"

Choice begin_choice(const Precompile *task, Request file) {
    file.wanted.kind = WANT_NO_LOOPS;
    file.content = read_kernel_file(task->cx, &file);
    return (Choice){.task = task, .file = file, .program = check_kernel_file(task->cx, &file, file.content).program};
}

const Op *op_named(const Program *program, const char *name) {
    for (int i = 0; i < program->ops.count; i++)
        if (same_text(program->ops.items[i].info.name, name)) return &program->ops.items[i];
    return NULL;
}

ndt_line show_part(const Program *program, const char *module, const ndt_part *part) {
    return ndt_show_part(module, part->operand_count ? &op_named(program, part->name)->info : NULL, part);
}

void choose_part(Choice *c, ndt_part part) {
    Arena *arena = &c->task->cx->arena;
    ndt_line line = show_part(c->program, "", &part);
    if (map_get(&c->chosen, line.text)) return;
    map_set(arena, &c->chosen, arena_format(arena, "%s", line.text), c);
    PUSH(arena, c->parts, part);
}
