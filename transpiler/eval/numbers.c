// Python's builtin functions on numbers, for compile-time code.
#include "base/numerals.h"
#include "eval/complex.h"
#include "eval/internal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define SPACES " \t\n\v\f\r"

Value builtin_abs(const BuiltinCall *c) {
    if (value_is_complex(c->args[0])) return complex_abs(c->ev, c->args[0]);
    return value_unary(c->ev, c->span, signbit(expect_real(c->ev, c->span, c->args[0])) ? OP_NEG : OP_POS, c->args[0]);
}

// Rounds to a multiple of 10**zeros, with a tie going to the even one. `beyond` says that a fraction was cut off.
static BigInt round_whole(BigInt whole, bool beyond, BigInt zeros) {
    if (zeros > 38) return 0;
    BigInt unit = 1, size = whole < 0 ? -whole : whole;
    while (zeros--) unit *= 10;
    BigInt count = size / unit, rest = size % unit;
    count += rest > unit / 2 || (rest == unit / 2 && (beyond || count % 2));
    return (whole < 0 ? -count : count) * unit;
}

Value builtin_round(const BuiltinCall *c) {
    Value number = c->args[0];
    double real = expect_real(c->ev, c->span, number);
    BigInt digits = c->args[1].kind > VALUE_NONE ? expect_int(c->ev, c->span, c->args[1]) : 0;
    if (value_is_int(number) && digits >= 0) return value_unary(c->ev, c->span, OP_POS, number);
    if (value_is_int(number)) return checked_integer(c->ev, c->span, round_whole(number.integer, false, -digits));

    if (c->args[1].kind <= VALUE_NONE) return exact_integer(c->ev, c->span, nearbyint(real));
    if (!isfinite(real) || digits > 400) return value_float(real);
    if (digits < 0) {
        BigInt whole = exact_integer(c->ev, c->span, real).integer;
        return value_float(copysign((double)round_whole(whole, real != trunc(real), -digits), real));
    }

    const char *text = arena_format(c->ev->arena, "%.*f", (int)digits, real);
    charge(c->ev, c->span, strlen(text));
    return value_float(strtod(text, NULL));
}

Value builtin_divmod(const BuiltinCall *c) {
    expect_real(c->ev, c->span, c->args[0]);
    return value_pair(c->ev, value_binary(c->ev, c->span, OP_FLOORDIV, c->args[0], c->args[1]),
                      value_binary(c->ev, c->span, OP_MOD, c->args[0], c->args[1]));
}

Value builtin_pow(const BuiltinCall *c) {
    return value_binary(c->ev, c->span, OP_POW, c->args[0], c->args[1]);
}

static _Noreturn void refuse_text(const BuiltinCall *c) {
    fail_at(c->ev->cx, c->span, "%s() cannot read %s", c->builtin->name, value_repr(c->ev, c->args[0]));
}

static const char *skip_spaces(const char *text) {
    return text + strspn(text, SPACES);
}

Value builtin_float(const BuiltinCall *c) {
    if (c->args[0].kind != VALUE_STRING)
        return value_float(c->args[0].kind ? expect_real(c->ev, c->span, c->args[0]) : 0);

    const char *text = c->args[0].text;
    char *plain = arena_format(c->ev->arena, "%s", text), *end = plain;
    charge(c->ev, c->span, strlen(text) / 4);
    for (const char *at = text; *at; at++)
        if (*at != '_' || at == text || !isdigit((unsigned char)at[-1]) || !isdigit((unsigned char)at[1])) *end++ = *at;
    *end = 0;

    double real = strtod(plain, &end);
    if (end == plain || *skip_spaces(end) || strpbrk(plain, "xX(")) refuse_text(c); // C also reads 0x1p3 and nan(1)
    return value_float(real);
}

static Value read_integer(const BuiltinCall *c, int base) {
    const char *at = skip_spaces(expect_string(c->ev, c->span, c->args[0]));
    bool negative = *at == '-';
    at += negative || *at == '+';

    int marked = *at == '0' ? base_named(tolower((unsigned char)at[1])) : 0;
    bool prefixed = marked && (!base || base == marked), must_be_zero = !base && !prefixed && *at == '0';
    if (prefixed) at += 2 + (at[2] == '_');
    if (!base) base = prefixed ? marked : 10;

    Value whole = value_int(0);
    do {
        if (digit_value(*at) >= base) refuse_text(c);
        charge(c->ev, c->span, 1);
        whole = value_binary(c->ev, c->span, OP_MUL, whole, value_int(base));
        whole = checked_integer(c->ev, c->span, whole.integer + digit_value(*at++));
        at += *at == '_' && digit_value(at[1]) < base;
    } while (*at && !strchr(SPACES, *at));
    if (*skip_spaces(at) || (must_be_zero && whole.integer)) refuse_text(c);
    return value_int(negative ? -whole.integer : whole.integer);
}

Value builtin_int(const BuiltinCall *c) {
    Value value = c->args[0].kind ? c->args[0] : value_int(0);
    BigInt base = c->args[1].kind ? expect_int(c->ev, c->span, c->args[1]) : 10;
    if (base < 0 || base == 1 || base > 36) fail_at(c->ev->cx, c->span, "int()'s base is 0, or from 2 to 36");
    if (value.kind == VALUE_STRING || c->args[1].kind) return read_integer(c, (int)base);
    return value_is_int(value) ? value_int(value.integer)
                               : exact_integer(c->ev, c->span, expect_real(c->ev, c->span, value));
}

Value builtin_sum(const BuiltinCall *c) {
    Value total = c->args[1].kind ? c->args[1] : value_int(0);
    if (total.kind == VALUE_STRING)
        fail_with_help(c->ev->cx, c->span, "write \"\".join(...)", "sum() cannot add strings");

    double lost = 0; // CPython compensates a sum of floats
    Iterator *it = iterate_any_order(c->ev, c->span, c->args[0]);
    for (Value item; iterator_next(c->ev, c->span, it, &item);) {
        Value next = value_binary(c->ev, c->span, OP_ADD, total, item);
        if (next.kind != VALUE_INT) require_order(c->ev, c->span, c->args[0]);
        if (total.kind == VALUE_FLOAT && item.kind == VALUE_FLOAT && !next.type)
            lost += fabs(total.real) >= fabs(item.real) ? total.real - next.real + item.real
                                                        : item.real - next.real + total.real;
        total = next;
    }
    if (lost != 0 && isfinite(lost) && !total.type) total.real += lost;
    return total;
}
