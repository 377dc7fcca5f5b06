// Numbers, strings and f-strings, read from the source by Python's rules.
#include "syntax/parser.h"

#include <ctype.h>
#include <stdlib.h>

typedef struct {
    Context *cx;
    const Source *source;
    uint32_t start, at;
    char quote[4];
    bool raw, bytes, formatted;
    bool names_character;
    bool converting; // false when only the end is wanted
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

static int digit_value(char c) {
    return isdigit((unsigned char)c) ? c - '0' : isxdigit((unsigned char)c) ? tolower(c) - 'a' + 10 : 99;
}

static void read_escape(Reader *r, Text *out) {
    static const char letters[] = "\\'\"abfnrtv", meanings[] = "\\'\"\a\b\f\n\r\t\v";
    uint32_t start = r->at;
    char c = peek(r, 1);
    r->at += !c || (r->formatted && (c == '{' || c == '}')) ? 1 : 2;
    int digits = c == 'x' ? 2 : c == 'u' ? 4 : c == 'U' ? 8 : 0;
    int64_t code = 0;
    if (r->raw || r->bytes || !c || !strchr("\n\\'\"abfnrtvxuUN01234567", c)) {
        text_append(out, r->source->text + start, r->at - start);
        return;
    }
    if (c == '\n') return;
    if (c == 'N') {
        r->names_character = true; // there is no table of Unicode's names here
        r->at += peek(r, 0) == '{' ? (uint32_t)strcspn(r->source->text + r->at, "}\n") : 0;
        r->at += peek(r, 0) == '}';
        text_append(out, r->source->text + start, r->at - start);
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
    add_code_point(out, (int32_t)code);
}

static void flush(Reader *r, Text *literal, AstExpr *whole) {
    if (!literal->length) return;
    bool usable = !r->bytes && !r->names_character && strlen(literal->data) == literal->length;
    AstExpr *part = ast_expr(r->cx, usable ? AST_STRING : AST_UNSUPPORTED, reader_span(r, r->start));
    part->text = usable               ? literal->data
                 : r->bytes           ? "a bytes literal"
                 : r->names_character ? "a \\N{...} escape"
                                      : "a string with a NUL character";
    PUSH(&r->cx->arena, whole->args, part);
    *literal = (Text){&r->cx->arena};
}

// Moves to the character that ends a field's expression.
static void skip_field_expression(Reader *r) {
    for (int depth = 0;;) {
        char c = peek(r, 0);
        uint32_t end = string_end(r->cx, r->source, r->at);
        if (!c) fail_at(r->cx, reader_span(r, r->start), "this f-string lacks a '}'");
        if (end) {
            r->at = end;
        } else if (name_character_length(r->source->text + r->at, true)) {
            for (int n; (n = name_character_length(r->source->text + r->at, false));) r->at += (uint32_t)n;
        } else if (c == '#') {
            r->at += (uint32_t)strcspn(r->source->text + r->at, "\n");
        } else if (strchr("=!<>", c) && peek(r, 1) == '=') {
            r->at += 2;
        } else if (!depth && strchr("}!:=", c)) {
            return;
        } else {
            depth += (strchr("([{", c) != NULL) - (strchr(")]}", c) != NULL);
            r->at++;
        }
    }
}

static void read_parts(Reader *r, AstExpr *whole, bool in_specifier);

static void read_field(Reader *r, Text *literal, AstExpr *whole) {
    uint32_t start = ++r->at;
    guard_stack(r->cx, reader_span(r, start));
    skip_field_expression(r);
    Span inner = {r->source, start, r->at};
    if (strspn(r->source->text + start, " \t\n") >= r->at - start)
        fail_at(r->cx, reader_span(r, start), "this f-string field has no expression");
    AstExpr *field = ast_expr(r->cx, AST_FORMAT, inner), *specifier = NULL;
    PUSH(&r->cx->arena, field->args, r->converting ? parse_span(r->cx, inner) : NULL);
    bool echoes = peek(r, 0) == '=';
    if (echoes) {
        r->at += 1 + (uint32_t)strspn(r->source->text + r->at + 1, " ");
        text_append(literal, r->source->text + start, r->at - start);
    }
    flush(r, literal, whole);
    if (peek(r, 0) == '!') {
        field->conversion = peek(r, 1);
        if (!field->conversion || !strchr("rsa", field->conversion))
            fail_at(r->cx, reader_span(r, r->at), "an f-string conversion is !r, !s or !a");
        r->at += 2;
    }
    if (peek(r, 0) == ':') {
        specifier = ast_expr(r->cx, AST_FSTRING, reader_span(r, r->at++));
        read_parts(r, specifier, true);
    }
    if (echoes && !specifier && !field->conversion) field->conversion = 'r';
    if (peek(r, 0) != '}') fail_at(r->cx, reader_span(r, r->at), "this f-string lacks a '}'");
    r->at++;
    PUSH(&r->cx->arena, field->args, specifier);
    PUSH(&r->cx->arena, whole->args, field);
}

static void read_parts(Reader *r, AstExpr *whole, bool in_specifier) {
    Text literal = {&r->cx->arena};
    for (char c; c = peek(r, 0), !starts_with(r->source->text + r->at, r->quote) && !(in_specifier && c == '}');) {
        bool brace = r->formatted && (c == '{' || c == '}');
        if (!c || (c == '\n' && !r->quote[1]))
            fail_at(r->cx, (Span){r->source, r->start, r->start + 1}, "unterminated string literal");
        if (c == '\\') {
            read_escape(r, &literal);
        } else if (brace && (in_specifier || peek(r, 1) != c)) {
            if (c == '}') fail_at(r->cx, reader_span(r, r->at), "a single '}' is not allowed in an f-string");
            read_field(r, &literal, whole);
        } else {
            text_add_char(&literal, c);
            r->at += brace ? 2 : 1;
        }
    }
    flush(r, &literal, whole);
}

uint32_t string_end(Context *cx, const Source *source, uint32_t at) {
    Reader r = {cx, source, at, at};
    if (!read_opening(&r)) return 0;
    read_parts(&r, &(AstExpr){0}, false);
    return r.at + (uint32_t)strlen(r.quote);
}

AstExpr *convert_strings(Parser *p, Span whole, Nodes literals) {
    AstExpr *expr = ast_expr(p->cx, AST_FSTRING, whole);
    bool formatted = false;
    EACH(literal, literals) {
        uint32_t start = node_span(p, literal).start;
        Reader r = {p->cx, p->source, start, start, .converting = true};
        if (!read_opening(&r)) syntax_error(p, literal, "invalid string prefix");
        read_parts(&r, expr, false);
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
    int marker = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    int base = marker == 'x' ? 16 : marker == 'o' ? 8 : marker == 'b' ? 2 : 10;
    Text digits = {&p->cx->arena};
    bool valid = true;
    for (const char *c = base == 10 ? text : text + 2; *c; c++) {
        if (*c != '_')
            text_add_char(&digits, *c);
        else
            valid &= digit_value(c[1]) < base && (base != 10 || isdigit((unsigned char)c[-1]));
    }
    const char *clean = text_string(&digits);
    if (valid && base == 10 && strpbrk(clean, "jJ")) return unsupported_number(p, span, "a complex number");
    AstExpr *expr = ast_expr(p->cx, base == 10 && strpbrk(clean, ".eE") ? AST_FLOAT : AST_INT, span);
    if (expr->kind == AST_FLOAT) {
        char *end = NULL;
        expr->real = strtod(clean, &end);
        valid &= !*end;
    } else {
        for (const char *c = clean; *c && valid; c++) {
            valid = digit_value(*c) < base;
            if (valid && expr->integer > (((BigInt)1 << 126) - 1 - digit_value(*c)) / base)
                return unsupported_number(p, span, "an integer of 2**126 or more");
            if (valid) expr->integer = expr->integer * base + digit_value(*c);
        }
        if (valid && base == 10 && clean[0] == '0' && expr->integer)
            fail_at(p->cx, span, "leading zeros are not allowed in a decimal integer; octal is written 0o17");
    }
    if (!valid) fail_at(p->cx, span, "invalid number '%s'", text);
    return expr;
}
