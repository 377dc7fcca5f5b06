// NumPy at compile time.
#include "eval/internal.h"

const Builtin ARRAY_PRIMITIVES[] = {{"allocate"}, {"ndarray"}, {0}};
