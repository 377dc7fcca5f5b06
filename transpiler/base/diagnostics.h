// Formats diagnostics for people to read, and suggests the name that a misspelt one may have meant.
#ifndef NDTC_DIAGNOSTICS_H
#define NDTC_DIAGNOSTICS_H

#include "base/context.h"

// Returns every recorded error as `FILE:LINE:COL: error: message`, with its line, a caret, help and notes. A place that
// failed in many instances appears once.
const char *diagnostics_render(Context *cx, bool color);

// Finds the candidate nearest to a misspelt name. Initialise it as `{name}`, and offer it each candidate.
typedef struct {
    const char *wanted, *best;
    int distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, const char *candidate);
// Returns "did you mean ...?", or NULL if no candidate was near.
const char *suggestion_help(Context *cx, const Suggestion *suggestion);

#endif
