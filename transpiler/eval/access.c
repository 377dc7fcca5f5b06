// Evaluates attributes, subscripts and slices of compile-time values. Subscripting a function or a builtin, as in
// list[f32], only records the arguments in a VALUE_GENERIC, for annotation.c or the checker to read.
#include "base/unicode.h"
#include "eval/complex.h"
#include "eval/internal.h"

static const Builtin *methods_of(Value object) {
    switch (object.kind) {
    case VALUE_INT: return INT_METHODS;
    case VALUE_STRING: return STRING_METHODS;
    case VALUE_LIST: return LIST_METHODS;
    case VALUE_TUPLE: return TUPLE_METHODS;
    case VALUE_DICT: return DICT_METHODS;
    case VALUE_SET: return SET_METHODS;
    case VALUE_PYTHON_MODULE: return PYTHON_MODULE_METHODS;
    default: return NULL;
    }
}

static Value bind_method(Evaluator *ev, const Builtin *method, Value object) {
    return value_items(ev, VALUE_BOUND, (Values){(Value[]){{VALUE_BUILTIN, .builtin = method}, object}, 2, 0});
}

Value value_attribute(Evaluator *ev, Span span, Value object, const char *name) {
    if (object.kind == VALUE_MODULE) return module_member(ev, span, object.module, name);
    Value of_number = number_attribute(ev, object, name);
    if (of_number.kind) return of_number;
    Value member = struct_member(ev, span, object, name);
    if (member.kind) return member;
    if (object.kind == VALUE_TUPLE && object.type) {
        bool is_tuple = !has_trait(object.type, TRAIT_DATACLASS);
        if (is_tuple && same_text(name, "_replace")) return bind_method(ev, &NAMED_TUPLE_REPLACE, object);
        EACH(field, object.type->fields) is_tuple &= !same_text(field.name, name);
        if (!is_tuple || !builtin_find(TUPLE_METHODS, name))
            return ITEM(object, field_position(ev->cx, span, object.type, name));
    }

    Value of_numpy = numpy_attribute(ev, span, object, name);
    if (of_numpy.kind) return of_numpy;
    if (object.kind == VALUE_SPEC && same_text(name, "mapping")) return object.spec->mapping;
    bool named = object.kind == VALUE_TYPE || (object.kind >= VALUE_FUNCTION && object.kind <= VALUE_INTRINSIC);
    if (named ? same_text(name, "__name__") : object.kind == VALUE_SPEC && same_text(name, "name"))
        return value_string(value_repr(ev, object));

    Suggestion suggestion = {name};
    for (const Builtin *method = methods_of(object); method && method->name; method++) {
        if (same_text(method->name, name)) return bind_method(ev, method, object);
        suggestion_offer(&suggestion, method->name);
    }
    fail_with_help(ev->cx, span, suggestion_help(ev->cx, &suggestion),
                   "%s has no attribute '%s' that kernel files support", value_kind_name(object), name);
}

BigInt sequence_position(Evaluator *ev, Span span, Value index, BigInt length) {
    BigInt position = expect_int(ev, span, index);
    if (position < -length || position >= length)
        fail_at(ev->cx, span, "index %s is out of range for a length of %s", value_repr(ev, index),
                value_repr(ev, value_int(length)));
    return position < 0 ? position + length : position;
}

// Returns a slice's start or stop as a position, clamped as Python does. Going backward, -1 is the end.
static BigInt slice_bound(Evaluator *ev, Span span, Value bound, BigInt length, bool backward, bool is_start) {
    if (bound.kind == VALUE_NONE) return (is_start != backward ? 0 : length) - backward;
    BigInt position = expect_int(ev, span, bound);
    if (position < 0) position += length;
    if (position < 0) return backward ? -1 : 0;
    return position >= length ? length - backward : position;
}

static BigInt slice_step(Evaluator *ev, Span span, Value slice) {
    BigInt step = ITEM(slice, 2).kind == VALUE_NONE ? 1 : expect_int(ev, span, ITEM(slice, 2));
    if (!step) fail_at(ev->cx, span, "a slice's step cannot be zero");
    return step;
}

static Value range_item(Evaluator *ev, Span span, Value range, BigInt position) {
    return value_binary(ev, span, OP_ADD, ITEM(range, 0),
                        value_binary(ev, span, OP_MUL, ITEM(range, 2), value_int(position)));
}

static Value index_range(Evaluator *ev, Span span, Value range, Value index) {
    BigInt length = value_length(ev, span, range);
    if (index.kind != VALUE_SLICE) return range_item(ev, span, range, sequence_position(ev, span, index, length));
    BigInt step = slice_step(ev, span, index);
    Value bounds[3] = {[2] = value_binary(ev, span, OP_MUL, ITEM(range, 2), value_int(step))};
    for (int i = 0; i < 2; i++)
        bounds[i] = range_item(ev, span, range, slice_bound(ev, span, ITEM(index, i), length, step < 0, !i));
    return value_call(ev, span, scope_find(NULL, "range"), (Values){bounds, 3, 3},
                      (Strings){(const char *[3]){0}, 3, 3});
}

static Value index_string(Evaluator *ev, Span span, const char *text, Value index) {
    size_t bytes = strlen(text), count = count_code_points(text), length = 1;
    BigInt position = sequence_position(ev, span, index, count);
    charge(ev, span, bytes / 64);
    if (count == bytes) return value_string(arena_string(ev->arena, text + position, 1));
    for (; position; position -= !continues_character(*++text)) continue;
    while (continues_character(text[length])) length++;
    return value_string(arena_string(ev->arena, text, length));
}

static Value take_slice(Evaluator *ev, Span span, Value object, Values items, Value slice) {
    BigInt step = slice_step(ev, span, slice),
           start = slice_bound(ev, span, ITEM(slice, 0), items.count, step < 0, true);
    BigInt count = range_length(start, slice_bound(ev, span, ITEM(slice, 1), items.count, step < 0, false), step);
    charge(ev, span, count);

    Values taken = {0};
    Text text = {ev->arena};
    for (BigInt i = 0; i < count; i++) {
        Value item = items.items[(int)(start + i * step)];
        if (object.kind == VALUE_STRING)
            text_add(&text, item.text);
        else
            PUSH(ev->arena, taken, item);
    }
    if (object.kind == VALUE_STRING) return value_string(text_string(&text));
    return value_items(ev, object.kind == VALUE_LIST ? VALUE_LIST : VALUE_TUPLE, taken);
}

static Value expand_alias(Evaluator *ev, Span span, const Def *alias, Values args) {
    AstParams params = alias->ast->type_params;
    if (args.count != params.count)
        fail_at(ev->cx, span, "'%s' takes %d type arguments", alias->ast->name, params.count);
    Scope *scope = scope_new(ev, alias->closure);
    EACH(param, params) scope_set(ev, scope, param.name, args.items[param_index]);
    return eval_expr(ev, scope, alias->ast->result);
}

Value subscript_of(Evaluator *ev, Value object, const AstExpr *written, Value index) {
    bool is_whole = object.kind == VALUE_FUNCTION && written->kind != AST_TUPLE &&
                    (index.type || object.def->ast->type_params.count == 1);
    return is_whole ? value_items(ev, VALUE_TUPLE, (Values){&index, 1, 1}) : index;
}

Value value_subscript(Evaluator *ev, Span span, Value object, Value index) {
    if (object.kind == VALUE_DICT) {
        const Value *found = table_find(ev, span, object, index);
        if (!found) fail_at(ev->cx, span, "KeyError: %s", value_repr(ev, index));
        return *found;
    }
    if (object.kind == VALUE_RANGE) return index_range(ev, span, object, index);
    if (object.kind == VALUE_STRING && index.kind != VALUE_SLICE) return index_string(ev, span, object.text, index);
    if ((value_is_sequence(object) && !is_dataclass(object)) || object.kind == VALUE_STRING) {
        Values items = value_is_sequence(object) ? *object.items : value_iterate(ev, span, object);
        if (index.kind == VALUE_SLICE) return take_slice(ev, span, object, items, index);
        return items.items[sequence_position(ev, span, index, items.count)];
    }

    if (object.kind != VALUE_BUILTIN && object.kind != VALUE_FUNCTION)
        fail_at(ev->cx, span, "%s cannot be subscripted", value_kind_name(object));
    Values args = index.kind == VALUE_TUPLE ? *index.items : (Values){&index, 1, 1};
    if (object.kind == VALUE_FUNCTION && object.def->role == ROLE_ALIAS)
        return expand_alias(ev, span, object.def, args);
    Value generic = value_items(ev, VALUE_GENERIC, (Values){&object, 1, 1});
    EACH(arg, args) PUSH(ev->arena, *generic.items, arg);
    return generic;
}
