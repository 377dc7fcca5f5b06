// Choosing among a generic kernel's instances, which the compiler, the command and Python must all do alike.
#ifndef NDT_HINT_H
#define NDT_HINT_H

#include "runtime/abi/dtype.h"

// What a caller knows of an argument's type before it has chosen an instance.
typedef struct {
    ndt_dtype dtype; // NDT_STRUCT if the argument tells nothing
    bool exact;      // otherwise the argument is a literal, and `dtype` is the one that suits it best
    bool is_number;  // so for a pointer parameter it is an address, which tells nothing of the elements
} ndt_type_hint;

// How well the hint suits a parameter whose numbers have this dtype; higher is better.
int ndt_hint_score(ndt_type_hint hint, ndt_dtype dtype, bool is_scalar);

#endif
