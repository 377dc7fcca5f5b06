// Dicts and sets. Each is a Map, in insertion order, from a text that encodes a key to the key and its value. Keys that
// are equal in Python, such as 1, 1.0 and True, get the same text.
#include "eval/complex.h"
#include "eval/internal.h"

#include <math.h>

Value value_table(Evaluator *ev, ValueKind kind) {
    return (Value){kind, .table = &NEW(ev->arena, Table)->map};
}

static void add_bits(Text *key, unsigned __int128 bits) {
    char digits[32];
    size_t count = 0;
    for (; bits; bits >>= 4) digits[count++] = (char)('a' + (bits & 15));
    text_append(key, digits, count);
}

static bool is_hashable(Value value) {
    if (value.kind == VALUE_TUPLE) return !value.type || !has_trait(value.type, TRAIT_MUTABLE);
    return value.kind != VALUE_LIST && value.kind != VALUE_DICT && value.kind != VALUE_SET &&
           value.kind != VALUE_VIEW && value.kind != VALUE_RANGE;
}

static void add_key(Evaluator *ev, Span span, Text *key, Value value, bool strict) {
    guard_stack(ev->cx, span);
    charge(ev, span, 1);
    if (!strict && value_is_complex(value) && !value_truth(ITEM(value, 1))) value = ITEM(value, 0);
    if (!strict && !is_hashable(value)) fail_at(ev->cx, span, "a %s cannot be a key", value_kind_name(value));
    if (!strict && value.kind == VALUE_FLOAT && isnan(value.real)) fail_at(ev->cx, span, "NaN cannot be a key");
    if (!strict && value.kind == VALUE_FLOAT && value.real == trunc(value.real) && fabs(value.real) < 0x1p126)
        value = value_int((BigInt)value.real);
    if (!strict && value_is_int(value)) value = value_int(value.integer);
    if (value.kind == VALUE_BUILTIN && value_number_type(value, false) && !(strict && value.type))
        value = value_type(value_number_type(value, false));

    text_add_char(key, (char)('A' + value.kind));
    if (strict || value.kind == VALUE_TYPE || value.kind == VALUE_INTRINSIC || is_dataclass(value))
        add_bits(key, (uintptr_t)value.type);
    text_add_char(key, ':');

    if (value_is_int(value) || value.kind == VALUE_TYPE_VARIABLE) {
        add_bits(key, (unsigned __int128)value.integer);
    } else if (value.kind == VALUE_FLOAT) {
        uint64_t bits = 0;
        memcpy(&bits, &value.real, sizeof bits);
        add_bits(key, bits);
    } else if (value.kind == VALUE_STRING) {
        size_t length = strlen(value.text);
        charge(ev, span, length / 16);
        add_bits(key, length);
        text_add_char(key, ':');
        text_append(key, value.text, length);
    } else if (value.kind >= VALUE_TUPLE && value.kind <= VALUE_BOUND) {
        EACH(item, *value.items) add_key(ev, span, key, item, strict || value.kind >= VALUE_GENERIC);
    } else if (value.kind > VALUE_BOUND && value.kind != VALUE_TYPE) {
        add_bits(key, (uintptr_t)value.def);
    }
    text_add_char(key, ';');
}

// The result lasts until the next key is made, so that a look-up takes no memory.
static const Text *scratch_key(Evaluator *ev, Span span, Value value, bool strict) {
    ev->key.arena = ev->arena;
    ev->key.length = 0;
    add_key(ev, span, &ev->key, value, strict);
    return &ev->key;
}

const char *value_key(Evaluator *ev, Span span, Value value, bool strict) {
    const Text *key = scratch_key(ev, span, value, strict);
    return arena_string(ev->arena, key->data, key->length);
}

Value *table_find(Evaluator *ev, Span span, Value table, Value key) {
    Pair *pair = map_get(table.table, scratch_key(ev, span, key, false)->data);
    return pair ? &pair->value : NULL;
}

void table_set(Evaluator *ev, Span span, Value table, Value key, Value value) {
    const Text *text = scratch_key(ev, span, key, false);
    Pair *pair = map_get(table.table, text->data);
    if (!pair) {
        map_set(ev->arena, table.table, arena_string(ev->arena, text->data, text->length), pair = NEW(ev->arena, Pair));
        pair->key = key;
        charge(ev, span, 4);
        table_of(table)->changes++;
    }
    pair->value = value;
}

void table_update(Evaluator *ev, Span span, Value table, Value more) {
    EACH(entry, more.table->entries)
        table_set(ev, span, table, ((Pair *)entry.value)->key, ((Pair *)entry.value)->value);
}

void table_remove(Evaluator *ev, Span span, Value table, Value key) {
    charge(ev, span, table.table->slot_count / 64);
    map_remove(table.table, scratch_key(ev, span, key, false)->data);
    table_of(table)->changes++;
}
