// The transformations, in the order that a program meets them.
#ifndef NDTC_TRANSFORM_PASSES_H
#define NDTC_TRANSFORM_PASSES_H

#include "transform/transform.h"

// guard.c
// Drops the checks that one test of the export's arguments can stand for. `copies` is kept from export to export.
void guard_export(Context *cx, Export *export, Map *copies);

#endif
