// Turns values into text, for repr() and str() in compile-time code and for the compiler's own messages.
#include "base/numerals.h"
#include "base/unicode.h"
#include "eval/complex.h"
#include "eval/internal.h"

enum { DEEPEST_REPR = 50, STEPS_A_FLOAT_DIGIT = 12 };

typedef struct {
    Evaluator *ev;
    Span span;
    char conversion; // 0 for a message, which need not be what CPython would give
    Text out;
    int depth;
} Printer;

static void add_repr(Printer *p, Value value);

static const char *short_escape(int32_t c) {
    switch (c) {
    case '\n': return "\\n";
    case '\t': return "\\t";
    case '\r': return "\\r";
    default: return NULL;
    }
}

static void add_quoted(Printer *p, const char *text) {
    char quote = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
    charge(p->ev, p->span, strlen(text) / 4);
    text_add_char(&p->out, quote);
    while (*text) {
        int32_t c = 0;
        int length = read_code_point(text, &c);
        if (length < 0) c = (unsigned char)*text; // invalid UTF-8, which a file's name may hold
        if (c == quote || c == '\\') text_add_char(&p->out, '\\');
        const char *escape = short_escape(c);
        if (escape) {
            text_add(&p->out, escape);
        } else if (!is_printable(c) || (c > 0x7f && p->conversion == 'a')) {
            charge(p->ev, p->span, 4);
            if (c < 0x100)
                text_format(&p->out, "\\x%02x", (unsigned)c);
            else
                text_format(&p->out, c < 0x10000 ? "\\u%04x" : "\\U%08x", (unsigned)c);
        } else {
            add_code_point(&p->out, c);
        }
        text += length < 0 ? 1 : length;
    }
    text_add_char(&p->out, quote);
}

static void add_items(Printer *p, const char *opening, Values items, const char *closing) {
    text_add(&p->out, opening);
    EACH(item, items) {
        if (item_index) text_add(&p->out, ", ");
        add_repr(p, item);
    }
    text_add(&p->out, closing);
}

static void add_record(Printer *p, Value record) {
    text_add(&p->out, record.type->name);
    EACH(field, record.type->fields) {
        text_add(&p->out, field_index ? ", " : "(");
        text_add(&p->out, field.name);
        text_add_char(&p->out, '=');
        add_repr(p, ITEM(record, field_index));
    }
    text_add_char(&p->out, ')');
}

static void add_table(Printer *p, Value table) {
    bool empty = !table.table->entries.count, named = table.kind == VALUE_SET && (empty || table_of(table)->frozen);
    if (p->conversion) require_order(p->ev, p->span, table);
    if (named) text_format(&p->out, "%s(", value_kind_name(table));
    if (!named || !empty) text_add_char(&p->out, '{');
    EACH(entry, table.table->entries) {
        const Pair *pair = entry.value;
        if (entry_index) text_add(&p->out, ", ");
        add_repr(p, pair->key);
        if (table.kind == VALUE_SET) continue;
        text_add(&p->out, ": ");
        add_repr(p, pair->value);
    }
    if (!named || !empty) text_add_char(&p->out, '}');
    if (named) text_add_char(&p->out, ')');
}

// Writes a value such as a function or a module, which is allowed only in a message. CPython's text for one holds an
// address, or names a module or a class that does not exist here.
static void add_object(Printer *p, Value value) {
    bool is_class = value.kind == VALUE_BUILTIN && value_number_type(value, false);
    if (p->conversion && is_class) {
        text_format(&p->out, "<class '%s'>", value.builtin->name);
        return;
    }
    if (p->conversion)
        fail_with_help(p->ev->cx, p->span, "a function has a __name__, and list(...) gives an iterator's items",
                       "the text of a %s is not supported", value_kind_name(value));

    switch (value.kind) {
    case VALUE_GENERIC:
        add_repr(p, ITEM(value, 0));
        add_items(p, "[", (Values){value.items->items + 1, value.items->count - 1, 0}, "]");
        break;
    case VALUE_FUNCTION: text_add(&p->out, value.def->ast->name); break;
    case VALUE_BUILTIN: text_add(&p->out, value.builtin->name); break;
    case VALUE_INTRINSIC: text_add(&p->out, value.intrinsic->name); break;
    case VALUE_SPEC: text_add(&p->out, value.spec->name); break;
    default: text_format(&p->out, "<%s>", value_kind_name(value));
    }
}

static void add_repr(Printer *p, Value value) {
    Arena *arena = p->ev->arena;
    size_t start = p->out.length;
    if (++p->depth > DEEPEST_REPR && p->conversion)
        fail_at(p->ev->cx, p->span, "this value holds itself, or is nested more than %d deep", DEEPEST_REPR);

    switch (p->depth > DEEPEST_REPR ? VALUE_ELLIPSIS : value.kind) {
    case VALUE_NONE: text_add(&p->out, "None"); break;
    case VALUE_ELLIPSIS: text_add(&p->out, p->conversion ? "Ellipsis" : "..."); break;
    case VALUE_BOOL: text_add(&p->out, value.integer ? "True" : "False"); break;
    case VALUE_INT: text_add(&p->out, integer_text(arena, value.integer, 10)); break;
    case VALUE_FLOAT: text_add(&p->out, real_text(arena, value.real, value.type ? value.type->dtype : NDT_F64)); break;
    case VALUE_STRING: add_quoted(p, value.text); break;
    case VALUE_TUPLE:
        if (value_is_complex(value))
            text_add(&p->out, complex_repr(p->ev, value));
        else if (value.type && value.type->record)
            add_record(p, value);
        else
            add_items(p, "(", *value.items, value.items->count == 1 ? ",)" : ")");
        break;
    case VALUE_LIST: add_items(p, "[", *value.items, "]"); break;
    case VALUE_RANGE:
        add_items(p, "range(", (Values){value.items->items, ITEM(value, 2).integer == 1 ? 2 : 3, 0}, ")");
        break;
    case VALUE_DICT:
    case VALUE_SET: add_table(p, value); break;
    case VALUE_TYPE: text_add(&p->out, value.type->name); break;
    default: add_object(p, value);
    }
    p->depth--;

    // Each digit of a number is a division, and a float's are found by trial, slowly if its exponent is large.
    size_t digits = value_is_real_or_complex(value) ? p->out.length - start : 0;
    bool is_slow = value.kind == VALUE_FLOAT || value_is_complex(value);
    if (is_slow && strchr(p->out.data + start, 'e')) digits *= 4;
    charge(p->ev, p->span, 1 + (is_slow ? digits * STEPS_A_FLOAT_DIGIT : digits / 2));
}

const char *value_text(Evaluator *ev, Span span, Value value, char conversion) {
    if (conversion == 's' && value.kind == VALUE_STRING) return value.text;
    Printer printer = {ev, span, conversion, {ev->arena}};
    add_repr(&printer, value);
    return text_string(&printer.out);
}

const char *value_repr(Evaluator *ev, Value value) {
    return value_text(ev, ev->cx->latest, value, 0);
}

const char *value_str(Evaluator *ev, Value value) {
    return value.kind == VALUE_STRING ? value.text : value_repr(ev, value);
}
