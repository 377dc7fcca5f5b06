// Transformations from checked IR to checked IR, for any target. They give a program the parts of Python's meaning that
// need more than one statement to see, and refuse what cannot keep that meaning.
#ifndef NDTC_TRANSFORM_H
#define NDTC_TRANSFORM_H

#include "ir/ir.h"

// Adds its errors to any that the checker has reported, and unwinds if there are any.
void transform_program(Context *cx, Program *program);

#endif
