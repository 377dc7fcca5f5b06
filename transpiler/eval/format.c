// Formats compile-time values, by format specifiers and by the % operator. Both are parsed into one Specifier:
//
//     f"{2.5:06.2f}"    and    "%06.2f" % 2.5    to    "002.50"
#include "base/numerals.h"
#include "base/unicode.h"
#include "eval/complex.h"
#include "eval/internal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

enum { MOST_DIGITS = 10000 };

typedef struct {
    char fill[5], align, sign, grouping, type;
    bool alternate;
    int width, precision;
} Specifier;

// Reads a width or a precision. It saturates at INT32_MAX, which is past the limit on steps anyway.
static int read_count(const char **at) {
    if (!isdigit((unsigned char)**at)) return 0;
    char *end = NULL;
    long count = strtol(*at, &end, 10);
    *at = end;
    return count > INT32_MAX ? INT32_MAX : (int)count;
}

static Specifier parse_specifier(Evaluator *ev, Span span, const char *text, bool numeric) {
    Specifier s = {.precision = -1};
    const char *at = text;
    size_t first = 1;
    while (first < 4 && continues_character(at[first])) first++;
    if (at[first] && strchr("<>^=", at[first])) {
        memcpy(s.fill, at, first);
        at += first;
    }

    if (*at && strchr("<>^=", *at)) s.align = *at++;
    if (*at && strchr("+- ", *at)) s.sign = *at++;
    at += s.alternate = *at == '#';
    if (!s.align && !numeric) s.align = '<';
    if (!s.align) s.align = *at == '0' ? '=' : '>';
    if (!*s.fill) *s.fill = *at == '0' ? '0' : ' ';

    s.width = read_count(&at);
    if (*at == ',' || *at == '_') s.grouping = *at++;
    if (*at == '.' && isdigit((unsigned char)at[1])) {
        at++;
        s.precision = read_count(&at);
    }
    s.type = *at;
    if ((*at && at[1]) || (s.grouping && (*s.fill == '0' || (s.type && !strchr("dfF", s.type)))))
        fail_at(ev->cx, span, "the format specifier '%s' is not supported", text);
    return s;
}

static const char *real_digits(Evaluator *ev, Specifier s, double size) {
    int precision = s.precision < 0 ? 6 : s.precision;
    if (precision > MOST_DIGITS) return NULL;
    if (s.type == '%') size *= 100;
    switch (s.type == '%' ? 'f' : tolower((unsigned char)s.type)) {
    case 'f': {
        const char *suffix = s.type == '%' ? "%" : "";
        return arena_format(ev->arena, s.alternate ? "%#.*f%s" : "%.*f%s", precision, size, suffix);
    }
    case 'e': return arena_format(ev->arena, s.alternate ? "%#.*e" : "%.*e", precision, size);
    case 'g': return s.alternate ? NULL : arena_format(ev->arena, "%.*g", precision, size);
    default: return NULL;
    }
}

// Returns the digits of a number's absolute value, or NULL if the specifier does not apply to it.
static const char *number_digits(Evaluator *ev, Specifier s, Value value) {
    if (!s.type && s.precision < 0 && !value_is_int(value)) {
        value.real = fabs(value.real);
        return s.alternate ? NULL : value_repr(ev, value);
    }
    if (!value_is_int(value) || (s.type && !strchr("dxXob", s.type)))
        return real_digits(ev, s, fabs(value_real(value)));
    if (s.precision >= 0) return NULL;
    int base = base_named(tolower(s.type));
    BigInt size = value.integer < 0 ? -value.integer : value.integer;
    return integer_text(ev->arena, size, base ? base : 10);
}

static const char *pad(Evaluator *ev, Span span, Specifier s, const char *lead, const char *body) {
    int64_t room = s.width - (int64_t)(strlen(lead) + count_code_points(body));
    int64_t before = s.align == '^' ? room / 2 : room;
    if (s.align == '<') before = 0;
    charge(ev, span, s.width / 2 + strlen(body) / 8);
    Text out = {ev->arena};
    if (s.align == '=') text_add(&out, lead);
    for (int64_t i = 0; i < before; i++) text_add(&out, s.fill);
    if (s.align != '=') text_add(&out, lead);
    text_add(&out, body);
    for (int64_t i = before; i < room; i++) text_add(&out, s.fill);
    return out.data;
}

// Like format_string below, this returns NULL if the specifier does not apply.
static const char *format_number(Evaluator *ev, Span span, Value value, Specifier s) {
    const char *digits = number_digits(ev, s, value);
    if (!digits) return NULL;
    int precision_steps = s.precision > 17 ? s.precision : 0;
    int exponent_steps = strchr(digits, 'e') ? 16 : 0;
    charge(ev, span, 4 + strlen(digits) + precision_steps + exponent_steps);

    Text lead = {ev->arena}, body = {ev->arena};
    if (signbit(value_real(value)) && !isnan(value_real(value)))
        text_add_char(&lead, '-');
    else if (s.sign && s.sign != '-')
        text_add_char(&lead, s.sign);
    if (s.alternate && s.type && strchr("xXob", s.type)) text_format(&lead, "0%c", s.type);

    int whole = s.grouping ? (int)strspn(digits, "0123456789") : 0;
    for (int i = 0; digits[i]; i++) {
        if (i && i < whole && (whole - i) % 3 == 0) text_add_char(&body, s.grouping);
        text_add_char(&body, (char)(isupper(s.type) ? toupper(digits[i]) : digits[i]));
    }
    return pad(ev, span, s, text_string(&lead), text_string(&body));
}

static const char *format_string(Evaluator *ev, Span span, const char *text, Specifier s) {
    if ((s.type && s.type != 's') || s.sign || s.alternate || s.grouping || s.align == '=') return NULL;
    const char *end = text;
    for (int left = s.precision; *end && (continues_character(*end) || left--);) end++;
    return pad(ev, span, s, "", arena_string(ev->arena, text, (size_t)(end - text)));
}

// The specifier applies to each part, and its width to the whole.
static const char *format_complex(Evaluator *ev, Span span, Value value, Specifier s) {
    if (s.align == '=' || *s.fill == '0' || s.type == '%') return NULL;
    if (!s.type) return s.sign || s.precision >= 0 ? NULL : pad(ev, span, s, "", value_repr(ev, value));
    Specifier each = s;
    each.width = 0;
    const char *real = format_number(ev, span, value_part(value, 0), each);
    each.sign = '+';
    const char *imag = format_number(ev, span, value_part(value, 1), each);
    return real ? pad(ev, span, s, "", arena_format(ev->arena, "%s%sj", real, imag)) : NULL;
}

const char *value_format(Evaluator *ev, Span span, Value value, const char *specifier) {
    if (!*specifier) return value_text(ev, span, value, 's');
    Specifier s =
        parse_specifier(ev, span, expect_string(ev, span, value_string(specifier)), value_is_real_or_complex(value));
    const char *text = NULL;
    if (value_is_number(value))
        text = format_number(ev, span, value, s);
    else if (value_is_complex(value))
        text = format_complex(ev, span, value, s);
    else if (value.kind == VALUE_STRING || value.kind == VALUE_TYPE)
        text = format_string(ev, span, value_str(ev, value), s);
    if (!text)
        fail_at(ev->cx, span, "the format specifier '%s' does not apply to %s", specifier, value_kind_name(value));
    return text;
}

// Parses one conversion of a % format, and moves `at` from just past the % to its letter.
static Specifier parse_percent(const char **at) {
    Specifier s = {.fill = " ", .align = '>', .precision = -1};
    bool zeros = false;
    for (; **at && strchr("-+ #0", **at); ++*at) {
        if (**at == '-') s.align = '<';
        if (**at == '+' || (**at == ' ' && !s.sign)) s.sign = **at;
        s.alternate |= **at == '#';
        zeros |= **at == '0';
    }

    s.width = read_count(at);
    if (**at == '.') {
        ++*at;
        s.precision = read_count(at);
    }

    s.type = **at == 'i' ? 'd' : **at;
    if (s.type && strchr("sra", s.type))
        return (Specifier){.fill = " ", .align = s.align, .width = s.width, .precision = s.precision};
    if (zeros && s.align == '>') {
        *s.fill = '0';
        s.align = '=';
    }
    return s;
}

static const char *percent_field(Evaluator *ev, Span span, Value value, Specifier s, char letter) {
    if (!s.type) return format_string(ev, span, value_text(ev, span, value, letter), s);
    if (s.type == 'd' && value.kind == VALUE_FLOAT) value = exact_integer(ev, span, value.real);
    return value_is_number(value) ? format_number(ev, span, value, s) : NULL;
}

const char *percent_format(Evaluator *ev, Span span, const char *format, Value operand) {
    Values values = operand.kind == VALUE_TUPLE && !is_dataclass(operand) ? *operand.items : (Values){&operand, 1, 1};
    Text out = {ev->arena};
    int used = 0;
    charge(ev, span, strlen(format) / 4);
    for (const char *at = format; *at; at++) {
        if (*at != '%' || at[1] == '%') {
            text_add_char(&out, *at);
            at += *at == '%';
            continue;
        }
        at++;
        Specifier s = parse_percent(&at);
        bool known = *at && strchr("sradixXoeEfFgG", *at) && used < values.count;
        const char *text = known ? percent_field(ev, span, values.items[used++], s, *at) : NULL;
        if (!text) fail_at(ev->cx, span, "this %% format does not match its values, or is not supported");
        text_add(&out, text);
    }
    if (used != values.count) fail_at(ev->cx, span, "this %% format does not match its values");
    return text_string(&out);
}
