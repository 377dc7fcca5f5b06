// Turns a file's bytes into UTF-8 text whose lines end in \n, and says which characters make up a Python name.
//
// For example, the bytes "# coding: latin-1\r\ncaf\xe9 = 1" become the text "# coding: latin-1\ncafé = 1\n".
#include "syntax/parser.h"

#include <ctype.h>
#include <errno.h>
#include <iconv.h>
#include <utf8proc.h>

#define SAVE_AS_UTF8 "save the file as UTF-8"

// Reads an encoding's name into lower case, with `separator` in place of each run of punctuation inside it.
static const char *read_encoding_name(Arena *arena, const char *at, const char *separator) {
    Text name = {arena};
    for (; isalnum((unsigned char)*at) || *at == '-' || *at == '_'; at++) {
        if (!isalnum((unsigned char)*at)) continue;
        if (name.length && !isalnum((unsigned char)at[-1])) text_add(&name, separator);
        text_add_char(&name, (char)tolower((unsigned char)*at));
    }
    return text_string(&name);
}

// Finds the name in a comment such as `# coding: latin-1` in the first two lines. Returns "" if there is none.
static const char *find_declaration(const char *text) {
    for (int line = 0; line < 2 && *text; line++) {
        const char *end = text + strcspn(text, "\r\n"), *first = text + strspn(text, " \t\f");
        if (first < end && *first != '#') break;
        const char *at = memmem(first, (size_t)(end - first), "coding", 6);
        while (at && at[6] != ':' && at[6] != '=') at = memmem(at + 6, (size_t)(end - at - 6), "coding", 6);
        if (at) return at + 7 + strspn(at + 7, " \t");
        text = end + (starts_with(end, "\r\n") ? 2 : *end != 0);
    }
    return "";
}

// Returns iconv's name for the encoding that the file declares, or NULL if the file is in UTF-8.
static const char *declared_encoding(Arena *arena, const char *text) {
    const char *declaration = find_declaration(text), *letters = read_encoding_name(arena, declaration, "");
    if (!*letters || starts_with(letters, "utf8")) return NULL;
    // Python has spellings of Latin-1 that iconv lacks, and takes Emacs's suffixes, as in latin-1-unix.
    const char *name = read_encoding_name(arena, declaration, "-");
    bool has_suffix =
        starts_with(name, "latin-1-") || starts_with(name, "iso-8859-1-") || starts_with(name, "iso-latin-1-");
    return has_suffix || is_one_of(letters, "latin latin1 isolatin1") ? "iso-8859-1" : name;
}

typedef struct {
    Bytes text;           // in UTF-8; it has no data if iconv does not know the encoding
    const char *bad_byte; // where the conversion stopped, or NULL if it reached the end
} Converted;

static Converted convert_to_utf8(Arena *arena, const char *encoding, Bytes bytes) {
    // The arena can unwind, so all allocation comes before the converter is opened.
    size_t in_left = bytes.length, out_left = bytes.length * 4;
    char *text = arena_alloc(arena, out_left + 1), *in = (char *)bytes.data, *out = text;
    iconv_t converter = iconv_open("UTF-8", encoding);
    if (converter == (iconv_t)-1) return (Converted){0};
    iconv(converter, &in, &in_left, &out, &out_left);
    iconv(converter, NULL, NULL, &out, &out_left); // A converter may hold back a letter that an accent could follow.
    iconv_close(converter);
    return (Converted){{text, (size_t)(out - text)}, in_left ? in : NULL};
}

// Python's syntax is written in ASCII, so an encoding must keep that as it is. UTF-16 and EBCDIC do not, and neither
// does iconv's Shift JIS, which reads a backslash as a yen sign where Python does not.
static bool is_supported(Arena *arena, const char *encoding) {
    // In these, iconv and CPython give some bytes different characters.
    if (is_one_of(read_encoding_name(arena, encoding, ""),
                  "big5 cp856 cp950 cp1255 cp1258 windows1255 windows1258 eucjisx0213 gb18030 maccyrillic macintosh"))
        return false;
    char ascii['~' - ' ' + 2] = "";
    for (int c = ' '; c <= '~'; c++) ascii[c - ' '] = (char)c;
    const char *text = convert_to_utf8(arena, encoding, (Bytes){ascii, strlen(ascii)}).text.data;
    return text && same_text(text, ascii);
}

// Makes a source in which every line, the last included, ends in \n. A NUL must follow the bytes.
static Source *normalize_lines(Context *cx, const char *path, const char *name, Bytes bytes) {
    char *text = arena_alloc(&cx->arena, bytes.length + 2);
    size_t length = 0;
    for (const char *in = bytes.data; in < bytes.data + bytes.length; in++) {
        if (*in != '\r')
            text[length++] = *in;
        else if (in[1] != '\n')
            text[length++] = '\n';
    }
    if (!length || text[length - 1] != '\n') text[length++] = '\n';
    return source_new(cx, path, name, text, length);
}

// Converts a file to UTF-8, or fails. `top` is the start of the file, and gives its path and name.
static Bytes decode_declared(Context *cx, Span top, const char *encoding, Bytes bytes) {
    if (!is_supported(&cx->arena, encoding))
        fail_with_help(cx, top, SAVE_AS_UTF8, "the encoding '%s' is not supported", encoding);
    Converted converted = convert_to_utf8(&cx->arena, encoding, bytes);
    if (!converted.text.data) fail_at(cx, top, "cannot decode the file: %s", strerror(errno));
    if (!converted.bad_byte) return converted.text;

    // The diagnostic shows the text up to the bad byte, and a question mark in its place.
    Text shown = {&cx->arena};
    text_append(&shown, converted.text.data, converted.text.length);
    text_add_char(&shown, '?');
    const Source *source = normalize_lines(cx, top.source->path, top.source->name, (Bytes){shown.data, shown.length});
    Span mark = {source, source->length - 2, source->length - 1};
    fail_with_help(cx, mark, SAVE_AS_UTF8, "the byte 0x%02x is not valid in the encoding '%s'",
                   (unsigned char)*converted.bad_byte, encoding);
}

static void require_utf8(Context *cx, const Source *source) {
    for (uint32_t at = 0; at < source->length;) {
        int32_t code_point = (unsigned char)source->text[at];
        int length = code_point < 0x80 ? 1 : read_code_point(source->text + at, &code_point);
        if (length < 0)
            fail_with_help(cx, (Span){source, at, at + 1}, SAVE_AS_UTF8, "the byte 0x%02x is not valid UTF-8",
                           (unsigned char)source->text[at]);
        if (!code_point) fail_at(cx, (Span){source, at, at + 1}, "the file holds a NUL byte; it is not Python source");
        at += (uint32_t)length;
    }
}

// Besides a byte order mark, this recognises two ASCII characters that are each followed by a zero byte.
static bool looks_like_utf16(Bytes bytes) {
    const char *in = bytes.data;
    if (starts_with(in, "\xff\xfe") || starts_with(in, "\xfe\xff")) return true;
    return bytes.length >= 4 && in[0] && !in[1] && in[2] && !in[3];
}

Source *syntax_decode(Context *cx, const char *path, const char *name, Bytes bytes) {
    Span top = {source_new(cx, path, name, "", 0), 0, 0};
    if (looks_like_utf16(bytes)) fail_with_help(cx, top, SAVE_AS_UTF8, "the file is encoded as UTF-16");
    // An editor that saves a file with a BOM saves it as UTF-8, and leaves any declaration as it was.
    bool has_bom = starts_with(bytes.data, "\xef\xbb\xbf");
    if (has_bom) bytes = (Bytes){bytes.data + 3, bytes.length - 3};
    const char *encoding = has_bom ? NULL : declared_encoding(&cx->arena, bytes.data);
    if (encoding) bytes = decode_declared(cx, top, encoding, bytes);
    Source *source = normalize_lines(cx, path, name, bytes);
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

static const char *character_advice(int32_t code_point) {
    bool is_curly_quote = code_point >= 0x2018 && code_point <= 0x201f;
    bool is_dash = (code_point >= 0x2010 && code_point <= 0x2015) || code_point == 0x2212;
    if (is_white_space(code_point)) return "it looks like a space but is not one; type a plain space";
    if (code_point == 0x1b) return "it starts a terminal's colour code; remove the code";
    if (!is_printable(code_point)) return "it is invisible; delete it, or type the line again";
    if (is_curly_quote) return "type a straight quote";
    return is_dash ? "type a plain '-'" : NULL;
}

void refuse_character(Context *cx, const Source *source, uint32_t at) {
    int32_t code_point = 0;
    read_code_point(source->text + at, &code_point);
    fail_with_help(cx, (Span){source, at, at + 1}, character_advice(code_point), "invalid character U+%04X",
                   (unsigned)code_point);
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
