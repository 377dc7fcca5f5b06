// Checks text with run-time values in it: print, and the messages of assert and raise. Both become printf formats, with
// the constants already written in:
//
//     print(f"{n:4} of {2 * 5}")    to    printf("%4lld of 10\n", (long long)n)
#include "check/complex.h"

#include <stdlib.h>

enum { MOST_PRINTED = 31 }; // values in one printf on a device

typedef struct {
    Checker *c;
    Span span;
    bool is_message; // its values are kept as 64-bit words, for the host to format later
    bool is_plain;   // its values are all decimal integers
    bool has_point;  // the format has a float, whose point printf would take from the locale
    Operands fields; // the values still to be shown, in the order written
    Text format;
    Exprs values;
} Writer;

static void add_literal(Writer *w, const char *text) {
    text_add(&w->format, ir_escape_format(w->c->cx, text));
}

static void flush_print(Writer *w) {
    Context *cx = w->c->cx;
    Exprs args = EXPRS(cx, ir_string(cx, text_string(&w->format)));
    EACH(value, w->values) PUSH(&cx->arena, args, value);
    // The support code's printf writes a decimal point whatever the host's locale is.
    Expr *call = w->has_point ? ir_support_call(cx, "ndt_printf", T_VOID, C_EFFECTS, args)
                              : ir_c_call(cx, "printf", T_VOID, C_EFFECTS, args);
    call->c.traits = CALL_PRINTS;
    if (w->format.length) sequence_call(w->c, call, w->span);
    w->format = (Text){&cx->arena};
    w->values = NO_EXPRS;
}

static void add_value(Writer *w, const char *options, const char *conversion, Expr *value) {
    if (!w->is_message && w->values.count == MOST_PRINTED) flush_print(w);
    text_format(&w->format, "%%%s%s", options, conversion);
    PUSH(w->c->arena, w->values, value);
    w->is_plain &= !*options && starts_with(conversion, "ll");
}

static Expr *support_text(Context *cx, const char *name, Exprs args) {
    return ir_opaque_field(cx, T_STRING, ir_support_call(cx, name, type_support(cx, "ndt_text"), 0, args), "text",
                           WHOLE_LIST);
}

// Python's format specifier, as far as printf has the same.
typedef struct {
    bool left, alternate, zeros;
    const char *sign, *width, *precision;
    char type;
} Specifier;

static const char *take(Checker *c, const char **at, const char *characters, size_t most) {
    size_t length = strspn(*at, characters) < most ? strspn(*at, characters) : most;
    *at += length;
    return arena_string(c->arena, *at - length, length);
}

// Returns false for a specifier that printf cannot match on this type.
static bool parse_specifier(Checker *c, const char *at, const Type *type, Specifier *s) {
    const char *align = take(c, &at, "<>", 1), *sign = take(c, &at, "+- ", 1);
    *s = (Specifier){*align == '<', .sign = *sign == '-' ? "" : sign};
    s->alternate = *take(c, &at, "#", 1);
    s->zeros = *take(c, &at, "0", 1);
    s->width = take(c, &at, "0123456789", 2);
    s->precision = *at == '.' ? take(c, &at, ".0123456789", 3) : "";
    s->type = *take(c, &at, is_float(type) ? "eEfFgG%" : "dxXobeEfFgG%", 1);

    bool is_real = s->type && strchr("eEfFgG%", s->type), in_base = s->type && strchr("xXob", s->type);
    if (*at || (s->zeros && *align) || same_text(s->precision, ".") || (s->alternate && !in_base)) return false;
    int width = (int)strtol(s->width, NULL, 10);
    if (s->type == '%' && width)
        s->width = width > 1 ? arena_format(c->arena, "%d", width - 1) : ""; // the percent sign takes one column
    if (is_real) return s->type != '%' || !s->left;
    if (*s->precision) return false;
    if (is_float(type)) return !*s->sign && !s->zeros;
    return !*s->sign || (!in_base && type != T_U64);
}

static Expr *as_word(Checker *c, Operand real) {
    return ir_cast(c->cx, T_I64,
                   ir_support_call(c->cx, "ndt_bits_f64", T_U64, 0, EXPRS(c->cx, as_number(c, real, T_F64))));
}

static void add_real(Writer *w, Operand value, Specifier s, const char *options) {
    Checker *c = w->c;
    Operand wide = expr_operand(as_number(c, value, T_F64), value.span);
    if (s.type == '%') wide = apply_binary(c, value.span, OP_MUL, wide, constant_operand(value_int(100), value.span));
    wide = expr_operand(ir_support_call(c->cx, "ndt_printable", T_F64, 0, EXPRS(c->cx, wide.expr)), value.span);
    const char *conversion = s.type == '%' ? "f%%" : arena_format(c->arena, "%c", s.type);
    add_value(w, options, conversion, w->is_message ? as_word(c, wide) : wide.expr);
    w->has_point = true;
}

static void add_integer(Writer *w, Operand value, Specifier s, const char *options, const char *padding) {
    Checker *c = w->c;
    Context *cx = c->cx;
    bool is_unsigned = value.expr->type == T_U64;
    Expr *word = as_number(c, value, T_I64);
    if (w->is_message || !s.type || s.type == 'd') {
        const char *c_type = is_unsigned ? "unsigned long long" : "long long";
        const Type *passed = w->is_message ? T_I64 : type_opaque(cx, c_type);
        add_value(w, options, is_unsigned ? "llu" : "lld", ir_cast(cx, passed, value.expr));
        return;
    }
    int width = s.zeros ? (int)strtol(s.width, NULL, 10) : 0;
    Exprs args = EXPRS(cx, word, ir_int(cx, T_BOOL, !is_unsigned), ir_int(cx, T_I32, s.type),
                       ir_int(cx, T_BOOL, s.alternate), ir_int(cx, T_I32, width));
    add_value(w, padding, "s", support_text(cx, "ndt_digits", args));
}

static void add_number(Writer *w, Operand value, const char *specifier) {
    Checker *c = w->c;
    Context *cx = c->cx;
    const Type *type = harden(cx, value.expr->type);
    Specifier s;
    if (!parse_specifier(c, specifier, type, &s)) {
        if (!w->is_message)
            fail_with_help(cx, value.span,
                           is_float(type)
                               ? "it takes < or > and a width; with one of e f g %, also a sign, a precision, and 0 in "
                                 "place of < or >"
                               : "it takes < or > or 0, a width, and one of d x X o b e f g %; in decimal, also a sign",
                           "the format specifier '%s' is not supported on a run-time %s", specifier, type->name);
        parse_specifier(c, "", type, &s);
    }

    const char *padding = arena_format(c->arena, "%s%s", s.left ? "-" : "", s.width);
    const char *options = arena_format(c->arena, "%s%s%s%s", s.sign, s.zeros ? "0" : "", padding, s.precision);
    if (s.type && strchr("eEfFgG%", s.type)) {
        add_real(w, value, s, options);
    } else if (type == T_BOOL && !*specifier) {
        if (w->is_message)
            add_value(w, "", "?", as_number(c, value, T_I64));
        else
            add_value(w, "", "s", ir_select(cx, value.expr, ir_string(cx, "True"), ir_string(cx, "False")));
    } else if (is_integer(type)) {
        add_integer(w, value, s, options, padding);
    } else {
        const char *dtype = ndt_dtypes[type->dtype].constant;
        if (w->is_message)
            add_value(w, padding, arena_format(c->arena, "r%c", '0' + type->dtype - NDT_F16), as_word(c, value));
        else
            add_value(w, padding, "s",
                      support_text(cx, "ndt_repr",
                                   EXPRS(cx, as_number(c, value, T_F64), ir_c_name(cx, dtype, T_I32, FROM_LIBRARY))));
    }
}

static void add_operand(Writer *w, Operand value, const char *specifier, bool quoted);

// A message keeps only real numbers for the host to format, so it shows each part as a float.
static void add_complex(Writer *w, Operand value, const char *specifier) {
    Checker *c = w->c;
    Operands parts;
    Specifier s;
    operand_members(c, value, &parts);
    const Type *part = harden(c->cx, part_type(value.expr->type));
    bool has_type =
        parse_specifier(c, specifier, part, &s) && s.type && s.type != '%' && !*s.width && !s.zeros && !s.left;
    if (has_type) {
        add_operand(w, parts.items[0], specifier, false);
        add_operand(w, parts.items[1], arena_format(c->arena, "+%s%c", s.precision, s.type), false);
        add_literal(w, "j");
    } else if (w->is_message) {
        EACH(each, parts) {
            add_literal(w, each_index ? ", " : "complex(");
            add_operand(w, each, "", false);
        }
        add_literal(w, ")");
    } else if (!*specifier) {
        Exprs args = EXPRS(c->cx, as_number(c, parts.items[0], T_F64), as_number(c, parts.items[1], T_F64),
                           ir_c_name(c->cx, ndt_dtypes[part->dtype].constant, T_I32, FROM_LIBRARY));
        add_value(w, "", "s", support_text(c->cx, "ndt_complex_repr", args));
    } else {
        fail_with_help(
            c->cx, value.span, "it takes a sign, a precision and one of e f g; z.real and z.imag take a width",
            "the format specifier '%s' is not supported on a run-time %s", specifier, value.expr->type->name);
    }
}

static void add_members(Writer *w, Operand whole, Operands members) {
    const Type *record = record_type(whole);
    if (record) add_literal(w, record->name);
    add_literal(w, is_list(whole) ? "[" : "(");
    EACH(member, members) {
        if (member_index) add_literal(w, ", ");
        if (record) text_format(&w->format, "%s=", record->fields.items[member_index].name);
        add_operand(w, member, "", true);
    }
    const char *closing = members.count == 1 && !record ? ",)" : ")";
    add_literal(w, is_list(whole) ? "]" : closing);
}

static _Noreturn void refuse_printing(Checker *c, Operand value, const Type *type, const char *specifier) {
    const char *help = type->kind == TYPE_ARRAY ? "print its elements in a loop" : NULL;
    const char *how = "";
    if (*specifier)
        how = " with a format specifier";
    else if (type == T_STRING)
        how = " in quotes at run time";
    fail_with_help(c->cx, value.span, help, "%s cannot be printed%s", operand_description(value), how);
}

static void add_operand(Writer *w, Operand value, const char *specifier, bool quoted) {
    Checker *c = w->c;
    guard_stack(c->cx, value.span);
    const Type *type = value.kind == OPERAND_EXPR ? value.expr->type : T_VOID;
    Operands members;
    if (is_complex(type))
        add_complex(w, value, specifier);
    else if (!*specifier && !is_complex_operand(value) && operand_members(c, value, &members))
        add_members(w, value, members);
    else if (is_constant(value))
        add_literal(w,
                    quoted ? value_repr(c->ev, value.value) : value_format(c->ev, value.span, value.value, specifier));
    else if (w->is_message && (!is_number(type) || w->values.count == MOST_FAULT_VALUES))
        text_format(&w->format, "{%s}", ir_escape_format(c->cx, span_text(c->cx, value.span)));
    else if (is_number(type))
        add_number(w, value, specifier);
    else if (type == T_STRING && !*specifier && !quoted)
        add_value(w, "", "s", value.expr);
    else
        refuse_printing(c, value, type, specifier);
}

// Returns the literal pieces and fields of an f-string. Any other expression is one segment.
static AstExprs segments_of(const AstExpr **text) {
    return (*text)->kind == AST_FSTRING ? (*text)->args : (AstExprs){(AstExpr **)text, 1, 1};
}

static AstExpr *shown_by(Checker *c, AstExpr *segment) {
    if (segment->kind != AST_STARRED) return segment->kind == AST_FORMAT ? segment->args.items[0] : segment;
    AstExpr *tuple = NEW(c->arena, AstExpr);
    *tuple = (AstExpr){AST_TUPLE, .span = segment->span};
    PUSH(c->arena, tuple->args, segment);
    return tuple;
}

// Everything is evaluated, in order, before any of it is shown.
static Writer start_writing(Checker *c, Span span, bool is_message, AstExprs texts) {
    AstExprs shown = {0};
    EACH(text, texts)
        EACH(segment, segments_of((const AstExpr **)&text)) PUSH(c->arena, shown, shown_by(c, segment));
    return (Writer){.c = c,
                    .span = span,
                    .is_message = is_message,
                    .is_plain = true,
                    .fields = check_exprs(c, shown, NULL),
                    .format = {c->arena}};
}

static Operand next_field(Writer *w) {
    return *w->fields.items++;
}

static void add_text(Writer *w, const AstExpr *text) {
    Checker *c = w->c;
    EACH(segment, segments_of(&text)) {
        Operand value = next_field(w);
        const AstExpr *specifier = segment->kind == AST_FORMAT ? segment->args.items[1] : NULL;
        if (segment->kind == AST_FORMAT && is_constant(value) && segment->conversion && !record_type(value))
            value.value = value_string(segment->conversion == 's' ? value_str(c->ev, value.value)
                                                                  : value_repr(c->ev, value.value));
        else if (specifier && segment->conversion && !w->is_message)
            fail_at(c->cx, segment->span, "a run-time value takes a conversion or a format specifier, not both");
        bool quoted =
            segment->kind == AST_FORMAT && !is_constant(value) && segment->conversion && segment->conversion != 's';
        add_operand(w, value, specifier ? eval_expr(c->ev, c->scope, specifier).text : "", quoted);
    }
}

void emit_failure(Checker *c, Span span, const char *lead, const AstExpr *message) {
    Writer w = start_writing(c, span, true, (AstExprs){(AstExpr **)&message, message != NULL, 0});
    text_format(&w.format, "%s%s", lead, message ? ": " : "");
    if (message) add_text(&w, message);
    ir_fail(c->cx, c->out, is_prelude(span) ? c->unit->prelude_caller : span, w.format.data, w.values)->site->is_rich =
        !w.is_plain;
    c->flow.reachable = false;
}

static const char *text_option(Checker *c, const AstExpr *option, const char *usual) {
    Value value = eval_expr(c->ev, c->scope, option->args.items[0]);
    if (value.kind != VALUE_NONE && value.kind != VALUE_STRING)
        fail_at(c->cx, option->span, "%s must be a string, not %s", option->text, value_kind_name(value));
    return value.kind == VALUE_NONE ? usual : value.text;
}

Operand call_print(Checker *c, const AstExpr *call) {
    Context *cx = c->cx;
    const char *separator = " ", *end = "\n";
    bool flushes = false, first = true;
    AstExprs texts = {0};
    EACH(arg, ((AstExprs){call->args.items + 1, call->args.count - 1, 0})) {
        if (arg->kind != AST_KEYWORD)
            PUSH(c->arena, texts, arg);
        else if (same_text(arg->text, "sep"))
            separator = text_option(c, arg, " ");
        else if (same_text(arg->text, "end"))
            end = text_option(c, arg, "\n");
        else if (same_text(arg->text, "flush"))
            flushes = value_truth(eval_expr(c->ev, c->scope, arg->args.items[0]));
        else
            fail_with_help(cx, arg->span, "ndt.fprintf writes to stderr",
                           "print() takes sep, end and flush in a kernel, not %s", arg->text);
    }

    Writer w = start_writing(c, call->span, false, texts);
    EACH(text, texts) {
        Operands items = {.count = 1};
        if (text->kind == AST_STARRED) operand_items(c, next_field(&w), &items);
        for (int i = 0; i < items.count; i++, first = false) {
            if (!first) add_literal(&w, separator);
            if (text->kind == AST_STARRED)
                add_operand(&w, items.items[i], "", false);
            else
                add_text(&w, text);
        }
    }

    add_literal(&w, end);
    flush_print(&w);
    if (flushes) sequence_call(c, ir_support_call(cx, "ndt_flush", T_VOID, EFFECT_WRITES, NO_EXPRS), call->span);
    return constant_operand(value_none(), call->span);
}
