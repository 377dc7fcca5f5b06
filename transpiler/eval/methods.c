// The methods of strings, lists, dicts and sets, for compile-time code.
#include "eval/internal.h"

#include <ctype.h>
#include <stdlib.h>

static const char *string_arg(const BuiltinCall *c, int index) {
    return expect_string(c->ev, c->span, c->args[index]);
}

static Value piece(const BuiltinCall *c, const char *start, size_t length) {
    return value_string(arena_string(c->ev->arena, start, length));
}

static Value int_bits(const BuiltinCall *c) {
    int count = 0;
    for (BigInt size = c->args[0].integer; size; size /= 2) count += is_named(c, "bit_length") || size % 2;
    return value_int(count);
}

const Builtin INT_METHODS[] = {{"bit_length", "self", int_bits}, {"bit_count", "self", int_bits}, {0}};

static Value string_pad(const BuiltinCall *c) {
    BigInt missing = expect_int(c->ev, c->span, c->args[1]) - value_length(c->ev, c->span, c->args[0]);
    bool zeros = is_named(c, "zfill");
    Value fill = value_string(zeros ? "0" : c->args[2].kind ? string_arg(c, 2) : " ");
    const char *padding = value_binary(c->ev, c->span, OP_MUL, fill, value_int(missing)).text, *text = c->args[0].text;
    int before = is_named(c, "ljust") ? (int)strlen(text) : zeros && (*text == '-' || *text == '+');
    return value_string(arena_format(c->ev->arena, "%.*s%s%s", before, text, padding, text + before));
}

static Value string_case(const BuiltinCall *c) {
    Text out = {c->ev->arena};
    for (const char *at = c->args[0].text; *at; at++) {
        if (*at & 0x80) fail_at(c->ev->cx, c->span, "%s() supports only ASCII text", c->builtin->name);
        bool upper = is_named(c, "upper") || (!is_named(c, "lower") && !out.length) ||
                     (is_named(c, "title") && !isalpha((unsigned char)at[-1]));
        text_add_char(&out, (char)(upper ? toupper(*at) : tolower(*at)));
    }
    return value_string(text_string(&out));
}

static Value string_strip(const BuiltinCall *c) {
    const char *set = c->args[1].kind > VALUE_NONE ? string_arg(c, 1) : " \t\n\r\f\v", *start = c->args[0].text;
    if (!is_named(c, "rstrip")) start += strspn(start, set);
    size_t length = strlen(start);
    while (!is_named(c, "lstrip") && length && strchr(set, start[length - 1])) length--;
    return piece(c, start, length);
}

static Value string_affix(const BuiltinCall *c) {
    bool front = is_named(c, "startswith") || is_named(c, "removeprefix"),
         removes = starts_with(c->builtin->name, "remove");
    const char *text = c->args[0].text;
    EACH(affix, c->args[1].kind == VALUE_TUPLE ? *c->args[1].items : ((Values){&c->args[1], 1, 1})) {
        size_t size = strlen(expect_string(c->ev, c->span, affix)), length = strlen(text);
        if (size <= length && !strncmp(front ? text : text + length - size, affix.text, size))
            return removes ? piece(c, front ? text + size : text, length - size) : value_bool(true);
    }
    return removes ? c->args[0] : value_bool(false);
}

static Values split(const BuiltinCall *c, Value separator, Value limit) {
    const char *at = c->args[0].text, *spaces = " \t\n\r\f\v";
    const char *between = separator.kind > VALUE_NONE ? expect_string(c->ev, c->span, separator) : NULL;
    BigInt most = limit.kind ? expect_int(c->ev, c->span, limit) : -1;
    if (between && !*between) fail_at(c->ev->cx, c->span, "the separator is empty");
    Values parts = {0};
    while (between || *(at += strspn(at, spaces))) {
        const char *end = parts.count == most ? NULL : between ? strstr(at, between) : strpbrk(at, spaces);
        PUSH(c->ev->arena, parts, piece(c, at, end ? (size_t)(end - at) : strlen(at)));
        if (!end) break;
        at = end + (between ? strlen(between) : 0);
    }
    return parts;
}

static Value join(const BuiltinCall *c, const char *separator, Values parts) {
    Text out = {c->ev->arena};
    EACH(part, parts) text_format(&out, "%s%s", part_index ? separator : "", expect_string(c->ev, c->span, part));
    return value_string(text_string(&out));
}

static Value string_split(const BuiltinCall *c) {
    return value_items(c->ev, VALUE_LIST, split(c, c->args[1], c->args[2]));
}

static Value string_join(const BuiltinCall *c) {
    return join(c, c->args[0].text, value_iterate(c->ev, c->span, c->args[1]));
}

static Value string_replace(const BuiltinCall *c) {
    return join(c, string_arg(c, 2), split(c, value_string(string_arg(c, 1)), c->args[3]));
}

static Value string_find(const BuiltinCall *c) {
    Values parts = split(c, value_string(string_arg(c, 1)), (Value){0});
    if (is_named(c, "count")) return value_int(parts.count - 1);
    if (is_named(c, "index") && parts.count == 1) fail_at(c->ev->cx, c->span, "the substring was not found");
    return value_int(parts.count > 1 ? value_length(c->ev, c->span, parts.items[0]) : -1);
}

static Value string_isdigit(const BuiltinCall *c) {
    const char *text = c->args[0].text;
    return value_bool(*text && !text[strspn(text, "0123456789")]);
}

static Value string_format(const BuiltinCall *c) {
    Text out = {c->ev->arena};
    int next = 0;
    for (const char *at = c->args[0].text; *at; at++) {
        if (*at != '{' || at[1] == '{') {
            text_add_char(&out, *at);
            at += strchr("{}", *at) && at[1] == *at;
            continue;
        }
        size_t length = strcspn(++at, "{}"), name_length = strcspn(at, ":{}");
        if (at[length] != '}') fail_at(c->ev->cx, c->span, "this format string is not supported; use an f-string");
        Value name = piece(c, at, name_length), specifier = piece(c, at + name_length, length - name_length);
        Value value =
            name_length && !isdigit((unsigned char)*at)
                ? value_subscript(c->ev, c->span, c->args[2], name)
                : value_subscript(c->ev, c->span, c->args[1], value_int(name_length ? strtol(at, NULL, 10) : next++));
        text_add(&out, value_format(c->ev, c->span, value, specifier.text + (length > name_length)));
        at += length;
    }
    return value_string(text_string(&out));
}

const Builtin STRING_METHODS[] = {
    {"upper", "self", string_case},
    {"lower", "self", string_case},
    {"capitalize", "self", string_case},
    {"title", "self", string_case},
    {"strip", "self chars?", string_strip},
    {"lstrip", "self chars?", string_strip},
    {"rstrip", "self chars?", string_strip},
    {"startswith", "self prefix", string_affix},
    {"endswith", "self suffix", string_affix},
    {"removeprefix", "self prefix", string_affix},
    {"removesuffix", "self suffix", string_affix},
    {"split", "self sep? maxsplit?", string_split},
    {"join", "self iterable", string_join},
    {"replace", "self old new count?", string_replace},
    {"find", "self sub", string_find},
    {"count", "self sub", string_find},
    {"index", "self sub", string_find},
    {"ljust", "self width fillchar?", string_pad},
    {"rjust", "self width fillchar?", string_pad},
    {"zfill", "self width", string_pad},
    {"isdigit", "self", string_isdigit},
    {"format", "self *args **names", string_format},
    {0},
};

static Value list_extend(const BuiltinCall *c) {
    EACH(item, is_named(c, "append") ? ((Values){&c->args[1], 1, 1}) : value_iterate(c->ev, c->span, c->args[1]))
        PUSH(c->ev->arena, *c->args[0].items, item);
    return value_none();
}

static Value list_insert(const BuiltinCall *c) {
    Values *items = c->args[0].items;
    BigInt position = expect_int(c->ev, c->span, c->args[1]);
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
        if (!value_equal(c->ev, c->span, item, c->args[1])) continue;
        if (is_named(c, "index")) return value_int(item_index);
        if (is_named(c, "remove")) return remove_at(c, value_int(item_index)), value_none();
        count++;
    }
    if (!is_named(c, "count")) fail_at(c->ev->cx, c->span, "%s is not in the sequence", value_repr(c->ev, c->args[1]));
    return value_int(count);
}

static Value list_reorder(const BuiltinCall *c) {
    *c->args[0].items = *builtin_find(BUILTINS, is_named(c, "sort") ? "sorted" : "reversed")->call(c).items;
    return value_none();
}

static Value collection_copy(const BuiltinCall *c) {
    if (c->args[0].kind == VALUE_LIST) return value_items(c->ev, VALUE_LIST, value_iterate(c->ev, c->span, c->args[0]));
    return value_binary(c->ev, c->span, OP_BIT_OR, c->args[0], value_table(c->ev, c->args[0].kind));
}

const Builtin LIST_METHODS[] = {
    {"append", "self item", list_extend},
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

static Value dict_view(const BuiltinCall *c) {
    Values items = {0};
    charge(c->ev, c->span, c->args[0].table->entries.count);
    EACH(entry, c->args[0].table->entries) {
        const Pair *pair = entry.value;
        Value both = value_items(c->ev, VALUE_TUPLE, (Values){(Value[]){pair->key, pair->value}, 2, 2});
        PUSH(c->ev->arena, items, is_named(c, "items") ? both : is_named(c, "keys") ? pair->key : pair->value);
    }
    return value_items(c->ev, VALUE_LIST, items);
}

static Value dict_get(const BuiltinCall *c) {
    const Value *found = table_find(c->ev, c->span, c->args[0], c->args[1]);
    Value fallback = c->args[2].kind ? c->args[2] : value_none();
    if (!found && !is_named(c, "get")) table_set(c->ev, c->span, c->args[0], c->args[1], fallback);
    return found ? *found : fallback;
}

static Value dict_pop(const BuiltinCall *c) {
    if (c->args[2].kind && !table_find(c->ev, c->span, c->args[0], c->args[1])) return c->args[2];
    Value removed = value_subscript(c->ev, c->span, c->args[0], c->args[1]), keys = value_table(c->ev, VALUE_SET);
    table_set(c->ev, c->span, keys, c->args[1], value_none());
    *c->args[0].table =
        *value_binary(c->ev, c->span, OP_SUB, (Value){VALUE_SET, .table = c->args[0].table}, keys).table;
    return removed;
}

static Value dict_update(const BuiltinCall *c) {
    Value more = builtin_find(BUILTINS, "dict")->call(&(BuiltinCall){c->ev, c->span, c->builtin, c->args + 1});
    EACH(entry, more.table->entries)
        table_set(c->ev, c->span, c->args[0], ((Pair *)entry.value)->key, ((Pair *)entry.value)->value);
    return value_none();
}

const Builtin DICT_METHODS[] = {
    {"items", "self", dict_view},
    {"keys", "self", dict_view},
    {"values", "self", dict_view},
    {"get", "self key default?", dict_get},
    {"setdefault", "self key default?", dict_get},
    {"pop", "self key default?", dict_pop},
    {"update", "self other? **items", dict_update},
    {"copy", "self", collection_copy},
    {0},
};

static Value set_add(const BuiltinCall *c) {
    table_set(c->ev, c->span, c->args[0], c->args[1], value_none());
    return value_none();
}

const Builtin SET_METHODS[] = {{"add", "self item", set_add}, {"copy", "self", collection_copy}, {0}};
