// Diagnostics as people read them.
#ifndef NDTC_DIAGNOSTICS_H
#define NDTC_DIAGNOSTICS_H

#include "base/context.h"

// Every recorded error as `FILE:LINE:COL: error: message`, with its line, a caret, help and notes. A place that
// failed in many instances appears once.
const char *diagnostics_render(Context *cx, bool color);

// Finds the candidate nearest to a misspelt name. Start from `{name}`.
typedef struct {
    const char *wanted, *best;
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
// "did you mean ...?", or NULL when nothing was near.
const char *suggestion_help(Context *cx, const Suggestion *suggestion);

#endif
