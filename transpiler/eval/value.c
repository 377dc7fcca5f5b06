// What all values have: a name for their kind, truth, equality, order and length. The count of steps is kept here too.
#include "base/unicode.h"
#include "eval/complex.h"
#include "eval/internal.h"

#include <math.h>

void charge(Evaluator *ev, Span span, BigInt steps) {
    if (steps > ev->steps_left) {
        ev->out_of_steps = true;
        fail_at(ev->cx, span, "compile-time code ran past its limit of %d steps", MOST_STEPS);
    }
    ev->steps_left -= (int64_t)steps;
}

Value value_items(Evaluator *ev, ValueKind kind, Values items) {
    Value value = {kind, .items = NEW(ev->arena, Values)};
    if (!items.count) return value;
    *value.items = (Values){NEW_ARRAY(ev->arena, Value, items.count), items.count, items.count};
    memcpy(value.items->items, items.items, sizeof(Value) * (size_t)items.count);
    return value;
}

Value value_pair(Evaluator *ev, Value first, Value second) {
    return value_items(ev, VALUE_TUPLE, (Values){(Value[]){first, second}, 2, 2});
}

const char *value_kind_name(Value value) {
    static const char *const names[] = {
        [VALUE_MISSING] = "nothing",
        [VALUE_NONE] = "None",
        [VALUE_ELLIPSIS] = "ellipsis",
        [VALUE_BOOL] = "bool",
        [VALUE_INT] = "int",
        [VALUE_FLOAT] = "float",
        [VALUE_STRING] = "str",
        [VALUE_TUPLE] = "tuple",
        [VALUE_LIST] = "list",
        [VALUE_RANGE] = "range",
        [VALUE_SLICE] = "slice",
        [VALUE_GENERIC] = "type",
        [VALUE_DEFERRED] = "array",
        [VALUE_BOUND] = "method",
        [VALUE_DICT] = "dict",
        [VALUE_SET] = "set",
        [VALUE_TYPE] = "type",
        [VALUE_TYPE_VARIABLE] = "type",
        [VALUE_FUNCTION] = "function",
        [VALUE_BUILTIN] = "builtin",
        [VALUE_INTRINSIC] = "function",
        [VALUE_MODULE] = "module",
        [VALUE_PYTHON_MODULE] = "PythonModule",
        [VALUE_SPEC] = "SpecItem",
        [VALUE_ITERATOR] = "iterator",
        [VALUE_VIEW] = "dict view",
        [VALUE_SYNTAX] = "C expression",
        [VALUE_RUNTIME] = "variable",
    };
    _Static_assert(COUNT_OF(names) == VALUE_RUNTIME + 1, "a name for each kind");
    if (value.kind == VALUE_SET && table_of(value)->frozen) return "frozenset";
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
    charge(ev, span, strlen(value.text) / 32); // for whatever the caller does with it
    return value.text;
}

const char *scanned_text(Evaluator *ev, Span span, Value string) {
    charge(ev, span, strlen(string.text) / 8);
    return string.text;
}

BigInt range_length(BigInt start, BigInt stop, BigInt step) {
    BigInt distance = step > 0 ? stop - start : start - stop;
    BigInt stride = step > 0 ? step : -step;
    if (distance <= 0) return 0;
    return stride == 1 ? distance : (distance - 1) / stride + 1;
}

bool value_truth(Value value) {
    if (value_is_complex(value)) return value_truth(ITEM(value, 0)) || value_truth(ITEM(value, 1));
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
    case VALUE_VIEW: return value_truth(value.iterator->source);
    default: return true;
    }
}

// Compares exactly, as Python does, even an integer that no float can hold.
static int order_numbers(Value a, Value b) {
    if (value_is_int(a) && value_is_int(b)) return (a.integer > b.integer) - (a.integer < b.integer);
    double x = value_real(a), y = value_real(b);
    if (isnan(x) || isnan(y)) return 2;
    if (x != y || a.kind == b.kind || fabs(x) >= 0x1p127) return (x > y) - (x < y);
    if (!value_is_int(a)) a = value_int((BigInt)x);
    if (!value_is_int(b)) b = value_int((BigInt)y);
    return order_numbers(a, b);
}

// Python takes a NaN in a container to equal itself, but values here have no identity to tell one NaN from another.
bool same_item(Evaluator *ev, Span span, Value a, Value b) {
    if (a.kind == VALUE_FLOAT && b.kind == VALUE_FLOAT && isnan(a.real) && isnan(b.real))
        fail_with_help(ev->cx, span, "test with math.isnan",
                       "comparing containers that both hold NaN is not supported");
    return value_equal(ev, span, a, b);
}

static bool equal_ranges(Evaluator *ev, Span span, Value a, Value b) {
    BigInt length = value_length(ev, span, a);
    return length == value_length(ev, span, b) && (length < 1 || ITEM(a, 0).integer == ITEM(b, 0).integer) &&
           (length < 2 || ITEM(a, 2).integer == ITEM(b, 2).integer);
}

static bool equal_tables(Evaluator *ev, Span span, Value a, Value b) {
    if (a.table->entries.count != b.table->entries.count) return false;
    EACH(entry, a.table->entries) {
        const Pair *pair = entry.value;
        const Value *other = table_find(ev, span, b, pair->key);
        if (!other || !same_item(ev, span, pair->value, *other)) return false;
    }
    return true;
}

bool value_equal(Evaluator *ev, Span span, Value a, Value b) {
    guard_stack(ev->cx, span);
    charge(ev, span, 1);
    if (value_is_complex(a) || value_is_complex(b))
        return value_is_real_or_complex(a) && value_is_real_or_complex(b) &&
               value_truth(complex_binary(ev, span, OP_EQ, a, b));
    if (value_is_number(a) || value_is_number(b))
        return value_is_number(a) && value_is_number(b) && !order_numbers(a, b);
    if (a.kind == VALUE_VIEW || b.kind == VALUE_VIEW)
        fail_with_help(ev->cx, span, "make a list or a set of it", "comparing a dict view is not supported");

    const Type *type = value_number_type(a, false);
    if (type) return type == value_number_type(b, false);
    if (a.kind != b.kind || ((is_dataclass(a) || is_dataclass(b)) && a.type != b.type)) return false;
    if (a.kind == VALUE_STRING) return same_text(expect_string(ev, span, a), b.text);
    if (a.kind == VALUE_RANGE) return equal_ranges(ev, span, a, b);
    if (a.kind == VALUE_DICT || a.kind == VALUE_SET) return equal_tables(ev, span, a, b);
    if (a.kind < VALUE_TUPLE || a.kind > VALUE_BOUND) return a.type == b.type && a.def == b.def;

    if (a.items->count != b.items->count) return false;
    EACH(item, *a.items)
        if (!same_item(ev, span, item, ITEM(b, item_index))) return false;
    return true;
}

int value_order(Evaluator *ev, Span span, Value a, Value b) {
    if (value_is_number(a) && value_is_number(b)) return order_numbers(a, b);
    if (a.kind == VALUE_STRING && b.kind == VALUE_STRING) {
        int order = strcmp(expect_string(ev, span, a), b.text);
        return (order > 0) - (order < 0);
    }

    bool unordered = (is_dataclass(a) || is_dataclass(b)) && (a.type != b.type || has_trait(a.type, TRAIT_UNORDERED));
    if (a.kind != b.kind || !value_is_sequence(a) || unordered)
        fail_at(ev->cx, span, "%s and %s have no order", value_kind_name(a), value_kind_name(b));
    guard_stack(ev->cx, span);
    for (int i = 0; i < a.items->count && i < b.items->count; i++)
        if (!same_item(ev, span, ITEM(a, i), ITEM(b, i))) return value_order(ev, span, ITEM(a, i), ITEM(b, i));
    return (a.items->count > b.items->count) - (a.items->count < b.items->count);
}

BigInt value_length(Evaluator *ev, Span span, Value value) {
    if (value.kind == VALUE_VIEW) value = value.iterator->source;
    if (value_is_sequence(value) && !is_dataclass(value)) return value.items->count;
    if (value.kind == VALUE_RANGE)
        return range_length(ITEM(value, 0).integer, ITEM(value, 1).integer, ITEM(value, 2).integer);
    if (value.kind == VALUE_DICT || value.kind == VALUE_SET) return value.table->entries.count;
    if (value.kind == VALUE_ITERATOR) fail_with_help(ev->cx, span, "make a list of it", "an iterator has no length");
    if (value.kind != VALUE_STRING)
        fail_at(ev->cx, span, "%s has no length and cannot be iterated", value_kind_name(value));
    return count_code_points(expect_string(ev, span, value));
}
