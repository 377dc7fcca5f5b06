#include "base/unicode.h"

#include <utf8proc.h>

int read_code_point(const char *text, int32_t *code_point) {
    *code_point = (unsigned char)*text;
    if (*code_point < 0x80) return 1;
    return (int)utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)strnlen(text, 4), code_point);
}

void add_code_point(Text *text, int32_t code_point) {
    utf8proc_uint8_t bytes[4];
    text_append(text, (const char *)bytes, (size_t)utf8proc_encode_char(code_point, bytes));
}

size_t count_code_points(const char *text) {
    size_t count = 0;
    for (; *text; text++) count += !continues_character(*text);
    return count;
}

static bool is_separator(utf8proc_category_t category) {
    return category == UTF8PROC_CATEGORY_ZS || category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

bool is_printable(int32_t code_point) {
    if (code_point < 0x80) return code_point >= ' ' && code_point < 0x7f;
    utf8proc_category_t category = utf8proc_category(code_point);
    return !is_separator(category) && category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF &&
           category != UTF8PROC_CATEGORY_CO && category != UTF8PROC_CATEGORY_CN;
}

bool is_white_space(int32_t code_point) {
    if (code_point < 0x80)
        return (code_point >= '\t' && code_point <= '\r') || (code_point >= 0x1c && code_point <= ' ');
    return code_point == 0x85 || is_separator(utf8proc_category(code_point));
}
