// Type hints, which choose among the instances of a generic kernel. The compiler, the command and Python all score them
// here, so that the same call picks the same instance from each.
#ifndef NDT_HINT_H
#define NDT_HINT_H

#include "runtime/abi/dtype.h"

// What a caller knows of an argument's type before it has chosen an instance.
typedef struct {
    ndt_dtype dtype; // NDT_STRUCT if the argument tells nothing
    bool exact;      // false for a literal, for which `dtype` is only the one that suits it best
    bool is_number;  // it is not an array. For a pointer parameter, a number is an address and tells nothing
} ndt_type_hint;

// How well the hint suits a parameter whose numbers have this dtype; higher is better.
int ndt_hint_score(ndt_type_hint hint, ndt_dtype dtype, bool is_scalar);

// The length of an axis that an open kernel's instance is compiled for, or 0 if the instance takes any. An axis of 1
// may be broadcast, and a short last axis makes each row a small vector.
static inline int ndt_hint_length(const ndt_view *view, int axis) {
    int64_t length = view->shape[axis];
    return length == 1 || (axis == view->rank - 1 && length <= 4) ? (int)length : 0;
}

// The name of the struct in which a kernel that takes a struct of arrays returns its result and its changed arguments.
#define NDT_CHANGES_NAME "ndt_changes"

#endif
