// What all values have: truth, equality, order, keys, length and iteration.
#include "base/numerals.h"
#include "eval/internal.h"

#include <math.h>

void charge(Evaluator *ev, Span span, BigInt steps) {
    if (steps > ev->steps_left) fail_at(ev->cx, span, "compile-time code ran past its limit of %d steps", MOST_STEPS);
    ev->steps_left -= (int64_t)steps;
}

Value value_items(Evaluator *ev, ValueKind kind, Values items) {
    Value value = {kind, .items = NEW(ev->arena, Values)};
    if (!items.count) return value;
    *value.items = (Values){NEW_ARRAY(ev->arena, Value, items.count), items.count, items.count};
    memcpy(value.items->items, items.items, sizeof(Value) * (size_t)items.count);
    return value;
}

Value value_table(Evaluator *ev, ValueKind kind) {
    return (Value){kind, .table = NEW(ev->arena, Map)};
}

const char *value_kind_name(Value value) {
    static const char *const names[] = {
        "nothing", "None",     "ellipsis", "bool",         "int",      "float",        "str",     "tuple", "list",
        "range",   "slice",    "type",     "method",       "dict",     "set",          "type",    "type",  "function",
        "builtin", "function", "module",   "PythonModule", "SpecItem", "C expression", "variable"};
    _Static_assert(COUNT_OF(names) == VALUE_RUNTIME + 1, "a name for each kind");
    return value.type && value.kind < VALUE_LIST ? value.type->name : names[value.kind];
}

BigInt expect_int(Evaluator *ev, Span span, Value value) {
    if (!value_is_int(value)) fail_at(ev->cx, span, "expected an integer, not %s", value_kind_name(value));
    return value.integer;
}

double expect_real(Evaluator *ev, Span span, Value value) {
    if (!value_is_number(value)) fail_at(ev->cx, span, "expected a number, not %s", value_kind_name(value));
    return value_real(value);
}

const char *expect_string(Evaluator *ev, Span span, Value value) {
    if (value.kind != VALUE_STRING) fail_at(ev->cx, span, "expected a string, not %s", value_kind_name(value));
    return value.text;
}

BigInt range_length(BigInt start, BigInt stop, BigInt step) {
    BigInt distance = step > 0 ? stop - start : start - stop, stride = step > 0 ? step : -step;
    return distance > 0 ? (distance - 1) / stride + 1 : 0;
}

bool value_truth(Value value) {
    switch (value.kind) {
    case VALUE_MISSING:
    case VALUE_NONE: return false;
    case VALUE_BOOL:
    case VALUE_INT: return value.integer != 0;
    case VALUE_FLOAT: return value.real != 0;
    case VALUE_STRING: return *value.text;
    case VALUE_TUPLE:
    case VALUE_LIST: return value.items->count;
    case VALUE_RANGE: return range_length(ITEM(value, 0).integer, ITEM(value, 1).integer, ITEM(value, 2).integer) > 0;
    case VALUE_DICT:
    case VALUE_SET: return value.table->entries.count;
    default: return true;
    }
}

static void add_key(Evaluator *ev, Span span, Text *key, Value value, bool strict) {
    guard_stack(ev->cx, span);
    charge(ev, span, 1);
    bool is_table = value.kind == VALUE_DICT || value.kind == VALUE_SET;
    if (!strict && (value.kind == VALUE_LIST || is_table))
        fail_at(ev->cx, span, "a %s cannot be a key", value_kind_name(value));
    if (!strict && value.kind == VALUE_FLOAT && value.real == trunc(value.real) && fabs(value.real) < 0x1p126)
        value = value_int((BigInt)value.real);
    if (!strict && value_is_int(value)) value = value_int(value.integer);
    if (value.kind == VALUE_BUILTIN && value_number_type(value, false))
        value = value_type(value_number_type(value, false));
    text_format(key, "%d:%p:", value.kind, strict || value.kind == VALUE_TYPE ? (const void *)value.type : NULL);
    if (value_is_int(value) || value.kind == VALUE_TYPE_VARIABLE) {
        text_add(key, integer_text(ev->arena, value.integer, 16));
    } else if (value.kind == VALUE_FLOAT) {
        text_format(key, "%a", value.real);
    } else if (value.kind == VALUE_STRING) {
        text_format(key, "%zu:%s", strlen(value.text), value.text);
    } else if (value.kind >= VALUE_TUPLE && value.kind <= VALUE_BOUND) {
        EACH(item, *value.items) add_key(ev, span, key, item, strict || value.kind == VALUE_GENERIC);
    } else if (is_table || value.kind > VALUE_TYPE) {
        text_format(key, "%p", (const void *)value.def);
    }
    text_add_char(key, ';');
}

const char *value_key(Evaluator *ev, Span span, Value value, bool strict) {
    Text key = {ev->arena};
    add_key(ev, span, &key, value, strict);
    return key.data;
}

Value *table_find(Evaluator *ev, Span span, Value table, Value key) {
    Pair *pair = map_get(table.table, value_key(ev, span, key, false));
    return pair ? &pair->value : NULL;
}

void table_set(Evaluator *ev, Span span, Value table, Value key, Value value) {
    const char *text = value_key(ev, span, key, false);
    Pair *pair = map_get(table.table, text);
    if (!pair) {
        map_set(ev->arena, table.table, text, pair = NEW(ev->arena, Pair));
        pair->key = key;
    }
    pair->value = value;
}

// Exact, as in Python, even where the integer is not a float's value.
static int order_numbers(Value a, Value b) {
    if (value_is_int(a) && value_is_int(b)) return (a.integer > b.integer) - (a.integer < b.integer);
    double x = value_real(a), y = value_real(b);
    if (isnan(x) || isnan(y)) return 2;
    if (x != y || a.kind == b.kind || fabs(x) >= 0x1p127) return (x > y) - (x < y);
    return order_numbers(value_is_int(a) ? a : value_int((BigInt)x), value_is_int(b) ? b : value_int((BigInt)y));
}

bool value_equal(Evaluator *ev, Span span, Value a, Value b) {
    guard_stack(ev->cx, span);
    charge(ev, span, 1);
    if (value_is_number(a) || value_is_number(b))
        return value_is_number(a) && value_is_number(b) && !order_numbers(a, b);
    const Type *type = value_number_type(a, false);
    if (type) return type == value_number_type(b, false);
    if (a.kind != b.kind) return false;
    if (a.kind == VALUE_STRING) return same_text(a.text, b.text);
    if (a.kind >= VALUE_TUPLE && a.kind <= VALUE_BOUND) {
        if (a.items->count != b.items->count) return false;
        EACH(item, *a.items)
            if (!value_equal(ev, span, item, ITEM(b, item_index))) return false;
        return true;
    }
    if (a.kind != VALUE_DICT && a.kind != VALUE_SET) return a.type == b.type && a.def == b.def;
    EACH(entry, a.table->entries) {
        const Pair *other = map_get(b.table, entry.key);
        if (!other || !value_equal(ev, span, ((Pair *)entry.value)->value, other->value)) return false;
    }
    return a.table->entries.count == b.table->entries.count;
}

int value_order(Evaluator *ev, Span span, Value a, Value b) {
    if (value_is_number(a) && value_is_number(b)) return order_numbers(a, b);
    if (a.kind == VALUE_STRING && b.kind == VALUE_STRING) {
        int order = strcmp(a.text, b.text);
        return (order > 0) - (order < 0);
    }
    if (a.kind != b.kind || !value_is_sequence(a))
        fail_at(ev->cx, span, "%s and %s have no order", value_kind_name(a), value_kind_name(b));
    for (int i = 0; i < a.items->count && i < b.items->count; i++)
        if (!value_equal(ev, span, ITEM(a, i), ITEM(b, i))) return value_order(ev, span, ITEM(a, i), ITEM(b, i));
    return (a.items->count > b.items->count) - (a.items->count < b.items->count);
}

BigInt value_length(Evaluator *ev, Span span, Value value) {
    if (value_is_sequence(value)) return value.items->count;
    if (value.kind == VALUE_RANGE)
        return range_length(ITEM(value, 0).integer, ITEM(value, 1).integer, ITEM(value, 2).integer);
    if (value.kind == VALUE_DICT || value.kind == VALUE_SET) return value.table->entries.count;
    if (value.kind != VALUE_STRING)
        fail_at(ev->cx, span, "%s has no length and cannot be iterated", value_kind_name(value));
    int length = 0;
    for (const char *c = value.text; *c; c++) length += (*c & 0xC0) != 0x80;
    return length;
}

Values value_iterate(Evaluator *ev, Span span, Value value) {
    BigInt length = value_length(ev, span, value);
    charge(ev, span, length);
    Values items = {NEW_ARRAY(ev->arena, Value, length), (int)length, (int)length};
    const char *text = value.text;
    for (int i = 0; i < items.count; i++) {
        if (value_is_sequence(value)) {
            items.items[i] = ITEM(value, i);
        } else if (value.kind == VALUE_RANGE) {
            items.items[i] = value_int(ITEM(value, 0).integer + i * ITEM(value, 2).integer);
        } else if (value.kind == VALUE_STRING) {
            size_t bytes = 1;
            while ((text[bytes] & 0xC0) == 0x80) bytes++;
            items.items[i] = value_string(arena_string(ev->arena, text, bytes));
            text += bytes;
        } else {
            items.items[i] = ((Pair *)value.table->entries.items[i].value)->key;
        }
    }
    return items;
}
