// The pass before tree-sitter. Its grammar accepts bad layout and rejects some good code, so we check indentation and
// brackets here, and hand it one line at a time, with everything that it misreads masked:
//
//   - comments, and line breaks inside brackets, become spaces;
//   - string literals become empty ones, since literal.c reads them from the source;
//   - `print`, `exec`, `match`, a `type` that opens no alias, and names beyond ASCII become plain names;
//   - an annotation becomes one name, and is parsed alone later as the ordinary expression that it is;
//   - a `*` that unpacks anything but a name becomes a `+`.
#include "syntax/parser.h"

#include <ctype.h>

enum { DEEPEST_BRACKET = 200, DEEPEST_BLOCK = 100, LONGEST_NAME = 1000, NOT_ANNOTATING = -1 };

typedef struct {
    int columns, characters; // Python requires both to agree, so that a tab's width cannot matter.
    bool holds_cases;        // whether the block is the body of a `match`
} Indent;

// The last three kinds may hold annotations inside their brackets.
typedef enum { LINE_NONE, LINE_SIMPLE, LINE_COMPOUND, LINE_DEF, LINE_CLASS, LINE_ALIAS } LineKind;

typedef struct {
    uint32_t at;
    int lambdas; // how many lambdas in the bracket have not reached their colons
} Bracket;

typedef struct {
    Context *cx;
    const Source *source;
    const char *text;
    char *masked; // masked[i] stands for text[base + i]
    uint32_t base, at, end;
    bool enclosed; // whether the text is one expression, in which line breaks mean nothing
    Lines lines;
    Line line; // the line being read, unless `kind` is LINE_NONE
    LineKind kind;
    bool follows, in_suite, after_operand;
    int annotation_depth;
    uint32_t annotation_start; // 0 before its first token
    int depth, level;
    Bracket brackets[DEEPEST_BRACKET + 1]; // the first is the line itself
    Indent indents[DEEPEST_BLOCK];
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

static bool opens_with(const Scanner *s, Line line, const char *word) {
    const char *text = s->text + line.span.start;
    return starts_with(text, word) && !name_character_length(text + strlen(word), false);
}

static void count_tokens(const Scanner *s, uint32_t at, int count) {
    if ((s->cx->tokens += count) > TOKEN_LIMIT)
        fail_with_help(s->cx, span_at(s, at), "pass a large table to the kernel as an array",
                       "a file and its imports can have at most %d tokens", TOKEN_LIMIT);
}

static void start_annotation(Scanner *s) {
    if (s->annotation_depth == NOT_ANNOTATING && !s->enclosed) s->annotation_depth = s->depth;
}

static void end_annotation(Scanner *s) {
    if (s->annotation_start) memset(mask_at(s, s->annotation_start), '_', s->line.span.end - s->annotation_start);
    s->annotation_depth = NOT_ANNOTATING;
    s->annotation_start = 0;
}

static bool awaits_colon(const Scanner *s) {
    return s->kind >= LINE_COMPOUND && s->kind <= LINE_CLASS;
}

static void start_line(Scanner *s) {
    s->line = (Line){
        .span = span_at(s, s->at), .masked = mask_at(s, s->at), .level = s->level + s->in_suite, .follows = s->follows};
    count_tokens(s, s->at, s->enclosed ? 2 : 1); // These are the line's end, or the braces round an f-string's field.
    s->kind = LINE_SIMPLE;
    s->after_operand = false;
    s->brackets[0].lambdas = 0;
}

static void end_line(Scanner *s) {
    if (s->kind == LINE_NONE) return;
    end_annotation(s);
    s->line.is_header = awaits_colon(s) || s->text[s->line.span.end - 1] == ':';
    PUSH(&s->cx->arena, s->lines, s->line);
    s->kind = LINE_NONE;
    s->follows = true;
}

static bool needs_block(const Scanner *s) {
    return s->lines.count && s->text[LAST(s->lines).span.end - 1] == ':';
}

static void check_indent(Scanner *s, Indent indent) {
    bool deeper = indent.columns > s->indents[s->level].columns;
    Span here = span_at(s, s->at);
    if (needs_block(s) && !deeper) fail_at(s->cx, here, "expected an indented block");
    if (deeper && !(s->lines.count && LAST(s->lines).is_header)) fail_at(s->cx, here, "unexpected indent");
    if (deeper && s->level + 1 == DEEPEST_BLOCK)
        fail_at(s->cx, here, "blocks are nested more than %d deep", DEEPEST_BLOCK);
    indent.holds_cases = deeper && opens_with(s, LAST(s->lines), "match");
    if (deeper && indent.characters > s->indents[s->level].characters) s->indents[++s->level] = indent;
    while (indent.columns < s->indents[s->level].columns) s->level--;
    if (!deeper && indent.columns != s->indents[s->level].columns)
        fail_at(s->cx, here, "unindent does not match any outer indentation level");
    if (indent.characters != s->indents[s->level].characters || indent.columns != s->indents[s->level].columns)
        fail_at(s->cx, here, "inconsistent use of tabs and spaces in indentation");
}

static void scan_backslash(Scanner *s) {
    if (s->text[s->at + 1] != '\n' || s->at + 2 >= s->end)
        fail_at(s->cx, span_at(s, s->at), "a backslash must end its line, and another line must follow");
    blank_to(s, s->at + 2);
}

static void scan_indent(Scanner *s) {
    Indent indent = {0};
    int before_backslash = 0; // CPython stops counting at the first backslash that is itself indented.
    for (char c; (c = s->text[s->at]) == ' ' || c == '\t' || c == '\f' || c == '\\';) {
        if (c == '\\') {
            if (!before_backslash) before_backslash = indent.columns;
            scan_backslash(s);
            continue;
        }
        int columns = c == '\t' ? indent.columns / 8 * 8 + 8 : indent.columns + 1;
        indent = c == '\f' ? (Indent){0} : (Indent){columns, indent.characters + 1};
        s->at++;
    }
    s->follows = s->in_suite = false;
    if (s->at < s->end && s->text[s->at] != '#' && s->text[s->at] != '\n')
        check_indent(s, before_backslash ? (Indent){before_backslash, before_backslash} : indent);
}

static LineKind line_kind(const Scanner *s, const char *word) {
    if (same_text(word, "def")) return LINE_DEF;
    if (same_text(word, "class")) return LINE_CLASS;
    if (same_text(word, "case") && s->indents[s->level].holds_cases && !s->in_suite) return LINE_COMPOUND;
    return is_one_of(word, "if elif else for while with try except finally") ? LINE_COMPOUND : LINE_SIMPLE;
}

// Says whether the name is a keyword that starts an operand.
static bool scan_name(Scanner *s) {
    uint32_t start = s->at;
    for (int length; (length = name_character_length(s->text + s->at, false)); s->at += (uint32_t)length)
        if (length > 1) memset(mask_at(s, s->at), '_', (size_t)length);
    if (s->at - start > LONGEST_NAME)
        fail_at(s->cx, span_at(s, start), "a name can have at most %d bytes", LONGEST_NAME);
    char word[10] = {0};
    if (s->at - start < sizeof word) memcpy(word, s->text + start, s->at - start);
    if (!s->enclosed && s->line.tokens == opens_with(s, s->line, "async")) s->kind = line_kind(s, word);
    if (!s->enclosed && s->line.tokens == 1 && opens_with(s, s->line, "type") && !is_keyword(word)) {
        s->kind = LINE_ALIAS;
        *mask_at(s, s->line.span.start) = 't';
    }
    if (is_one_of(word, "print exec match type")) *mask_at(s, start) = '_';
    s->brackets[s->depth].lambdas += same_text(word, "lambda");
    s->after_operand = !is_one_of(word, "in return yield");
    return is_one_of(word, "None True False await");
}

static void open_bracket(Scanner *s) {
    if (s->depth == DEEPEST_BRACKET)
        fail_at(s->cx, span_at(s, s->at), "brackets are nested more than %d deep", DEEPEST_BRACKET);
    s->brackets[++s->depth] = (Bracket){s->at};
}

static char opener_of(char closer) {
    if (closer == ')') return '(';
    return closer == ']' ? '[' : '{';
}

static void close_bracket(Scanner *s) {
    char c = s->text[s->at];
    if (!s->depth) fail_at(s->cx, span_at(s, s->at), "unmatched '%c'", c);
    uint32_t opening = s->brackets[s->depth--].at;
    if (s->text[opening] != opener_of(c))
        fail_at(s->cx, span_at(s, s->at), "'%c' does not match the '%c' on line %d", c, s->text[opening],
                span_line(span_at(s, opening)));
    if (s->depth < s->annotation_depth) end_annotation(s);
}

static void scan_colon(Scanner *s) {
    if (s->brackets[s->depth].lambdas) {
        s->brackets[s->depth].lambdas--;
    } else if (!s->depth && awaits_colon(s)) {
        end_annotation(s);
        s->line.span.end = s->at + 1;
        end_line(s);
        s->in_suite = true;
    } else if (s->depth == (s->kind >= LINE_DEF)) {
        start_annotation(s);
    }
}

static void scan_punctuation(Scanner *s) {
    char c = s->text[s->at], next = s->text[s->at + 1];
    bool paired = (next == '=' && strchr("=!<>:+-*/%&|^@", c)) || (c == '-' && next == '>') || (c == '*' && next == c);
    bool separates = !paired && (c == '=' || c == ',') && !s->brackets[s->depth].lambdas;
    if (!isgraph((unsigned char)c) || c == '$' || c == '?' || c == '`') refuse_character(s->cx, s->source, s->at);
    if (c == '(' || c == '[' || c == '{') open_bracket(s);
    if (c == ')' || c == ']' || c == '}') close_bracket(s);
    if (c == ':' && !paired) scan_colon(s);
    if (separates && s->depth == s->annotation_depth) end_annotation(s);
    bool starts_aliased_type = s->kind == LINE_ALIAS && separates;
    bool starts_result_type = s->kind == LINE_DEF && c == '-' && paired;
    if (!s->depth && (starts_aliased_type || starts_result_type)) start_annotation(s);
    s->after_operand = c == ')' || c == ']' || c == '}' || c == '.';
    s->at += 1 + paired;
}

static void scan_string(Scanner *s, uint32_t end) {
    uint32_t start = s->at;
    blank_to(s, end);
    // Strings that touch get different quotes, since three alike in a row would open a triple-quoted string.
    bool touches = start > s->base && mask_at(s, start)[-1] == '"';
    *mask_at(s, start) = *mask_at(s, end - 1) = touches ? '\'' : '"';
    s->after_operand = true;
}

static void scan_number(Scanner *s) {
    while (isalnum((unsigned char)s->text[s->at]) || s->text[s->at] == '_' || s->text[s->at] == '.') s->at++;
    s->after_operand = true;
}

// Says whether the grammar would misread the token after a `*` that unpacks.
static bool scan_token(Scanner *s) {
    const char *text = s->text + s->at;
    uint32_t end = string_end(s->cx, s->source, s->at);
    if (end)
        scan_string(s, end);
    else if (name_character_length(text, true))
        return scan_name(s);
    else if (isdigit((unsigned char)*text))
        scan_number(s);
    else
        scan_punctuation(s);
    return *text != ',' && *text != ')' && *text != ':';
}

static void add_token(Scanner *s, uint32_t *star) {
    if (s->kind == LINE_NONE) start_line(s);
    uint32_t start = s->at;
    char c = s->text[start];
    bool annotating = s->annotation_depth != NOT_ANNOTATING, prefix = !s->after_operand;
    if (scan_token(s) && *star && *mask_at(s, *star - 1) == '*') *mask_at(s, *star - 1) = '+';
    *star = prefix && c == '*' && s->at == start + 1 ? s->at : 0;
    if (annotating && s->annotation_depth != NOT_ANNOTATING && !s->annotation_start) s->annotation_start = start;
    count_tokens(s, start, 1);
    s->line.tokens++;
    s->line.span.end = s->at;
}

static void scan_semicolon(Scanner *s) {
    if (s->kind == LINE_NONE || *s->line.masked == '@' || s->text[s->line.span.end - 1] == ':')
        fail_at(s->cx, span_at(s, s->at), "invalid syntax");
    end_line(s);
    s->at++;
}

static Lines scan(Context *cx, Span span, bool enclosed) {
    char *masked = arena_string(&cx->arena, span.source->text + span.start, span.end - span.start);
    Scanner *s = &(Scanner){
        .cx = cx,
        .source = span.source,
        .text = span.source->text,
        .masked = masked,
        .base = span.start,
        .at = span.start,
        .end = span.end,
        .enclosed = enclosed,
        .annotation_depth = NOT_ANNOTATING,
    };
    if (!enclosed) scan_indent(s);
    for (uint32_t star = 0; s->at < s->end;) { // `star` is just past the last token, if that is a `*` that unpacks
        char c = s->text[s->at];
        if (c == '#') {
            blank_to(s, s->at + (uint32_t)strcspn(s->text + s->at, "\n"));
        } else if (c == '\\') {
            scan_backslash(s);
        } else if (c == ';' && !s->depth && !enclosed) {
            scan_semicolon(s);
        } else if (c == '\n' && !s->depth && !enclosed) {
            end_line(s);
            s->at++;
            scan_indent(s);
        } else if (c == ' ' || c == '\t' || c == '\f' || c == '\n') {
            *mask_at(s, s->at++) = ' ';
        } else {
            add_token(s, &star);
        }
    }
    if (s->depth) {
        uint32_t opening = s->brackets[s->depth].at;
        fail_at(cx, span_at(s, opening), "'%c' was never closed", s->text[opening]);
    }
    if (enclosed && s->kind == LINE_NONE) fail_at(cx, span, "expected an expression");
    if (enclosed) return (Lines){memcpy(NEW(&cx->arena, Line), &s->line, sizeof s->line), 1, 1};
    if (needs_block(s)) fail_at(cx, span_at(s, LAST(s->lines).span.end - 1), "expected an indented block");
    return s->lines;
}

Lines layout_module(Context *cx, const Source *source) {
    return scan(cx, (Span){source, 0, source->length}, false);
}

Line layout_expression(Context *cx, Span span) {
    return scan(cx, span, true).items[0];
}
