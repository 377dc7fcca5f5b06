// The pass before tree-sitter. Its grammar accepts bad layout and rejects some good code, so we check indentation and
// brackets here, and hand it a text of the same length with everything that it misreads masked:
//
//   - comments, and line breaks inside brackets, become spaces;
//   - string literals become empty ones, since literal.c reads them from the source;
//   - `print`, `exec` and a `type` that opens no alias become plain names;
//   - an annotation's outer subscripts become calls, which the grammar reads as ordinary expressions.
#include "syntax/parser.h"

#include <ctype.h>

enum { DEEPEST_BRACKET = 200, DEEPEST_BLOCK = 100, WIDEST_INDENT = 255, NOT_ANNOTATING = -1 };

typedef struct {
    int columns, characters; // Python requires both to agree, so that a tab's width cannot matter
} Indent;

typedef enum { LINE_START, LINE_SIMPLE, LINE_COMPOUND, LINE_DEF, LINE_ALIAS } LineKind;

typedef struct {
    Context *cx;
    const Source *source;
    const char *text;
    char *masked; // masked[i] stands for text[base + i]
    int64_t base;
    uint32_t at, end;
    bool enclosed; // inside parentheses of our own
    Layout layout;
    uint32_t brackets[DEEPEST_BRACKET];
    int depth;
    Indent indents[DEEPEST_BLOCK];
    int level;
    uint32_t last; // the last character of the last token
    LineKind kind;
    int annotation_depth, lambdas;
} Scanner;

static Span span_at(const Scanner *s, uint32_t at) {
    return (Span){s->source, at, at + 1};
}

static char *mask_at(const Scanner *s, uint32_t at) {
    return s->masked + (at - s->base);
}

static void blank_to(Scanner *s, uint32_t end) {
    memset(mask_at(s, s->at), ' ', end - s->at);
    s->at = end;
}

static void start_statement(Scanner *s) {
    s->kind = LINE_START;
    s->annotation_depth = NOT_ANNOTATING;
    s->lambdas = 0;
}

static void check_indent(Scanner *s, Indent indent) {
    bool opens = s->layout.lines.count && s->text[s->last] == ':';
    bool deeper = indent.columns > s->indents[s->level].columns;
    Span here = span_at(s, s->at);
    if (opens && !deeper) fail_at(s->cx, here, "expected an indented block");
    if (deeper && !opens) fail_at(s->cx, here, "unexpected indent");
    if (deeper && (s->level + 1 == DEEPEST_BLOCK || indent.characters > WIDEST_INDENT))
        fail_at(s->cx, here, "too many levels of indentation");
    if (deeper && indent.characters > s->indents[s->level].characters) s->indents[++s->level] = indent;
    while (indent.columns < s->indents[s->level].columns) s->level--;
    if (!deeper && indent.columns != s->indents[s->level].columns)
        fail_at(s->cx, here, "unindent does not match any outer indentation level");
    if (indent.characters != s->indents[s->level].characters || indent.columns != s->indents[s->level].columns)
        fail_at(s->cx, here, "inconsistent use of tabs and spaces in indentation");
}

static void end_line(Scanner *s) {
    if (s->kind == LINE_COMPOUND || s->kind == LINE_DEF)
        fail_at(s->cx, span_at(s, s->last + 1), "invalid syntax: expected ':'");
}

static void start_line(Scanner *s) {
    Indent indent = {0};
    for (; s->text[s->at] && strchr(" \t\f", s->text[s->at]); s->at++) {
        char c = s->text[s->at];
        int columns = c == '\t' ? indent.columns / 8 * 8 + 8 : indent.columns + 1;
        indent = c == '\f' ? (Indent){0} : (Indent){columns, indent.characters + 1};
        if (c == '\t') *mask_at(s, s->at) = ' ';
    }
    if (s->at >= s->end || s->text[s->at] == '#' || s->text[s->at] == '\n') return;
    check_indent(s, indent);
    PUSH(&s->cx->arena, s->layout.lines, s->at);
    start_statement(s);
}

static void scan_name(Scanner *s) {
    uint32_t start = s->at;
    for (int length; (length = name_character_length(s->text + s->at, false));) s->at += (uint32_t)length;
    char word[8] = {0};
    if (s->at - start < sizeof word) memcpy(word, s->text + start, s->at - start);
    const char *next = s->text + s->at + strspn(s->text + s->at, " \t");
    if (s->kind == LINE_START && !same_text(word, "async")) {
        s->kind = same_text(word, "def")                                                    ? LINE_DEF
                  : is_one_of(word, "if elif else for while class with try except finally") ? LINE_COMPOUND
                  : same_text(word, "type") && name_character_length(next, true)            ? LINE_ALIAS
                                                                                            : LINE_SIMPLE;
        if (s->kind == LINE_ALIAS) return;
    }
    if (is_one_of(word, "print exec type")) *mask_at(s, start) = '_';
    s->lambdas += same_text(word, "lambda");
}

static void open_bracket(Scanner *s) {
    if (s->depth == DEEPEST_BRACKET) fail_at(s->cx, span_at(s, s->at), "too many nested brackets");
    char before = s->text[s->last];
    bool subscript =
        s->text[s->at] == '[' && (isalnum((unsigned char)before) || strchr("_])", before) || before & 0x80);
    if (subscript && s->depth == s->annotation_depth) *mask_at(s, s->at) = '(';
    s->brackets[s->depth++] = s->at;
}

static void close_bracket(Scanner *s) {
    char c = s->text[s->at];
    if (!s->depth) fail_at(s->cx, span_at(s, s->at), "unmatched '%c'", c);
    uint32_t opening = s->brackets[--s->depth];
    if (s->text[opening] != (c == ')' ? '(' : c == ']' ? '[' : '{'))
        fail_at(s->cx, span_at(s, s->at), "'%c' does not match the '%c' on line %d", c, s->text[opening],
                span_line(span_at(s, opening)));
    if (*mask_at(s, opening) == '(') *mask_at(s, s->at) = ')';
    if (s->depth < s->annotation_depth) s->annotation_depth = NOT_ANNOTATING;
}

static void scan_colon(Scanner *s) {
    if (s->lambdas)
        s->lambdas--;
    else if (!s->depth && (s->kind == LINE_COMPOUND || s->kind == LINE_DEF))
        start_statement(s);
    else if (!s->enclosed && s->depth == (s->kind == LINE_DEF))
        s->annotation_depth = s->depth;
}

static void scan_punctuation(Scanner *s) {
    char c = s->text[s->at], next = s->text[s->at + 1];
    if (s->kind == LINE_START) s->kind = LINE_SIMPLE;
    if (!isgraph((unsigned char)c) || strchr("$?`", c)) refuse_character(s->cx, s->source, s->at);
    if (strchr("([{", c)) open_bracket(s);
    if (strchr(")]}", c)) close_bracket(s);
    if (c == ':' && next != '=') scan_colon(s);
    if (c == ';') start_statement(s);
    if ((c == '=' || c == ',') && s->depth == s->annotation_depth) s->annotation_depth = NOT_ANNOTATING;
    if (!s->depth && ((c == '-' && next == '>') || (c == '=' && s->kind == LINE_ALIAS))) s->annotation_depth = 0;
    s->at++;
}

static void scan_token(Scanner *s) {
    uint32_t start = s->at, end = string_end(s->cx, s->source, start);
    if (end) {
        blank_to(s, end);
        // Neighbours take different quotes, or an empty one would open a long string.
        bool touches = start > s->base && mask_at(s, start)[-1] == '"';
        *mask_at(s, start) = *mask_at(s, end - 1) = touches ? '\'' : '"';
        if (s->kind == LINE_START) s->kind = LINE_SIMPLE;
    } else if (name_character_length(s->text + start, true)) {
        scan_name(s);
    } else {
        scan_punctuation(s);
    }
    s->last = s->at - 1;
}

static Layout scan(Scanner *s) {
    start_statement(s);
    if (!s->enclosed) start_line(s);
    while (s->at < s->end) {
        char c = s->text[s->at];
        if (c == '#') {
            blank_to(s, s->at + (uint32_t)strcspn(s->text + s->at, "\n"));
        } else if (c == '\\') {
            if (s->text[s->at + 1] != '\n' || s->at + 2 >= s->end)
                fail_at(s->cx, span_at(s, s->at), "a backslash must end its line, and another line must follow");
            blank_to(s, s->at + 2);
        } else if (c == '\n' && !s->depth && !s->enclosed) {
            end_line(s);
            s->at++;
            start_line(s);
        } else if (c && strchr(" \t\f\n", c)) {
            blank_to(s, s->at + 1);
        } else {
            scan_token(s);
        }
    }
    if (s->depth) {
        uint32_t opening = s->brackets[s->depth - 1];
        fail_at(s->cx, span_at(s, opening), "'%c' was never closed", s->text[opening]);
    }
    if (s->layout.lines.count && s->text[s->last] == ':')
        fail_at(s->cx, span_at(s, s->last), "expected an indented block");
    s->layout.masked = s->masked;
    s->layout.length = (uint32_t)strlen(s->masked);
    return s->layout;
}

Layout layout_module(Context *cx, const Source *source) {
    char *masked = arena_string(&cx->arena, source->text, source->length);
    return scan(&(Scanner){cx, source, source->text, masked, .end = source->length});
}

Layout layout_expression(Context *cx, Span span) {
    char *masked = arena_format(&cx->arena, "(%s)\n", span_text(cx, span));
    return scan(&(Scanner){cx, span.source, span.source->text, masked, (int64_t)span.start - 1, span.start, span.end,
                           .enclosed = true, .last = span.start});
}
