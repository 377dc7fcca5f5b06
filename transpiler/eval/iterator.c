// Iterates over compile-time values. As in Python, an item is computed when it is asked for, and an iterator is used
// up.
#include "base/unicode.h"
#include "eval/internal.h"

// Whether module-level code is still running, as against the checker asking for a constant.
static bool runs_modules(const Evaluator *ev) {
    return !ev->main || ev->main->running;
}

Iterator *iterator_new(Evaluator *ev, Advance *advance, Value source) {
    Iterator *it = NEW(ev->arena, Iterator);
    *it = (Iterator){advance, source, .spent_for_kernels = runs_modules(ev)};
    return it;
}

bool iterator_next(Evaluator *ev, Span span, Iterator *it, Value *item) {
    if (it->done) return false;
    if (it->running) fail_at(ev->cx, span, "this iterator needs its own next item");
    guard_stack(ev->cx, span);
    charge(ev, span, 1);
    it->running = true;
    it->done = !it->advance(ev, span, it, item);
    it->running = false;
    return !it->done;
}

// A list is looked at afresh for each item, since the loop may change it.
static bool advance_sequence(Evaluator *ev, Span span, Iterator *it, Value *item) {
    Value source = it->source;
    if (it->position < 0 || it->position >= value_length(ev, span, source)) return false;
    *item = source.kind == VALUE_RANGE ? value_int(ITEM(source, 0).integer + it->position * ITEM(source, 2).integer)
                                       : ITEM(source, (int)it->position);
    it->position += it->backward ? -1 : 1;
    return true;
}

static bool advance_string(Evaluator *ev, Span span, Iterator *it, Value *item) {
    (void)span;
    const char *text = it->source.text;
    if (!*text) return false;
    do {
        it->source.text++;
    } while (continues_character(*it->source.text));
    *item = value_string(arena_string(ev->arena, text, (size_t)(it->source.text - text)));
    return true;
}

static bool advance_table(Evaluator *ev, Span span, Iterator *it, Value *item) {
    if (table_of(it->source)->changes != it->changes)
        fail_with_help(ev->cx, span, "loop over a copy, as in list(table)", "the %s changed size during iteration",
                       value_kind_name(it->source));
    if (it->position < 0 || it->position >= it->source.table->entries.count) return false;
    const Pair *pair = it->source.table->entries.items[(int)it->position].value;
    it->position += it->backward ? -1 : 1;
    switch (it->view) {
    case VIEW_KEYS: *item = pair->key; break;
    case VIEW_VALUES: *item = pair->value; break;
    case VIEW_ITEMS: *item = value_pair(ev, pair->key, pair->value); break;
    }
    return true;
}

Value dict_view(Evaluator *ev, Value dict, View view) {
    Iterator *start = iterator_new(ev, advance_table, dict);
    start->view = view;
    return (Value){VALUE_VIEW, .iterator = start};
}

// The checker goes over a function several times, and a kernel runs many times, so neither can share an iterator.
static Iterator *take_iterator(Evaluator *ev, Span span, Iterator *it) {
    if (it->spent_for_kernels && !runs_modules(ev))
        fail_with_help(ev->cx, span, "make a tuple of it", "a kernel cannot keep an iterator, which one use empties");
    it->spent_for_kernels = true;
    return it;
}

Iterator *iterate_any_order(Evaluator *ev, Span span, Value value) {
    if (value.kind == VALUE_ITERATOR) return take_iterator(ev, span, value.iterator);
    if (value.kind == VALUE_STRING) return iterator_new(ev, advance_string, value);
    value_length(ev, span, value); // refuses what cannot be iterated
    if (value_is_sequence(value) || value.kind == VALUE_RANGE) return iterator_new(ev, advance_sequence, value);
    Iterator *it = iterator_new(ev, advance_table, value.kind == VALUE_VIEW ? value.iterator->source : value);
    it->view = value.kind == VALUE_VIEW ? value.iterator->view : VIEW_KEYS;
    it->changes = table_of(it->source)->changes;
    return it;
}

static bool has_fixed_hash(Evaluator *ev, Span span, Value value) {
    guard_stack(ev->cx, span);
    charge(ev, span, 1);
    if (value.kind != VALUE_TUPLE) return value_is_number(value) || value.kind == VALUE_NONE;
    EACH(item, *value.items)
        if (!has_fixed_hash(ev, span, item)) return false;
    return true;
}

// In CPython, the order of a set of strings or objects changes from run to run, so a program cannot depend on it and
// insertion order will do. The order of a set of numbers is fixed there, and differs from ours, so it is refused.
void require_order(Evaluator *ev, Span span, Value value) {
    if (value.kind != VALUE_SET || value.table->entries.count < 2) return;
    EACH(entry, value.table->entries)
        if (!has_fixed_hash(ev, span, ((Pair *)entry.value)->key)) return;
    fail_with_help(ev->cx, span, "write sorted(...) round it, or use a tuple",
                   "the order of a set of numbers is not supported");
}

Iterator *iterate(Evaluator *ev, Span span, Value value) {
    require_order(ev, span, value);
    return iterate_any_order(ev, span, value);
}

Iterator *iterate_backward(Evaluator *ev, Span span, Value value) {
    if (value.kind == VALUE_SET || value.kind == VALUE_ITERATOR)
        fail_with_help(ev->cx, span, "make a list of it", "%s cannot be reversed", value_kind_name(value));
    if (value.kind == VALUE_STRING) value = value_items(ev, VALUE_TUPLE, value_iterate(ev, span, value));
    Iterator *it = iterate(ev, span, value);
    it->backward = true;
    it->position = value_length(ev, span, value) - 1;
    return it;
}

Values value_iterate(Evaluator *ev, Span span, Value value) {
    Values items = {0};
    if (value.kind != VALUE_ITERATOR) {
        BigInt length = value_length(ev, span, value);
        if (length > ev->steps_left) charge(ev, span, length);
        items = (Values){NEW_ARRAY(ev->arena, Value, length), 0, (int)length};
    }
    Iterator *it = iterate_any_order(ev, span, value);
    for (Value item; iterator_next(ev, span, it, &item);) PUSH(ev->arena, items, item);
    return items;
}

Values value_in_order(Evaluator *ev, Span span, Value value) {
    require_order(ev, span, value);
    return value_iterate(ev, span, value);
}
