// What every stage shares: the arena, the sources, the diagnostics, and the way out after an error.
//
// A stage reports an error with fail_at, which unwinds to the nearest `attempt`. All memory is the arena's, so
// unwinding leaks none; code that holds another resource runs its work under an `attempt` of its own.
#ifndef NDTC_CONTEXT_H
#define NDTC_CONTEXT_H

#include "base/arena.h"

#include <setjmp.h>

typedef __int128 BigInt; // A compile-time integer, which can hold every i64 and u64, and their sums.

typedef struct {
    const char *path; // as the user would type it; for diagnostics only
    const char *name; // relative to the file being compiled; this is what reaches generated code
    const char *text; // UTF-8, lines ended by \n
    uint32_t length;
    VEC(uint32_t) line_starts;
    bool is_library; // whether it is ndt's own code, which tests its own arguments and is compiled as it is written
    bool is_private; // whether it is a file of the library that is not for users: the loops and the products
} Source;

typedef struct {
    const Source *source; // NULL for a fault that has no place in a source
    uint32_t start, end;
} Span;

#define NO_SPAN ((Span){0})

typedef struct Diagnostic {
    Span span;
    const char *message;
    const char *help;              // may be NULL
    const struct Diagnostic *note; // the chain of instances, outermost first
} Diagnostic;

typedef VEC(Diagnostic) Diagnostics;

typedef struct Context {
    Arena arena; // comes first, so that the arena's `exhausted` hook can find the context
    Diagnostics diagnostics;
    bool out_of_memory;
    Span latest; // the source that was last worked on, for an error that has no place of its own
    jmp_buf *recovery;
    uintptr_t stack_base;
    int tokens; // how many have been read so far from a file and its imports
    Map types;  // the types that ir/types.c has interned
    // Whether other work goes on beside this build, so that its compiler must be killed if the process ends.
    bool is_side_job;
    const char *build_folder; // what is then removed too; may be NULL
} Context;

void context_init(Context *cx);
void context_free(Context *cx);

// Runs `step` and says whether it finished. Running out of memory passes through all but the outermost attempt.
bool attempt(Context *cx, void (*step)(void *), void *data);
// Does the same, but returns even if memory ran out. It is for a caller that must release something before it unwinds.
bool attempt_all(Context *cx, void (*step)(void *), void *data);

// Leaves the current attempt with no new diagnostic.
_Noreturn void unwind(Context *cx);
_Noreturn PRINTF_LIKE(3, 4) void fail_at(Context *cx, Span span, const char *format, ...);
_Noreturn PRINTF_LIKE(4, 5) void fail_with_help(Context *cx, Span span, const char *help, const char *format, ...);
// Records an error and carries on.
PRINTF_LIKE(3, 4) void report_at(Context *cx, Span span, const char *format, ...);
PRINTF_LIKE(4, 5) void report_with_help(Context *cx, Span span, const char *help, const char *format, ...);
// Adds a note to the front of the chain of every diagnostic from position `first` on.
void note_diagnostics(Context *cx, int first, Span span, const char *message);

// Every unbounded recursion calls this, and so ends in an error before the stack does.
void guard_stack(Context *cx, Span span);

Source *source_new(Context *cx, const char *path, const char *name, const char *text, size_t length);
Source *library_source(Context *cx, const char *name, const char *text);
// Returns the line on which the span starts, counting from 1.
int span_line(Span span);
const char *span_text(Context *cx, Span span);

#endif
