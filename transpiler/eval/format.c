// repr, str, format specifiers and % formatting.
#include "base/numerals.h"
#include "eval/internal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static void add_repr(Evaluator *ev, Text *out, Value value, int depth);

static void add_quoted(Text *out, const char *text) {
    char quote = strchr(text, '\'') && !strchr(text, '"') ? '"' : '\'';
    text_add_char(out, quote);
    for (; *text; text++) {
        if (*text == quote || *text == '\\') text_add_char(out, '\\');
        if (strchr("\n\t\r", *text))
            text_add(out, *text == '\n' ? "\\n" : *text == '\t' ? "\\t" : "\\r");
        else if (iscntrl((unsigned char)*text))
            text_format(out, "\\x%02x", *text);
        else
            text_add_char(out, *text);
    }
    text_add_char(out, quote);
}

static void add_items(Evaluator *ev, Text *out, Values items, int first, const char *brackets, int depth) {
    text_add_char(out, brackets[0]);
    for (int i = first; i < items.count; i++) {
        if (i > first) text_add(out, ", ");
        add_repr(ev, out, items.items[i], depth + 1);
    }
    text_add(out, brackets + 1);
}

static void add_table(Evaluator *ev, Text *out, Value table, int depth) {
    text_add_char(out, '{');
    EACH(entry, table.table->entries) {
        const Pair *pair = entry.value;
        if (entry_index) text_add(out, ", ");
        add_repr(ev, out, pair->key, depth + 1);
        if (table.kind == VALUE_SET) continue;
        text_add(out, ": ");
        add_repr(ev, out, pair->value, depth + 1);
    }
    text_add_char(out, '}');
}

static void add_repr(Evaluator *ev, Text *out, Value value, int depth) {
    charge(ev, NO_SPAN, 1);
    if (depth > 50) value.kind = VALUE_ELLIPSIS; // a list can hold itself
    switch (value.kind) {
    case VALUE_NONE: text_add(out, "None"); break;
    case VALUE_ELLIPSIS: text_add(out, "..."); break;
    case VALUE_BOOL: text_add(out, value.integer ? "True" : "False"); break;
    case VALUE_INT: text_add(out, integer_text(ev->arena, value.integer, 10)); break;
    case VALUE_FLOAT: text_add(out, real_text(ev->arena, value.real, value.type ? value.type->dtype : NDT_F64)); break;
    case VALUE_STRING: add_quoted(out, value.text); break;
    case VALUE_TUPLE: add_items(ev, out, *value.items, 0, value.items->count == 1 ? "(,)" : "()", depth); break;
    case VALUE_LIST: add_items(ev, out, *value.items, 0, "[]", depth); break;
    case VALUE_RANGE:
        text_add(out, "range");
        add_items(ev, out, (Values){value.items->items, ITEM(value, 2).integer == 1 ? 2 : 3, 0}, 0, "()", depth);
        break;
    case VALUE_GENERIC:
        add_repr(ev, out, ITEM(value, 0), depth + 1);
        add_items(ev, out, *value.items, 1, "[]", depth);
        break;
    case VALUE_DICT:
    case VALUE_SET: add_table(ev, out, value, depth); break;
    case VALUE_TYPE: text_add(out, value.type->name); break;
    case VALUE_FUNCTION: text_add(out, value.def->ast->name); break;
    case VALUE_BUILTIN: text_add(out, value.builtin->name); break;
    case VALUE_INTRINSIC: text_add(out, value.intrinsic->name); break;
    case VALUE_SPEC: text_add(out, value.spec->name); break;
    default: text_format(out, "<%s>", value_kind_name(value));
    }
}

const char *value_repr(Evaluator *ev, Value value) {
    Text out = {ev->arena};
    add_repr(ev, &out, value, 0);
    return text_string(&out);
}

const char *value_str(Evaluator *ev, Value value) {
    return value.kind == VALUE_STRING ? value.text : value_repr(ev, value);
}

typedef struct {
    char fill, align, sign, grouping, type;
    bool alternate;
    int width, precision;
} Specifier;

static int read_count(const char **at) {
    char *end = NULL;
    long count = strtol(*at, &end, 10);
    *at = end;
    return count > 10000 ? 10000 : (int)count;
}

static Specifier parse_specifier(Evaluator *ev, Span span, const char *text, bool numeric) {
    Specifier s = {.precision = -1};
    const char *at = text;
    if (*at && at[1] && strchr("<>^=", at[1])) s.fill = *at++;
    if (*at && strchr("<>^=", *at)) s.align = *at++;
    if (*at && strchr("+- ", *at)) s.sign = *at++;
    at += s.alternate = *at == '#';
    if (!s.align) s.align = !numeric ? '<' : *at == '0' ? '=' : '>';
    if (!s.fill) s.fill = *at == '0' ? '0' : ' ';
    if (isdigit((unsigned char)*at)) s.width = read_count(&at);
    if (*at == ',' || *at == '_') s.grouping = *at++;
    if (*at == '.' && isdigit((unsigned char)at[1])) {
        at++;
        s.precision = read_count(&at);
    }
    s.type = *at;
    if ((*at && at[1]) || (s.grouping && (s.fill == '0' || (s.type && !strchr("dfF", s.type)))))
        fail_at(ev->cx, span, "the format specifier '%s' is not supported", text);
    return s;
}

static const char *real_digits(Evaluator *ev, Specifier s, double size) {
    int precision = s.precision < 0 ? 6 : s.precision;
    switch (tolower(s.type)) {
    case 'f': return arena_format(ev->arena, "%.*f", precision, size);
    case 'e': return arena_format(ev->arena, "%.*e", precision, size);
    case 'g': return arena_format(ev->arena, "%.*g", precision, size);
    case '%': return arena_format(ev->arena, "%.*f%%", precision, size * 100);
    default: return NULL;
    }
}

// The digits of a number's size, or NULL if the specifier does not apply to it.
static const char *number_digits(Evaluator *ev, Specifier s, Value value) {
    if (!s.type && s.precision < 0 && !value_is_int(value)) {
        value.real = fabs(value.real);
        return value_repr(ev, value);
    }
    if (!value_is_int(value) || (s.type && !strchr("dxXob", s.type)))
        return real_digits(ev, s, fabs(value_real(value)));
    int base = tolower(s.type) == 'x' ? 16 : s.type == 'o' ? 8 : s.type == 'b' ? 2 : 10;
    return s.precision < 0 ? integer_text(ev->arena, value.integer < 0 ? -value.integer : value.integer, base) : NULL;
}

const char *value_format(Evaluator *ev, Span span, Value value, const char *specifier) {
    if (!*specifier) return value_str(ev, value);
    bool numeric = value_is_number(value);
    Specifier s = parse_specifier(ev, span, specifier, numeric);
    const char *digits = numeric ? number_digits(ev, s, value) : !s.type || s.type == 's' ? value_str(ev, value) : NULL;
    if (!digits)
        fail_at(ev->cx, span, "the format specifier '%s' does not apply to %s", specifier, value_kind_name(value));
    Text lead = {ev->arena}, body = {ev->arena}, out = {ev->arena};
    if (numeric && signbit(value_real(value)) && !isnan(value_real(value)))
        text_add_char(&lead, '-');
    else if (s.sign && s.sign != '-')
        text_add_char(&lead, s.sign);
    if (s.alternate && s.type && strchr("xXob", s.type)) text_format(&lead, "0%c", s.type);
    int whole = s.grouping ? (int)strspn(digits, "0123456789") : 0, room = s.width - (int)lead.length;
    EACH(character, value_iterate(ev, span, value_string(digits))) {
        if (!numeric && character_index == s.precision) break;
        if (character_index && character_index < whole && (whole - character_index) % 3 == 0) {
            text_add_char(&body, s.grouping);
            room--;
        }
        if (isupper(s.type))
            text_add_char(&body, (char)toupper(*character.text));
        else
            text_add(&body, character.text);
        room--;
    }
    int before = s.align == '<' ? 0 : s.align == '^' ? room / 2 : room;
    if (s.align == '=') text_add(&out, text_string(&lead));
    for (int i = 0; i < before; i++) text_add_char(&out, s.fill);
    if (s.align != '=') text_add(&out, text_string(&lead));
    text_add(&out, text_string(&body));
    for (int i = before; i < room; i++) text_add_char(&out, s.fill);
    return text_string(&out);
}

const char *percent_format(Evaluator *ev, Span span, const char *format, Value operand) {
    Values values = operand.kind == VALUE_TUPLE ? *operand.items : (Values){&operand, 1, 1};
    Text out = {ev->arena};
    int used = 0;
    for (const char *at = format; *at; at++) {
        if (*at != '%' || at[1] == '%') {
            text_add_char(&out, *at);
            at += *at == '%';
            continue;
        }
        bool left = *++at == '-';
        const char *options = at + left;
        at = options + strspn(options, "+ #0123456789.");
        if (!*at || !strchr("srdixXoeEfFgG", *at) || used == values.count)
            fail_at(ev->cx, span, "this %% format does not match its values");
        Value value = values.items[used++];
        bool text = *at == 's' || *at == 'r';
        if (text) value = value_string(*at == 'r' ? value_repr(ev, value) : value_str(ev, value));
        if (strchr("di", *at) && value.kind == VALUE_FLOAT) value = exact_integer(ev, span, value.real);
        const char *specifier = arena_format(ev->arena, "%s%.*s%c",
                                             left   ? "<"
                                             : text ? ">"
                                                    : "",
                                             (int)(at - options), options,
                                             text         ? 's'
                                             : *at == 'i' ? 'd'
                                                          : *at);
        text_add(&out, value_format(ev, span, value, specifier));
    }
    if (used != values.count) fail_at(ev->cx, span, "this %% format does not match its values");
    return text_string(&out);
}
