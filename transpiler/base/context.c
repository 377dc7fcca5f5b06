#include "base/context.h"

#define MEMORY_LIMIT ((size_t)768 << 20)
#define STACK_LIMIT ((uintptr_t)3 << 20)

static void out_of_memory(Arena *arena) {
    Context *cx = (Context *)arena;
    cx->out_of_memory = true;
    unwind(cx);
}

void context_init(Context *cx) {
    *cx = (Context){.arena = {.limit = MEMORY_LIMIT, .exhausted = out_of_memory}};
    cx->stack_base = (uintptr_t)__builtin_frame_address(0);
}

void context_free(Context *cx) {
    arena_free(&cx->arena);
}

bool attempt_all(Context *cx, void (*step)(void *), void *data) {
    jmp_buf here, *outer = cx->recovery;
    cx->recovery = &here;
    if (setjmp(here)) {
        cx->recovery = outer;
        return false;
    }
    step(data);
    cx->recovery = outer;
    return true;
}

bool attempt(Context *cx, void (*step)(void *), void *data) {
    bool finished = attempt_all(cx, step, data);
    if (cx->out_of_memory && cx->recovery) unwind(cx);
    return finished;
}

void unwind(Context *cx) {
    longjmp(*cx->recovery, 1);
}

static void record(Context *cx, Span span, const char *help, const char *format, va_list args) {
    Text message = {&cx->arena};
    text_vformat(&message, format, args);
    PUSH(&cx->arena, cx->diagnostics, {.span = span, .message = text_string(&message), .help = help});
}

void report_at(Context *cx, Span span, const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(cx, span, NULL, format, args);
    va_end(args);
}

void report_with_help(Context *cx, Span span, const char *help, const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(cx, span, help, format, args);
    va_end(args);
}

void fail_at(Context *cx, Span span, const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(cx, span, NULL, format, args);
    va_end(args);
    unwind(cx);
}

void fail_with_help(Context *cx, Span span, const char *help, const char *format, ...) {
    va_list args;
    va_start(args, format);
    record(cx, span, help, format, args);
    va_end(args);
    unwind(cx);
}

void note_diagnostics(Context *cx, int first, Span span, const char *message) {
    for (int i = first; i < cx->diagnostics.count; i++) {
        Diagnostic *note = NEW(&cx->arena, Diagnostic);
        *note = (Diagnostic){.span = span, .message = message, .note = cx->diagnostics.items[i].note};
        cx->diagnostics.items[i].note = note;
    }
}

void guard_stack(Context *cx, Span span) {
    cx->latest = span;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    if (here < cx->stack_base && cx->stack_base - here > STACK_LIMIT) fail_at(cx, span, "this is nested too deeply");
}

Source *source_new(Context *cx, const char *path, const char *name, const char *text, size_t length) {
    Source *source = NEW(&cx->arena, Source);
    *source = (Source){.path = path, .name = name, .text = text, .length = (uint32_t)length};
    for (size_t i = 0; i < length; i++) source->line_starts.capacity += text[i] == '\n';
    source->line_starts.items = NEW_ARRAY(&cx->arena, uint32_t, source->line_starts.capacity);
    PUSH(&cx->arena, source->line_starts, 0);
    for (uint32_t i = 0; i + 1 < length; i++)
        if (text[i] == '\n') PUSH(&cx->arena, source->line_starts, i + 1);
    return source;
}

Source *library_source(Context *cx, const char *name, const char *text) {
    Source *source = source_new(cx, name, name, text, strlen(text));
    source->is_library = !same_text(name, "ndt/random.py"); // its generator is a dataclass, shared as the user's are
    source->is_private = starts_with(name, "ndt/_");
    return source;
}

int span_line(Span span) {
    int low = 0, high = span.source->line_starts.count;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        if (span.source->line_starts.items[middle] <= span.start)
            low = middle;
        else
            high = middle;
    }
    return low + 1;
}

const char *span_text(Context *cx, Span span) {
    return arena_string(&cx->arena, span.source->text + span.start, span.end - span.start);
}
