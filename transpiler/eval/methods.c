// The methods of integers, lists, tuples, dicts and sets, for compile-time code. A method's first argument is its
// object.
#include "eval/internal.h"

static Value int_bits(const BuiltinCall *c) {
    int count = 0;
    bool all = is_named(c, "bit_length");
    for (BigInt size = c->args[0].integer; size; size /= 2) count += all || size % 2;
    return value_int(count);
}

const Builtin INT_METHODS[] = {{"bit_length", "self", int_bits}, {"bit_count", "self", int_bits}, {0}};

void extend_list(Evaluator *ev, Span span, Value list, Value more) {
    if (more.kind == VALUE_LIST && more.items == list.items) more = value_items(ev, VALUE_TUPLE, *more.items);
    Iterator *it = iterate(ev, span, more);
    for (Value item; iterator_next(ev, span, it, &item);) PUSH(ev->arena, *list.items, item);
}

static Value list_extend(const BuiltinCall *c) {
    extend_list(c->ev, c->span, c->args[0], c->args[1]);
    return value_none();
}

static Value list_append(const BuiltinCall *c) {
    PUSH(c->ev->arena, *c->args[0].items, c->args[1]);
    return value_none();
}

static Value list_insert(const BuiltinCall *c) {
    Values *items = c->args[0].items;
    BigInt position = expect_int(c->ev, c->span, c->args[1]);
    require_fit(c->ev, c->span, T_I64, value_int(position));
    if (position < 0) position += items->count;

    int at = items->count;
    PUSH(c->ev->arena, *items, c->args[2]);
    for (; at > 0 && at > position; at--) items->items[at] = items->items[at - 1];
    items->items[at] = c->args[2];
    charge(c->ev, c->span, (items->count - at) / 16);
    return value_none();
}

static Value remove_at(const BuiltinCall *c, Value index) {
    Values *items = c->args[0].items;
    int at = sequence_position(c->ev, c->span, index, items->count);
    Value removed = items->items[at];
    charge(c->ev, c->span, (items->count - at) / 16);
    memmove(items->items + at, items->items + at + 1, sizeof removed * (size_t)(--items->count - at));
    return removed;
}

static Value list_pop(const BuiltinCall *c) {
    return remove_at(c, c->args[1].kind ? c->args[1] : value_int(-1));
}

static Value sequence_search(const BuiltinCall *c) {
    int count = 0;
    EACH(item, *c->args[0].items) {
        if (!same_item(c->ev, c->span, item, c->args[1])) continue;
        if (is_named(c, "index")) return value_int(item_index);
        if (is_named(c, "remove")) return remove_at(c, value_int(item_index)), value_none();
        count++;
    }
    if (!is_named(c, "count")) fail_at(c->ev->cx, c->span, "%s is not in the sequence", value_repr(c->ev, c->args[1]));
    return value_int(count);
}

static Value list_reorder(const BuiltinCall *c) {
    Value ordered = builtin_find(BUILTINS, is_named(c, "sort") ? "sorted" : "reversed")->call(c);
    *c->args[0].items = value_iterate(c->ev, c->span, ordered);
    return value_none();
}

static Value collection_copy(const BuiltinCall *c) {
    if (c->args[0].kind == VALUE_LIST) return value_items(c->ev, VALUE_LIST, value_iterate(c->ev, c->span, c->args[0]));
    return value_binary(c->ev, c->span, OP_BIT_OR, c->args[0], value_table(c->ev, c->args[0].kind));
}

const Builtin LIST_METHODS[] = {
    {"append", "self item", list_append},
    {"extend", "self iterable", list_extend},
    {"insert", "self index item", list_insert},
    {"pop", "self index?", list_pop},
    {"remove", "self item", sequence_search},
    {"index", "self item", sequence_search},
    {"count", "self item", sequence_search},
    {"sort", "self key? reverse?", list_reorder},
    {"reverse", "self", list_reorder},
    {"copy", "self", collection_copy},
    {0},
};

const Builtin TUPLE_METHODS[] = {{"index", "self item", sequence_search}, {"count", "self item", sequence_search}, {0}};

static Value dict_members(const BuiltinCall *c) {
    View view = VIEW_VALUES;
    if (is_named(c, "keys")) view = VIEW_KEYS;
    if (is_named(c, "items")) view = VIEW_ITEMS;
    return dict_view(c->ev, c->args[0], view);
}

static Value dict_get(const BuiltinCall *c) {
    const Value *found = table_find(c->ev, c->span, c->args[0], c->args[1]);
    Value fallback = c->args[2].kind ? c->args[2] : value_none();
    if (!found && !is_named(c, "get")) table_set(c->ev, c->span, c->args[0], c->args[1], fallback);
    return found ? *found : fallback;
}

static Value dict_pop(const BuiltinCall *c) {
    if (c->args[2].kind && !table_find(c->ev, c->span, c->args[0], c->args[1])) return c->args[2];
    Value removed = value_subscript(c->ev, c->span, c->args[0], c->args[1]);
    table_remove(c->ev, c->span, c->args[0], c->args[1]);
    return removed;
}

void update_dict(const BuiltinCall *c, Value dict, Value source, Value named) {
    if (source.kind == VALUE_DICT) table_update(c->ev, c->span, dict, source);
    Iterator *it = source.kind && source.kind != VALUE_DICT ? iterate(c->ev, c->span, source) : NULL;
    for (Value item; it && iterator_next(c->ev, c->span, it, &item);) {
        Values pair = value_in_order(c->ev, c->span, item);
        if (pair.count != 2) fail_at(c->ev->cx, c->span, "%s() needs pairs", c->builtin->name);
        table_set(c->ev, c->span, dict, pair.items[0], pair.items[1]);
    }
    table_update(c->ev, c->span, dict, named);
}

static Value dict_update(const BuiltinCall *c) {
    update_dict(c, c->args[0], c->args[1], c->args[2]);
    return value_none();
}

const Builtin DICT_METHODS[] = {
    {"items", "self", dict_members},
    {"keys", "self", dict_members},
    {"values", "self", dict_members},
    {"get", "self key default?", dict_get},
    {"setdefault", "self key default?", dict_get},
    {"pop", "self key default?", dict_pop},
    {"update", "_self _? **items", dict_update},
    {"copy", "self", collection_copy},
    {0},
};

static Value set_add(const BuiltinCall *c) {
    if (table_of(c->args[0])->frozen) fail_at(c->ev->cx, c->span, "a frozenset cannot be changed");
    table_set(c->ev, c->span, c->args[0], c->args[1], value_none());
    return value_none();
}

const Builtin SET_METHODS[] = {{"add", "self item", set_add}, {"copy", "self", collection_copy}, {0}};
