// Lowering: from checked IR, which means what Python means, to IR that the printer can write as C or CUDA unchanged.
#ifndef NDTC_LOWER_H
#define NDTC_LOWER_H

#include "ir/ir.h"

// Gives each export its entry, and replaces `functions` with all that the exports and the roots reach.
void lower_program(Context *cx, Program *program);

#endif
