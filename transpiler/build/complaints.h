// Turns a failed run of a compiler into diagnostics.
#ifndef NDTC_COMPLAINTS_H
#define NDTC_COMPLAINTS_H

#include "emit/emit.h"

typedef struct {
    Context *cx;
    const Program *program;
    const Emitted *emitted;
    const char *compiler, *source; // their names, as its output has them
    int status;                    // a wait status
    const char *output;
} Failure;

_Noreturn void report_failure(const Failure *failure);

#endif
