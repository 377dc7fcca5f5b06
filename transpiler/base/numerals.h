// Reads the digits of numbers, and formats numbers as Python prints them.
#ifndef NDTC_NUMERALS_H
#define NDTC_NUMERALS_H

#include "base/context.h"
#include "runtime/abi/element.h"

// Returns a digit's value in any base up to 36, and 36 for a character that is no digit.
int digit_value(char c);
// Returns the base that the letter x, o or b stands for, and 0 for any other.
int base_named(int letter);

const char *integer_text(Arena *arena, BigInt value, int base);
// Returns the shortest text that reads back as the same value of `dtype`.
const char *real_text(Arena *arena, double value, ndt_dtype dtype);

#endif
