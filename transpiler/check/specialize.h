// Open kernels, which are compiled for the arguments of each call. A parameter is open if it has no annotation, or has
// np.ndarray or NDArray[...], or is a group: a tuple, a list or a struct that holds arrays.
#ifndef NDTC_SPECIALIZE_H
#define NDTC_SPECIALIZE_H

#include "check/checker.h"

// Whether this instance of the kernel has an open parameter.
bool is_open_kernel(Evaluator *ev, const Def *def, Values type_args);
// Reports each open parameter as lacking the annotation that a build with no call needs.
void require_annotations(Evaluator *ev, const Def *def, Values type_args);
// Reads the descriptions of a call's arguments, and gives what specialize_signature takes. It gives no values if an
// array's dtype rules this instance of a generic kernel out. It adds to `leaves` as Export describes them.
Values read_arguments(Evaluator *ev, const Def *def, Values type_args, Strings descriptions, Vars *leaves);
// Returns those of the descriptions that the instance depends on, which are the open parameters', as one text.
const char *arguments_text(Evaluator *ev, const Def *def, Values type_args, Strings descriptions);
// Returns a parameter's default as a Python literal, or NULL if it has none that is a literal.
const char *default_literal(Evaluator *ev, Value value);

#endif
