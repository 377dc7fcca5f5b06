// Code points in UTF-8 text, and the classes that Python puts them in.
#ifndef NDTC_UNICODE_H
#define NDTC_UNICODE_H

#include "base/arena.h"

// Decodes the character at `text`. Returns its length in bytes, or a negative number if it is not UTF-8.
int read_code_point(const char *text, int32_t *code_point);
void add_code_point(Text *text, int32_t code_point);
size_t count_code_points(const char *text);
bool is_printable(int32_t code_point);
bool is_white_space(int32_t code_point);

static inline bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

#endif
