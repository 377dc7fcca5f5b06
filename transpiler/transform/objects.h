// Declares what the passes that give dataclasses Python's reference semantics share. objects.c drives the others.
#ifndef NDTC_OBJECTS_H
#define NDTC_OBJECTS_H

#include "analysis/sharing.h"
#include "transform/passes.h"

typedef struct {
    SharingCache cache;
    Map originals;    // from a function to a copy of it as the checker left it
    Map by_reference; // from a function to the form that takes pointers
} Objects;

// objects.c
// Returns the form of the function that takes its shared parameters as pointers.
Function *taking_references(Objects *objects, Function *function);
// Turns a field of a choice into a choice between fields.
Expr *lift_choice(Context *cx, Expr *value);

// aliases.c
// Replaces aliases with the places that they stand for, and says whether it changed anything.
bool substitute_aliases(SharingCache *cache, Function *function, const Sharing *sharing);

// pointers.c
void use_pointers(Objects *objects, Function *function, const Sharing *sharing, ParamSet by_reference);

#endif
