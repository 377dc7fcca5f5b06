// Transformations from checked IR to checked IR, for any target. They give a program the aspects of Python's meaning
// that need more than one statement to see, and refuse what cannot keep that meaning.
#ifndef NDTC_TRANSFORM_H
#define NDTC_TRANSFORM_H

#include "ir/ir.h"

// Drops the failures that constant ranges rule out. The checker runs this on each function as it finishes it.
void drop_impossible_failures(Context *cx, Function *function);
// Runs all the other transformations. It adds its errors to the checker's, and unwinds if there are any.
void transform_program(Context *cx, Program *program);

#endif
