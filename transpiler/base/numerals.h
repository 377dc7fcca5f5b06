// Formats numbers as Python prints them.
#ifndef NDTC_NUMERALS_H
#define NDTC_NUMERALS_H

#include "base/context.h"
#include "runtime/abi/element.h"

const char *integer_text(Arena *arena, BigInt value, int base);
// Returns the shortest text that reads back as the same value of `dtype`.
const char *real_text(Arena *arena, double value, ndt_dtype dtype);

#endif
