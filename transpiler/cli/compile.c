// check, emit and build.
#include "cli/cli.h"
#include "lower/lower.h"

#include <errno.h>
#include <stdio.h>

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

static void write_file(Context *cx, const char *path, Bytes content, mode_t mode) {
    if (!make_directories(&cx->arena, path_directory(&cx->arena, path), 0777) ||
        !file_replace(path, content.data, content.length, mode))
        fail_at(cx, NO_SPAN, "cannot write %s: %s", path, strerror(errno));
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

static void add_make_path(Text *text, const char *path) {
    for (; *path; path++) text_format(text, strchr(" \t#:", *path) ? "\\%c" : *path == '$' ? "$%c" : "%c", *path);
}

void command_build(Invocation *in) {
    Arena *arena = &in->cx->arena;
    Built built = build_module(in->cx, &in->request);
    const char *target = built.path;
    if (in->output) {
        target = path_join(arena, in->output, arena_format(arena, "lib%s.so", built.name));
        write_file(in->cx, target, built.library, 0777);
        write_text(in, built.name, ".h", built.header);
        if (built.temporary) remove_tree(built.temporary);
    }
    if (in->depfile) {
        Text rule = {arena};
        add_make_path(&rule, target);
        text_add_char(&rule, ':');
        EACH(path, built.dependencies) {
            text_add_char(&rule, ' ');
            add_make_path(&rule, path);
        }
        text_add_char(&rule, '\n');
        write_file(in->cx, in->depfile, (Bytes){rule.data, rule.length}, 0666);
    }
    puts(built.temporary ? target : built.path);
}
