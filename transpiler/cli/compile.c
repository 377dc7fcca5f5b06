// check, emit and build.
#include "cli/cli.h"
#include "lower/lower.h"

#include <stdio.h>

// The object file of runtime/python, which holds libndt.
extern const char PYTHON_BINDING[];
extern const unsigned PYTHON_BINDING_SIZE;

static Program *checked_program(const Invocation *in) {
    return check_kernel_file(in->cx, &in->request, read_kernel_file(in->cx, &in->request)).program;
}

// Lowering finds the errors that depend on the target.
static void check_one(void *data) {
    const Invocation *in = data;
    lower_program(in->cx, checked_program(in));
}

void command_check(Invocation *in) {
    bool sound = true;
    in->request.wanted.kind = WANT_FAULTS;
    EACH(path, in->words) {
        in->request.path = path;
        sound &= attempt(in->cx, check_one, in);
    }
    if (!sound) unwind(in->cx);
}

static void write_text(const Invocation *in, const char *name, const char *suffix, const char *text) {
    Arena *arena = &in->cx->arena;
    write_file(in->cx, path_join(arena, in->output, arena_format(arena, "%s%s", name, suffix)),
               (Bytes){text, strlen(text)}, 0666);
}

void command_emit(Invocation *in) {
    Program *program = checked_program(in);
    if (in->dump_ir) {
        fputs(ir_dump(in->cx, program), stdout);
        return;
    }
    lower_program(in->cx, program);
    Emitted emitted = emit_program(in->cx, program);
    if (!in->output) {
        fputs(emitted.source, stdout);
        return;
    }
    write_text(in, emitted.name, program->options.target == NDT_CUDA ? ".cu" : ".c", emitted.source);
    write_text(in, emitted.name, ".h", emitted.header);
}

static void request_binding(Invocation *in) {
    if (!PYTHON_BINDING_SIZE)
        fail_with_help(in->cx, NO_SPAN, "install python3-dev for Python 3.11 or later, and build ndtc again",
                       "this ndtc was built without Python's headers, so it cannot bind to Python");
    in->request.python_binding = (Bytes){PYTHON_BINDING, PYTHON_BINDING_SIZE};
    if (!in->output) in->output = ".";
}

void command_build(Invocation *in) {
    Arena *arena = &in->cx->arena;
    if (in->binds) request_binding(in);
    Built built = build_module(in->cx, &in->request);
    const char *target = built.path;
    if (in->output) {
        target = path_join(arena, in->output, arena_format(arena, in->binds ? "%s.abi3.so" : "lib%s.so", built.name));
        write_file(in->cx, target, built.library, 0777);
        write_text(in, built.name, in->binds ? ".pyi" : ".h", built.header);
        if (built.temporary) remove_tree(built.temporary);
    }
    write_depfile(in, target, built.dependencies);
    puts(built.temporary || in->binds ? target : built.path);
}
