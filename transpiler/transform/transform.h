// Transformations from checked IR to checked IR, for any target. They give a program the parts of Python's meaning that
// need more than one statement to see, and refuse what cannot keep that meaning.
#ifndef NDTC_TRANSFORM_H
#define NDTC_TRANSFORM_H

#include "ir/ir.h"

// The one transformation of a single function, which the checker runs on each as it finishes it.
void drop_impossible_failures(Context *cx, Function *function);
// Adds its errors to any that the checker has reported, and unwinds if there are any.
void transform_program(Context *cx, Program *program);

#endif
