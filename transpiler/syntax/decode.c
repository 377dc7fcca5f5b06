// Encodings, line endings and Unicode names.
#include "syntax/parser.h"

#include <ctype.h>
#include <utf8proc.h>

// The encoding that a comment in the first two lines names, in lower case without punctuation, or "".
static const char *declared_encoding(Context *cx, const char *text) {
    Text name = {&cx->arena};
    for (int line = 0; line < 2 && *text; line++) {
        const char *end = text + strcspn(text, "\r\n"), *first = text + strspn(text, " \t\f");
        if (first < end && *first != '#') break;
        const char *at = memmem(first, (size_t)(end - first), "coding", 6);
        while (at && at[6] != ':' && at[6] != '=') at = memmem(at + 6, (size_t)(end - at - 6), "coding", 6);
        if (at) {
            for (at += 7 + strspn(at + 7, " \t"); isalnum((unsigned char)*at) || *at == '-' || *at == '_'; at++)
                if (isalnum((unsigned char)*at)) text_add_char(&name, (char)tolower((unsigned char)*at));
            break;
        }
        text = end + (starts_with(end, "\r\n") ? 2 : *end != 0);
    }
    return text_string(&name);
}

static void require_utf8(Context *cx, const Source *source) {
    for (uint32_t at = 0; at < source->length;) {
        int32_t code_point = (unsigned char)source->text[at];
        int length = code_point < 0x80 ? 1 : read_code_point(source->text + at, &code_point);
        if (length < 0)
            fail_with_help(cx, (Span){source, at, at + 1}, "save the file as UTF-8",
                           "the byte 0x%02x is not valid UTF-8", (unsigned char)source->text[at]);
        if (!code_point) fail_at(cx, (Span){source, at, at + 1}, "the file holds a NUL byte; it is not Python source");
        at += (uint32_t)length;
    }
}

Source *syntax_decode(Context *cx, const char *path, const char *name, Bytes bytes) {
    const char *in = bytes.data, *end = in + bytes.length;
    Span top = {source_new(cx, path, name, "", 0), 0, 0};
    if (starts_with(in, "\xff\xfe") || starts_with(in, "\xfe\xff") ||
        (bytes.length >= 4 && in[0] && !in[1] && in[2] && !in[3]))
        fail_with_help(cx, top, "save the file as UTF-8", "the file is encoded as UTF-16");
    if (starts_with(in, "\xef\xbb\xbf")) in += 3;
    const char *encoding = declared_encoding(cx, in);
    bool latin = is_one_of(encoding, "latin1 latin l1 iso88591 isolatin1 cp1252 windows1252");
    if (*encoding && !latin && !starts_with(encoding, "utf8") && !is_one_of(encoding, "ascii usascii"))
        fail_with_help(cx, top, "save the file as UTF-8", "the encoding '%s' is not supported", encoding);

    size_t room = bytes.length * (latin ? 2 : 1) + 2;
    Text text = {&cx->arena, arena_alloc(&cx->arena, room), 0, room};
    for (; in < end; in++) {
        unsigned char byte = (unsigned char)*in;
        // Windows-1252 is Latin-1 outside this range.
        if (latin && byte >= 0x80 && byte < 0xa0 && strstr(encoding, "1252"))
            fail_with_help(cx, top, "save the file as UTF-8", "the encoding '%s' is not supported", encoding);
        if (byte == '\r') {
            if (in[1] != '\n') text_add_char(&text, '\n');
        } else if (latin) {
            add_code_point(&text, byte);
        } else {
            text.data[text.length++] = *in;
        }
    }
    if (!text.length || text.data[text.length - 1] != '\n') text_add_char(&text, '\n');
    Source *source = source_new(cx, path, name, text.data, text.length);
    require_utf8(cx, source);
    return source;
}

int name_character_length(const char *text, bool first) {
    int32_t c = (unsigned char)*text;
    if (c < 0x80) return isalpha(c) || c == '_' || (!first && isdigit(c));
    int length = read_code_point(text, &c);
    if (length < 0) return 0;
    switch (utf8proc_category(c)) {
    case UTF8PROC_CATEGORY_LU:
    case UTF8PROC_CATEGORY_LL:
    case UTF8PROC_CATEGORY_LT:
    case UTF8PROC_CATEGORY_LM:
    case UTF8PROC_CATEGORY_LO:
    case UTF8PROC_CATEGORY_NL: return length;
    case UTF8PROC_CATEGORY_MN:
    case UTF8PROC_CATEGORY_MC:
    case UTF8PROC_CATEGORY_ND:
    case UTF8PROC_CATEGORY_PC: return first ? 0 : length;
    default: return c == 0xb7 && !first ? length : 0;
    }
}

bool is_keyword(const char *word) {
    return *word && word[1] &&
           is_one_of(word, "False None True and as assert async await break class continue def del elif else except "
                           "finally for from global if import in is lambda nonlocal not or pass raise return try while "
                           "with yield");
}

void refuse_character(Context *cx, const Source *source, uint32_t at) {
    int32_t code_point = 0;
    read_code_point(source->text + at, &code_point);
    const char *help = is_white_space(code_point)  ? "it looks like a space but is not one; type a plain space"
                       : code_point == 0x1b        ? "it starts a terminal's colour code; remove the code"
                       : !is_printable(code_point) ? "it is invisible; delete it, or type the line again"
                       : code_point >= 0x2018 && code_point <= 0x201f ? "type a straight quote"
                       : (code_point >= 0x2010 && code_point <= 0x2015) || code_point == 0x2212 ? "type a plain '-'"
                                                                                                : NULL;
    fail_with_help(cx, (Span){source, at, at + 1}, help, "invalid character U+%04X", (unsigned)code_point);
}

bool syntax_is_name(const char *text) {
    const char *at = text;
    for (int length; (length = name_character_length(at, at == text));) at += length;
    return at != text && !*at;
}

const char *syntax_normal_name(Context *cx, const char *name) {
    const char *at = name;
    while (*at && !(*at & 0x80)) at++;
    if (!*at) return name;
    const utf8proc_option_t nfkc = UTF8PROC_NULLTERM | UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT;
    utf8proc_ssize_t count = utf8proc_decompose((const utf8proc_uint8_t *)name, 0, NULL, 0, nfkc);
    if (count < 0) return name;
    utf8proc_int32_t *buffer = NEW_ARRAY(&cx->arena, utf8proc_int32_t, count + 1);
    utf8proc_decompose((const utf8proc_uint8_t *)name, 0, buffer, count, nfkc);
    return utf8proc_reencode(buffer, count, nfkc) < 0 ? name : (const char *)buffer;
}
