// Traces a compiler's complaints back to the kernel file.
//
//     module.cu(212): error: identifier "f" is undefined      becomes      an error at the line that calls f
#include "build/complaints.h"
#include "base/files.h"

#include <stdlib.h>
#include <sys/wait.h>

static bool quotes(const char *line, const char *name) {
    for (const char *at = line; (at = strstr(at + 1, name));)
        if (strchr("'`\"", at[-1]) && strchr("'\" ", at[strlen(name)])) return true;
    return false;
}

static Span span_of_complaint(const Failure *failure, const char *line) {
    const Emitted *emitted = failure->emitted;
    size_t length = strlen(failure->source);
    Span span = NO_SPAN;
    bool in_function = false;
    if (starts_with(line, failure->source) && line[length] && strchr(":(", line[length])) {
        long row = strtol(line + length + 1, NULL, 10) - emitted->first_line;
        if (row >= 0 && row < emitted->lines.count) span = emitted->lines.items[row];
        in_function = span.source;
        if (row < 0) span = failure->program->includes_span;
    }
    EACH(entry, emitted->foreign.entries) {
        Span use = ((const Expr *)entry.value)->span;
        if (quotes(line, entry.key) &&
            (!in_function || (span.source == use.source && span_line(span) == span_line(use))))
            return use;
    }
    return span;
}

// ptxas counts the lines of a file that nobody sees, but quotes the word that it stopped at.
static Span span_of_ptx(const Failure *failure, const char *complaint) {
    const char *quote = strchr(complaint, '\''),
               *word = quote ? arena_string(&failure->cx->arena, quote + 1, strcspn(quote + 1, "'")) : "";
    EACH(stmt, failure->emitted->assembly)
        if (strstr(stmt->assembly.text, word)) return stmt->span;
    return failure->emitted->assembly.items[0]->span;
}

_Noreturn void report_failure(const Failure *failure) {
    Context *cx = failure->cx;
    const char *compiler = failure->compiler, *output = failure->output;
    int status = failure->status;
    int before = cx->diagnostics.count;
    for (const char *at = output; *at; at += *at == '\n') {
        const char *line = arena_string(&failure->cx->arena, at, strcspn(at, "\n"));
        const char *error = strstr(line, "error: "), *undefined = strstr(line, "undefined reference");
        Span span = error || undefined ? span_of_complaint(failure, line) : NO_SPAN;
        if (span.source) report_at(cx, span, "%s: %s", compiler, undefined ? undefined : error + 7);
        const char *assembler =
            starts_with(line, "ptxas ") && strstr(line, "; ") ? strstr(strstr(line, "; "), ": ") : NULL;
        if (assembler && failure->emitted->assembly.count)
            report_at(cx, span_of_ptx(failure, assembler + 2), "ptxas%s", assembler);
        at += strlen(line);
    }
    if (cx->diagnostics.count > before) unwind(cx);

    // What is left has no place in the kernel file, such as a crash. CUDA 13.0 crashes on a loop that adds its counter
    // to a variable and then breaks on that variable's lowest bit, whatever wrote the CUDA. ndtc has no way round that,
    // and only reports it.
    if (WIFSIGNALED(status))
        fail_at(cx, NO_SPAN, "the compiler %s was killed (%s)", compiler, strsignal(WTERMSIG(status)));
    size_t length = strlen(output);
    int shown = length > 4000 ? 4000 : (int)length - (length > 0); // without the last newline
    fail_at(cx, NO_SPAN, "the compiler %s could not build %s (status %d)%s%.*s", compiler,
            failure->program->source->path, WEXITSTATUS(status), length ? ":\n" : "", shown, output);
}
