// The methods of strings, for compile-time code.
#include "base/unicode.h"
#include "eval/internal.h"

#include <ctype.h>
#include <stdlib.h>

static const char *string_arg(const BuiltinCall *c, int index) {
    return expect_string(c->ev, c->span, c->args[index]);
}

static const char *scanned_self(const BuiltinCall *c) {
    return scanned_text(c->ev, c->span, c->args[0]);
}

static const char *ascii_self(const BuiltinCall *c) {
    const char *text = scanned_self(c);
    if (count_code_points(text) != strlen(text))
        fail_at(c->ev->cx, c->span, "%s() supports only ASCII text", c->builtin->name);
    return text;
}

static Value piece(const BuiltinCall *c, const char *start, size_t length) {
    return value_string(arena_string(c->ev->arena, start, length));
}

static Value string_pad(const BuiltinCall *c) {
    BigInt missing = expect_int(c->ev, c->span, c->args[1]) - value_length(c->ev, c->span, c->args[0]);
    bool zeros = is_named(c, "zfill");
    Value fill = value_string(zeros ? "0" : " ");
    if (!zeros && c->args[2].kind) fill = value_string(string_arg(c, 2));
    if (count_code_points(fill.text) != 1) fail_at(c->ev->cx, c->span, "the fill must be one character");
    const char *padding = value_binary(c->ev, c->span, OP_MUL, fill, value_int(missing)).text, *text = c->args[0].text;
    int before = is_named(c, "ljust") ? (int)strlen(text) : zeros && (*text == '-' || *text == '+');
    return value_string(arena_format(c->ev->arena, "%.*s%s%s", before, text, padding, text + before));
}

static Value string_case(const BuiltinCall *c) {
    char *text = arena_string(c->ev->arena, ascii_self(c), strlen(c->args[0].text));
    bool upper = is_named(c, "upper"), lower = is_named(c, "lower"), title = is_named(c, "title");
    for (char *at = text; *at; at++)
        *at = (char)(upper || (!lower && (at == text || (title && !isalpha(at[-1])))) ? toupper(*at) : tolower(*at));
    return value_string(text);
}

// Returns the length in bytes of the character at `text` if it is in `set`, or else 0. A NULL set means white space.
static int length_if_in(const char *text, const char *set) {
    int32_t code = 0;
    int length = read_code_point(text, &code);
    if (!*text || length <= 0) return 0;
    bool is_in = set ? memmem(set, strlen(set), text, (size_t)length) != NULL : is_white_space(code);
    return is_in ? length : 0;
}

static const char *skip_over(const char *text, const char *set) {
    for (int length; (length = length_if_in(text, set));) text += length;
    return text;
}

static Value string_strip(const BuiltinCall *c) {
    const char *set = c->args[1].kind > VALUE_NONE ? string_arg(c, 1) : NULL, *start = scanned_self(c);
    if (set) charge(c->ev, c->span, (BigInt)strlen(start) * (strlen(set) / 32));
    if (!is_named(c, "rstrip")) start = skip_over(start, set);
    const char *end = start + strlen(start);
    for (const char *at = is_named(c, "lstrip") ? start : end; at > start;) {
        if (continues_character(*--at)) continue;
        if (!length_if_in(at, set)) break;
        end = at;
    }
    return piece(c, start, (size_t)(end - start));
}

static Value string_affix(const BuiltinCall *c) {
    bool front = is_named(c, "startswith") || is_named(c, "removeprefix"),
         removes = starts_with(c->builtin->name, "remove");
    const char *text = string_arg(c, 0);
    size_t length = strlen(text);
    EACH(affix, c->args[1].kind == VALUE_TUPLE && !removes ? *c->args[1].items : ((Values){&c->args[1], 1, 1})) {
        charge(c->ev, c->span, 1);
        size_t size = strlen(expect_string(c->ev, c->span, affix));
        if (size > length || strncmp(front ? text : text + length - size, affix.text, size) != 0) continue;
        if (!removes) return value_bool(true);
        return piece(c, front ? text + size : text, length - size);
    }
    return removes ? c->args[0] : value_bool(false);
}

static const char *find_space(const char *text) {
    for (; *text; text++)
        if (!continues_character(*text) && length_if_in(text, NULL)) return text;
    return NULL;
}

static Values split(const BuiltinCall *c, Value separator, Value limit) {
    const char *between = separator.kind > VALUE_NONE ? expect_string(c->ev, c->span, separator) : NULL;
    const char *at = scanned_self(c);
    BigInt most = limit.kind ? expect_int(c->ev, c->span, limit) : -1;
    if (between && !*between) fail_at(c->ev->cx, c->span, "the separator is empty");

    Values pieces = {0};
    while (between || *(at = skip_over(at, NULL))) {
        const char *end = NULL;
        if (pieces.count != most) end = between ? strstr(at, between) : find_space(at);
        charge(c->ev, c->span, 1);
        PUSH(c->ev->arena, pieces, piece(c, at, end ? (size_t)(end - at) : strlen(at)));
        if (!end) break;
        at = end + (between ? strlen(between) : 0);
    }
    return pieces;
}

static Value join(const BuiltinCall *c, const char *separator, Values pieces) {
    Text out = {c->ev->arena};
    EACH(item, pieces) {
        if (item_index) text_add(&out, separator);
        text_add(&out, expect_string(c->ev, c->span, item));
    }
    return value_string(text_string(&out));
}

static Value string_split(const BuiltinCall *c) {
    return value_items(c->ev, VALUE_LIST, split(c, c->args[1], c->args[2]));
}

static Value string_join(const BuiltinCall *c) {
    return join(c, c->args[0].text, value_in_order(c->ev, c->span, c->args[1]));
}

static Value string_replace(const BuiltinCall *c) {
    return join(c, string_arg(c, 2), split(c, value_string(string_arg(c, 1)), c->args[3]));
}

static Value string_find(const BuiltinCall *c) {
    Values pieces = split(c, value_string(string_arg(c, 1)), (Value){0});
    if (is_named(c, "count")) return value_int(pieces.count - 1);
    if (is_named(c, "index") && pieces.count == 1) fail_at(c->ev->cx, c->span, "the substring was not found");
    return value_int(pieces.count > 1 ? value_length(c->ev, c->span, pieces.items[0]) : -1);
}

static Value string_isdigit(const BuiltinCall *c) {
    const char *text = ascii_self(c);
    return value_bool(*text && !text[strspn(text, "0123456789")]);
}

static _Noreturn void refuse_format(const BuiltinCall *c) {
    fail_with_help(c->ev->cx, c->span, "write an f-string", "this format string is malformed or not supported");
}

// Returns the argument that a field of str.format names. `next` counts the fields that have no name, and is negative
// once one has had a number.
static Value field_value(const BuiltinCall *c, Value name, int *next) {
    bool numbered = *name.text && !name.text[strspn(name.text, "0123456789")];
    if (strpbrk(name.text, ".[") || (numbered && *next > 0) || (!*name.text && *next < 0)) refuse_format(c);
    if (*name.text && !numbered) return value_subscript(c->ev, c->span, c->args[2], name);
    if (numbered) *next = -1;
    return value_subscript(c->ev, c->span, c->args[1], value_int(numbered ? strtol(name.text, NULL, 10) : (*next)++));
}

static Value string_format(const BuiltinCall *c) {
    Text out = {c->ev->arena};
    int next = 0;
    for (const char *at = scanned_self(c); *at; at++) {
        if (*at != '{' || at[1] == '{') {
            text_add_char(&out, *at);
            if (*at == '}' && at[1] != '}') refuse_format(c);
            at += *at == '{' || *at == '}';
            continue;
        }

        const char *name = at + 1, *rest = name + strcspn(name, "!:{}");
        at = rest + strcspn(rest, "{}");
        if (*at != '}') refuse_format(c);

        Value value = field_value(c, piece(c, name, (size_t)(rest - name)), &next);
        if (*rest == '!') {
            if (!strchr("rsa", rest[1]) || (rest + 2 != at && rest[2] != ':')) refuse_format(c);
            value = value_string(value_text(c->ev, c->span, value, rest[1]));
            rest += 2;
        }
        rest += *rest == ':';
        text_add(&out, value_format(c->ev, c->span, value, piece(c, rest, (size_t)(at - rest)).text));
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
    {"format", "_self *args **names", string_format},
    {0},
};
