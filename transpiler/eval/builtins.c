// Python's builtin functions, for compile-time code. The table at the end lists them with their parameters, and each
// gets its arguments in that order. Those on numbers are in numbers.c.
#include "base/unicode.h"
#include "eval/complex.h"
#include "eval/internal.h"

static Values items_of(const BuiltinCall *c, Value value) {
    return value.kind == VALUE_MISSING ? (Values){0} : value_in_order(c->ev, c->span, value);
}

// Makes a tuple or a list that owns `items`, where value_items would copy them.
static Value sequence_of(const BuiltinCall *c, ValueKind kind, Values items) {
    Value sequence = value_items(c->ev, kind, (Values){0});
    *sequence.items = items;
    return sequence;
}

static Value builtin_len(const BuiltinCall *c) {
    return value_int(value_length(c->ev, c->span, c->args[0]));
}

static Value builtin_range(const BuiltinCall *c) {
    bool bare = !c->args[1].kind;
    Value start = bare ? value_int(0) : c->args[0];
    Value stop = bare ? c->args[0] : c->args[1];
    Value step = c->args[2].kind ? c->args[2] : value_int(1);
    Value bounds[] = {start, stop, step};
    for (int i = 0; i < 3; i++) {
        bounds[i] = value_int(expect_int(c->ev, c->span, bounds[i]));
        require_fit(c->ev, c->span, T_I64, bounds[i]);
    }
    if (!bounds[2].integer) fail_at(c->ev->cx, c->span, "range() step must not be zero");
    return value_items(c->ev, VALUE_RANGE, (Values){bounds, 3, 3});
}

static Value builtin_sequence(const BuiltinCall *c) {
    return sequence_of(c, is_named(c, "list") ? VALUE_LIST : VALUE_TUPLE, items_of(c, c->args[0]));
}

static Value builtin_set(const BuiltinCall *c) {
    Value set = value_table(c->ev, VALUE_SET);
    table_of(set)->frozen = is_named(c, "frozenset");
    EACH(item, c->args[0].kind ? value_iterate(c->ev, c->span, c->args[0]) : (Values){0})
        table_set(c->ev, c->span, set, item, value_none());
    return set;
}

static Value builtin_dict(const BuiltinCall *c) {
    Value dict = value_table(c->ev, VALUE_DICT);
    update_dict(c, dict, c->args[0], c->args[1]);
    return dict;
}

// Makes an iterator that draws from one for each of `sources`. A NULL ends its `inner`, and `option` is its `source`.
static Iterator *wrap_iterators(const BuiltinCall *c, Advance *advance, Value option, Values sources) {
    Iterator *it = iterator_new(c->ev, advance, option);
    it->inner = NEW_ARRAY(c->ev->arena, Iterator *, sources.count + 1);
    EACH(source, sources) it->inner[source_index] = iterate(c->ev, c->span, source);
    return it;
}

static bool advance_enumerate(Evaluator *ev, Span span, Iterator *it, Value *item) {
    if (!iterator_next(ev, span, it->inner[0], item)) return false;
    *item = value_pair(ev, checked_integer(ev, span, it->source.integer++), *item);
    return true;
}

static Value builtin_enumerate(const BuiltinCall *c) {
    Value start = value_int(c->args[1].kind ? expect_int(c->ev, c->span, c->args[1]) : 0);
    return value_iterator(wrap_iterators(c, advance_enumerate, start, (Values){c->args, 1, 1}));
}

static bool advance_zip(Evaluator *ev, Span span, Iterator *it, Value *item) {
    Value row = value_items(ev, VALUE_TUPLE, (Values){0});
    Iterator **input = it->inner;
    for (; *input && iterator_next(ev, span, *input, item); input++) PUSH(ev->arena, *row.items, *item);
    if (*input && value_truth(it->source)) {
        bool uneven = input != it->inner;
        while (!uneven && *++input) uneven = iterator_next(ev, span, *input, item);
        if (uneven) fail_at(ev->cx, span, "zip()'s arguments differ in length");
        return false;
    }
    *item = row;
    return !*input && row.items->count;
}

static Value builtin_zip(const BuiltinCall *c) {
    return value_iterator(wrap_iterators(c, advance_zip, value_bool(value_truth(c->args[1])), *c->args[0].items));
}

static bool advance_map(Evaluator *ev, Span span, Iterator *it, Value *item) {
    Values args = {0};
    Iterator **input = it->inner;
    for (; *input && iterator_next(ev, span, *input, item); input++) PUSH(ev->arena, args, *item);
    if (*input) return false;
    Strings keywords = {NEW_ARRAY(ev->arena, const char *, args.count), args.count, args.count};
    *item = value_call(ev, span, it->source, args, keywords);
    return true;
}

static Value builtin_map(const BuiltinCall *c) {
    if (!c->args[1].items->count) fail_at(c->ev->cx, c->span, "map() needs an iterable");
    return value_iterator(wrap_iterators(c, advance_map, c->args[0], *c->args[1].items));
}

static bool advance_filter(Evaluator *ev, Span span, Iterator *it, Value *item) {
    while (iterator_next(ev, span, it->inner[0], item))
        if (value_truth(it->source.kind == VALUE_NONE ? *item : call_with(ev, span, it->source, *item))) return true;
    return false;
}

static Value builtin_filter(const BuiltinCall *c) {
    return value_iterator(wrap_iterators(c, advance_filter, c->args[0], (Values){c->args + 1, 1, 1}));
}

static Value builtin_reversed(const BuiltinCall *c) {
    return value_iterator(iterate_backward(c->ev, c->span, c->args[0]));
}

static Value builtin_iter(const BuiltinCall *c) {
    return value_iterator(iterate(c->ev, c->span, c->args[0]));
}

static Value builtin_next(const BuiltinCall *c) {
    if (c->args[0].kind != VALUE_ITERATOR)
        fail_with_help(c->ev->cx, c->span, "write next(iter(...))", "next() takes an iterator, not %s",
                       value_kind_name(c->args[0]));
    Value item;
    if (iterator_next(c->ev, c->span, iterate(c->ev, c->span, c->args[0]), &item)) return item;
    if (!c->args[1].kind) fail_at(c->ev->cx, c->span, "StopIteration: the iterator has no item left");
    return c->args[1];
}

static Pair with_key(const BuiltinCall *c, Value key, Value item) {
    return (Pair){key.kind > VALUE_NONE ? call_with(c->ev, c->span, key, item) : item, item};
}

// This is a merge sort, since Python's sort is stable and a comparison here can fail.
static void sort_pairs(const BuiltinCall *c, Pair *pairs, Pair *spare, int count, int direction) {
    if (count < 2) return;
    int half = count / 2;
    sort_pairs(c, pairs, spare, half, direction);
    sort_pairs(c, pairs + half, spare, count - half, direction);
    charge(c->ev, c->span, count / 2);
    for (int out = 0, left = 0, right = half; out < count; out++) {
        int order = left < half && right < count ? value_order(c->ev, c->span, pairs[left].key, pairs[right].key) : 0;
        if (order == 2) fail_at(c->ev->cx, c->span, "NaN has no place in a sorted order");
        bool take_right = left == half || order == direction;
        spare[out] = pairs[take_right ? right++ : left++];
    }
    memcpy(pairs, spare, sizeof *pairs * (size_t)count);
}

// A set's members all differ, so its order matters only where a key makes ties.
static Value builtin_sorted(const BuiltinCall *c) {
    Values items = (c->args[1].kind > VALUE_NONE ? value_in_order : value_iterate)(c->ev, c->span, c->args[0]);
    Pair *pairs = NEW_ARRAY(c->ev->arena, Pair, 2 * items.count);
    EACH(item, items) pairs[item_index] = with_key(c, c->args[1], item);
    sort_pairs(c, pairs, pairs + items.count, items.count, value_truth(c->args[2]) ? -1 : 1);
    for (int i = 0; i < items.count; i++) items.items[i] = pairs[i].value;
    return sequence_of(c, VALUE_LIST, items);
}

static Value builtin_extreme(const BuiltinCall *c) {
    bool single = c->args[0].items->count == 1;
    if (c->args[2].kind && !single) fail_at(c->ev->cx, c->span, "'default' goes with one iterable");
    bool has_key = c->args[1].kind > VALUE_NONE;
    Value candidates = single ? ITEM(c->args[0], 0) : c->args[0];
    Iterator *it = (has_key ? iterate : iterate_any_order)(c->ev, c->span, candidates);

    int direction = is_named(c, "max") ? 1 : -1;
    Pair best = {0};
    for (Value item; iterator_next(c->ev, c->span, it, &item);) {
        Pair next = with_key(c, c->args[1], item);
        if (!best.value.kind || value_order(c->ev, c->span, next.key, best.key) == direction) best = next;
    }

    if (!best.value.kind && !c->args[2].kind) fail_at(c->ev->cx, c->span, "%s() of nothing", c->builtin->name);
    return best.value.kind ? best.value : c->args[2];
}

static Value builtin_quantifier(const BuiltinCall *c) {
    bool any = is_named(c, "any");
    Iterator *it = iterate_any_order(c->ev, c->span, c->args[0]);
    for (Value item; iterator_next(c->ev, c->span, it, &item);)
        if (value_truth(item) == any) return value_bool(any);
    return value_bool(!any);
}

static Value builtin_bool(const BuiltinCall *c) {
    return value_bool(value_truth(c->args[0]));
}

static Value builtin_text(const BuiltinCall *c) {
    if (is_named(c, "repr")) return value_string(value_text(c->ev, c->span, c->args[0], 'r'));
    const char *specifier = "";
    if (is_named(c, "hex")) specifier = "#x";
    if (is_named(c, "bin")) specifier = "#b";
    if (is_named(c, "oct")) specifier = "#o";
    if (c->args[1].kind) specifier = expect_string(c->ev, c->span, c->args[1]);
    return value_string(c->args[0].kind ? value_format(c->ev, c->span, c->args[0], specifier) : "");
}

static Value builtin_ord(const BuiltinCall *c) {
    const char *text = expect_string(c->ev, c->span, c->args[0]);
    if (count_code_points(text) != 1) fail_at(c->ev->cx, c->span, "ord() needs one character");
    int32_t code = 0;
    read_code_point(text, &code);
    return value_int(code);
}

static Value builtin_chr(const BuiltinCall *c) {
    BigInt code = expect_int(c->ev, c->span, c->args[0]);
    if (code < 1 || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
        fail_at(c->ev->cx, c->span, "chr() needs a code from 1 to 0x10ffff that is no surrogate");
    Text text = {c->ev->arena};
    add_code_point(&text, (int32_t)code);
    return value_string(text.data);
}

static bool is_instance(const BuiltinCall *c, Value value, Value kind) {
    guard_stack(c->ev->cx, c->span);
    charge(c->ev, c->span, 1);
    if (kind.kind == VALUE_TUPLE) {
        EACH(choice, *kind.items)
            if (is_instance(c, value, choice)) return true;
        return false;
    }
    if (kind.kind == VALUE_FUNCTION && kind.def->record)
        return value.kind == VALUE_TUPLE && value.type == kind.def->record;
    if (value_is_builtin(kind, "complex")) return value_is_complex(value);
    if (kind.kind == VALUE_TYPE && is_complex(kind.type))
        return value_is_complex(value) && value.type->dtype == kind.type->dtype;
    if (kind.kind == VALUE_TYPE && is_number(kind.type)) {
        const Type *own = value.kind == VALUE_INT ? T_I64 : T_F64;
        if (value.kind == VALUE_BOOL) own = T_BOOL;
        return value_is_number(value) && kind.type == (value.type ? value.type : own);
    }

    const char *name = kind.kind == VALUE_BUILTIN ? kind.builtin->name : "";
    if (!is_one_of(name, "bool int float str tuple list range dict set frozenset"))
        fail_at(c->ev->cx, c->span, "isinstance() cannot test for %s", value_repr(c->ev, kind));
    if (is_dataclass(value)) return false;
    value.type = NULL;
    return same_text(name, value_kind_name(value)) || (same_text(name, "int") && value_is_int(value));
}

static Value builtin_isinstance(const BuiltinCall *c) {
    return value_bool(is_instance(c, c->args[0], c->args[1]));
}

// Compile-time code has no output: what it printed would be lost whenever the cache hit.
static Value builtin_print(const BuiltinCall *c) {
    (void)c;
    return value_none();
}

const Builtin BUILTINS[] = {
    {"range", "start stop? step?", builtin_range},
    {"len", "x", builtin_len},
    {"int", "x? base?", builtin_int},
    {"float", "x?", builtin_float},
    {"complex", "real? imag?", builtin_complex},
    {"bool", "x?", builtin_bool},
    {"list", "iterable?", builtin_sequence},
    {"tuple", "iterable?", builtin_sequence},
    {"set", "iterable?", builtin_set},
    {"frozenset", "iterable?", builtin_set},
    {"dict", "_? **items", builtin_dict},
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
    {"iter", "iterable", builtin_iter},
    {"map", "function *iterables", builtin_map},
    {"filter", "function iterable", builtin_filter},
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
