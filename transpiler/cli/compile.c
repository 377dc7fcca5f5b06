// The commands check, emit, explain and build.
#include "cli/cli.h"
#include "lower/lower.h"
#include "runtime/base/memory.h"

#include <stdio.h>

// The object file that makes a module a Python extension. It holds python/binding and libndt.
extern const char PYTHON_BINDING[];
extern const unsigned PYTHON_BINDING_SIZE;

static Program *checked_program(const Invocation *in) {
    return check_kernel_file(in->cx, &in->request, read_kernel_file(in->cx, &in->request)).program;
}

// Checks the whole file, or what a call needs if one follows the file on the command line.
static Program *program_or_callee(Invocation *in) {
    if (in->words.count == 1) return checked_program(in);
    Argument *args = NEW_ARRAY(&in->cx->arena, Argument, in->words.count);
    read_call(in, evaluator_new(in->cx, (Strings){0}), args);
    for (int i = 0; i < in->words.count; i++) {
        ndt_host_free(args[i].view.data);
        ndt_free(args[i].stored.fields);
    }
    Checked checked = check_kernel_file(in->cx, &in->request, read_kernel_file(in->cx, &in->request));
    select_exports(in->cx, &in->request, &checked);
    return checked.program;
}

// Lowering finds the errors that depend on the target.
static void check_one(void *data) {
    const Invocation *in = data;
    lower_program(in->cx, checked_program(in));
}

// Checks the file with memory of its own, so that many files do not add up to the limit. It reports nothing.
static bool is_faultless(Invocation in) {
    Context own;
    context_init(in.cx = &own);
    bool is_clean = attempt(&own, check_one, &in) && !own.diagnostics.count;
    context_free(&own);
    return is_clean;
}

void command_check(Invocation *in) {
    bool sound = true;
    in->request.wanted.kind = WANT_FAULTS;
    in->request.wanted.skips_open = true;
    EACH(path, in->words) {
        in->request.path = path;
        if (in->words.count == 1 || !is_faultless(*in)) sound &= attempt(in->cx, check_one, in);
    }
    if (!sound) unwind(in->cx);
}

static const char *claim(const Invocation *in, const char *form, const char *name, OutputKind kind) {
    const char *path = path_join(&in->cx->arena, in->output, arena_format(&in->cx->arena, form, name));
    claim_output(in->cx, path, kind);
    return path;
}

static void write_text(const Invocation *in, const char *path, const char *text) {
    write_file(in->cx, path, (Bytes){text, strlen(text)}, 0666);
}

void command_emit(Invocation *in) {
    Program *program = program_or_callee(in);
    if (!in->dump_ir || in->dumps_lowered) lower_program(in->cx, program);
    if (in->dump_ir) {
        fputs(ir_dump(in->cx, program), stdout);
        return;
    }
    Emitted emitted = emit_program(in->cx, program);
    if (!in->output) {
        fputs(emitted.source, stdout);
        return;
    }
    const char *header = claim(in, "%s.h", emitted.name, OUTPUT_SOURCE);
    write_text(in, claim(in, program->options.target == NDT_CUDA ? "%s.cu" : "%s.c", emitted.name, OUTPUT_SOURCE),
               emitted.source);
    write_text(in, header, emitted.header);
}

void command_explain(Invocation *in) {
    Program *program = program_or_callee(in);
    lower_program(in->cx, program);
    fputs(explain_loops(in->cx, program), stdout);
}

static void request_binding(Invocation *in) {
    if (!PYTHON_BINDING_SIZE)
        fail_with_help(in->cx, NO_SPAN, "install python3-dev for Python 3.11 or later, and build ndtc again",
                       "this ndtc was built without Python's headers, so it cannot bind to Python");
    in->request.python_binding = (Bytes){PYTHON_BINDING, PYTHON_BINDING_SIZE};
    if (!in->output) in->output = ".";
}

void command_build(Invocation *in) {
    if (in->binds) request_binding(in);
    in->request.has_soname = in->output && !in->binds;
    Built built = build_module(in->cx, &in->request);
    if (in->output && built.temporary) remove_tree(built.temporary);
    const char *target = built.path;
    if (in->output) target = claim(in, in->binds ? "%s.abi3.so" : "lib%s.so", built.name, OUTPUT_LIBRARY);
    const char *rule = prepare_depfile(in->cx, in->depfile, target, built.dependencies);
    if (in->output) {
        const char *header = claim(in, in->binds ? "%s.pyi" : "%s.h", built.name, OUTPUT_SOURCE);
        write_file(in->cx, target, built.library, 0777);
        write_text(in, header, built.header);
    }
    write_depfile(in->cx, in->depfile, rule);
    puts(built.temporary || in->binds ? target : built.path);
}
