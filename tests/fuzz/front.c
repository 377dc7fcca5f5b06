// The compiler, from bytes to C or CUDA. It must finish or give an error that has a place and is not an internal one.
//
// A line `#file NAME` in the input starts a file that imports can find. They see no other: the linker sends the
// compiler's reads here.
#include "base/diagnostics.h"
#include "check/check.h"
#include "emit/emit.h"
#include "lower/lower.h"
#include "syntax/syntax.h"
#include "target.h"
#include "transform/transform.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

// Far below the real limits, so that an endless loop costs the fuzzer little.
enum { STEPS = 30000, MEMORY = 16 << 20 };

static Bytes input;

static const char *find_in_input(const char *from, const char *text) {
    return memmem(from, (size_t)(input.data + input.length - from), text, strlen(text));
}

static Bytes file_from(Arena *arena, const char *start) {
    const char *end = find_in_input(start, "\n#file ");
    size_t length = (size_t)((end ? end : input.data + input.length) - start);
    return (Bytes){arena_string(arena, start, length), length};
}

Bytes __wrap_file_read(Arena *arena, const char *path, size_t limit) {
    (void)limit;
    const char *header = arena_format(arena, "\n#file %s\n", path), *found = find_in_input(input.data, header);
    errno = ENOENT;
    return found ? file_from(arena, found + strlen(header)) : (Bytes){0};
}

bool __wrap_file_exists(const char *path) {
    char folder[256];
    snprintf(folder, sizeof folder, "\n#file %s/", path);
    return same_text(path, ".") || find_in_input(input.data, folder);
}

static void compile(void *data) {
    Context *cx = data;
    Evaluator *ev = evaluator_new(cx, (Strings){(const char *[]){"."}, 1, 1});
    ev->steps_left = STEPS;
    ev->machine.vector_bytes = 32;
    eval_main(ev, "main", syntax_decode(cx, "main.py", "main.py", file_from(&cx->arena, input.data)));
    Options options = {.no_check = input.length & 2, .debug = input.length & 4};
    options.target = input.length & 1 ? NDT_CUDA : NDT_CPU;
    Program *program = check_program(ev, options, (Wanted){WANT_FAULTS}, drop_impossible_failures);
    transform_program(cx, program);
    lower_program(cx, program);
    emit_program(cx, program);
}

static void judge_errors(void *data) {
    Context *cx = data;
    cx->arena.limit *= 2;
    const char *report = diagnostics_render(cx, false);
    bool sound = cx->diagnostics.count || cx->out_of_memory;
    EACH(error, cx->diagnostics) sound &= error.span.source && !starts_with(error.message, "internal error");
    if (sound) return;
    fprintf(stderr, "the compiler failed with no error, with an internal one, or with one that has no place:\n%s",
            report);
    abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input = (Bytes){(const char *)data, size};
    Context cx;
    context_init(&cx);
    cx.arena.limit = MEMORY;
    if (!attempt(&cx, compile, &cx)) attempt(&cx, judge_errors, &cx);
    context_free(&cx);
    return 0;
}
