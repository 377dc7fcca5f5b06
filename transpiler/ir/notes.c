// Keeps what each stage has to say of the user's loops, and prints it for `ndtc explain`.
//
//     blur.py:7: for j in range(1, m - 1)
//         independent: No iteration touches what another writes, so it runs as a prange.
//         simd: It runs in vector lanes where the arrays' last strides are 1.
#include "ir/ir.h"

#include <stdlib.h>

void note_loop(Context *cx, Program *program, Span loop, NoteKind kind, const char *help, const char *format, ...) {
    if (program->is_quiet || !loop.source || loop.source->is_library) return;
    Text text = {&cx->arena};
    va_list args;
    va_start(args, format);
    text_vformat(&text, format, args);
    va_end(args);
    PUSH(&cx->arena, program->notes, {loop, kind, text_string(&text), help});
}

void note_unrolled(Context *cx, Program *program, const Stmt *loop) {
    note_loop(cx, program, loop->span, NOTE_UNROLLED, NULL, "It is short, and the C compiler writes it out.");
}

void forget_notes(Program *program, Span loop, NoteKind kind) {
    if (program->is_quiet) return;
    int kept = 0;
    EACH(note, program->notes)
        if (note.kind != kind || note.loop.source != loop.source || note.loop.start != loop.start)
            program->notes.items[kept++] = note;
    program->notes.count = kept;
}

typedef struct {
    const Note *note;
    int line;
} Entry;

static bool is_same_loop(const Entry *a, const Entry *b) {
    return a->note->loop.source == b->note->loop.source && a->line == b->line;
}

// Notes of one kind keep the order in which they were made.
static int compare_entries(const void *first, const void *second) {
    const Entry *a = first, *b = second;
    int by_file = strcmp(a->note->loop.source->name, b->note->loop.source->name);
    if (by_file) return by_file;
    if (a->line != b->line) return a->line - b->line;
    if (a->note->kind != b->note->kind) return (int)a->note->kind - (int)b->note->kind;
    return (int)(a->note - b->note);
}

static void add_heading(Text *out, const Entry *entry) {
    const Source *source = entry->note->loop.source;
    const char *text = source->text + source->line_starts.items[entry->line - 1];
    text += strspn(text, " \t");
    text_format(out, "%s:%d: %.*s\n", source->name, entry->line, (int)strcspn(text, "\n"), text);
}

const char *explain_loops(Context *cx, const Program *program) {
    static const char *const words[] = {
#define X(kind, word) #word,
        NOTE_KINDS(X)
#undef X
    };
    int count = program->notes.count;
    Entry *entries = NEW_ARRAY(&cx->arena, Entry, count + 1);
    for (int i = 0; i < count; i++)
        entries[i] = (Entry){&program->notes.items[i], span_line(program->notes.items[i].loop)};
    qsort(entries, (size_t)count, sizeof *entries, compare_entries);

    // A loop is noted once for each instance and each version of it, and the first note of a kind speaks for them all.
    Text out = {&cx->arena};
    bool is_tiled = false;
    for (int i = 0; i < count; i++) {
        const Note *note = entries[i].note;
        bool is_new_loop = !i || !is_same_loop(&entries[i - 1], &entries[i]);
        if (is_new_loop) add_heading(&out, &entries[i]);
        if (!is_new_loop && entries[i - 1].note->kind == note->kind) continue;
        is_tiled = note->kind == NOTE_TILED || (is_tiled && !is_new_loop);
        // A product loses nothing by its order, and its depth is not written out.
        if (is_tiled && (note->kind == NOTE_SERIAL || note->kind == NOTE_UNROLLED)) continue;
        text_format(&out, "    %s: %s\n", words[note->kind], note->text);
        if (note->help) text_format(&out, "        help: %s\n", note->help);
    }
    return text_string(&out);
}
