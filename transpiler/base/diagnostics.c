#include "base/diagnostics.h"
#include "base/unicode.h"

#include <ctype.h>
#include <utf8proc.h>

enum { MOST_ERRORS = 20, MOST_NOTES = 8, EXCERPT_MARGIN = 120, LONGEST_SUGGESTION = 64 };

// Appends `fill` once for each column that the text from `first` up to `last` takes on a terminal.
static void add_columns(Text *out, const char *text, uint32_t first, uint32_t last, char fill) {
    for (uint32_t i = first; i < last; i++) {
        int32_t code_point = 0;
        if (continues_character(text[i])) continue;
        int columns = read_code_point(text + i, &code_point) > 1 ? utf8proc_charwidth(code_point) : 1;
        while (columns--) text_add_char(out, text[i] == '\t' && fill == ' ' ? '\t' : fill);
    }
}

static void add_excerpt(Text *out, Span span, uint32_t first, bool color) {
    const char *text = span.source->text;
    uint32_t last = span.start;
    if (span.start - first > EXCERPT_MARGIN) first = span.start - EXCERPT_MARGIN;
    while (first < span.start && continues_character(text[first])) first++;
    while (last < span.source->length && text[last] != '\n' &&
           (last - span.start < EXCERPT_MARGIN || continues_character(text[last])))
        last++;
    text_add(out, "    ");
    for (uint32_t i = first; i < last; i++)
        text_append(out, iscntrl((unsigned char)text[i]) && text[i] != '\t' ? " " : &text[i], 1);
    text_add(out, "\n    ");
    add_columns(out, text, first, span.start, ' ');
    text_add(out, color ? "\033[1;32m" : "");
    size_t caret = out->length;
    add_columns(out, text, span.start, span.end < last ? span.end : last, '~');
    if (out->length == caret) text_add_char(out, '~');
    out->data[caret] = '^';
    text_add(out, color ? "\033[0m\n" : "\n");
}

static void add_message(Text *out, const Diagnostic *diagnostic, const char *label, bool color) {
    Span span = diagnostic->span;
    if (!span.source) {
        text_format(out, "ndtc: %s: %s\n", label, diagnostic->message);
        return;
    }
    int line = span_line(span), column = 1;
    uint32_t line_start = span.source->line_starts.items[line - 1];
    for (uint32_t i = line_start; i < span.start; i++) column += !continues_character(span.source->text[i]);
    text_format(out, "%s:%d:%d: %s: %s\n", span.source->path, line, column, label, diagnostic->message);
    add_excerpt(out, span, line_start, color);
}

static bool repeats(const Diagnostic *a, const Diagnostic *b) {
    return a->span.source == b->span.source && a->span.start == b->span.start &&
           (a->span.source || same_text(a->message, b->message));
}

const char *diagnostics_render(Context *cx, bool color) {
    Text out = {&cx->arena};
    Diagnostics shown = {0};
    EACH(diagnostic, cx->diagnostics) {
        bool repeated = false;
        EACH(earlier, shown) repeated |= repeats(&earlier, &diagnostic);
        if (repeated) continue;
        if (shown.count == MOST_ERRORS) {
            text_format(&out, "ndtc: stopped after %d errors\n", MOST_ERRORS);
            break;
        }
        PUSH(&cx->arena, shown, diagnostic);
        add_message(&out, &diagnostic, color ? "\033[1;31merror\033[0m" : "error", color);
        if (diagnostic.help) text_format(&out, "    help: %s\n", diagnostic.help);
        int notes = 0;
        for (const Diagnostic *note = diagnostic.note; note && notes < MOST_NOTES; note = note->note, notes++)
            add_message(&out, note, "note", color);
    }
    return text_string(&out);
}

static int smaller(int a, int b) {
    return a < b ? a : b;
}

// Counts the edits between two names. Swapping neighbouring letters is one edit, and a change of case is none.
static int edit_distance(const char *a, size_t a_length, const char *b, size_t b_length) {
    int cost[LONGEST_SUGGESTION + 1][LONGEST_SUGGESTION + 1];
    for (size_t i = 0; i <= a_length; i++) {
        for (size_t j = 0; j <= b_length; j++) {
            int best = (int)(i + j);
            if (i && j) {
                int changed = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = smaller(cost[i - 1][j - 1] + changed, smaller(cost[i - 1][j], cost[i][j - 1]) + 1);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_length][b_length];
}

void suggestion_offer(Suggestion *suggestion, const char *candidate) {
    size_t wanted = strlen(suggestion->wanted), offered = strlen(candidate);
    if (wanted > LONGEST_SUGGESTION || offered > LONGEST_SUGGESTION) return;
    int distance = edit_distance(suggestion->wanted, wanted, candidate, offered);
    if (distance > (int)wanted / 3 || (suggestion->best && distance >= suggestion->distance)) return;
    suggestion->best = candidate;
    suggestion->distance = distance;
}

const char *suggestion_help(Context *cx, const Suggestion *suggestion) {
    return suggestion->best ? arena_format(&cx->arena, "did you mean '%s'?", suggestion->best) : NULL;
}
