// Python's builtin functions, for compile-time code. Iterators are lists here.
#include "eval/internal.h"

#include <math.h>
#include <stdlib.h>

static Values iterate(const BuiltinCall *c, Value value) {
    return value.kind == VALUE_MISSING ? (Values){0} : value_iterate(c->ev, c->span, value);
}

static Value list_of(const BuiltinCall *c, Values items) {
    return value_items(c->ev, VALUE_LIST, items);
}

static Value builtin_len(const BuiltinCall *c) {
    return value_int(value_length(c->ev, c->span, c->args[0]));
}

static Value builtin_range(const BuiltinCall *c) {
    bool bare = !c->args[1].kind;
    Value parts[] = {bare ? value_int(0) : c->args[0], c->args[!bare], c->args[2].kind ? c->args[2] : value_int(1)};
    for (int i = 0; i < 3; i++) {
        parts[i] = value_int(expect_int(c->ev, c->span, parts[i]));
        require_fit(c->ev, c->span, T_I64, parts[i]);
    }
    if (!parts[2].integer) fail_at(c->ev->cx, c->span, "range() step must not be zero");
    return value_items(c->ev, VALUE_RANGE, (Values){parts, 3, 3});
}

static Value builtin_sequence(const BuiltinCall *c) {
    return value_items(c->ev, is_named(c, "list") ? VALUE_LIST : VALUE_TUPLE, iterate(c, c->args[0]));
}

static Value builtin_set(const BuiltinCall *c) {
    Value set = value_table(c->ev, VALUE_SET);
    EACH(item, iterate(c, c->args[0])) table_set(c->ev, c->span, set, item, value_none());
    return set;
}

static Value builtin_dict(const BuiltinCall *c) {
    Value dict = c->args[0];
    if (dict.kind != VALUE_DICT) {
        dict = value_table(c->ev, VALUE_DICT);
        EACH(item, iterate(c, c->args[0])) {
            Values pair = iterate(c, item);
            if (pair.count != 2) fail_at(c->ev->cx, c->span, "dict() needs pairs");
            table_set(c->ev, c->span, dict, pair.items[0], pair.items[1]);
        }
    }
    return value_binary(c->ev, c->span, OP_BIT_OR, dict, c->args[1]);
}

static Value builtin_enumerate(const BuiltinCall *c) {
    BigInt next = c->args[1].kind ? expect_int(c->ev, c->span, c->args[1]) : 0;
    Values items = iterate(c, c->args[0]);
    EACH(item, items)
        items.items[item_index] = value_items(c->ev, VALUE_TUPLE, (Values){(Value[]){value_int(next++), item}, 2, 2});
    return list_of(c, items);
}

static Value builtin_zip(const BuiltinCall *c) {
    Values rows = {0};
    EACH(source, *c->args[0].items) {
        Values column = iterate(c, source);
        while (!source_index && rows.count < column.count)
            PUSH(c->ev->arena, rows, value_items(c->ev, VALUE_TUPLE, (Values){0}));
        if (column.count != rows.count && value_truth(c->args[1]))
            fail_at(c->ev->cx, c->span, "zip()'s arguments differ in length");
        if (column.count < rows.count) rows.count = column.count;
        EACH(row, rows) PUSH(c->ev->arena, *row.items, column.items[row_index]);
    }
    return list_of(c, rows);
}

static Value builtin_reversed(const BuiltinCall *c) {
    Values items = iterate(c, c->args[0]);
    Value list = list_of(c, items);
    EACH(item, items) ITEM(list, items.count - 1 - item_index) = item;
    return list;
}

static Value sort_key(const BuiltinCall *c, Value key, Value item) {
    return key.kind > VALUE_NONE ? call_with(c->ev, c->span, key, item) : item;
}

// A merge sort, since Python's sort is stable and a comparison here can fail.
static void sort_pairs(const BuiltinCall *c, Pair *pairs, Pair *spare, int count, int direction) {
    if (count < 2) return;
    int half = count / 2;
    sort_pairs(c, pairs, spare, half, direction);
    sort_pairs(c, pairs + half, spare, count - half, direction);
    for (int out = 0, left = 0, right = half; out < count; out++) {
        bool take_right = left == half || (right < count &&
                                           value_order(c->ev, c->span, pairs[left].key, pairs[right].key) == direction);
        spare[out] = pairs[take_right ? right++ : left++];
    }
    memcpy(pairs, spare, sizeof *pairs * (size_t)count);
}

static Value builtin_sorted(const BuiltinCall *c) {
    Values items = iterate(c, c->args[0]);
    Pair *pairs = NEW_ARRAY(c->ev->arena, Pair, 2 * items.count);
    EACH(item, items) pairs[item_index] = (Pair){sort_key(c, c->args[1], item), item};
    sort_pairs(c, pairs, pairs + items.count, items.count, value_truth(c->args[2]) ? -1 : 1);
    for (int i = 0; i < items.count; i++) items.items[i] = pairs[i].value;
    return list_of(c, items);
}

static Value builtin_extreme(const BuiltinCall *c) {
    Values items = c->args[0].items->count == 1 ? iterate(c, ITEM(c->args[0], 0)) : *c->args[0].items;
    Pair best = {.value = c->args[2]};
    EACH(item, items) {
        Value key = sort_key(c, c->args[1], item);
        if (!item_index || value_order(c->ev, c->span, key, best.key) == (is_named(c, "max") ? 1 : -1))
            best = (Pair){key, item};
    }
    if (!best.value.kind) fail_at(c->ev->cx, c->span, "%s() of nothing", c->builtin->name);
    return best.value;
}

static Value builtin_sum(const BuiltinCall *c) {
    Value total = c->args[1].kind ? c->args[1] : value_int(0);
    double lost = 0; // CPython compensates a sum of floats
    EACH(item, iterate(c, c->args[0])) {
        Value next = value_binary(c->ev, c->span, OP_ADD, total, item);
        if (total.kind == VALUE_FLOAT && item.kind == VALUE_FLOAT && !next.type)
            lost += fabs(total.real) >= fabs(item.real) ? total.real - next.real + item.real
                                                        : item.real - next.real + total.real;
        total = next;
    }
    if (lost != 0 && isfinite(lost) && !total.type) total.real += lost;
    return total;
}

static Value builtin_quantifier(const BuiltinCall *c) {
    bool any = is_named(c, "any");
    EACH(item, iterate(c, c->args[0]))
        if (value_truth(item) == any) return value_bool(any);
    return value_bool(!any);
}

static Value builtin_next(const BuiltinCall *c) {
    Values items = iterate(c, c->args[0]);
    if (items.count && c->args[0].kind == VALUE_LIST)
        return call_with(c->ev, c->span, value_attribute(c->ev, c->span, c->args[0], "pop"), value_int(0));
    if (items.count || !c->args[1].kind) fail_at(c->ev->cx, c->span, "next() needs a generator that has an item left");
    return c->args[1];
}

static Value builtin_map(const BuiltinCall *c) {
    Values results = {0};
    EACH(item, iterate(c, c->args[1])) {
        Value result = sort_key(c, c->args[0], item);
        if (is_named(c, "map") || value_truth(result)) PUSH(c->ev->arena, results, is_named(c, "map") ? result : item);
    }
    return list_of(c, results);
}

static Value builtin_abs(const BuiltinCall *c) {
    return value_unary(c->ev, c->span, signbit(expect_real(c->ev, c->span, c->args[0])) ? OP_NEG : OP_POS, c->args[0]);
}

static Value builtin_round(const BuiltinCall *c) {
    double real = expect_real(c->ev, c->span, c->args[0]);
    BigInt digits = c->args[1].kind > VALUE_NONE ? expect_int(c->ev, c->span, c->args[1]) : 0;
    if (digits < 0) fail_at(c->ev->cx, c->span, "round() to a negative number of digits is not supported");
    if (value_is_int(c->args[0])) return value_unary(c->ev, c->span, OP_POS, c->args[0]);
    if (c->args[1].kind <= VALUE_NONE) return exact_integer(c->ev, c->span, nearbyint(real));
    return value_float(digits > 400 ? real : strtod(arena_format(c->ev->arena, "%.*f", (int)digits, real), NULL));
}

static Value builtin_divmod(const BuiltinCall *c) {
    Value parts[] = {value_binary(c->ev, c->span, OP_FLOORDIV, c->args[0], c->args[1]),
                     value_binary(c->ev, c->span, OP_MOD, c->args[0], c->args[1])};
    return value_items(c->ev, VALUE_TUPLE, (Values){parts, 2, 2});
}

static Value builtin_pow(const BuiltinCall *c) {
    return value_binary(c->ev, c->span, OP_POW, c->args[0], c->args[1]);
}

static Value builtin_number(const BuiltinCall *c) {
    Value value = c->args[0].kind ? c->args[0] : value_int(0);
    bool to_float = is_named(c, "float");
    if (value.kind == VALUE_STRING) {
        char *end = NULL;
        const char *text = value.text;
        BigInt base = !to_float && c->args[1].kind ? expect_int(c->ev, c->span, c->args[1]) : 10;
        value = to_float ? value_float(strtod(text, &end))
                         : value_int(strtoll(text, &end, base >= 2 && base <= 36 ? (int)base : 0));
        if (end == text || end[strspn(end, " \n")] || (!to_float && fabs(value_real(value)) >= 0x1p63))
            fail_at(c->ev->cx, c->span, "%s() cannot read %s", c->builtin->name, value_repr(c->ev, c->args[0]));
    }
    double real = expect_real(c->ev, c->span, value);
    return to_float              ? value_float(real)
           : value_is_int(value) ? value_int(value.integer)
                                 : exact_integer(c->ev, c->span, real);
}

static Value builtin_bool(const BuiltinCall *c) {
    return value_bool(value_truth(c->args[0]));
}

static Value builtin_text(const BuiltinCall *c) {
    if (is_named(c, "repr")) return value_string(value_repr(c->ev, c->args[0]));
    const char *specifier = is_named(c, "hex") ? "#x" : is_named(c, "bin") ? "#b" : is_named(c, "oct") ? "#o" : "";
    if (c->args[1].kind) specifier = expect_string(c->ev, c->span, c->args[1]);
    return value_string(c->args[0].kind ? value_format(c->ev, c->span, c->args[0], specifier) : "");
}

static Value builtin_ord(const BuiltinCall *c) {
    const char *text = expect_string(c->ev, c->span, c->args[0]);
    if (strlen(text) != 1) fail_at(c->ev->cx, c->span, "ord() needs one ASCII character");
    return value_int(*text);
}

static Value builtin_chr(const BuiltinCall *c) {
    BigInt code = expect_int(c->ev, c->span, c->args[0]);
    if (code < 1 || code > 127) fail_at(c->ev->cx, c->span, "chr() needs a code from 1 to 127");
    return value_string(arena_format(c->ev->arena, "%c", (int)code));
}

static Value builtin_isinstance(const BuiltinCall *c) {
    EACH(kind, c->args[1].kind == VALUE_TUPLE ? *c->args[1].items : ((Values){&c->args[1], 1, 1})) {
        const char *name = value_repr(c->ev, kind);
        if (same_text(name, value_kind_name(c->args[0])) || (same_text(name, "int") && value_is_int(c->args[0])))
            return value_bool(true);
    }
    return value_bool(false);
}

// Compile-time code has no output: what it printed would be lost whenever the cache hit.
static Value builtin_print(const BuiltinCall *c) {
    (void)c;
    return value_none();
}

const Builtin BUILTINS[] = {
    {"range", "start stop? step?", builtin_range},
    {"len", "x", builtin_len},
    {"int", "x? base?", builtin_number},
    {"float", "x?", builtin_number},
    {"bool", "x?", builtin_bool},
    {"list", "iterable?", builtin_sequence},
    {"tuple", "iterable?", builtin_sequence},
    {"set", "iterable?", builtin_set},
    {"frozenset", "iterable?", builtin_set},
    {"dict", "iterable? **items", builtin_dict},
    {"enumerate", "iterable start?", builtin_enumerate},
    {"zip", "*iterables strict?", builtin_zip},
    {"reversed", "sequence", builtin_reversed},
    {"sorted", "iterable key? reverse?", builtin_sorted},
    {"min", "*values key? default?", builtin_extreme},
    {"max", "*values key? default?", builtin_extreme},
    {"sum", "iterable start?", builtin_sum},
    {"any", "iterable", builtin_quantifier},
    {"all", "iterable", builtin_quantifier},
    {"next", "iterator default?", builtin_next},
    {"map", "function iterable", builtin_map},
    {"filter", "function iterable", builtin_map},
    {"abs", "x", builtin_abs},
    {"round", "number ndigits?", builtin_round},
    {"divmod", "a b", builtin_divmod},
    {"pow", "base exp", builtin_pow},
    {"str", "object?", builtin_text},
    {"repr", "object", builtin_text},
    {"format", "value specifier?", builtin_text},
    {"hex", "x", builtin_text},
    {"bin", "x", builtin_text},
    {"oct", "x", builtin_text},
    {"ord", "character", builtin_ord},
    {"chr", "code", builtin_chr},
    {"isinstance", "object kind", builtin_isinstance},
    {"print", "*values **options", builtin_print},
    {"exit"},
    {0},
};
