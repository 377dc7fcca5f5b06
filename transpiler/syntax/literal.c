// Reads numbers, strings and f-strings from the source, by Python's rules.
//
// For example, f"n={n:4}" becomes an AST_FSTRING that holds the AST_STRING "n=" and an AST_FORMAT of `n`.
#include "base/numerals.h"
#include "syntax/parser.h"

#include <ctype.h>
#include <stdlib.h>

// Nesting is limited because each string is scanned once for every string that encloses it.
enum { DEEPEST_STRING = 10, DEEPEST_SPECIFIER = 2 };

typedef struct {
    Context *cx;
    const Source *source;
    uint32_t start, at;
    char quote[4];
    bool raw, bytes, formatted;
    const char *unsupported; // names something in the text so far that a kernel's string cannot hold
    Parser *parser;          // NULL when only the end of the string is wanted
    int depth, specifiers;   // how many strings and format specifiers enclose this point
} Reader;

static Span reader_span(const Reader *r, uint32_t start) {
    return (Span){r->source, start, r->at > start ? r->at : start + 1};
}

static char peek(const Reader *r, uint32_t ahead) {
    return r->source->text[r->at + ahead];
}

static bool read_opening(Reader *r) {
    char prefix[3] = {0};
    uint32_t length = 0;
    for (; length < 2 && isalpha((unsigned char)peek(r, length)); length++)
        prefix[length] = (char)tolower((unsigned char)peek(r, length));
    char quote = peek(r, length);
    if ((quote != '"' && quote != '\'') || (length && !is_one_of(prefix, "r u b f rb br rf fr"))) return false;
    r->raw = strchr(prefix, 'r');
    r->bytes = strchr(prefix, 'b');
    r->formatted = strchr(prefix, 'f');
    size_t quotes = peek(r, length + 1) == quote && peek(r, length + 2) == quote ? 3 : 1;
    memset(r->quote, quote, quotes);
    r->at += length + (uint32_t)quotes;
    return true;
}

static void read_character_name(Reader *r, uint32_t start) {
    uint32_t length = peek(r, 0) == '{' ? (uint32_t)strcspn(r->source->text + r->at, "}'\"\n") : 0;
    if (length < 2 || peek(r, length) != '}') fail_at(r->cx, reader_span(r, start), "malformed \\N escape");
    r->at += length + 1;
    r->unsupported = "a \\N{...} escape"; // utf8proc has no table of the characters' names.
}

static int count_hex_digits(char escape) {
    switch (escape) {
    case 'x': return 2;
    case 'u': return 4;
    case 'U': return 8;
    default: return 0;
    }
}

static void read_escape(Reader *r, Text *out) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    uint32_t start = r->at;
    char c = peek(r, 1);
    r->at += !c || (r->formatted && (c == '{' || c == '}')) ? 1 : 2;
    int digits = count_hex_digits(c);
    int64_t code = 0;
    if (r->raw || !c || !strchr(r->bytes ? "x" : "\n\\'\"abfnrtvxuUN01234567", c)) {
        text_append(out, r->source->text + start, r->at - start);
        return;
    }
    if (c == '\n') return;
    if (c == 'N') {
        read_character_name(r, start);
        return;
    }
    if (digits) {
        for (; digits--; r->at++) {
            if (digit_value(peek(r, 0)) > 15) fail_at(r->cx, reader_span(r, start), "truncated \\%c escape", c);
            code = code * 16 + digit_value(peek(r, 0));
        }
    } else if (isdigit((unsigned char)c)) {
        for (code = c - '0'; r->at - start < 4 && digit_value(peek(r, 0)) < 8; r->at++)
            code = code * 8 + peek(r, 0) - '0';
    } else {
        code = (unsigned char)meanings[strchr(letters, c) - letters];
    }
    if (code > 0x10ffff) fail_at(r->cx, reader_span(r, start), "this escape is beyond Unicode");
    if (!code) r->unsupported = "a string with a NUL character";
    if (code >= 0xd800 && code < 0xe000) r->unsupported = "a string with a surrogate";
    add_code_point(out, (int32_t)code);
}

static void flush(Reader *r, Text *literal, AstExpr *whole) {
    if (r->bytes) r->unsupported = "a bytes literal";
    if (!r->parser || (!literal->length && !r->unsupported)) return;
    AstExpr *part = ast_expr(r->cx, r->unsupported ? AST_UNSUPPORTED : AST_STRING, reader_span(r, r->start));
    part->text = r->unsupported ? r->unsupported : literal->data;
    PUSH(&r->cx->arena, whole->args, part);
    *literal = (Text){&r->cx->arena};
}

static AstExpr *keep(const Reader *r, AstExpr expr) {
    return memcpy(NEW(&r->cx->arena, AstExpr), &expr, sizeof expr);
}

static uint32_t nested_string_end(Context *cx, const Source *source, uint32_t at, int depth);

// Moves to the character that ends a field's expression, and says whether it passed a comment.
static bool skip_field_expression(Reader *r) {
    bool commented = false;
    for (int depth = 0;;) {
        char c = peek(r, 0);
        uint32_t end = nested_string_end(r->cx, r->source, r->at, r->depth + 1);
        if (!c) fail_at(r->cx, reader_span(r, r->start), "this f-string lacks a '}'");
        if (end) {
            r->at = end;
        } else if (name_character_length(r->source->text + r->at, true)) {
            for (int n; (n = name_character_length(r->source->text + r->at, false));) r->at += (uint32_t)n;
        } else if (c == '#') {
            commented = true;
            r->at += (uint32_t)strcspn(r->source->text + r->at, "\n");
        } else if (strchr("=!<>", c) && peek(r, 1) == '=') {
            r->at += 2;
        } else if (!depth && strchr("}!:=", c)) {
            return commented;
        } else {
            depth += (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
            r->at++;
        }
    }
}

static void read_parts(Reader *r, AstExpr *whole);

static void skip_spaces(Reader *r) {
    r->at += (uint32_t)strspn(r->source->text + r->at, " \t\f\n");
}

static void read_field(Reader *r, Text *literal, AstExpr *whole) {
    uint32_t start = ++r->at;
    if (r->specifiers > DEEPEST_SPECIFIER) fail_at(r->cx, reader_span(r, start), "this f-string is nested too deeply");
    skip_spaces(r);
    uint32_t first = r->at;
    bool commented = skip_field_expression(r);
    if (r->at == first) fail_at(r->cx, reader_span(r, start), "this f-string field has no expression");
    AstExpr field = {AST_FORMAT, .span = {r->source, start, r->at}}, specifier = {AST_FSTRING};
    bool echoes = peek(r, 0) == '=';
    if (echoes) {
        r->at++;
        skip_spaces(r);
        if (commented || peek(r, 0) == '#')
            fail_at(r->cx, reader_span(r, start), "a comment in an f-string field with '=' is not supported");
        if (r->parser) text_append(literal, r->source->text + start, r->at - start);
    }
    flush(r, literal, whole);
    if (peek(r, 0) == '!') {
        field.conversion = peek(r, 1);
        if (!field.conversion || !strchr("rsa", field.conversion))
            fail_at(r->cx, reader_span(r, r->at), "an f-string conversion is !r, !s or !a");
        r->at += 2;
        skip_spaces(r);
    }
    if (peek(r, 0) == ':') {
        specifier.span = reader_span(r, r->at++);
        r->specifiers++;
        read_parts(r, &specifier);
        r->specifiers--;
    }
    if (echoes && !specifier.span.source && !field.conversion) field.conversion = 'r';
    if (peek(r, 0) != '}') fail_at(r->cx, reader_span(r, r->at), "this f-string lacks a '}'");
    r->at++;
    if (!r->parser) return;
    PUSH(&r->cx->arena, field.args, parse_span(r->parser, field.span));
    PUSH(&r->cx->arena, field.args, specifier.span.source ? keep(r, specifier) : NULL);
    PUSH(&r->cx->arena, whole->args, keep(r, field));
}

// Says whether the reader is at the closing quote, or at the brace that ends a format specifier.
static bool at_end(const Reader *r) {
    char c = peek(r, 0);
    return (c == *r->quote && starts_with(r->source->text + r->at, r->quote)) || (r->specifiers && c == '}');
}

static void read_parts(Reader *r, AstExpr *whole) {
    Text literal = {&r->cx->arena};
    while (!at_end(r)) {
        char c = peek(r, 0);
        bool brace = r->formatted && (c == '{' || c == '}');
        if (!c || (c == '\n' && !r->quote[1]))
            fail_at(r->cx, (Span){r->source, r->start, r->start + 1}, "unterminated string literal");
        if (r->bytes && c & 0x80) fail_at(r->cx, reader_span(r, r->at), "a bytes literal can hold only ASCII");
        if (c == '\\') {
            read_escape(r, &literal);
        } else if (brace && (r->specifiers || peek(r, 1) != c)) {
            if (c == '}') fail_at(r->cx, reader_span(r, r->at), "a single '}' is not allowed in an f-string");
            read_field(r, &literal, whole);
        } else {
            if (r->parser) text_add_char(&literal, c);
            r->at += brace ? 2 : 1;
        }
    }
    flush(r, &literal, whole);
}

static uint32_t nested_string_end(Context *cx, const Source *source, uint32_t at, int depth) {
    Reader r = {.cx = cx, .source = source, .start = at, .at = at, .depth = depth};
    if (!read_opening(&r)) return 0;
    if (depth > DEEPEST_STRING)
        fail_at(cx, reader_span(&r, at), "f-strings are nested more than %d deep", DEEPEST_STRING);
    read_parts(&r, NULL);
    return r.at + (uint32_t)strlen(r.quote);
}

uint32_t string_end(Context *cx, const Source *source, uint32_t at) {
    return nested_string_end(cx, source, at, 1);
}

AstExpr *convert_strings(Parser *p, Span whole, Nodes literals) {
    AstExpr *expr = ast_expr(p->cx, AST_FSTRING, whole);
    bool formatted = false, bytes = false;
    EACH(literal, literals) {
        uint32_t start = node_span(p, literal).start;
        Reader r = {.cx = p->cx, .source = p->source, .start = start, .at = start, .parser = p};
        if (!read_opening(&r)) syntax_error(p, literal, "invalid string prefix");
        if (literal_index && r.bytes != bytes) syntax_error(p, literal, "a bytes literal cannot be joined to a str");
        bytes = r.bytes;
        read_parts(&r, expr);
        formatted |= r.formatted;
    }
    if (formatted) return expr;
    Text joined = {&p->cx->arena};
    EACH(part, expr->args) {
        if (part->kind != AST_STRING) return part;
        text_add(&joined, part->text);
    }
    *expr = (AstExpr){AST_STRING, .span = whole, .text = text_string(&joined)};
    return expr;
}

static AstExpr *unsupported_number(Parser *p, Span span, const char *what) {
    AstExpr *expr = ast_expr(p->cx, AST_UNSUPPORTED, span);
    expr->text = what;
    return expr;
}

AstExpr *convert_number(Parser *p, Span span) {
    const char *text = span_text(p->cx, span);
    int marked = *text == '0' ? base_named(tolower((unsigned char)text[1])) : 0;
    int base = marked ? marked : 10;
    Text digits = {&p->cx->arena};
    bool valid = true;
    for (const char *c = base == 10 ? text : text + 2; *c; c++) {
        if (*c != '_')
            text_add_char(&digits, *c);
        else
            valid &= digit_value(c[1]) < base && (base != 10 || isdigit((unsigned char)c[-1]));
    }
    const char *clean = text_string(&digits);
    valid &= *clean != 0;
    AstExpr *expr = ast_expr(p->cx, base == 10 && strpbrk(clean, ".eE") ? AST_FLOAT : AST_INT, span);
    if (base == 10 && strpbrk(clean, "jJ")) expr->kind = AST_IMAGINARY;
    if (expr->kind != AST_INT) {
        char *end = NULL;
        expr->real = strtod(clean, &end);
        valid &= !end[expr->kind == AST_IMAGINARY && (*end == 'j' || *end == 'J')];
    }
    bool fits = true;
    for (const char *c = clean; expr->kind == AST_INT && *c && valid; c++) {
        valid = digit_value(*c) < base;
        if (fits)
            fits =
                expr->integer < (BigInt)1 << 120 || expr->integer <= (((BigInt)1 << 126) - 1 - digit_value(*c)) / base;
        if (fits) expr->integer = expr->integer * base + digit_value(*c);
    }
    if (!valid) fail_at(p->cx, span, "invalid number '%s'", text);
    if (expr->kind == AST_INT && base == 10 && clean[0] == '0' && expr->integer)
        fail_at(p->cx, span, "leading zeros are not allowed in a decimal integer; octal is written 0o17");
    return fits ? expr : unsupported_number(p, span, "an integer of 2**126 or more");
}
