#include "base/numerals.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int digit_value(char c) {
    if (isdigit((unsigned char)c)) return c - '0';
    return isalpha((unsigned char)c) ? tolower(c) - 'a' + 10 : 36;
}

int base_named(int letter) {
    switch (letter) {
    case 'x': return 16;
    case 'o': return 8;
    case 'b': return 2;
    default: return 0;
    }
}

const char *integer_text(Arena *arena, BigInt value, int base) {
    char digits[130], *end = digits + sizeof digits, *at = end;
    unsigned __int128 size = value < 0 ? -(unsigned __int128)value : (unsigned __int128)value;
    do {
        *--at = "0123456789abcdef"[size % (unsigned)base];
    } while (size /= (unsigned)base);
    if (value < 0) *--at = '-';
    return arena_string(arena, at, (size_t)(end - at));
}

// Sets `digits` times ten to the `exponent` to the shortest decimal that reads back as the positive `value`.
static void shortest_decimal(double value, ndt_dtype dtype, long long *digits, int *exponent) {
    for (int precision = 0;; precision++) {
        char text[48];
        snprintf(text, sizeof text, "%.*e", precision, value);
        *digits = 0;
        const char *c = text;
        for (; *c != 'e'; c++)
            if (*c >= '0' && *c <= '9') *digits = *digits * 10 + *c - '0';
        *exponent = (int)strtol(c + 1, NULL, 10) - precision;
        // At a power of two the gap above is the wider, so the next decimal up may read back when the nearest does not.
        for (int tries = 0; tries < 2; tries++, ++*digits) {
            snprintf(text, sizeof text, "%llde%d", *digits, *exponent);
            if (ndt_round_real(dtype, strtod(text, NULL)) == value || precision == 16) return;
        }
    }
}

const char *real_text(Arena *arena, double value, ndt_dtype dtype) {
    const char *sign = signbit(value) ? "-" : "";
    if (isnan(value)) return "nan";
    if (isinf(value) || value == 0) return arena_format(arena, "%s%s", sign, value == 0 ? "0.0" : "inf");
    long long number = 0;
    int exponent = 0;
    shortest_decimal(fabs(value), dtype, &number, &exponent);
    for (; number % 10 == 0; number /= 10) exponent++;
    const char *digits = integer_text(arena, number, 10), *zeros = "0000000000000000";
    int count = (int)strlen(digits), point = count + exponent;
    if (point > 16 || point < -3)
        return arena_format(arena, "%s%c%s%se%+03d", sign, *digits, count > 1 ? "." : "", digits + 1, point - 1);
    if (point <= 0) return arena_format(arena, "%s0.%.*s%s", sign, -point, zeros, digits);
    if (exponent >= 0) return arena_format(arena, "%s%s%.*s.0", sign, digits, exponent, zeros);
    return arena_format(arena, "%s%.*s.%s", sign, point, digits, digits + point);
}
